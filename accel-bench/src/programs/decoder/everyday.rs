//! The decoder as one would write it for a single thread.

use super::{EPSILON, Layer, Model, Shape, WAVELENGTH};

/// A row for each position so far.
struct Cache {
    keys: Vec<f32>,
    values: Vec<f32>,
}

struct Scratch {
    normed: Vec<f32>,
    query: Vec<f32>,
    scores: Vec<f32>,
    mixed: Vec<f32>,
    gate: Vec<f32>,
    up: Vec<f32>,
    change: Vec<f32>,
}

#[accel::kernels]
fn normalise(out: &mut [f32], x: &[f32], gain: &[f32]) {
    let squares: f32 = x.iter().map(|v| v * v).sum();
    let scale = 1.0 / (squares / x.len() as f32 + EPSILON).sqrt();
    for i in 0..out.len() {
        out[i] = x[i] * scale * gain[i];
    }
}

#[accel::kernels]
fn multiply(out: &mut [f32], matrix: &[f32], x: &[f32]) {
    for (out, row) in out.iter_mut().zip(matrix.chunks_exact(x.len())) {
        *out = row.iter().zip(x).map(|(w, x)| w * x).sum();
    }
}

#[accel::kernels]
fn add(x: &mut [f32], change: &[f32]) {
    for (x, change) in x.iter_mut().zip(change) {
        *x += change;
    }
}

#[accel::kernels]
fn rotate(x: &mut [f32], position: usize, head_size: usize) {
    for (i, pair) in x.chunks_exact_mut(2).enumerate() {
        let angle =
            position as f32 / WAVELENGTH.powf((2 * i % head_size) as f32 / head_size as f32);
        let (a, b) = (pair[0], pair[1]);
        pair[0] = a * angle.cos() - b * angle.sin();
        pair[1] = a * angle.sin() + b * angle.cos();
    }
}

#[accel::kernels]
fn attend(s: &mut Scratch, cache: &Cache, length: usize, shape: Shape) {
    let (width, size) = (shape.width, shape.width / shape.heads);
    for head in 0..shape.heads {
        for t in 0..length {
            let mut dot = 0.0;
            for i in 0..size {
                dot += s.query[head * size + i] * cache.keys[t * width + head * size + i];
            }
            s.scores[head * length + t] = dot / (size as f32).sqrt();
        }
    }
    for row in s.scores[..shape.heads * length].chunks_exact_mut(length) {
        let most = row.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = row.iter().map(|score| (score - most).exp()).sum();
        for score in row {
            *score = (*score - most).exp() / total;
        }
    }
    for head in 0..shape.heads {
        for i in 0..size {
            let mut sum = 0.0;
            for t in 0..length {
                sum += s.scores[head * length + t] * cache.values[t * width + head * size + i];
            }
            s.mixed[head * size + i] = sum;
        }
    }
}

#[accel::kernels]
fn apply(
    layer: &Layer,
    x: &mut [f32],
    s: &mut Scratch,
    cache: &mut Cache,
    position: usize,
    shape: Shape,
) {
    let (start, end) = (position * shape.width, (position + 1) * shape.width);
    let head_size = shape.width / shape.heads;
    normalise(&mut s.normed, x, &layer.attention_gain);
    multiply(&mut s.query, &layer.query, &s.normed);
    multiply(&mut cache.keys[start..end], &layer.key, &s.normed);
    multiply(&mut cache.values[start..end], &layer.value, &s.normed);
    rotate(&mut s.query, position, head_size);
    rotate(&mut cache.keys[start..end], position, head_size);
    attend(s, cache, position + 1, shape);
    multiply(&mut s.change, &layer.output, &s.mixed);
    add(x, &s.change);

    normalise(&mut s.normed, x, &layer.feed_gain);
    multiply(&mut s.gate, &layer.gate, &s.normed);
    multiply(&mut s.up, &layer.up, &s.normed);
    for (gate, up) in s.gate.iter_mut().zip(&s.up) {
        *gate = *gate / (1.0 + (-*gate).exp()) * up;
    }
    multiply(&mut s.change, &layer.down, &s.gate);
    add(x, &s.change);
}

/// Each token that it picks, and that token's logit.
#[accel::kernels]
pub(super) fn generate(model: &Model) -> Vec<f64> {
    let shape = model.shape;
    let Shape { width, hidden, tokens, .. } = shape;
    let mut caches = Vec::new();
    for _ in 0..shape.layers {
        caches.push(Cache { keys: vec![0.0; tokens * width], values: vec![0.0; tokens * width] });
    }
    let mut scratch = Scratch {
        normed: vec![0.0; width],
        query: vec![0.0; width],
        scores: vec![0.0; shape.heads * tokens],
        mixed: vec![0.0; width],
        gate: vec![0.0; hidden],
        up: vec![0.0; hidden],
        change: vec![0.0; width],
    };
    let (mut x, mut logits) = (vec![0.0; width], vec![0.0f32; shape.vocabulary]);
    let (mut token, mut answer) = (1, Vec::new());
    for position in 0..tokens {
        x.copy_from_slice(&model.embedding[token * width..(token + 1) * width]);
        for (layer, cache) in model.layers.iter().zip(&mut caches) {
            apply(layer, &mut x, &mut scratch, cache, position, shape);
        }
        normalise(&mut scratch.normed, &x, &model.final_gain);
        multiply(&mut logits, &model.classifier, &scratch.normed);
        let mut best = f32::MIN;
        for i in 0..logits.len() {
            if logits[i] > best {
                (best, token) = (logits[i], i);
            }
        }
        answer.extend([token as f64, f64::from(best)]);
    }
    answer
}
