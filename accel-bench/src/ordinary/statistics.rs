//! Statistics.

use std::f32::consts::TAU;

use accel::Array;

use super::case::{Kernel, case, integer, integers, tabulate, uniform, zeros};
use crate::data::noise;

pub const KERNELS: [Kernel; 20] = [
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
    Kernel {
        name: "bootstrap",
        case: |size| {
            let (n, replicates) = size.pick((48_842, 1000), (83, 9));
            let (sample, draws) = (uniform(1, -1.0..1.0, n), integers(2, n, n * replicates));
            case(zeros(replicates), move |t| bootstrap(&sample, &draws, t))
        },
    },
    Kernel {
        name: "logistic_gradient",
        case: |size| {
            let (rows, features) = size.pick((1_700_000, 28), (101, 6));
            let (x, beta) =
                (uniform(1, -1.0..1.0, rows * features), uniform(2, -0.5..0.5, features));
            let (y, mut residuals) = (tabulate(rows, |i| integer(3, 2, i) as f32), zeros(rows));
            case(zeros(features), move |gradient| {
                logistic_gradient(&x, &y, &beta, &mut residuals, gradient)
            })
        },
    },
    Kernel {
        name: "rolling_deviation",
        case: |size| {
            let (series, days, window) = size.pick((5000, 3780, 21), (4, 37, 5));
            let returns = uniform(1, -1.0..1.0, series * days);
            case(zeros(series * (days - window + 1)), move |out| {
                rolling_deviation(&returns, out, days, window)
            })
        },
    },
    Kernel {
        name: "max_drawdown",
        case: |size| {
            let (paths, days) = size.pick((200_000, 252), (19, 23));
            let returns = uniform(1, -0.03125..0.03125, paths * days);
            case(zeros(paths), move |worst| max_drawdown(&returns, worst, days))
        },
    },
    Kernel {
        name: "welch_tests",
        case: |size| {
            let (genes, samples) = size.pick((20_531, 2500), (13, 41));
            let levels = tabulate(genes * samples, |i| {
                if integer(2, 20, i) == 0 { f32::NAN } else { noise(1, i) }
            });
            let groups = integers(3, 2, samples);
            case(zeros(genes), move |t| welch_tests(&levels, &groups, t))
        },
    },
    Kernel {
        name: "kendall_tau",
        case: |size| {
            let (variables, n) = size.pick((120, 2000), (7, 33));
            let table =
                tabulate(variables * n, |i| noise(1, i) + noise(2, i % n) * noise(3, i / n));
            let response = uniform(2, -1.0..1.0, n);
            case(zeros(variables), move |taus| kendall_tau(&table, &response, taus))
        },
    },
    Kernel {
        name: "hidden_markov",
        case: |size| {
            let (sequences, length, states, symbols) =
                size.pick((50_000, 96, 12, 40), (11, 16, 3, 5));
            let (transitions, emissions) =
                (stochastic(1, states, states), stochastic(2, states, symbols));
            let observed = integers(3, symbols, sequences * length);
            let (mut alpha, mut next) = (zeros(sequences * states), zeros(sequences * states));
            case(zeros(sequences), move |out| {
                hidden_markov(&transitions, &emissions, &observed, &mut alpha, &mut next, out)
            })
        },
    },
    Kernel {
        name: "cox_likelihood",
        case: |size| {
            let (subjects, covariates) = size.pick((3_000_000, 20), (157, 5));
            let (x, beta) =
                (uniform(1, -1.0..1.0, subjects * covariates), uniform(2, -0.5..0.5, covariates));
            let (events, mut scores) = (integers(3, 2, subjects), zeros(subjects));
            case(zeros(subjects), move |terms| {
                cox_likelihood(&x, &beta, &events, &mut scores, terms)
            })
        },
    },
    Kernel {
        name: "gaussian_mixture",
        case: |size| {
            let (rows, dimensions, components) = size.pick((900_000, 13, 10), (97, 4, 3));
            let x = uniform(1, -2.0..2.0, rows * dimensions);
            let mixture = Mixture {
                weights: uniform(2, 0.5..1.5, components),
                means: uniform(3, -1.0..1.0, components * dimensions),
                variances: uniform(4, 2.0..4.0, components * dimensions),
            };
            let (mut shares, mut weights) = (zeros(rows * components), zeros(components));
            let mut variances = zeros(components * dimensions);
            case(zeros(components * dimensions), move |means| {
                gaussian_mixture(&x, &mixture, &mut shares, &mut weights, &mut variances, means)
            })
        },
    },
    Kernel {
        name: "holt_winters",
        case: |size| {
            let (series, months, period) = size.pick((400_000, 120, 12), (9, 20, 4));
            let sales = uniform(1, 0.0..2.0, series * months);
            case(zeros(series * period), move |forecasts| {
                holt_winters(&sales, forecasts, period, [0.3, 0.05, 0.2])
            })
        },
    },
    Kernel {
        name: "quantile_bins",
        case: |size| {
            let (features, rows, bins) = size.pick((28, 1_500_000, 256), (5, 67, 16));
            let table = uniform(1, -1.0..1.0, features * rows);
            let cuts = tabulate(features * (bins - 1), |i| {
                ((i % (bins - 1) + 1) as f32 + 0.25 * noise(2, i)) * (2.0 / bins as f32) - 1.0
            });
            case(vec![0; table.len()].into(), move |codes| {
                quantile_bins(&table, &cuts, codes, rows, bins)
            })
        },
    },
    Kernel {
        name: "chi_squared",
        case: |size| {
            let (variants, subjects) = size.pick((25_000, 5008), (17, 83));
            let genotypes = tabulate(variants * subjects, |i| integer(1, 2, i) + integer(2, 2, i));
            let status = integers(3, 2, subjects);
            case(zeros(variants), move |statistics| chi_squared(&genotypes, &status, statistics))
        },
    },
    Kernel {
        name: "column_summary",
        case: |size| {
            let (rows, columns) = size.pick((515_345, 90), (73, 6));
            let table = tabulate(rows * columns, |i| {
                noise(1, i).powi(2) + noise(2, i) * noise(3, i % columns)
            });
            case(zeros(columns * 6), move |summary| column_summary(&table, summary, columns))
        },
    },
    Kernel {
        name: "kalman_filter",
        case: |size| {
            let (series, length) = size.pick((145_063, 200), (9, 16));
            let observed = tabulate(series * length, |i| {
                if integer(2, 20, i) == 0 { f32::NAN } else { noise(1, i) + noise(3, i / length) }
            });
            case(zeros(observed.len()), move |levels| {
                kalman_filter(&observed, levels, length, (0.05, 0.001), 0.3)
            })
        },
    },
    Kernel {
        name: "mahalanobis",
        case: |size| {
            let (rows, p) = size.pick((2_000_000, 30), (59, 5));
            let (x, centre) = (uniform(1, -2.0..2.0, rows * p), uniform(2, -0.5..0.5, p));
            let precision =
                tabulate(p * p, |i| noise(3, i / p) * noise(3, i % p) + f32::from(i / p == i % p));
            case(zeros(rows), move |distances| mahalanobis(&x, &centre, &precision, distances))
        },
    },
    Kernel {
        name: "silhouette",
        case: |size| {
            let (n, p, clusters) = size.pick((10_992, 16, 10), (61, 4, 3));
            let labels = integers(1, clusters, n);
            let x = tabulate(n * p, |i| {
                noise(2, i) + 2.0 * noise(3, labels[i / p] as usize * p + i % p)
            });
            let (mut sizes, mut sums) = (Array::from(vec![0; clusters]), zeros(n * clusters));
            case(zeros(n), move |widths| silhouette(&x, &labels, &mut sizes, &mut sums, widths))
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

/// The t statistic of each resample.
#[accel::kernels]
fn bootstrap(sample: &Array<f32>, draws: &Array<u32>, t: &mut Array<f32>) {
    let n = sample.len() as f32;
    for (statistic, resample) in t.iter_mut().zip(draws.chunks(sample.len())) {
        let (sum, squares) = resample
            .iter()
            .map(|&i| sample[i as usize])
            .fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
        let mean = sum / n;
        *statistic = mean / ((squares / n - mean * mean) / (n - 1.0)).sqrt();
    }
}

#[accel::kernels]
fn logistic_gradient(
    x: &Array<f32>,
    y: &Array<f32>,
    beta: &Array<f32>,
    residuals: &mut Array<f32>,
    gradient: &mut Array<f32>,
) {
    let (n, p) = (y.len(), beta.len());
    for i in 0..n {
        let score: f32 = x[i * p..(i + 1) * p].iter().zip(beta.iter()).map(|(a, b)| a * b).sum();
        residuals[i] = 1.0 / (1.0 + (-score).exp()) - y[i];
    }
    for j in 0..p {
        let mut sum = 0.0;
        for i in 0..n {
            sum += residuals[i] * x[i * p + j];
        }
        gradient[j] = sum / n as f32;
    }
}

/// The standard deviation in each window of each series.
#[accel::kernels]
fn rolling_deviation(returns: &Array<f32>, out: &mut Array<f32>, days: usize, window: usize) {
    for (series, deviations) in
        returns.chunks_exact(days).zip(out.chunks_exact_mut(days - window + 1))
    {
        for (recent, deviation) in series.windows(window).zip(deviations) {
            let mean = recent.iter().sum::<f32>() / window as f32;
            let squares: f32 = recent.iter().map(|r| (r - mean).powi(2)).sum();
            *deviation = (squares / (window - 1) as f32).sqrt();
        }
    }
}

/// The deepest fall from a peak on each path of log returns.
#[accel::kernels]
fn max_drawdown(returns: &Array<f32>, worst: &mut Array<f32>, days: usize) {
    for path in 0..worst.len() {
        let (mut level, mut peak, mut deepest) = (0.0f32, 0.0f32, 0.0f32);
        for r in &returns[path * days..(path + 1) * days] {
            level += r;
            peak = peak.max(level);
            deepest = deepest.max(peak - level);
        }
        worst[path] = 1.0 - (-deepest).exp();
    }
}

/// The count, the mean and the sample variance of one group's values. NaN marks a missing value.
fn describe(values: &[f32], groups: &[u32], group: u32) -> (f32, f32, f32) {
    let (mut n, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for (&value, &label) in values.iter().zip(groups) {
        if label == group && !value.is_nan() {
            n += 1.0;
            sum += value;
            squares += value * value;
        }
    }
    (n, sum / n, (squares - sum * sum / n) / (n - 1.0))
}

/// Welch's t statistic of each gene, between the samples of group 1 and those of group 0.
#[accel::kernels]
fn welch_tests(levels: &Array<f32>, groups: &Array<u32>, t: &mut Array<f32>) {
    for (gene, row) in levels.chunks_exact(groups.len()).enumerate() {
        let (n0, mean0, variance0) = describe(row, groups, 0);
        let (n1, mean1, variance1) = describe(row, groups, 1);
        t[gene] = (mean1 - mean0) / (variance0 / n0 + variance1 / n1).sqrt();
    }
}

/// Kendall's tau-a between each row of `table` and the response.
#[accel::kernels]
fn kendall_tau(table: &Array<f32>, y: &Array<f32>, taus: &mut Array<f32>) {
    let n = y.len();
    for (tau, x) in taus.iter_mut().zip(table.chunks(n)) {
        let (mut concordant, mut discordant) = (0, 0);
        for i in 1..n {
            for j in 0..i {
                let product = (x[i] - x[j]) * (y[i] - y[j]);
                if product > 0.0 {
                    concordant += 1;
                } else if product < 0.0 {
                    discordant += 1;
                }
            }
        }
        *tau = (concordant - discordant) as f32 / (n * (n - 1) / 2) as f32;
    }
}

/// A random matrix whose rows sum to 1.
fn stochastic(seed: u32, rows: usize, columns: usize) -> Array<f32> {
    let weight = |i: usize| noise(seed, i).powi(2) + 0.01;
    tabulate(rows * columns, |i| {
        let first = i - i % columns;
        weight(i) / (first..first + columns).map(weight).sum::<f32>()
    })
}

/// The log-likelihood of each sequence by the scaled forward algorithm, from a uniform state before its first symbol.
#[accel::kernels]
fn hidden_markov(
    transitions: &Array<f32>,
    emissions: &Array<f32>,
    observed: &Array<u32>,
    alpha: &mut Array<f32>,
    next: &mut Array<f32>,
    out: &mut Array<f32>,
) {
    let (length, states) = (observed.len() / out.len(), alpha.len() / out.len());
    let symbols = emissions.len() / states;
    for (s, sequence) in observed.chunks_exact(length).enumerate() {
        let alpha = &mut alpha[s * states..(s + 1) * states];
        let next = &mut next[s * states..(s + 1) * states];
        alpha.fill(1.0 / states as f32);
        let mut log_likelihood = 0.0;
        for &symbol in sequence {
            for j in 0..states {
                let prior: f32 = (0..states).map(|i| alpha[i] * transitions[i * states + j]).sum();
                next[j] = prior * emissions[j * symbols + symbol as usize];
            }
            let evidence: f32 = next.iter().sum();
            for (belief, joint) in alpha.iter_mut().zip(next.iter()) {
                *belief = joint / evidence;
            }
            log_likelihood += evidence.ln();
        }
        out[s] = log_likelihood;
    }
}

/// Each subject's term of Cox's partial log-likelihood. The longest survivors come first, and no times tie.
#[accel::kernels]
fn cox_likelihood(
    x: &Array<f32>,
    beta: &Array<f32>,
    events: &Array<u32>,
    scores: &mut Array<f32>,
    terms: &mut Array<f32>,
) {
    for (score, subject) in scores.iter_mut().zip(x.chunks_exact(beta.len())) {
        *score = subject.iter().zip(beta.iter()).fold(0.0, |sum, (value, b)| sum + value * b);
    }
    let mut at_risk = 0.0;
    for (i, &score) in scores.iter().enumerate() {
        at_risk += score.exp();
        terms[i] = if events[i] == 1 { score - at_risk.ln() } else { 0.0 };
    }
}

/// Gaussians with diagonal covariances. The weights need not sum to 1.
struct Mixture {
    weights: Array<f32>,
    means: Array<f32>,
    variances: Array<f32>,
}

/// One step of expectation-maximisation from `old`. `shares` gets each row's responsibilities.
#[accel::kernels]
fn gaussian_mixture(
    x: &Array<f32>,
    old: &Mixture,
    shares: &mut Array<f32>,
    weights: &mut Array<f32>,
    variances: &mut Array<f32>,
    means: &mut Array<f32>,
) {
    let k = weights.len();
    let p = means.len() / k;
    let n = x.len() / p;
    // Until the last loop, `weights` holds the part of each log-density that all rows share.
    for (c, spread) in old.variances.chunks_exact(p).enumerate() {
        weights[c] = old.weights[c].ln() - 0.5 * spread.iter().map(|v| v.ln()).sum::<f32>();
    }
    for (point, row) in x.chunks_exact(p).zip(shares.chunks_exact_mut(k)) {
        for (c, share) in row.iter_mut().enumerate() {
            let distance: f32 = (0..p)
                .map(|j| (point[j] - old.means[c * p + j]).powi(2) / old.variances[c * p + j])
                .sum();
            *share = weights[c] - 0.5 * distance;
        }
        let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let evidence = top + row.iter().map(|log| (log - top).exp()).sum::<f32>().ln();
        row.iter_mut().for_each(|share| *share = (*share - evidence).exp());
    }
    weights.fill(0.0);
    means.fill(0.0);
    variances.fill(0.0);
    for i in 0..n {
        for c in 0..k {
            let share = shares[i * k + c];
            weights[c] += share;
            for j in 0..p {
                means[c * p + j] += share * x[i * p + j];
                variances[c * p + j] += share * x[i * p + j] * x[i * p + j];
            }
        }
    }
    for c in 0..k {
        for j in c * p..(c + 1) * p {
            means[j] /= weights[c];
            variances[j] = variances[j] / weights[c] - means[j] * means[j];
        }
        weights[c] /= n as f32;
    }
}

/// Additive seasonal smoothing of each series, and its forecast for the next period. A series has whole periods.
#[accel::kernels]
fn holt_winters(sales: &Array<f32>, forecasts: &mut Array<f32>, period: usize, rates: [f32; 3]) {
    let [alpha, beta, gamma] = rates;
    let length = sales.len() / (forecasts.len() / period);
    for (series, seasons) in sales.chunks(length).zip(forecasts.chunks_mut(period)) {
        let mut level = series[..period].iter().sum::<f32>() / period as f32;
        let mut trend = 0.0;
        for (season, y) in seasons.iter_mut().zip(series) {
            *season = y - level;
        }
        for (t, y) in series.iter().enumerate().skip(period) {
            let error = y - (level + trend + seasons[t % period]);
            level += trend + alpha * error;
            trend += beta * error;
            seasons[t % period] += gamma * error;
        }
        for (ahead, season) in seasons.iter_mut().enumerate() {
            *season += level + (ahead + 1) as f32 * trend;
        }
    }
}

/// Codes each value by its bin among its feature's sorted cuts, as gradient boosting does first. The layout is feature, row.
#[accel::kernels]
fn quantile_bins(
    table: &Array<f32>,
    cuts: &Array<f32>,
    codes: &mut Array<i32>,
    rows: usize,
    bins: usize,
) {
    for (feature, edges) in cuts.chunks_exact(bins - 1).enumerate() {
        for i in feature * rows..(feature + 1) * rows {
            codes[i] = edges.partition_point(|&edge| edge <= table[i]) as i32;
        }
    }
}

/// Pearson's test of association between each variant's three genotypes and being a case or a control.
#[accel::kernels]
fn chi_squared(genotypes: &Array<u32>, status: &Array<u32>, statistics: &mut Array<f32>) {
    let n = status.len();
    for (statistic, variant) in statistics.iter_mut().zip(genotypes.chunks_exact(n)) {
        let mut table = [[0u32; 3]; 2];
        for (&genotype, &group) in variant.iter().zip(status.iter()) {
            table[group as usize][genotype as usize] += 1;
        }
        *statistic = 0.0;
        for row in &table {
            let in_group: u32 = row.iter().sum();
            for (g, &observed) in row.iter().enumerate() {
                let expected = in_group as f32 * (table[0][g] + table[1][g]) as f32 / n as f32;
                if expected > 0.0 {
                    *statistic += (observed as f32 - expected).powi(2) / expected;
                }
            }
        }
    }
}

/// Each column's minimum, maximum, mean, standard deviation, skewness and excess kurtosis.
#[accel::kernels]
fn column_summary(table: &Array<f32>, summary: &mut Array<f32>, columns: usize) {
    let n = (table.len() / columns) as f32;
    for (j, out) in summary.chunks_exact_mut(6).enumerate() {
        let (mut least, mut most, mut sum) = (f32::INFINITY, f32::NEG_INFINITY, 0.0);
        for row in table.chunks_exact(columns) {
            least = least.min(row[j]);
            most = most.max(row[j]);
            sum += row[j];
        }
        let mean = sum / n;
        let (mut m2, mut m3, mut m4) = (0.0, 0.0, 0.0);
        for row in table.chunks_exact(columns) {
            let d = row[j] - mean;
            m2 += d * d;
            m3 += d * d * d;
            m4 += d * d * d * d;
        }
        let variance = m2 / n;
        out[0] = least;
        out[1] = most;
        out[2] = mean;
        out[3] = variance.sqrt();
        out[4] = m3 / n / variance.powf(1.5);
        out[5] = m4 / n / (variance * variance) - 3.0;
    }
}

/// The filtered level of each series under a local linear trend. NaN marks a missing value.
///
/// `drift` has the variances of the level's and the slope's disturbances, and `error` that of an observation.
#[accel::kernels]
fn kalman_filter(
    observed: &Array<f32>,
    levels: &mut Array<f32>,
    length: usize,
    drift: (f32, f32),
    error: f32,
) {
    for (series, filtered) in observed.chunks(length).zip(levels.chunks_mut(length)) {
        let (mut level, mut slope) = (0.0, 0.0);
        let (mut p00, mut p01, mut p11) = (1.0, 0.0, 1.0);
        for (&y, estimate) in series.iter().zip(filtered) {
            level += slope;
            p00 += 2.0 * p01 + p11 + drift.0;
            p01 += p11;
            p11 += drift.1;
            if !y.is_nan() {
                let innovation = y - level;
                let (k0, k1) = (p00 / (p00 + error), p01 / (p00 + error));
                level += k0 * innovation;
                slope += k1 * innovation;
                p11 -= k1 * p01;
                p01 *= 1.0 - k0;
                p00 *= 1.0 - k0;
            }
            *estimate = level;
        }
    }
}

/// Each row's distance from `centre`, given the inverse of the covariance matrix.
#[accel::kernels]
fn mahalanobis(
    x: &Array<f32>,
    centre: &Array<f32>,
    precision: &Array<f32>,
    distances: &mut Array<f32>,
) {
    let p = centre.len();
    for (i, row) in x.chunks_exact(p).enumerate() {
        let mut form = 0.0;
        for a in 0..p {
            let weighted: f32 = (0..p).map(|b| precision[a * p + b] * (row[b] - centre[b])).sum();
            form += (row[a] - centre[a]) * weighted;
        }
        distances[i] = form.sqrt();
    }
}

fn euclidean(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

/// The silhouette width of each point. Every cluster has at least two.
#[accel::kernels]
fn silhouette(
    x: &Array<f32>,
    labels: &Array<u32>,
    sizes: &mut Array<u32>,
    sums: &mut Array<f32>,
    widths: &mut Array<f32>,
) {
    let (p, clusters) = (x.len() / labels.len(), sizes.len());
    sizes.fill(0);
    for &label in labels.iter() {
        sizes[label as usize] += 1;
    }
    for (i, by_cluster) in sums.chunks_exact_mut(clusters).enumerate() {
        let point = &x[i * p..(i + 1) * p];
        by_cluster.fill(0.0);
        for (other, &label) in x.chunks_exact(p).zip(labels.iter()) {
            by_cluster[label as usize] += euclidean(point, other);
        }
        let own = labels[i] as usize;
        let within = by_cluster[own] / (sizes[own] - 1) as f32;
        let nearest = (0..clusters)
            .filter(|&c| c != own)
            .map(|c| by_cluster[c] / sizes[c] as f32)
            .fold(f32::INFINITY, f32::min);
        widths[i] = (nearest - within) / nearest.max(within);
    }
}
