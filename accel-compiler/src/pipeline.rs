//! Takes a function that has been read through the passes.

use crate::front::extents::Extents;
use crate::front::{Typed, host, survey};
use crate::ir::{Floats, Function, Loop};
use crate::passes;

/// `surveyed` lists all that may be loops. `observe` is shown the function after each pass.
pub fn compile(
    typed: &Typed,
    surveyed: &[Loop],
    floats: Floats,
    mut observe: impl FnMut(&'static str, &Function),
) -> Function {
    let loops = survey::select(surveyed, |own| typed.is_loop(own));
    let mut function = Function::new(host::lower(typed, &loops), loops.clone());
    let extents = Extents::new(typed);
    let lower = |position| Ok(extents.forecast(typed.lower(&loops, position, floats)?));
    let lower_call = |at| Some(extents.forecast(typed.lower_call(at, floats)?));
    passes::run(&mut function, &lower, &lower_call, &mut observe);
    function
}
