//! An update in place that reads only elements which are still to be written, as `a[i] = a[i + 1]` does,
//! or a knapsack's backward pass. One stage makes those loads, and the next does all else.

use super::recognise;
use crate::analysis::slice::{self, Checks, Flat};
use crate::ir::{
    ArrayId, Binary, Compare, Copier, Nest, Op, Polynomial, Rewrite, Scalar, Stmt, Value,
};
use crate::passes::planner::Planner;

/// With this, no loop that has room for its scratch can take an index round 2^63.
const LONGEST_STRIDE: i128 = 1 << 12;

pub(super) struct Shift {
    array: ArrayId,
    /// The index of the one store.
    stored: Value,
    pub is_backward: bool,
    loads: Vec<Value>,
}

/// The legality test, but for wrapping indices, which the first stage checks.
pub(super) fn find(nest: &Nest) -> Option<Shift> {
    let each = nest.outermost().0;
    let flat = Flat::new(nest, &each.body);
    nest.written_in(&nest.body).into_iter().find_map(|array| {
        let accesses = flat.all.iter().enumerate().filter_map(|(at, &statement)| {
            let (access, _) = nest.access(statement).filter(|found| found.0.array == array)?;
            Some((at, statement, access.index))
        });
        let accesses: Vec<_> = accesses.collect();
        let [loads @ .., (_, Stmt::Store(..), stored)] = &accesses[..] else { return None };
        accesses.iter().all(|found| flat.loop_around(found.0).is_none()).then_some(())?;
        let index = Polynomial::modular(nest, *stored).filter(|_| can_repeat(nest, *stored))?;
        let mut parts = index.coefficients(|atom| !nest.is_uniform(atom));
        let stride = parts.remove(&vec![each.index])?.as_constant()?;
        (stride.abs() <= LONGEST_STRIDE && parts.keys().all(Vec::is_empty)).then_some(())?;

        let mut shift =
            Shift { array, stored: *stored, is_backward: stride < 0, loads: Vec::new() };
        for &(_, statement, loaded) in loads {
            let &Stmt::Let(value) = statement else { return None };
            let gap = Polynomial::modular(nest, loaded)?.minus(&index)?;
            let is_ahead = gap.terms().all(|(_, factor)| factor.signum() == stride.signum())
                && gap.atoms().all(|atom| !nest.ty(atom).is_signed());
            is_ahead.then_some(())?;
            shift.loads.extend((gap.as_constant() != Some(0)).then_some(value));
        }
        (!shift.loads.is_empty()).then_some(shift)
    })
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (shift, (each, prelude)) = (find(nest)?, nest.outermost());
    let position = |statement: &Stmt| match statement {
        Stmt::Let(value) => shift.loads.iter().position(|load| load == value),
        _ => None,
    };
    let is_root = |statement: &Stmt| position(statement).is_some();
    let loading = slice::ahead(nest, &each.body, &is_root, &[], Checks::Guards)?;
    planner.rewrites.push(Rewrite::EarlyLoads(nest.arrays[shift.array].name.clone()));
    let [count] = planner.sizes(nest, ["iterations"], |ir| [ir.trips(each.range)]);
    let element = nest.arrays[shift.array].element;
    let saved: Vec<_> =
        shift.loads.iter().map(|_| planner.scratch("saved", element, count)).collect();

    let mut ir = planner.copier(nest);
    ir.copy(prelude);
    ir.loop_like(each, each.range, |ir, index| {
        ir.set(each.index, index);
        let (ordinal, stored) = (ir.ordinal(each), repeat(ir, nest, shift.stored));
        ir.edit(&loading, &mut |ir, statement| {
            let Some(number) = position(statement) else { return false };
            let (load, _) = nest.access(statement).expect("it is a load");
            let loaded = ir.get(load.index);
            let (low, high) = if shift.is_backward { (loaded, stored) } else { (stored, loaded) };
            let (gap, most) = (ir.binary(Binary::Sub, high, low), ir.size(Scalar::I64.greatest()));
            ir.guard(Compare::LessEqual, gap, most);
            ir.copy(std::slice::from_ref(statement));
            let value = ir.get(shift.loads[number]);
            ir.put(saved[number], ordinal, value);
            true
        });
    });
    planner.map(ir.into_nest())?;

    let mut ir = planner.copier(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        let Some(number) = position(statement) else { return false };
        let ordinal = ir.ordinal(each);
        let value = ir.fetch(saved[number], ordinal);
        ir.set(shift.loads[number], value);
        true
    });
    recognise::plan(planner, &ir.into_nest())
}

/// Whether it can be computed before the checks that it follows.
fn can_repeat(nest: &Nest, value: Value) -> bool {
    nest.parts_of(vec![value]).into_iter().all(|part| match *nest.op(part) {
        Op::Binary(Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr, _, by) => {
            nest.integer(by) > Some(0)
        }
        Op::Read(_) | Op::Load(_) => false,
        _ => true,
    })
}

fn repeat(ir: &mut Copier, nest: &Nest, value: Value) -> Value {
    let operands = nest.op(value).operands();
    if !operands.is_empty() {
        operands.into_iter().for_each(|operand| _ = repeat(ir, nest, operand));
        ir.copy(&[Stmt::Let(value)]);
    }
    ir.get(value)
}
