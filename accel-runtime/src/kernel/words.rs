//! Reads tables that generated code has as text, which rustc takes in far faster than thousands of constructors.

use crate::memory::value::Type;
use std::str::{FromStr, SplitAsciiWhitespace};

/// A variant is its name and then its fields. A list starts with its length.
pub(crate) struct Words(SplitAsciiWhitespace<'static>);

/// The variant that the next word names.
macro_rules! named {
    ($words:expr, $of:ident: $($variant:ident)*) => {
        match $words.next() {
            $(Some(stringify!($variant)) => $of::$variant,)*
            _ => $crate::kernel::words::misprint(),
        }
    };
}
pub(crate) use named;

pub(crate) fn misprint() -> ! {
    unreachable!("accel: bug: a table is misprinted")
}

impl Words {
    pub fn of(text: &'static str) -> Self {
        Self(text.split_ascii_whitespace())
    }

    pub fn next(&mut self) -> Option<&'static str> {
        self.0.next()
    }

    pub fn literal<T: FromStr>(&mut self) -> T {
        self.next().and_then(|word| word.parse().ok()).unwrap_or_else(|| misprint())
    }

    /// A position in some table.
    pub fn at(&mut self) -> u32 {
        self.literal()
    }

    pub fn ty(&mut self) -> Type {
        named!(self, Type: Bool U8 U16 U32 U64 Usize I8 I16 I32 I64 Isize F32 F64)
    }

    /// It lasts as long as the static that it belongs to.
    pub fn list<T>(&mut self, item: fn(&mut Self) -> T) -> &'static [T] {
        Vec::from_iter((0..self.at()).map(|_| item(self))).leak()
    }
}
