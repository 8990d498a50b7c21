//! What the runtime must know to cut a launch up for rayon.

use super::{contraction, cpu, type_name};
use crate::back::Text;
use crate::ir::{Kernel, Operator, Reduction, Strips};

/// Declares `__blocked` if the kernel has such code, and gives the other fields of its `Blocked`.
pub fn describe(kernel: &Kernel, out: &mut Text) -> Option<String> {
    let cpu = &kernel.schedule.cpu;
    let (across, down, widths, sides) = match (&cpu.strips, &cpu.blocking) {
        (&Some(Strips { ref task, across, down, widths, sides, .. }), _) => {
            cpu::task("__blocked", kernel, task, out);
            (across, down, widths, sides)
        }
        (None, blocking) => {
            let (blocking, found) = blocking.as_ref().zip(kernel.schedule.contraction.as_ref())?;
            contraction::task(kernel, found, blocking, out);
            (
                found.sides[0][0],
                found.sides[1].first().copied(),
                [blocking.narrowest; 3],
                [blocking.side; 2],
            )
        }
    };
    Some(format!(
        "across: {across}, down: ::core::option::Option::{down:?}, widths: {widths:?}, sides: {sides:?}, packs: {}, \
        needs_regular_launch: {}",
        cpu.strips.is_none(),
        cpu.strips.as_ref().is_none_or(|strips| strips.needs_regular_launch)
    ))
}

pub fn accumulator((Reduction { ty, operator, .. }, is_retried): &(Reduction, bool)) -> String {
    let fold = if let Operator::Plain(op) = operator {
        format!("{op:?}")
    } else {
        format!("{operator:?}")
    };
    format!(
        "__rt::Accumulator {{ ty: {}, fold: __rt::Fold::{fold}, is_retried: {is_retried} }}",
        type_name(*ty)
    )
}
