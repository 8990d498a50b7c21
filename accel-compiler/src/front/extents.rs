//! The numbers that size a kernel, in terms of what the function is given.
//!
//! They only say whether a call is small, so they wrap where Rust would panic.

use super::Typed;
use super::standard::Numeric;
use super::tree::{Builtin, Declared, Expr, Kind, Marked, Pattern};
use super::types::Head;
use crate::ir::capture::{BindingId, Extent, Forecast, Path, Pointer, Root, Step};
use crate::ir::{Binary, Lowered};
use crate::location::NodeId;
use std::collections::HashMap;
use std::rc::Rc;

/// Bounds the cost of `let`s that each name the one before twice.
const MOST_STEPS: usize = 64;

pub struct Extents<'f> {
    function: &'f Typed<'f>,
    values: HashMap<BindingId, &'f Expr>,
    operands: HashMap<NodeId, &'f Expr>,
}

/// One search.
struct Trace<'t> {
    extents: &'t Extents<'t>,
    steady: Vec<Path>,
    names_constant: bool,
    steps: usize,
}

impl<'f> Extents<'f> {
    pub fn new(function: &'f Typed<'f>) -> Self {
        let mut values = HashMap::new();
        let mut pending: Vec<_> = function.body.lets().collect();
        while let Some((pattern, value)) = pending.pop() {
            match (pattern, &*value.kind) {
                (&Pattern::Bind { binding, by_reference: false }, _) => {
                    values.insert(binding, value);
                }
                (Pattern::Record(patterns), Kind::Record(parts)) => {
                    pending.extend(patterns.iter().filter_map(|(field, pattern)| {
                        Some((pattern, &parts.iter().find(|part| part.0 == field.position)?.1))
                    }));
                }
                _ => {}
            }
        }
        let roots = function.body.marked.values().filter_map(|marked| match marked {
            Marked::Root(root) => Some(&root.expr),
            Marked::Operand { .. } => None,
        });
        let operands = roots.flat_map(Expr::all).filter_map(|expr| match &*expr.kind {
            Kind::Operand(node, inner, _) => Some((*node, inner)),
            _ => None,
        });
        Self { function, values, operands: operands.collect() }
    }

    /// Gives each nest the forecasts of its scalars.
    pub fn forecast(&self, mut nests: Vec<Lowered>) -> Vec<Lowered> {
        for captures in nests.iter_mut().map(|lowered| Rc::make_mut(&mut lowered.captures)) {
            let known = captures.scalars.iter().filter_map(|(id, path)| Some((id, self.of(path)?)));
            captures.forecasts = known.collect();
        }
        nests
    }

    fn of(&self, input: &Path) -> Option<Forecast> {
        input.steps.iter().all(|step| step.is_direct() || *step == Step::Length).then_some(())?;
        (!input.follows_raw_pointer()).then_some(())?;
        let mut trace =
            Trace { extents: self, steady: Vec::new(), names_constant: false, steps: 0 };
        let extent = trace.path(input)?;
        Some(Forecast { extent, steady: trace.steady, names_constant: trace.names_constant })
    }
}

impl Trace<'_> {
    fn path(&mut self, path: &Path) -> Option<Extent> {
        let body = &self.extents.function.body;
        self.steps += 1;
        (self.steps < MOST_STEPS).then_some(())?;
        if self.may_change(path) {
            self.steady.push(path.clone());
        }
        self.names_constant |= matches!(path.root, Root::Constant(_));
        let value = match path.root {
            Root::Variable(id) if body.bindings[id].declared != Declared::Parameter => {
                self.extents.values.get(&id)?
            }
            Root::Operand(node) => self.extents.operands.get(&node)?,
            Root::Variable(_) | Root::Constant(_) => return Some(Extent::Given(path.clone())),
            Root::Output(_) | Root::Result => return None,
        };
        self.below(value, &path.steps)
    }

    fn may_change(&self, path: &Path) -> bool {
        let body = &self.extents.function.body;
        let Some(binding) = path.variable().map(|id| &body.bindings[id]) else { return false };
        let ty = body.types.solved(&binding.ty);
        let is_slice = ty.is_pointer() && matches!(ty.inner().head, Head::Slice | Head::Array);
        let is_fixed = is_slice && path.steps.last() == Some(&Step::Length);
        binding.mutable || !is_fixed && path.pointers().any(|pointer| pointer == Pointer::Mutable)
    }

    /// What the steps lead to from the value of `expr`.
    fn below(&mut self, expr: &Expr, steps: &[Step]) -> Option<Extent> {
        let function = self.extents.function;
        let after = |step| [&[step], steps].concat();
        let given = |root| Path { root, steps: steps.to_vec() };
        match (&*expr.kind, steps) {
            (&Kind::Local(id), _) => self.path(&given(Root::Variable(id))),
            (Kind::Constant(_, named), []) => {
                self.path(&given(Root::Constant(named.path.clone()?)))
            }
            (Kind::Operand(_, inner, _), _) | (Kind::Cast(inner), []) => {
                let ty = function.body.types.solved(&inner.ty);
                ty.scalar().is_none_or(|scalar| scalar.is_integer()).then_some(())?;
                self.below(inner, steps)
            }
            (Kind::Borrow(place), [Step::Deref(_), rest @ ..]) => self.below(place, rest),
            (Kind::Deref(pointer), _) => {
                let kind = Pointer::of(&function.body.types.solved(&pointer.ty))?;
                self.below(pointer, &after(Step::Deref(kind)))
            }
            (Kind::Field(base, field), _) => self.below(base, &after(Step::Field(field.clone()))),
            (Kind::Literal(digits), []) => digits.parse().ok().map(Extent::Number),
            (Kind::Known(constant), []) => constant.integer()?.try_into().ok().map(Extent::Number),
            (Kind::Binary(operator, a, b), []) => {
                Some(binary(*operator, self.below(a, &[])?, self.below(b, &[])?))
            }
            (Kind::Builtin(Builtin::Length, sequence), []) => self.length_behind(sequence.first()?),
            (Kind::Index { base, index, .. }, []) => {
                let Extent::Given(items) = self.below(base, &[Step::Each])? else { return None };
                Some(Extent::Item(
                    items.first(items.steps.len() - 1),
                    self.below(index, &[])?.into(),
                ))
            }
            (Kind::Index { base, index, .. }, [Step::Length]) => self.length_of_part(base, index),
            (Kind::Builtin(Builtin::Numeric(method), arguments), []) => {
                let [a, b] = &**arguments else { return None };
                let operator = match method {
                    Numeric::Min => Binary::Min,
                    Numeric::Max => Binary::Max,
                    _ => return None,
                };
                Some(binary(operator, self.below(a, &[])?, self.below(b, &[])?))
            }
            (Kind::Call(instance, _, arguments), [Step::Length]) => {
                match (&*function.std_name(instance)?, &**arguments) {
                    ("clone" | "to_vec", [source]) => self.length_behind(source),
                    ("collect", [items]) => self.below(items, steps),
                    ("repeat_n", [_, count]) => self.below(count, &[]),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn length_behind(&mut self, reference: &Expr) -> Option<Extent> {
        let kind = Pointer::of(&self.extents.function.body.types.solved(&reference.ty))?;
        self.below(reference, &[Step::Deref(kind), Step::Length])
    }

    fn length_of_part(&mut self, base: &Expr, range: &Expr) -> Option<Extent> {
        let Kind::Range { start, end, inclusive } = &*range.kind else { return None };
        let end = match end {
            Some(end) => {
                binary(Binary::Add, self.below(end, &[])?, Extent::Number((*inclusive).into()))
            }
            None => self.below(base, &[Step::Length])?,
        };
        let start = start.as_ref().map_or(Some(Extent::Number(0)), |start| self.below(start, &[]));
        Some(binary(Binary::Sub, end, start?))
    }
}

fn binary(operator: Binary, a: Extent, b: Extent) -> Extent {
    Extent::Binary(operator, a.into(), b.into())
}
