//! Runs a generated program in plain Rust and on each target.

use accel::__private::{
    Joining, with_eager_time_loops, with_random_targets, with_shader, with_shared_segments,
};
use accel::Target;

use super::io::Shown;
use super::outcome::Ending;
use super::{Case, Io, Tally, share};

/// A generated program, compiled twice.
pub struct Program {
    /// It decides the text and the inputs.
    pub seed: u64,
    /// Names its files. It is the seed, except among the variants of a program being shrunk.
    pub number: u64,
    /// Without the attribute.
    pub plain: fn(&mut Io),
    /// With it.
    pub annotated: fn(&mut Io),
    /// The kind, first line and last line of each loop.
    pub loops: &'static [(&'static str, u32, u32)],
}

impl Program {
    fn run(&self, function: fn(&mut Io), run: u64) -> (Ending, Vec<Shown>) {
        let mut io = Io::new(self.seed, run);
        (Ending::of(|| function(&mut io)), io.shown)
    }

    fn compare(&self, run: u64, tally: &mut Tally) -> Result<(), String> {
        let (ending, shown) = self.run(self.plain, run);
        tally.count("runs that panic", ending.unwound);
        for target in [Target::Seq, Target::Cpu, Target::Gpu, Target::Auto] {
            // So that the runs go through a kernel's variants.
            let plainly = || with_shader(run as usize, || self.run(self.annotated, run));
            let annotated = || match run {
                0 => with_eager_time_loops(Joining::AnyWay, plainly),
                4 => plainly(),
                _ => {
                    with_shared_segments(self.seed.wrapping_mul(7).wrapping_add(11 * run), plainly)
                }
            };
            let found = match target {
                Target::Auto => with_random_targets(self.seed ^ run << 32, annotated),
                _ => accel::with_target(target, annotated),
            };
            found.0.expect(&ending).and_then(|()| expect(&found.1, &shown)).map_err(|what| {
                let Io { n, w, off, stride, trap, .. } = Io::new(self.seed, run);
                format!(
                    "on {target:?} with n={n} w={w} off={off} stride={stride} trap={trap}: {what}"
                )
            })?;
        }
        Ok(())
    }
}

impl Case for Program {
    fn number(&self) -> u64 {
        self.number
    }

    fn check(&self, tally: &mut Tally) -> Result<(), String> {
        let result = (0..Io::RUNS).try_for_each(|run| self.compare(run, tally));
        let kernels = share::kernels(self.number);
        for &(kind, first, last) in self.loops {
            let mut own = kernels.iter().filter(|kernel| (first..=last).contains(&kernel.line));
            let ran = own.any(|kernel| kernel.gpu_runs > 0);
            tally.count(&format!("{} of kind {kind}", Tally::LOOPS), ran);
            tally.count(Tally::LOOPS, ran);
        }
        result.and_then(|()| share::no_failure(&kernels))
    }
}

fn expect(found: &[Shown], plain: &[Shown]) -> Result<(), String> {
    let Some((found, plain)) = found.iter().zip(plain).find(|(found, plain)| found != plain) else {
        let (found, plain) = (found.len(), plain.len());
        return if found == plain { Ok(()) } else { Err(format!("{found} results, not {plain}")) };
    };
    let at = found.keys.iter().zip(&plain.keys).take_while(|(a, b)| a == b).count();
    let describe = |shown: &Shown| format!("{:x?} in line {}", shown.keys.get(at), shown.line);
    Err(format!("element {at} is {}, but plain Rust has {}", describe(found), describe(plain)))
}
