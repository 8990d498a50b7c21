//! The blocks of items that a thread runs through their loops together.

use super::contraction::state_words;
use super::tilings::{has_strided_windows, work_of};
use crate::analysis::reuse;
use crate::ir::{Jam, Kernel, Mapping, Op, Panel, Pieces, Polynomial, Rank, Shape};

/// In operations. A heavier step gains nothing from sliding, and then nothing from a block at all.
const LIGHT_STEP: f64 = 32.0;
const HEAVIEST_STEP: f64 = 160.0;
const MOST_WORDS: u32 = 4;
/// Workgroups that fill a large GPU.
const PLENTY: Rank = Rank::Likely(384);

pub fn all(kernel: &Kernel, of: &Pieces) -> Vec<Mapping> {
    let order = &kernel.schedule.grid.order;
    let work = work_of(of, &of.step);
    if work > HEAVIEST_STEP || state_words(of) > MOST_WORDS || walks_rows(of, order[0]) {
        return Vec::new();
    }
    // An odd number of neighbours keeps the threads' loads in different banks of the cache.
    let block = |sides: [u32; 2], is_interleaved: bool, unrolled, rank| {
        let mut spans = vec![1; order.len()];
        order.iter().zip(sides).for_each(|(&d, side)| spans[d] = side);
        let interleaved = is_interleaved.then_some(order[0]);
        let rank = if has_strided_windows(of) { Rank::Possible } else { rank };
        Mapping::new(Shape::Jam(Jam { spans, interleaved, unrolled }), rank)
    };
    match (slides(of, order[0]), order.get(1).map(|&d| slides(of, d))) {
        (_, None) if work > LIGHT_STEP => vec![block([2, 1], true, 1, PLENTY)],
        _ if work > LIGHT_STEP => {
            vec![block([4, 2], true, 1, PLENTY), block([1, 2], false, 1, PLENTY)]
        }
        (true, None) => {
            vec![block([5, 1], false, 8, PLENTY), block([8, 1], true, 4, Rank::Possible)]
        }
        (false, None) => vec![block([4, 1], true, 4, PLENTY)],
        (true, Some(_)) => vec![block([3, 4], false, 4, PLENTY), block([4, 2], true, 1, PLENTY)],
        (false, Some(true)) => {
            vec![block([1, 8], false, 4, PLENTY), block([2, 2], true, 4, PLENTY)]
        }
        (false, Some(false)) => {
            vec![block([2, 4], true, 1, PLENTY), block([1, 4], false, 4, PLENTY)]
        }
    }
}

fn loads(of: &Pieces) -> impl Iterator<Item = (&Panel, Polynomial)> {
    of.panels.iter().filter_map(|panel| match of.nest.op(panel.value) {
        Op::Load(from) => Some((panel, Polynomial::of(&of.nest, from.index, &mut Vec::new()))),
        _ => None,
    })
}

/// Whether neighbouring threads each go along a row of their own. More rows would only crowd the cache.
fn walks_rows(of: &Pieces, fastest: usize) -> bool {
    let leaps = |index: Polynomial| {
        let steps = index.coefficients(|atom| of.nest.depends_on(atom, of.counters[fastest]));
        steps.iter().any(|(atoms, step)| {
            !atoms.is_empty() && step.as_constant().is_none_or(|it| it.abs() > 4)
        })
    };
    of.loops.len() == 1 && loads(of).any(|(_, index)| leaps(index))
}

/// Whether an item's neighbour in this dimension loads on one trip what the item does on another.
fn slides(of: &Pieces, d: usize) -> bool {
    let mut items = [vec![0; of.counters.len()], vec![0; of.counters.len()]];
    items[1][d] = 1;
    loads(of).any(|(panel, _)| {
        let sources =
            reuse::in_block(of, panel.value, None, &items, &[(0, 0), (0, 1), (1, 0), (1, 1)]);
        matches!(sources[..], [0, 1, 1, 3] | [0, 1, 2, 0])
    })
}
