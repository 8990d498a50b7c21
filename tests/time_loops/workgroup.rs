//! Whole time loops in one workgroup.

use std::mem::swap;

use crate::{mix, noise, pair, share};

const JOINED: &str = "many steps in one workgroup";
/// Up to 16 launches show the cycle, and the next 64 are a trial.
const STEPS: usize = 151;

#[track_caller]
fn assert_joined<R: PartialEq>(function: &str, run: impl Fn() -> R) {
    let share = share(function, JOINED, run);
    assert!(share > 0.25, "only {share} of `{function}` ran in one workgroup");
}

/// In one dispatch, a thread would make more trips than lavapipe 22 allows.
#[test]
fn a_long_loop_takes_several_dispatches_and_a_scalar_for_each_step() {
    #[accel::kernels]
    fn long(all: &mut [u8]) {
        #[accel(seq)]
        for step in 0..1150u32 {
            for value in all.iter_mut() {
                *value = value.wrapping_mul(5).wrapping_add(step as u8);
            }
        }
    }
    assert_joined("long", || {
        let mut all = Vec::from_iter(noise(16381, 1).iter().map(|&it| it as u8));
        long(&mut all);
        all
    });
}

#[test]
fn a_torus_has_both_trials() {
    #[accel::kernels(strict)]
    fn both(u: &mut Vec<u32>, v: &mut Vec<u32>, h: usize, w: usize) {
        for _ in 0..2 * STEPS {
            for y in 0..h {
                for x in 0..w {
                    v[y * w + x] = mix(u[(y + 1) % h * w + x], u[y * w + (x + w - 1) % w]);
                }
            }
            swap(u, v);
        }
    }
    assert_joined("both", || pair(19 * 23, |u, v| both(u, v, 19, 23)));
}

#[test]
fn far_reads_and_large_constant_arrays_are_joined_up_to_what_the_host_looks_at() {
    #[accel::kernels]
    fn mirrored(u: &mut Vec<u32>, v: &mut Vec<u32>, table: &[u32]) {
        for step in 0..STEPS {
            for i in 1..u.len() {
                v[i] = mix(u[u.len() - i], table[(u[i - 1] & 0xffff) as usize]);
            }
            swap(u, v);
            if [90, 91, 96, 120].contains(&step) {
                u[9] ^= v[7];
            }
        }
    }
    let table = noise(1 << 16, 3);
    assert_joined("mirrored", || pair(500, |u, v| mirrored(u, v, &table)));
    assert_eq!(share("mirrored", JOINED, || pair(9000, |u, v| mirrored(u, v, &table))), 0.0);
}

#[test]
fn indices_and_ranges_may_follow_the_step() {
    #[accel::kernels(strict)]
    fn drifting(u: &mut [u32], v: &mut [u32]) {
        let n = u.len();
        for step in 0..STEPS {
            for i in step..n {
                v[i] = mix(u[(i + 3 * step) % n], step as u32);
            }
            let part = &mut u[step / 2..];
            for i in 0..n - step {
                part[i] = mix(part[i], v[n - 1 - i]);
            }
        }
    }
    assert_joined("drifting", || pair(700, |u, v| drifting(u, v)));
}

#[test]
fn elements_may_be_arrays_and_of_any_width() {
    #[accel::kernels(strict)]
    fn colours(pixels: &mut [[u8; 3]], sums: &mut [i64]) {
        let n = sums.len();
        for step in 0..STEPS as i64 {
            for i in 0..n {
                let [r, g, b] = pixels[n - 1 - i];
                sums[i] =
                    sums[i].wrapping_mul(-3).wrapping_add((step << 33) | i64::from(r ^ g ^ b));
            }
            for i in 0..n {
                pixels[i] = [sums[i] as u8, (sums[i] >> 34) as u8, pixels[i][0]];
            }
        }
    }
    assert_joined("colours", || {
        let mut pixels = Vec::from_iter((0..333).map(|i| [i as u8, 7, 200]));
        let mut sums = vec![1; 333];
        colours(&mut pixels, &mut sums);
        (pixels, sums)
    });
}

/// The host waits for inner loops on lavapipe 22, and for floats on 26.
#[test]
fn floats_keep_their_bits_and_inner_loops_may_store() {
    #[accel::kernels(strict)]
    fn springs(x: &mut [f32], speed: &mut [f32]) {
        let n = x.len();
        for step in 0..STEPS {
            let dt = 0.1 / (1.0 + step as f32);
            for i in 0..n {
                speed[i] += dt * (x[(i + n / 2) % n] - 1.3 * x[i]);
            }
            for i in 1..n {
                x[i] += dt * speed[i - 1];
            }
        }
    }
    #[accel::kernels(strict)]
    fn sweeps(u: &mut [u32], v: &mut [u32], n: usize) {
        for _ in 0..STEPS {
            for y in 0..n {
                let mut last = 0;
                for x in 0..n {
                    last = mix(last, u[y * n + x]);
                    v[x * n + y] = last;
                }
            }
            u.copy_from_slice(v);
        }
    }
    let floats = share("springs", JOINED, || {
        let [mut x, mut speed] =
            [1, 2].map(|it| Vec::from_iter(noise(300, it).iter().map(|&it| it as f32)));
        springs(&mut x, &mut speed);
        [x, speed]
    });
    let loops = share("sweeps", JOINED, || pair(21 * 21, |u, v| sweeps(u, v, 21)));
    let driver = &accel::devices()[0].driver;
    assert!(floats > 0.25 || driver.contains("Mesa 26"), "{floats}");
    assert!(loops > 0.25 || driver.contains("Mesa 22"), "{loops}");
}
