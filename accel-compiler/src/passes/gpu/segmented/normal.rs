//! Brings a kernel to the form `map { statements and loops }`, with its accumulators in variables.
//!
//! ```text
//! for i { map j { y[j] += a[i * w + j] } }    =>    map j { v = y[j]; for i { v += a[i * w + j] } y[j] = v }
//! ```
//!
//! Each thread of the kernel runs just this already, so no new proof is needed.

use super::edit::{computing, define, private, read};
use super::searches::Finder;
use crate::analysis::guards::{facts, guarded};
use crate::ir::prelude::*;
use crate::passes::elements::differ;
use std::collections::{BTreeMap, HashSet};

#[derive(Clone)]
pub struct Normal {
    /// Its body is the result of [`Self::assemble`].
    pub nest: Nest,
    /// Each dimension with no body, after the statements that lead up to it.
    levels: Vec<(Block, For)>,
    pub segment: Block,
    pub promoted: BTreeMap<VarId, ArrayId>,
    /// The form is right only if these loops have trips.
    pub nonempty: Vec<Range>,
    pub is_interchanged: bool,
    pub widths: Widths,
    /// The loads of elements that the segment surely never stores, from arrays that it does.
    pub seeds: Vec<Value>,
    /// The loops that all threads run in step, each with the most trips that it may have.
    pub repeats: BTreeMap<Label, u32>,
    pub finders: Vec<Finder>,
    pub atomics: Atomics,
    /// Whether a loop of moderate length that cannot be shared may run in order.
    pub is_last_resort: bool,
    /// For a loop that must run again in order if it meets a NaN, the sum that tells.
    pub nans: BTreeMap<Label, VarId>,
}

/// An element whose index follows from the dimensions alone.
struct Element {
    access: Access,
    /// Whether its old value may be seen.
    is_loaded: bool,
}

impl Normal {
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let mut form = Self::interchanged(kernel)?;
        for array in form.nest.written_in(&form.segment) {
            if let Some(elements) =
                form.elements(array).filter(|_| !kernel.captures.is_coded(array))
            {
                elements.into_iter().for_each(|element| form.promote(element));
            }
        }
        form.assemble();
        Some(form)
    }

    fn interchanged(kernel: &Kernel) -> Option<Self> {
        let (mut nest, mut segment) = (kernel.nest.clone(), kernel.fast.body.clone());
        let (mut levels, mut ordered, mut before) = (Vec::new(), Vec::new(), Block::new());
        while levels.len() < kernel.dimensions.len() {
            let Some(Stmt::For(mut each)) = segment.pop() else { return None };
            before.extend(std::mem::replace(&mut segment, std::mem::take(&mut each.body)));
            match kernel.dimension_of(each.label) {
                None => ordered.push((std::mem::take(&mut before), each)),
                Some(_) if ordered.is_empty() => levels.push((std::mem::take(&mut before), each)),
                Some(_) => {
                    let bounds = vec![each.range.start, each.range.end];
                    bounds.iter().all(|&bound| nest.is_uniform(bound)).then_some(())?;
                    levels.push((computing(&nest, bounds), each));
                }
            }
        }
        let mut parent = None;
        for (_, each) in levels.iter().chain(&ordered) {
            nest.regions[each.label].parent = parent.replace(each.label);
        }
        let innermost = levels.last()?.1.label;
        for statement in statements(&segment) {
            if let Stmt::For(For { label, .. }) | Stmt::Loop(label, _) | Stmt::Block(label, _) =
                *statement
                && nest.regions[label].parent == Some(innermost)
            {
                nest.regions[label].parent = parent;
            }
        }
        let (segment, is_interchanged) =
            (within(&ordered, [before, segment].concat()), !ordered.is_empty());
        let ((promoted, nonempty, seeds, repeats, finders, nans, atomics), widths) =
            (Default::default(), kernel.fast.widths.clone());
        Some(Self {
            nest,
            levels,
            segment,
            promoted,
            nonempty,
            is_interchanged,
            widths,
            seeds,
            repeats,
            finders,
            nans,
            atomics,
            is_last_resort: false,
        })
    }

    /// Makes the nest's body afresh from the segment, and leaves out of both what is of no use.
    pub fn assemble(&mut self) {
        let mut body = within(&self.levels, std::mem::take(&mut self.segment));
        drop_repeats(&mut [&mut body], &mut HashSet::new());
        self.nest.prune(&mut body);
        self.nest.body = body.clone();
        self.nest.find_variation();
        for (before, _) in &mut self.levels {
            let Some(Stmt::For(each)) = body.pop() else { unreachable!("no loop is pruned") };
            *before = std::mem::replace(&mut body, each.body);
        }
        self.segment = body;
    }

    /// What leads up to a segment, in a thread that is given the counters of the dimensions.
    pub fn head(&mut self) -> Block {
        let mut head = Block::new();
        for (before, For { label, index, range, .. }) in &self.levels {
            head.extend_from_slice(before);
            if !self.nest.is_uniform(range.end) {
                let op = if range.inclusive { Compare::Less } else { Compare::LessEqual };
                let condition =
                    define(&mut self.nest, Op::Compare(op, range.end, *index), Scalar::Bool);
                let then = vec![Stmt::Continue(*label)];
                head.extend([
                    Stmt::Let(condition),
                    Stmt::If { condition, then, otherwise: Block::new() },
                ]);
            }
        }
        head
    }

    /// The legality test: the elements are surely distinct, and the launch's proofs cover loading and
    /// storing them whatever the data.
    fn elements(&mut self, array: ArrayId) -> Option<Vec<Element>> {
        let (nest, all) = (&self.nest, guarded(&self.nest, &self.segment));
        let loops = all.iter().filter_map(|(statement, _)| match statement {
            Stmt::For(each) => Some((each, statements(&each.body))),
            _ => None,
        });
        let loops: Vec<_> = loops.collect();
        let is_used = |(each, _): &&(&For, _)| !nest.accesses_to(array, &each.body).is_empty();
        let mut users = loops.iter().filter(is_used).peekable();
        users.peek()?;
        let may_leave =
            |each: &For| jumps_out_of(&each.body).iter().any(|jump| jump.0 != each.label);
        users
            .all(|(each, _)| !may_leave(each) || !nest.written_in(&each.body).contains(&array))
            .then_some(())?;

        let (mut found, mut nonempty) = (Vec::<Element>::new(), Vec::new());
        for &(first, _) in &all {
            let Some((access, writes)) = nest.access(first).filter(|(at, _)| at.array == array)
            else {
                continue;
            };
            if found.iter().any(|known| known.access.index == access.index) {
                continue;
            }
            let parts = nest.parts_of(vec![access.index]);
            let is_silent = |condition, truth| {
                let is_about_it = |left| parts.contains(&left) && nest.constant(left).is_none();
                !nest.is_uniform(condition)
                    && !facts(nest, condition, truth).iter().any(|fact| is_about_it(fact.left))
            };
            let covered = all.iter().filter(|(other, guards)| {
                nest.access(other)
                    .is_some_and(|(at, _)| (at.array, at.index) == (array, access.index))
                    && guards.each().all(|(condition, truth, _)| is_silent(condition, truth))
            });
            let around = covered.map(|&(other, _)| {
                let has_it = |inside: &[&Stmt]| inside.iter().any(|&own| std::ptr::eq(own, other));
                loops
                    .iter()
                    .filter(|(_, inside)| has_it(inside))
                    .map(|(each, _)| each.range)
                    .collect()
            });
            let is_known = |all: &Vec<Range>| {
                all.iter()
                    .all(|range| nest.is_arithmetic(range.start) && nest.is_arithmetic(range.end))
            };
            nonempty.extend(around.filter(is_known).min_by_key(Vec::len)?);
            let is_safe = nest.is_speculable(access.index)
                && loops.iter().all(|(each, _)| !parts.contains(&each.index))
                && all.iter().all(|(other, _)| !matches!(**other, Stmt::Check(holds, _) if !is_silent(holds, true)))
                && found.iter().all(|other| differ(nest, other.access.index, access.index));
            is_safe.then_some(())?;
            let is_replaced = writes && self.segment.iter().any(|own| std::ptr::eq(own, first));
            found.push(Element { access: access.clone(), is_loaded: !is_replaced });
        }
        self.nonempty.extend(nonempty);
        Some(found)
    }

    fn promote(&mut self, Element { access, is_loaded }: Element) {
        let (nest, of) = (&mut self.nest, access.array);
        let (name, ty) = (nest.arrays[of].name.clone(), nest.arrays[of].element);
        let variable = private(nest, &name, ty);
        self.promoted.insert(variable, of);
        redirect(nest, &mut self.segment, &access, variable);
        let mut start = computing(nest, vec![access.index]);
        if is_loaded {
            let old = define(nest, Op::Load(access), ty);
            start.extend([Stmt::Let(old), Stmt::Assign(variable, old)]);
        }
        self.segment.splice(..0, start);
    }
}

fn within(levels: &[(Block, For)], body: Block) -> Block {
    levels.iter().rfold(body, |body, (before, each)| {
        [&before[..], &[Stmt::For(For { body, ..each.clone() })]].concat()
    })
}

/// Reads and assigns the variable in place of the element. Stores stay, but those in a loop move behind it.
pub fn redirect(nest: &mut Nest, block: &mut Block, element: &Access, variable: VarId) {
    let replace = |nest: &mut Nest, statement: &mut Stmt| {
        let is_it = |at: &Access| (at.array, at.index) == (element.array, element.index);
        match *statement {
            Stmt::Let(value) if matches!(nest.op(value), Op::Load(from) if is_it(from)) => {
                nest.values[value].op = Op::Read(variable);
                false
            }
            Stmt::Store(ref to, value) if is_it(to) => {
                *statement = Stmt::Assign(variable, value);
                true
            }
            _ => false,
        }
    };
    for mut statement in std::mem::take(block) {
        let mut is_stored = replace(nest, &mut statement);
        match &mut statement {
            Stmt::For(each) => edit_blocks(&mut each.body, &mut |inner| {
                inner.iter_mut().for_each(|own| is_stored |= replace(nest, own));
            }),
            other => other
                .blocks_mut()
                .into_iter()
                .for_each(|inner| redirect(nest, inner, element, variable)),
        }
        block.push(statement);
        if is_stored {
            let new = read(nest, variable);
            block.extend([Stmt::Let(new), Stmt::Store(element.clone(), new)]);
        }
    }
}
