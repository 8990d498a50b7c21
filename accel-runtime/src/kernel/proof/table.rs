//! A kernel's launch formulas as a table, and its interpreter.

use super::nodes::{Binary, Formula, Node, Nodes, Relation};
use super::{Interval, Launch, Segments, Term, covers, disjoint, floats};
use crate::memory::value::Type;

/// What a launch must find out about its scalars.
#[derive(Clone, Copy)]
pub struct Proof {
    /// Each comes after its operands.
    pub nodes: &'static Nodes,
    /// Each dimension's start and end, and whether that is included, outermost first.
    pub extents: &'static [(Formula, Formula, bool)],
    /// Unless one surely holds, the loop runs as written, for the reason beside it.
    pub required: &'static [(Formula, &'static str)],
    /// Unless these surely hold, the checked variant runs.
    pub assumed: &'static [Formula],
    /// Unless these surely hold, no code runs that needs a regular launch.
    pub regular: &'static [Formula],
    /// Unless these surely hold, a contraction's windows are too short for its shaders' ratings.
    pub wide: &'static [Formula],
    /// For each array, the indices that are used and those that are written.
    pub footprints: &'static [(Formula, Formula)],
    /// Arrays whose old contents are not needed if the formula is true.
    pub overwritten: &'static [(usize, Formula)],
    /// The inner loops that the proved variant can share among threads.
    pub segments: Option<&'static Segments>,
    /// If workgroups can share the fold around a contraction, its turns and the trips of each.
    pub fold: Option<[Formula; 2]>,
}

impl Proof {
    /// `block` has the bits of the first index, and the length, of the part of the outermost loop that counts.
    pub(crate) fn launch(&self, scalars: &[u64], block: Option<(u64, u64)>) -> Launch {
        let (mut launch, intervals) = (Launch::new(block), evaluate(self.nodes, scalars, block));
        let of = |formula: Formula| intervals[formula as usize];
        for &(start, end, inclusive) in self.extents {
            launch.dimension(of(start), of(end), inclusive);
        }
        for &(condition, reason) in self.required {
            launch.require(of(condition), reason);
        }
        launch.assumptions_hold = self.assumed.iter().all(|&condition| of(condition).holds());
        launch.is_regular = self.regular.iter().all(|&condition| of(condition).holds());
        launch.is_rated = self.wide.iter().all(|&condition| of(condition).holds());
        launch.segment_length = self
            .segments
            .filter(|_| launch.assumptions_hold)
            .and_then(|segments| segments.length(of));
        let most = |length| of(length).bounds().map_or(0, |(_, most)| most.max(0) as u64);
        launch.fold = self.fold.map(|lengths| lengths.map(most));
        for &(touched, written) in self.footprints {
            launch.touches(of(touched), of(written));
        }
        // An empty condition does not count here: a write that is never reached overwrites nothing.
        for &(array, condition) in self.overwritten {
            launch.footprints[array].is_overwritten |= of(condition) == Interval::TRUE;
        }
        launch
    }
}

/// The interval of each node.
pub fn evaluate(nodes: &[Node], scalars: &[u64], block: Option<(u64, u64)>) -> Vec<Interval> {
    let mut intervals = Vec::with_capacity(nodes.len());
    for node in nodes {
        intervals.push(node.evaluate(&intervals, scalars, block));
    }
    intervals
}

impl Node {
    fn evaluate(&self, known: &[Interval], scalars: &[u64], block: Option<(u64, u64)>) -> Interval {
        let of = |formula: Formula| known[formula as usize];
        match *self {
            Self::Empty => Interval::EMPTY,
            Self::Exact(value) => Interval::exact(value),
            Self::Any(ty) => Interval::of(ty),
            Self::Input(position, ty) => Interval::from_bits(scalars[position as usize], ty),
            Self::Hull(a, b) => of(a).hull(of(b)),
            Self::Block(all) => block.map_or(of(all), |block| in_block(of(all), block)),
            Self::Peak(a) => of(a).peak(),
            Self::Converted(a, from, to) => floats::converted(of(a), from, to),
            Self::Rank(a, ty) => floats::rank(of(a), ty),
            Self::Binary(op, a, b, ty) => op.apply(of(a), of(b), ty),
            Self::Overflows(Binary::Add, a, b, ty) => of(a).plus_overflows(of(b), ty),
            Self::Overflows(Binary::Sub, a, b, ty) => of(a).minus_overflows(of(b), ty),
            Self::Overflows(Binary::Mul, a, b, ty) => of(a).times_overflows(of(b), ty),
            Self::Overflows(..) => Interval::UNDECIDED,
            Self::Negated(a, ty) => of(a).negated(ty),
            Self::Inverted(a, ty) => of(a).inverted(ty),
            Self::Cast(a, ty) => of(a).cast(ty),
            Self::Fits(a, ty) => of(a).fits(ty),
            Self::Less(a, b) => of(a).less(of(b)),
            Self::LessEqual(a, b) => of(a).less_equal(of(b)),
            Self::Equal(a, b) => of(a).equal(of(b)),
            Self::Select(condition, a, b) => of(condition).select(of(a), of(b)),
            Self::Where(a, relation, b) => relation.restrict(of(a), of(b)),
            Self::When(a, condition) => of(a).when(of(condition)),
            Self::Between(start, end, inclusive) => Interval::index(of(start), of(end), inclusive),
            Self::Disjoint(first, second, terms) => {
                let terms = terms.iter().map(|&(first, second, range, role)| Term {
                    first: of(first),
                    second: of(second),
                    range: of(range),
                    role,
                });
                disjoint(of(first), of(second), &terms.collect::<Vec<_>>())
            }
            Self::Covers(indices, base, terms) => {
                let terms = terms.iter().map(|&(factor, range)| (of(factor), of(range)));
                covers(of(indices), of(base), &terms.collect::<Vec<_>>())
            }
        }
    }
}

fn in_block(all: Interval, (start, length): (u64, u64)) -> Interval {
    let first = if all.low < 0 { i128::from(start as i64) } else { start.into() };
    all.intersection(Interval::new(first, first + i128::from(length) - 1))
}

impl Binary {
    fn apply(self, a: Interval, b: Interval, ty: Type) -> Interval {
        match self {
            Self::Add if ty.is_float() => floats::binary(|a, b| a + b, a, b, ty),
            Self::Sub if ty.is_float() => floats::binary(|a, b| a - b, a, b, ty),
            Self::Mul if ty.is_float() => floats::binary(|a, b| a * b, a, b, ty),
            Self::Div if ty.is_float() => floats::binary(|a, b| a / b, a, b, ty),
            Self::Add => a.plus(b, ty),
            Self::Sub => a.minus(b, ty),
            Self::Mul => a.times(b, ty),
            Self::Div => a.quotient(b, ty),
            Self::Rem => a.remainder(b, ty),
            Self::Shl => a.shifted_left(b, ty),
            Self::Shr => a.shifted_right(b, ty),
            Self::And => a.and(b, ty),
            Self::Or => a.or(b, ty),
            Self::Xor => a.xor(b, ty),
            Self::Min => a.least(b),
            Self::Max => a.greatest(b),
        }
    }
}

impl Relation {
    fn restrict(self, a: Interval, b: Interval) -> Interval {
        match self {
            Self::Less => a.if_less(b),
            Self::LessEqual => a.if_less_equal(b),
            Self::Greater => a.if_greater(b),
            Self::GreaterEqual => a.if_greater_equal(b),
            Self::Equal => a.if_equal(b),
            Self::NotEqual => a.if_not_equal(b),
        }
    }
}
