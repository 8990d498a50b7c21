//! Draws a spiral of the Mandelbrot set, in `f64`, and writes `mandelbrot.png`.
//!
//! ```sh
//! cargo run --release --example mandelbrot
//! ```

use std::time::Instant;

const SIZE: usize = 1000;
const CENTRE: (f64, f64) = (-0.745_3, 0.112_7);
const SPAN: f64 = 0.006_5;
const MOST_STEPS: u32 = 1000;

/// Nothing goes up to the GPU, and three bytes a pixel come back.
#[accel::kernels(strict)]
fn draw(size: usize) -> Vec<[u8; 3]> {
    let mut pixels = vec![[0; 3]; size * size];
    for y in 0..size {
        for x in 0..size {
            let (u, v) = (x as f64 / size as f64 - 0.5, 0.5 - y as f64 / size as f64);
            pixels[y * size + x] = match escape_time(CENTRE.0 + SPAN * u, CENTRE.1 + SPAN * v) {
                Some(time) => colour(time),
                None => [0; 3],
            };
        }
    }
    pixels
}

/// With a fraction, so that the colours have no bands.
fn escape_time(re: f64, im: f64) -> Option<f32> {
    let (mut x, mut y) = (0.0, 0.0);
    for step in 0..MOST_STEPS {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        let square = (x * x + y * y) as f32;
        if square > 256.0 {
            return Some(step as f32 + 3.0 - square.log2().log2());
        }
    }
    None
}

fn colour(time: f32) -> [u8; 3] {
    let wave = |phase: f32| (127.5 + 127.5 * (0.55 * time.sqrt() + phase).cos()) as u8;
    [wave(0.0), wave(0.6), wave(1.1)]
}

fn main() -> image::ImageResult<()> {
    let (start, pixels) = (Instant::now(), draw(SIZE));
    println!("Drew {SIZE} x {SIZE} pixels in {:.2?}. Writing mandelbrot.png.", start.elapsed());
    let side = SIZE as u32;
    image::save_buffer("mandelbrot.png", pixels.as_flattened(), side, side, image::ColorType::Rgb8)
}

#[test]
fn the_targets_draw_the_same() {
    // A `cos` that is an ulp off may round a channel the other way.
    let levels = |size| draw(size).concat().into_iter().map(|c| 1000.0 + f32::from(c)).collect();
    let comparison = accel::compare::<_, Vec<_>>(|| 24, levels).with_tolerance(0.001);
    comparison.assert_agrees().assert_ran_on(accel::Target::Gpu);
}
