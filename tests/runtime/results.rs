//! Both targets give the answers of the loop as written.

use accel::{Target, devices};

use crate::kernels::check_axpy;
use crate::support::{observe, same_on_all_targets};
use crate::{BOTH, assert_ran, assert_runs};

#[test]
fn a_map_at_awkward_sizes() {
    for target in BOTH {
        let lengths = [1, 3, 255, 256, 257, 65_537, 300_001];
        let (_, profile) = observe(target, || lengths.map(|length| check_axpy(length, 3)));
        assert_ran(&profile.of("axpy"), target, 7);
    }
}

#[test]
fn an_empty_loop_is_no_run() {
    assert_runs(&observe(Target::Gpu, || check_axpy(0, 1)).1.of("axpy"), [0, 0, 0]);
}

macro_rules! floats_have_rusts_bits {
    ($name:ident, $float:ident) => {
        #[test]
        fn $name() {
            /// Expressions that drivers rewrite in plain WGSL.
            #[accel::kernels(strict)]
            #[allow(clippy::eq_op, reason = "these are the expressions under test")]
            fn tempt(groups: &mut [[$float; 4]]) {
                for group in groups.iter_mut() {
                    let (a, b) = (group[0], group[1]);
                    group[0] = ((a + b) - a) - b;
                    group[1] = a * a - b;
                    group[2] = a - a;
                    group[3] = if a == 0.0 { a / a } else { a };
                }
            }
            same_on_all_targets(&["tempt"], || {
                let special = [[1e30, 1.0], [0.0, 1.0], [$float::INFINITY, 1.0]];
                let ordinary = (1..200).map(|i| [1.0 + 1.0 / i as $float, 1.1]);
                let mut groups: Vec<_> =
                    special.into_iter().chain(ordinary).map(|[a, b]| [a, b, 0.0, 0.0]).collect();
                tempt(&mut groups);
                // Printing tells every value apart, and makes all NaNs alike.
                format!("{groups:?}")
            });
        }
    };
}
floats_have_rusts_bits!(f32_operations_are_not_rewritten, f32);
floats_have_rusts_bits!(f64_operations_are_not_rewritten, f64);

/// `scripts/test` runs this one by name, to learn whether to install a driver.
#[test]
fn there_is_an_adapter() {
    assert!(!devices().is_empty(), "these tests need an adapter; scripts/test installs one");
}

#[test]
fn devices_are_numbered_best_first() {
    let devices = devices();
    assert!(devices.is_sorted_by_key(|device| device.kind));
    assert!(devices.iter().enumerate().all(|(index, device)| device.index == index));
}
