//! Graphs.

use accel::Array;

use super::case::{Kernel, case, integer, integers, tabulate, uniform, zeros};

pub const KERNELS: [Kernel; 20] = [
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
    Kernel {
        name: "components",
        case: |size| {
            let (vertices, edges) = size.pick((1_965_206, 7_000_000), (120, 100));
            let (from, to) = (integers(1, vertices, edges), integers(2, vertices, edges));
            let mut next = Array::from(vec![0; vertices]);
            case(vec![0; vertices].into(), move |labels| components(&from, &to, labels, &mut next))
        },
    },
    Kernel {
        name: "bellman_ford",
        case: |size| {
            let (vertices, rounds) = size.pick((600_000, 16), (90, 4));
            let mut offsets = vec![0];
            for v in 0..vertices {
                offsets.push(offsets[v] + ((1 << 26) / (1 + integer(1, 1 << 20, v))).isqrt());
            }
            let edges = offsets[vertices] as usize;
            let (offsets, sources, lengths) =
                (Array::from(offsets), integers(2, vertices, edges), uniform(3, 1.0..9.0, edges));
            let mut next = zeros(vertices);
            case(zeros(vertices), move |distances| {
                bellman_ford(&offsets, &sources, &lengths, distances, &mut next, rounds)
            })
        },
    },
    Kernel {
        name: "triangles",
        case: |size| {
            let n = size.pick(2277, 29);
            let adjacency = tabulate(n * n, |k| {
                let (i, j) = (k / n, k % n);
                f32::from(i != j && integer(1, 5, i.min(j) * n + i.max(j)) == 0)
            });
            case(zeros(n), move |counts| triangles(&adjacency, counts))
        },
    },
    Kernel {
        name: "link_scores",
        case: |size| {
            let (vertices, width, edges) = size.pick((235_868, 64, 2_400_000), (31, 7, 110));
            let embeddings = uniform(1, -1.0..1.0, vertices * width);
            let pairs = tabulate(edges, |e| [integer(2, vertices, e), integer(3, vertices, e)]);
            case(zeros(edges), move |scores| link_scores(&embeddings, &pairs, scores, width))
        },
    },
    Kernel {
        name: "random_walks",
        case: |size| {
            let (vertices, length) = size.pick((513_969, 40), (53, 16));
            let (graph, draws) = (Graph::random(vertices), integers(3, 1 << 24, vertices * length));
            case(vec![0; draws.len()].into(), move |walks| {
                random_walks(&graph, &draws, walks, length)
            })
        },
    },
    Kernel {
        name: "k_core",
        case: |size| {
            let (vertices, edges) = size.pick((1_100_000, 4_600_000), (140, 590));
            let edges = tabulate(edges, |e| [integer(1, vertices, e), integer(2, vertices, e)]);
            let mut alive = Array::from(vec![0; vertices]);
            case(vec![0; vertices].into(), move |degrees| k_core(&edges, &mut alive, degrees, 5))
        },
    },
    Kernel {
        name: "shared_neighbours",
        case: |size| {
            let (vertices, k) = size.pick((400_000, 20), (47, 5));
            let nearest = nearest_on_a_ring(vertices, k);
            case(zeros(nearest.len()), move |weights| shared_neighbours(&nearest, weights, k))
        },
    },
    Kernel {
        name: "modularity",
        case: |size| {
            let (count, members, edges) = size.pick((5000, 600, 20_000_000), (7, 12, 400));
            let vertices = count * members;
            let communities = tabulate(vertices, |v| (v % count) as u32);
            let from = integers(1, vertices, edges);
            // Three edges in four are made to stay within their community.
            let to = tabulate(edges, |e| match integer(2, 4, e) {
                0 => integer(3, vertices, e),
                _ => integer(4, members, e) * count as u32 + integer(1, vertices, e) % count as u32,
            });
            let (weights, mut volumes) = (uniform(5, 0.5..1.5, edges), zeros(count));
            case(zeros(count), move |shares| {
                modularity(&from, &to, &weights, &communities, &mut volumes, shares)
            })
        },
    },
    Kernel {
        name: "graph_attention",
        case: |size| {
            let (vertices, heads, width) = size.pick((132_534, 4, 16), (37, 2, 5));
            let (graph, features) =
                (Graph::random(vertices), uniform(3, -1.0..1.0, vertices * heads * width));
            let attention = uniform(4, -1.0..1.0, 2 * heads * width);
            let mut scores = Array::from(vec![[0.0; 2]; vertices * heads]);
            case(zeros(features.len()), move |out| {
                graph_attention(&graph, &features, &attention, &mut scores, out, width)
            })
        },
    },
    Kernel {
        name: "independent_set",
        case: |size| {
            let (vertices, edges) = size.pick((1_400_000, 5_500_000), (130, 480));
            let (from, to) = (integers(1, vertices, edges), integers(2, vertices, edges));
            let (priorities, mut beaten) =
                (integers(3, 1 << 24, vertices), Array::from(vec![0; vertices]));
            case(vec![0; vertices].into(), move |states| {
                independent_set(&from, &to, &priorities, &mut beaten, states)
            })
        },
    },
    Kernel {
        name: "betweenness",
        case: |size| {
            let vertices = size.pick(685_230, 401);
            let graph = Graph::random(vertices);
            let (reverse, mut levels, mut paths) =
                (graph.reversed(), Array::from(vec![0; vertices]), zeros(vertices));
            case(zeros(vertices), move |dependencies| {
                betweenness(&graph, &reverse, 0, &mut levels, &mut paths, dependencies)
            })
        },
    },
    Kernel {
        name: "normalise_adjacency",
        case: |size| {
            let (vertices, edges) = size.pick((2_449_029, 24_000_000), (43, 260));
            let (from, to) = (integers(1, vertices, edges), integers(2, vertices, edges));
            let (weights, mut scales) = (uniform(3, 0.5..1.5, edges), zeros(vertices));
            case(zeros(edges), move |out| {
                normalise_adjacency(&from, &to, &weights, &mut scales, out)
            })
        },
    },
    Kernel {
        name: "hits",
        case: |size| {
            let (vertices, edges, steps) = size.pick((916_428, 5_105_039, 10), (67, 380, 3));
            // Some pages draw far more links than others.
            let links = tabulate(edges, |e| {
                [integer(1, vertices, e), integer(2, vertices, e) >> integer(3, 6, e)]
            });
            let mut authorities = zeros(vertices);
            case(zeros(vertices), move |hubs| hits(&links, &mut authorities, hubs, steps))
        },
    },
    Kernel {
        name: "edges_to_csr",
        case: |size| {
            let (vertices, edges) = size.pick((1_632_803, 15_000_000), (39, 250));
            let (from, to) = (integers(1, vertices, edges), integers(2, vertices, edges));
            let (mut offsets, mut cursors) =
                (Array::from(vec![0; vertices + 1]), Array::from(vec![0; vertices]));
            case(vec![0; edges].into(), move |targets| {
                edges_to_csr(&from, &to, &mut offsets, &mut cursors, targets)
            })
        },
    },
    Kernel {
        name: "label_propagation",
        case: |size| {
            let (vertices, reach, rounds) = size.pick((334_863, 20, 6), (83, 6, 2));
            let (graph, mut next) =
                (Graph::clustered(vertices, reach), Array::from(vec![0; vertices]));
            case(vec![0; vertices].into(), move |labels| {
                label_propagation(&graph, labels, &mut next, rounds)
            })
        },
    },
    Kernel {
        name: "weisfeiler_lehman",
        case: |size| {
            let (vertices, rounds) = size.pick((1_000_000, 4), (71, 2));
            let (graph, kinds) = (Graph::random(vertices), integers(3, 20, vertices));
            let mut next = Array::from(vec![0; vertices]);
            case(vec![0; vertices].into(), move |colours| {
                weisfeiler_lehman(&graph, &kinds, colours, &mut next, rounds)
            })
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

    /// An undirected graph that joins a third of the pairs within `reach` of each other on a shuffled ring.
    fn clustered(vertices: usize, reach: usize) -> Self {
        let mut ring: Vec<usize> = (0..vertices).collect();
        ring.sort_by_key(|&v| integer(1, 1 << 24, v));
        let mut lists = vec![Vec::new(); vertices];
        for pair in (0..vertices * reach).filter(|&pair| integer(2, 3, pair) == 0) {
            let place = pair / reach;
            let (a, b) = (ring[place], ring[(place + pair % reach + 1) % vertices]);
            lists[a].push(b as u32);
            lists[b].push(a as u32);
        }
        Self::from_lists(&lists)
    }

    fn from_lists(lists: &[Vec<u32>]) -> Self {
        let mut offsets = vec![0];
        for (v, list) in lists.iter().enumerate() {
            offsets.push(offsets[v] + list.len() as u32);
        }
        Self { offsets: offsets.into(), sources: lists.concat().into() }
    }

    fn sources_of(&self, v: usize) -> &[u32] {
        &self.sources[self.offsets[v] as usize..self.offsets[v + 1] as usize]
    }

    /// The same edges, each pointing the other way.
    fn reversed(&self) -> Self {
        let mut lists = vec![Vec::new(); self.offsets.len() - 1];
        for v in 0..lists.len() {
            self.sources_of(v).iter().for_each(|&u| lists[u as usize].push(v as u32));
        }
        Self::from_lists(&lists)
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

/// Spreads the least label along an edge list until nothing changes.
#[accel::kernels]
fn components(from: &Array<u32>, to: &Array<u32>, labels: &mut Array<i32>, next: &mut Array<i32>) {
    for (v, label) in labels.iter_mut().enumerate() {
        *label = v as i32;
    }
    loop {
        next.copy_from_slice(labels);
        for (&a, &b) in from.iter().zip(to.iter()) {
            let (a, b) = (a as usize, b as usize);
            next[a] = next[a].min(labels[b]);
            next[b] = next[b].min(labels[a]);
        }
        let changed = next.iter().zip(labels.iter()).filter(|(new, old)| new != old).count();
        std::mem::swap(labels, next);
        if changed == 0 {
            break;
        }
    }
}

/// The shortest paths from vertex 0 that have at most `rounds` edges, up to a horizon of 1000.
#[accel::kernels]
fn bellman_ford(
    offsets: &Array<u32>,
    sources: &Array<u32>,
    lengths: &Array<f32>,
    distances: &mut Array<f32>,
    next: &mut Array<f32>,
    rounds: usize,
) {
    for v in 0..distances.len() {
        distances[v] = if v == 0 { 0.0 } else { 1000.0 };
    }
    for _ in 0..rounds {
        for (v, span) in offsets.windows(2).enumerate() {
            next[v] = (span[0] as usize..span[1] as usize)
                .map(|e| distances[sources[e] as usize] + lengths[e])
                .fold(distances[v], f32::min);
        }
        std::mem::swap(distances, next);
    }
}

/// The triangles at each vertex of a dense graph.
#[accel::kernels]
fn triangles(adjacency: &Array<f32>, counts: &mut Array<f32>) {
    let n = counts.len();
    for i in 0..n {
        let mut closed = 0.0;
        for j in 0..n {
            let mut paths = 0.0;
            for k in 0..n {
                paths += adjacency[i * n + k] * adjacency[k * n + j];
            }
            closed += paths * adjacency[i * n + j];
        }
        counts[i] = closed / 2.0;
    }
}

/// Link prediction: the logistic of the product of two vertices' embeddings.
#[accel::kernels]
fn link_scores(
    embeddings: &Array<f32>,
    pairs: &Array<[u32; 2]>,
    scores: &mut Array<f32>,
    width: usize,
) {
    for (score, &[a, b]) in scores.iter_mut().zip(pairs.iter()) {
        let (a, b) = (a as usize * width, b as usize * width);
        let product: f32 = embeddings[a..a + width]
            .iter()
            .zip(&embeddings[b..b + width])
            .map(|(x, y)| x * y)
            .sum();
        *score = 1.0 / (1.0 + (-product).exp());
    }
}

/// DeepWalk's corpus: the vertices that a walk from each vertex visits, with a random draw for each step.
#[accel::kernels]
fn random_walks(graph: &Graph, draws: &Array<u32>, walks: &mut Array<i32>, length: usize) {
    for (start, walk) in walks.chunks_exact_mut(length).enumerate() {
        let mut at = start;
        for (step, visited) in walk.iter_mut().enumerate() {
            let (first, end) = (graph.offsets[at], graph.offsets[at + 1]);
            let edge = first + draws[start * length + step] % (end - first);
            at = graph.sources[edge as usize] as usize;
            *visited = at as i32;
        }
    }
}

/// Peels off vertices with fewer than `k` edges until none is left, and gives the degrees within the core.
#[accel::kernels]
fn k_core(edges: &Array<[u32; 2]>, alive: &mut Array<u32>, degrees: &mut Array<i32>, k: i32) {
    alive.fill(1);
    let mut has_shrunk = true;
    while has_shrunk {
        degrees.fill(0);
        for &[a, b] in edges.iter() {
            if alive[a as usize] == 1 && alive[b as usize] == 1 {
                degrees[a as usize] += 1;
                degrees[b as usize] += 1;
            }
        }
        has_shrunk = false;
        for v in 0..alive.len() {
            if alive[v] == 1 && degrees[v] < k {
                alive[v] = 0;
                has_shrunk = true;
            }
        }
    }
}

/// `k` distinct neighbours for each vertex, from the `2 * k` around it on a shuffled ring.
fn nearest_on_a_ring(vertices: usize, k: usize) -> Array<u32> {
    let mut ring: Vec<usize> = (0..vertices).collect();
    ring.sort_by_key(|&v| integer(1, 1 << 24, v));
    let mut places = vec![0; vertices];
    ring.iter().enumerate().for_each(|(place, &v)| places[v] = place);
    tabulate(vertices * k, |i| {
        let ahead = 2 * (i % k) + integer(2, 2, i) as usize;
        ring[(places[i / k] + vertices + ahead - k) % vertices] as u32
    })
}

/// Weights each edge of a nearest-neighbour graph by the Jaccard index of its ends' neighbours.
#[accel::kernels]
fn shared_neighbours(nearest: &Array<u32>, weights: &mut Array<f32>, k: usize) {
    for (mine, row) in nearest.chunks_exact(k).zip(weights.chunks_exact_mut(k)) {
        for (&other, weight) in mine.iter().zip(row) {
            let theirs = &nearest[other as usize * k..][..k];
            let shared = mine.iter().filter(|v| theirs.contains(v)).count();
            *weight = shared as f32 / (2 * k - shared) as f32;
        }
    }
}

/// Each community's share of the modularity of a weighted, undirected graph.
#[accel::kernels]
fn modularity(
    from: &Array<u32>,
    to: &Array<u32>,
    weights: &Array<f32>,
    communities: &Array<u32>,
    volumes: &mut Array<f32>,
    shares: &mut Array<f32>,
) {
    volumes.fill(0.0);
    shares.fill(0.0);
    for e in 0..weights.len() {
        let a = communities[from[e] as usize] as usize;
        let b = communities[to[e] as usize] as usize;
        volumes[a] += weights[e];
        volumes[b] += weights[e];
        if a == b {
            shares[a] += 2.0 * weights[e];
        }
    }
    let total: f32 = volumes.iter().sum();
    for (share, volume) in shares.iter_mut().zip(volumes.iter()) {
        *share = *share / total - (volume / total).powi(2);
    }
}

fn leaky_relu(x: f32) -> f32 {
    if x > 0.0 { x } else { 0.2 * x }
}

/// The aggregation of a graph attention layer. The layout is vertex, head, feature.
///
/// `attention` has each head's vector for sources, then each head's vector for targets.
#[accel::kernels]
fn graph_attention(
    graph: &Graph,
    features: &Array<f32>,
    attention: &Array<f32>,
    scores: &mut Array<[f32; 2]>,
    out: &mut Array<f32>,
    width: usize,
) {
    let heads = attention.len() / (2 * width);
    for (i, row) in features.chunks_exact(width).enumerate() {
        let (mut as_source, mut as_target) = (0.0, 0.0);
        for (f, value) in row.iter().enumerate() {
            as_source += value * attention[i % heads * width + f];
            as_target += value * attention[(heads + i % heads) * width + f];
        }
        scores[i] = [as_source, as_target];
    }
    for (v, rows) in out.chunks_exact_mut(heads * width).enumerate() {
        let sources = graph.sources_of(v);
        for (h, row) in rows.chunks_exact_mut(width).enumerate() {
            let logit =
                |u: u32| leaky_relu(scores[u as usize * heads + h][0] + scores[v * heads + h][1]);
            let largest = sources.iter().map(|&u| logit(u)).fold(f32::NEG_INFINITY, f32::max);
            let mut total = 0.0;
            row.fill(0.0);
            for &u in sources {
                let weight = (logit(u) - largest).exp();
                total += weight;
                for f in 0..width {
                    row[f] += weight * features[(u as usize * heads + h) * width + f];
                }
            }
            row.iter_mut().for_each(|value| *value /= total);
        }
    }
}

const UNDECIDED: i32 = 0;
const CHOSEN: i32 = 1;
const EXCLUDED: i32 = -1;

/// A maximal independent set by Luby's rounds, in which a vertex joins if it outranks its undecided neighbours.
#[accel::kernels]
fn independent_set(
    from: &Array<u32>,
    to: &Array<u32>,
    priorities: &Array<u32>,
    beaten: &mut Array<u32>,
    states: &mut Array<i32>,
) {
    states.fill(UNDECIDED);
    while states.contains(&UNDECIDED) {
        beaten.fill(0);
        for e in 0..from.len() {
            let (a, b) = (from[e] as usize, to[e] as usize);
            if a != b && states[a] == UNDECIDED && states[b] == UNDECIDED {
                let loser = if (priorities[a], a) < (priorities[b], b) { a } else { b };
                beaten[loser] = 1;
            }
        }
        for (state, &lost) in states.iter_mut().zip(beaten.iter()) {
            if *state == UNDECIDED && lost == 0 {
                *state = CHOSEN;
            }
        }
        for e in 0..from.len() {
            let (a, b) = (from[e] as usize, to[e] as usize);
            match (states[a], states[b]) {
                (CHOSEN, UNDECIDED) => states[b] = EXCLUDED,
                (UNDECIDED, CHOSEN) => states[a] = EXCLUDED,
                _ => {}
            }
        }
    }
}

/// One root's term of each vertex's betweenness centrality, by Brandes's two sweeps over the levels.
#[accel::kernels]
fn betweenness(
    graph: &Graph,
    reverse: &Graph,
    root: usize,
    levels: &mut Array<i32>,
    paths: &mut Array<f32>,
    dependencies: &mut Array<f32>,
) {
    let n = levels.len();
    levels.fill(UNSEEN);
    dependencies.fill(0.0);
    (levels[root], paths[root]) = (0, 1.0);
    let mut depth = 0;
    loop {
        let mut has_grown = false;
        for v in 0..n {
            if levels[v] != UNSEEN {
                continue;
            }
            let parents = graph.sources_of(v).iter().filter(|&&u| levels[u as usize] == depth);
            let count: f32 = parents.map(|&u| paths[u as usize]).sum();
            if count > 0.0 {
                levels[v] = depth + 1;
                paths[v] = count;
                has_grown = true;
            }
        }
        if !has_grown {
            break;
        }
        depth += 1;
    }
    for level in (1..depth).rev() {
        for v in (0..n).filter(|&v| levels[v] == level) {
            let mut sum = 0.0;
            for &child in reverse.sources_of(v) {
                let child = child as usize;
                if levels[child] == level + 1 {
                    sum += (1.0 + dependencies[child]) / paths[child];
                }
            }
            dependencies[v] = paths[v] * sum;
        }
    }
}

/// A graph convolution's edge weights: each is divided by the roots of its ends' degrees, which count a self-loop.
#[accel::kernels]
fn normalise_adjacency(
    from: &Array<u32>,
    to: &Array<u32>,
    weights: &Array<f32>,
    scales: &mut Array<f32>,
    out: &mut Array<f32>,
) {
    scales.fill(1.0);
    for (&v, weight) in to.iter().zip(weights.iter()) {
        scales[v as usize] += weight;
    }
    scales.iter_mut().for_each(|degree| *degree = degree.sqrt().recip());
    for (e, normalised) in out.iter_mut().enumerate() {
        *normalised = scales[from[e] as usize] * weights[e] * scales[to[e] as usize];
    }
}

/// Kleinberg's hub and authority scores, each scaled to a maximum of 1.
#[accel::kernels]
fn hits(
    links: &Array<[u32; 2]>,
    authorities: &mut Array<f32>,
    hubs: &mut Array<f32>,
    steps: usize,
) {
    hubs.fill(1.0);
    for _ in 0..steps {
        authorities.fill(0.0);
        for &[from, to] in links.iter() {
            authorities[to as usize] += hubs[from as usize];
        }
        let top = authorities.iter().copied().fold(0.0, f32::max);
        authorities.iter_mut().for_each(|a| *a /= top);

        hubs.fill(0.0);
        for &[from, to] in links.iter() {
            hubs[from as usize] += authorities[to as usize];
        }
        let top = hubs.iter().copied().fold(0.0, f32::max);
        hubs.iter_mut().for_each(|h| *h /= top);
    }
}

/// Groups an edge list by source with a counting sort, which keeps the order of each vertex's edges.
#[accel::kernels]
fn edges_to_csr(
    from: &Array<u32>,
    to: &Array<u32>,
    offsets: &mut Array<u32>,
    cursors: &mut Array<u32>,
    targets: &mut Array<i32>,
) {
    let vertices = cursors.len();
    offsets.fill(0);
    for &u in from.iter() {
        offsets[u as usize + 1] += 1;
    }
    for v in 0..vertices {
        offsets[v + 1] += offsets[v];
    }
    cursors.copy_from_slice(&offsets[..vertices]);
    for (&u, &v) in from.iter().zip(to.iter()) {
        targets[cursors[u as usize] as usize] = v as i32;
        cursors[u as usize] += 1;
    }
}

/// Finds communities: in each round, a vertex takes the commonest label among its neighbours, and the least in a tie.
#[accel::kernels]
fn label_propagation(graph: &Graph, labels: &mut Array<i32>, next: &mut Array<i32>, rounds: usize) {
    for v in 0..labels.len() {
        labels[v] = v as i32;
    }
    for _ in 0..rounds {
        for (v, chosen) in next.iter_mut().enumerate() {
            let neighbours = graph.sources_of(v);
            let (mut best, mut most) = (labels[v], 0);
            for &u in neighbours {
                let label = labels[u as usize];
                let votes = neighbours.iter().filter(|&&w| labels[w as usize] == label).count();
                if votes > most || (votes == most && label < best) {
                    best = label;
                    most = votes;
                }
            }
            *chosen = best;
        }
        std::mem::swap(labels, next);
    }
}

fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x045d_9f3b);
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x045d_9f3b);
    bits ^ (bits >> 16)
}

/// Colour refinement: each round hashes a vertex's colour with the multiset of its sources' colours.
#[accel::kernels]
fn weisfeiler_lehman(
    graph: &Graph,
    kinds: &Array<u32>,
    colours: &mut Array<i32>,
    next: &mut Array<i32>,
    rounds: usize,
) {
    for (colour, &kind) in colours.iter_mut().zip(kinds.iter()) {
        *colour = kind as i32 + 1;
    }
    for _ in 0..rounds {
        for v in 0..colours.len() {
            let mut signature = (colours[v] as u32).wrapping_mul(31);
            for &u in graph.sources_of(v) {
                signature = signature.wrapping_add(scramble(colours[u as usize] as u32));
            }
            next[v] = scramble(signature) as i32;
        }
        std::mem::swap(colours, next);
    }
}
