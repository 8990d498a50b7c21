//! Random integer expressions over edge values. A driver's optimiser goes wrong on combinations of
//! operations, and these hold far more of them than whole programs do.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use crate::batch::{Batch, Report, Source};
use crate::generate::{self, Expressions};
use crate::{ATTRIBUTE, Overflow, Toolchain};

const IN_A_KERNEL: usize = 8;
const KERNELS_IN_A_BATCH: usize = 200;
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
    /// Run nothing, and leave self-contained executables in this folder
    #[arg(long, value_name = "FOLDER")]
    pub build_into: Option<PathBuf>,
}

fn source(seed: u64) -> Source {
    let Expressions { ty, other, texts, helpers } = generate::expressions(seed, IN_A_KERNEL);
    let choice = |(at, text)| format!("if operation == {at} {{ z = {text} as u64; }}\n");
    let choices: String = texts.iter().enumerate().map(choice).collect();
    let text = format!(
        "{helpers}{ATTRIBUTE}
        pub fn apply(operation: usize, a: &[u64], b: &[u64], out: &mut [u64]) {{
        let (u, v) = (a[0] as {ty}, b[0] as {other});
        for i in 0..out.len() {{
        let (x, y, w, mut z) = (a[i] as {ty}, b[i] as {ty}, b[i * 7 % b.len()] as {ty}, 0);
        {choices}out[i] = z;
        }} }}\n"
    );
    let texts: Vec<_> =
        texts.iter().map(|text| format!("{text}, in {ty} with v: {other}")).collect();
    let bits = ty.bits().max(other.bits());
    let case = format!("harness::Operations {{ bits: {bits}, turns: {TURNS}, texts: &{texts:?}");
    Source { number: seed, text, entry: "apply", case }
}

impl Options {
    /// Builds and runs the batches, one for each of rayon's threads at a time.
    pub fn run(&self, toolchain: &Toolchain) -> Result<Report> {
        let seeds = (0..self.count.div_ceil(IN_A_KERNEL) as u64).map(|n| self.seed.wrapping_add(n));
        let sources: Vec<_> = seeds.map(source).collect();
        let one = |sources: &[Source]| {
            let mut batch = Batch::build(toolchain, sources, Overflow::Wrapping)?;
            let printed = batch.save_or_run(self.build_into.as_deref(), Overflow::Wrapping)?;
            Ok((batch.findings, printed))
        };
        let mut report = Report::default();
        for (findings, printed) in
            sources.par_chunks(KERNELS_IN_A_BATCH).map(one).collect::<Result<Vec<_>>>()?
        {
            report.add(Overflow::Wrapping, findings, &printed);
        }
        Ok(report)
    }
}
