//! Every integer operator after every cast, against every shift count and the edge constants.
//!
//! A driver treats a constant operand apart from a variable one, and may go wrong at just one
//! constant, which random expressions then miss.

use std::path::PathBuf;

use anyhow::Result;

use crate::batch::{Report, Source};
use crate::ty::{Class, Ty};
use crate::{ATTRIBUTE, Toolchain};

const IN_A_KERNEL: usize = 64;
const KERNELS_IN_A_BATCH: usize = 160;

/// `#` is the operand, and `K` the constant.
#[rustfmt::skip]
const WITH_EDGES: &[&str] = &[
    "# + K", "K - #", "# & K", "# | K", "# ^ K", "# < K", "# <= K", "# == K", "#.min(K)", "#.max(K)",
    "K << #", "K >> #", "#.overflowing_add(K).1", "#.overflowing_mul(K).1",
];
/// A driver turns these into shifts where the constant is a power of two.
const WITH_POWERS: &[&str] = &["# * K", "#.wrapping_div(K)", "#.wrapping_rem(K)"];
#[rustfmt::skip]
const ALONE: &[&str] = &[
    "#", "!#", "#.wrapping_neg()", "#.count_ones()", "#.leading_zeros()", "#.trailing_zeros()",
    "#.reverse_bits()", "#.swap_bytes()",
];
/// These are made of the operators above, or have no constant divisor, so they need no cast before them.
#[rustfmt::skip]
const UNCAST_WITH_EDGES: &[&str] = &[
    "# - K", "# > K", "# >= K", "# != K", "K.checked_div(#).unwrap_or(3)", "K.checked_rem(#).unwrap_or(3)",
    "#.saturating_add(K)", "#.saturating_sub(K)", "#.saturating_mul(K)", "#.overflowing_sub(K).1",
];

/// Which part of the enumeration to take, and what to do with it.
#[derive(clap::Args)]
pub struct Options {
    /// Take only every so many of the expressions
    #[arg(long, default_value_t = 1)]
    pub step: usize,
    /// Run nothing, and leave self-contained executables in this folder
    #[arg(long, value_name = "FOLDER")]
    pub build_into: Option<PathBuf>,
}

/// A shader has the pointer-sized types as those of 32 or 64 bits.
fn types() -> impl Iterator<Item = Ty> {
    Class::Integer.types().iter().copied().filter(|ty| !matches!(ty, Ty::Isize | Ty::Usize))
}

/// Each value and its negative, as distinct literals.
fn literals(ty: Ty, values: impl Iterator<Item = i64>) -> Vec<String> {
    let both = values.flat_map(|value| [value, value.wrapping_neg()]);
    let mut all: Vec<_> = both.map(|value| ty.literal(value)).collect();
    all.sort();
    all.dedup();
    all
}

/// Small numbers, and those around the limits of each width up to that of `ty`.
fn edges(ty: Ty) -> impl Iterator<Item = i64> + Clone {
    let limits = [7, 8, 15, 16, 31, 32, 63].into_iter().filter(move |&bit| bit < ty.bits());
    let near = limits.flat_map(|bit| [-1, 0, 1].map(|step| (1i64 << bit).wrapping_add(step)));
    near.chain([0, 1, 2, 3, 7, 10])
}

/// The expressions in `x`, of type `from`, whose operator has type `ty`.
fn expressions(from: Ty, ty: Ty) -> Vec<String> {
    let with = |forms: &[&str], constants: &[String]| -> Vec<String> {
        let each = |form: &&str| constants.iter().map(|k| form.replace('K', k)).collect::<Vec<_>>();
        forms.iter().flat_map(each).collect()
    };
    let counts: Vec<_> = (0..ty.bits()).map(|count| count.to_string()).collect();
    let mut factors = literals(ty, edges(ty).chain((0..ty.bits()).map(|bit| 1 << bit)));
    factors.retain(|factor| *factor != ty.literal(0));
    let edges = literals(ty, edges(ty));
    let mut all = [
        with(&["# << K", "# >> K"], &counts),
        with(WITH_POWERS, &factors),
        with(WITH_EDGES, &edges),
        with(ALONE, &[String::new()]),
    ]
    .concat();
    if from == ty {
        for to in types().filter(|&to| to != ty) {
            all.extend(with(
                &[&format!("(# << K) as {to}"), &format!("(# >> K) as {to}")],
                &counts,
            ));
        }
        all.extend(with(&["#.rotate_left(K)", "# << K >> K", "# >> K << K"], &counts));
        all.extend(with(UNCAST_WITH_EDGES, &edges));
    }
    all.iter().map(|text| text.replace('#', &format!("(x as {ty})"))).collect()
}

fn source(number: u64, from: Ty, texts: &[String]) -> Source {
    let store = |(at, text)| format!("out[i * {} + {at}] = ({text}) as u64;\n", texts.len());
    let stores: String = texts.iter().enumerate().map(store).collect();
    let text = format!(
        "{ATTRIBUTE}
        pub fn apply(operands: &[u64], out: &mut [u64]) {{
        for i in 0..operands.len() {{
        let x = operands[i] as {from};
        {stores}}} }}\n"
    );
    let case = format!("harness::Table {{ operand: \"{from}\", texts: &{texts:?}");
    Source { number, text, entry: "apply", case }
}

impl Options {
    /// Compares the expressions with plain Rust, with overflow wrapping.
    pub fn run(&self, toolchain: &Toolchain) -> Result<Report> {
        let mut sources = Vec::new();
        for from in types() {
            let all = types().flat_map(|ty| expressions(from, ty));
            for texts in all.step_by(self.step).collect::<Vec<_>>().chunks(IN_A_KERNEL) {
                sources.push(source(sources.len() as u64, from, texts));
            }
        }
        Report::of_batches(toolchain, &sources, KERNELS_IN_A_BATCH, self.build_into.as_deref())
    }
}
