//! A sweep along a row that only acts inside a triangle goes over that part alone.
//!
//! ```text
//! for k { map i { map j { if j <= i { .. } } } }    =>    for k { for i in box { for j in box, up to i { .. } } }
//! ```

use super::items::{chain, given};
use crate::analysis::guards::facts;
use crate::ir::prelude::*;

/// For a kernel whose last dimension lies inside a loop that keeps its order.
pub fn clip(kernel: &Kernel) -> Option<TaskBody> {
    let (nest, chain) = (&kernel.nest, chain(kernel, &kernel.fast.body)?);
    let (_, last) = *chain.last().filter(|_| chain.len() > kernel.dimensions.len())?;
    let (&Stmt::If { condition, ref then, ref otherwise }, before) = last.body.split_last()? else {
        return None;
    };
    let fact = facts(nest, condition, true).into_iter().find(|it| it.left == last.index)?;
    let is_plain = |each: &For| {
        nest.is_fixed(each.range) && !each.range.inclusive && nest.ty(each.index) == Scalar::Usize
    };
    require(
        nest.parts(condition).all(|it| !matches!(nest.op(it), Op::Binary(And | Or, ..)))
            && !matches!(fact.relation, Relation::Equal | Relation::NotEqual)
            && nest.is_speculable(fact.right)
            && !nest.depends_on(fact.right, last.index)
            && otherwise.is_empty()
            && before.iter().all(|it| it.as_let().is_some())
            && !then.has_loop()
            && kernel.dimensions.iter().all(|it| is_plain(nest.counted_loop(it.label))),
    )?;

    let (mut ir, mut inputs) = (Copier::new(nest), Vec::new());
    let side = |d| [Given::Start(d), Given::Extent(d)].map(|it| given(&mut ir, &mut inputs, it));
    let sides: Vec<_> = (0..kernel.dimensions.len()).map(side).collect();
    copy(&mut ir, &kernel.fast.body, &|ir, each| {
        let [start, extent] =
            sides[kernel.dimension_of(each.label)?].map(|it| ir.cast(it, Scalar::Usize));
        let end = ir.binary(Add, start, extent);
        if each.label != last.label {
            return Some((Range::until(start, end), each.body.clone()));
        }
        let mut bound = ir.copy_value(fact.right);
        if matches!(fact.relation, Relation::LessEqual | Relation::Greater) {
            bound = ir.binary(Add, (Min, bound, (Sub, end, 1)), 1);
        }
        let range = match fact.relation {
            Relation::Less | Relation::LessEqual => Range::until(start, ir.binary(Min, end, bound)),
            _ => Range::until(ir.binary(Max, start, bound), end),
        };
        Some((range, [before, then].concat()))
    });
    let lanes = Some(kernel.dimensions.len() - 1);
    Some(TaskBody { nest: ir.into_nest(), given: inputs, lanes, ..TaskBody::default() })
}

/// `own` gives some loops another range and body.
fn copy(
    ir: &mut Copier,
    block: &[Stmt],
    own: &impl Fn(&mut Copier, &For) -> Option<(Range, Block)>,
) {
    ir.edit(block, &mut |ir, statement| {
        let found = statement.as_for().and_then(|each| Some((each, own(ir, each)?)));
        let Some((each, (range, body))) = found else { return false };
        ir.loop_like(each, range, |ir, index| {
            ir.set(each.index, index);
            copy(ir, &body, own);
        });
        true
    });
}
