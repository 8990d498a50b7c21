//! Arrays that lie in the items of a sequence, used one by one and all at once.

use crate::{N, SIZE, bump, checksum, moved, ramp, step};

const LAYERS: usize = 20;

#[derive(Debug, PartialEq)]
struct Layer {
    weights: Vec<u32>,
    bias: Option<Vec<u32>>,
    cache: Vec<u32>,
    inline: [u32; 40],
    gain: u32,
}

fn layers() -> Vec<Layer> {
    let layer = |seed| Layer {
        weights: ramp(seed),
        bias: (seed == 1).then(|| ramp(9)),
        cache: ramp(seed + 50),
        inline: [seed; 40],
        gain: seed,
    };
    (0..LAYERS as u32).map(layer).collect()
}

#[accel::kernels]
impl Layer {
    fn apply(&self, x: &mut [u32]) {
        for i in 0..x.len() {
            x[i] = x[i].rotate_left(1) ^ self.weights[i] ^ self.gain;
        }
        if let Some(bias) = &self.bias {
            x.iter_mut().zip(bias).for_each(|(x, bias)| *x ^= bias);
        }
    }

    fn learn(&mut self) {
        self.gain += 1;
        for i in 0..40 {
            self.inline[i] = self.inline[i].wrapping_add(self.gain ^ self.cache[i]);
        }
    }
}

#[test]
fn the_weights_of_layers_go_up_once_however_they_are_picked() {
    #[accel::kernels]
    fn run(layers: &mut Vec<Layer>, x: &mut [u32]) {
        for turn in 0..3 {
            for l in 0..layers.len() {
                layers[l].apply(x);
                layers[l].gain += 1;
            }
            for layer in layers.iter().rev() {
                layer.apply(x);
            }
            for (l, layer) in layers.iter_mut().enumerate() {
                layer.cache[turn] = l as u32;
                layer.apply(x);
            }
            let last = &layers[LAYERS - 1];
            last.apply(x);
            layers[2].cache.push(7);
        }
    }
    let run = || {
        let (mut layers, mut x) = (layers(), ramp(77));
        run(&mut layers, &mut x);
        (layers, x)
    };
    assert_eq!(moved(&["apply"], run), [(LAYERS as u64 + 2) * SIZE, SIZE]);
}

#[test]
fn an_item_and_the_sequence_that_holds_it_agree() {
    #[accel::kernels]
    fn run(layers: &mut Vec<Layer>) -> Vec<u32> {
        let mut seen = Vec::new();
        for turn in 0..3 {
            for l in 0..layers.len() {
                layers[l].gain = layers[l].gain.wrapping_mul(3) ^ layers[l].inline[turn];
            }
            layers[turn].learn();
            seen.push(layers[turn].inline[3] ^ layers[turn + 1].gain);
            for layer in layers.iter_mut().take(4) {
                step(&layer.weights, &mut layer.cache);
                // Keeps this loop on the host.
                std::thread::yield_now();
                layer.learn();
            }
            layers[1].cache[5] = layers[2].cache[6];
            for l in 0..layers.len() {
                for i in 0..N {
                    layers[l].cache[i] ^= layers[l].gain ^ layers[l].inline[i % 40];
                }
            }
            seen.push(checksum(&layers[1].cache));
            bump(&mut layers[3].cache);
            layers.swap(0, 3);
            let Layer { weights, cache, .. } = &mut layers[0];
            bump(weights);
            std::mem::swap(weights, cache);
            bump(&mut layers[1].cache);
            layers[2].cache = ramp(turn as u32);
        }
        seen
    }
    moved(&["run", "learn", "step", "bump"], || {
        let mut layers = layers();
        (run(&mut layers), layers)
    });
}

#[test]
fn a_row_and_its_table_agree() {
    #[accel::kernels]
    fn renew(row: &mut Vec<u32>) {
        *row = row.iter().map(|x| x ^ 9).collect();
    }
    #[accel::kernels]
    fn run(table: &mut [[u32; 50]], rows: &mut [Vec<u32>]) -> Vec<u32> {
        let mut seen = Vec::new();
        for turn in 0..3 {
            for y in 0..table.len() {
                for x in 0..50 {
                    table[y][x] = table[y][x].wrapping_mul(5) ^ rows[y][x];
                }
            }
            let row = &mut table[turn];
            row[4] = 1;
            bump(row);
            for (row, other) in table.iter_mut().zip(rows.iter_mut()).skip(turn) {
                step(row, &mut other[..50]);
                std::thread::yield_now();
                other[2] ^= row[3];
            }
            renew(&mut rows[turn]);
            seen.extend([table[turn][7], rows[5][1], checksum(table.as_flattened())]);
        }
        seen
    }
    moved(&["run", "step", "renew"], || {
        let (mut table, mut rows) = ([[3; 50]; 6], (0..6).map(ramp).collect::<Vec<_>>());
        (run(&mut table, &mut rows), table, rows)
    });
}

#[derive(Debug, PartialEq)]
struct Level {
    now: Vec<u32>,
    spare: Vec<u32>,
    turns: u32,
}

fn levels() -> Vec<Level> {
    (0..3).map(|seed| Level { now: ramp(seed), spare: ramp(9), turns: seed }).collect()
}

#[accel::kernels]
fn smooth(level: &mut Level) {
    level.turns += 1;
    step(&level.now, &mut level.spare);
    std::mem::swap(&mut level.now, &mut level.spare);
}

#[test]
fn levels_stay_through_swaps_and_every_way_to_split_them() {
    #[accel::kernels]
    fn cycle(levels: &mut [Level]) {
        let Some((fine, rest)) = levels.split_first_mut() else { return };
        smooth(fine);
        if let Some(coarse) = rest.first_mut() {
            step(&fine.now, &mut coarse.now);
        }
        match rest {
            [] => {}
            [only] => smooth(only),
            [others @ .., last] => {
                smooth(last);
                cycle(others);
            }
        }
    }
    #[accel::kernels]
    fn solve(levels: &mut [Level]) -> Vec<u32> {
        let mut seen = Vec::new();
        for turn in 0..6 {
            cycle(levels);
            let (finer, coarser) = levels.split_at_mut(1);
            smooth(&mut finer[0]);
            smooth(coarser.last_mut().unwrap());
            seen.push(levels[turn % 3].now.iter().fold(0, |sum, value| sum ^ value));
        }
        seen
    }
    let [up, down] = moved(&["solve", "step"], || {
        let mut levels = levels();
        (solve(&mut levels), levels)
    });
    assert!(up == 2 * SIZE && down < 7 * SIZE, "{up} {down}");
}

#[test]
fn swapped_items_agree_with_the_host_and_with_their_table() {
    #[accel::kernels]
    fn run(levels: &mut [Level]) -> Vec<u32> {
        let mut seen = Vec::new();
        for turn in 0..3 {
            for l in 0..levels.len() {
                for i in 0..N {
                    levels[l].now[i] ^= levels[l].spare[i].rotate_left(levels[l].turns);
                }
                levels[l].turns += 2;
            }
            if let [first, ..] = levels {
                seen.push(first.turns);
            }
            smooth(&mut levels[turn]);
            seen.push(levels[turn].now[5]);
            let mut own = ramp(turn as u32);
            bump(&mut own);
            let level = &mut levels[1];
            std::mem::swap(&mut level.now, &mut own);
            bump(&mut own);
            levels[2].now.iter_mut().zip(&own).for_each(|(to, from)| *to ^= from);
            seen.push(levels[1].now[7] ^ own[3]);
        }
        seen
    }
    moved(&["run", "step", "bump"], || {
        let mut levels = levels();
        (run(&mut levels), levels)
    });
}
