//! The form that rayon's transformations work on: loops over a task's box with nothing between them, and
//! inside them all that one item does.
//!
//! ```text
//! for i { map j in a..b { out[j] += x[i * w + j] } }
//!     =>    for o in 0..extent { j = start + o; v = out[j]; for i { v += x[i * w + j] }; out[j] = v }
//! ```
//!
//! Each thread of a GPU runs just this, so no new proof is needed.

use crate::analysis::guards::guarded;
use crate::ir::prelude::*;
use crate::passes::elements::{Variables, differ, redirect};

/// A longer body has work enough for the CPU to overlap, and costs too much to copy.
const LONGEST_BODY: usize = 400;

pub struct Items {
    pub body: TaskBody,
    pub rank: usize,
    /// Whether loops that keep their order have been moved inside the dimensions.
    pub is_interchanged: bool,
}

pub fn given(ir: &mut Copier, all: &mut Vec<(InputId, Given)>, wanted: Given) -> Value {
    let known = all.iter().find(|(_, other)| *other == wanted).map(|&(input, _)| input);
    let input = known.unwrap_or_else(|| {
        let name = format!("{wanted:?}").to_lowercase();
        all.push((ir.nest.inputs.alloc(Input { name, ty: Scalar::U64 }), wanted));
        all[all.len() - 1].0
    });
    ir.input(input)
}

/// Loops from 0 to each of these extents. `body` gets their counters.
pub fn nested(
    ir: &mut Copier,
    extents: &[Value],
    counters: &mut Vec<Value>,
    body: &mut dyn FnMut(&mut Copier, &[Value]),
) {
    let Some((&extent, rest)) = extents.split_first() else { return body(ir, counters) };
    let zero = ir.small(extent, 0);
    ir.each([zero, extent], |ir, counter| {
        counters.push(counter);
        nested(ir, rest, counters, body);
    });
}

/// The loops of a variant from the outermost to the last dimension, each with the statements before it.
pub fn chain<'b>(kernel: &Kernel, mut body: &'b [Stmt]) -> Option<Vec<(&'b [Stmt], &'b For)>> {
    let mut found = Vec::new();
    loop {
        let (Stmt::For(each), before) = body.split_last()? else { return None };
        found.push((before, each));
        if each.label == kernel.dimensions.last()?.label {
            return Some(found);
        }
        body = &each.body;
    }
}

impl Items {
    /// The ragged loops that are `whole` run to their limits, which the launch must vouch for.
    pub fn of(kernel: &Kernel, whole: &[Label]) -> Option<Self> {
        let (nest, mut body) = (&kernel.nest, kernel.fast.body.clone());
        require(body.walk().len() <= LONGEST_BODY && body.checks().next().is_none())?;
        require(nest.arg_reductions.is_empty() && nest.accumulators.is_empty())?;
        require(nest.written_in(&body).iter().all(|&array| !kernel.captures.is_coded(array)))?;
        edit_blocks(&mut body, &mut |block| {
            for statement in block {
                if let Stmt::For(For { label, range, .. }) = statement
                    && whole.contains(label)
                {
                    range.end = nest.uniform_limit(range.end).unwrap_or(range.end);
                }
            }
        });
        let chain = chain(kernel, &body)?;
        let (dimensions, ordered): (Vec<&For>, Vec<_>) =
            chain.iter().map(|it| it.1).partition(|it| kernel.dimension_of(it.label).is_some());
        require(dimensions.iter().all(|each| nest.is_fixed(each.range)))?;
        let item = without_dimensions(kernel, &chain);
        let (outside, promoted) = match (&ordered[..], item.split_last()) {
            ([_, ..], Some((Stmt::For(outer), outside))) => {
                let first = chain.iter().position(|(_, each)| each.label == outer.label)?;
                let between = chain[first + 1..].iter().flat_map(|(before, _)| *before);
                let inside: Block = between.chain(&chain.last()?.1.body).cloned().collect();
                (outside, Some((outer, elements(nest, &ordered, &inside)?)))
            }
            _ => (&item[..], None),
        };

        let (mut ir, mut inputs) = (Copier::new(nest), Vec::new());
        let [starts, extents] = [Given::Start, Given::Extent].map(|side| {
            Vec::from_iter((0..dimensions.len()).map(|d| given(&mut ir, &mut inputs, side(d))))
        });
        nested(&mut ir, &extents, &mut Vec::new(), &mut |ir, offsets| {
            for ((each, &start), &offset) in dimensions.iter().zip(&starts).zip(offsets) {
                let index = ir.cast((Add, start, offset), nest.ty(each.index));
                ir.set(each.index, index);
            }
            let (own, none) = (ir.innermost_loop().expect("it has a dimension"), Variables::new());
            let edit = |ir: &mut Copier, block: &[Stmt], variables: &Variables| {
                ir.edit(block, &mut |ir, statement| match *statement {
                    Stmt::Continue(to) if kernel.dimension_of(to).is_some() => {
                        ir.push(Stmt::Continue(own));
                        true
                    }
                    _ => redirect(ir, statement, variables),
                })
            };
            edit(ir, outside, &none);
            if let Some((outer, all)) = &promoted {
                in_variables(ir, &ordered, all, |ir, it| {
                    ir.copy_loop(outer, |ir| edit(ir, &outer.body, it))
                });
            }
        });
        let body = TaskBody { nest: ir.into_nest(), given: inputs, ..TaskBody::default() };
        Some(Self { body, rank: dimensions.len(), is_interchanged: promoted.is_some() })
    }

    pub fn nest(&self) -> &Nest {
        &self.body.nest
    }

    /// The counter of each loop over the box.
    pub fn offsets(&self) -> Vec<Value> {
        let loops =
            std::iter::successors(Some(self.nest().outermost().0), |it| it.body.last()?.as_for());
        loops.take(self.rank).map(|each| each.index).collect()
    }

    /// The innermost loop over the box, whose body is an item.
    pub fn item(&self) -> &For {
        let mut loops =
            std::iter::successors(Some(self.nest().outermost().0), |it| it.body.last()?.as_for());
        loops.nth(self.rank - 1).expect("it has a loop for each dimension")
    }

    /// The same loops around what `build` makes.
    pub fn with_item(&self, ir: Copier, mut build: impl FnMut(&mut Copier, &mut TaskBody)) -> Self {
        let mut body = self.body.without_nest();
        let nest = ir.refilled(self.nest(), self.item().label, |ir| build(ir, &mut body));
        Self { body: TaskBody { nest, ..body }, ..*self }
    }
}

/// What one thread runs. To skip the rest of a dimension's trip is to go on with the ordered loop around it.
fn without_dimensions(kernel: &Kernel, chain: &[(&[Stmt], &For)]) -> Block {
    let is_ordered = |each: &For| kernel.dimension_of(each.label).is_none();
    let mut body = chain.last().map(|(_, each)| each.body.clone()).unwrap_or_default();
    for (at, &(before, each)) in chain.iter().enumerate().rev() {
        if is_ordered(each) {
            body = vec![Stmt::For(For { body, ..*each })];
        } else if let Some((_, around)) = chain[..at].iter().rfind(|(_, outer)| is_ordered(outer)) {
            edit_blocks(&mut body, &mut |block| {
                let skips = block.iter_mut().filter(|it| **it == Stmt::Continue(each.label));
                skips.for_each(|it| *it = Stmt::Continue(around.label));
            });
        }
        body.splice(..0, before.iter().cloned());
    }
    body
}

/// The elements that each trip of the ordered loops loads and may update. `None` if there are none, since those
/// loops are then best left outside.
fn elements(nest: &Nest, ordered: &[&For], body: &[Stmt]) -> Option<Vec<Access>> {
    let is_known = |each: &&For| {
        [each.range.start, each.range.end]
            .iter()
            .all(|&it| nest.is_uniform(it) && nest.is_speculable(it))
    };
    require(ordered.iter().all(|each| runs_to_its_end(each) && !each.range.inclusive))?;
    require(ordered[1..].iter().all(is_known))?;
    // A comparison with loaded data tells the launch's proofs nothing about the counters.
    let is_about_data = |condition| {
        let is_load = |side| matches!(nest.op(side), Op::Load(_));
        matches!(*nest.op(condition), Op::Compare(_, a, b) if is_load(a) || is_load(b))
    };
    let all = guarded(nest, body);
    let of_array = |array| {
        let mut loops = body.walk().filter(|it| it.is_loop());
        require(loops.all(|it| nest.accesses_to(array, it.as_block()).is_empty()))?;
        let mut found: Vec<Access> = Vec::new();
        for (statement, guards) in &all {
            let Some((own, writes)) = nest.access(statement).filter(|it| it.0.array == array)
            else {
                continue;
            };
            require(guards.each().all(|(condition, ..)| is_about_data(condition)))?;
            if found.iter().all(|known| known.index != own.index) {
                require(!writes && guards.each().next().is_none())?;
                require(
                    nest.is_speculable(own.index)
                        && !ordered.iter().any(|it| nest.depends_on(own.index, it.index)),
                )?;
                require(found.iter().all(|other| differ(nest, other.index, own.index)))?;
                require(body.stores().any(|to| (to.array, to.index) == (array, own.index)))?;
                found.push(own.clone());
            }
        }
        Some(found)
    };
    let found: Vec<_> = nest.written_in(body).into_iter().filter_map(of_array).flatten().collect();
    Some(found).filter(|found| !found.is_empty())
}

/// A loop with no trips never touches the elements, which may then be out of bounds.
fn in_variables(
    ir: &mut Copier,
    ordered: &[&For],
    elements: &[Access],
    body: impl FnOnce(&mut Copier, &Variables),
) {
    let (mut has_trips, mut variables) = (ir.value(true), Variables::new());
    for (depth, each) in ordered.iter().enumerate() {
        let bounds = [each.range.start, each.range.end];
        let [start, end] = bounds.map(|it| if depth == 0 { ir.get(it) } else { ir.copy_value(it) });
        has_trips = ir.binary(And, has_trips, (Less, start, end));
    }
    for &Access { array, index, .. } in elements {
        let of = ir.nest.arrays[array].clone();
        let variable = ir.private(&of.name, of.element);
        ir.update(variable, 0);
        variables.insert((array, index), variable);
    }
    let for_each = |ir: &mut Copier, action: fn(&mut Copier, Access, VarId)| {
        ir.when(has_trips, |ir| {
            for element in elements {
                ir.copy_value(element.index);
                action(ir, ir.copied_access(element), variables[&(element.array, element.index)]);
            }
        });
    };
    for_each(ir, |ir, from, variable| {
        let old = ir.load(from);
        ir.assign(variable, old);
    });
    body(ir, &variables);
    for_each(ir, |ir, to, variable| {
        let new = ir.read(variable);
        ir.store(to, new);
    });
}
