//! Chooses among the shaders of a kernel: by the launch's shape and the adapter at first, and then by the
//! clock. They all give the same bits, so a trial is just one of the program's own launches.

use std::cell::Cell;
use std::sync::Mutex;

use crate::device::{self, Gpu, ReadyShader, ShaderState, cache};
use crate::kernel::descriptor::{Rank, Shader, Unit};
use crate::kernel::job::Job;
use crate::kernel::model;
use crate::kernel::reason::Reason;
use crate::support::{background, lock, scoped};

/// The usual shader and its alternatives.
const MOST_SHADERS: usize = 9;
/// A tile that is emptier than this wastes more than it gains.
const LEAST_FILL: f32 = 0.55;
/// How far the model of a shader's time may be off.
const MODEL_ERROR: f32 = 2.5;
/// Operations a second on a fast GPU, to tell how long a kernel has run without waiting for it.
const RATE: f32 = 4e12;
/// A shorter launch cannot be timed from the host.
const SHORTEST_TRIAL: f32 = 50e-6;
/// Trials start once launches of one shape have taken about as long as compiling a shader.
const PATIENCE: f32 = 0.04;
/// The elements of a GPU's cache line.
const LINE: u64 = 32;
const RUNS: usize = 3;
/// A challenger that takes this share of the time gets no second run, and one must take this to win.
const HOPELESS: f32 = 1.5;
const CLEARLY_BETTER: f32 = 0.985;

thread_local!(static FORCED: Cell<Option<usize>> = const { Cell::new(None) });

/// For tests: has this thread's launches take that shader, counted round, of those that are right for them.
pub fn with_shader<R>(number: usize, run: impl FnOnce() -> R) -> R {
    scoped::with(&FORCED, Some(number), run)
}

/// The trials for launches of about one shape.
#[derive(Default)]
struct Tuning {
    shape: u64,
    /// The seconds that trials may still waste.
    credit: f32,
    /// A GPU's clock changes severalfold as it wakes. So each challenger's run is compared with one of the
    /// likeliest shader just before, whose seconds for an operation wait here.
    baseline: Option<f32>,
    ratios: [Vec<f32>; MOST_SHADERS],
    winner: Option<usize>,
}

/// The first of the preferred shaders that can run.
pub(crate) fn likeliest_shader(gpu: Gpu, job: &Job) -> Result<ReadyShader, Reason> {
    job.shader(0)?;
    let mut numbers = preferred(Some(gpu), job).take_while(|&number| number != 0);
    let better = numbers.find_map(|number| ReadyShader::new(gpu, job, number).ok());
    better.map_or_else(|| ReadyShader::new(gpu, job, 0), Ok)
}

/// Whether the job can run without compiling anything, or why it never will.
pub(super) fn is_ready(open: Option<Gpu>, job: &Job) -> Result<bool, Reason> {
    for number in preferred(open, job) {
        match ShaderState::of(job, number).readiness() {
            Some(Err(reason)) if number == 0 => return Err(reason),
            Some(Err(_)) => {}
            known => return Ok(known.is_some()),
        }
    }
    Ok(false)
}

/// The shaders to try, in order. The last is the usual one.
fn preferred(open: Option<Gpu>, job: &Job) -> impl Iterator<Item = usize> {
    // Only the sizes may decide between orders of a sum.
    let all = (1..).zip(job.variant.alternatives);
    let mut segmented: Vec<_> =
        all.filter(|(_, shader)| job.sharing(shader).is_some()).map(|(number, _)| number).collect();
    if let Some(forced) = FORCED.get().and_then(|forced| forced.checked_rem(segmented.len())) {
        segmented.rotate_left(forced);
    }
    let all = alternatives(job);
    let forced = FORCED.get().map(|forced| {
        let chosen = (forced % (all.clone().count() + 1)).checked_sub(1);
        chosen.and_then(|chosen| all.clone().nth(chosen)).map_or(0, |(number, _)| number)
    });
    let winner = open
        .filter(|_| is_worth_trials(job))
        .and_then(|gpu| tuning(gpu, job, |tuning| tuning.winner));
    let winner =
        winner.filter(|&winner| winner == 0 || all.clone().any(|(number, _)| number == winner));
    let mut rated: Vec<_> =
        all.clone().filter_map(|(number, it)| Some((number, modelled_time(job, it)?))).collect();
    rated.retain(|&(_, time)| time < model::usual_time(job.launch.extents()));
    rated.sort_by(|a, b| a.1.total_cmp(&b.1));
    let likely = all.filter(|(_, shader)| match shader.rank {
        Rank::Hinted => true,
        // A tile's items have few trips in common where their windows are short.
        Rank::Likely(_) if shader.unit == Unit::Workgroup && !job.launch.is_rated => false,
        Rank::Likely(least) => fills(job, shader) && job.workgroups(shader) >= least as f32,
        Rank::Rated(_) | Rank::Possible => false,
    });
    let likely =
        rated.into_iter().map(|(number, _)| number).chain(likely.map(|(number, _)| number));
    segmented.into_iter().chain(forced).chain(winner).chain(likely).chain([0])
}

fn modelled_time(job: &Job, shader: &Shader) -> Option<f32> {
    model::time(shader, job.launch.extents(), 1).filter(|_| job.launch.is_rated)
}

fn may_win(job: &Job, shader: &Shader) -> bool {
    let Some(time) = modelled_time(job, shader) else { return fills(job, shader) };
    let others = alternatives(job).filter_map(|(_, other)| modelled_time(job, other));
    time <= MODEL_ERROR * others.fold(model::usual_time(job.launch.extents()), f32::min)
}

fn tuning<R>(gpu: Gpu, job: &Job, work: impl FnOnce(&mut Tuning) -> R) -> R {
    let shape = shape(job.launch.starts(), job.launch.extents(), job.work);
    let mut all = lock(job.state.tunings.get::<Mutex<Vec<Tuning>>>());
    let at = all.iter().position(|tuning| tuning.shape == shape).unwrap_or_else(|| {
        let winner = choice_entry(gpu, job, shape).and_then(|entry| match entry.read()?[..] {
            [winner] => Some(winner.into()),
            _ => None,
        });
        all.push(Tuning { shape, credit: -PATIENCE, winner, ..Tuning::default() });
        all.len() - 1
    });
    work(&mut all[at])
}

pub(crate) fn note_trial(gpu: Gpu, job: &Job, number: usize, seconds: f32) {
    tuning(gpu, job, |tuning| tuning.note(number, seconds, job.work));
}

impl Tuning {
    fn note(&mut self, number: usize, seconds: f32, work: f32) {
        match self.baseline.take() {
            Some(rate) => {
                self.ratios[number].push(seconds / work / rate);
                self.credit -= 4.0 * (seconds - rate * work).max(0.0);
            }
            None => self.baseline = Some(seconds / work),
        }
    }

    /// The challenger with the fewest runs, of those that need more.
    fn next(&self, challengers: impl Iterator<Item = usize>) -> Option<usize> {
        let is_open = |ratios: &[f32]| {
            ratios.len() < RUNS && !matches!(ratios, [first] if *first >= HOPELESS)
        };
        challengers
            .filter(|&number| is_open(&self.ratios[number]))
            .min_by_key(|&number| self.ratios[number].len())
    }

    fn best_challenger(&mut self) -> Option<usize> {
        self.ratios.iter_mut().for_each(|ratios| ratios.sort_by(f32::total_cmp));
        let medians = self
            .ratios
            .iter()
            .enumerate()
            .filter_map(|(number, all)| Some((number, *all.get(RUNS / 2)?)));
        medians
            .filter(|best| best.1 < CLEARLY_BETTER)
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|best| best.0)
    }
}

/// Equal for launches that should have the same winner. Shaders that keep to cache lines win only where
/// rows are whole lines, which shows in the last range: it ends with the row, or a margin short.
fn shape(starts: &[u64], extents: &[u64], work: f32) -> u64 {
    let has_whole_lines = starts.last().zip(extents.last()).is_some_and(|(&start, &extent)| {
        let end = start.wrapping_add(extent);
        [end, end.wrapping_add(start)].iter().any(|row| row.is_multiple_of(LINE))
    });
    let sizes = extents.iter().map(|extent| extent.ilog2()).chain([work.log2() as u32]);
    sizes.fold(u64::from(has_whole_lines), |shape, size| shape << 7 | u64::from(size))
}

/// The alternatives that are right for the job, with their numbers.
fn alternatives(job: &Job) -> impl Iterator<Item = (usize, &'static Shader)> + Clone {
    let all = (1..MOST_SHADERS).zip(job.variant.alternatives);
    all.filter(|(_, shader)| !shader.unit.is_shared())
        .filter(|(_, shader)| job.launch.is_regular || !shader.needs_regular_launch)
}

fn fills(job: &Job, shader: &Shader) -> bool {
    job.iterations() >= LEAST_FILL * job.units(shader) * shader.spans.iter().product::<u32>() as f32
}

fn is_worth_trials(job: &Job) -> bool {
    job.work >= SHORTEST_TRIAL * RATE
        && job.sharing.is_none()
        && job.chain.is_none()
        // Those that run several iterations together add up a total in an order of their own.
        && (job.kernel.reductions == 0 || alternatives(job).all(|(_, it)| !it.needs_regular_launch))
        && alternatives(job).next().is_some_and(|(_, shader)| shader.rank != Rank::Hinted)
        && FORCED.get().is_none()
}

fn choice_entry(gpu: Gpu, job: &Job, shape: u64) -> Option<cache::Entry> {
    let sources: Vec<_> = job.variant.alternatives.iter().map(|shader| shader.wgsl).collect();
    gpu.cache_entry(cache::Kind::Choice, (shape, sources))
}

/// The shader to run instead of the likeliest, and whether that run is to be timed.
pub(crate) fn entrant(gpu: Gpu, job: &Job, likeliest: ReadyShader) -> Option<(ReadyShader, bool)> {
    is_worth_trials(job).then_some(())?;

    let readiness = |number| ShaderState::of(job, number).readiness();
    let others =
        alternatives(job).filter(|(_, shader)| may_win(job, shader)).map(|(number, _)| number);
    let challengers = others
        .chain([0])
        .filter(|&number| number != likeliest.number && !matches!(readiness(number), Some(Err(_))));
    let (number, has_baseline) = tuning(gpu, job, |tuning| {
        tuning.credit += job.work / RATE;
        (tuning.winner.is_none() && tuning.credit >= 0.0).then_some(())?;
        let next = tuning.next(challengers);
        if next.is_none() {
            let winner = tuning.best_challenger().unwrap_or(likeliest.number);
            tuning.winner = Some(winner);
            choice_entry(gpu, job, tuning.shape)
                .iter()
                .for_each(|entry| entry.write(&[winner as u8]));
        }
        Some((next?, tuning.baseline.is_some()))
    })?;
    if readiness(number).is_none() {
        let job = job.clone();
        background::start(move || drop(ReadyShader::new(gpu, &job, number)));
        return None;
    }
    // A shader's first run is slow, and may be cut into cautious pieces.
    match device::runs(job.variant, job.state, number) {
        0 => Some((ReadyShader::new(gpu, job, number).ok()?, false)),
        _ if has_baseline => Some((ReadyShader::new(gpu, job, number).ok()?, true)),
        _ => Some((likeliest, true)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_whole_cache_lines_have_a_tuning_of_their_own() {
        let interior = |n: u64| shape(&[1; 3], &[n - 2; 3], 1e9);
        assert_ne!(interior(512), interior(501));
        assert_eq!([interior(512), interior(501)], [interior(480), interior(490)]);
    }

    #[test]
    fn a_clock_that_speeds_up_crowns_no_slower_shader() {
        for (speeds, winner) in [([9.0, 1.1, 0.9], Some(2)), ([9.0, 1.1, 1.2], None)] {
            let (mut tuning, mut order) = (Tuning::default(), Vec::new());
            while let Some(number) = tuning.next(0..3) {
                tuning.note(3, if order.len() < 2 { 5.0 } else { 1.0 }, 1.0);
                tuning.note(number, speeds[number] * if order.is_empty() { 5.0 } else { 1.0 }, 1.0);
                order.push(number);
            }
            assert_eq!(
                (&order[..], tuning.best_challenger()),
                (&[0, 1, 2, 1, 2, 1, 2][..], winner)
            );
        }
    }
}
