//! Every operation contains Rust's result, and is that result on exact operands.

use accel_runtime::generated::{Interval, Type};
use proptest::prelude::*;

use crate::{config, range};

const EMPTY: fn() -> Interval = || range(1, 0);

/// Two intervals, and a value of each.
struct Case {
    intervals: [Interval; 2],
    values: [i128; 2],
}

impl Case {
    /// `expected` is `None` where the values do not reach the operation.
    #[track_caller]
    fn check<T: TryInto<i128>>(
        &self,
        expected: Option<T>,
        of: impl Fn(Interval, Interval) -> Interval,
    ) {
        let ([a, b], [x, y]) = (self.intervals, self.values);
        assert_eq!([of(a, EMPTY()), of(EMPTY(), b)], [EMPTY(); 2]);
        let bounds = of(a, b).bounds();
        let exact = of(Interval::exact(x), Interval::exact(y));
        let Some(expected) = expected.and_then(|value| value.try_into().ok()) else { return };
        let inside = bounds.is_some_and(|(low, high)| (low..=high).contains(&expected));
        assert!(inside, "{expected} from {x} in {a:?} and {y} in {b:?} is not in {bounds:?}");
        assert_eq!(exact, Interval::exact(expected), "from {x} and {y}");
    }

    #[track_caller]
    fn check_unary<T: TryInto<i128>>(&self, expected: T, of: impl Fn(Interval) -> Interval) {
        self.check(Some(expected), |a, b| of(a).when(b.equal(b)));
    }

    fn check_comparisons(&self) {
        let [x, y] = self.values;
        self.check(Some(x < y), Interval::less);
        self.check(Some(x <= y), Interval::less_equal);
        self.check(Some(x == y), Interval::equal);
        self.check(Some(x.min(y)), Interval::least);
        self.check(Some(x.max(y)), Interval::greatest);
        self.check(Some(x.min(y)), |a, b| a.less(b).select(a.if_less(b), b.if_less_equal(a)));
        self.check((x < y).then_some(x), Interval::if_less);
        self.check((x <= y).then_some(x), Interval::if_less_equal);
        self.check((x > y).then_some(x), Interval::if_greater);
        self.check((x >= y).then_some(x), Interval::if_greater_equal);
        self.check((x == y).then_some(x), Interval::if_equal);
        self.check((x != y).then_some(x), Interval::if_not_equal);
        self.check((x < y).then_some(x), |a, b| a.when(a.less(b)));
    }
}

/// Calls `check` on the ends and the middle of two intervals.
fn each_case(operands: [[i128; 3]; 2], check: impl Fn(&Case)) {
    let [a, b] = operands.map(|mut values| {
        values.sort_unstable();
        values
    });
    for values in a.into_iter().flat_map(|x| b.map(|y| [x, y])) {
        check(&Case { intervals: [range(a[0], a[2]), range(b[0], b[2])], values });
    }
}

macro_rules! integer_operations {
    ($($int:ident => $ty:ident),*) => {$(proptest! {
        #![proptest_config(config(300))]
        #[test]
        fn $int(a in operand(Type::$ty), b in operand(Type::$ty)) {
            let ty = Type::$ty;
            each_case([a, b], |case| {
                let [x, y] = case.values.map(|value| value as $int);
                let count = u32::try_from(case.values[1]).ok();
                case.check(Some(x.wrapping_add(y)), |a, b| a.plus(b, ty));
                case.check(Some(x.wrapping_sub(y)), |a, b| a.minus(b, ty));
                case.check(Some(x.wrapping_mul(y)), |a, b| a.times(b, ty));
                case.check((y != 0).then(|| x.wrapping_div(y)), |a, b| a.quotient(b, ty));
                case.check((y != 0).then(|| x.wrapping_rem(y)), |a, b| a.remainder(b, ty));
                case.check(count.and_then(|by| x.checked_shl(by)), |a, b| a.shifted_left(b, ty));
                case.check(count.and_then(|by| x.checked_shr(by)), |a, b| a.shifted_right(b, ty));
                case.check(Some(x & y), |a, b| a.and(b, ty));
                case.check(Some(x | y), |a, b| a.or(b, ty));
                case.check(Some(x ^ y), |a, b| a.xor(b, ty));
                case.check(Some(x.checked_add(y).is_none()), |a, b| a.plus_overflows(b, ty));
                case.check(Some(x.checked_sub(y).is_none()), |a, b| a.minus_overflows(b, ty));
                case.check(Some(x.checked_mul(y).is_none()), |a, b| a.times_overflows(b, ty));
                case.check_unary(x.wrapping_neg(), |a| a.negated(ty));
                case.check_unary(!x, |a| a.inverted(ty));
                case.check_unary(case.values[0] as i8, |a| a.cast(Type::I8));
                case.check_unary(case.values[0] as u64, |a| a.cast(Type::U64));
                case.check_unary(u8::try_from(case.values[0]).is_ok(), |a| a.fits(Type::U8));
                case.check_comparisons();
                let bits = case.values[0] as u64;
                assert_eq!(Interval::from_bits(bits, ty), Interval::exact(case.values[0]));
            });
        }
    })*};
}
integer_operations!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32);
integer_operations!(u64 => U64, i64 => I64, usize => Usize, isize => Isize);

/// Three values, often close together and near zero or an end of the type.
fn operand(ty: Type) -> impl Strategy<Value = [i128; 3]> {
    let (low, high) = Interval::of(ty).bounds().unwrap();
    let centre = prop_oneof![3 => Just(0), 1 => Just(low), 1 => Just(high), 1 => low..=high];
    let near = (centre, [-9..20i128, -9..20, -9..20])
        .prop_map(move |(centre, offsets)| offsets.map(|by| (centre + by).clamp(low, high)));
    prop_oneof![4 => near, 1 => [low..=high, low..=high, low..=high]]
}

#[test]
fn bool_operations() {
    let all = [[0, 0, 0], [0, 0, 1], [1, 1, 1]];
    for operands in all.into_iter().flat_map(|a| all.map(|b| [a, b])) {
        each_case(operands, |case| {
            let [x, y] = case.values.map(|value| value == 1);
            case.check(Some(x & y), |a, b| a.and(b, Type::Bool));
            case.check(Some(x | y), |a, b| a.or(b, Type::Bool));
            case.check(Some(x ^ y), |a, b| a.xor(b, Type::Bool));
            case.check_unary(!x, |a| a.inverted(Type::Bool));
        });
    }
    assert_eq!(range(1, 1).or(range(0, 1), Type::Bool), range(1, 1));
    assert_eq!(range(0, 0).and(range(0, 1), Type::Bool), range(0, 0));
}

#[test]
fn the_usual_indices_are_bounded_tightly() {
    let (ty, any, exact) = (Type::Usize, Interval::of(Type::Usize), Interval::exact);
    assert_eq!(range(1, 8).times(exact(10), ty).plus(range(0, 9), ty), range(10, 89));
    assert_eq!(any.remainder(exact(7), ty), range(0, 6));
    assert_eq!(any.and(exact(255), ty).shifted_right(exact(4), ty), range(0, 15));
    assert_eq!(range(0, 99).quotient(exact(10), ty), range(0, 9));
    assert_eq!(range(0, 9).if_not_equal(exact(0)).minus(exact(1), ty), range(0, 8));
    assert_eq!(Interval::index(range(2, 5), range(4, 9), false), range(2, 8));
}

#[test]
fn nothing_is_known_about_a_float() {
    let float = Interval::from_bits(0, Type::F32);
    assert_eq!(float.cast(Type::U8), range(0, 255));
    assert_eq!(range(3, 3).cast(Type::F32).equal(range(3, 3)), range(0, 1));
    assert_eq!(float.times(float, Type::F32).quotient(float, Type::F32), float);
}
