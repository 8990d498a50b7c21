//! Neighbouring loops in one kernel, and those that must stay apart.

use std::fmt::Debug;

use accel::Target;

use crate::support::{Counts, observe, same_on_all_targets};
use crate::{filled, whole};

/// What the GPU did, once all targets agree.
#[track_caller]
fn counts<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) -> Counts {
    same_on_all_targets(&[function], &run);
    observe(Target::Gpu, run).1.of(function)
}

#[accel::kernels(strict)]
fn update(x: &mut [f32], r: &mut [f32], p: &[f32]) -> f32 {
    for i in 0..x.len() {
        x[i] += 2.0 * p[i];
    }
    for (r, p) in r.iter_mut().zip(p) {
        *r -= p;
    }
    let mut most = f32::NEG_INFINITY;
    for i in 0..r.len() {
        most = most.max(r[i]);
    }
    let norm = r.iter().map(|r| r * r).sum::<f32>().sqrt();
    most + norm
}

#[test]
fn maps_and_reductions_are_one_launch_where_their_ranges_are_equal() {
    for (length, launches) in [(1000, 1), (999, 4)] {
        let run = || {
            let (mut x, mut r) = (whole(length, 1), whole(1000, 2));
            (update(&mut x, &mut r, &whole(1000, 3)), x, r)
        };
        assert_eq!(counts("update", run).runs.gpu, launches);
    }
}

#[test]
fn a_temporary_stays_in_registers() {
    #[accel::kernels(strict)]
    fn squares(x: &[f32], w: usize, h: usize) -> f32 {
        let mut gaps = vec![0.0; w * h];
        for y in 0..h {
            for k in 0..w {
                gaps[y * w + k] = x[y * w + k] - 3.0;
            }
        }
        let mut sum = 0.0;
        for y in 0..h {
            for k in 0..w {
                sum += gaps[y * w + k] * gaps[y * w + k];
            }
        }
        sum
    }
    let counts = counts("squares", || squares(&whole(30 * 17, 1), 30, 17));
    assert_eq!((counts.runs.gpu, counts.bytes_to_host), (1, 8));
}

#[test]
fn loops_that_need_all_of_the_one_before_stay_apart() {
    #[accel::kernels(strict)]
    fn apart(a: &mut [f32], b: &mut [f32], n: usize) {
        for i in 0..n {
            a[i] += 1.0;
        }
        for i in 0..n {
            b[i] = a[i + 1];
        }
        let mut sum = 0.0;
        for i in 0..n {
            sum += b[n - 1 - i];
        }
        for i in 0..n {
            b[i] -= sum;
        }
        let sum = 4.0;
        for i in 0..n {
            b[i] *= sum;
        }
    }
    let run = || filled(500, |b| apart(&mut whole(501, 1), b, 500));
    assert_eq!(counts("apart", run).runs.gpu, 5);
}

#[test]
fn a_borrow_may_end_between_the_loops() {
    #[accel::kernels(strict)]
    fn lend(a: &mut [f32], x: &[f32]) {
        let part = &mut a[1..];
        for i in 0..x.len() {
            part[i] += x[i];
        }
        for i in 0..x.len() {
            a[i] *= x[i];
        }
    }
    assert_eq!(counts("lend", || filled(301, |a| lend(a, &whole(300, 1)))).runs.gpu, 2);
}

#[test]
fn the_first_loop_ends_before_the_second_panics() {
    #[accel::kernels(strict)]
    fn short(a: &mut [f32], b: &[f32]) {
        for i in 0..a.len() {
            a[i] = 1.0;
        }
        for i in 0..a.len() {
            a[i] += b[i];
        }
    }
    for target in [Target::Cpu, Target::Gpu] {
        let mut a = vec![0.0; 100];
        let call = std::panic::AssertUnwindSafe(|| short(&mut a, &[0.0; 3]));
        assert!(observe(target, || std::panic::catch_unwind(call)).0.is_err());
        assert_eq!(a, [1.0; 100]);
    }
}

#[test]
fn an_array_that_fusing_leaves_unread() {
    #[accel::kernels(strict)]
    fn clear(mask: &mut [u8], x: &[u8], n: usize) -> u8 {
        for i in 0..n {
            mask[i] = 0;
        }
        let mut bits = 2;
        for i in 0..n {
            bits |= ((x[i] & 7) * (mask[i] & 15)) | 1;
        }
        bits
    }
    let x = crate::whole(64, 1);
    crate::support::same_on_all_targets(&["clear"], || {
        let mut mask = x.clone();
        (clear(&mut mask, &x, 64), mask)
    });
}

/// The GPU's launches in all of these functions, once all targets agree.
#[track_caller]
fn launches<R: PartialEq + Debug>(functions: &[&str], run: impl Fn() -> R) -> u64 {
    same_on_all_targets(&[], &run);
    let profile = observe(Target::Gpu, run).1;
    functions.iter().map(|function| profile.of(function).runs.gpu).sum()
}

#[accel::kernels]
fn scale(from: &[f32], to: &mut [f32], by: f32) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = from * by;
    }
}

#[accel::kernels]
fn clip_and_shift(all: &mut [f32]) {
    for value in all.iter_mut() {
        if *value > 4.0 {
            *value = 4.0;
        }
    }
    for i in 0..all.len() {
        all[i] -= 1.0;
    }
}

#[accel::kernels]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    let (mut sum, mut i) = (0.0, 0);
    while i < a.len() {
        sum += a[i] * b[i];
        i += 1;
    }
    sum
}

#[accel::kernels]
fn doubled(all: &[f32]) -> Vec<f32> {
    all.iter().map(|value| 2.0 * value).collect()
}

#[accel::kernels]
fn stages(x: &[f32], out: &mut [f32], n: usize) -> f32 {
    scale(x, out, 3.0);
    clip_and_shift(&mut out[..n]);
    let along = dot(out, x);
    along + dot(&out[1..], &x[1..])
}

#[test]
fn calls_are_one_launch_where_their_ranges_are_equal() {
    let all = ["stages", "scale", "clip_and_shift", "dot"];
    let run = |n| {
        let mut out = vec![0.0; 500];
        (stages(&whole(500, 1), &mut out, n), out)
    };
    assert_eq!(launches(&all, || run(500)), 2);
    assert_eq!(launches(&all, || run(400)), 4);
    let panic = observe(Target::Gpu, || std::panic::catch_unwind(|| run(501))).0.unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("501"));
}

#[test]
fn a_callee_keeps_its_options_and_directives() {
    #[accel::kernels(exact)]
    fn in_order(all: &[f32]) -> f32 {
        all.iter().sum()
    }
    #[accel::kernels]
    fn by_hand(all: &mut [f32]) {
        #[accel(seq)]
        for value in all {
            *value += 1.0;
        }
    }
    #[accel::kernels]
    fn mixed(x: &[f32], out: &mut [f32]) -> f32 {
        scale(x, out, 0.1);
        by_hand(out);
        scale(x, out, 0.3);
        in_order(out)
    }
    assert_eq!(launches(&["mixed"], || mixed(&whole(5000, 1), &mut [0.0; 5000]).to_bits()), 0);
}

#[test]
fn new_vecs_are_made_only_if_something_else_wants_them() {
    #[accel::kernels]
    fn chained(x: &[f32], y: &[f32]) -> (f32, f32) {
        let twice = doubled(x);
        let shift = x.len() as f32 / 100.0;
        let moved: Vec<f32> = y.iter().map(|y| y + shift).collect();
        let both: Vec<f32> = twice.iter().zip(&moved).map(|(a, b)| a - b).collect();
        let sum = both.iter().sum::<f32>() / 2.0;
        let squares: f32 = both.iter().map(|value| value * value).sum();
        (sum, squares)
    }
    let counts = counts("chained", || chained(&whole(300, 1), &whole(300, 2)));
    assert_eq!((counts.runs.gpu, counts.bytes_to_host), (1, 24));

    #[accel::kernels]
    fn kept(x: &[f32]) -> (Vec<f32>, f32) {
        let twice = doubled(x);
        let more: Vec<f32> = twice.iter().map(|value| value + 1.0).collect();
        let sum: f32 = more.iter().sum();
        (more, sum)
    }
    assert_eq!(launches(&["kept", "doubled"], || kept(&whole(300, 1))), 1);
}

#[test]
fn a_let_makes_way_only_if_no_loop_can_change_it() {
    #[accel::kernels(strict)]
    fn between(a: &mut [f32], x: &[f32]) -> f32 {
        let mut most = 0.0f32;
        for i in 0..x.len() {
            a[i] += x[i];
            most = most.max(a[i]);
        }
        let half = most / 2.0;
        let mut i = 0;
        while i < x.len() {
            a[i] -= half;
            i += 1;
        }
        let mut gaps = vec![0.0; x.len()];
        let (mut j, root) = (0, (x.len() as f32).sqrt());
        while j < x.len() {
            gaps[j] = a[j] * root;
            j += 1;
        }
        gaps[i + j - 500]
    }
    let run = || {
        let mut a = whole(400, 2);
        (between(&mut a, &whole(400, 1)), a)
    };
    assert_eq!(counts("between", run).runs.gpu, 2);
}

#[test]
fn a_stencil_works_out_the_neighbours_of_a_temporary() {
    #[accel::kernels(strict)]
    fn blur(x: &[f32], out: &mut [f32], w: usize, h: usize, margin: usize) {
        let mut rows = vec![0.0; w * h];
        for y in margin..h {
            for k in 1..w - 1 {
                rows[y * w + k] = x[y * w + k - 1] + 2.0 * x[y * w + k] + x[y * w + k + 1];
            }
        }
        for y in 1..h - 1 {
            for k in 1..w - 1 {
                out[y * w + k] = rows[(y - 1) * w + k] - rows[(y + 1) * w + k];
            }
        }
    }
    for (margin, launches) in [(0, 1), (1, 2)] {
        let run = || filled(600, |out| blur(&whole(600, 1), out, 30, 20, margin));
        assert_eq!(counts("blur", run).runs.gpu, launches);
    }
}

#[test]
fn a_temporary_that_outlives_a_turn_keeps_what_it_was_given() {
    #[accel::kernels]
    fn turns(x: &[f32], out: &mut [f32], n: usize) {
        let mut old = vec![0.0; n];
        for turn in 0..2 {
            let count = n - turn * 9;
            for i in 0..count {
                old[i] = x[i] + 1.0;
            }
            for i in 0..n {
                out[i] += old[i];
            }
        }
    }
    assert_eq!(counts("turns", || filled(99, |out| turns(&whole(99, 1), out, 99))).runs.gpu, 3);
}

#[test]
fn rows_that_overlap_in_a_temporary_are_not_fused() {
    #[accel::kernels]
    fn overlap(x: &[f32], out: &mut [f32], [w, h, pitch]: [usize; 3]) {
        let mut cells = vec![0.0; w * h];
        for y in 0..h {
            for k in 0..w {
                cells[y * pitch + k] = x[y * w + k];
            }
        }
        for y in 0..h {
            for k in 0..w {
                out[y * w + k] = cells[y * pitch + k];
            }
        }
    }
    launches(&[], || filled(600, |out| overlap(&whole(600, 1), out, [30, 20, 25])));
    assert_eq!(
        launches(&["overlap"], || filled(600, |out| overlap(&whole(600, 1), out, [30, 20, 30]))),
        1
    );
}

#[test]
fn maps_join_a_loop_that_has_inner_loops() {
    #[accel::kernels(strict)]
    fn layer(a: &[f32], b: &[f32], out: &mut [f32], [m, k, n]: [usize; 3]) {
        out.fill(1.0);
        for i in 0..m {
            for j in 0..n {
                for p in 0..k {
                    out[i * n + j] += a[i * k + p] * b[p * n + j];
                }
            }
        }
        for i in 0..m {
            for j in 0..n {
                out[i * n + j] -= b[j];
            }
        }
        for value in out.iter_mut() {
            *value = value.max(300.0);
        }
    }
    let run =
        || filled(40 * 50, |out| layer(&whole(40 * 30, 1), &whole(30 * 50, 2), out, [40, 30, 50]));
    assert_eq!(counts("layer", run).runs.gpu, 1);

    #[accel::kernels(strict)]
    fn row_sums(x: &[f32], out: &mut [f32], w: usize) {
        let squares: Vec<f32> = x.iter().map(|x| x * x).collect();
        for y in 0..out.len() {
            out[y] = squares[y * w..(y + 1) * w].iter().sum();
        }
        for value in out.iter_mut() {
            *value = value.sqrt();
        }
    }
    assert_eq!(
        counts("row_sums", || filled(20, |out| row_sums(&whole(6000, 1), out, 300))).runs.gpu,
        1
    );
}

#[test]
fn calls_keep_their_arrays_on_the_device() {
    type Array = accel::Array<f32>;
    struct Body {
        at: Array,
        speed: Array,
        step: f32,
    }
    #[accel::kernels]
    impl Body {
        fn kick(&mut self, force: &Array) {
            for (speed, force) in self.speed.iter_mut().zip(force.iter()) {
                *speed += force * self.step;
            }
        }
        fn drift(&mut self) {
            for i in 0..self.at.len() {
                self.at[i] += self.speed[i] * self.step;
            }
        }
        fn advance(&mut self, force: &Array) {
            self.kick(force);
            self.drift();
        }
    }
    let run = || {
        let [at, speed, force] = [1, 2, 3].map(|seed| Array::from(whole(256, seed)));
        let mut body = Body { at, speed, step: 0.5 };
        (0..5).for_each(|_| body.advance(&force));
        body.at.to_vec()
    };
    assert_eq!(launches(&["kick", "drift"], run), 0);
    let counts = counts("advance", run);
    assert_eq!((counts.runs.gpu, counts.bytes_to_device), (5, 3 * 1024));
}

#[accel::kernels]
fn slopes(x: &[f32]) -> Vec<f32> {
    let mut out = vec![7.0; x.len()];
    for i in 1..x.len() - 1 {
        out[i] = x[i + 1] - x[i - 1];
    }
    out
}

#[accel::kernels]
fn negated(mut all: Vec<f32>) -> Vec<f32> {
    all.iter_mut().for_each(|value| *value = -*value);
    all
}

#[accel::kernels]
fn pairs(x: &[f32], n: usize) -> Vec<f32> {
    let mut out = vec![9.0; n];
    for i in 0..x.len() {
        (out[2 * i], out[2 * i + 1]) = (x[i], 1.0);
    }
    out
}

#[accel::kernels]
fn distance(a: &[f32], b: &[f32]) -> f32 {
    let mut gaps = Vec::with_capacity(a.len());
    for i in 0..a.len() {
        gaps.push(a[i] - b[i]);
    }
    dot(&gaps, &doubled(&gaps))
}

#[test]
fn callees_make_their_vecs_in_any_way_and_pass_them_straight_on() {
    #[accel::kernels]
    fn nested(x: &[f32], n: usize) -> (f32, Vec<f32>) {
        let mut sum = 1.0;
        sum += distance(&slopes(&negated(doubled(x))), x);
        let rises = negated(slopes(&doubled(x)));
        let spread = pairs(&rises, n);
        (sum, spread)
    }
    let all = ["nested", "doubled", "negated", "slopes", "pairs", "distance", "dot"];
    let run = |n| nested(&whole(300, 1), n);
    assert_eq!(launches(&all, || run(600)), 2);
    // The last element keeps its first value, which the fused kernel has left out.
    assert_eq!(launches(&all, || run(601)), 5);
    let panic = observe(Target::Gpu, || std::panic::catch_unwind(|| run(599))).0.unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("the index is 599"));
}

#[test]
fn a_nested_call_keeps_its_turn_and_its_options() {
    #[accel::kernels(exact)]
    fn in_order(all: &[f32]) -> f32 {
        all.iter().sum()
    }
    #[accel::kernels]
    fn wrapper(all: &[f32]) -> f32 {
        in_order(all)
    }
    #[accel::kernels]
    fn turns(x: &mut [f32]) -> (f32, f32) {
        let changed = dot(
            &{
                x[0] = 50.0;
                [1.0; 300]
            },
            &doubled(x),
        );
        let sum = wrapper(&doubled(x));
        (changed, sum)
    }
    assert_eq!(launches(&["turns"], || turns(&mut whole(300, 1))), 0);
}
