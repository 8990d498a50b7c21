//! The annotated functions of these tests.

#[accel::kernels]
pub fn scale(values: &mut [f32], weights: &[f32]) {
    for i in 0..values.len() {
        values[i] *= weights[i]; // <script>alert("&amp;")</script>
    }
}

#[accel::kernels]
pub fn total(values: &[f32]) -> f32 {
    values.iter().sum()
}

#[accel::kernels]
pub fn ripples(picture: &mut [f32], w: usize, h: usize) {
    for y in 0..h {
        for x in 0..w {
            picture[y * w + x] = ((x * x + 2 * y * y) as f32 * 0.002).sin();
        }
    }
}

/// Right only if no place comes twice.
#[accel::kernels]
pub fn scatter(to: &mut [u32], places: &[usize]) {
    // SAFETY: the tests break this claim on purpose, with plain integers, to see it caught.
    #[accel(unsafe(independent))]
    for i in 0..places.len() {
        to[places[i]] = i as u32;
    }
}

/// As `scatter`, but no order of the iterations shows a place that comes twice.
#[accel::kernels]
pub fn count(counts: &mut [u32], places: &[usize]) {
    // SAFETY: the tests break this claim on purpose, with plain integers, to see it caught.
    #[accel(unsafe(independent))]
    for i in 0..places.len() {
        counts[places[i]] += 1;
    }
}

/// A permutation, but for one place that comes twice.
pub fn nearly_distinct() -> Vec<usize> {
    (0..1000).map(|i| if i == 900 { 7 } else { i }).collect()
}

/// In order, the ones are all lost. In a tree, most are kept.
pub fn ill_conditioned() -> Vec<f32> {
    [vec![1e9], vec![1.0; 4094], vec![-1e9]].concat()
}
