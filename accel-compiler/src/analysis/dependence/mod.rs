//! Whether two iterations of a loop can touch one element, with one of them writing it.

mod conflict;
pub mod distance;
mod linear;
mod proof;
mod shapes;

use super::guards::{Fact, Guards, guarded};
use super::ranges::Ranges;
use super::reach::{Reach, SHORT};
use crate::ir::{
    Access, ArrayId, Condition, For, Label, Nest, Op, Pair, Polynomial, Relation, Storage, Value,
    statements,
};
use proof::Proof;

/// Pairs of accesses are tested one by one.
const MOST_PAIRS: usize = 4096;
/// Further accesses to one element, as in the arms of a `match`, are tested as one.
const MOST_ALIKE: usize = 8;

#[derive(Clone, Debug)]
pub enum Dependence {
    Independent(Vec<Condition>),
    /// The pair conflicts whatever the arguments, given a few iterations.
    Carried(Pair),
    /// An index is not linear in the counters.
    Unknown(Pair),
    /// There are too many pairs to test.
    Untested,
}

/// An access with its index taken apart.
struct Use<'n> {
    access: &'n Access,
    writes: bool,
    guards: Guards,
    index: Polynomial,
    /// The operations that must not wrap for `index` to be right.
    expanded: Vec<Value>,
}

/// Two uses in different iterations of a loop, and in the same one of each loop around it.
#[derive(Clone, Copy)]
struct Question<'a> {
    nest: &'a Nest,
    tested: &'a For,
    scope: &'a Scope<'a>,
    uses: [&'a Use<'a>; 2],
}

/// One of the two uses of a question.
type Side = usize;

/// What a test leaves out, and what it adds.
#[derive(Default)]
pub struct Scope<'a> {
    /// Arrays that are dealt with in another way.
    pub ignored: &'a [ArrayId],
    /// A loop around the tested one. Its iterations may differ too, and those of the loops between.
    pub across: Option<Label>,
    /// The counters between that are the same for both uses all the same.
    pub fixed: &'a [Value],
}

pub fn test(tested: &For, scope: &Scope, ranges: &mut Ranges, reach: &Reach) -> Dependence {
    let nest = ranges.nest;
    let mut uses = uses_in(nest, tested);
    uses.retain(|found| !scope.ignored.contains(&found.access.array));
    let pairs = uses.iter().enumerate().filter(|(_, write)| write.writes).flat_map(|(k, write)| {
        let others = uses.iter().enumerate().filter(move |&(j, other)| !other.writes || j >= k);
        let others = others.filter(|(_, other)| other.access.array == write.access.array);
        others.map(move |(_, other)| [write, other])
    });
    let (mut conditions, mut unknown) = (Vec::new(), None);
    for (count, uses) in pairs.enumerate() {
        let question = Question { nest, tested, scope, uses };
        let [write, other] = uses.map(|found| found.access.site.clone());
        let pair = Pair { write, other, other_writes: uses[1].writes };
        if count == MOST_PAIRS {
            return Dependence::Untested;
        }
        let proof = match question.prove_now(ranges).or_else(|| question.prove_by_shape(ranges)) {
            Some(proof) => Some(proof),
            None if question.is_linear() && question.always_conflicts() => {
                return Dependence::Carried(pair);
            }
            None if question.is_linear() || question.is_nearly_linear(reach) => {
                question.prove_at_launch(ranges)
            }
            None => None,
        };
        let Some(Proof { unwrapped, separated }) = proof else {
            unknown.get_or_insert(pair);
            continue;
        };
        let formulas = separated
            .into_iter()
            .map(|f| (f, true))
            .chain(unwrapped.into_iter().map(|f| (f, false)));
        conditions.extend(formulas.map(|(formula, separates)| Condition {
            formula,
            pair: pair.clone(),
            separates,
        }));
    }
    unknown.map_or(Dependence::Independent(conditions), Dependence::Unknown)
}

fn uses_in<'n>(nest: &'n Nest, tested: &For) -> Vec<Use<'n>> {
    let inside: std::collections::HashSet<_> =
        statements(&tested.body).into_iter().map(std::ptr::from_ref).collect();
    let mut uses: Vec<Use> = Vec::new();
    for (statement, guards) in guarded(nest, &nest.body) {
        let Some((access, writes)) = nest.access(statement) else { continue };
        let is_covered = |other: &Use| {
            (other.access.array, other.access.index, &other.guards)
                == (access.array, access.index, &guards)
                && (other.writes || !writes)
        };
        if inside.contains(&std::ptr::from_ref(statement))
            && nest.arrays[access.array].storage == Storage::Host
            && !uses.iter().any(is_covered)
        {
            let is_alike = |other: &&mut Use| {
                (other.access.array, other.access.index, other.writes)
                    == (access.array, access.index, writes)
            };
            if let Some(last) = uses.iter_mut().filter(is_alike).nth(MOST_ALIKE) {
                last.guards = last.guards.or(&guards);
                continue;
            }
            let mut expanded = Vec::new();
            let index = Polynomial::of(nest, access.index, &mut expanded);
            uses.push(Use { access, writes, guards, index, expanded });
        }
    }
    uses
}

impl Question<'_> {
    /// Whether the two uses may see different values of this atom.
    fn varies(&self, atom: Value) -> bool {
        let outermost = self.scope.across.unwrap_or(self.tested.label);
        self.nest.is_within(self.nest.values[atom].varies_in, outermost)
            && !self.scope.fixed.contains(&atom)
    }

    fn is_counter(&self, atom: Value) -> bool {
        matches!(self.nest.op(atom), Op::Index(_))
    }

    fn is_linear(&self) -> bool {
        self.uses.iter().flat_map(|found| found.index.terms()).all(|(atoms, _)| {
            let varying: Vec<_> = atoms.iter().filter(|&&atom| self.varies(atom)).collect();
            varying.len() <= 1 && varying.into_iter().all(|&atom| self.is_counter(atom))
        })
    }

    /// Whether both indices follow the counter, give or take something that is bounded.
    fn is_nearly_linear(&self, reach: &Reach) -> bool {
        let follows = |found: &&Use| {
            let is_capped = |atom: Value| {
                let mut facts = found.guards.facts(self.nest);
                facts.any(|Fact { left, relation, right }| {
                    (left, right) == (atom, self.tested.index)
                        && matches!(relation, Relation::Less | Relation::LessEqual)
                })
            };
            let is_bounded =
                |atom| !self.varies(atom) || reach.of(atom) <= SHORT || is_capped(atom);
            found.index.atoms().any(|atom| atom == self.tested.index)
                && found.index.atoms().all(is_bounded)
        };
        self.uses.iter().all(follows) && !self.always_conflicts()
    }
}
