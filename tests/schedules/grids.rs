//! Stencils, transposes, tables, reductions and hints.

use accel::Target;

use crate::support::observe;
use crate::{filled, fractions, same_everywhere, under_each_shader, whole};

#[test]
fn a_stencil_shares_loads_between_rows_and_planes() {
    #[accel::kernels(strict)]
    fn relax(out: &mut [f32], u: &[f32], [w, h, d]: [usize; 3]) {
        for z in 1..d - 1 {
            for y in 0..h {
                for x in 1..w {
                    let (i, wrapped) = ((z * h + y) * w + x, (z * h + (y + 1) % h) * w + x);
                    let above = u[(z * h + y.max(1) - 1) * w + x];
                    out[i] += u[i] - u[i - 1] + u[i - w] * u[i + w]
                        - u[i - w * h] / u[i + w * h].max(1.0)
                        + u[wrapped] * above;
                }
            }
        }
    }
    for sides in [[2, 1, 3], [37, 19, 13]] {
        let u = fractions(sides.iter().product(), 1);
        same_everywhere("relax", "2 x 2 x 1", || filled(u.len(), |out| relax(out, &u, sides)));
    }
}

#[test]
fn transposes_of_bytes_in_a_batch() {
    #[accel::kernels(strict)]
    fn turn(to: &mut [u8], from: &[u8], count: usize, w: usize, h: usize) {
        for plane in 0..count {
            for y in 0..h {
                for x in 0..w {
                    to[(plane * w + x) * h + y] ^= from[(plane * h + y) * w + x];
                }
            }
        }
    }
    for (w, h) in [(1, 1), (131, 70), (37, 300)] {
        let from = whole(2 * w * h, 1);
        same_everywhere("turn", "transposed", || filled(from.len(), |to| turn(to, &from, 2, w, h)));
    }
}

#[test]
fn a_table_in_workgroup_memory() {
    const WEIGHTS: [f32; 16] =
        [0.5, 1., 2., 3., 5., 8., 13., 21., 34., 55., 89., -1., -2., -3., -4., 0.];
    #[accel::kernels(strict)]
    fn look_up(out: &mut [f32], keys: &[u8]) {
        for i in 0..out.len() {
            out[i] = WEIGHTS[usize::from(keys[i] % 16)];
        }
    }
    let keys = whole(3001, 1);
    same_everywhere("look_up", "tables", || filled(3001, |out| look_up(out, &keys)));
}

#[test]
fn subgroups_leave_the_bits_of_a_sum_as_they_are() {
    #[accel::kernels(strict)]
    fn norms(x: &[f32]) -> (f32, f64) {
        let (mut single, mut double) = (0.0, 0.0);
        for &x in x {
            single += x * x;
            double += f64::from(x) / 3.0;
        }
        (single, double)
    }
    let x = fractions(300_007, 1);
    let all = under_each_shader("norms", "subgroups", || norms(&x));
    assert_eq!(all, [all[0]; 2]);
    let x = whole::<f32>(4099, 1).into_iter().map(|x| 3.0 * x).collect::<Vec<_>>();
    same_everywhere("norms", "subgroups", || norms(&x));
}

#[test]
fn hints_override_the_choice() {
    #[accel::kernels(strict)]
    fn hinted(out: &mut [u32], x: &[u32], w: usize, h: usize) -> u32 {
        #[accel(workgroup(50))]
        for i in 0..out.len() {
            out[i] ^= x[i];
        }
        let mut most = 0;
        #[accel(collapse(2), tile(8, 24), workgroup(64))]
        for y in 0..h {
            for k in 0..w {
                out[y * w + k] |= x[k * h + y] << 8;
                most = most.max(out[y * w + k]);
            }
        }
        #[accel(collapse(1), tile(512))]
        for y in 0..h {
            for k in 0..w {
                out[y * w + k] ^= k as u32;
            }
        }
        most
    }
    let x = whole(45 * 31, 1);
    let run = || {
        let mut out = whole(x.len(), 2);
        (hinted(&mut out, &x, 45, 31), out)
    };
    same_everywhere("hinted", "64 threads", run);
    let names: Vec<_> = observe(Target::Gpu, run).1.of("hinted").schedules.into_keys().collect();
    assert_eq!(
        names,
        ["4 a thread, 64 threads", "tiles of 512", "transposed tiles of 8 x 32, 64 threads"]
    );
}

#[test]
fn a_filter_of_constant_size_shares_loads_across_its_clamped_edges() {
    #[accel::kernels(strict)]
    fn sharpen(to: &mut [u8], from: &[u8], w: usize, h: usize) {
        for y in 0..h {
            for x in 0..w {
                let mut sums = [0u32; 3];
                for dy in -1..=1 {
                    for dx in 0..3 {
                        let row = (y as i32 + dy).clamp(0, h as i32 - 1) as usize;
                        let column = (x + dx).saturating_sub(1).min(w - 1);
                        for channel in 0..3 {
                            sums[channel] ^= u32::from(from[3 * (row * w + column) + channel])
                                << (dx as i32 + dy + 1);
                        }
                    }
                }
                for channel in 0..3 {
                    to[1 + 3 * (y * w + x) + channel] = sums[channel] as u8;
                }
            }
        }
    }
    for (w, h) in [(1, 1), (37, 19)] {
        let from = whole(3 * w * h, 1);
        same_everywhere("sharpen", "unrolled", || {
            filled(from.len() + 2, |to| sharpen(to, &from, w, h))
        });
    }
}

#[test]
fn pairs_of_signed_halves_are_stored_at_either_alignment() {
    #[accel::kernels(strict)]
    fn split(to: &mut [i16], from: &[i16], skipped: usize) {
        for i in 0..from.len() {
            to[skipped + 2 * i] = !from[i];
            to[skipped + 2 * i + 1] = from[i] ^ 0x4000;
        }
    }
    for skipped in [0, 1] {
        same_everywhere("split", "a thread", || {
            filled(602, |to| split(to, &whole(300, 1), skipped))
        });
    }
}

#[test]
fn rows_that_start_anywhere_in_a_cache_line() {
    #[accel::kernels(strict)]
    fn smooth(out: &mut [f32], u: &[f32], w: usize, margin: usize) {
        for y in 1..10 {
            for x in margin..w {
                out[y * w + x] += u[(y - 1) * w + x] - u[y * w + x];
            }
        }
    }
    for (w, margin) in [(257, 1), (300, 37)] {
        let u = whole(10 * w, 1);
        same_everywhere("smooth", "256 threads", || {
            filled(u.len(), |out| smooth(out, &u, w, margin))
        });
    }
}

#[test]
fn neighbouring_bytes_are_loaded_at_every_alignment_up_to_the_last() {
    #[accel::kernels(strict)]
    fn mix(out: &mut [i32], rgb: &[u8], signed: &[i8], flags: &[bool]) {
        for i in 0..out.len() {
            let colour = [rgb[3 * i + 2], rgb[3 * i], rgb[3 * i + 1]].map(i32::from);
            let wave = [signed[i], signed[i + 1], signed[i + 3], signed[i + 4]].map(i32::from);
            let votes = [flags[i], flags[i + 1], flags[i + 2], flags[i + 3]].map(i32::from);
            out[i] = (colour[0] | colour[1] << 8 | colour[2] << 16)
                ^ (wave[0] ^ wave[1] << 5 ^ wave[2] << 10 ^ wave[3] << 15)
                ^ (votes[0] << 24 | votes[1] << 25 | votes[2] << 26 | votes[3] << 27);
        }
    }
    let bytes: Vec<u8> =
        (0..4000u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 11) as u8).collect();
    let signed: Vec<_> = bytes.iter().map(|&byte| byte as i8).collect();
    let flags: Vec<_> = bytes.iter().map(|&byte| byte > 99).collect();
    for (skipped, n) in [(0, 1), (1, 1030), (2, 1031), (3, 1032)] {
        let [rgb, wave, votes] = [3 * n, n + 4, n + 3].map(|length| skipped..skipped + length);
        let (rgb, signed, flags) = (&bytes[rgb], &signed[wave], &flags[votes]);
        same_everywhere("mix", "a thread", || filled(n, |out| mix(out, rgb, signed, flags)));
    }
}
