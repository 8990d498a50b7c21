//! What one iteration may contain.

use crate::noise;
use crate::support::same_on_all_targets;

mod units {
    pub type Level = i16;
    pub const FLOOR: Level = -3 * STEP;
    const STEP: Level = 100;

    pub fn quantise(level: Level) -> Level {
        if level < FLOOR {
            return FLOOR;
        }
        level / STEP * STEP
    }
}

#[test]
fn helpers_consts_and_aliases_come_from_other_modules() {
    #[accel::kernels(strict)]
    fn quantise_all(levels: &mut [units::Level]) {
        for level in levels.iter_mut() {
            *level = units::quantise(*level).max(units::FLOOR + 1);
        }
    }
    let levels = same_on_all_targets(&["quantise_all"], || {
        let mut levels = vec![-2000, -250, 99, 1234, i16::MAX];
        quantise_all(&mut levels);
        levels
    });
    assert_eq!(levels, [-299, -200, 0, 1200, 32700]);
}

#[test]
fn inner_loops_break_and_continue() {
    #[accel::kernels(strict)]
    fn search(out: &mut [u32], seeds: &[u32]) {
        'items: for (slot, &seed) in out.iter_mut().zip(seeds) {
            let (mut x, mut steps) = (seed % 1000 + 1, 0);
            while x != 1 {
                x = if x % 2 == 0 { x / 2 } else { 3 * x + 1 };
                steps += 1;
                if steps > 100 {
                    continue 'items;
                }
            }
            *slot = 'found: {
                'rows: for a in 2..=9 {
                    for b in (1..a).rev() {
                        match steps % (a * b) {
                            0 => break 'found a * 10 + b,
                            1 | 2 => continue 'rows,
                            _ => {}
                        }
                    }
                }
                loop {
                    steps /= 2;
                    if steps < 5 {
                        break steps;
                    }
                }
            };
        }
    }
    let seeds = noise(1003, |r| r);
    same_on_all_targets(&["search"], || {
        let mut out = vec![7; seeds.len()];
        search(&mut out, &seeds);
        out
    });
}

#[test]
fn neighbouring_bytes_and_bools_are_written_by_different_threads() {
    #[accel::kernels(strict)]
    fn classify(bytes: &mut [u8], flags: &mut [bool], wide: &mut [i64]) {
        for i in 1..bytes.len() {
            flags[i] ^= bytes[i] > 100;
            wide[i] = (bytes[i] as i8 as i64) << 40;
            bytes[i] = bytes[i].wrapping_mul(7).rotate_left(3);
        }
    }
    same_on_all_targets(&["classify"], || {
        let mut all = (noise(4099, |r| r as u8), noise(4099, |r| r % 3 == 0), vec![1; 4099]);
        classify(&mut all.0, &mut all.1, &mut all.2);
        all
    });
}

#[test]
fn local_arrays_and_tables_are_indexed_by_data() {
    const WEIGHTS: [f64; 4] = [0.1, -2.5, 1e300, 3.0];
    #[accel::kernels(strict)]
    fn weigh(out: &mut [f64], keys: &[u32]) {
        for (i, key) in keys.iter().enumerate() {
            let mut counts = [0u8; 4];
            for shift in (0..32).step_by(2) {
                counts[(key >> shift) as usize & 3] += 1;
            }
            out[i] = WEIGHTS[*key as usize % 4] * f64::from(counts[i % 4]);
        }
    }
    let keys = noise(777, |r| r);
    same_on_all_targets(&["weigh"], || {
        let mut out = vec![0.0; keys.len()];
        weigh(&mut out, &keys);
        out
    });
}

#[test]
fn indices_past_32_bits_keep_their_value() {
    #[accel::kernels(strict)]
    fn count_from(out: &mut [usize], first: usize) {
        for i in first..first + out.len() {
            out[i - first] = i / 3;
        }
    }
    for first in [5, (1 << 32) - 2, 1 << 50] {
        let out = same_on_all_targets(&["count_from"], || {
            let mut out = [0; 6];
            count_from(&mut out, first);
            out
        });
        assert_eq!(out[5], (first + 5) / 3);
    }
}
