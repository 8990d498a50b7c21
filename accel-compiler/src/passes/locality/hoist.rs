//! Speculates the loads of an inner loop, so that all the threads that run it can share them.
//!
//! ```text
//! for j { if i != j { check j < len; .. x[j] .. } }    =>    for j { guard j < len; v = x[j]; if i != j { .. v .. } }
//! ```

use crate::ir::{
    Block, Compare, Copier, Fault, For, Kernel, Nest, Op, Scalar, Stmt, Storage, Value, statements,
};

/// Whether a branch on this may be what keeps an index in bounds.
fn may_protect(nest: &Nest, condition: Value) -> bool {
    let follows_counters =
        |value| nest.is_arithmetic(value) && nest.values[value].varies_in.is_some();
    nest.parts_of(vec![condition]).into_iter().any(|part| match *nest.op(part) {
        Op::Compare(Compare::Equal, a, b) if follows_counters(a) && follows_counters(b) => false,
        Op::Compare(_, a, b) | Op::Overflows(_, a, b)
            if follows_counters(a) || follows_counters(b) =>
        {
            nest.ty(a).is_integer()
        }
        Op::Read(_) => !nest.ty(part).is_float(),
        _ => nest.ty(part) == Scalar::Bool && nest.is_uniform(part),
    })
}

/// The legality test: the loads of inputs that nothing but bounds checks protects, after those as guards.
/// `None` unless a branch stands before one of them.
fn speculated(nest: &Nest, each: &For) -> Option<Block> {
    let (written, mut found) = (nest.arrays_in(&nest.body, true), Block::new());
    let (mut has_branched, mut gains) = (false, false);
    for statement in statements(&each.body) {
        match *statement {
            Stmt::Let(value) if let Op::Load(from) = nest.op(value) => {
                let is_input = nest.arrays[from.array].storage == Storage::Host
                    && !written.contains(&from.array);
                if is_input && nest.is_speculable(from.index) {
                    found.push(Stmt::Let(value));
                    gains |= has_branched;
                }
            }
            Stmt::Let(value) if nest.is_speculable(value) => found.push(Stmt::Let(value)),
            Stmt::Check(condition, Fault::Bounds) if nest.is_speculable(condition) => {
                found.push(Stmt::Check(condition, Fault::Guard));
            }
            Stmt::If { condition, .. } if !may_protect(nest, condition) => has_branched = true,
            // An index that wraps is still checked against its bounds.
            Stmt::Check(_, Fault::Overflow) | Stmt::Continue(_) => {}
            Stmt::Let(_) | Stmt::Assign(..) | Stmt::Store(..) => {}
            _ => break,
        }
    }
    gains.then_some(found)
}

pub fn load_ahead(Kernel { nest, dimensions, .. }: &Kernel) -> Option<Nest> {
    let mut inner = nest
        .loops()
        .filter(|each| dimensions.iter().all(|dimension| dimension.label != each.label));
    let (each, early) = inner.find_map(|each| Some((each, speculated(nest, each)?)))?;
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if std::ptr::eq(statement, &each.body[0]) {
            ir.copy(&early);
        }
        // A load has one `Let`, which has now been copied.
        let is_moved = |value| early.iter().any(|s| matches!(s, Stmt::Let(moved) if *moved == value));
        matches!(*statement, Stmt::Let(value) if nest.access(statement).is_some() && is_moved(value))
    });
    Some(ir.into_nest())
}
