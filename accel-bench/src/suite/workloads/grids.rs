//! Stencils, a transpose and a blur.

use rayon::prelude::*;

use super::{Case, Clock, EXACT, Peer, STREAMING, Size, Workload};

fn square(size: Size) -> Case {
    let (w, h) = (size.side(16384, 2), size.side(8192, 2));
    Case::new::<f32>(&[w, h], w * h).input::<f32>(w * h).operations(5 * w * h)
}

pub const STENCIL_2D: Workload = Workload {
    name: "stencil-2d",
    case: square,
    ours: |case, clock| {
        stencil_2d(clock, case.output.get(), case.inputs.get(0), case.sizes[0], case.sizes[1])
    },
    by_hand: |case| {
        let (u, w, h) = (case.inputs.get::<f32>(0), case.sizes[0], case.sizes[1]);
        case.output.get::<f32>()[w..(h - 1) * w].par_chunks_mut(w).enumerate().for_each(
            |(y, row)| {
                for x in 1..w - 1 {
                    let i = (y + 1) * w + x;
                    row[x] = 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
                }
            },
        );
    },
    rival: Some((Peer::Straightforward, 1.25)),
    on_cpu: STREAMING,
    tolerance: EXACT,
};

#[accel::kernels(strict)]
fn stencil_2d(clock: &mut Clock, out: &mut [f32], u: &[f32], w: usize, h: usize) {
    while clock.tick() {
        for y in 1..h - 1 {
            for x in 1..w - 1 {
                let i = y * w + x;
                out[i] = 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
            }
        }
    }
}

pub const STENCIL_3D: Workload = Workload {
    name: "stencil-3d",
    case: |size| {
        let n = size.side(512, 3);
        Case::new::<f32>(&[n, n, n], n.pow(3)).input::<f32>(n.pow(3)).operations(8 * n.pow(3))
    },
    ours: |case, clock| stencil_3d(clock, case.output.get(), case.inputs.get(0), case.sizes[0]),
    by_hand: |case| {
        let (u, n) = (case.inputs.get::<f32>(0), case.sizes[0]);
        let planes = case.output.get::<f32>()[n * n..(n - 1) * n * n].par_chunks_mut(n * n);
        planes.enumerate().for_each(|(z, plane)| {
            for y in 1..n - 1 {
                for x in 1..n - 1 {
                    plane[y * n + x] = laplacian(u, ((z + 1) * n + y) * n + x, n);
                }
            }
        });
    },
    ..STENCIL_2D
};

#[inline]
fn laplacian(u: &[f32], i: usize, n: usize) -> f32 {
    u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6.0 * u[i]
}

#[accel::kernels(strict)]
fn stencil_3d(clock: &mut Clock, out: &mut [f32], u: &[f32], n: usize) {
    while clock.tick() {
        for z in 1..n - 1 {
            for y in 1..n - 1 {
                for x in 1..n - 1 {
                    let i = (z * n + y) * n + x;
                    out[i] = laplacian(u, i, n);
                }
            }
        }
    }
}

pub const TRANSPOSE: Workload = Workload {
    name: "transpose",
    case: |size| {
        let case = square(size);
        let cells = case.sizes.iter().product();
        case.operations(cells)
    },
    ours: |case, clock| {
        transpose(clock, case.output.get(), case.inputs.get(0), case.sizes[0], case.sizes[1])
    },
    by_hand: |case| {
        let (from, w, h) = (case.inputs.get::<f32>(0), case.sizes[0], case.sizes[1]);
        case.output.get::<f32>().par_chunks_mut(h).enumerate().for_each(|(x, row)| {
            for y in 0..h {
                row[y] = from[y * w + x];
            }
        });
    },
    rival: Some((Peer::Tuned("tiled CUDA"), 0.9)),
    ..STENCIL_2D
};

#[accel::kernels(strict)]
fn transpose(clock: &mut Clock, to: &mut [f32], from: &[f32], w: usize, h: usize) {
    while clock.tick() {
        for x in 0..w {
            for y in 0..h {
                to[x * h + y] = from[y * w + x];
            }
        }
    }
}

pub const BLUR: Workload = Workload {
    name: "blur",
    case: |size| {
        let (w, h) = (size.side(8192, 2), size.side(4096, 2));
        Case::new::<u8>(&[w, h], 3 * w * h)
            .ramp::<u8>(3 * w * h, 0.0, [0.0, 256.0])
            .operations(75 * w * h)
    },
    ours: |case, clock| {
        blur(clock, case.output.get(), case.inputs.get(0), case.sizes[0], case.sizes[1])
    },
    by_hand: |case| {
        let (from, w, h) = (case.inputs.get::<u8>(0), case.sizes[0], case.sizes[1]);
        case.output.get::<u8>().par_chunks_mut(3 * w).enumerate().for_each(|(y, row)| {
            for (x, pixel) in row.chunks_exact_mut(3).enumerate() {
                pixel.copy_from_slice(&mean_around(from, x, y, w, h));
            }
        });
    },
    rival: None,
    on_cpu: (0.125, 0.9),
    tolerance: EXACT,
};

/// Of 5 by 5 pixels, with the edges repeated.
#[inline]
fn mean_around(from: &[u8], x: usize, y: usize, w: usize, h: usize) -> [u8; 3] {
    let mut sums = [0u32; 3];
    for dy in 0..5 {
        for dx in 0..5 {
            let (row, column) =
                ((y + dy).saturating_sub(2).min(h - 1), (x + dx).saturating_sub(2).min(w - 1));
            for channel in 0..3 {
                sums[channel] += u32::from(from[3 * (row * w + column) + channel]);
            }
        }
    }
    sums.map(|sum| (sum / 25) as u8)
}

#[accel::kernels(strict)]
fn blur(clock: &mut Clock, to: &mut [u8], from: &[u8], w: usize, h: usize) {
    while clock.tick() {
        for y in 0..h {
            for x in 0..w {
                let pixel = mean_around(from, x, y, w, h);
                for channel in 0..3 {
                    to[3 * (y * w + x) + channel] = pixel[channel];
                }
            }
        }
    }
}
