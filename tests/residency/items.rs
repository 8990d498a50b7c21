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
