//! Random expressions over edge values. A driver's optimiser goes wrong on combinations of
//! operations, and these hold far more of them than whole programs do.

use std::path::PathBuf;

use anyhow::Result;

use crate::batch::{Report, Source};
use crate::generate::{self, Expressions};
use crate::ty::Ty;
use crate::{ATTRIBUTE, Toolchain};

const IN_A_KERNEL: usize = 8;
const KERNELS_IN_A_BATCH: usize = 100;
/// How many values `u` and `v` take.
const TURNS: usize = 3;

/// Which expressions to generate, and what to do with them.
#[derive(clap::Args)]
pub struct Options {
    /// The seed of the first kernel; the others count up from it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number of expressions
    #[arg(long, default_value_t = 4000)]
    pub count: usize,
    /// Of floats, in place of integers
    #[arg(long)]
    pub floats: bool,
    /// Run nothing, and leave self-contained executables in this folder
    #[arg(long, value_name = "FOLDER")]
    pub build_into: Option<PathBuf>,
}

/// The loop that gives `out[i]` the value of the chosen one of `texts`, as `apply` does.
fn function(name: &str, ty: Ty, other: Ty, texts: impl Iterator<Item = String>) -> String {
    let [u, x, y, w] = ["a[0]", "a[i]", "b[i]", "b[i * 7 % b.len()]"].map(|bits| match ty {
        Ty::F32 | Ty::F64 => format!("{ty}::from_bits({bits} as u{})", ty.bits()),
        _ => format!("{bits} as {ty}"),
    });
    let choice = |(at, text)| format!("if operation == {at} {{ z = {text} as u64; }}\n");
    let choices: String = texts.enumerate().map(choice).collect();
    format!(
        "pub fn {name}(operation: usize, a: &[u64], b: &[u64], out: &mut [u64]) {{
        let (u, v) = ({u}, b[0] as {other});
        for i in 0..out.len() {{
        let (x, y, w, mut z) = ({x}, {y}, {w}, 0);
        {choices}out[i] = z;
        }} }}\n"
    )
}

fn unwatched(text: &str) -> String {
    text.replace(".watched_bits()", "").replace(".watched_", ".")
}

/// An `apply` that hides what the contract leaves open, which includes the bits of a NaN.
fn float_functions(ty: Ty, other: Ty, texts: &[String]) -> String {
    let bits = texts.iter().map(|text| format!("{}.to_bits()", unwatched(text)));
    let promises = texts.iter().map(|text| format!("harness::is_promised(|| {text})"));
    format!(
        "use harness::Watched;\n{ATTRIBUTE}\n{}{}
        pub fn apply(operation: usize, a: &[u64], b: &[u64], out: &mut [u64]) {{
        let mut promised = vec![0; out.len()];
        compute(operation, a, b, out);
        promises(operation, a, b, &mut promised);
        for (z, promised) in out.iter_mut().zip(promised) {{
        if {ty}::from_bits(*z as _).is_nan() {{ *z = u64::MAX; }}
        if promised == 0 {{ *z = harness::EXCEPTED; }}
        }} }}\n",
        function("compute", ty, other, bits),
        function("promises", ty, other, promises),
    )
}

fn source(seed: u64, is_float: bool) -> Source {
    let Expressions { ty, other, texts, helpers } =
        generate::expressions(seed, IN_A_KERNEL, is_float);
    let (functions, bits) = if is_float {
        (float_functions(ty, other, &texts), ty.bits())
    } else {
        let apply = function("apply", ty, other, texts.iter().cloned());
        (format!("{ATTRIBUTE}\n{apply}"), ty.bits().max(other.bits()))
    };
    let texts: Vec<_> =
        texts.iter().map(|text| format!("{}, in {ty} with v: {other}", unwatched(text))).collect();
    let case = format!(
        "harness::Operations {{ bits: {bits}, is_float: {is_float}, turns: {TURNS}, texts: &{texts:?}"
    );
    Source { number: seed, text: helpers + &functions, entry: "apply", case }
}

impl Options {
    /// Builds and runs the batches, one for each of rayon's threads at a time.
    pub fn run(&self, toolchain: &Toolchain) -> Result<Report> {
        let seeds = (0..self.count.div_ceil(IN_A_KERNEL) as u64).map(|n| self.seed.wrapping_add(n));
        let sources: Vec<_> = seeds.map(|seed| source(seed, self.floats)).collect();
        Report::of_batches(toolchain, &sources, KERNELS_IN_A_BATCH, self.build_into.as_deref())
    }
}
