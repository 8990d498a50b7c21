//! Exactly what crosses the bus, in order, and when a mirror gives its memory back.

use accel::__private::mock::Event::{Allocate, Copy, Dispatch, Download, Fill, Free, Upload};
use accel::__private::mock::{Event, Mock, Setup};
use accel::{Array, Target, with_target};

use crate::support::as_written;
use crate::{BYTES, N, ramp, traffic};

const ALL: Event = Dispatch(N as u64);

/// Checks the result against that as written.
#[track_caller]
fn on_mock<R: PartialEq + std::fmt::Debug>(
    look: fn(&Mock) -> Vec<Event>,
    run: impl Fn() -> R,
) -> Vec<Event> {
    Mock::with(Setup::default(), |mock| {
        assert_eq!(with_target(Target::Gpu, &run), as_written(&run));
        look(mock)
    })
}

fn changed(change: impl Fn(&mut Vec<u32>)) -> impl Fn() -> Vec<u32> {
    move || {
        let mut values = ramp(N);
        change(&mut values);
        values
    }
}

#[test]
fn a_time_loop_moves_its_array_once_each_way_and_its_scratch_never() {
    #[accel::kernels(strict)]
    fn relax(values: &mut [u32]) {
        let mut next = vec![5; values.len()];
        for _ in 0..2 {
            for i in 1..values.len() {
                next[i] = values[i] ^ values[i - 1];
            }
            for i in 0..values.len() {
                values[i] = !next[i];
            }
        }
    }
    let rest = || Dispatch(N as u64 - 1);
    let expected = [Fill(BYTES), Upload(0..BYTES), rest(), ALL, rest(), ALL, Download(0..BYTES)];
    assert_eq!(on_mock(traffic, changed(|values| relax(values))), expected);
}

#[test]
fn only_missing_ranges_go_up_and_only_written_ones_come_back() {
    #[accel::kernels(strict)]
    fn windows(values: &mut [u32]) {
        for i in 100..200 {
            values[i] ^= values[i + 500];
        }
        for i in 0..300 {
            values[i] = values[i].rotate_left(1);
        }
    }
    let expected =
        [Upload(400..2800), Dispatch(100), Upload(0..400), Dispatch(300), Download(0..1200)];
    assert_eq!(on_mock(traffic, changed(|values| windows(values))), expected);
}

#[test]
fn host_code_between_kernels_moves_only_the_elements_that_it_uses() {
    #[accel::kernels]
    fn poke(values: &mut [u32]) {
        for i in 0..values.len() {
            values[i] ^= 9;
        }
        values[20] = std::hint::black_box(values[10]);
        for i in 0..values.len() {
            values[i] ^= 3;
        }
    }
    let expected =
        [Upload(0..BYTES), ALL, Download(40..44), Upload(80..84), ALL, Download(0..BYTES)];
    assert_eq!(on_mock(traffic, changed(|values| poke(values))), expected);
}

#[test]
fn a_clone_is_made_on_the_device_and_a_dead_array_is_freed_unread() {
    #[accel::kernels]
    fn total(values: &mut Vec<u32>) -> u32 {
        for i in 0..values.len() {
            values[i] ^= 9;
        }
        let mut sum = 0u32;
        {
            let copy = values.clone();
            for i in 0..copy.len() {
                sum = sum.wrapping_add(copy[i]);
            }
        }
        sum
    }
    let mut events = on_mock(Mock::events, || total(&mut ramp(N)));
    events.retain(|event| ![Event::Open, Event::Compile].contains(event));
    let (new, free) = (|| Allocate(BYTES), || Free(BYTES));
    assert_eq!(
        events,
        [new(), Upload(0..BYTES), ALL, new(), Copy(BYTES), ALL, free(), Download(0..BYTES), free()]
    );
}

#[test]
fn an_upload_of_one_byte_keeps_the_rest_of_its_word() {
    #[accel::kernels(strict)]
    fn invert(bytes: &mut Array<u8>) {
        for i in 0..bytes.len() {
            bytes[i] = !bytes[i];
        }
    }
    let run = || {
        let mut bytes: Array<u8> = (0..16).collect();
        invert(&mut bytes);
        bytes[5] = 77;
        invert(&mut bytes);
        Vec::from(bytes)
    };
    let expected = [
        Upload(0..16),
        Dispatch(16),
        Download(5..6),
        Download(4..8),
        Upload(4..8),
        Dispatch(16),
        Download(0..16),
    ];
    assert_eq!(on_mock(traffic, run), expected);
}

#[test]
fn an_array_stays_between_calls_until_the_host_may_change_all_of_it() {
    #[accel::kernels(strict)]
    fn bump(values: &mut Array<u32>) {
        for i in 0..values.len() {
            values[i] = values[i].wrapping_add(1);
        }
    }
    Mock::with(Setup::default(), |mock| {
        let mut values = Array::from(ramp(N));
        with_target(Target::Gpu, || (0..2).for_each(|_| bump(&mut values)));
        assert_eq!(traffic(mock), [Upload(0..BYTES), ALL, ALL]);
        assert_eq!((values.iter().max(), mock.events()), (Some(&1001), vec![Download(0..BYTES)]));
        values.reverse();
        assert_eq!((values[0], mock.events()), (1001, vec![Free(BYTES)]));
    });
}

#[test]
fn rayon_brings_back_what_it_reads_and_the_device_gets_what_it_wrote() {
    #[accel::kernels(strict)]
    fn scramble(values: &mut Array<u32>, length: usize) {
        for i in 0..length {
            values[i] = values[i].wrapping_mul(3);
        }
    }
    Mock::with(Setup::default(), |mock| {
        let mut values = Array::from(ramp(N));
        for (target, length) in [(Target::Gpu, N), (Target::Cpu, 10), (Target::Gpu, N)] {
            with_target(target, || scramble(&mut values, length));
        }
        assert_eq!(traffic(mock), [Upload(0..BYTES), ALL, Download(0..40), Upload(0..40), ALL]);
        assert_eq!([values[9], values[10]], [9 * 27, 10 * 9]);
    });
}
