//! Two galaxies pass each other, with every star pulling on every other. Writes `nbody.png`.
//!
//! ```sh
//! cargo run --release --example nbody
//! ```

use std::f32::consts::{PI, TAU};
use std::time::Instant;

use glam::{Vec2, Vec3};

const STARS: usize = 4000;
const STEPS: usize = 270;
const TIME_STEP: f32 = 0.02;
/// Keeps close encounters finite.
const SOFTENING: f32 = 0.01;
/// Of all a galaxy's stars together. Its core has 1.
const DISC_MASS: f32 = 0.05;
const SIZE: u32 = 900;

#[derive(Clone, Copy)]
struct Star {
    position: Vec3,
    velocity: Vec3,
    mass: f32,
}

/// The stars go up once and come back once. Each kernel moves only the fields that it touches.
#[accel::kernels(strict)]
fn simulate(stars: &mut [Star], steps: usize) {
    for _ in 0..steps {
        for i in 0..stars.len() {
            let mut acceleration = Vec3::ZERO;
            for j in 0..stars.len() {
                acceleration += pull(stars[j].position - stars[i].position, stars[j].mass);
            }
            stars[i].velocity += TIME_STEP * acceleration;
        }
        for star in stars.iter_mut() {
            star.position += TIME_STEP * star.velocity;
        }
    }
}

fn pull(offset: Vec3, mass: f32) -> Vec3 {
    let square = offset.length_squared() + SOFTENING;
    offset * (mass / (square * square.sqrt()))
}

/// A heavy core, and stars on circles around it.
fn galaxy(count: usize, position: Vec3, velocity: Vec3) -> impl Iterator<Item = Star> {
    let disc = (1..count).map(move |i| {
        let radius = 0.15 + 0.85 * i as f32 / count as f32;
        let outwards = Vec2::from_angle(i as f32 * PI * (3.0 - 5f32.sqrt()) % TAU);
        let speed = (pull(radius * Vec3::X, 1.0).x * radius).sqrt();
        Star {
            position: position + (radius * outwards).extend(0.0),
            velocity: velocity + (speed * outwards.perp()).extend(0.0),
            mass: DISC_MASS / count as f32,
        }
    });
    disc.chain([Star { position, velocity, mass: 1.0 }])
}

fn galaxies(count: usize) -> Vec<Star> {
    let (position, velocity) = (Vec3::new(-1.8, -1.1, 0.0), Vec3::new(0.42, 0.0, 0.0));
    galaxy(count / 2, position, velocity).chain(galaxy(count / 2, -position, -velocity)).collect()
}

fn picture(stars: &[Star]) -> image::RgbImage {
    let mut picture = image::RgbImage::from_pixel(SIZE, SIZE, image::Rgb([4, 4, 12]));
    for (i, star) in stars.iter().enumerate() {
        let light = if i < stars.len() / 2 { [70, 110, 190] } else { [190, 120, 60] };
        let at = ((star.position.truncate() / 8.0 + 0.5) * SIZE as f32).as_ivec2();
        for [x, y] in [[0, 0], [0, 1], [1, 0], [1, 1]].map(|[x, y]| [at.x + x, at.y + y]) {
            if let Some(image::Rgb(pixel)) = picture.get_pixel_mut_checked(x as u32, y as u32) {
                *pixel = std::array::from_fn(|c| pixel[c].saturating_add(light[c]));
            }
        }
    }
    picture
}

fn main() -> image::ImageResult<()> {
    let (mut stars, start) = (galaxies(STARS), Instant::now());
    simulate(&mut stars, STEPS);
    println!("Moved {STARS} stars {STEPS} steps in {:.2?}. Writing nbody.png.", start.elapsed());
    picture(&stars).save("nbody.png")
}

#[test]
fn the_targets_agree() {
    let positions = |mut stars: Vec<Star>| {
        simulate(&mut stars, 3);
        stars.iter().map(|star| star.position.to_array()).collect::<Vec<_>>()
    };
    accel::compare(|| galaxies(64), positions).assert_agrees().assert_ran_on(accel::Target::Gpu);
}
