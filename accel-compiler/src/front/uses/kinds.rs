//! What a type says about where its arrays lie.

use crate::front::Typed;
use crate::front::program::Capture;
use crate::front::types::{Head, Ty};
use crate::location::snippet;

/// No type is this deep unless it holds itself.
const DEEPEST: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum VecOf {
    Scalars,
    Other,
}

pub fn may_hold_arrays(ty: &Ty) -> bool {
    ty.is_sequence()
        || ty.is_pointer()
        || matches!(ty.head, Head::Struct(_))
        || ty.head == Head::Tuple && ty.arguments.iter().any(may_hold_arrays)
}

pub fn vec_of(ty: &Ty) -> Option<VecOf> {
    (ty.head == Head::Vec)
        .then(|| if ty.inner().scalar().is_some() { VecOf::Scalars } else { VecOf::Other })
}

/// Whether `test` holds for one of the types that lie in a value's own bytes, or may hold.
fn any_inline(function: &Typed, ty: &Ty, depth: usize, test: &dyn Fn(&Ty) -> bool) -> bool {
    let inner = |ty: &Ty| any_inline(function, ty, depth + 1, test);
    match ty.head {
        _ if depth > DEEPEST || function.program.is_exhausted() || test(ty) => true,
        Head::Array => inner(ty.inner()),
        // A model's other fields say how to reach what the real type keeps elsewhere.
        Head::Struct(_) if let Some(fields) = function.program.fields(ty) => {
            fields.iter().any(|field| {
                if field.capture == Capture::Field {
                    inner(&field.ty)
                } else {
                    test(&Ty::opaque("_"))
                }
            })
        }
        _ => function.program.parts(ty).is_some_and(|parts| parts.iter().any(inner)),
    }
}

/// Whether a value is numbers alone, so that a copy of its bytes is a copy of it. A type parameter
/// alone counts, since kernels write it only where it is a scalar.
pub fn is_plain(function: &Typed, ty: &Ty) -> bool {
    let is_other = |part: &Ty| match part.head {
        Head::Scalar(_) => part.is_parameter,
        Head::Array => false,
        _ => function.program.parts(part).is_none(),
    };
    ty.scalar().is_some() || !any_inline(function, ty, 0, &is_other)
}

/// Whether moving a value, or sharing it, does so to arrays that kernels can use.
pub fn has_inline_array(function: &Typed, ty: &Ty) -> bool {
    any_inline(function, ty, 0, &|part| matches!(part.head, Head::Array | Head::Slice))
}

/// The same, where a type that is not known here counts as an array.
pub fn may_have_inline_array(function: &Typed, ty: &Ty) -> bool {
    let is_unknown = |part: &Ty| match &part.head {
        Head::Opaque(name) => &**name != "_",
        _ => part.is_parameter || part.is_variable(),
    };
    has_inline_array(function, ty) || any_inline(function, ty, 0, &is_unknown)
}

/// Whether it is a mutable reference to something that holds references, which it can replace.
pub fn has_inner_reference(function: &Typed, ty: &Ty) -> bool {
    ty.head == (Head::Ref { mutable: true })
        && any_inline(function, ty.inner(), 0, &|part| matches!(part.head, Head::Ref { .. }))
}

/// Whether it is surely numbers, and references and containers that lead to numbers.
pub fn is_data(function: &Typed, ty: &Ty) -> bool {
    fn within(function: &Typed, ty: &Ty, depth: usize) -> bool {
        let inner = |ty: &Ty| within(function, ty, depth + 1);
        match ty.head {
            _ if depth > DEEPEST || function.program.is_exhausted() => false,
            Head::Scalar(_) => true,
            _ if function.program.is_raw_pointer(ty) => false,
            _ if ty.is_sequence() || ty.is_pointer() || ty.is_iterator() => inner(ty.inner()),
            _ => function.program.parts(ty).is_some_and(|parts| parts.iter().all(inner)),
        }
    }
    within(function, ty, 0)
}

/// Whether a value may hold enough for a mirror of its own.
pub fn is_bulky(function: &Typed, ty: &Ty) -> bool {
    const LONG: u64 = 32;
    let is_long = |part: &Ty| match (&part.head, &part.arguments[..]) {
        (Head::Array, [_, Ty { head: Head::Count(count), .. }]) => *count >= LONG,
        (Head::Opaque(name), _) => &**name == "_",
        _ => part.is_sequence() || part.is_pointer(),
    };
    may_hold_arrays(ty) && any_inline(function, ty, 0, &is_long)
}

/// Whether it is a struct or a tuple that may own memory elsewhere, or leads to one.
pub fn is_owning_record(function: &Typed, ty: &Ty) -> bool {
    match ty.head {
        Head::Struct(_) | Head::Tuple => !is_plain(function, ty),
        _ => ty.is_pointer() && is_owning_record(function, ty.inner()),
    }
}

/// Whether it is an `accel::Array`.
pub fn is_array(function: &Typed, ty: &Ty) -> bool {
    let fields = function.program.fields(ty).unwrap_or_default();
    fields.first().is_some_and(|first| snippet(&first.field.member) == "__items")
}
