//! Every operator, cast and supported method of every integer type, over edge values.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use crate::batch::{Batch, Report, Source};
use crate::ty::{Class, Ty};
use crate::{ATTRIBUTE, Overflow, Toolchain};

const OPERATIONS_IN_A_KERNEL: usize = 48;

/// `x` and `y` have the type `T`, and `s` is `y` as a `u32`.
#[rustfmt::skip]
const OPERATIONS: &[(Class, &[&str])] = &[
    (Class::Integer, &[
        "x + y", "x - y", "x * y", "x / y", "x % y", "x & y", "x | y", "x ^ y", "!x",
        "x << y", "x >> y", "x << s", "x >> s", "x << (y as i8)", "x >> (b[i] << 1)",
        "x == y", "x != y", "x < y", "x <= y", "x > y", "x >= y", "x.cmp(&y).is_lt()",
        // A constant operand takes other paths, in the compiler and in the driver.
        "x + 1", "x - 1", "x * 3", "x / 7", "x / 8", "x % 7", "x % 8", "100 / x", "x << 7", "x >> 7", "x.pow(3)",
        "x.min(y)", "x.max(y)", "x.clamp(y, 100)", "x.midpoint(y)", "x.abs_diff(y)", "x.pow(s)",
        "x.div_euclid(y)", "x.rem_euclid(y)", "x.ilog2()", "x.isqrt()",
        "x.count_ones()", "x.count_zeros()", "x.leading_zeros()", "x.trailing_zeros()", "x.leading_ones()",
        "x.trailing_ones()", "x.reverse_bits()", "x.swap_bytes()", "x.rotate_left(s)", "x.rotate_right(s)",
        "x.saturating_add(y)", "x.saturating_sub(y)", "x.saturating_mul(y)", "x.saturating_div(y)", "x.saturating_pow(s)",
        "(x as f32).to_bits()", "(x as f64).to_bits()", "(b[i] as i64 as f32 * 1.5) as T", "(b[i] as i64 as f64 * 1.5) as T",
        "T::from(x < y)", "x.ilog(y)", "x.ilog10()", "x.checked_ilog2().unwrap_or(99)", "x.unbounded_shl(s)",
        "x.unbounded_shr(s)", "x.strict_add(y)", "x.strict_sub(y)", "x.strict_mul(y)", "x.to_be()", "T::from_le(x)",
        "T::from_le_bytes(x.to_be_bytes())", "T::from_be_bytes(x.to_be_bytes())",
    ]),
    (Class::Signed, &[
        "-x", "x / -1", "x % -8", "x.abs()", "x.signum()", "x.unsigned_abs()", "x.is_positive()", "x.is_negative()",
        "x.saturating_neg()", "x.saturating_abs()", "x.checked_isqrt().unwrap_or(-1)",
        "x.saturating_add_unsigned(y.cast_unsigned())", "x.saturating_sub_unsigned(y.cast_unsigned())",
    ]),
    (Class::Unsigned, &[
        "x.div_ceil(y)", "x.next_multiple_of(y)", "x.is_multiple_of(y)", "x.is_power_of_two()", "x.next_power_of_two()",
        "x.checked_next_power_of_two().unwrap_or(3)", "x.checked_next_multiple_of(y).unwrap_or(3)",
        "x.saturating_add_signed(y.cast_signed())", "x.wrapping_add_signed(y.cast_signed())",
        "flagged(x.carrying_add(y, s % 2 == 1))", "flagged(x.borrowing_sub(y, s % 2 == 1))",
    ]),
    (Class::Only(&[Ty::I16, Ty::U16, Ty::I32, Ty::U32, Ty::I64, Ty::U64]), &[
        "x.to_le_bytes()[1]", "x.to_be_bytes()[1]", "T::from_ne_bytes(x.to_be_bytes())",
    ]),
    (Class::Only(&[Ty::U8]), &[
        "x.is_ascii()", "x.is_ascii_digit()", "x.is_ascii_lowercase()", "x.is_ascii_uppercase()", "x.is_ascii_alphabetic()",
        "x.is_ascii_alphanumeric()", "x.is_ascii_whitespace()", "x.to_ascii_lowercase()", "x.to_ascii_uppercase()",
        "x.is_ascii_hexdigit()", "x.is_ascii_control()", "x.is_ascii_punctuation()", "x.eq_ignore_ascii_case(&y)",
    ]),
];

/// Each has a wrapping, an overflowing and a checked form.
#[rustfmt::skip]
const FAMILIES: &[(Class, &[&str])] = &[
    (Class::Integer, &[
        "add(y)", "sub(y)", "mul(y)", "div(y)", "rem(y)", "div_euclid(y)", "rem_euclid(y)", "neg()", "pow(s)", "shl(s)", "shr(s)",
    ]),
    (Class::Signed, &["abs()"]),
];

fn operations(ty: Ty) -> Vec<String> {
    let of = |table: &'static [(Class, &[&'static str])]| {
        table.iter().filter(move |(class, _)| ty.is(*class)).flat_map(|(_, texts)| *texts)
    };
    let mut all: Vec<_> = of(OPERATIONS).map(|&text| text.to_owned()).collect();
    for call in of(FAMILIES) {
        all.push(format!("x.wrapping_{call}"));
        all.push(format!("flagged(x.overflowing_{call})"));
        all.push(format!("x.checked_{call}.map_or(MARK, |z| z as u64)"));
    }
    for other in Class::Integer.types() {
        all.push(format!("x as {other}"));
        all.push(format!("{other}::try_from(x).ok().map_or(MARK, |z| z as u64)"));
    }
    all.iter().map(|text| text.replace('T', &ty.to_string())).collect()
}

/// Operations share kernels, since each kernel is dear to compile.
fn source(number: u64, ty: Ty) -> Source {
    let operations = operations(ty);
    let mut text = format!(
        "const MARK: u64 = 0x5a5a_5a5a_5a5a_5a5a;
        fn flagged((z, flag): ({ty}, bool)) -> u64 {{ z as u64 ^ if flag {{ MARK }} else {{ 0 }} }}
        {ATTRIBUTE}
        pub fn apply(operation: usize, a: &[u64], b: &[u64], out: &mut [u64]) {{\n"
    );
    for (kernel, group) in operations.chunks(OPERATIONS_IN_A_KERNEL).enumerate() {
        text += &format!(
            "if operation / {OPERATIONS_IN_A_KERNEL} == {kernel} {{ for i in 0..out.len() {{
            let (x, y) = (a[i] as {ty}, b[i] as {ty});
            let (s, mut z) = (y as u32, 0);\n"
        );
        for (at, operation) in (kernel * OPERATIONS_IN_A_KERNEL..).zip(group) {
            text += &format!("if operation == {at} {{ z = ({operation}) as u64; }}\n");
        }
        text += "out[i] = z; } }\n";
    }
    text += "}\n";
    let case = format!(
        "harness::Operations {{ bits: {}, is_float: false, turns: 1, texts: &{operations:?}",
        ty.bits()
    );
    Source { number, text, entry: "apply", case }
}

/// Compares all operations with plain Rust, with overflow checks on and off.
pub fn run(toolchain: &Toolchain, build_into: Option<&Path>) -> Result<Report> {
    let sources: Vec<_> = (0..).zip(Class::Integer.types()).map(|(n, &ty)| source(n, ty)).collect();
    let one = |overflow| {
        let mut batch = Batch::build(toolchain, &sources, overflow)?;
        let printed = batch.save_or_run(build_into, overflow)?;
        for finding in &mut batch.findings {
            let ty = Class::Integer.types()[finding.number as usize];
            finding.detail.insert_str(0, &format!("{ty}: "));
        }
        Ok((overflow, batch.findings, printed))
    };
    let mut report = Report::default();
    for (overflow, findings, printed) in
        Overflow::BOTH.into_par_iter().map(one).collect::<Result<Vec<_>>>()?
    {
        report.add(overflow, findings, &printed);
    }
    Ok(report)
}
