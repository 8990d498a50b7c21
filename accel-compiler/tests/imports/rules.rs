//! Finds the imports that form a cycle or run against the layers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::modules::{Import, ModulePath};

pub struct Layers {
    /// The top-level modules of each layer. Those of one layer do not import from each other.
    pub bottom_up: &'static [&'static [&'static str]],
}

/// A message for each.
pub fn violations(imports: &BTreeSet<Import>, layers: &Layers) -> Vec<String> {
    let mut found = BTreeSet::new();
    let mut levels: BTreeMap<&[String], Graph<'_>> = BTreeMap::new();
    for import @ Import { from, to, .. } in imports {
        let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let node = |path: &'_ ModulePath| path.get(shared).cloned();
        let graph = levels.entry(&from[..shared]).or_default();
        graph.entry(node(from)).or_default().entry(node(to)).or_insert(import);
        if shared == 0 {
            match [from, to].map(|path| layers.rank(path)) {
                [Ok(own), Ok(other)] if own > other => {}
                [Ok(_), Ok(_)] => _ = found.insert(format!("against the layers: {import}")),
                [Err(name), _] | [_, Err(name)] => {
                    _ = found.insert(format!("`{name}` has no layer"))
                }
            }
        }
    }
    for graph in levels.values() {
        found.extend(graph.keys().filter_map(|node| shortest_cycle(graph, node)).map(describe));
    }
    found.into_iter().collect()
}

impl Layers {
    /// The crate's root lies above all.
    fn rank<'a>(&self, path: &'a ModulePath) -> Result<usize, &'a str> {
        let Some(top) = path.first() else { return Ok(usize::MAX) };
        self.bottom_up.iter().position(|layer| layer.contains(&top.as_str())).ok_or(top)
    }
}

/// A child of one module, or that module's own file.
type Node = Option<String>;
/// With one import for each edge.
type Graph<'a> = BTreeMap<Node, BTreeMap<Node, &'a Import>>;

fn shortest_cycle<'a>(graph: &Graph<'a>, start: &Node) -> Option<Vec<&'a Import>> {
    let (mut paths, mut seen) = (VecDeque::from([(start, Vec::new())]), BTreeSet::new());
    while let Some((node, path)) = paths.pop_front() {
        for (next, &import) in graph.get(node).into_iter().flatten() {
            let path = [&path[..], &[import]].concat();
            if next == start {
                return Some(path);
            }
            if seen.insert(next) {
                paths.push_back((next, path));
            }
        }
    }
    None
}

/// The same from whichever node the cycle was entered.
fn describe(mut cycle: Vec<&Import>) -> String {
    let least = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap_or(0);
    cycle.rotate_left(least);
    cycle.iter().fold("a cycle:".to_owned(), |text, import| format!("{text}\n  {import}"))
}
