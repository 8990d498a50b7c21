//! Imaging.

use std::f32::consts::PI;

use accel::Array;

use super::case::{Kernel, case, tabulate, uniform, zeros};

pub const KERNELS: [Kernel; 4] = [
    Kernel {
        name: "sobel",
        case: |size| {
            let (height, width) = size.pick((5304, 7952), (13, 19));
            let image = uniform(1, 0.0..1.0, height * width);
            case(zeros(image.len()), move |edges| sobel(&image, edges, width, height))
        },
    },
    Kernel {
        name: "resize",
        case: |size| {
            let (from, to) = size.pick(((1920, 1080), (5120, 2880)), ((9, 6), (23, 17)));
            let source = uniform(1, 0.0..1.0, from.0 * from.1 * 3);
            case(zeros(to.0 * to.1 * 3), move |target| resize(&source, from, target, to))
        },
    },
    Kernel {
        name: "bilateral",
        case: |size| {
            let (height, width) = size.pick((4000, 6000), (11, 17));
            let image = uniform(1, 0.0..1.0, height * width);
            case(zeros(image.len()), move |out| bilateral(&image, out, width, 2, 1.5, 0.2))
        },
    },
    Kernel {
        name: "block_dct",
        case: |size| {
            let (height, width) = size.pick((4000, 6000), (16, 24));
            let image = uniform(1, 0.0..256.0, height * width);
            let basis = tabulate(64, |i| {
                let (frequency, x) = ((i / 8) as f32, (i % 8) as f32);
                let norm = if i < 8 { 0.125f32.sqrt() } else { 0.5 };
                norm * ((2.0 * x + 1.0) * frequency * PI / 16.0).cos()
            });
            case(zeros(image.len()), move |out| block_dct(&image, &basis, out, width, height))
        },
    },
];

/// The gradient's magnitude, with the edge pixels repeated outwards.
#[accel::kernels]
fn sobel(image: &Array<f32>, edges: &mut Array<f32>, width: usize, height: usize) {
    for y in 0..height {
        let (up, down) = (y.saturating_sub(1), (y + 1).min(height - 1));
        for x in 0..width {
            let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
            let at = |row: usize, column: usize| image[row * width + column];
            let gx = at(up, right) + 2.0 * at(y, right) + at(down, right)
                - (at(up, left) + 2.0 * at(y, left) + at(down, left));
            let gy = at(down, left) + 2.0 * at(down, x) + at(down, right)
                - (at(up, left) + 2.0 * at(up, x) + at(up, right));
            edges[y * width + x] = (gx * gx + gy * gy).sqrt();
        }
    }
}

/// The two source pixels around a target pixel's centre, and the weight of the second.
fn straddle(index: usize, from: usize, to: usize) -> (usize, usize, f32) {
    let centre = ((index as f32 + 0.5) * (from as f32 / to as f32) - 0.5).max(0.0);
    let first = centre as usize;
    (first, (first + 1).min(from - 1), centre - first as f32)
}

fn lerp(a: f32, b: f32, weight: f32) -> f32 {
    a + (b - a) * weight
}

/// Bilinear scaling of interleaved RGB. Sizes are width and height.
#[accel::kernels]
fn resize(source: &Array<f32>, from: (usize, usize), target: &mut Array<f32>, to: (usize, usize)) {
    for (y, row) in target.chunks_exact_mut(to.0 * 3).enumerate() {
        let (y0, y1, wy) = straddle(y, from.1, to.1);
        for (x, pixel) in row.chunks_exact_mut(3).enumerate() {
            let (x0, x1, wx) = straddle(x, from.0, to.0);
            for (c, value) in pixel.iter_mut().enumerate() {
                let (above, below) = (y0 * from.0 * 3 + c, y1 * from.0 * 3 + c);
                let top = lerp(source[above + x0 * 3], source[above + x1 * 3], wx);
                let bottom = lerp(source[below + x0 * 3], source[below + x1 * 3], wx);
                *value = lerp(top, bottom, wy);
            }
        }
    }
}

/// Smooths without blurring edges: a neighbour counts for less the more it differs.
#[accel::kernels]
fn bilateral(
    image: &Array<f32>,
    out: &mut Array<f32>,
    width: usize,
    radius: i32,
    sigma_space: f32,
    sigma_range: f32,
) {
    let height = image.len() / width;
    let space = -0.5 / (sigma_space * sigma_space);
    let range = -0.5 / (sigma_range * sigma_range);
    for (i, pixel) in out.iter_mut().enumerate() {
        let (x, y) = ((i % width) as i32, (i / width) as i32);
        let (mut sum, mut weights) = (0.0, 0.0);
        for dy in -radius..=radius {
            for dx in -radius..=radius {
                let row = (y + dy).clamp(0, height as i32 - 1) as usize;
                let column = (x + dx).clamp(0, width as i32 - 1) as usize;
                let value = image[row * width + column];
                let distance = (dx * dx + dy * dy) as f32;
                let weight = (space * distance + range * (value - image[i]).powi(2)).exp();
                sum += weight * value;
                weights += weight;
            }
        }
        *pixel = sum / weights;
    }
}

/// JPEG's cosine transform of each block of 8 by 8, along its rows and then its columns.
#[accel::kernels]
fn block_dct(
    image: &Array<f32>,
    basis: &Array<f32>,
    out: &mut Array<f32>,
    width: usize,
    height: usize,
) {
    for top in (0..height).step_by(8) {
        for left in (0..width).step_by(8) {
            let mut rows = [0.0f32; 64];
            for y in 0..8 {
                for u in 0..8 {
                    for x in 0..8 {
                        let level = image[(top + y) * width + left + x] - 128.0;
                        rows[y * 8 + u] += level * basis[u * 8 + x];
                    }
                }
            }
            for v in 0..8 {
                for u in 0..8 {
                    out[(top + v) * width + left + u] =
                        (0..8).map(|y| basis[v * 8 + y] * rows[y * 8 + u]).sum();
                }
            }
        }
    }
}
