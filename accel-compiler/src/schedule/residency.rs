//! Which arrays keep their device copy from one kernel to the next, and what ends that.
//!
//! A *hold* borrows an array while the device has it. Host code that names the array's variable, or
//! one that it borrows from, must first release the hold. What we miss is a borrow error, never
//! stale data. Where we cannot follow the borrows, an array is held for one launch only.

use super::Kernel;
use super::subjects::{self, Subject};
use crate::front::Function;
use crate::front::capture::{Path, Pointer, Step};
use crate::front::tree::{BindingId, Declared, Marked};
use crate::location::NodeId;
use std::collections::BTreeMap;
use syn::ext::IdentExt;

pub struct Residency {
    pub holds: Vec<Hold>,
    /// For each `swap` that moves only what is held, the pairs of holds that change places.
    pub swaps: BTreeMap<NodeId, Vec<[usize; 2]>>,
    /// The `len` calls that a hold can answer.
    pub lengths: BTreeMap<NodeId, usize>,
}

pub struct Hold {
    /// With all that the function's kernels use of it.
    pub subject: Subject,
    /// The `let` that it follows, or none for a parameter.
    pub after: Option<NodeId>,
    pub root: String,
    /// Fields of the root that host code may use without touching the array.
    pub siblings: Vec<syn::Member>,
    /// The variables that the root may borrow from.
    pub lenders: Vec<Lender>,
    /// Whether the array dies with the hold.
    pub is_local: bool,
    /// Whether host code cannot change it, so that its device copy stays good.
    pub is_frozen: bool,
}

pub struct Lender {
    pub name: String,
    /// Every variable that may borrow from it.
    pub borrowers: Vec<String>,
}

impl Residency {
    pub fn new(function: &Function, kernels: &[Kernel]) -> Self {
        let mut all = Vec::new();
        for subject in kernels.iter().flat_map(|kernel| &kernel.subjects) {
            subjects::find_or_add(&mut all, subject.place.clone()).absorb(subject);
        }
        all.retain(|subject| !subject.columns.is_empty());
        let mut holds: Vec<_> =
            all.into_iter().filter_map(|subject| Hold::new(function, subject)).collect();
        let (body, mut swaps, mut lengths) =
            (&function.body, BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (&node, marked) in &body.marked {
            match marked {
                Marked::Swap(a, b) => {
                    let paths = Path::behind(a, body).zip(Path::behind(b, body));
                    swaps.extend(paths.and_then(|(a, b)| Some((node, pairs(&holds, &a, &b)?))));
                }
                Marked::Length(array) => {
                    let place = Path::behind(array, body);
                    let is_it = |hold: &Hold| {
                        Some(&hold.subject.place) == place.as_ref()
                            && hold.subject.fact(&[Step::Length]).is_some()
                    };
                    let hold = holds.iter().position(is_it);
                    lengths.extend(hold.map(|hold| (node, hold)));
                }
                Marked::Root(_) | Marked::Operand(_) => {}
            }
        }
        // What changes places must list the same columns in the same order.
        let pairs: Vec<[usize; 2]> = swaps.values().flatten().copied().collect();
        for &[a, b] in pairs.iter().cycle().take(pairs.len() * pairs.len()) {
            let [first, second] = [a.min(b), a.max(b)].map(|hold| holds[hold].subject.clone());
            let mut both = first;
            both.absorb(&second);
            for hold in [a, b] {
                holds[hold].subject =
                    Subject { place: holds[hold].subject.place.clone(), ..both.clone() };
            }
        }
        Self { holds, swaps, lengths }
    }
}

fn pairs(holds: &[Hold], a: &Path, b: &Path) -> Option<Vec<[usize; 2]>> {
    let under = |prefix| {
        holds.iter().enumerate().filter_map(move |(k, h)| Some((k, h.subject.place.below(prefix)?)))
    };
    let pairs: Vec<_> = under(a)
        .map(|(first, steps)| Some([first, under(b).find(|other| other.1 == steps)?.0]))
        .collect::<Option<_>>()?;
    (!pairs.is_empty() && pairs.len() == under(b).count()).then_some(pairs)
}

impl Hold {
    fn new(function: &Function, subject: Subject) -> Option<Self> {
        let (body, path, root) = (&function.body, &subject.place, subject.place.variable()?);
        let binding = &body.bindings[root];
        let references: Vec<_> =
            path.pointers().filter(|&pointer| pointer != Pointer::Box).collect();
        let is_replaceable = binding.mutable || references.first() == Some(&Pointer::Mutable);
        let after = match binding.declared {
            Declared::Parameter => None,
            // A reference that can be pointed elsewhere may come to borrow from anything.
            Declared::Let(_) if binding.mutable && !binding.is_owned => return None,
            Declared::Let(_) if is_replaceable && references.len() > 1 => return None,
            Declared::Let(node) => Some(node?),
            Declared::Deferred | Declared::Pattern | Declared::Doubtful => return None,
        };
        let lenders = if binding.is_owned { Vec::new() } else { body.lenders(root)? };
        let name = |id: BindingId| body.bindings[id].name.unraw().to_string();
        let lender = |id| {
            let borrowers = body.bindings.iter().filter(|&(other, _)| body.may_borrow(other, id));
            Lender { name: name(id), borrowers: borrowers.map(|(other, _)| name(other)).collect() }
        };
        Some(Self {
            after,
            root: name(root),
            siblings: function.siblings(path),
            lenders: lenders.into_iter().map(lender).collect(),
            is_local: binding.is_owned && !function.has_destructor(root),
            is_frozen: !is_replaceable,
            subject,
        })
    }
}
