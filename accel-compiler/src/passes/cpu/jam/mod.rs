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

mod batches;
mod edges;
mod emit;
mod lanes;
mod panels;
mod parts;
mod profit;
mod windows;

use super::items::Items;
use super::vectors;
use crate::ir::prelude::*;
use emit::emit;
use lanes::{Lanes, Shape};
use parts::{Cut, Piece, Purpose};
use profit::{is_inline, long_dimensions};

/// A page of memory, which is also what the first cache holds a few of.
const BITS_OF_A_ROW: u32 = 8 * 4096;
const BITS_OF_A_VECTOR: u32 = 512;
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
    let was_in_rows = items.is_interchanged || kernel.skips_rows();
    let cut = cuts.find(|cut| was_in_rows || cut.streams(kernel)).or_else(as_written)?;
    let shape = Shape { lanes: Lanes::Row(BITS_OF_A_ROW / cut.element_bits().max(32)), down: None };
    let is_swept = cut.hot().iter().all(|piece| !piece.statements.has_loop());
    require(cut.fits(shape))?;
    let batched = is_swept.then(|| batches::unroll(items)).flatten();
    let cut = match &batched {
        Some(items) => Cut::new(items, cut.across, None, Purpose::Rows, &is_counted),
        None => cut,
    };
    Some(TaskBody { lanes: is_swept.then_some(cut.across), ..emit(&cut, shape) })
}

/// For items that load the same elements again, or nothing much: a few vectors of them, in registers.
pub fn in_registers(items: &Items, kernel: &Kernel) -> Option<Jammed> {
    let dimensions = long_dimensions(kernel);
    let attempt = |items: &Items, across, may_have_rows| {
        let cut = Cut::new(items, across, None, Purpose::Registers, &|_| true);
        require(cut.has_long_loop() || cut.has_bent_index())?;
        require(cut.can_fill_vectors(kernel) && !cut.streams(kernel))?;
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
        // The longer a strip, the likelier it is to wait for one lane, or to touch an edge.
        let is_uneven = cut.is_masked() || !cut.has_long_loop() || !cut.edges.known.is_empty();
        // Eight vectors of state leave registers for the loads, even with AVX2.
        let (vectors, rows) = match &tall {
            Some(_) => (2, 4 / state.max(1)),
            None if state > 2 || is_uneven => (2, 1),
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
