//! Graphs that are updated in place, where only the data shows how little the iterations affect each other.

use crate::support::{as_written, observe, on_gpu, same_on_all_targets};
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};
use accel::Target;
use std::fmt::Debug;

const VERTICES: usize = 1500;
const UNSEEN: i32 = -1;

/// Offsets and neighbours. The first row is long, and repeats many of them.
fn graph() -> (Vec<usize>, Vec<u32>) {
    let mut offsets = vec![0, 400];
    for degree in noise(VERTICES - 1, 1, |v| v as usize % 7) {
        offsets.push(offsets[offsets.len() - 1] + degree);
    }
    let neighbours = noise(offsets[VERTICES], 2, |v| v % VERTICES as u32);
    (offsets, neighbours)
}

fn only_the_root() -> Vec<i32> {
    (0..VERTICES).map(|v| if v == 0 { 0 } else { UNSEEN }).collect()
}

/// Each step's result, until one finds nothing.
fn search(step: impl Fn(&mut [i32], i32) -> u32) -> (Vec<i32>, Vec<u32>) {
    on_copy(&only_the_root(), |level| {
        (0..).map(|depth| step(level, depth)).take_while(|&found| found > 0).collect()
    })
}

/// For a loop that rayon leaves as written.
#[track_caller]
fn same_on_the_gpu<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) {
    let expected = as_written(&run);
    assert_eq!(on_gpu(function, &run), expected);
    assert_eq!(observe(Target::Cpu, &run).0, expected);
}

#[accel::kernels(strict)]
fn pull(offsets: &[usize], sources: &[u32], level: &mut [i32], depth: i32) -> u32 {
    let mut found = 0;
    for v in 0..level.len() {
        let row = &sources[offsets[v]..offsets[v + 1]];
        if level[v] < 0 && row.iter().any(|&u| level[u as usize] == depth) {
            level[v] = depth + 1;
            found += 1;
        }
    }
    found
}

#[test]
fn vertices_look_for_a_parent() {
    let (offsets, mut sources) = graph();
    sources.iter_mut().step_by(50).for_each(|u| *u = 0);
    let (_, found) = same_on_all_targets(&["pull"], || {
        search(|level, depth| pull(&offsets, &sources, level, depth))
    });
    assert!(found.len() > 3);

    sources[offsets[900]..].fill(VERTICES as u32);
    let run = || on_copy(&only_the_root(), |level| pull(&offsets, &sources, level, 0));
    assert!(falls_back("pull", run).unwrap_err().contains("out of bounds"));
}

#[test]
fn short_chains_take_more_rounds_and_long_ones_run_as_written() {
    #[accel::kernels]
    fn sum_up(next: &[u32], total: &mut [f32]) {
        for v in (0..next.len()).rev() {
            if next[v] != 0 {
                total[v] += total[next[v] as usize];
            }
        }
    }
    let start = noise(VERTICES, 3, |v| (v % 99) as f32 / 7.0);
    let ahead = |by| Vec::from_iter((by..by + 1500).map(|v| if v < 1500 { v } else { 0 }));
    same_on_all_targets(&["sum_up"], || on_copy(&start, |total| sum_up(&ahead(400), total)));
    let chain = || on_copy(&start, |total| sum_up(&ahead(1), total));
    falls_back("sum_up", chain).unwrap();
}

#[test]
fn the_first_to_come_claims_a_vertex() {
    #[accel::kernels(strict)]
    fn push(offsets: &[usize], targets: &[u32], level: &mut [i32], parent: &mut [usize]) -> u32 {
        let (depth, mut found) = (parent[0] as i32, 0);
        for v in 0..level.len() {
            if level[v] != depth {
                continue;
            }
            for e in offsets[v]..offsets[v + 1] {
                let u = targets[e] as usize;
                if level[u] == UNSEEN {
                    (level[u], parent[u]) = (level[v] + 1, v);
                    found += 1;
                }
            }
        }
        found
    }
    let (offsets, targets) = graph();
    same_on_the_gpu("push", || {
        let parent = std::cell::RefCell::new(vec![0; VERTICES]);
        let levels = search(|level, depth| {
            parent.borrow_mut()[0] = depth as usize;
            push(&offsets, &targets, level, &mut parent.borrow_mut())
        });
        (levels, parent)
    });
}

#[test]
fn the_other_effects_follow_once_the_rounds_agree() {
    #[accel::kernels(strict)]
    fn distinct(items: &[u32], is_seen: &mut [bool]) -> Vec<u32> {
        let mut firsts = Vec::new();
        for &item in items {
            if !is_seen[item as usize] {
                is_seen[item as usize] = true;
                firsts.push(item);
            }
        }
        firsts
    }
    let (items, start) = (graph().1, noise(VERTICES, 4, |v| v % 5 == 0));
    same_on_the_gpu("distinct", || on_copy(&start, |is_seen| distinct(&items, is_seen)));
}

#[test]
fn a_mark_that_spreads_along_the_edges_runs_as_written() {
    #[accel::kernels(strict)]
    fn spread(edges: &[[u32; 2]], is_reached: &mut [u8]) -> bool {
        let mut has_changed = false;
        for &[a, b] in edges {
            if is_reached[a as usize] == 1 && is_reached[b as usize] == 0 {
                is_reached[b as usize] = 1;
                has_changed = true;
            }
        }
        has_changed
    }
    let start = Vec::from_iter((0..=300).map(|v| u8::from(v % 100 == 0)));
    let mut path = Vec::from_iter((0..300).map(|v| [v, v + 1]));
    falls_back("spread", || on_copy(&start, |marks| spread(&path, marks))).unwrap();
    path.reverse();
    same_on_the_gpu("spread", || on_copy(&start, |marks| spread(&path, marks)));
}

#[test]
fn a_mark_is_made_once_or_twice_alike() {
    #[accel::kernels(strict)]
    fn widen(offsets: &[usize], targets: &[u32], level: &mut [i32], [from, to]: [i32; 2]) -> bool {
        let mut has_grown = false;
        for v in 0..level.len() {
            if level[v] == from {
                for &u in &targets[offsets[v]..offsets[v + 1]] {
                    if level[u as usize] < 0 {
                        level[u as usize] = to;
                        has_grown = true;
                    }
                }
            }
        }
        has_grown
    }
    let (offsets, targets) = graph();
    same_on_the_gpu("widen", || {
        search(|level, depth| widen(&offsets, &targets, level, [depth, depth + 1]).into())
    });
    // Each vertex that is marked goes on at once, if its turn is still to come.
    same_wherever_it_runs(|| {
        on_copy(&only_the_root(), |all| widen(&offsets, &targets, all, [0; 2]))
    });
}

#[test]
fn one_level_is_added_to_the_next() {
    #[accel::kernels(strict)]
    fn add_up(up: &[u32], level: &[u32], size: &mut [u64], depth: u32) {
        for v in (0..up.len()).rev() {
            if level[v] == depth {
                size[up[v] as usize] += size[v];
            }
        }
    }
    let up = Vec::from_iter((0..VERTICES as u32).map(|v| v / 2));
    let level = Vec::from_iter((0..VERTICES).map(|v| v.max(1).ilog2()));
    same_on_the_gpu("add_up", || {
        on_copy(&[1; VERTICES], |size| (1..11).rev().for_each(|d| add_up(&up, &level, size, d)))
    });
    let all_at_once = || on_copy(&[1; VERTICES], |size| add_up(&up, &[0; VERTICES], size, 0));
    falls_back("add_up", all_at_once).unwrap();
}
