//! Several steps in one dispatch. Most cells are integers, since an adapter that flushes subnormals has the
//! host wait for each step of floats.

use std::mem::swap;

use crate::{mix, noise, pair, share};

pub const TILED: &str = "several steps a dispatch";
/// The first turns show the cycle, the next are a trial, and some are left over.
const STEPS: usize = 107;

#[track_caller]
fn assert_tiled<R: PartialEq>(function: &str, run: impl Fn() -> R) {
    let share = share(function, TILED, run);
    assert!(share > 0.25, "only {share} of `{function}` was tiled");
}

/// The host waits for each launch with inner loops on a driver that may cut them short.
#[track_caller]
fn assert_loops_tiled(share: f32) {
    assert!(share > 0.25 || accel::devices()[0].driver.contains("Mesa 22"), "{share}");
}

#[test]
fn the_interior_of_a_plane_is_tiled_whatever_its_shape() {
    #[accel::kernels(strict)]
    fn interior(u: &mut Vec<u32>, v: &mut Vec<u32>, h: usize, w: usize) {
        for step in 0..STEPS as u32 {
            for y in 1..h - 1 {
                for x in 1..w - 1 {
                    let i = y * w + x;
                    v[i] = mix(mix(u[i - 1], u[i + 1]), mix(u[i - w], u[i + w])) ^ step;
                }
            }
            swap(u, v);
        }
    }
    for (h, w) in [(37, 301), (70, 5)] {
        assert_tiled("interior", || pair(h * w, |u, v| interior(u, v, h, w)));
    }
}

#[test]
fn a_ring_is_tiled_through_a_step_function() {
    #[accel::kernels(strict)]
    fn ring_step(from: &[u32], to: &mut [u32]) {
        let n = from.len();
        for i in 0..n {
            to[i] = mix(from[(i + n - 1) % n], from[(i + 2) % n]);
        }
    }
    #[accel::kernels]
    fn ring(u: &mut [u32], v: &mut [u32]) {
        for step in 0..STEPS {
            if step % 2 == 0 { ring_step(u, v) } else { ring_step(v, u) }
        }
    }
    assert_tiled("ring_step", || pair(1003, |u, v| ring(u, v)));
}

#[test]
fn clamped_and_guarded_edges_are_tiled_with_a_copy_back() {
    #[accel::kernels]
    fn edges(u: &mut [u32], v: &mut [u32], h: usize, w: usize) {
        for _ in 0..STEPS / 2 {
            for y in 0..h {
                for x in 0..w {
                    let mut sum =
                        mix(u[y.saturating_sub(2) * w + x], u[y * w + (x + 2).min(w - 1)]);
                    if x > 0 {
                        sum = mix(sum, u[y * w + x - 1]);
                    }
                    let below = if y + 1 == h { 0 } else { y + 1 };
                    v[y * w + x] = mix(sum, u[below * w + x]);
                }
            }
            for i in 0..h * w {
                u[i] = v[i];
            }
        }
    }
    assert_tiled("edges", || pair(23 * 260, |u, v| edges(u, v, 23, 260)));
}

#[test]
fn a_wave_in_three_buffers_is_tiled_with_its_coefficients() {
    #[accel::kernels(strict)]
    fn wave(old: &mut Vec<u32>, now: &mut Vec<u32>, speed: &[u32], rows: &[u32], w: usize) {
        let mut new = vec![5; old.len()];
        for _ in 0..STEPS {
            for y in 1..rows.len() - 1 {
                for x in 1..w - 1 {
                    let i = y * w + x;
                    let around = mix(now[i - w - 1], now[i + w]) ^ rows[y];
                    new[i] = mix(mix(around, speed[i + 1]), old[i]);
                }
            }
            swap(old, now);
            swap(now, &mut new);
        }
    }
    let (speed, rows) = (noise(30 * 41, 3), noise(30, 4));
    assert_tiled("wave", || pair(30 * 41, |old, now| wave(old, now, &speed, &rows, 41)));
}

#[test]
fn staggered_fields_that_are_updated_in_place_are_tiled() {
    #[accel::kernels(strict)]
    fn staggered(e: &mut [u32], m: &mut [u32], h: usize, w: usize) {
        for _ in 0..STEPS / 2 {
            for y in 0..h - 1 {
                for x in 0..w - 1 {
                    let curl = mix(e[(y + 1) * w + x], e[y * w + x + 1]);
                    m[y * (w - 1) + x] = mix(m[y * (w - 1) + x], curl);
                }
            }
            for y in 1..h - 1 {
                for x in 1..w - 1 {
                    if e[y * w + x] % 5 > 1 {
                        e[y * w + x] = mix(m[(y - 1) * (w - 1) + x], m[y * (w - 1) + x - 1]);
                    }
                }
            }
        }
    }
    assert_tiled("staggered", || pair(19 * 33, |e, m| staggered(e, m, 19, 33)));
}

#[test]
fn loops_of_their_own_for_the_edges_are_tiled_with_the_rest() {
    #[accel::kernels(strict)]
    fn walled(u: &mut Vec<u32>, v: &mut Vec<u32>, h: usize, w: usize) {
        for step in 0..STEPS as u32 / 2 {
            for y in 1..h - 1 {
                for x in 1..w - 1 {
                    let i = y * w + x;
                    v[i] = mix(mix(u[i - w - 1], u[i + 1]), mix(u[i - w], u[i + w]));
                }
            }
            for x in 1..w - 1 {
                v[x] = v[w + x] ^ step;
                v[(h - 1) * w + x] = v[(h - 2) * w + x];
            }
            for y in 0..h {
                v[y * w] = v[y * w + w - 2];
                v[y * w + w - 1] = !v[y * w + 1];
            }
            swap(u, v);
        }
    }
    assert_tiled("walled", || pair(45 * 270, |u, v| walled(u, v, 45, 270)));
}

#[test]
fn a_volume_is_tiled() {
    #[accel::kernels(strict)]
    fn volume(u: &mut Vec<u32>, v: &mut Vec<u32>, d: usize, h: usize, w: usize) {
        for _ in 0..27 {
            for z in 1..d - 1 {
                for y in 1..h - 1 {
                    for x in 1..w - 1 {
                        let i = (z * h + y) * w + x;
                        let plane = mix(mix(u[i - 1], u[i + w + 1]), u[i - w]);
                        v[i] = mix(plane, mix(u[i - h * w], u[i + h * w - 1]));
                    }
                }
            }
            swap(u, v);
        }
    }
    assert_tiled("volume", || pair(9 * 35 * 67, |u, v| volume(u, v, 9, 35, 67)));
}

#[test]
fn bytes_on_a_torus_are_tiled_through_inner_loops() {
    #[accel::kernels(strict)]
    fn torus(cells: &mut Vec<u8>, next: &mut Vec<u8>, h: usize, w: usize) {
        for _ in 0..STEPS {
            for y in 0..h {
                for x in 0..w {
                    let mut sum = 0u8;
                    for dy in 0..3 {
                        for dx in 0..3 {
                            if dy == 1 && dx == 1 {
                                continue;
                            }
                            let cell = cells[(y + h + dy - 1) % h * w + (x + w + dx - 1) % w];
                            sum = sum.wrapping_mul(3).wrapping_add(cell);
                        }
                    }
                    next[y * w + x] = sum ^ (sum >> 2);
                }
            }
            swap(cells, next);
        }
    }
    let share = share("torus", TILED, || {
        let mut both =
            [1, 2].map(|seed| Vec::from_iter(noise(21 * 27, seed).iter().map(|&it| it as u8)));
        let [cells, next] = &mut both;
        torus(cells, next, 21, 27);
        both
    });
    assert_loops_tiled(share);
}

#[test]
fn one_flat_loop_over_rows_is_tiled() {
    #[accel::kernels(strict)]
    fn flat(u: &mut Vec<u32>, v: &mut Vec<u32>, w: usize) {
        for _ in 0..STEPS {
            for i in w..u.len() - w {
                v[i] = mix(mix(u[i - 1], u[i + 1]), mix(u[i - w], u[i + w]));
            }
            swap(u, v);
        }
    }
    assert_tiled("flat", || pair(22 * 37, |u, v| flat(u, v, 37)));
}

#[test]
fn a_table_of_offsets_is_tiled() {
    #[accel::kernels(strict)]
    fn listed(u: &mut Vec<u32>, v: &mut Vec<u32>, h: i32, w: i32) {
        for _ in 0..STEPS {
            for y in 0..h {
                for x in 0..w {
                    let mut sum = 0;
                    for (dy, dx) in [(0, 1), (1, 0), (-2, 0), (0, -1)] {
                        if (0..h).contains(&(y + dy)) && (0..w).contains(&(x + dx)) {
                            sum = mix(sum, u[((y + dy) * w + x + dx) as usize]);
                        }
                    }
                    v[(y * w + x) as usize] = sum;
                }
            }
            swap(u, v);
        }
    }
    assert_loops_tiled(share("listed", TILED, || pair(22 * 37, |u, v| listed(u, v, 22, 37))));
}

#[test]
fn floats_keep_their_bits() {
    #[accel::kernels(strict)]
    fn heat(u: &mut Vec<f32>, v: &mut Vec<f32>, n: usize, rate: f32) {
        for _ in 0..STEPS {
            for i in 0..n * n {
                let (y, x) = (i / n, i % n);
                v[i] = if x == 0 || y == 0 || x == n - 1 || y == n - 1 {
                    1.0
                } else {
                    u[i] + rate * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4.0 * u[i])
                };
            }
            swap(u, v);
        }
    }
    let share = share("heat", TILED, || {
        let mut both =
            [1, 2].map(|seed| Vec::from_iter(noise(40 * 40, seed).iter().map(|&it| it as f32)));
        let [u, v] = &mut both;
        heat(u, v, 40, 0.21);
        both
    });
    assert!(share > 0.25 || accel::devices()[0].driver.contains("Mesa 26"), "{share}");
}

#[test]
fn the_host_sees_every_step_that_it_looks_at() {
    #[accel::kernels]
    fn watched(u: &mut Vec<u32>, v: &mut Vec<u32>) -> Vec<u32> {
        let mut seen = Vec::new();
        for step in 0..400 {
            for i in 1..u.len() - 1 {
                v[i] = mix(u[i - 1], u[i + 1]);
            }
            swap(u, v);
            if [50, 51, 84, 130, 165, 250].contains(&step) {
                seen.push(v[7]);
                u[9] ^= 1;
            }
        }
        seen
    }
    assert_tiled("watched", || {
        let (mut u, mut v) = (noise(500, 1), noise(500, 2));
        (watched(&mut u, &mut v), u, v)
    });
}

#[test]
fn far_reads_and_loops_that_carry_nothing_are_not_tiled() {
    #[accel::kernels(strict)]
    fn mirrored(u: &mut Vec<u32>, v: &mut Vec<u32>) {
        for _ in 0..STEPS {
            for i in 1..u.len() {
                v[i] = mix(u[i - 1], u[u.len() - i]);
            }
            swap(u, v);
        }
    }
    #[accel::kernels(strict)]
    fn repeated(u: &[u32], v: &mut [u32]) {
        #[accel(seq)]
        for _ in 0..STEPS {
            for i in 1..u.len() {
                v[i] = mix(u[i - 1], u[i]);
            }
        }
    }
    assert_eq!(share("mirrored", TILED, || pair(500, mirrored)), 0.0);
    assert_eq!(share("repeated", TILED, || pair(500, |u, v| repeated(u, v))), 0.0);
}
