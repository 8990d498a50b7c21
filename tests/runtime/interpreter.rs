//! Tasks that the runtime interprets give the answers of the loops as written.
//!
//! Each index here wraps and comes back, so no launch can prove its check. That leaves the checked variant, which
//! is not compiled where it was expected to panic.

use accel::Target;

use crate::support::{as_written, run_on};

#[derive(Clone, Debug, PartialEq)]
struct Cell {
    flag: bool,
    small: i8,
    real: f32,
}

#[accel::kernels(strict)]
fn mix(values: &[i32], cells: &mut [Cell], [lag, lead]: [usize; 2]) -> (i64, f64) {
    const TABLE: [u16; 4] = [3, 500, 65535, 9];
    let (mut total, mut most) = (5i64, f64::MIN);
    for i in 1..cells.len() {
        let value = values[i.wrapping_sub(lag).wrapping_add(lead)];
        let mut digits = [0u8; 4];
        for (at, digit) in digits.iter_mut().enumerate() {
            *digit = (value >> (8 * at)) as u8;
        }
        let mut seen = value.leading_zeros();
        for step in -2i8..=30 {
            if step & 3 == 1 {
                continue;
            }
            if seen & 31 == 7 {
                break;
            }
            seen = seen.wrapping_mul(5) ^ step as u32;
        }
        let cell = &mut cells[i];
        if cell.flag {
            cell.real = (value as f32).abs().sqrt().mul_add(cell.real, -1.5).floor();
        } else {
            cell.small = cell.small.wrapping_sub((cell.real * 9.0) as i8) / 3;
        }
        cell.flag = value.checked_mul(1 << 12).is_none() != (seen < 99);
        let picked = TABLE[usize::from(digits[(seen & 3) as usize] & 3)];
        total = total.wrapping_add(i64::from(picked) ^ i64::from(value));
        most = most.max(f64::from(value) / 7.0);
    }
    (total, most)
}

#[test]
fn every_kind_of_statement_is_interpreted_as_it_is_compiled() {
    let values: Vec<_> =
        (0..999i32).map(|at| at.wrapping_mul(-1_640_531_535) >> (at % 24)).collect();
    let run = || {
        let cell = |at| Cell { flag: at % 3 == 0, small: at as i8, real: at as f32 / 8.0 - 40.0 };
        let mut cells: Vec<_> = (0..999).map(cell).collect();
        (mix(&values, &mut cells, [3, 3]), cells)
    };
    assert_eq!(run_on(Target::Cpu, &["mix"], run), as_written(run));
}
