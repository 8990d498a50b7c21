//! How generated code names the user's variables, and what it does with them.

/// A variable's number, then the positions of fields. A parameter's number is its position.
pub type Place = &'static [u16];

/// In place of a field: some one item of a sequence.
pub(super) const ITEM: u16 = 0xfffd;
/// All of its items at once.
pub(super) const EACH: u16 = 0xfffc;

/// What host code does with some items.
#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    /// Only reads them.
    Read,
    /// May read and write them.
    Update,
    /// Assigns a scalar.
    Overwrite,
}

/// A call of an annotated function.
pub struct Call {
    /// A hash of the function's name.
    pub callee: u64,
    /// For each of up to 64 arguments, the places that it may point to. None if it is not passed on.
    pub arguments: &'static [&'static [Place]],
    /// Whether a returned `Vec` goes straight into a variable.
    pub takes_result: bool,
}
