//! Statistics.

use std::f32::consts::TAU;

use accel::Array;

use super::case::{Kernel, case, integers, tabulate, uniform, zeros};
use crate::data::noise;

pub const KERNELS: [Kernel; 4] = [
    Kernel {
        name: "covariance",
        case: |size| {
            let (rows, columns) = size.pick((581_012, 54), (61, 7));
            // A term that a row's entries share makes the columns correlate.
            let table = tabulate(rows * columns, |i| {
                noise(1, i) + noise(2, i / columns) * noise(3, i % columns) + 0.5
            });
            let mut means = zeros(columns);
            case(zeros(columns * columns), move |matrix| covariance(&table, &mut means, matrix))
        },
    },
    Kernel {
        name: "group_means",
        case: |size| {
            let (rows, groups) = size.pick((25_000_000, 3143), (300, 11));
            let (keys, values) = (integers(1, groups, rows), uniform(2, -1.0..1.0, rows));
            let mut counts = Array::from(vec![0; groups]);
            case(zeros(groups), move |means| group_means(&keys, &values, &mut counts, means))
        },
    },
    Kernel {
        name: "kernel_density",
        case: |size| {
            let (count, points) = size.pick((500_000, 1001), (211, 21));
            let samples = tabulate(count, |i| noise(1, i) + noise(2, i));
            let grid = tabulate(points, |i| 4.0 * i as f32 / (points - 1) as f32 - 2.0);
            case(zeros(points), move |density| kernel_density(&samples, &grid, density, 0.05))
        },
    },
    Kernel {
        name: "autocorrelation",
        case: |size| {
            let (length, lags) = size.pick((3_155_760, 168), (401, 13));
            let series = tabulate(length, |t| noise(1, t) + noise(2, t / 100) + 0.5);
            case(zeros(lags), move |by_lag| autocorrelation(&series, by_lag))
        },
    },
];

/// The sample covariance of the columns of a tall table.
#[accel::kernels]
fn covariance(table: &Array<f32>, means: &mut Array<f32>, matrix: &mut Array<f32>) {
    let columns = means.len();
    let rows = table.len() / columns;
    for (j, mean) in means.iter_mut().enumerate() {
        *mean = (0..rows).map(|i| table[i * columns + j]).sum::<f32>() / rows as f32;
    }
    matrix.fill(0.0);
    for row in table.chunks_exact(columns) {
        for a in 0..columns {
            for b in 0..columns {
                matrix[a * columns + b] += (row[a] - means[a]) * (row[b] - means[b]);
            }
        }
    }
    for entry in matrix.iter_mut() {
        *entry /= (rows - 1) as f32;
    }
}

/// The mean of the values that have each key.
#[accel::kernels]
fn group_means(
    keys: &Array<u32>,
    values: &Array<f32>,
    counts: &mut Array<u32>,
    means: &mut Array<f32>,
) {
    counts.fill(0);
    means.fill(0.0);
    for (&key, &value) in keys.iter().zip(values.iter()) {
        counts[key as usize] += 1;
        means[key as usize] += value;
    }
    for (mean, &count) in means.iter_mut().zip(counts.iter()) {
        if count > 0 {
            *mean /= count as f32;
        }
    }
}

/// A Gaussian estimate of the samples' density, at each point of `grid`.
#[accel::kernels]
fn kernel_density(
    samples: &Array<f32>,
    grid: &Array<f32>,
    density: &mut Array<f32>,
    bandwidth: f32,
) {
    let norm = 1.0 / (samples.len() as f32 * bandwidth * TAU.sqrt());
    density.iter_mut().zip(grid.iter()).for_each(|(estimate, x)| {
        let distances = samples.iter().map(|sample| (x - sample) / bandwidth);
        *estimate = norm * distances.map(|z| (-0.5 * z * z).exp()).sum::<f32>();
    });
}

/// The correlation of a series with itself, at lags from 0.
#[accel::kernels]
fn autocorrelation(series: &Array<f32>, by_lag: &mut Array<f32>) {
    let n = series.len();
    let mean = series.iter().sum::<f32>() / n as f32;
    let squares: f32 = series.iter().map(|x| (x - mean).powi(2)).sum();
    for lag in 0..by_lag.len() {
        let mut sum = 0.0;
        for t in lag..n {
            sum += (series[t] - mean) * (series[t - lag] - mean);
        }
        by_lag[lag] = sum / squares;
    }
}
