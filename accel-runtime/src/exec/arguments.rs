//! Checks a launch's arguments against its kernel.

use crate::kernel::descriptor::{Access, Function, Kernel, MAX_REDUCTIONS};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::memory::span::Borrow;
use crate::memory::value::Value;
use crate::residency::Held;

/// `None` if the loop has no iterations.
pub(crate) fn prepare(
    function: &'static Function,
    kernel: &'static Kernel,
    work: f32,
    scalars: &[Value],
    holds: &[Held<'_>],
) -> Result<Option<Job>, Reason> {
    check_arguments(kernel, scalars, holds)?;
    let scalars = scalars.iter().map(|value| value.bits()).collect();
    let lengths = holds.iter().map(|held| held.0.length()).collect();
    Job::new(function, kernel, work, scalars, lengths)
}

fn check_arguments(kernel: &Kernel, scalars: &[Value], holds: &[Held<'_>]) -> Result<(), Reason> {
    assert!(
        scalars.len() == kernel.scalars.len()
            && holds.len() == kernel.arrays.len()
            && kernel.reductions <= MAX_REDUCTIONS,
        "accel: bug: a launch does not match its kernel"
    );
    for (param, value) in kernel.scalars.iter().zip(scalars) {
        if value.ty() != Some(param.ty) {
            return Err(Reason::WrongType { name: param.name, expected: param.ty });
        }
    }
    for (param, Held(array)) in kernel.arrays.iter().zip(holds) {
        if array.borrow() == Borrow::Shared && param.access == Access::Write {
            return Err(Reason::NotBorrowed(param.name));
        }
        if array.is_lost() {
            return Err(Reason::Unreachable(param.name));
        }
        if array.element() != Some(param.element) {
            return Err(Reason::WrongType { name: param.name, expected: param.element });
        }
    }
    Ok(())
}
