//! With wgpu's default limits, 32-bit kernels run on the GPU, and the others say why they do not.

use accel::Target;

use crate::child::under;
use crate::support::run_on;
use crate::workload::{Fate, State, scramble};
use crate::{assert_on_gpu, assert_on_rayon, right_answer};

/// Runs an expression of `x` over the given values, as a kernel.
macro_rules! map {
    ($values:expr, |$x:ident: $from:ty| -> $to:ty { $body:expr }) => {{
        #[accel::kernels(strict)]
        fn map(from: &[$from], to: &mut [$to]) {
            for i in 0..to.len() {
                let $x = from[i];
                to[i] = $body;
            }
        }
        crate::right_answer("map", || {
            let mut to = [<$to>::default(); 3];
            map(&$values, &mut to);
            to
        })
    }};
}
pub(crate) use map;

#[test]
fn kernels_of_32_bits_and_less_run_on_the_gpu() {
    under("floor", || {
        assert!(accel::devices().iter().all(|device| !device.has_f64 && !device.has_int64));
        let run = || State::new(1).advance_or_lose();
        assert_eq!(run_on(Target::Gpu, &["simulate", "scramble"], run), Fate::Finished);
        assert_on_gpu(map!([1, -20, 300], |x: i32| -> i32 { x * x % 7 + x / 3 }));
        assert_on_gpu(map!([1, 20, 255], |x: u8| -> i16 { -i16::from(x) }));
        assert_on_gpu(map!([1.0, 2.0, 1e9], |x: f32| -> f32 { x.sqrt() / 3.0 + x % 7.0 }));
        assert_on_gpu(map!([1.0, 2.0, 1e9], |x: f32| -> bool { x.sin() + x.ln() > x.exp() }));
    });
}

#[test]
fn wider_kernels_run_on_rayon() {
    under("floor", || {
        assert_on_rayon(map!([0.1, 2.0, 1e99], |x: f64| -> f64 { x / 3.0 }), "has no `f64`");
        assert_on_rayon(map!([1, 2, -3], |x: i64| -> i64 { x << 40 }), "has no `i64`");
        // Only a value on the way is wide.
        let counts = map!([0.1, 2.0, 1e30], |x: f32| -> f32 { (x as f64 * 0.1) as f32 });
        assert_on_rayon(counts, "has no `f64`");
        let counts = map!([1, 2, !0], |x: u32| -> u32 { ((x as u64 * 77) >> 32) as u32 });
        assert_on_rayon(counts, "has no `i64`");
    });
}

#[test]
fn eight_arrays_can_be_bound_and_nine_cannot() {
    macro_rules! combine {
        ($($array:ident)*) => {{
            #[accel::kernels(strict)]
            #[allow(clippy::too_many_arguments, reason = "their number is the subject")]
            fn combine(to: &mut [u32], $($array: &[u32]),*) {
                for i in 0..to.len() {
                    to[i] = 1 $(^ $array[i])*;
                }
            }
            right_answer("combine", || {
                let mut to = [0; 9];
                combine(&mut to, $(&[stringify!($array).as_bytes()[0].into(); 9]),*);
                to
            })
        }};
    }
    under("floor", || {
        assert_on_gpu(combine!(a b c d e f g));
        assert_on_rayon(combine!(a b c d e f g h), "more arrays than the adapter can bind");
    });
}

#[test]
fn an_array_that_exceeds_a_binding_is_streamed() {
    under("floor,binding=4096", || {
        let run = |length| {
            let mut values: Vec<u32> = (0..length).collect();
            scramble(&mut values, 1);
            values
        };
        assert_on_gpu(right_answer("scramble", || run(1024)));
        assert_on_gpu(right_answer("scramble", || run(1025)));
    });
}
