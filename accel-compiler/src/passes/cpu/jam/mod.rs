//! Unroll-and-jam: neighbouring items go through their inner loops together, so that those vectorise across the
//! items. Each item keeps its order, and so its bits.
//!
//! ```text
//! for j { s = 0; for k { s += a[k * w + j] }; out[j] = s }
//!     =>    for strip { for lane { s[lane] = 0 }
//!                       for k { for lane { s[lane] += a[k * w + strip + lane] } }
//!                       for lane { out[strip + lane] = s[lane] } }
//! ```
//!
//! It is always legal, since the items are independent. This module weighs where it pays, and in what shape.

mod edges;
mod emit;
mod panels;
mod parts;
mod windows;

use super::items::Items;
use super::vectors;
use crate::ir::prelude::*;
use edges::Known;
use emit::{Lanes, Shape, emit};
use parts::{Cut, Part, Piece, Purpose};

/// A page of memory, which is also what the first cache holds a few of.
const BITS_OF_A_ROW: u32 = 8 * 4096;
const BITS_OF_A_VECTOR: u32 = 512;
/// As between the colours of a pixel.
const LONGEST_STRIDE: i128 = 4;
/// For all private arrays of a block of items.
const MOST_BITS: u32 = 8 << 20;
/// As many sums as hide the latency of an addition, and the fewest rows that still give each thread some.
const CHAINS: u32 = 4;
const FEWEST_CHAINS: u32 = 128;

/// A body for strips, with the dimensions across and down, the least extents and the sides.
pub struct Jammed {
    pub body: TaskBody,
    pub across: usize,
    pub down: Option<usize>,
    pub widths: [u32; 3],
    pub sides: [u32; 2],
}

/// The dimensions that may be long, the likeliest to have unit stride first.
fn long_dimensions(kernel: &Kernel) -> Vec<usize> {
    let is_long = |&d: &usize| {
        !kernel.nest.is_short(kernel.nest.counted_loop(kernel.dimensions[d].label).range)
    };
    (0..kernel.dimensions.len()).rev().filter(is_long).collect()
}

/// Whether some index is more than sums and products of the counters. It spares other kernels the search.
pub fn may_have_edges(Kernel { nest, fast, dimensions, .. }: &Kernel) -> bool {
    let indices = fast.body.walk().filter_map(|it| Some(nest.access(it)?.0.index));
    nest.parts_of(indices.collect()).into_iter().any(|part| {
        matches!(nest.op(part), Op::Select(..) | Op::Binary(Min | Max | Rem, ..))
            && dimensions.iter().any(|dimension| nest.depends_on(part, dimension.index))
    })
}

/// For items that go down columns: a wide row of them at a time, so that memory is read in order.
pub fn in_rows(items: &Items, kernel: &Kernel) -> Option<TaskBody> {
    let is_counted = |statement: &Stmt| matches!(statement, Stmt::For(_));
    let cuts = long_dimensions(kernel)
        .into_iter()
        .map(|across| Cut::new(items, across, None, Purpose::Rows, &is_counted));
    let mut cuts = cuts.filter(|cut| cut.has_long_loop() && cut.is_near(kernel, false));
    // The order that the user chose is kept, at the least.
    let as_written = || {
        let is_outer =
            |statement: &Stmt| items.item().body.iter().any(|it| std::ptr::eq(it, statement));
        items
            .is_interchanged
            .then(|| Cut::new(items, items.rank - 1, None, Purpose::Rows, &is_outer))
    };
    let cut = cuts.find(|cut| items.is_interchanged || cut.streams(kernel)).or_else(as_written)?;
    let shape = Shape { lanes: Lanes::Row(BITS_OF_A_ROW / cut.element_bits().max(32)), down: None };
    let is_swept = cut.hot().iter().all(|piece| !piece.statements.has_loop());
    cut.fits(shape).then(|| TaskBody { lanes: is_swept.then_some(cut.across), ..emit(&cut, shape) })
}

/// For items that load the same elements again, or nothing much: a few vectors of them, in registers.
pub fn in_registers(items: &Items, kernel: &Kernel) -> Option<Jammed> {
    let dimensions = long_dimensions(kernel);
    let attempt = |items: &Items, across, may_have_rows| {
        let cut = Cut::new(items, across, None, Purpose::Registers, &|_| true);
        let gains = cut.has_long_loop()
            || cut.hot().iter().any(|it| {
                cut.search()
                    .around_accesses(&it.statements)
                    .known
                    .values()
                    .any(|&it| it == Known::Rising)
            });
        (gains && cut.can_fill_vectors(kernel) && !cut.streams(kernel)).then_some(())?;
        let is_map = kernel.reductions().is_empty();
        let down = dimensions.iter().copied().filter(|&d| d != across && may_have_rows && is_map);
        let down =
            down.map(|d| (cut.loads_shared_along(d), d)).max().filter(|&(loads, _)| loads > 0);
        let (down, state) = (down.map(|(_, d)| d), cut.state());
        let tall = down
            .filter(|_| state <= 2)
            .map(|d| Cut::new(items, across, Some(d), Purpose::Registers, &|_| true));
        let tall = tall.filter(|tall| {
            tall.loops().len() == cut.loops().len() && tall.can_fill_vectors(kernel)
        });
        let is_masked = cut.all().iter().any(|part| matches!(part, Part::Masked(..)));
        // Eight vectors of state leave registers for the loads, even with AVX2.
        let (vectors, rows) = match &tall {
            Some(_) => (2, 4 / state.max(1)),
            None if state > 2
                || is_masked
                || !cut.has_long_loop()
                || !cut.edges.known.is_empty() =>
            {
                (2, 1)
            }
            None => (4, 1),
        };
        let lanes = vectors * BITS_OF_A_VECTOR / cut.element_bits().max(32);
        let shape = Shape { lanes: Lanes::Vectors(lanes), down: down.map(|d| (d, rows)) };
        jammed(tall.as_ref().unwrap_or(&cut), shape, [lanes / 4, lanes / 2, lanes])
    };
    let packed = |&across: &usize| attempt(&panels::pack(items, across)?, across, false);
    let direct = dimensions.iter().find_map(|&across| {
        attempt(windows::count_from_zero(items, across).as_ref().unwrap_or(items), across, true)
    });
    direct.or_else(|| dimensions.iter().find_map(packed))
}

/// For items that wait on each float in turn, along rows of their own: a few at a time.
pub fn in_chains(items: &Items, kernel: &Kernel) -> Option<Jammed> {
    let nest = items.nest();
    let is_chain = |statement: &Stmt| {
        matches!(statement, Stmt::For(each)
            if !each.body.has_loop() && !nest.is_short(each.range) && vectors::waits_on_floats(nest, each))
    };
    let has_chain = |statement: &Stmt| statement.walk().any(is_chain);
    let cut = Cut::new(items, *long_dimensions(kernel).first()?, None, Purpose::Chains, &has_chain);
    (cut.loops().into_iter().any(is_chain) && cut.hot().iter().all(|it| is_inline(nest, it)))
        .then_some(())?;
    jammed(&cut, Shape { lanes: Lanes::Scalars(CHAINS), down: None }, [FEWEST_CHAINS; 3])
}

fn jammed(cut: &Cut, shape: Shape, widths: [u32; 3]) -> Option<Jammed> {
    // The kernel's own sums then see the items in one order, whatever the width.
    let reducing = cut
        .pieces()
        .into_iter()
        .filter(|it| !cut.items.nest().shared_in(&it.statements).is_empty());
    let is_in_order =
        matches!(reducing.collect::<Vec<_>>()[..], [] | [Piece { is_in_loop: false, .. }]);
    let (across, down, sides) = (cut.across, shape.down.map(|(d, _)| d), shape.sides());
    (is_in_order && cut.fits(shape)).then(|| Jammed {
        body: emit(cut, shape),
        across,
        down,
        widths,
        sides,
    })
}

/// Whether it is made of instructions, with no call and no loop.
fn is_inline(nest: &Nest, piece: &Piece) -> bool {
    piece.statements.walk().all(|statement| match *statement {
        Stmt::Let(value) => match *nest.op(value) {
            Op::Math(function, _) => function.keeps_bits(),
            Op::Binary(Rem, ..) if nest.ty(value).is_float() => false,
            Op::Binary(Div | Rem, _, by) => {
                nest.ty(value).is_float() || nest.constant(by).is_some()
            }
            _ => true,
        },
        _ => !statement.is_loop(),
    })
}

impl Cut<'_> {
    fn loops(&self) -> Vec<&Stmt> {
        let all = self.all().into_iter().filter_map(|part| match part {
            Part::Together(statement, _) | Part::Masked(statement, _) => Some(*statement),
            _ => None,
        });
        all.filter(|statement| statement.is_loop()).collect()
    }

    /// The optimiser writes out the others, and then vectorises across the items by itself.
    fn has_long_loop(&self) -> bool {
        let is_short =
            |it: &Stmt| matches!(it, Stmt::For(each) if self.items.nest().is_short(each.range));
        !self.loops().into_iter().all(is_short)
    }

    /// Whether the piece takes much of the time. One that fills a panel does not.
    fn is_hot(&self, piece: &Piece) -> bool {
        let (nest, body) = (self.items.nest(), &piece.statements);
        let packs =
            || nest.arrays_in(body, true).iter().any(|it| self.items.body.memory.contains_key(it));
        piece.is_in_loop && !packs() || body.has_loop() || !self.items.item().body.has_loop()
    }

    fn hot(&self) -> Vec<&Piece> {
        self.pieces().into_iter().filter(|piece| self.is_hot(piece)).collect()
    }

    fn accesses<'a>(&'a self, piece: &'a Piece) -> impl Iterator<Item = (&'a Access, bool)> {
        piece.statements.walk().filter_map(|it| self.items.nest().access(it))
    }

    /// Whether neighbouring lanes reach the same element or neighbouring ones, in every hot access.
    fn is_near(&self, kernel: &Kernel, has_edges: bool) -> bool {
        let (nest, counter) = (self.items.nest(), self.items.offsets()[self.across]);
        self.hot().into_iter().all(|piece| {
            let own = has_edges
                .then(|| self.search().around_accesses(&piece.statements))
                .unwrap_or_default();
            let known = || own.known.iter().chain(&self.edges.known);
            let follows = |atom: Value| {
                atom == counter
                    || known()
                        .any(|(&it, &known)| known == Known::Rising && nest.depends_on(it, atom))
            };
            self.accesses(piece).all(|(&Access { array, index, .. }, writes)| {
                let is_host = nest.arrays[array].storage == Storage::Host;
                let terms = nest.polynomial(index).coefficients(|it| self.search().moves(it));
                let mut terms = terms.iter().filter(|(atoms, _)| !atoms.is_empty());
                match (terms.next(), terms.next()) {
                    (None, _) => !(writes && is_host),
                    (Some((atoms, stride)), None) => {
                        matches!(atoms[..], [atom] if follows(atom))
                            && is_host
                            && kernel.captures.is_slice(array)
                            && stride.as_constant().is_some_and(|it| it.abs() <= LONGEST_STRIDE)
                    }
                    _ => false,
                }
            })
        })
    }

    fn can_fill_vectors(&self, kernel: &Kernel) -> bool {
        self.hot().iter().all(|piece| is_inline(self.items.nest(), piece))
            && self.is_near(kernel, true)
    }

    /// Whether a hot access goes down a column, to elements that no other item or trip wants.
    fn streams(&self, kernel: &Kernel) -> bool {
        let (nest, offsets) = (self.items.nest(), self.items.offsets());
        let loops = self.loops().into_iter();
        let loops: Vec<&For> = loops
            .filter_map(|it| if let Stmt::For(each) = it { Some(each) } else { None })
            .collect();
        let streams = |index: Value| {
            let polynomial = nest.polynomial(index);
            let step = |counter: Value| {
                polynomial.coefficients(|atom| atom == counter).remove(&vec![counter])
            };
            let of_items: Option<Vec<_>> =
                long_dimensions(kernel).into_iter().map(|d| step(offsets[d])).collect();
            let of_trips: Vec<_> = loops.iter().filter_map(|each| step(each.index)).collect();
            let overlaps = |step: &Polynomial, of_items: &[Polynomial]| {
                step.as_constant().is_some_and(|it| it.abs() <= LONGEST_STRIDE)
                    || of_items.iter().any(|it| {
                        it == step || it.plus(step).and_then(|it| it.as_constant()) == Some(0)
                    })
            };
            of_items.is_some_and(|all| {
                !of_trips.is_empty() && !of_trips.iter().any(|it| overlaps(it, &all))
            })
        };
        let is_masked = self.all().iter().any(|part| matches!(part, Part::Masked(..)));
        !is_masked
            && self.hot().into_iter().any(|it| self.accesses(it).any(|(at, _)| streams(at.index)))
    }

    /// How many of the vectors that a strip loads are the same for all items along that dimension.
    fn loads_shared_along(&self, dimension: usize) -> usize {
        let (nest, counter) = (self.items.nest(), self.items.offsets()[dimension]);
        let accesses = self.hot().into_iter().flat_map(|piece| self.accesses(piece));
        accesses
            .filter(|(at, writes)| {
                !writes && self.search().moves(at.index) && !nest.depends_on(at.index, counter)
            })
            .count()
    }

    /// The types of the variables that the innermost hot pieces keep from trip to trip.
    fn carried(&self) -> Vec<Scalar> {
        let of_piece = |piece: &Piece| {
            let assigned = assigned_in(&piece.statements).into_iter();
            let carried = assigned.filter(|&id| self.expanded.contains(&Cell::Variable(id)));
            carried.map(|id| self.items.nest().variables[id].ty).collect::<Vec<_>>()
        };
        let accessing = |piece: &&Piece| (self.accesses(piece).count(), piece.statements.len());
        self.hot().into_iter().max_by_key(accessing).map(of_piece).unwrap_or_default()
    }

    /// The vectors of state that each vector of items needs.
    fn state(&self) -> u32 {
        self.carried().iter().map(|ty| ty.bits()).sum::<u32>().div_ceil(self.element_bits().max(32))
    }

    /// The width of what the hot pieces compute with: floats, if they have any.
    fn element_bits(&self) -> u32 {
        let nest = self.items.nest();
        let all = self.hot().into_iter().flat_map(|piece| statements(&piece.statements));
        let types = all.filter_map(|statement| match *statement {
            Stmt::Let(value) if self.data.contains(&value) => Some(nest.ty(value)),
            _ => None,
        });
        types.max_by_key(|ty| (ty.is_float(), ty.bits())).map_or(32, Scalar::bits)
    }

    fn fits(&self, shape: Shape) -> bool {
        let nest = self.items.nest();
        let bits = self.expanded.iter().map(|&cell| match cell {
            Cell::Array(id) if let Storage::Private { length } = nest.arrays[id].storage => {
                u64::from(length) * u64::from(nest.arrays[id].element.bits())
            }
            _ => 64,
        });
        let [lanes, rows] = shape.sides();
        bits.sum::<u64>() <= u64::from(MOST_BITS / lanes / rows)
    }
}
