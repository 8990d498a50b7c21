//! How far one target's values are from another's.

use std::fmt;

use crate::memory::value::Type;

/// Enough for functions that are 4 ulp off, and for what a few operations make of that.
const F32_TOLERANCE: f64 = 1e-4;
const F64_TOLERANCE: f64 = 1e-10;
const SAMPLES: usize = 1024;

/// Scalars of one type, packed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Values {
    pub ty: Type,
    pub bytes: Vec<u8>,
}

impl Values {
    pub fn new(ty: Type) -> Self {
        Self { ty, bytes: Vec::new() }
    }

    pub fn one(ty: Type, bits: u64) -> Self {
        Self { ty, bytes: bits.to_le_bytes()[..ty.size()].to_vec() }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length.saturating_mul(self.ty.size()));
    }

    pub fn get(&self, index: usize) -> Option<Scalar> {
        let (size, mut word) = (self.ty.size(), [0; 8]);
        word[..size].copy_from_slice(self.bytes.get(index * size..(index + 1) * size)?);
        Some(Scalar(self.ty, self.ty.extend(u64::from_le_bytes(word))))
    }

    /// The median size of those that are finite and not zero.
    fn typical(&self) -> f64 {
        let sample =
            (0..self.len()).step_by((self.len() / SAMPLES) | 1).filter_map(|i| self.get(i));
        let mut sizes: Vec<_> = sample.map(|own| own.number().abs()).collect();
        sizes.retain(|size| size.is_finite() && *size > 0.0);
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar(Type, u64);

impl Scalar {
    pub fn number(self) -> f64 {
        match self.0 {
            Type::F32 => f32::from_bits(self.1 as u32).into(),
            Type::F64 => f64::from_bits(self.1),
            ty if ty.is_signed() => self.1 as i64 as f64,
            _ => self.1 as f64,
        }
    }

    /// Counts the values of its type from zero. Both zeros have one place.
    fn rank(self) -> i128 {
        let sign = 1 << (self.0.width() - 1);
        match self.0 {
            Type::F32 | Type::F64 if self.1 & sign != 0 => -i128::from(self.1 ^ sign),
            ty if ty.is_signed() => (self.1 as i64).into(),
            _ => self.1.into(),
        }
    }

    pub fn is_same(self, other: Self) -> bool {
        self.rank() == other.rank() || self.number().is_nan() && other.number().is_nan()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Type::F32 => write!(f, "{:?}", f32::from_bits(self.1 as u32)),
            Type::F64 => write!(f, "{:?}", self.number()),
            Type::Bool => write!(f, "{}", self.1 != 0),
            _ => write!(f, "{}", self.rank()),
        }
    }
}

pub(crate) fn default_tolerance(ty: Type) -> f64 {
    if ty == Type::F32 { F32_TOLERANCE } else { F64_TOLERANCE }
}

/// What messages call some values.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub text: &'a str,
    /// The index of the first, unless it is one variable.
    pub first: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Difference {
    pub ulp: u64,
    /// To the larger value, or to the array's typical one if that is larger still: a value near
    /// zero may have lost all its digits on every target.
    pub relative: f64,
    pub mismatch: Option<Mismatch>,
}

/// The first of an array's values that differ by more than the tolerance.
#[derive(Clone, Debug)]
pub(crate) struct Mismatch {
    name: String,
    index: Option<usize>,
    expected: Option<Scalar>,
    found: Option<Scalar>,
    count: usize,
}

impl Difference {
    /// Integers get no tolerance.
    pub fn between(name: Name<'_>, expected: &Values, found: &Values, tolerance: f64) -> Self {
        let mut difference = Self::default();
        if expected == found {
            return difference;
        }
        let typical = expected.typical();
        for index in 0..expected.len().max(found.len()) {
            let (expected, found) = (expected.get(index), found.get(index));
            let is_tolerated = expected.zip(found).is_some_and(|(a, b)| {
                a.is_same(b) || difference.widen(a, b, typical) <= tolerance && a.0.is_float()
            });
            if !is_tolerated {
                let index = name.first.map(|first| first + index);
                let first =
                    || Mismatch { name: name.text.into(), index, expected, found, count: 0 };
                difference.mismatch.get_or_insert_with(first).count += 1;
            }
        }
        difference
    }

    /// Takes in a pair that differs, and gives its relative difference.
    fn widen(&mut self, a: Scalar, b: Scalar, typical: f64) -> f64 {
        let (x, y) = (a.number(), b.number());
        let relative = (x - y).abs() / x.abs().max(y.abs()).max(typical);
        let relative = if relative.is_nan() { f64::INFINITY } else { relative };
        self.ulp = self.ulp.max(a.rank().abs_diff(b.rank()) as u64);
        self.relative = self.relative.max(relative);
        relative
    }

    pub fn join(&mut self, other: Self) {
        (self.ulp, self.relative) = (self.ulp.max(other.ulp), self.relative.max(other.relative));
        self.mismatch = self.mismatch.take().or(other.mismatch);
    }
}

impl Mismatch {
    /// Given where the expected and the found value come from, such as "as written" and "on rayon".
    pub fn describe(&self, expected: &str, found: &str) -> String {
        let text = |value: Option<Scalar>| value.map_or("absent".into(), |own| own.to_string());
        let index = self.index.map(|index| format!(" at index {index}")).unwrap_or_default();
        let more =
            if self.count > 1 { format!("; {} more differ", self.count - 1) } else { "".into() };
        let (name, a, b) = (&self.name, text(self.expected), text(self.found));
        format!("`{name}`{index} is {a} {expected}, but {b} {found}{more}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(expected: &[f32], found: &[f32]) -> Difference {
        let [expected, found] = [expected, found].map(|values| Values {
            ty: Type::F32,
            bytes: values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        });
        Difference::between(Name { text: "a", first: Some(10) }, &expected, &found, F32_TOLERANCE)
    }

    fn words(difference: &Difference) -> Option<String> {
        difference.mismatch.as_ref().map(|mismatch| mismatch.describe("here", "there"))
    }

    #[test]
    fn ulp_count_across_zero_and_nan_equals_nan() {
        let tiny = f32::from_bits(1);
        let difference =
            floats(&[1.0, f32::NAN, 0.0, tiny, 1.0], &[1.0, -f32::NAN, -0.0, -tiny, 1.0]);
        assert_eq!((difference.ulp, words(&difference)), (2, None));
        assert_eq!(floats(&[1.0], &[1f32.next_up()]).ulp, 1);
    }

    #[test]
    fn one_huge_value_hides_nothing() {
        let difference = floats(&[f32::MAX, 1.0, 2.0], &[f32::MAX, 1.5, f32::NAN]);
        let expected = "`a` at index 11 is 1.0 here, but 1.5 there; 1 more differ";
        assert_eq!(
            (words(&difference).unwrap(), difference.relative),
            (expected.into(), f64::INFINITY)
        );
        assert!(words(&floats(&[1.0], &[1.0, 2.0])).unwrap().contains("is absent here"));
    }

    #[test]
    fn integers_are_exact_beyond_the_digits_of_a_float() {
        let [a, b] = [-1 << 60, (-1 << 60) + 1].map(|n: i64| Values::one(Type::I64, n as u64));
        let difference = Difference::between(Name { text: "n", first: None }, &a, &b, 1.0);
        assert!(words(&difference).unwrap().starts_with("`n` is -1152921504606846976 here"));
    }
}
