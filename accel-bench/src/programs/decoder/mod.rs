//! A transformer that decodes token by token, with a cache of keys and values. Its weights are random.

mod by_hand;
#[expect(clippy::needless_range_loop, reason = "that is the spelling to be timed")]
mod everyday;
#[expect(clippy::needless_range_loop, reason = "that is the spelling to be timed")]
mod plain {
    include!(concat!(env!("OUT_DIR"), "/decoder.rs"));
}

use super::{Program, Scale};
use crate::data::noise;

pub(super) const PROGRAM: Program = Program {
    name: "decoder",
    plain: |scale| plain::generate(&Model::load(Shape::of(scale))),
    annotated: |scale| everyday::generate(&Model::load(Shape::of(scale))),
    by_hand: |scale| by_hand::generate(&Model::load(Shape::of(scale))),
    // A token that differs by one must fail.
    tolerance: 1e-4,
    most_uploaded: |scale| Shape::of(scale).weights() * size_of::<f32>() * 21 / 20,
};

const EPSILON: f32 = 1e-5;
/// Of the slowest rotation that encodes a position.
const WAVELENGTH: f32 = 10_000.0;

#[derive(Clone, Copy)]
struct Shape {
    width: usize,
    hidden: usize,
    heads: usize,
    layers: usize,
    vocabulary: usize,
    tokens: usize,
}

struct Layer {
    attention_gain: Vec<f32>,
    query: Vec<f32>,
    key: Vec<f32>,
    value: Vec<f32>,
    output: Vec<f32>,
    feed_gain: Vec<f32>,
    gate: Vec<f32>,
    up: Vec<f32>,
    down: Vec<f32>,
}

struct Model {
    shape: Shape,
    embedding: Vec<f32>,
    layers: Vec<Layer>,
    final_gain: Vec<f32>,
    classifier: Vec<f32>,
}

impl Shape {
    fn of(scale: Scale) -> Self {
        match scale {
            Scale::Quick => {
                Self { width: 64, hidden: 160, heads: 4, layers: 3, vocabulary: 200, tokens: 12 }
            }
            Scale::Full => Self {
                width: 768,
                hidden: 2048,
                heads: 12,
                layers: 8,
                vocabulary: 8000,
                tokens: 512,
            },
        }
    }

    fn weights(self) -> usize {
        let layer = 2 + 4 * self.width + 3 * self.hidden;
        self.width * (self.layers * layer + 2 * self.vocabulary + 1)
    }
}

impl Model {
    /// Stands for reading a file, so it is the same in every form.
    fn load(shape: Shape) -> Self {
        let Shape { width, hidden, vocabulary, .. } = shape;
        let mut seed = 0;
        let mut matrix = |rows: usize, columns: usize| -> Vec<f32> {
            seed += 1;
            let size = (3.0 / columns as f32).sqrt();
            (0..rows * columns).map(|at| noise(seed, at) * size).collect()
        };
        let gain = || (0..width).map(|at| 1.0 + 0.1 * noise(0, at)).collect();
        let layers = (0..shape.layers).map(|_| Layer {
            attention_gain: gain(),
            query: matrix(width, width),
            key: matrix(width, width),
            value: matrix(width, width),
            output: matrix(width, width),
            feed_gain: gain(),
            gate: matrix(hidden, width),
            up: matrix(hidden, width),
            down: matrix(width, hidden),
        });
        let layers = layers.collect();
        let (embedding, classifier) = (matrix(vocabulary * width, 1), matrix(vocabulary, width));
        Self { shape, embedding, layers, final_gain: gain(), classifier }
    }
}
