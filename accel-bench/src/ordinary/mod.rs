//! Everyday kernels from five fields, beside the same work in JAX and PyTorch.
//!
//! The kernels are spelt as their field would spell them, and are never adapted to suit a schedule.
//! They, `case` and `rounds` need only accel, rayon and `noise`, so they also build on their own.

mod case;
mod graphs;
mod imaging;
mod learning;
mod peers;
mod physics;
mod rounds;
mod statistics;

use accel::{Target, with_target};
use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::profile;
use crate::table::{FAILED, Table};
use case::{Kernel, Size};
use peers::{Framework, Peers};
use rounds::Measurement;

/// Seconds in which the card's clock rises and a kernel's variants get their trials.
const WARM_UP: f64 = 0.6;
/// Room for sums in another order, and for the peers' fused and approximate arithmetic.
const TOLERANCE: f64 = 2e-4;
/// As written, an `f32` sum of millions of terms is itself about 2e-3 off.
const LONG_SUM_TOLERANCE: f64 = 5e-3;

#[derive(Args)]
pub struct Options {
    /// The kernels to run; by default, all
    #[arg(value_parser = PossibleValuesParser::new(all().map(|kernel| kernel.name)))]
    kernels: Vec<String>,
    /// Use tiny sizes, which check the answers and say nothing about speed
    #[arg(long)]
    quick: bool,
    /// Leave out the peers, and check against the loops as written
    #[arg(long)]
    no_peers: bool,
}

fn all() -> impl Iterator<Item = Kernel> {
    [learning::KERNELS, imaging::KERNELS, physics::KERNELS, statistics::KERNELS, graphs::KERNELS]
        .into_iter()
        .flatten()
}

pub fn run(options: &Options) -> Result<()> {
    let size = if options.quick { Size::Quick } else { Size::Full };
    let is_chosen = |name| options.kernels.is_empty() || options.kernels.iter().any(|k| k == name);
    let kernels: Vec<_> = all().filter(|kernel| is_chosen(kernel.name)).collect();
    let device = profile::device()?;
    let peers = match options.no_peers {
        true => Peers::default(),
        false => Peers::run(&kernels.iter().map(|k| k.name).collect::<Vec<_>>(), size, &device)?,
    };
    let mut table = Table::start(
        &device,
        size.pick("data on the device", "tiny sizes"),
        [&["Kernel", "Ran on"], &["accel, ms", "JAX, ms", "PyTorch, ms", "To the better peer"]],
    );
    let mut ratios = Vec::new();
    for kernel in &kernels {
        let theirs = Framework::ALL.map(|framework| peers.get(framework, kernel.name));
        let ours = table.accept(kernel.name, time_and_check(kernel, size, &peers));
        let best = theirs.iter().flatten().map(|peer| peer.seconds).reduce(f64::min);
        let ratio = ours.as_ref().zip(best).map(|(ours, best)| best / ours.seconds);
        ratios.extend(ratio);
        let milliseconds = |seconds: f64| format!("{:.3}", 1e3 * seconds);
        let [jax, torch] =
            theirs.map(|peer| peer.map(|peer| milliseconds(peer.seconds)).unwrap_or_default());
        table.row(&[
            kernel.name,
            ours.as_ref().map_or("", |ours| if ours.is_all_on_gpu { "GPU" } else { "**host**" }),
            &ours.map_or(FAILED.to_owned(), |ours| milliseconds(ours.seconds)),
            &jax,
            &torch,
            &ratio.map(|ratio| format!("{ratio:.3}")).unwrap_or_default(),
        ]);
    }
    if let Some(least) = ratios.iter().copied().reduce(f64::min) {
        let count = ratios.len();
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count as f64).exp();
        println!(
            "\nOver {count} kernels, the geometric mean is {mean:.2} and the least {least:.3}."
        );
    }
    table.finish()
}

struct Ours {
    seconds: f64,
    is_all_on_gpu: bool,
}

fn time_and_check(kernel: &Kernel, size: Size, peers: &Peers) -> Result<Ours> {
    let mut case = (kernel.case)(size);
    let Measurement { seconds, checksum } =
        with_target(Target::Gpu, || rounds::measure(&mut *case, size.pick(WARM_UP, 0.0)));

    let mut has_peer = false;
    for framework in Framework::ALL {
        if let Some(peer) = peers.get(framework, kernel.name) {
            has_peer = true;
            check(checksum, peer.checksum, TOLERANCE).context(framework.name())?;
        }
    }
    if !has_peer || size == Size::Quick {
        let expected = checksum_on(Target::Seq, kernel, size);
        check(checksum, expected, size.pick(LONG_SUM_TOLERANCE, TOLERANCE))
            .context("as written")?;
    }

    // A loop that got no kernel is no fallback, but its arrays cross the bus in every run.
    let ((), activity) = profile::observe(Target::Gpu, || case.run())?;
    let residence = activity.expect_only(Target::Gpu).and_then(|()| activity.expect_resident());
    if let Err(reason) = &residence {
        eprintln!("{}: {reason}", kernel.name);
    }
    Ok(Ours { seconds, is_all_on_gpu: residence.is_ok() })
}

fn checksum_on(target: Target, kernel: &Kernel, size: Size) -> f64 {
    let mut case = (kernel.case)(size);
    with_target(target, || case.run());
    case.checksum()
}

fn check(checksum: f64, expected: f64, tolerance: f64) -> Result<()> {
    let is_close = (checksum - expected).abs() < tolerance * expected.abs();
    ensure!(is_close, "the checksum is {expected:.6e}, but accel's is {checksum:.6e}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_on_rayon_agree_with_their_loops_as_written() {
        for kernel in all() {
            let expected = checksum_on(Target::Seq, &kernel, Size::Quick);
            check(checksum_on(Target::Cpu, &kernel, Size::Quick), expected, TOLERANCE)
                .expect(kernel.name);
        }
    }

    #[test]
    fn misplaced_and_nan_items_fail_the_check() {
        let mut items = crate::data::random(1, 100_000);
        let expected = case::checksum(&items);
        check(expected * 1.00001, expected, TOLERANCE).unwrap();
        items[..50_000].reverse();
        assert!(check(case::checksum(&items), expected, LONG_SUM_TOLERANCE).is_err());
        assert!(check(f64::NAN, expected, TOLERANCE).is_err());
    }
}
