//! Whether a scan runs in one pass, which follows from its sizes and the adapter.

use crate::device::{DeviceKind, Gpu, INDEX_LIMIT, ReadyShader};
use crate::exec::gpu;
use crate::kernel::chain::Chain;
use crate::kernel::descriptor::{Stage, Tiles};
use crate::kernel::job::Job;
use crate::residency::Held;

/// A shorter loop's input may still be in the cache when the three stages read it again.
const FEWEST_ITERATIONS: u64 = 1 << 23;
/// A software adapter runs only tests, which must be quick.
const FEWEST_IN_SOFTWARE: u64 = 1 << 17;

/// The stage's chain with the number of its shader, if it suits the adapter and the loop's length.
pub(super) fn offered(
    gpu: Gpu,
    stage: &Stage,
    tiles: Tiles,
    scalars: &[u64],
) -> Option<(usize, Chain)> {
    let is_software = gpu.info().kind == DeviceKind::Software;
    let fewest = if is_software { FEWEST_IN_SOFTWARE } else { FEWEST_ITERATIONS };
    let is_long = (fewest..INDEX_LIMIT).contains(&scalars[tiles.iterations]);
    (gpu.properties().can_chain && is_long).then_some(())?;
    let mut all = (1..).zip(stage.kernel.proved.alternatives);
    all.find_map(|(number, shader)| Some((number, Chain::of(shader, tiles)?)))
}

/// That shader, if the job is proved, needs no cutting into pieces, and gets a sample right.
pub(super) fn ready(
    gpu: Gpu,
    job: &Job,
    number: usize,
    holds: &mut [Held<'_>],
) -> Option<ReadyShader> {
    let is_one_piece = gpu.properties().limits.fewest_pieces(job.work) <= 1.0;
    (job.launch.assumptions_hold() && is_one_piece).then_some(())?;
    let ready = ReadyShader::new(gpu, job, number).ok()?;
    gpu::admit(gpu, job, ready, holds).ok().map(|()| ready)
}
