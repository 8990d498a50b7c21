//! A histogram's loop, seen as the terms that it gives its bins.

use crate::analysis::reductions;
use crate::analysis::slice::{self, Checks};
use crate::analysis::updates::{Updates, updates};
use crate::ir::prelude::*;
use crate::passes::context::Context;

pub struct Terms<'a> {
    pub nest: &'a Nest,
    pub cx: &'a Context<'a>,
    /// With no updates, it is overwritten.
    pub targets: Vec<(ArrayId, Option<Updates>)>,
}

pub enum Event {
    Term {
        index: Value,
        value: Value,
    },
    /// The size of a term whose addition is checked for overflow.
    Size {
        index: Value,
        size: Value,
    },
}

impl<'a> Terms<'a> {
    pub fn new(
        nest: &'a Nest,
        targets: &[(ArrayId, Option<Operator>)],
        cx: &'a Context,
    ) -> Option<Self> {
        let target = |&(array, operator): &(ArrayId, Option<Operator>)| {
            let found =
                operator.map(|_| updates(nest, &nest.outermost().0.body, Cell::Array(array)));
            Some((array, found.transpose().ok()?))
        };
        Some(Self { nest, cx, targets: targets.iter().map(target).collect::<Option<_>>()? })
    }

    /// For the stages that are not the loop itself.
    pub fn bare(&self) -> Nest {
        Nest { after: Vec::new(), arg_reductions: Vec::new(), ..self.nest.clone() }
    }

    /// Copies the loop's body. Each bin seems to hold the identity, so what is stored is the term.
    pub fn copy_body(&self, ir: &mut Copier, mut update: impl FnMut(&mut Copier, ArrayId, Event)) {
        let (nest, target) =
            (self.nest, |array| self.targets.iter().find(|target| target.0 == array));
        let checked = |condition| {
            let mut all =
                self.targets.iter().filter_map(|(array, found)| Some((*array, found.as_ref()?)));
            all.find_map(|(array, found)| {
                Some((array, found.checks.iter().find(|it| it.condition == condition)?))
            })
        };
        ir.edit(&nest.outermost().0.body, &mut |ir, statement| {
            match *statement {
                Stmt::Let(value)
                    if let Op::Load(from) = nest.op(value)
                        && let Some((_, Some(found))) = target(from.array) =>
                {
                    let identity = ir.constant(found.operator.identity(nest.ty(value)));
                    ir.set(value, identity);
                }
                Stmt::Store(ref to, value) if target(to.array).is_some() => {
                    update(
                        ir,
                        to.array,
                        Event::Term { index: ir.get(to.index), value: ir.get(value) },
                    );
                }
                Stmt::Check(condition, Fault::Overflow)
                    if let Some((array, check)) = checked(condition) =>
                {
                    let (index, term) =
                        (ir.get(check.index.expect("it is of an element")), ir.get(check.term));
                    let size = reductions::size_of(ir, term);
                    let size = ir.cast(size, Scalar::U64);
                    update(ir, array, Event::Size { index, size });
                }
                _ => return false,
            }
            true
        });
    }

    /// The loop with none of its effects, but the `roots` that `update` makes of each event and its
    /// iteration's ordinal. Those may read the variables that are their `own`.
    pub fn survey(
        &self,
        mut ir: Copier,
        roots: &dyn Fn(&Stmt) -> bool,
        own: &[VarId],
        mut update: impl FnMut(&mut Copier, ArrayId, Event, Value),
    ) -> Option<Nest> {
        let (each, prelude) = self.nest.outermost();
        ir.copy(prelude);
        ir.copy_loop(each, |ir| {
            let ordinal = ir.ordinal(each);
            self.copy_body(ir, |ir, array, event| update(ir, array, event, ordinal));
        });
        let whole = ir.into_nest();
        Some(whole.with_iteration(slice::ahead(
            &whole,
            &whole.outermost().0.body,
            roots,
            own,
            Checks::Guards,
        )?))
    }
}
