//! Why a loop runs as written, and what the user can do about it.

use crate::location::Location;

/// The one construct that keeps a loop as written.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub cause: String,
    pub advice: &'static str,
    pub at: Location,
    /// The helpers on the way to it, innermost first, each with the place of its call.
    pub calls: Vec<(String, Location)>,
}

impl Obstacle {
    pub fn new(cause: impl Into<String>, advice: &'static str, at: &Location) -> Self {
        Self { cause: cause.into(), advice, at: at.clone(), calls: Vec::new() }
    }
}

/// The causes that both lowering and a pass may find.
pub mod cause {
    pub const UNCOUNTED: &str = "its length is not known in advance";
    pub const DEPENDS_ON_DATA: &str = "its length depends on data";
    pub const UNEVEN: &str = "the number of elements that it adds differs between iterations";
}

/// What to change, for the obstacles that share a remedy, and for those whose remedy `explain` tries.
pub mod advice {
    pub const MOVE_OUT: &str = "move it out of the loop";
    pub const NO_PRINTING: &str = "move the printing out of the loop";
    pub const SLICE: &str = "make a slice of it before the loop, with `slice::from_raw_parts`";
    pub const VOUCH: &str = "if iterations never meet, say so with `#[accel(unsafe(independent))]`";
    pub const NO_EXACT: &str = "remove `exact`";
    pub const SORT_INDICES: &str = "sort their indices instead";
    pub const NO_HEAP: &str = "use a fixed-size array, or allocate before the loop";
    pub const DERIVE: &str = "put `#[derive(accel::Element)]` on the struct";
    pub const ANNOTATE: &str = "write the type where the variable is declared";
    pub const PLAIN_DATA: &str =
        "keep the data in numbers, and in slices, `Vec`s, arrays, structs and enums of them";
    pub const FULL_NAME: &str = "call it by its full name, as in `Trait::method(x)`";
    pub const PLAIN_HELPER: &str =
        "call a function of this crate, or move the call out of the loop";
    pub const PLAIN_LOOP: &str = "loop over a range or a slice, through adapters that accel knows";
    pub const NO_EXIT: &str = "let every iteration run, and act on the result after the loop";
    pub const BOUNDS_FIRST: &str = "compute the bounds in variables before the loop";
    pub const COUNT: &str = "write it as a `for` over a range";
    pub const FILL_BY_INDEX: &str =
        "fill a `Vec` of known length by index, or add one element in every iteration";
    pub const SIMPLIFY: &str = "write it with plain numbers, indices and `if`";
}

/// What a function's loops became.
pub struct Report {
    /// As it is printed.
    pub text: String,
    pub at: Location,
    /// The same verdicts, each sentence with the line of its loop.
    pub notes: Vec<(u32, String)>,
}
