//! Nests that are split, so that each product in them gets its tiles.

use crate::{filled, same_everywhere, whole};

const TILES: &str = "staged tiles";

#[test]
fn products_of_two_lengths_meet_in_one_result() {
    #[accel::kernels(strict)]
    fn gates(y: &mut [f32], [w, x, u, h]: [&[f32]; 4], [units, a, b]: [usize; 3]) {
        for (i, row) in y.chunks_exact_mut(units).enumerate() {
            for j in 0..units {
                let first: f32 = (0..a).map(|k| w[j * a + k] * x[i * a + k]).sum();
                row[j] -= 2.0 * first - (0..b).map(|k| u[j * b + k] * h[i * b + k]).sum::<f32>();
            }
        }
    }
    let [w, x, u, h] = [1, 2, 3, 4].map(|seed| whole(70 * 45, seed));
    let run = || filled(37 * 70, |y| gates(y, [&w, &x, &u, &h], [70, 19, 45]));
    same_everywhere("gates", TILES, run);
}

#[test]
fn a_row_goes_through_its_layers() {
    #[accel::kernels(strict)]
    fn layers(y: &mut [f32], hidden: &mut [f32], x: &[f32], w: &[f32], [a, b, c]: [usize; 3]) {
        for i in 0..x.len() / a {
            let (mut top, first) = (0f32, hidden[i * b]);
            for j in 0..b {
                let sum: f32 = (0..a).map(|k| x[i * a + k] * w[j * a + k]).sum();
                hidden[i * b + j] = sum % 16.0;
                top = top.max(sum);
            }
            for j in 0..c {
                let sum: f32 = (0..b).map(|k| hidden[i * b + k] * w[k * c + j]).sum();
                y[i * c + j] = sum - top + first;
            }
        }
    }
    let (x, w) = (whole(50 * 21, 1), whole(40 * 33, 2));
    same_everywhere("layers", TILES, || {
        let mut hidden = whole(50 * 40, 3);
        (filled(50 * 33, |y| layers(y, &mut hidden, &x, &w, [21, 40, 33])), hidden)
    });
}

#[test]
fn weights_and_biases_are_added_up_apart() {
    #[accel::kernels(strict)]
    fn backward(weights: &mut [f32], biases: &mut [f32], x: &[f32], d: &[f32], inputs: usize) {
        let outputs = biases.len();
        for n in 0..d.len() / outputs {
            for o in 0..outputs {
                biases[o] += d[n * outputs + o];
                for i in 0..inputs {
                    weights[o * inputs + i] += d[n * outputs + o] * x[n * inputs + i];
                }
            }
        }
    }
    let (x, d) = (whole(60 * 35, 1), whole(60 * 18, 2));
    let run = |x: &[f32]| {
        let mut biases = whole(18, 3);
        (filled(18 * 35, |weights| backward(weights, &mut biases, x, &d, 35)), biases)
    };
    same_everywhere("backward", TILES, || run(&x));

    let short = || std::panic::catch_unwind(|| run(&x[..99]));
    let panic = crate::support::observe(accel::Target::Gpu, short).0.unwrap_err();
    assert_eq!(
        *panic.downcast::<String>().unwrap(),
        "index out of bounds: the len is 99 but the index is 99"
    );
}
