//! Machine learning.

use accel::Array;

use super::case::{Kernel, case, integer, integers, tabulate, uniform, zeros};

pub const KERNELS: [Kernel; 20] = [
    Kernel {
        name: "cross_entropy",
        case: |size| {
            let (tokens, classes) = size.pick((1200, 50_257), (5, 131));
            let logits = uniform(1, -8.0..8.0, tokens * classes);
            let labels = integers(2, classes, tokens);
            case(zeros(tokens), move |losses| cross_entropy(&logits, &labels, losses, classes))
        },
    },
    Kernel {
        name: "batch_norm",
        case: |size| {
            let (batch, channels, pixels) = size.pick((100, 96, 56 * 56), (3, 5, 49));
            let x = uniform(1, -1.0..3.0, batch * channels * pixels);
            let (gamma, beta) = (uniform(2, 0.5..1.5, channels), uniform(3, -1.0..1.0, channels));
            case(zeros(x.len()), move |y| batch_norm(&x, &gamma, &beta, y, batch, pixels))
        },
    },
    Kernel {
        name: "attention",
        case: |size| {
            let (heads, tokens, depth) = size.pick((32 * 12, 197, 64), (3, 11, 8));
            let [q, k, v] = [1, 2, 3].map(|seed| uniform(seed, -2.0..2.0, heads * tokens * depth));
            let mut scores = zeros(heads * tokens * tokens);
            case(zeros(q.len()), move |out| attention(&q, &k, &v, &mut scores, out, tokens, depth))
        },
    },
    Kernel {
        name: "embedding_bag",
        case: |size| {
            let (words, width, bags, per_bag) =
                size.pick((400_000, 96, 65_000, 26), (50, 6, 21, 5));
            let table = uniform(1, -1.0..1.0, words * width);
            let ids = integers(2, words, bags * per_bag);
            case(zeros(bags * width), move |sums| embedding_bag(&table, &ids, sums, width, per_bag))
        },
    },
    Kernel {
        name: "adam",
        case: |size| {
            let n = size.pick(25_557_032, 203);
            let gradients = uniform(2, -1.0..1.0, n);
            let mut adam = Adam {
                mean: uniform(3, -0.5..0.5, n),
                square: uniform(4, 0.125..1.0, n),
                rate: 0.1,
                step: 1000,
            };
            case(uniform(1, -1.0..1.0, n), move |weights| adam.update(weights, &gradients))
        },
    },
    Kernel {
        name: "max_pool",
        case: |size| {
            let (planes, side) = size.pick((60 * 64, 112), (5, 10));
            let x = uniform(1, -1.0..1.0, planes * side * side);
            case(zeros(x.len() / 4), move |y| max_pool(&x, y, side, 3, 2, 1))
        },
    },
    Kernel {
        name: "weight_gradient",
        case: |size| {
            let (batch, inputs, outputs) = size.pick((30_000, 784, 300), (19, 13, 6));
            let (x, delta) =
                (uniform(1, 0.0..1.0, batch * inputs), uniform(2, -1.0..1.0, batch * outputs));
            case(zeros(outputs * inputs), move |gradient| {
                weight_gradient(&x, &delta, gradient, batch)
            })
        },
    },
    Kernel {
        name: "depthwise",
        case: |size| {
            let (batch, side, channels) = size.pick((64, 56, 144), (2, 7, 5));
            let x = uniform(1, -2.0..2.0, batch * side * side * channels);
            let (filters, bias) =
                (uniform(2, -1.0..1.0, 9 * channels), uniform(3, 0.0..1.0, channels));
            case(zeros(x.len()), move |y| depthwise(&x, &filters, &bias, y, batch, side))
        },
    },
    Kernel {
        name: "rotary",
        case: |size| {
            let (batch, tokens, heads, depth) = size.pick((6, 2000, 32, 128), (2, 7, 3, 10));
            let x = uniform(1, -1.0..1.0, batch * tokens * heads * depth);
            let half = depth / 2;
            let angle =
                |i: usize| (i / half) as f64 * 1e4f64.powf(-((i % half) as f64) / half as f64);
            let cosines = tabulate(tokens * half, |i| angle(i).cos() as f32);
            let sines = tabulate(tokens * half, |i| angle(i).sin() as f32);
            case(zeros(x.len()), move |y| rotary(&x, &cosines, &sines, y, heads, depth))
        },
    },
    Kernel {
        name: "lstm",
        case: |size| {
            let (steps, batch, inputs, hidden) = size.pick((35, 200, 128, 256), (4, 3, 5, 6));
            let x = uniform(1, -1.0..1.0, steps * batch * inputs);
            let layer = Lstm {
                input_weights: uniform(2, -0.125..0.125, 4 * hidden * inputs),
                hidden_weights: uniform(3, -0.125..0.125, 4 * hidden * hidden),
                bias: uniform(4, -0.5..0.5, 4 * hidden),
                inputs,
                hidden,
            };
            let (mut gates, mut cells) = (zeros(batch * 4 * hidden), zeros(batch * hidden));
            case(zeros(batch * hidden), move |states| {
                layer.forward(&x, &mut gates, &mut cells, states)
            })
        },
    },
    Kernel {
        name: "route_experts",
        case: |size| {
            let (tokens, experts, k) = size.pick((200_000, 128, 8), (23, 14, 3));
            let logits = uniform(1, -8.0..8.0, tokens * experts);
            let mut chosen = Array::from(vec![0; tokens * k]);
            case(zeros(tokens * k), move |gates| {
                route_experts(&logits, &mut chosen, gates, experts, k)
            })
        },
    },
    Kernel {
        name: "fake_quantise",
        case: |size| {
            let (count, group) = size.pick((11_008 * 4096, 128), (13 * 16, 16));
            let weights = uniform(1, -1.0..1.0, count);
            case(zeros(count), move |out| fake_quantise(&weights, out, group, 127.0))
        },
    },
    Kernel {
        name: "swiglu",
        case: |size| {
            let (tokens, hidden) = size.pick((4000, 11_008), (7, 22));
            let projected = uniform(1, -4.0..4.0, tokens * 2 * hidden);
            case(zeros(tokens * hidden), move |out| swiglu(&projected, out, hidden))
        },
    },
    Kernel {
        name: "embedding_gradient",
        case: |size| {
            let (words, width, tokens, octaves) =
                size.pick((50_257, 768, 60_000, 14), (37, 6, 90, 3));
            // As in text, a word's frequency falls with its rank.
            let ids = tabulate(tokens, |t| integer(1, words, t) >> integer(2, octaves, t));
            let upstream = uniform(3, -1.0..1.0, tokens * width);
            case(zeros(words * width), move |gradient| {
                embedding_gradient(&ids, &upstream, gradient, width)
            })
        },
    },
    Kernel {
        name: "selective_scan",
        case: |size| {
            let (batch, length, channels, order) = size.pick((16, 256, 1536, 16), (2, 16, 5, 3));
            let x = uniform(1, -1.0..1.0, batch * length * channels);
            let (delta, a) =
                (uniform(2, 0.0..0.25, x.len()), uniform(3, -4.5..-0.5, channels * order));
            let [b, c] = [4, 5].map(|seed| uniform(seed, -1.0..1.0, batch * length * order));
            let model = StateSpace { delta, a, b, c, length, order };
            let mut states = zeros(batch * channels * order);
            case(zeros(x.len()), move |y| model.scan(&x, &mut states, y))
        },
    },
    Kernel {
        name: "match_anchors",
        case: |size| {
            let (images, count, per_image) = size.pick((16, 120_087, 60), (3, 41, 7));
            let (anchors, objects) = (rectangles(1, count), rectangles(5, images * per_image));
            let mut matches = Array::from(vec![0; images * count]);
            case(zeros(images * count), move |overlaps| {
                match_anchors(&anchors, &objects, &mut matches, overlaps, per_image)
            })
        },
    },
    Kernel {
        name: "layer_norm_backward",
        case: |size| {
            let (tokens, width) = size.pick((50_000, 768), (9, 14));
            let (x, upstream) =
                (uniform(1, -1.0..3.0, tokens * width), uniform(2, -1.0..1.0, tokens * width));
            let gamma = uniform(3, 0.5..1.5, width);
            let (mut dgamma, mut dbeta) = (zeros(width), zeros(width));
            case(zeros(x.len()), move |dx| {
                layer_norm_backward(&x, &gamma, &upstream, &mut dgamma, &mut dbeta, dx)
            })
        },
    },
    Kernel {
        name: "clipped_sgd",
        case: |size| {
            let n = size.pick(44_549_160, 9001);
            let (gradients, mut velocity) = (uniform(2, -1.0..1.0, n), uniform(3, -0.5..0.5, n));
            let limit = size.pick(2000.0, 30.0);
            case(uniform(1, -1.0..1.0, n), move |weights| {
                clipped_sgd(weights, &gradients, &mut velocity, 0.1, limit)
            })
        },
    },
    Kernel {
        name: "advantages",
        case: |size| {
            let (steps, environments) = size.pick((128, 32_768), (48, 11));
            let rewards = uniform(1, -1.0..1.0, steps * environments);
            let values = uniform(2, -2.0..2.0, (steps + 1) * environments);
            let dones = tabulate(rewards.len(), |i| u32::from(integer(3, 50, i) == 0));
            case(zeros(rewards.len()), move |out| {
                advantages(&rewards, &values, &dones, out, environments, 0.99, 0.95)
            })
        },
    },
    Kernel {
        name: "squeeze_excite",
        case: |size| {
            let (batch, channels, pixels, reduced) =
                size.pick((200, 240, 28 * 28, 60), (3, 10, 25, 4));
            let x = uniform(1, -1.0..3.0, batch * channels * pixels);
            let [reduce, expand] =
                [2, 3].map(|seed| uniform(seed, -0.25..0.25, reduced * channels));
            let (mut pooled, mut hidden) = (zeros(batch * channels), zeros(batch * reduced));
            case(zeros(x.len()), move |y| {
                squeeze_excite(&x, &reduce, &expand, &mut pooled, &mut hidden, y, channels)
            })
        },
    },
];

/// The loss of each token of a language model.
#[accel::kernels]
fn cross_entropy(
    logits: &Array<f32>,
    labels: &Array<u32>,
    losses: &mut Array<f32>,
    classes: usize,
) {
    for (token, row) in logits.chunks_exact(classes).enumerate() {
        let largest = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let total: f32 = row.iter().map(|logit| (logit - largest).exp()).sum();
        losses[token] = largest + total.ln() - row[labels[token] as usize];
    }
}

/// Normalises each channel by its statistics over the batch. The layout is batch, channel, pixel.
#[accel::kernels]
fn batch_norm(
    x: &Array<f32>,
    gamma: &Array<f32>,
    beta: &Array<f32>,
    y: &mut Array<f32>,
    batch: usize,
    pixels: usize,
) {
    let channels = gamma.len();
    let count = (batch * pixels) as f32;
    for c in 0..channels {
        let (mut sum, mut squares) = (0.0, 0.0);
        for n in 0..batch {
            for p in 0..pixels {
                let value = x[(n * channels + c) * pixels + p];
                sum += value;
                squares += value * value;
            }
        }
        let mean = sum / count;
        let scale = gamma[c] / (squares / count - mean * mean + 1e-5).sqrt();
        for n in 0..batch {
            let start = (n * channels + c) * pixels;
            for i in start..start + pixels {
                y[i] = (x[i] - mean) * scale + beta[c];
            }
        }
    }
}

/// Self-attention, as in a vision transformer. The layout is head, token, depth.
#[accel::kernels]
fn attention(
    q: &Array<f32>,
    k: &Array<f32>,
    v: &Array<f32>,
    scores: &mut Array<f32>,
    out: &mut Array<f32>,
    tokens: usize,
    depth: usize,
) {
    let heads = q.len() / (tokens * depth);
    let scale = 1.0 / (depth as f32).sqrt();
    for h in 0..heads {
        for i in 0..tokens {
            for j in 0..tokens {
                let mut dot = 0.0;
                for d in 0..depth {
                    dot += q[(h * tokens + i) * depth + d] * k[(h * tokens + j) * depth + d];
                }
                scores[(h * tokens + i) * tokens + j] = dot * scale;
            }
        }
    }
    for row in scores.chunks_mut(tokens) {
        let largest = row.iter().fold(f32::MIN, |most, &score| most.max(score));
        let mut total = 0.0;
        for score in row.iter_mut() {
            *score = (*score - largest).exp();
            total += *score;
        }
        row.iter_mut().for_each(|score| *score /= total);
    }
    for h in 0..heads {
        for i in 0..tokens {
            let row = h * tokens + i;
            for d in 0..depth {
                out[row * depth + d] = (0..tokens)
                    .map(|j| scores[row * tokens + j] * v[(h * tokens + j) * depth + d])
                    .sum();
            }
        }
    }
}

/// Adds up the rows of `table` that each bag names.
#[accel::kernels]
fn embedding_bag(
    table: &Array<f32>,
    ids: &Array<u32>,
    sums: &mut Array<f32>,
    width: usize,
    per_bag: usize,
) {
    for (sum, bag) in sums.chunks_exact_mut(width).zip(ids.chunks_exact(per_bag)) {
        sum.fill(0.0);
        for &id in bag {
            let row = &table[id as usize * width..][..width];
            for (total, value) in sum.iter_mut().zip(row) {
                *total += value;
            }
        }
    }
}

struct Adam {
    mean: Array<f32>,
    square: Array<f32>,
    rate: f32,
    step: i32,
}

impl Adam {
    #[accel::kernels]
    fn update(&mut self, weights: &mut Array<f32>, gradients: &Array<f32>) {
        let (beta1, beta2) = (0.9f32, 0.999f32);
        let (bias1, bias2) = (1.0 - beta1.powi(self.step), 1.0 - beta2.powi(self.step));
        for (i, (w, &g)) in weights.iter_mut().zip(gradients.iter()).enumerate() {
            self.mean[i] = beta1 * self.mean[i] + (1.0 - beta1) * g;
            self.square[i] = beta2 * self.square[i] + (1.0 - beta2) * g * g;
            *w -= self.rate * (self.mean[i] / bias1) / ((self.square[i] / bias2).sqrt() + 1e-8);
        }
    }
}

#[accel::kernels]
fn max_pool(
    x: &Array<f32>,
    y: &mut Array<f32>,
    side: usize,
    window: usize,
    stride: usize,
    pad: usize,
) {
    let pooled = (side + 2 * pad - window) / stride + 1;
    for (plane, out) in x.chunks_exact(side * side).zip(y.chunks_exact_mut(pooled * pooled)) {
        for i in 0..pooled {
            for j in 0..pooled {
                let mut best = f32::NEG_INFINITY;
                for r in (i * stride).saturating_sub(pad)..(i * stride + window - pad).min(side) {
                    for c in (j * stride).saturating_sub(pad)..(j * stride + window - pad).min(side)
                    {
                        best = best.max(plane[r * side + c]);
                    }
                }
                out[i * pooled + j] = best;
            }
        }
    }
}

/// A dense layer's gradient, sample by sample.
#[accel::kernels]
fn weight_gradient(x: &Array<f32>, delta: &Array<f32>, gradient: &mut Array<f32>, batch: usize) {
    let (inputs, outputs) = (x.len() / batch, delta.len() / batch);
    gradient.fill(0.0);
    for n in 0..batch {
        for o in 0..outputs {
            let d = delta[n * outputs + o];
            for i in 0..inputs {
                gradient[o * inputs + i] += d * x[n * inputs + i];
            }
        }
    }
}

/// MobileNet's 3 by 3 filter for each channel, with zero padding and ReLU6. Channels come last.
#[accel::kernels]
fn depthwise(
    x: &Array<f32>,
    filters: &Array<f32>,
    bias: &Array<f32>,
    y: &mut Array<f32>,
    batch: usize,
    side: usize,
) {
    let channels = bias.len();
    for n in 0..batch {
        for h in 0..side {
            for w in 0..side {
                for c in 0..channels {
                    let mut sum = bias[c];
                    for kh in 0..3 {
                        for kw in 0..3 {
                            let (row, column) = (h + kh, w + kw);
                            if row >= 1 && row <= side && column >= 1 && column <= side {
                                sum += x[((n * side + row - 1) * side + column - 1) * channels + c]
                                    * filters[(kh * 3 + kw) * channels + c];
                            }
                        }
                    }
                    y[((n * side + h) * side + w) * channels + c] = sum.clamp(0.0, 6.0);
                }
            }
        }
    }
}

/// Rotary position embedding, which pairs the two halves of a head. The layout is batch, token, head, depth.
#[accel::kernels]
fn rotary(
    x: &Array<f32>,
    cosines: &Array<f32>,
    sines: &Array<f32>,
    y: &mut Array<f32>,
    heads: usize,
    depth: usize,
) {
    let half = depth / 2;
    let tokens = cosines.len() / half;
    for (row, (head, out)) in x.chunks_exact(depth).zip(y.chunks_exact_mut(depth)).enumerate() {
        let position = row / heads % tokens;
        for i in 0..half {
            let (cos, sin) = (cosines[position * half + i], sines[position * half + i]);
            out[i] = head[i] * cos - head[i + half] * sin;
            out[i + half] = head[i] * sin + head[i + half] * cos;
        }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// The weights have a row for each unit of the input, forget, candidate and output gates, in that order.
struct Lstm {
    input_weights: Array<f32>,
    hidden_weights: Array<f32>,
    bias: Array<f32>,
    inputs: usize,
    hidden: usize,
}

impl Lstm {
    /// Leaves each sequence's last hidden state in `states`. The layout of `x` is step, sequence, input.
    #[accel::kernels]
    fn forward(
        &self,
        x: &Array<f32>,
        gates: &mut Array<f32>,
        cells: &mut Array<f32>,
        states: &mut Array<f32>,
    ) {
        let (inputs, hidden) = (self.inputs, self.hidden);
        let batch = states.len() / hidden;
        let steps = x.len() / (batch * inputs);
        cells.fill(0.0);
        states.fill(0.0);
        for t in 0..steps {
            for b in 0..batch {
                let input = &x[(t * batch + b) * inputs..][..inputs];
                let state = &states[b * hidden..][..hidden];
                for g in 0..4 * hidden {
                    gates[b * 4 * hidden + g] = self.bias[g]
                        + dot(&self.input_weights[g * inputs..][..inputs], input)
                        + dot(&self.hidden_weights[g * hidden..][..hidden], state);
                }
            }
            for (b, gate) in gates.chunks_exact(4 * hidden).enumerate() {
                for j in 0..hidden {
                    let unit = b * hidden + j;
                    cells[unit] = sigmoid(gate[hidden + j]) * cells[unit]
                        + sigmoid(gate[j]) * gate[2 * hidden + j].tanh();
                    states[unit] = sigmoid(gate[3 * hidden + j]) * cells[unit].tanh();
                }
            }
        }
    }
}

/// The `k` best experts for each token, best first, and their shares of it.
#[accel::kernels]
fn route_experts(
    logits: &Array<f32>,
    chosen: &mut Array<u32>,
    gates: &mut Array<f32>,
    experts: usize,
    k: usize,
) {
    for ((row, ids), best) in
        logits.chunks(experts).zip(chosen.chunks_mut(k)).zip(gates.chunks_mut(k))
    {
        best.fill(f32::NEG_INFINITY);
        for (expert, &logit) in row.iter().enumerate() {
            if logit <= best[k - 1] {
                continue;
            }
            let mut slot = k - 1;
            while slot > 0 && best[slot - 1] < logit {
                best[slot] = best[slot - 1];
                ids[slot] = ids[slot - 1];
                slot -= 1;
            }
            best[slot] = logit;
            ids[slot] = expert as u32;
        }
        let largest = best[0];
        let total: f32 = best.iter().map(|logit| (logit - largest).exp()).sum();
        for gate in best {
            *gate = (*gate - largest).exp() / total;
        }
    }
}

/// Rounds each group of weights to multiples of its own scale, as quantisation-aware training does.
#[accel::kernels]
fn fake_quantise(weights: &Array<f32>, out: &mut Array<f32>, group: usize, top_code: f32) {
    for (block, rounded) in weights.chunks(group).zip(out.chunks_mut(group)) {
        let scale = block.iter().map(|w| w.abs()).fold(1e-8, f32::max) / top_code;
        for (q, w) in rounded.iter_mut().zip(block) {
            *q = (w / scale).round().clamp(-top_code, top_code) * scale;
        }
    }
}

/// The gated activation of a transformer's feed-forward block. A token's row holds its gates, then its values.
#[accel::kernels]
fn swiglu(projected: &Array<f32>, out: &mut Array<f32>, hidden: usize) {
    for (row, activations) in projected.chunks_exact(2 * hidden).zip(out.chunks_exact_mut(hidden)) {
        let (gates, values) = row.split_at(hidden);
        for ((activation, &gate), &value) in activations.iter_mut().zip(gates).zip(values) {
            *activation = gate * sigmoid(gate) * value;
        }
    }
}

/// The backward pass of an embedding table: each token adds to the row of its word.
#[accel::kernels]
fn embedding_gradient(
    ids: &Array<u32>,
    upstream: &Array<f32>,
    gradient: &mut Array<f32>,
    width: usize,
) {
    gradient.fill(0.0);
    for (token, &id) in ids.iter().enumerate() {
        let row = id as usize * width;
        for d in 0..width {
            gradient[row + d] += upstream[token * width + d];
        }
    }
}

/// `a` has `order` decay rates for each channel. `b` and `c` have `order` weights for each token.
struct StateSpace {
    delta: Array<f32>,
    a: Array<f32>,
    b: Array<f32>,
    c: Array<f32>,
    length: usize,
    order: usize,
}

impl StateSpace {
    /// Mamba's selective scan. The layout of `x`, `y` and `delta` is sequence, step, channel.
    #[accel::kernels]
    fn scan(&self, x: &Array<f32>, states: &mut Array<f32>, y: &mut Array<f32>) {
        let (length, order) = (self.length, self.order);
        let channels = self.a.len() / order;
        states.fill(0.0);
        for (sequence, state) in states.chunks_exact_mut(channels * order).enumerate() {
            for t in 0..length {
                let token = sequence * length + t;
                for d in 0..channels {
                    let (input, dt) = (x[token * channels + d], self.delta[token * channels + d]);
                    let mut output = 0.0;
                    for n in 0..order {
                        let h = &mut state[d * order + n];
                        *h = (dt * self.a[d * order + n]).exp() * *h
                            + dt * input * self.b[token * order + n];
                        output += *h * self.c[token * order + n];
                    }
                    y[token * channels + d] = output;
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Rectangle {
    left: f32,
    top: f32,
    right: f32,
    bottom: f32,
}

impl Rectangle {
    fn area(&self) -> f32 {
        (self.right - self.left) * (self.bottom - self.top)
    }

    fn intersection_over_union(&self, other: &Self) -> f32 {
        let width = (self.right.min(other.right) - self.left.max(other.left)).max(0.0);
        let height = (self.bottom.min(other.bottom) - self.top.max(other.top)).max(0.0);
        let shared = width * height;
        shared / (self.area() + other.area() - shared)
    }
}

/// Random boxes in an image of 800 by 800. They use four seeds, from `seed` on.
fn rectangles(seed: u32, count: usize) -> Array<Rectangle> {
    tabulate(count, |i| {
        let [left, top] = [0, 1].map(|k| integer(seed + k, 512, i) as f32);
        let [width, height] = [2, 3].map(|k| (32 + integer(seed + k, 256, i)) as f32);
        Rectangle { left, top, right: left + width, bottom: top + height }
    })
}

/// A detector's training targets: the object of each image that an anchor overlaps most, or -1 for background.
#[accel::kernels]
fn match_anchors(
    anchors: &Array<Rectangle>,
    objects: &Array<Rectangle>,
    matches: &mut Array<i32>,
    overlaps: &mut Array<f32>,
    per_image: usize,
) {
    for (image, truths) in objects.chunks(per_image).enumerate() {
        for (a, anchor) in anchors.iter().enumerate() {
            let (mut best, mut most) = (0, 0.0);
            for (object, truth) in truths.iter().enumerate() {
                let overlap = anchor.intersection_over_union(truth);
                if overlap > most {
                    (best, most) = (object as i32, overlap);
                }
            }
            matches[image * anchors.len() + a] = if most >= 0.5 { best } else { -1 };
            overlaps[image * anchors.len() + a] = most;
        }
    }
}

/// The gradients of layer normalisation. Each row's statistics are recomputed.
#[accel::kernels]
fn layer_norm_backward(
    x: &Array<f32>,
    gamma: &Array<f32>,
    upstream: &Array<f32>,
    dgamma: &mut Array<f32>,
    dbeta: &mut Array<f32>,
    dx: &mut Array<f32>,
) {
    let width = gamma.len();
    let n = width as f32;
    dgamma.fill(0.0);
    dbeta.fill(0.0);
    for (token, out) in dx.chunks_exact_mut(width).enumerate() {
        let row = &x[token * width..(token + 1) * width];
        let dy = &upstream[token * width..(token + 1) * width];
        let mean = row.iter().sum::<f32>() / n;
        let variance = row.iter().map(|v| (v - mean) * (v - mean)).sum::<f32>() / n;
        let rstd = 1.0 / (variance + 1e-5).sqrt();
        let (mut sum, mut projection) = (0.0, 0.0);
        for i in 0..width {
            sum += dy[i] * gamma[i];
            projection += dy[i] * gamma[i] * (row[i] - mean) * rstd;
        }
        for i in 0..width {
            let normalised = (row[i] - mean) * rstd;
            dbeta[i] += dy[i];
            dgamma[i] += dy[i] * normalised;
            out[i] = rstd * (dy[i] * gamma[i] - sum / n - normalised * projection / n);
        }
    }
}

/// A step with momentum and weight decay, after clipping the gradient's norm to `limit`.
#[accel::kernels]
fn clipped_sgd(
    weights: &mut Array<f32>,
    gradients: &Array<f32>,
    velocity: &mut Array<f32>,
    rate: f32,
    limit: f32,
) {
    // A single running sum would round the later terms away.
    let squares: f32 = gradients.chunks(4096).map(|block| dot(block, block)).sum();
    let scale = (limit / (squares.sqrt() + 1e-6)).min(1.0);
    for ((w, v), g) in weights.iter_mut().zip(velocity.iter_mut()).zip(gradients.iter()) {
        *v = 0.9 * *v + scale * g + 1e-4 * *w;
        *w -= rate * *v;
    }
}

/// Generalised advantage estimates, standardised as in PPO. The layout is step, environment, and `values` has one more step.
#[accel::kernels]
fn advantages(
    rewards: &Array<f32>,
    values: &Array<f32>,
    dones: &Array<u32>,
    out: &mut Array<f32>,
    environments: usize,
    gamma: f32,
    lambda: f32,
) {
    let steps = rewards.len() / environments;
    for t in (0..steps).rev() {
        for e in 0..environments {
            let i = t * environments + e;
            let discount = if dones[i] == 1 { 0.0 } else { gamma };
            let delta = rewards[i] + discount * values[i + environments] - values[i];
            let later = if t + 1 < steps { out[i + environments] } else { 0.0 };
            out[i] = delta + discount * lambda * later;
        }
    }
    let n = out.len() as f32;
    let mean = out.iter().sum::<f32>() / n;
    let mut squares = 0.0;
    for step in out.chunks(environments) {
        squares += step.iter().map(|a| (a - mean).powi(2)).sum::<f32>();
    }
    let deviation = (squares / n).sqrt();
    for advantage in out.iter_mut() {
        *advantage = (*advantage - mean) / (deviation + 1e-8);
    }
}

/// Scales each channel by a gate, which two small layers compute from its image's channel means. The layout is batch, channel, pixel.
#[accel::kernels]
fn squeeze_excite(
    x: &Array<f32>,
    reduce: &Array<f32>,
    expand: &Array<f32>,
    pooled: &mut Array<f32>,
    hidden: &mut Array<f32>,
    y: &mut Array<f32>,
    channels: usize,
) {
    let (pixels, reduced) = (x.len() / pooled.len(), reduce.len() / channels);
    for (mean, plane) in pooled.iter_mut().zip(x.chunks(pixels)) {
        *mean = plane.iter().sum::<f32>() / pixels as f32;
    }
    for (means, units) in pooled.chunks(channels).zip(hidden.chunks_mut(reduced)) {
        for (unit, weights) in units.iter_mut().zip(reduce.chunks(channels)) {
            *unit = dot(weights, means).max(0.0);
        }
    }
    for (n, units) in hidden.chunks(reduced).enumerate() {
        for c in 0..channels {
            let gate = sigmoid(dot(&expand[c * reduced..][..reduced], units));
            let start = (n * channels + c) * pixels;
            for i in start..start + pixels {
                y[i] = gate * x[i];
            }
        }
    }
}
