//! Graphs.

use accel::Array;

use super::case::{Kernel, case, integer, integers, uniform, zeros};

pub const KERNELS: [Kernel; 4] = [
    Kernel {
        name: "pagerank",
        case: |size| {
            let (vertices, steps) = size.pick((875_713, 10), (101, 2));
            let graph = Graph::random(vertices);
            let mut out_degrees = vec![0; vertices];
            graph.sources.iter().for_each(|&source| out_degrees[source as usize] += 1);
            let (out_degrees, mut shares) = (Array::from(out_degrees), zeros(vertices));
            case(zeros(vertices), move |ranks| {
                pagerank(&graph, &out_degrees, &mut shares, ranks, steps)
            })
        },
    },
    Kernel {
        name: "breadth_first",
        case: |size| {
            let vertices = size.pick(1_134_890, 301);
            let (graph, mut next) = (Graph::random(vertices), Array::from(vec![0; vertices]));
            case(vec![0; vertices].into(), move |levels| {
                breadth_first(&graph, 0, levels, &mut next)
            })
        },
    },
    Kernel {
        name: "neighbour_mean",
        case: |size| {
            let (vertices, width) = size.pick((169_343, 100), (41, 6));
            let (graph, features) =
                (Graph::random(vertices), uniform(3, -1.0..1.0, vertices * width));
            case(zeros(features.len()), move |means| {
                neighbour_mean(&graph, &features, means, width)
            })
        },
    },
    Kernel {
        name: "floyd_warshall",
        case: |size| {
            let n = size.pick(750, 13);
            let (lengths, mut from_via) = (uniform(1, 1.0..101.0, n * n), zeros(n));
            case(zeros(n * n), move |distances| floyd_warshall(&lengths, &mut from_via, distances))
        },
    },
];

/// The edges into vertex `v` come from `sources[offsets[v]..offsets[v + 1]]`.
struct Graph {
    offsets: Array<u32>,
    sources: Array<u32>,
}

impl Graph {
    /// In-degrees follow a power law from 8 to 8192, with a mean near 16.
    fn random(vertices: usize) -> Self {
        let mut offsets = vec![0];
        for v in 0..vertices {
            offsets.push(offsets[v] + ((1 << 26) / (1 + integer(1, 1 << 20, v))).isqrt());
        }
        Self { sources: integers(2, vertices, offsets[vertices] as usize), offsets: offsets.into() }
    }
}

/// Power iteration, with ranks scaled to a mean of 1.
#[accel::kernels]
fn pagerank(
    graph: &Graph,
    out_degrees: &Array<u32>,
    shares: &mut Array<f32>,
    ranks: &mut Array<f32>,
    steps: usize,
) {
    ranks.fill(1.0);
    for _ in 0..steps {
        for v in 0..ranks.len() {
            shares[v] = ranks[v] / out_degrees[v].max(1) as f32;
        }
        for v in 0..ranks.len() {
            let mut incoming = 0.0;
            for edge in graph.offsets[v]..graph.offsets[v + 1] {
                incoming += shares[graph.sources[edge as usize] as usize];
            }
            ranks[v] = 0.15 + 0.85 * incoming;
        }
    }
}

const UNSEEN: i32 = -1;

/// The hops from `root` to each vertex. At each depth, unseen vertices look for a parent.
#[accel::kernels]
fn breadth_first(graph: &Graph, root: usize, levels: &mut Array<i32>, next: &mut Array<i32>) {
    levels.fill(UNSEEN);
    levels[root] = 0;
    for depth in 0.. {
        let mut found = 0;
        for (v, level) in next.iter_mut().enumerate() {
            *level = levels[v];
            if *level == UNSEEN {
                let edges = graph.offsets[v] as usize..graph.offsets[v + 1] as usize;
                if graph.sources[edges].iter().any(|&u| levels[u as usize] == depth) {
                    *level = depth + 1;
                    found += 1;
                }
            }
        }
        std::mem::swap(levels, next);
        if found == 0 {
            break;
        }
    }
}

/// The aggregation of a graph network's layer: the mean of the features of each vertex's sources.
#[accel::kernels]
fn neighbour_mean(graph: &Graph, features: &Array<f32>, means: &mut Array<f32>, width: usize) {
    for (v, mean) in means.chunks_mut(width).enumerate() {
        let (first, end) = (graph.offsets[v] as usize, graph.offsets[v + 1] as usize);
        for (f, value) in mean.iter_mut().enumerate() {
            let sources = graph.sources[first..end].iter();
            let sum: f32 = sources.map(|&u| features[u as usize * width + f]).sum();
            *value = sum / (end - first) as f32;
        }
    }
}

/// The shortest paths between all pairs, from a matrix of edge lengths.
#[accel::kernels]
fn floyd_warshall(lengths: &Array<f32>, from_via: &mut Array<f32>, distances: &mut Array<f32>) {
    let n = from_via.len();
    distances.copy_from_slice(lengths);
    for via in 0..n {
        from_via.copy_from_slice(&distances[via * n..(via + 1) * n]);
        for row in distances.chunks_exact_mut(n) {
            let to_via = row[via];
            for (distance, onward) in row.iter_mut().zip(from_via.iter()) {
                *distance = distance.min(to_via + onward);
            }
        }
    }
}
