//! A torch traces a knot on a metal plate, and the heat spreads behind it.
//!
//! Runs the same function on each target, compares the results and writes `heat.png`:
//!
//! ```sh
//! cargo run --release --example heat
//! ```

use std::error::Error;
use std::time::Instant;

use accel::{DeviceInfo, DeviceKind, Target};

const WIDTH: usize = 900;
const HEIGHT: usize = 900;
const STEPS: usize = 1500;
const STEPS_PER_READING: usize = 50;

/// In degrees Celsius. The plate starts at this temperature, and its edges stay there.
const ROOM: f32 = 20.0;
/// The scheme is stable up to 0.25.
const DIFFUSIVITY: f32 = 0.24;
/// In cells.
const FLAME_RADIUS: f32 = 22.0;
/// Degrees a step at the centre of the flame.
const FLAME_POWER: f32 = 120.0;

/// Advances `plate`, and returns the highest temperature that a reading found.
#[accel::kernels]
fn simulate(plate: &mut Vec<f32>, next: &mut Vec<f32>, w: usize, h: usize, steps: usize) -> f32 {
    let mut hottest = ROOM;
    for step in 0..steps {
        let (torch_x, torch_y) = torch(step);
        for y in 1..h - 1 {
            for x in 1..w - 1 {
                let i = y * w + x;
                let around = plate[i - 1] + plate[i + 1] + plate[i - w] + plate[i + w];
                let heat = flame(x as f32 - torch_x, y as f32 - torch_y);
                next[i] = plate[i] + DIFFUSIVITY * (around - 4.0 * plate[i]) + heat;
            }
        }
        std::mem::swap(plate, next);

        if step % STEPS_PER_READING == 0 {
            for &temperature in plate.iter() {
                hottest = hottest.max(temperature);
            }
        }
    }
    hottest
}

/// The heat that reaches a cell at this offset from the torch.
fn flame(dx: f32, dy: f32) -> f32 {
    let closeness = (1.0 - (dx * dx + dy * dy) * (1.0 / (FLAME_RADIUS * FLAME_RADIUS))).max(0.0);
    FLAME_POWER * closeness * closeness
}

/// Where the torch is. It goes nearly once round a trefoil.
fn torch(step: usize) -> (f32, f32) {
    let angle = 0.96 * std::f32::consts::TAU * step as f32 / STEPS as f32;
    let x = angle.sin() + 2.0 * (2.0 * angle).sin();
    let y = angle.cos() - 2.0 * (2.0 * angle).cos();
    (WIDTH as f32 * (0.5 + 0.135 * x), HEIGHT as f32 * (0.555 + 0.135 * y))
}

struct Run {
    plate: Vec<f32>,
    hottest: f32,
    seconds: f64,
}

impl Run {
    fn on(target: Target, steps: usize) -> Self {
        let mut plate = vec![ROOM; WIDTH * HEIGHT];
        let mut next = plate.clone();
        let start = Instant::now();
        let hottest =
            accel::with_target(target, || simulate(&mut plate, &mut next, WIDTH, HEIGHT, steps));
        Self { plate, hottest, seconds: start.elapsed().as_secs_f64() }
    }

    /// Only Metal and DX12 may need the tolerance: see docs/floats.md.
    fn agrees_with(&self, other: &Self) -> bool {
        let close = |a: f32, b: f32| (a - b).abs() <= 1e-4 * b;
        close(self.hottest, other.hottest)
            && self.plate.iter().zip(&other.plate).all(|(&a, &b)| close(a, b))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: no other thread has been started, so none can be reading the environment.
    unsafe { std::env::set_var("ACCEL_REPORT", "1") };

    let mut run = Run::on(Target::Seq, STEPS);
    println!("\n{WIDTH} x {HEIGHT} cells, {STEPS} steps; the peak was {:.0} °C", run.hottest);
    println!("  seq {:8.3} s", run.seconds);

    let gpu = hardware_gpu();
    let on_gpu = gpu.as_ref().map(|gpu| (Target::Gpu, "gpu", gpu.name.as_str()));
    let as_written = Run { plate: run.plate.clone(), ..run };
    for (target, name, place) in [(Target::Cpu, "cpu", "rayon")].into_iter().chain(on_gpu) {
        // Threads, the device and its shaders are set up once in a process.
        let start_up = Run::on(target, 1).seconds;
        run = Run::on(target, STEPS);
        let (seconds, speed_up) = (run.seconds, as_written.seconds / run.seconds);
        println!(
            "  {name} {seconds:8.3} s {speed_up:6.1}x  {place}, after {start_up:.3} s to start"
        );
        if !run.agrees_with(&as_written) {
            return Err(format!("the {name} target disagrees with the function as written").into());
        }
    }
    if gpu.is_none() {
        println!("  gpu   not run: no hardware GPU is available");
    }

    picture(&run.plate).save("heat.png").map_err(|e| format!("cannot write heat.png: {e}"))?;
    println!("The targets agree. Wrote heat.png.");
    Ok(())
}

/// The adapter that `Target::Gpu` uses, unless it is a software one, whose times mean nothing.
fn hardware_gpu() -> Option<DeviceInfo> {
    let wanted = std::env::var("ACCEL_DEVICE").unwrap_or_default().to_lowercase();
    let chosen = accel::devices().into_iter().find(|device| match wanted.parse::<usize>() {
        Ok(index) if wanted.len() <= 2 => device.index == index,
        _ => device.name.to_lowercase().contains(&wanted),
    });
    chosen.filter(|device| device.kind != DeviceKind::Software)
}

fn picture(plate: &[f32]) -> image::RgbImage {
    let hottest = plate.iter().copied().fold(ROOM, f32::max);
    image::RgbImage::from_fn(WIDTH as u32, HEIGHT as u32, |x, y| {
        let warmth = (plate[y as usize * WIDTH + x as usize] - ROOM) / (hottest - ROOM);
        // The root brings out the faint glow around the trail.
        image::Rgb(colour(warmth.max(0.0).sqrt()))
    })
}

/// From night blue at 0, through purple and orange, to pale yellow at 1.
fn colour(level: f32) -> [u8; 3] {
    const STOPS: [[f32; 3]; 6] = [
        [8.0, 8.0, 28.0],
        [62.0, 20.0, 110.0],
        [160.0, 40.0, 115.0],
        [235.0, 95.0, 55.0],
        [252.0, 185.0, 50.0],
        [255.0, 252.0, 220.0],
    ];
    let position = level * (STOPS.len() - 1) as f32;
    let below = (position as usize).min(STOPS.len() - 2);
    let (from, to, part) = (STOPS[below], STOPS[below + 1], position - below as f32);
    std::array::from_fn(|c| (from[c] + part * (to[c] - from[c])).round() as u8)
}
