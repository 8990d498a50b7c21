//! The part of `std` that the front end understands, by path and by method name.

mod names;
mod numeric;
mod traits;

pub use names::{Stability, module_has, own_member, trait_methods};
pub use numeric::{Arithmetic, Mode, Numeric, Operand};
pub use traits::{Receiver, is_derive, is_operator, scalar_implements};

use crate::ir::{Const, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standard {
    Scalar(Scalar),
    Vec,
    Box,
    Option,
    /// `start..end`.
    Range,
    /// Any iterator, as the models call it.
    Iter,
    Const(Const),
    /// A method named through its type, such as `f64::sqrt`.
    Method(Scalar, Numeric),
    /// `std::cmp::min` or `max`.
    Extreme(Numeric),
    FromBits(Scalar),
    Swap,
    Some,
    None,
}

/// The path of a name in the prelude.
pub fn prelude(name: &str) -> Option<Vec<String>> {
    let module = match name {
        "Vec" => "vec",
        "Box" => "boxed",
        "Option" => "option",
        "Some" | "None" => "option::Option",
        "Result" => "result",
        "Ok" | "Err" => "result::Result",
        "Clone" => "clone",
        "Default" => "default",
        "ToOwned" => "borrow",
        "ToString" => "string",
        "Copy" | "Send" | "Sized" | "Sync" | "Unpin" => "marker",
        "Drop" | "Fn" | "FnMut" | "FnOnce" => "ops",
        "Eq" | "Ord" | "PartialEq" | "PartialOrd" => "cmp",
        "AsMut" | "AsRef" | "From" | "Into" | "TryFrom" | "TryInto" => "convert",
        "DoubleEndedIterator"
        | "ExactSizeIterator"
        | "Extend"
        | "FromIterator"
        | "IntoIterator"
        | "Iterator" => "iter",
        _ => return None,
    };
    Some(["std"].into_iter().chain(module.split("::")).chain([name]).map(str::to_owned).collect())
}

/// What a path below `std` names.
pub fn lookup(path: &[String]) -> Option<Standard> {
    let names: Vec<&str> = path.iter().map(String::as_str).collect();
    Some(match *names.strip_prefix(&["primitive"]).unwrap_or(&names) {
        ["vec", "Vec"] => Standard::Vec,
        ["boxed", "Box"] => Standard::Box,
        ["option", "Option"] => Standard::Option,
        ["option", "Option", "Some"] => Standard::Some,
        ["option", "Option", "None"] => Standard::None,
        ["ops", "Range"] => Standard::Range,
        ["iter", "Iter"] => Standard::Iter,
        ["cmp", "min"] => Standard::Extreme(Numeric::Min),
        ["cmp", "max"] => Standard::Extreme(Numeric::Max),
        ["mem", "swap"] => Standard::Swap,
        [ty] => Standard::Scalar(Scalar::from_name(ty)?),
        [ty, member] => scalar_member(Scalar::from_name(ty)?, member)?,
        [ty, "consts", name] => Standard::Const(mathematical(Scalar::from_name(ty)?, name)?),
        _ => return None,
    })
}

pub fn scalar_member(ty: Scalar, name: &str) -> Option<Standard> {
    match name {
        "from_bits" if ty.is_float() => Some(Standard::FromBits(ty)),
        _ => associated_const(ty, name)
            .map(Standard::Const)
            .or_else(|| Some(Standard::Method(ty, Numeric::from_name(name)?))),
    }
}

/// Looks a name up among constants that both float types have.
macro_rules! float_const {
    ($ty:expr, $name:expr, $single:path, $double:path, $($known:ident)*) => {{
        use {$double as double, $single as single};
        match ($ty, $name) {
            $((Scalar::F32, stringify!($known)) => Some(Const::from(single::$known)),
            (Scalar::F64, stringify!($known)) => Some(Const::from(double::$known)),)*
            _ => None,
        }
    }};
}

fn associated_const(ty: Scalar, name: &str) -> Option<Const> {
    match name {
        "MIN" if ty.is_integer() => Some(Const::wrapping(ty, ty.least())),
        "MAX" if ty.is_integer() => Some(Const::wrapping(ty, ty.greatest())),
        "BITS" if ty.is_integer() => Some(Const::wrapping(Scalar::U32, ty.bits().into())),
        _ => float_const!(
            ty, name, std::primitive::f32, std::primitive::f64,
            MIN MAX MIN_POSITIVE EPSILON INFINITY NEG_INFINITY NAN
        ),
    }
}

fn mathematical(ty: Scalar, name: &str) -> Option<Const> {
    float_const!(
        ty, name, std::f32::consts, std::f64::consts,
        PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_1_PI FRAC_2_PI FRAC_1_SQRT_2
        FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
    )
}

/// Macros of `std` that declare nothing and use no variable that their tokens do not name.
pub fn is_plain_macro(name: &str) -> bool {
    const PLAIN: &str = "assert assert_eq assert_ne cfg dbg debug_assert debug_assert_eq \
        debug_assert_ne eprint eprintln format format_args matches panic print println todo \
        unimplemented unreachable vec write writeln";
    PLAIN.split(' ').any(|plain| plain == name)
}

pub fn calls_only_plain_macros(tokens: proc_macro2::TokenStream) -> bool {
    use proc_macro2::TokenTree::{Group, Ident, Punct};
    let tokens: Vec<_> = tokens.into_iter().collect();
    (0..tokens.len()).all(|at| match &tokens[at..] {
        [Ident(name), Punct(bang), Group(_), ..] if bang.as_char() == '!' => {
            name == "if" || name == "while" || is_plain_macro(&name.to_string())
        }
        [Ident(name), ..] => name != "macro_rules",
        [Group(group), ..] => calls_only_plain_macros(group.stream()),
        _ => true,
    })
}

/// The macros that need no import.
pub fn is_prelude_macro(name: &str) -> bool {
    const OTHERS: &str = "cfg_select column compile_error concat env file include include_bytes \
        include_str is_x86_feature_detected line module_path option_env stringify thread_local try";
    is_plain_macro(name) || OTHERS.split(' ').any(|other| other == name)
}

/// Whether every module has the name without an import.
pub fn is_built_in(name: &str) -> bool {
    Scalar::from_name(name).is_some()
        || prelude(name).is_some()
        || matches!(name, "char" | "str" | "String" | "std" | "core" | "alloc")
}
