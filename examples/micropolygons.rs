//! Renders a displaced torus the Reyes way, and writes `micropolygons.png`.
//!
//! The surface is diced into quadrilaterals of about a sample each, which are shaded once, and then
//! compete for the samples that they cover. Only the finished pixels leave the GPU.
//!
//! ```sh
//! cargo run --release --example micropolygons
//! ```

use std::f32::consts::TAU;
use std::time::Instant;

use glam::{Vec2, Vec3};

const SIZE: usize = 720;
/// The samples along the side of a pixel.
const SAMPLES: usize = 2;
/// The most samples that a micropolygon spans in either direction.
const REACH: usize = 4;
/// A sample has the depth of the nearest micropolygon, above so many bits for its number.
const NUMBER_BITS: u32 = 22;
const NOTHING: u32 = u32::MAX;

#[accel::kernels(strict)]
fn render(size: usize) -> Vec<[u8; 3]> {
    let (side, around, across) = (size * SAMPLES, 4 * size, 2 * size);
    let mut grid = vec![Vec3::ZERO; across * around];
    for v in 0..across {
        for u in 0..around {
            grid[v * around + u] = surface(u as f32 / around as f32, v as f32 / across as f32);
        }
    }

    let mut colours = vec![Vec3::ZERO; grid.len()];
    for (i, colour) in colours.iter_mut().enumerate() {
        let [a, b, c, d] = corners(&grid, i, around);
        *colour = shade((c - a).cross(d - b).normalize(), (i / around) as f32 / across as f32);
    }

    let mut nearest = vec![NOTHING; side * side];
    for i in 0..grid.len() {
        let [a, b, c, d] = corners(&grid, i, around);
        let depth = ((0.5 - 0.25 * a.z) * (NOTHING >> NUMBER_BITS) as f32) as u32;
        let [a, b, c, d] = [project(a, side), project(b, side), project(c, side), project(d, side)];
        let low = a.min(b).min(c).min(d);
        for sample in 0..REACH * REACH {
            let (x, y) = (low.x as usize + sample % REACH, low.y as usize + sample / REACH);
            let point = Vec2::new(x as f32 + 0.5, y as f32 + 0.5);
            if x < side && y < side && (covers(a, b, c, point) || covers(a, c, d, point)) {
                nearest[y * side + x] =
                    nearest[y * side + x].min((depth << NUMBER_BITS) | i as u32);
            }
        }
    }

    let mut pixels = vec![[0; 3]; size * size];
    for y in 0..size {
        for x in 0..size {
            let mut light = Vec3::ZERO;
            for sample in 0..SAMPLES * SAMPLES {
                let (column, row) =
                    (x * SAMPLES + sample % SAMPLES, y * SAMPLES + sample / SAMPLES);
                light += match nearest[row * side + column] {
                    NOTHING => Vec3::new(0.01, 0.012, 0.02) * (1.0 + 4.0 * y as f32 / size as f32),
                    key => colours[(key % (1 << NUMBER_BITS)) as usize],
                };
            }
            let level = |sum: f32| (255.0 * (sum / (SAMPLES * SAMPLES) as f32).sqrt()) as u8;
            pixels[y * size + x] = [level(light.x), level(light.y), level(light.z)];
        }
    }
    pixels
}

/// A torus with a twisted ridge, tilted towards the eye.
fn surface(u: f32, v: f32) -> Vec3 {
    let (u, v) = (TAU * u, TAU * v);
    let thickness = 0.38 + 0.045 * (9.0 * u + 5.0 * v).sin();
    let (radius, z) = (1.0 + thickness * v.cos(), thickness * v.sin());
    let (x, y) = (radius * u.cos(), radius * u.sin());
    Vec3::new(x, 0.64 * y + 0.77 * z, 0.64 * z - 0.77 * y)
}

/// Of the micropolygon with this number. The grid wraps both ways.
fn corners(grid: &[Vec3], i: usize, around: usize) -> [Vec3; 4] {
    let right = i - i % around + (i + 1) % around;
    [grid[i], grid[right], grid[(right + around) % grid.len()], grid[(i + around) % grid.len()]]
}

fn shade(normal: Vec3, v: f32) -> Vec3 {
    let lamp = Vec3::new(-0.48, 0.6, 0.64);
    let paint = Vec3::new(0.85, 0.3, 0.06).lerp(Vec3::new(0.05, 0.4, 0.55), (2.0 * v - 1.0).abs());
    let gloss = normal.dot((lamp + Vec3::Z).normalize()).max(0.0).powi(60);
    paint * (0.06 + normal.dot(lamp).max(0.0)) + Vec3::splat(0.6 * gloss)
}

/// In samples, from the top left.
fn project(point: Vec3, side: usize) -> Vec2 {
    (Vec2::new(point.x, -point.y) * (1.9 / (6.0 - point.z)) + 0.5) * side as f32
}

/// Whether a triangle that faces the eye has the point.
fn covers(a: Vec2, b: Vec2, c: Vec2, point: Vec2) -> bool {
    let is_inside = |from: Vec2, to: Vec2| (from - point).perp_dot(to - point) <= 0.0;
    is_inside(a, b) && is_inside(b, c) && is_inside(c, a)
}

fn main() -> image::ImageResult<()> {
    let (start, pixels) = (Instant::now(), render(SIZE));
    println!("Rendered in {:.2?}. Writing micropolygons.png.", start.elapsed());
    let (bytes, side) = (pixels.as_flattened(), SIZE as u32);
    image::save_buffer("micropolygons.png", bytes, side, side, image::ColorType::Rgb8)
}

#[test]
fn the_targets_render_the_same() {
    // A `sin` that is an ulp off may give a sample to a neighbour, so whole rows are compared.
    let brightness =
        |row: &[[u8; 3]]| row.as_flattened().iter().map(|&c| f32::from(c)).sum::<f32>();
    let rows = |size| render(size).chunks(size).map(brightness).collect::<Vec<_>>();
    let comparison = accel::compare(|| 32, rows).with_tolerance(0.01);
    comparison.assert_agrees().assert_ran_on(accel::Target::Gpu);
}
