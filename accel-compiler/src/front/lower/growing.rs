//! A `Vec` that an iteration starts empty and pushes to. It is an array of the iteration's own, with a variable for its length.
//!
//! Its room is the most pushes that the loops around them allow. Each store is guarded by that.

use super::values::{Growing, Run};
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::Ty;
use crate::ir::capture::Path;
use crate::ir::prelude::*;

impl Lower<'_> {
    pub(super) fn growing(&mut self, name: &str, element: &Ty) -> Flow<Growing> {
        if !self.is_plain(element, 0) {
            return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
        }
        let layout = self.private_layout(name, element, 1)?;
        let vec =
            Growing { layout, length: self.ir.variable(name, Scalar::Usize, self.at.clone()) };
        self.growing.push(vec.clone());
        Ok(vec)
    }

    pub(super) fn growing_run(&mut self, vec: &Growing) -> Run {
        self.reads += 1;
        Run { layout: vec.layout.clone(), offset: self.size(0), length: self.ir.read(vec.length) }
    }

    pub(super) fn grow(&mut self, vec: &Growing, item: &Val) -> Flow<()> {
        // A `Vec` of values may be extended by references to them.
        let item = if let Val::Ref(place) = item { self.read(place)? } else { item.clone() };
        let run = self.growing_run(vec);
        let next = self.element(&run, run.length, None);
        self.write(&next, &item)?;
        let length = self.ir.binary(Add, run.length, 1);
        self.ir.assign(vec.length, length);
        Ok(())
    }

    /// `length` is at most the present one.
    pub(super) fn shorten(&mut self, vec: &Place, length: Value) -> Flow<()> {
        if let Some(own) = vec.as_growing() {
            self.ir.assign(own.length, length);
            return Ok(());
        }
        // The next attempt gives each iteration its own, if no later code uses it.
        if let Place::Outer(path, _) = vec
            && let Some(id) = path.variable().filter(|_| *path == Path::new(path.root.clone()))
            && !self.cursors.emptied.contains(&id)
        {
            self.cursors.emptied.push(id);
        }
        self.obstacle(
            "it shortens a `Vec` that outlives the iteration",
            "declare it inside the loop",
        )
    }

    pub(super) fn find_room(&self, nest: &mut Nest) -> Flow<()> {
        for vec in &self.growing {
            if !assigned_in(&nest.body).contains(&vec.length) {
                continue;
            }
            let Some(new) = with_room(nest, vec) else {
                let cause = "it pushes to a `Vec` of its own in a loop of unknown length";
                return self.obstacle(cause, advice::NO_HEAP);
            };
            *nest = new;
        }
        Ok(())
    }
}

fn with_room(nest: &Nest, vec: &Growing) -> Option<Nest> {
    let (mut ir, mut block) = (Copier::new(nest), &nest.body);
    let assigns = |it: &&Stmt| it.values_of(vec.length).next().is_some();
    while let [only] = Vec::from_iter(block.iter().filter(assigns))[..]
        && let Some((_, body)) = only.as_loop()
    {
        block = body;
    }
    let most = pushes(nest, block, vec.length)?;
    most.atoms().for_each(|atom| ir.recompute(atom));
    let most = ir.sum_of(&most, Scalar::Usize);
    let most = ir.binary(Max, most, 1);
    let arrays = vec.layout.arrays();
    let rooms = arrays.iter().map(|&array| super::storage::resize(&mut ir, array, most));
    let rooms: Vec<_> = rooms.collect::<Option<_>>()?;
    Some(ir.edited(nest, &mut |ir, statement| {
        match *statement {
            Stmt::Store(ref to, _)
                if let Some(at) = arrays.iter().position(|&it| it == to.array) =>
            {
                let index = ir.get(to.index);
                ir.guard(Less, index, rooms[at]);
            }
            // Scratch belongs to the innermost loop that holds all its accesses, which must not be one that fills it.
            Stmt::Assign(to, value) if to == vec.length && nest.integer(value) == Some(0) => {
                for &array in &arrays {
                    if let Array { storage: Storage::Heap { .. }, element, .. } =
                        ir.nest.arrays[array]
                    {
                        let (first, blank) = (ir.size(0), ir.constant(Const::small(element, 0)));
                        ir.put(array, first, blank);
                    }
                }
            }
            _ => {}
        }
        false
    }))
}

/// The most that the block makes, in uniform values, unless its arithmetic wraps.
fn pushes(nest: &Nest, block: &[Stmt], length: VarId) -> Option<Polynomial> {
    block.iter().try_fold(Polynomial::constant(0), |sum, statement| {
        if let &Stmt::Assign(to, value) = statement {
            let rises =
                matches!(nest.op(value), Op::Binary(Add, ..)) || nest.integer(value) > Some(0);
            return sum.offset((to == length && rises).into());
        }
        statement.blocks().into_iter().try_fold(sum, |sum, inner| {
            let inner = pushes(nest, inner, length)?;
            match statement {
                _ if inner.as_constant() == Some(0) => Some(sum),
                Stmt::For(each) => sum.plus(&inner.times(&most_trips(nest, each.range)?)?),
                Stmt::Loop(..) => None,
                _ => sum.plus(&inner),
            }
        })
    })
}

fn most_trips(nest: &Nest, Range { start, end, inclusive }: Range) -> Option<Polynomial> {
    let [start, end] = [start, end].map(|bound| nest.polynomial(bound));
    let mut all = vec![end.minus(&start)?.offset(inclusive.into())?];
    // Either side of a clamp is a bound.
    for _ in 0..3 {
        if let Some(found) = all.iter().find(|it| it.atoms().all(|atom| nest.is_uniform(atom))) {
            return Some(found.clone());
        }
        all = all.iter().flat_map(|trips| unclamped(nest, trips)).collect();
    }
    None
}

/// With either side in place of the first minimum that it adds, or maximum that it takes away.
fn unclamped(nest: &Nest, trips: &Polynomial) -> Vec<Polynomial> {
    let clamp = trips.terms().find_map(|(atoms, factor)| match *atoms {
        [atom] if !nest.is_uniform(atom) => match (nest.op(atom), factor > 0) {
            (&Op::Binary(Min, a, b), true) | (&Op::Binary(Max, a, b), false) => {
                Some((atom, [a, b]))
            }
            // A difference that saturates.
            (&Op::Select(test, a, b), false) if matches!(nest.op(test), Op::Overflows(Sub, ..)) => {
                Some((atom, [a, b]))
            }
            _ => None,
        },
        _ => None,
    });
    let Some((clamp, mut sides)) = clamp else { return Vec::new() };
    // A window is shorter than the array that it slides over.
    sides.sort_by_key(|&side| nest.is_uniform(side));
    let with = |side| {
        trips.substitute(|it| {
            Some(if it == clamp { nest.polynomial(side) } else { Polynomial::atom(it) })
        })
    };
    sides.into_iter().filter_map(with).collect()
}
