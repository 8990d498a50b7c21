//! Makes a failing program smaller. Each build is dear, so it tries many variants at once.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ptr;
use std::time::Instant;

use anyhow::Result;

use crate::tree::{Edit, Edits, Node, Printed};
use crate::ty::Ty;

const VARIANTS: usize = 16;

/// An edit, and the characters that it saves.
struct Candidate<'a> {
    node: *const Node,
    edit: Edit<'a>,
    gain: usize,
}

impl Candidate<'_> {
    fn identity(&self) -> (*const Node, *const Node) {
        (self.node, if let Edit::Hoist(inner) = self.edit { inner } else { ptr::null() })
    }
}

/// `failing` gives, in order, the positions of the variants that still fail. The last of them in
/// its last call that gave any is the result.
pub fn shrink(
    program: &Node,
    deadline: Instant,
    mut failing: impl FnMut(Vec<Printed>) -> Result<Vec<usize>>,
) -> Result<String> {
    let (mut edits, mut tried, mut has_shrunk) = (Edits::new(), HashSet::new(), false);
    while Instant::now() < deadline {
        let mut round = Vec::new();
        candidates(program, &edits, &tried, &mut round);
        round.sort_by_key(|candidate| Reverse(candidate.gain));
        round.truncate(VARIANTS);
        if round.is_empty() {
            // A declaration can go only after its uses have, so it gets another try.
            if !std::mem::take(&mut has_shrunk) {
                break;
            }
            tried.clear();
            continue;
        }
        let with = |chosen: &[usize]| -> Edits {
            let added = chosen.iter().map(|&at| (round[at].node, round[at].edit));
            edits.clone().into_iter().chain(added).collect()
        };
        let good = failing((0..round.len()).map(|at| program.print(&with(&[at]))).collect())?;
        let bad = (0..round.len()).filter(|at| !good.contains(at));
        tried.extend(bad.map(|at| round[at].identity()));
        // Edits that work alone may not work together.
        let together = match good.len() {
            0 => continue,
            1 => Some(0),
            count => {
                failing((0..count).map(|at| program.print(&with(&good[..=at]))).collect())?.pop()
            }
        };
        if let Some(last) = together {
            (edits, has_shrunk) = (with(&good[..=last]), true);
        }
    }
    Ok(program.print(&edits).text)
}

/// The outermost edits that have not been tried, so that no two of them overlap.
fn candidates<'a>(
    node: &'a Node,
    edits: &Edits<'a>,
    tried: &HashSet<(*const Node, *const Node)>,
    found: &mut Vec<Candidate<'a>>,
) {
    let size = |node: &Node| node.print(edits).text.len();
    let mut offer = |node: &Node, edit, left| {
        let candidate = Candidate { node, edit, gain: size(node).saturating_sub(left) };
        let is_new = candidate.gain > 0 && !tried.contains(&candidate.identity());
        found.extend(is_new.then_some(candidate));
        is_new
    };
    let rest: Vec<_> = match (edits.get(&ptr::from_ref(node)), node) {
        (Some(Edit::Hoist(inner)), _) => vec![*inner],
        (Some(_), _) => Vec::new(),
        (None, Node::Lines(lines)) => lines.iter().filter(|l| !offer(l, Edit::Remove, 0)).collect(),
        (None, Node::Expression(ty, inner)) => {
            let is_offered = offer(node, Edit::Constant(*ty), ty.literal(1).len())
                || operands(inner, *ty).iter().any(|o| offer(node, Edit::Hoist(o), size(o)));
            if is_offered { Vec::new() } else { vec![inner] }
        }
        (None, _) => node.children().iter().collect(),
    };
    rest.into_iter().for_each(|child| candidates(child, edits, tried, found));
}

/// The outermost expressions of a type.
fn operands(node: &Node, wanted: Ty) -> Vec<&Node> {
    match node {
        Node::Expression(ty, _) if *ty == wanted => vec![node],
        _ => node.children().iter().flat_map(|child| operands(child, wanted)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::tree::{block, code};

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let expression = |node| Node::Expression(Ty::U8, Box::new(node));
        let sum =
            code!["(", expression(code!["innocent"]), " + ", expression(code!["culprit"]), ")"];
        let program = block(vec![
            code!["let culprit = ", expression(code!["long_value"]), ";"],
            code!["unrelated();"],
            code!["show(", expression(sum), ");"],
        ]);
        let shrunk = shrink(&program, Instant::now() + Duration::from_secs(60), |variants| {
            let fails = |&at: &usize| variants[at].text.matches("culprit").count() == 2;
            Ok((0..variants.len()).filter(fails).collect())
        });
        assert_eq!(shrunk.unwrap(), "{\n    let culprit = 1u8;\n    show(culprit);\n}");
    }
}
