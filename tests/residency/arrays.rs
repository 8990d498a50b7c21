//! `accel::Array`, for callers with no attribute.

use crate::{N, SIZE, bump, checksum, moved, ramp, traffic};
use accel::Array;

struct Tank {
    level: Array<u32>,
    inflow: Array<u32>,
}

#[accel::kernels(strict)]
fn fill(tank: &mut Tank) {
    for (level, inflow) in tank.level.iter_mut().zip(&tank.inflow) {
        *level = level.wrapping_add(*inflow);
    }
}

#[accel::kernels(strict)]
fn double(values: &mut Array<u32>) {
    for i in 0..values.len() {
        values[i] = values[i].rotate_left(1);
    }
}

#[test]
fn as_a_slice_it_goes_up_once() {
    let run = || {
        let values = Array::from(ramp(1));
        [checksum(&values), checksum(&values[9..]), checksum(&values)]
    };
    assert_eq!(moved(&["checksum"], run), [SIZE, 3 * 8]);
}

#[test]
fn as_a_field_or_parameter_it_stays_both_ways() {
    let run = || {
        let mut tank = Tank { level: ramp(1).into(), inflow: ramp(2).into_iter().collect() };
        for _ in 0..5 {
            fill(&mut tank);
            double(&mut tank.level);
        }
        tank.level[3] = tank.level[4];
        fill(&mut tank);
        Vec::from(tank.level)
    };
    assert_eq!(moved(&["fill", "double"], run), [2 * SIZE + 4, SIZE + 8]);
}

#[test]
fn a_write_through_a_slice_is_seen() {
    let run = || {
        let mut values = Array::from(ramp(1));
        double(&mut values);
        let slice = &mut *values;
        let first = checksum(slice);
        slice[5] = 0;
        let second = checksum(slice);
        bump(slice);
        double(&mut values);
        (first, second, checksum(&values), values)
    };
    moved(&["double", "checksum", "bump"], run);
}

#[test]
fn threads_that_share_one_download_it_once() {
    let run = || {
        let mut values = Array::from(vec![1; N]);
        double(&mut values);
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(|| assert!(values.iter().all(|&x| x == 2)))))
        });
    };
    assert_eq!(traffic(&["double"], run), [SIZE, SIZE]);
}
