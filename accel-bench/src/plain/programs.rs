//! The programs. The build script makes a copy of this file that has no attributes.

use std::hint::black_box;

use super::Kind::{AsWritten, Helper, Indexing, ShortKernel, SmallCall};
use super::Program;

pub const ALL: &[Program] = &[
    (AsWritten, "recurrence", || repeat(100, 1 << 14, recurrence)),
    (AsWritten, "`seq` map", || repeat(1000, 1 << 12, held_map)),
    (AsWritten, "`seq` product, after a kernel", || {
        repeat(10, 96 * 96, |y, x| held_product(y, x, 96))
    }),
    (AsWritten, "insertion sort", || repeat(4, 1500, insertion_sort)),
    (AsWritten, "knapsack, in a new `Vec`", || knapsack(&numbers(40), black_box(100_000)).into()),
    (ShortKernel, "steps of a small state", || {
        repeat(1, 8, |y, x| steps(y, x, black_box(1_000_000)))
    }),
    (ShortKernel, "ragged rows in order", || {
        repeat(10, 1 << 16, |y, x| substitute(y, x, black_box(3)))
    }),
    (ShortKernel, "`sum` in a `while`", || repeat(1, 6, |y, x| iterate(y, x, black_box(500_000)))),
    (ShortKernel, "fields of `self`", || Filter::new(black_box(4)).run(&floats(1 << 19)).into()),
    (ShortKernel, "beside a running value", || {
        repeat(30, 1 << 15, |y, x| envelope(y, x, black_box(4)))
    }),
    (ShortKernel, "in a closure", || repeat(30, 1 << 15, |y, x| in_closure(y, x, black_box(4)))),
    (ShortKernel, "beside a macro", || {
        repeat(30, 1 << 15, |y, x| beside_macro(y, x, black_box(4)))
    }),
    (Indexing, "a walk after a map", || walk(&numbers(1 << 15), black_box(1_000_000)).into()),
    (Indexing, "a rare kernel in the loop", || {
        count(&numbers(1 << 15), black_box(2_000_000)).into()
    }),
    (Indexing, "a search with a stack", || flood(black_box(512)).into()),
    (Helper, "one element", || repeat(30, 1 << 15, smooth)),
    (Helper, "a short `dot`", || repeat(30, 1 << 15, |y, x| correlate(y, x, black_box(4)))),
    (Helper, "methods", || Filter::new(black_box(4)).run_in_parts(&floats(1 << 19)).into()),
    (Helper, "a sparse row", || repeat(30, 1 << 15, |y, x| Sparse::new(x).relax(y))),
    (Helper, "scalars", || mix_all(&mut numbers(1 << 20)).into()),
    (SmallCall, "`axpy` of 8", || repeat(1_000_000, 8, |y, x| axpy(y, x, 1e-6))),
    (SmallCall, "`axpy` of 64", || repeat(500_000, 64, |y, x| axpy(y, x, 1e-6))),
    (SmallCall, "`dot` of 16", || repeat(500_000, 16, |y, x| y[0] = dot(x, x))),
    (SmallCall, "a product of 3 by 3", || repeat(300_000, 9, |y, x| product(y, x, black_box(3)))),
    (SmallCall, "a generic `max` of 8", || repeat(500_000, 8, |y, x| y[0] = largest(x, 0.0))),
    (SmallCall, "three loops over 8", || repeat(300_000, 8, normalise)),
];

fn numbers(count: usize) -> Vec<u32> {
    (0..black_box(count) as u32).map(|i| i.wrapping_mul(2_654_435_761) >> 12).collect()
}

fn floats(count: usize) -> Vec<f32> {
    numbers(count).into_iter().map(|number| (number % 64) as f32 / 64.0).collect()
}

fn repeat(times: usize, length: usize, work: impl Fn(&mut [f32], &[f32])) -> f64 {
    let (mut y, x) = (vec![0.5; black_box(length)], floats(length));
    for _ in 0..times {
        work(black_box(&mut y), black_box(&x));
    }
    y.into_iter().map(f64::from).sum()
}

#[accel::kernels]
fn recurrence(y: &mut [f32], x: &[f32]) {
    for i in 2..y.len() {
        y[i] = (0.25 * y[i - 2]).max(x[i] - x[i - 1]);
    }
}

#[accel::kernels]
fn held_map(y: &mut [f32], x: &[f32]) {
    #[accel(seq)]
    for i in 0..y.len() {
        y[i] = 0.5 * y[i] + x[i];
    }
}

#[accel::kernels]
fn held_product(c: &mut [f32], a: &[f32], n: usize) {
    for cell in c.iter_mut() {
        *cell *= 0.5;
    }
    #[accel(seq)]
    for i in 0..n {
        #[accel(seq)]
        for k in 0..n {
            #[accel(seq)]
            for j in 0..n {
                c[i * n + j] += a[i * n + k] * a[k * n + j];
            }
        }
    }
}

#[accel::kernels]
fn insertion_sort(y: &mut [f32], x: &[f32]) {
    y.copy_from_slice(x);
    for i in 1..y.len() {
        let (value, mut j) = (y[i], i);
        while j > 0 && y[j - 1] > value {
            y[j] = y[j - 1];
            j -= 1;
        }
        y[j] = value;
    }
}

#[accel::kernels]
fn knapsack(items: &[u32], room: usize) -> u32 {
    let mut best = vec![0u32; room + 1];
    for &item in items {
        let weight = item as usize % 5000 + 1;
        #[accel(seq)]
        for used in (weight..=room).rev() {
            best[used] = best[used].max(best[used - weight] + item % 97);
        }
    }
    best[room]
}

#[accel::kernels]
fn steps(y: &mut [f32], x: &[f32], count: usize) {
    #[accel(seq)]
    for _ in 0..count {
        for i in 0..y.len() {
            y[i] = 0.5 * y[i] + x[i];
        }
    }
}

#[accel::kernels]
fn substitute(y: &mut [f32], x: &[f32], most: usize) {
    for row in 8..y.len() {
        let mut sum = 0.0;
        for k in row - 4 - (row & most)..row - 4 {
            sum += x[k] * y[k];
        }
        y[row] = x[row] - 0.25 * sum;
    }
}

#[accel::kernels]
fn iterate(y: &mut [f32], x: &[f32], mut rest: usize) {
    while rest > 0 {
        let total: f32 = y.iter().zip(x).map(|(a, b)| a * b).sum();
        y[rest & 3] = 1.0 - 0.125 * total;
        rest -= 1;
    }
}

#[accel::kernels]
fn envelope(y: &mut [f32], x: &[f32], width: usize) {
    let mut level = 0.0;
    for i in width..y.len() {
        let mut sum = 0.0f32;
        for k in 0..width {
            sum += x[i - k];
        }
        level = sum.max(level - 0.25);
        y[i] = level;
    }
}

struct Filter {
    taps: Vec<f32>,
    state: Vec<f32>,
}

#[accel::kernels]
impl Filter {
    fn new(order: usize) -> Self {
        Self { taps: floats(order), state: vec![0.0; order] }
    }

    fn run(&mut self, signal: &[f32]) -> f32 {
        let mut out = 0.0;
        for &sample in signal {
            for (state, tap) in self.state.iter_mut().zip(&self.taps) {
                *state = *state * tap + sample;
            }
            out = self.state[0] - 0.5 * out;
        }
        out
    }

    fn feed(&mut self, sample: f32) {
        for i in 0..self.state.len() {
            self.state[i] = self.state[i] * self.taps[i] + sample;
        }
    }

    fn level(&self, tap: usize) -> f32 {
        self.state[tap]
    }

    fn run_in_parts(&mut self, signal: &[f32]) -> f32 {
        let mut out = 0.0;
        for &sample in signal {
            self.feed(sample);
            out = self.level(0) - 0.5 * out;
        }
        out
    }
}

#[accel::kernels]
fn walk(seeds: &[u32], count: usize) -> u32 {
    let n = seeds.len();
    let mut table = vec![0u32; n];
    for i in 0..n {
        table[i] = seeds[i] ^ 0x55;
    }
    let mut at = 0;
    for step in 0..count {
        at = (at + step) & (n - 1);
        table[at] = table[at].wrapping_add(seeds[step & (n - 1)]) ^ at as u32;
    }
    table[7]
}

#[accel::kernels]
fn count(keys: &[u32], events: usize) -> u32 {
    let mut counts = vec![0u32; 1 << 15];
    for event in 0..events {
        let key = keys[event & (keys.len() - 1)] as usize & 0x7fff;
        counts[key] += 1;
        if event % 100_000 == 0 {
            for value in counts.iter_mut() {
                *value /= 2;
            }
        }
    }
    counts[0]
}

#[accel::kernels]
fn flood(side: usize) -> u32 {
    let mut open = vec![0u32; side * side];
    for (i, cell) in open.iter_mut().enumerate() {
        *cell = u32::from(i % 7 != 3);
    }
    let (mut stack, mut filled) = (vec![0], 0);
    while let Some(at) = stack.pop() {
        for next in [at + 1, at + side] {
            if next < open.len() && open[next] == 1 {
                open[next] = 2;
                filled += 1;
                stack.push(next);
            }
        }
    }
    filled
}

#[accel::kernels]
fn clamped(x: &[f32], i: usize) -> f32 {
    x[i.min(x.len() - 1)]
}

#[accel::kernels]
fn smooth(y: &mut [f32], x: &[f32]) {
    let mut level = 0.0;
    for i in 0..y.len() {
        level = (clamped(x, i) + clamped(x, i + 1)).max(level - 0.25);
        y[i] = level;
    }
}

#[accel::kernels]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[accel::kernels]
fn correlate(y: &mut [f32], x: &[f32], width: usize) {
    let mut level = 0.0;
    for i in width..y.len() {
        level = dot(&x[i - width..i], &x[..width]).max(level - 0.25);
        y[i] = level;
    }
}

#[accel::kernels]
fn mix(a: u32, b: u32) -> u32 {
    a.rotate_left(5) ^ b
}

#[accel::kernels]
fn mix_all(words: &mut [u32]) -> u32 {
    let mut hash = 1;
    for word in words.iter_mut() {
        hash = mix(hash, *word).wrapping_add(hash);
        *word = hash;
    }
    hash
}

#[accel::kernels]
fn axpy(y: &mut [f32], x: &[f32], a: f32) {
    for i in 0..y.len() {
        y[i] += a * x[i];
    }
}

#[accel::kernels]
fn normalise(y: &mut [f32], x: &[f32]) {
    let n = y.len();
    for i in 0..n {
        y[i] += x[i];
    }
    let total: f32 = y.iter().sum();
    for value in y.iter_mut() {
        *value /= total;
    }
}

#[accel::kernels]
fn in_closure(y: &mut [f32], x: &[f32], width: usize) {
    let mut level = 0.0;
    (width..y.len()).for_each(|i| {
        let sum: f32 = x[i - width..i].iter().sum();
        level = sum - 0.5 * level;
        y[i] = level;
    });
}

macro_rules! require {
    ($condition:expr) => {
        if !$condition {
            return;
        }
    };
}

#[accel::kernels]
fn beside_macro(y: &mut [f32], x: &[f32], width: usize) {
    for i in width..y.len() {
        let mut sum = 0.0;
        for k in 0..width {
            sum += x[i - k];
        }
        require!(sum.is_finite());
        y[i] = sum - 0.5 * y[i - 1];
    }
}

struct Sparse<'v> {
    starts: Vec<usize>,
    values: &'v [f32],
}

#[accel::kernels]
impl<'v> Sparse<'v> {
    fn new(values: &'v [f32]) -> Self {
        Self { starts: (0..values.len()).step_by(5).collect(), values }
    }

    fn row(&self, row: usize, x: &[f32]) -> f32 {
        let mut sum = 0.0;
        for k in self.starts[row]..self.starts[row + 1] {
            sum += self.values[k] * x[k];
        }
        sum
    }

    fn relax(&self, x: &mut [f32]) {
        for row in 0..self.starts.len() - 1 {
            x[row] = 0.25 * self.row(row, x);
        }
    }
}

#[accel::kernels]
fn product(c: &mut [f32], a: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            c[i * n + j] = (0..n).map(|k| a[i * n + k] * a[k * n + j]).sum();
        }
    }
}

#[accel::kernels]
fn largest<T: Copy + PartialOrd>(values: &[T], mut best: T) -> T {
    for &value in values {
        if value > best {
            best = value;
        }
    }
    best
}
