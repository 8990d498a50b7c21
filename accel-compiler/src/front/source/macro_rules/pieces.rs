//! The parts of a rule, and what its variables are bound to.

use super::tokens::{Fragment, Token};
use std::ops::Range;

/// What a variable stands for.
#[derive(Debug)]
pub(super) enum Bound {
    One(Fragment, Range<usize>),
    Many(Vec<Bound>),
}

/// A part of a matcher or of a transcriber.
pub(super) enum Piece<'t> {
    Token(Token<'t>),
    /// With its kind of fragment, in a matcher.
    Variable(&'t str, Option<Fragment>),
    Repeat {
        pieces: Vec<Piece<'t>>,
        separator: Option<Token<'t>>,
        times: Times,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Times {
    Any,
    AtLeastOnce,
    AtMostOnce,
}
