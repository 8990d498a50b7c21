//! Scatters to the block that the counters fall in.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy};

#[test]
fn a_block_keeps_the_order_of_its_updates() {
    #[accel::kernels(strict)]
    fn shrink(image: &[u32], out: &mut [u32], [planes, h, w]: [usize; 3], pitch: usize) {
        for plane in 0..planes {
            for y in 1..h {
                for x in 0..w {
                    let at = (plane * h.div_ceil(2) + (y >> 1)) * pitch + x / 3;
                    out[at] = out[at].wrapping_mul(31) ^ image[(plane * h + y) * w + x];
                }
            }
        }
    }
    let image = noise(2 * 21 * 50, 1, |v| v);
    let shrunk = |pitch| on_copy(&[7; 400], |out| shrink(&image, out, [2, 21, 50], pitch));
    same_on_all_targets(&["shrink"], || shrunk(17));
    falls_back("shrink", || shrunk(16)).unwrap();
    falls_back("shrink", || shrunk(19)).unwrap_err();
}

#[test]
fn data_picks_a_bin_of_the_block() {
    #[accel::kernels(strict)]
    fn cells(keys: &[u32], sums: &mut [f32], w: usize, cell: usize, bins: usize) {
        for (i, &key) in keys.iter().enumerate() {
            let (y, x) = (i / w, i % w);
            sums[(y / cell * w.div_ceil(cell) + x / cell) * bins + key as usize] += x as f32;
        }
    }
    let mut keys = noise(45 * 50, 2, |v| v % 5);
    // The larger cells are few and long, and so a histogram.
    for cell in [4, 32] {
        same_on_all_targets(&["cells"], || on_copy(&[0.5; 800], |s| cells(&keys, s, 50, cell, 5)));
    }
    keys[77] = 6;
    falls_back("cells", || on_copy(&[0.5; 800], |sums| cells(&keys, sums, 50, 4, 5))).unwrap();
}
