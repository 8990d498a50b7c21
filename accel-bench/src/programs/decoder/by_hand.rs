//! The decoder on rayon: rows and heads in parallel, and dot products that vectorise.

use rayon::prelude::*;

use super::{EPSILON, Model, Shape, WAVELENGTH};

const LANES: usize = 16;
const ROWS_OF_A_TASK: usize = 16;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

fn normalised(x: &[f32], gain: &[f32]) -> Vec<f32> {
    let scale = 1.0 / (dot(x, x) / x.len() as f32 + EPSILON).sqrt();
    x.iter().zip(gain).map(|(x, gain)| x * scale * gain).collect()
}

fn product(matrix: &[f32], x: &[f32]) -> Vec<f32> {
    let rows = matrix.par_chunks_exact(x.len()).with_min_len(ROWS_OF_A_TASK);
    rows.map(|row| dot(row, x)).collect()
}

fn add(x: &mut [f32], change: &[f32]) {
    x.iter_mut().zip(change).for_each(|(x, change)| *x += change);
}

/// `turns` has the sine and the cosine for each pair of a head.
fn rotated(mut x: Vec<f32>, turns: &[(f32, f32)]) -> Vec<f32> {
    for ([a, b], (sin, cos)) in x.as_chunks_mut().0.iter_mut().zip(turns.iter().cycle()) {
        (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos);
    }
    x
}

fn attend(query: &[f32], keys: &[f32], values: &[f32], size: usize) -> Vec<f32> {
    let (width, mut mixed) = (query.len(), vec![0.0; query.len()]);
    mixed.par_chunks_mut(size).enumerate().for_each(|(head, mixed)| {
        let own = head * size..(head + 1) * size;
        let score =
            |row: &[f32]| dot(&query[own.clone()], &row[own.clone()]) / (size as f32).sqrt();
        let mut scores: Vec<_> = keys.chunks_exact(width).map(score).collect();
        let most = scores.iter().copied().fold(f32::MIN, f32::max);
        scores.iter_mut().for_each(|score| *score = (*score - most).exp());
        let total: f32 = scores.iter().sum();
        for (score, row) in scores.iter().zip(values.chunks_exact(width)) {
            let weight = score / total;
            mixed.iter_mut().zip(&row[own.clone()]).for_each(|(sum, value)| *sum += weight * value);
        }
    });
    mixed
}

pub(super) fn generate(model: &Model) -> Vec<f64> {
    // On a thread of the pool, no step has to wake one and then sleep itself.
    rayon::scope(|_| decode(model))
}

fn decode(model: &Model) -> Vec<f64> {
    let Shape { width, heads, tokens, .. } = model.shape;
    let (size, mut token, mut answer) = (width / heads, 1, Vec::new());
    let mut caches = vec![(Vec::new(), Vec::new()); model.layers.len()];
    for position in 0..tokens {
        let angle = |pair| position as f32 / WAVELENGTH.powf((2 * pair) as f32 / size as f32);
        let turns: Vec<_> = (0..size / 2).map(|pair| angle(pair).sin_cos()).collect();
        let mut x = model.embedding[token * width..][..width].to_vec();
        for (layer, (keys, values)) in model.layers.iter().zip(&mut caches) {
            let normed = normalised(&x, &layer.attention_gain);
            let of = |matrix| product(matrix, &normed);
            let (query, (key, value)) = rayon::join(
                || of(&layer.query),
                || rayon::join(|| of(&layer.key), || of(&layer.value)),
            );
            keys.extend(rotated(key, &turns));
            values.extend(value);
            let mixed = attend(&rotated(query, &turns), keys, values, size);
            add(&mut x, &product(&layer.output, &mixed));

            let normed = normalised(&x, &layer.feed_gain);
            let rows = layer.gate.par_chunks_exact(width).zip(layer.up.par_chunks_exact(width));
            let hidden = rows.with_min_len(ROWS_OF_A_TASK).map(|(gate, up)| {
                let gate = dot(gate, &normed);
                gate / (1.0 + (-gate).exp()) * dot(up, &normed)
            });
            add(&mut x, &product(&layer.down, &hidden.collect::<Vec<_>>()));
        }
        let logits = product(&model.classifier, &normalised(&x, &model.final_gain));
        token =
            (0..logits.len()).fold(0, |best, at| if logits[at] > logits[best] { at } else { best });
        answer.extend([token as f64, f64::from(logits[token])]);
    }
    answer
}
