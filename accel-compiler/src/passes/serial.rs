//! Stages in which one thread runs some iterations as they are written.

use super::planner::Planner;
use super::space::Space;
use crate::ir::prelude::*;

impl Planner<'_> {
    /// Runs the iterations with these ordinals, in order.
    pub(super) fn serial(&mut self, nest: &Nest, ordinals: [InputId; 2], at: Place) -> Option<()> {
        let ((each, prelude), mut ir) = (nest.outermost(), self.copier(nest));
        let shared = nest.shared_in(&each.body);
        ir.copy(prelude);
        let once = [0, 1].map(|bound| ir.size(bound));
        ir.each(once, |ir, _| {
            for &variable in &shared {
                let (own, start) = (privatise(ir, variable), start_of(ir, variable));
                ir.assign(own, start);
            }
            let ordinals = ordinals.map(|slot| ir.input(slot));
            ir.part_of(each, ordinals, |ir, _| ir.copy(&each.body));
            shared.iter().for_each(|&variable| hand_back(ir, variable));
        });
        let stage = self.stage(ir.into_nest(), Space::default())?;
        self.run(stage, at);
        Some(())
    }

    /// Runs the iteration with this ordinal if there is one, and gives the ordinal after it.
    pub(super) fn alone(&mut self, nest: &Nest, first: InputId, count: InputId) -> Option<InputId> {
        let [next] = self.sizes(nest, ["next"], |ir| [ir.binary(Min, (Add, first, 1), count)]);
        self.serial(nest, [first, next], Place::Target).map(|()| next)
    }

    /// A nest that runs only the iterations from one ordinal, or from the first, up to another.
    pub(super) fn between(&self, nest: &Nest, start: Option<InputId>, end: InputId) -> Nest {
        let ((each, prelude), mut ir) = (nest.outermost(), self.copier(nest));
        ir.copy(prelude);
        let zero = ir.size(0);
        let ordinals = [start.map_or(zero, |start| ir.input(start)), ir.input(end)];
        ir.part_of(each, ordinals, |ir, _| ir.copy(&each.body));
        ir.into_nest()
    }
}

/// Has a private variable stand in for a shared one.
pub(super) fn privatise(ir: &mut Copier, variable: VarId) -> VarId {
    let original = ir.nest.variables[variable].clone();
    let own = ir.private(&original.name, original.ty);
    ir.variables.insert(variable, own);
    own
}

/// What a variable that lives in a slot holds when the stage starts.
pub(super) fn start_of(ir: &mut Copier, variable: VarId) -> Value {
    let slot = ir.nest.seed(variable).expect("a stage's variables are in slots");
    ir.input(slot)
}

/// Gives a shared variable the value of its stand-in. Only one thread may do so, since the value
/// travels as a reduction of its bits.
pub(super) fn hand_back(ir: &mut Copier, variable: VarId) {
    let (own, ty) = (ir.variables[&variable], ir.nest.variables[variable].ty);
    let value = ir.read(own);
    let bits = ir.bits(value);
    let bits_type = ir.ty(bits);
    let carrier = carried(ir, "bits", bits_type);
    ir.update(carrier, (Or, carrier, bits));
    ir.afterwards(|ir| {
        let bits = ir.read(carrier);
        let value = ir.with_bits(bits, ty);
        ir.assign(variable, value);
    });
}

pub fn carried(ir: &mut Copier, name: &str, ty: Scalar) -> VarId {
    let variable = ir.private(name, ty);
    ir.nest.variables[variable].home = Home::Carried;
    variable
}
