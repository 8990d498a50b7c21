//! The results that [`compare`](super::compare) can read.

use super::difference::Values;
use crate::memory::value::{Type, Value};
use crate::residency::array::Array;

/// Numbers and `bool`, and `Vec`s, boxed slices, arrays, [`Array`]s, `Option`s and tuples of those.
///
/// It cannot be implemented elsewhere. For a struct, return a tuple of its fields.
pub trait Comparable {
    /// Adds an empty column for each place in the type that holds scalars.
    #[doc(hidden)]
    fn declare(name: &str, is_repeated: bool, columns: &mut Vec<Column>);

    /// How many columns that is.
    #[doc(hidden)]
    const COLUMNS: usize;

    /// Adds its scalars to the first so many of these.
    #[doc(hidden)]
    fn record(&self, columns: &mut [Column]);
}

#[derive(Debug)]
pub struct Column {
    pub(super) name: String,
    pub(super) is_repeated: bool,
    pub(super) values: Values,
}

pub(super) fn columns<T: Comparable>(result: &T) -> Vec<Column> {
    let mut columns = Vec::new();
    T::declare("result", false, &mut columns);
    result.record(&mut columns);
    columns
}

macro_rules! scalars {
    ($($rust:ty => $ty:ident),*) => {$(
        impl Comparable for $rust {
            const COLUMNS: usize = 1;

            fn declare(name: &str, is_repeated: bool, columns: &mut Vec<Column>) {
                columns.push(Column { name: name.into(), is_repeated, values: Values::new(Type::$ty) });
            }

            #[inline]
            fn record(&self, columns: &mut [Column]) {
                let bits = Value::of(self).bits().to_le_bytes();
                columns[0].values.bytes.extend_from_slice(&bits[..Type::$ty.size()]);
            }
        }
    )*};
}

scalars!(f32 => F32, f64 => F64, bool => Bool, u8 => U8, u16 => U16, u32 => U32, u64 => U64);
scalars!(i8 => I8, i16 => I16, i32 => I32, i64 => I64);

macro_rules! pointer_sized {
    ($($rust:ty => $wide:ty),*) => {$(
        impl Comparable for $rust {
            const COLUMNS: usize = 1;

            fn declare(name: &str, is_repeated: bool, columns: &mut Vec<Column>) {
                <$wide>::declare(name, is_repeated, columns);
            }

            #[inline]
            fn record(&self, columns: &mut [Column]) {
                (*self as $wide).record(columns);
            }
        }
    )*};
}

pointer_sized!(usize => u64, isize => i64);

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty),*) => {$(
        impl<T: Comparable, $($generics)*> Comparable for $sequence {
            const COLUMNS: usize = 1 + T::COLUMNS;

            fn declare(name: &str, is_repeated: bool, columns: &mut Vec<Column>) {
                usize::declare(&format!("{name}.len()"), is_repeated, columns);
                T::declare(&format!("{name}[..]"), true, columns);
            }

            fn record(&self, columns: &mut [Column]) {
                self.iter().len().record(columns);
                self.iter().for_each(|item| item.record(&mut columns[1..]));
            }
        }
    )*};
}

sequences!([] Vec<T>, [] Box<[T]>, [] Array<T>, [const N: usize] [T; N]);

impl<T: Comparable> Comparable for Option<T> {
    const COLUMNS: usize = 1 + T::COLUMNS;

    fn declare(name: &str, is_repeated: bool, columns: &mut Vec<Column>) {
        bool::declare(&format!("{name}.is_some()"), is_repeated, columns);
        T::declare(name, is_repeated, columns);
    }

    fn record(&self, columns: &mut [Column]) {
        self.is_some().record(columns);
        self.iter().for_each(|item| item.record(&mut columns[1..]));
    }
}

macro_rules! tuples {
    ($(($($part:ident $field:tt),*))*) => {$(
        impl<$($part: Comparable),*> Comparable for ($($part,)*) {
            const COLUMNS: usize = 0 $(+ $part::COLUMNS)*;

            fn declare(name: &str, is_repeated: bool, columns: &mut Vec<Column>) {
                $($part::declare(&format!("{name}.{}", $field), is_repeated, columns);)*
            }

            fn record(&self, mut columns: &mut [Column]) {
                $(self.$field.record(columns.split_off_mut(..$part::COLUMNS).unwrap_or_default());)*
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
tuples!((A 0, B 1, C 2, D 3, E 4, F 5));
