//! A scatter to the block that the counters fall in gets a thread for each block, which owns its elements.
//!
//! ```text
//! for y { for x { out[y / c * w + x / c] += .. } }
//!     =>    map by, bx { for dy in 0..c { for dx in 0..c { y = by * c + dy; x = bx * c + dx; out[by * w + bx] += .. } } }
//! ```
//!
//! The iterations of one block keep their order. So it is right if the new outer loops are independent.

use super::confine::{self, Guess};
use super::{delinearise, interchange, profit, recognise};
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// A loop of the nest, and the statements between the loop around it and itself.
struct Level<'n> {
    each: &'n For,
    before: &'n [Stmt],
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Its counter picks a block, as this quotient.
    Divided(Quotient),
    /// Each of its iterations has elements of its own.
    Whole,
    /// Each owner runs all of it.
    Inner,
}

#[derive(Clone, Copy, PartialEq)]
struct Quotient {
    value: Value,
    /// The counter, the same in more bits, or its distance from its start.
    dividend: Value,
}

pub fn kernel(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let is_quotient = |atom| divisor(nest, atom).is_some() && !nest.is_uniform(atom);
    let mut stores = stores(nest).into_iter();
    let (array, _) = stores.find(|(_, index)| index.atoms().any(is_quotient))?;
    require(cx.may_reshape(nest) && !profit::is_time_loop(nest, cx))?;
    require(delinearise::along_an_axis(nest, cx).is_none())?;
    let rows = std::iter::successors(Some(nest.clone()), delinearise::split);
    let mut kernel = rows.take(3).find_map(|nest| {
        let nest = interchange::with_whole_rows(&nest).unwrap_or(nest);
        let levels = levels(&nest)?;
        let (new, owners) = in_blocks(&nest, &levels);
        let is_spread = |kernel: &Kernel| {
            let mut loops = kernel.nest.loops().take(owners);
            loops.all(|each| kernel.dimension_of(each.label).is_some())
        };
        let plain = recognise::kernel(new.clone(), cx).ok().filter(is_spread);
        plain.or_else(|| confine::kernel(&new, cx, Guess::Likely).filter(is_spread))
    })?;
    kernel.remarks.rewrites.insert(0, Rewrite::Owners(nest.arrays[array].name.clone()));
    Some(kernel)
}

fn stores(nest: &Nest) -> Vec<(ArrayId, Polynomial)> {
    let shared = nest.body.stores().filter(|to| !nest.is_private(Cell::Array(to.array)));
    shared.map(|to| (to.array, nest.polynomial(to.index))).collect()
}

#[derive(Clone, Copy)]
enum Divisor {
    Value(Value),
    Power(i128),
}

/// The dividend, and the uniform divisor.
fn divisor(nest: &Nest, quotient: Value) -> Option<(Value, Divisor)> {
    match *nest.op(quotient) {
        Op::Binary(Div, of, by) if nest.is_uniform(by) => Some((of, Divisor::Value(by))),
        Op::Binary(Shr, of, by) if nest.ty(of).bits() >= 32 => {
            Some((of, Divisor::Power(nest.integer(by).filter(|&by| by < 31)?)))
        }
        _ => None,
    }
}

/// The loops down to the last that picks an owner, if one of them is divided.
fn levels(nest: &Nest) -> Option<Vec<Level<'_>>> {
    let (outermost, prelude) = nest.outermost();
    require(nest.has_uniform_range() && runs_to_its_end(outermost))?;
    let loops = std::iter::successors(Some((outermost, prelude)), |(outer, _)| {
        outer.last_loop().filter(|(inner, before)| {
            nest.is_fixed(inner.range)
                && runs_to_its_end(inner)
                && nest.can_repeat(before, Some(outer.label))
        })
    });
    let stores = stores(nest);
    let mut all: Vec<_> = loops
        .map(|(each, before)| Level { each, before, role: role(nest, each, &stores) })
        .collect();
    let is_worth_it = |level: &Level| match level.role {
        Role::Whole => !nest.is_short(level.each.range),
        role => role != Role::Inner,
    };
    all.truncate(all.iter().rposition(is_worth_it)? + 1);
    let owners = all.iter().filter(|level| level.role != Role::Inner).count();
    let has_blocks = all.iter().any(|level| matches!(level.role, Role::Divided(_)));
    // An empty launch over one loop skips nothing only if that was the outermost.
    (has_blocks && (owners > 1 || all.len() == 1)).then_some(all)
}

fn role(nest: &Nest, each: &For, stores: &[(ArrayId, Polynomial)]) -> Role {
    let is_counter = |dividend: Value| match *nest.op(dividend) {
        Op::Cast(of) => of == each.index && nest.ty(dividend).bits() >= nest.ty(of).bits(),
        Op::Binary(Sub, of, start) => (of, start) == (each.index, each.range.start),
        _ => dividend == each.index,
    };
    let quotient = |(_, index): &(ArrayId, Polynomial)| {
        let follows = |&atom: &Value| nest.depends_on(atom, each.index) && nest.is_arithmetic(atom);
        let mut atoms = index.atoms().filter(follows);
        let value = atoms.next()?;
        let (dividend, _) = divisor(nest, value)?;
        (is_counter(dividend) && atoms.all(|other| other == value))
            .then_some(Quotient { value, dividend })
    };
    match stores.iter().find_map(quotient) {
        Some(quotient) => Role::Divided(quotient),
        None if stores.iter().all(|it| it.1.atoms().any(|atom| atom == each.index)) => Role::Whole,
        None => Role::Inner,
    }
}

/// The values that a divided loop's dividend takes, and the length of a block.
#[derive(Clone, Copy)]
struct Blocks {
    start: Value,
    end: Value,
    length: Value,
}

/// The new nest, and how many of its loops pick an owner.
fn in_blocks(nest: &Nest, levels: &[Level]) -> (Nest, usize) {
    let mut ir = Copier::new(nest);
    ir.copy(nest.outermost().1);
    let blocks = levels.iter().map(|level| {
        let Range { start, end, .. } = level.each.range;
        [start, end].into_iter().for_each(|bound| ir.recompute(bound));
        let Role::Divided(quotient) = level.role else { return None };
        Some(blocks(&mut ir, level.each, quotient))
    });
    let blocks = blocks.collect();
    Tiling { levels, blocks, owners: Vec::new(), skips: Vec::new() }.outer(&mut ir, 0);
    (ir.into_nest(), levels.iter().filter(|level| level.role != Role::Inner).count())
}

fn blocks(ir: &mut Copier, each: &For, Quotient { value, dividend }: Quotient) -> Blocks {
    let (Range { start, end, inclusive }, ty) = (each.range, ir.ty(value));
    let length = match divisor(&ir.nest, value).expect("it is a quotient").1 {
        Divisor::Value(by) => {
            ir.recompute(by);
            ir.guard(Less, 0, by);
            ir.binary(Max, by, 1)
        }
        Divisor::Power(bits) => ir.integer(ty, 1 << bits),
    };
    ir.guard(LessEqual, 0, start);
    let end = ir.unwrapped(Add, end, i128::from(inclusive));
    let end = ir.binary(Max, end, start);
    let [start, end] = match ir.nest.op(dividend) {
        Op::Binary(Sub, ..) => [ir.integer(ty, 0), ir.binary(Sub, end, start)],
        _ => [start, end].map(|bound| ir.cast(bound, ty)),
    };
    // A cast to a signed type may have wrapped.
    ir.guard(LessEqual, 0, start);
    ir.guard(LessEqual, start, end);
    ir.unwrapped(Add, end, length);
    Blocks { start, end, length }
}

struct Tiling<'a> {
    levels: &'a [Level<'a>],
    blocks: Vec<Option<Blocks>>,
    /// For each level so far, the counter of its loop over owners.
    owners: Vec<Option<Value>>,
    /// Each old loop, and the new one whose next trip stands for its own.
    skips: Vec<(Label, Label)>,
}

impl Tiling<'_> {
    /// The loops over owners, from this level on.
    fn outer(&mut self, ir: &mut Copier, depth: usize) {
        let Some(level) = self.levels.get(depth) else { return self.inner(ir, 0) };
        let range = match self.blocks[depth] {
            Some(Blocks { start, end, length }) => {
                let beyond = ir.binary(Add, (Div, end, length), (Min, (Rem, end, length), 1));
                let is_zero = ir.nest.integer(start) == Some(0);
                Range::until(if is_zero { start } else { ir.binary(Div, start, length) }, beyond)
            }
            None if level.role == Role::Whole => level.each.range,
            None => {
                self.owners.push(None);
                return self.outer(ir, depth + 1);
            }
        };
        ir.loop_like(level.each, range, |ir, owner| {
            self.owners.push(Some(owner));
            self.outer(ir, depth + 1);
        });
    }

    /// What an owner runs of the loops from this level on.
    fn inner(&mut self, ir: &mut Copier, depth: usize) {
        let each = self.levels[depth].each;
        match (self.levels[depth].role, self.owners[depth], self.blocks[depth]) {
            (Role::Divided(quotient), Some(block), Some(Blocks { start, end, length })) => {
                let range = Range::until(ir.small(end, 0), ir.binary(Min, length, end));
                let range =
                    ir.nest.constant(length).map_or(range, |_| Range { end: length, ..range });
                ir.loop_like(each, range, |ir, offset| {
                    let place = ir.binary(Add, (Mul, block, length), offset);
                    let is_inside = ir.binary(And, (LessEqual, start, place), (Less, place, end));
                    let (is_outside, label) = (ir.not(is_inside), ir.label(each.label));
                    ir.when(is_outside, |ir| ir.push(Stmt::Continue(label)));
                    let ty = ir.ty(each.index);
                    let counter = match ir.nest.op(quotient.dividend) {
                        Op::Binary(Sub, ..) => ir.binary(Add, each.range.start, place),
                        _ => ir.cast(place, ty),
                    };
                    ir.set(each.index, counter);
                    self.body(ir, depth);
                });
            }
            (_, Some(own), _) => {
                ir.set(each.index, own);
                self.body(ir, depth);
            }
            _ => ir.copy_loop(each, |ir| self.body(ir, depth)),
        }
    }

    fn body(&mut self, ir: &mut Copier, depth: usize) {
        let (each, next) = (self.levels[depth].each, self.levels.get(depth + 1));
        self.skips.push((each.label, ir.innermost_loop().expect("an owner's loop is open")));
        ir.edit(
            next.map_or(&each.body, |next| next.before),
            &mut |ir, statement| match *statement {
                Stmt::Let(old) => self.block_for(old).is_some_and(|block| ir.replace(old, block)),
                Stmt::Continue(old) => {
                    let own = self.skips.iter().find(|skip| skip.0 == old);
                    own.map(|skip| ir.push(Stmt::Continue(skip.1))).is_some()
                }
                _ => false,
            },
        );
        if next.is_some() {
            self.inner(ir, depth + 1);
        }
    }

    /// The counter that stands for a quotient.
    fn block_for(&self, old: Value) -> Option<Value> {
        let is_it = |level: &Level| matches!(level.role, Role::Divided(it) if it.value == old);
        self.owners[self.levels.iter().position(is_it)?]
    }
}
