//! Which inner loops of an iteration stay loops. All others are short, and are written out.

use crate::ir::{Block, Code, For, Kernel, Label, Nest, Stmt, edit_blocks, statements};

/// As over the axes of a point in space, and in a small space of features.
const SHORT: i128 = 4;
pub const LONGEST_UNROLLED: i128 = 16;

/// Loops of which each lies inside the one before.
#[derive(Clone)]
pub struct Chain<'b> {
    /// Stands around the others.
    pub fold: Option<&'b For>,
    pub loops: Vec<&'b For>,
    /// Whether only a product is worth the trouble of these loops.
    pub needs_product: bool,
}

/// What one thread runs: the body with the dimensions' loops taken out. It ends early by a `continue`
/// of the last dimension.
pub fn iteration(kernel: &Kernel) -> Block {
    fn spliced(kernel: &Kernel, block: &[Stmt]) -> Block {
        let Some((Stmt::For(each), before)) = block.split_last() else { return block.to_vec() };
        let body = spliced(kernel, &each.body);
        match kernel.dimension_of(each.label) {
            Some(_) => [before, &body].concat(),
            None => [before, &[Stmt::For(For { body, ..*each })]].concat(),
        }
    }
    let mut body = spliced(kernel, &kernel.fast.body);
    let last = kernel.dimensions[kernel.dimensions.len() - 1].label;
    edit_blocks(&mut body, &mut |block| {
        for statement in block {
            if matches!(*statement, Stmt::Continue(to) if kernel.dimension_of(to).is_some()) {
                *statement = Stmt::Continue(last);
            }
        }
    });
    body
}

/// The position of the statement that is this loop, or has it inside.
pub fn position_of(label: Label, block: &[Stmt]) -> Option<usize> {
    let is_it = |statement: &Stmt| matches!(statement, Stmt::For(each) if each.label == label);
    block.iter().position(|s| statements(std::slice::from_ref(s)).into_iter().any(is_it))
}

fn outermost_loops(block: &[Stmt]) -> Vec<&For> {
    let loops = block.iter().flat_map(|statement| match statement {
        Stmt::For(each) => vec![each],
        _ => statement.blocks().into_iter().flat_map(|inner| outermost_loops(inner)).collect(),
    });
    loops.collect()
}

fn is_long(nest: &Nest, each: &For, short: i128) -> bool {
    nest.constant_trips(each.range, short).is_none()
        || outermost_loops(&each.body).into_iter().any(|inner| is_long(nest, inner, short))
}

/// The first long loop at each level. With `takes_short`, a short one that stands alone will do.
fn descent<'b>(nest: &Nest, block: &'b [Stmt], short: i128, takes_short: bool) -> Vec<&'b For> {
    let next = |block: &'b [Stmt]| {
        let all = outermost_loops(block);
        let alone = all.first().filter(|_| takes_short && all.len() == 1);
        all.iter().find(|each| is_long(nest, each, short)).or(alone).copied()
    };
    std::iter::successors(next(block), |outer| next(&outer.body)).collect()
}

/// Whether nothing is assigned or stored between the loops.
fn is_perfect(loops: &[&For]) -> bool {
    let effects = |each: &&For| {
        let all = statements(&each.body).into_iter();
        all.filter(|s| matches!(s, Stmt::Assign(..) | Stmt::Store(..))).count()
    };
    loops.first().map(effects) == loops.last().map(effects)
}

/// The long loops.
pub fn usual<'b>(nest: &Nest, iteration: &'b [Stmt]) -> Option<Chain<'b>> {
    let loops = descent(nest, iteration, SHORT, false);
    (!loops.is_empty()).then_some(Chain { fold: None, loops, needs_product: false })
}

/// Those that may make a contraction, the most promising first.
pub fn candidates<'b>(nest: &Nest, iteration: &'b [Stmt]) -> Vec<Chain<'b>> {
    let [all, long, longest] = [(SHORT, true), (SHORT, false), (LONGEST_UNROLLED, false)]
        .map(|(short, takes_short)| descent(nest, iteration, short, takes_short));
    let mut descents = vec![(all.len() > long.len(), all), (false, long), (false, longest)];
    descents.retain(|(has_short, loops)| loops.len() > usize::from(*has_short));
    descents.dedup_by_key(|(_, loops)| loops.len());

    let (mut perfect, mut folds, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for (needs_product, loops) in descents {
        if is_perfect(&loops) {
            perfect.push(Chain { fold: None, loops, needs_product });
            continue;
        }
        folds.push(Chain { fold: Some(loops[0]), loops: loops[1..].to_vec(), needs_product: true });
        others.push(Chain { fold: None, loops, needs_product: true });
    }
    // A loop that comes first may only prepare the item, as with the norm of its row.
    let later = outermost_loops(iteration).into_iter().skip(1).find(|each| each.body.has_loop());
    let later = later.map(|each| [vec![each], descent(nest, &each.body, SHORT, false)].concat());
    others.extend(later.filter(|loops| loops.len() > 1).map(|loops| Chain {
        fold: Some(loops[0]),
        loops: loops[1..].to_vec(),
        needs_product: true,
    }));
    [perfect, folds, others].concat()
}
