//! Evaluates a stencil's formulas over whole boxes of a grid, as linear functions of the coordinates.
//!
//! Where a comparison, a minimum, a quotient or a wrap goes both ways within a box, the box is cut there.
//! So `min(x + 1, w - 1)` comes out as `x + 1` in one box and as `w - 1` in another, and both are exact.

use std::array::from_fn;

use crate::kernel::proof::{Binary, Interval, Node};
use crate::memory::value::Type;

/// Planes, rows and columns.
pub(super) const AXES: usize = 3;
/// More boxes than this are no edges.
const MOST_CUTS: usize = 400;
/// A quotient with more values than this in one box is not worth following.
const MOST_QUOTIENTS: i128 = 4;
/// No operand is larger, so that no sum or product here overflows.
const LARGEST: i128 = 1 << 70;

pub(super) type Point = [i64; AXES];

/// A box that is not empty, from `low` to just before `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Region {
    pub low: Point,
    pub high: Point,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Affine {
    pub constant: i128,
    pub factors: [i128; AXES],
}

/// Why a value is not linear all over a box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Doubt {
    Unknown,
    /// It may be, on either side of this coordinate of this axis.
    Cut(usize, i64),
}

pub(super) type Value = Result<Affine, Doubt>;

impl Affine {
    pub const fn constant(constant: i128) -> Self {
        Self { constant, factors: [0; AXES] }
    }

    pub fn coordinate(axis: usize) -> Self {
        Self { constant: 0, factors: from_fn(|other| (other == axis).into()) }
    }

    /// `self + times * other`.
    pub fn plus(self, times: i128, other: Self) -> Self {
        Self {
            constant: self.constant + times * other.constant,
            factors: from_fn(|axis| self.factors[axis] + times * other.factors[axis]),
        }
    }

    pub fn shifted(self, by: i128) -> Self {
        Self { constant: self.constant + by, ..self }
    }

    pub fn as_constant(self) -> Option<i128> {
        (self.factors == [0; AXES]).then_some(self.constant)
    }

    pub fn at(self, point: Point) -> i128 {
        self.constant + (0..AXES).map(|a| self.factors[a] * i128::from(point[a])).sum::<i128>()
    }

    fn negated(self) -> Self {
        ZERO.plus(-1, self)
    }

    fn times(self, by: i128) -> Value {
        let fits = |part: i128| part.checked_mul(by).is_some_and(|it| it.abs() < LARGEST);
        let is_small = fits(self.constant) && self.factors.into_iter().all(fits);
        is_small.then(|| ZERO.plus(by, self)).ok_or(Doubt::Unknown)
    }
}

const ZERO: Affine = Affine::constant(0);

fn truth(holds: bool) -> Affine {
    Affine::constant(holds.into())
}

impl Region {
    pub fn extent(&self, axis: usize) -> i64 {
        self.high[axis] - self.low[axis]
    }

    pub fn volume(&self) -> i64 {
        (0..AXES).map(|axis| self.extent(axis)).product()
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            low: from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        (0..AXES).all(|a| self.low[a] < other.high[a] && other.low[a] < self.high[a])
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.hull(*other) == *self
    }

    pub fn within(self, other: &Self) -> Option<Self> {
        self.meets(other).then(|| Self {
            low: from_fn(|axis| self.low[axis].max(other.low[axis])),
            high: from_fn(|axis| self.high[axis].min(other.high[axis])),
        })
    }

    /// The largest part that lies on one side of the other box.
    pub fn without(self, other: &Self) -> Option<Self> {
        if !self.meets(other) {
            return Some(self);
        }
        let sides = (0..AXES).flat_map(|a| {
            [self.with(a, self.low[a], other.low[a]), self.with(a, other.high[a], self.high[a])]
        });
        sides.max_by_key(Self::volume).filter(|side| side.volume() > 0)
    }

    pub fn moved(self, by: Point) -> Self {
        let [low, high] = [self.low, self.high].map(|at| from_fn(|axis| at[axis] + by[axis]));
        Self { low, high }
    }

    fn with(mut self, axis: usize, low: i64, high: i64) -> Self {
        (self.low[axis], self.high[axis]) = (low, high);
        self
    }

    /// Cuts it into boxes for each of which `find` has an answer, unless it never will.
    pub fn pieces<T>(self, find: impl Fn(&Self) -> Result<T, Doubt>) -> Option<Vec<(Self, T)>> {
        let (mut pending, mut pieces) = (vec![self], Vec::new());
        while let Some(piece) = pending.pop() {
            match find(&piece) {
                Ok(found) => pieces.push((piece, found)),
                Err(Doubt::Cut(axis, at)) if pending.len() + pieces.len() < MOST_CUTS => {
                    pending.push(piece.with(axis, at, piece.high[axis]));
                    pending.push(piece.with(axis, piece.low[axis], at));
                }
                Err(_) => return None,
            }
        }
        Some(pieces)
    }

    /// The same function here, with no factor for a coordinate that has one value.
    pub fn simplified(&self, mut value: Affine) -> Affine {
        for axis in (0..AXES).filter(|&axis| self.extent(axis) == 1) {
            value.constant += std::mem::take(&mut value.factors[axis]) * i128::from(self.low[axis]);
        }
        value
    }

    fn bounds(&self, value: Affine) -> [i128; 2] {
        [true, false].map(|wants_least| {
            let is_low = |axis: usize| (value.factors[axis] >= 0) == wants_least;
            value.at(from_fn(|a| if is_low(a) { self.low[a] } else { self.high[a] - 1 }))
        })
    }

    fn sign_if_sure(&self, value: Affine) -> Option<bool> {
        let [least, greatest] = self.bounds(value);
        ((least < 0) == (greatest < 0)).then_some(least < 0)
    }

    fn is_negative(&self, value: Affine) -> Result<bool, Doubt> {
        self.sign_if_sure(value).ok_or_else(|| self.cut(value))
    }

    /// After the longest start of the steepest axis over which a value keeps its sign, or else after
    /// one slice.
    fn cut(&self, value: Affine) -> Doubt {
        let axes = (0..AXES).filter(|&axis| self.extent(axis) > 1);
        let Some(axis) = axes.max_by_key(|&axis| value.factors[axis].abs()) else {
            return Doubt::Unknown;
        };
        let (mut good, mut bad) = (self.low[axis] + 1, self.high[axis]);
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            let is_sure = self.with(axis, self.low[axis], middle).sign_if_sure(value).is_some();
            *if is_sure { &mut good } else { &mut bad } = middle;
        }
        Doubt::Cut(axis, good)
    }

    /// The quotient by a positive number, rounded down, and the remainder.
    pub fn divide(&self, value: Affine, by: i128) -> Result<[Affine; 2], Doubt> {
        let whole = value.factors.map(|factor| if factor % by == 0 { factor / by } else { 0 });
        let whole = Affine { constant: 0, factors: whole };
        let rest = value.plus(-by, whole);
        let [least, greatest] = self.bounds(rest).map(|bound| bound.div_euclid(by));
        match greatest - least {
            0 => Ok([whole.shifted(least), rest.shifted(-least * by)]),
            ..MOST_QUOTIENTS => Err(self.cut(rest.shifted(-greatest * by))),
            _ => Err(Doubt::Unknown),
        }
    }

    fn wrap(&self, value: Affine, ty: Type) -> Value {
        let (least, greatest) = Interval::of(ty).bounds().ok_or(Doubt::Unknown)?;
        let [low, high] = self.bounds(value);
        if least <= low && high <= greatest {
            return Ok(value);
        }
        Ok(self.divide(value.shifted(-least), greatest - least + 1)?[1].shifted(least))
    }

    /// The value of each node.
    pub fn evaluate(&self, nodes: &[Node], input: impl Fn(usize, Type) -> Value) -> Vec<Value> {
        let mut known = Vec::with_capacity(nodes.len());
        for node in nodes {
            known.push(self.node(node, &known, &input));
        }
        known
    }

    fn node(&self, node: &Node, known: &[Value], input: impl Fn(usize, Type) -> Value) -> Value {
        let of = |formula: u32| known[formula as usize];
        let both = |a, b| match (of(a), of(b)) {
            (_, Err(Doubt::Unknown)) => Err(Doubt::Unknown),
            (a, b) => Ok((a?, b?)),
        };
        let gap = |a, b| both(a, b).map(|(a, b)| a.plus(-1, b));
        match *node {
            Node::Exact(value) => Ok(Affine::constant(value)),
            Node::Input(position, ty) => {
                self.wrap(self.simplified(input(position as usize, ty)?), ty)
            }
            Node::Binary(op @ (Binary::And | Binary::Or), a, b, Type::Bool) => {
                // One operand may settle it, whatever the other is.
                let decisive = Ok(truth(matches!(op, Binary::Or)));
                match [a, b].map(of) {
                    [a, b] if a == decisive || b == decisive => decisive,
                    [cut @ Err(Doubt::Cut(..)), _] | [_, cut @ Err(Doubt::Cut(..))] => cut,
                    [a, b] if a == b => a,
                    _ => Err(Doubt::Unknown),
                }
            }
            Node::Binary(op, a, b, ty) => self.wrap(self.binary(op, both(a, b)?)?, ty),
            Node::Overflows(op, a, b, ty) => {
                let exact = self.binary(op, both(a, b)?)?;
                Ok(truth(self.wrap(exact, ty)? != exact))
            }
            Node::Negated(a, ty) => self.wrap(of(a)?.negated(), ty),
            Node::Inverted(a, ty) => self.wrap(of(a)?.negated().shifted(-1), ty),
            Node::Cast(a, ty) => self.wrap(of(a)?, ty),
            Node::Less(a, b) => self.is_negative(gap(a, b)?).map(truth),
            Node::LessEqual(a, b) => self.is_negative(gap(a, b)?.shifted(-1)).map(truth),
            Node::Equal(a, b) => {
                Ok(truth(!self.is_negative(gap(a, b)?)? && !self.is_negative(gap(b, a)?)?))
            }
            Node::Select(_, a, b) if of(a).is_ok() && of(a) == of(b) => of(a),
            Node::Select(condition, a, b) => {
                of(if self.is_negative(of(condition)?.shifted(-1))? { b } else { a })
            }
            _ => Err(Doubt::Unknown),
        }
    }

    /// With no wrapping.
    fn binary(&self, op: Binary, (a, b): (Affine, Affine)) -> Value {
        let is_mask = |bits: i128| bits >= 0 && bits & (bits + 1) == 0;
        match (op, a.as_constant(), b.as_constant()) {
            (Binary::Add, ..) => Ok(a.plus(1, b)),
            (Binary::Sub, ..) => Ok(a.plus(-1, b)),
            (Binary::Mul, Some(by), _) => b.times(by),
            (Binary::Mul, _, Some(by)) => a.times(by),
            (Binary::Shl, _, Some(count @ 0..64)) => a.times(1 << count),
            (Binary::Shr, _, Some(count @ 0..64)) => Ok(self.divide(a, 1 << count)?[0]),
            (Binary::Div | Binary::Rem, _, Some(by @ 1..)) => {
                let part = usize::from(matches!(op, Binary::Rem));
                Ok(match self.is_negative(a)? {
                    true => self.divide(a.negated(), by)?[part].negated(),
                    false => self.divide(a, by)?[part],
                })
            }
            (Binary::And, Some(a), Some(b)) => Ok(Affine::constant(a & b)),
            (Binary::Or, Some(a), Some(b)) => Ok(Affine::constant(a | b)),
            (Binary::Xor, Some(a), Some(b)) => Ok(Affine::constant(a ^ b)),
            (Binary::And, Some(mask), _) if is_mask(mask) => Ok(self.divide(b, mask + 1)?[1]),
            (Binary::And, _, Some(mask)) if is_mask(mask) => Ok(self.divide(a, mask + 1)?[1]),
            (Binary::Min, ..) => Ok(if self.is_negative(a.plus(-1, b))? { a } else { b }),
            (Binary::Max, ..) => Ok(if self.is_negative(a.plus(-1, b))? { b } else { a }),
            _ => Err(Doubt::Unknown),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::proof::evaluate;

    /// Random formulas in three counters, against the interval arithmetic at each single point.
    #[test]
    fn each_piece_has_the_value_of_each_of_its_points() {
        use Binary::*;
        let mut seed = 1u64;
        let mut draw = |below: u32| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            (seed >> 33) as u32 % below
        };
        let (grid, mut cut) = (Region { low: [0, 1, 0], high: [3, 5, 6] }, 0);
        for _ in 0..600 {
            let ty = [Type::Usize, Type::I32, Type::U8][draw(3) as usize];
            let mut nodes: Vec<_> = (0..3).map(|counter| Node::Input(counter, ty)).collect();
            nodes.extend([1, 3, 6].map(Node::Exact));
            let mut numbers: Vec<u32> = (0..6).collect();
            for _ in 0..4 {
                let [a, b] = [(); 2].map(|()| numbers[draw(numbers.len() as u32) as usize]);
                let (last, next) = (*numbers.last().unwrap(), nodes.len() as u32);
                match draw(12) as usize {
                    op @ 0..6 => {
                        nodes.push(Node::Binary([Add, Sub, Mul, And, Min, Max][op], last, a, ty))
                    }
                    op @ 6..9 => {
                        nodes.push(Node::Binary([Div, Rem, Shr][op - 6], last, 3 + draw(3), ty))
                    }
                    op => {
                        let compare = [Node::Less, Node::LessEqual, Node::Equal][op - 9];
                        nodes.extend([compare(last, a), Node::Select(next, b, last)]);
                    }
                }
                numbers.push(nodes.len() as u32 - 1);
            }
            let last = |piece: &Region| {
                piece.evaluate(&nodes, |axis, _| Ok(Affine::coordinate(axis)))[nodes.len() - 1]
            };
            let Some(pieces) = grid.pieces(last) else { continue };
            cut += usize::from(pieces.len() > 1);
            assert_eq!(pieces.iter().map(|piece| piece.0.volume()).sum::<i64>(), grid.volume());
            for (Region { low, high }, value) in pieces {
                let [planes, rows, columns] = from_fn(|axis| low[axis]..high[axis]);
                for point in planes
                    .flat_map(|z| rows.clone().map(move |y| [z, y]))
                    .flat_map(|[z, y]| columns.clone().map(move |x| [z, y, x]))
                {
                    let all = evaluate(&nodes, &point.map(|at| at as u64), None);
                    let (least, greatest) = all[nodes.len() - 1].bounds().unwrap();
                    assert!(
                        (least..=greatest).contains(&value.at(point)),
                        "{value:?} at {point:?}"
                    );
                }
            }
        }
        assert!(cut > 100, "only {cut} formulas were cut");
    }
}
