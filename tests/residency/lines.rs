//! Edited host code panics on the user's own line.

#![deny(unused_parens)]

use crate::{bump, checksum};
use std::cell::Cell;
use std::panic::{catch_unwind, set_hook, take_hook};

thread_local!(static LINE: Cell<u32> = const { Cell::new(0) });

const FIRST: u32 = line!() + 6;
#[accel::kernels]
fn fail(case: u32, zero: u32, u: &mut Vec<u32>, rows: &mut Vec<Vec<u32>>) -> u32 {
    let mut total = 9;
    bump(u);
    match case {
        0 => u[1] /= zero,
        1 => u[9] = 1,
        2 => rows[0][9] = 1,
        3 => total = checksum(u) / zero,
        4 => total /= checksum(&u[..0]),
        5 => total = u.iter().map(|x| x & 1).sum::<u32>() / zero,
        6 => total %= u.iter().map(|x| x & zero).sum::<u32>(),
        _ => total = 1 / checksum(&u[..0]),
    }
    total
}

#[test]
fn each_panic_has_its_line() {
    let earlier = take_hook();
    set_hook(Box::new(move |info| {
        LINE.set(info.location().unwrap().line());
        earlier(info);
    }));
    for case in 0..8 {
        catch_unwind(|| fail(case, 0, &mut vec![1, 2], &mut vec![vec![3]])).unwrap_err();
        assert_eq!(LINE.get(), FIRST + case);
    }
}
