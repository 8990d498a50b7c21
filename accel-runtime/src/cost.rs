//! The `auto` target: work against bytes, with every move paid for in advance.
//!
//! Nothing here knows how many launches are to come, which is the ski-rental problem. An array
//! stays where it is, and notes the time lost by that, until the loss equals the price of moving
//! it. Opening the device and compiling a shader are saved up for in the same way. If the
//! estimates are right, that takes about twice the time of the best choice at worst.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::cpu::{self, Threads};
use crate::descriptor::Access;
use crate::gpu::{self, DeviceKind, Gpu};
use crate::hold::Held;
use crate::job::Job;
use crate::reason::Reason;

/// Fewer operations than this are done before rayon's threads are awake.
pub(crate) const SMALL_WORK: f32 = 200_000.0;

// Operations or bytes a second, for a middling desktop.
const CORE_RATE: f32 = 3e9;
const GPU_LANE_RATE: f32 = 2e8;
const HOST_COPY_RATE: f32 = 2e10;
const BUS_RATE: f32 = 1.2e10;

const DISCRETE_LANES: f32 = 8192.0;
const INTEGRATED_LANES: f32 = 1024.0;

// Seconds.
const WAKE_THREADS: f32 = 20e-6;
const BATCHED_LAUNCH: f32 = 5e-6;
const AWAITED_LAUNCH: f32 = 60e-6;
const BUS_LATENCY: f32 = 30e-6;
const COMPILE_SHADER: f32 = 0.03;
const OPEN_DEVICE: f32 = 0.5;

pub(crate) enum Choice {
    AsWritten(Reason),
    Cpu(Threads, Reason),
    Gpu(&'static Gpu),
}

pub(crate) fn choose(job: &Job, holds: &mut [Held<'_>]) -> Choice {
    // Asking rayon would start its pool.
    static CORES: LazyLock<f32> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1.0, |n| n.get() as f32));

    let iterations: f32 = job.launch.extents().iter().map(|&extent| extent as f32).product();
    let as_written = job.work / CORE_RATE;
    let (threads, running) = if job.work < SMALL_WORK {
        (Threads::One, as_written)
    } else {
        (Threads::All, WAKE_THREADS + as_written / CORES.min(iterations))
    };
    let backup = cpu::backup_size(job).map_or(f32::INFINITY, |size| size as f32 / HOST_COPY_RATE);
    let on_cpu = running + backup;

    match consider_gpu(job, holds, iterations, on_cpu.min(as_written)) {
        Ok(gpu) => Choice::Gpu(gpu),
        // A near tie goes to the kernel, because running as written makes the holds forget.
        Err(reason) if on_cpu <= as_written + 2.0 * WAKE_THREADS => Choice::Cpu(threads, reason),
        Err(_) if backup.is_infinite() => Choice::AsWritten(Reason::BackupTooLarge),
        Err(_) => Choice::AsWritten(Reason::BackupTooSlow),
    }
}

fn consider_gpu(
    job: &Job,
    holds: &mut [Held<'_>],
    iterations: f32,
    on_host: f32,
) -> Result<&'static Gpu, Reason> {
    static FOR_OPENING: Savings = Savings::new();

    job.variant.gpu.map_err(Reason::Compiler)?;
    let open = gpu::hardware_if_known().transpose()?;
    let lanes = match open.map(|gpu| gpu.info.kind) {
        None | Some(DeviceKind::Discrete) => DISCRETE_LANES,
        Some(_) => INTEGRATED_LANES,
    };
    let awaited = job.variant.can_fault || job.kernel.reductions > 0;
    let launching = if awaited { AWAITED_LAUNCH } else { BATCHED_LAUNCH };
    let on_gpu = launching + job.work / (GPU_LANE_RATE * lanes.min(iterations));

    let mut stakes: Vec<Stake> = job.bound().map(|array| Stake::of(job, holds, array)).collect();
    let decision = decide(on_host, on_gpu, &mut stakes, |mut gain| {
        (open.is_some() || FOR_OPENING.save(&mut gain, OPEN_DEVICE))
            && (job.state.pipeline.get().is_some()
                || job.state.savings.save(&mut gain, COMPILE_SHADER))
    });
    for (array, stake) in job.bound().zip(stakes) {
        holds[array].0.mirror.regret = stake.regret;
    }
    decision.and_then(|()| gpu::hardware())
}

/// The seconds of transfers that one array needs if the launch runs on one side.
#[derive(Clone, Copy)]
struct Price {
    /// Before the launch.
    now: f32,
    /// That, and bringing a written array back afterwards.
    round_trip: f32,
}

/// One array's part in a decision.
struct Stake {
    to_gpu: Price,
    to_host: Price,
    regret: f32,
}

impl Stake {
    fn of(job: &Job, holds: &[Held<'_>], index: usize) -> Self {
        let array = &*holds[index].0;
        let (resident, newer) = (array.is_resident(), array.is_newer_on_device());
        let (written, needed) = (job.access(index) == Access::Write, !job.overwrites(index));
        let transfer = BUS_LATENCY + array.size() as f32 / BUS_RATE;
        let price = |now: bool, later: bool| Price {
            now: f32::from(now) * transfer,
            round_trip: (f32::from(now) + f32::from(later)) * transfer,
        };
        Self {
            to_gpu: price(needed && !resident, written && !newer && !array.mirror.local),
            to_host: price(needed && newer, written && resident),
            regret: array.mirror.regret,
        }
    }
}

/// `Ok` means the GPU. `start_up` is offered what the GPU would gain, and says if that is enough.
fn decide(
    on_host: f32,
    on_gpu: f32,
    stakes: &mut [Stake],
    start_up: impl FnOnce(f32) -> bool,
) -> Result<(), Reason> {
    let gpu_is_faster = on_gpu < on_host;
    let saving = (on_host - on_gpu).abs();
    let price = |stake: &Stake, gpu: bool| if gpu { stake.to_gpu } else { stake.to_host };
    // Each array pays for itself. One that the host changes at every step starts afresh each time,
    // and so keeps the loop on the host unless a single launch is worth its transfer.
    let debt = |stake: &Stake| (price(stake, gpu_is_faster).round_trip - stake.regret).max(0.0);
    let debts: f32 = stakes.iter().map(debt).sum();
    let avoided: f32 = stakes.iter().map(|stake| price(stake, !gpu_is_faster).now).sum();

    let margin = saving + avoided - debts;
    let gain = if gpu_is_faster { margin } else { -margin };
    let decision = match gain > 0.0 {
        true if start_up(gain) => Ok(()),
        true => Err(Reason::StartUpUnpaid),
        false if gpu_is_faster => Err(Reason::TransfersUnpaid),
        false => Err(Reason::CpuIsFaster),
    };

    for stake in stakes {
        stake.regret = if price(stake, decision.is_ok()).round_trip > 0.0 {
            0.0
        } else if decision.is_ok() == gpu_is_faster {
            (stake.regret - saving).max(0.0)
        } else {
            stake.regret + debt(stake) * (saving / debts).min(1.0)
        };
    }
    decision
}

/// Forgone gains put aside towards a cost that is paid once, in nanoseconds.
pub(crate) struct Savings(AtomicU64);

impl Savings {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Takes what is still missing of `cost` from `gain`, and says whether that was enough.
    fn save(&self, gain: &mut f32, cost: f32) -> bool {
        let missing = (cost - self.0.load(Relaxed) as f32 * 1e-9).max(0.0);
        let enough = *gain >= missing;
        let taken = gain.min(missing);
        self.0.fetch_add((taken * 1e9).ceil() as u64, Relaxed);
        *gain -= taken;
        enough
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: Price = Price { now: 0.0, round_trip: 0.0 };
    const BOTH_WAYS: Price = Price { now: 50.0, round_trip: 100.0 };

    fn on_host() -> Stake {
        Stake { to_gpu: BOTH_WAYS, to_host: FREE, regret: 0.0 }
    }

    fn on_device() -> Stake {
        Stake { to_gpu: FREE, to_host: BOTH_WAYS, regret: 0.0 }
    }

    #[test]
    fn heavy_work_goes_to_the_gpu_at_once() {
        assert_eq!(decide(500.0, 5.0, &mut [on_host()], |_| true), Ok(()));
    }

    #[test]
    fn a_time_loop_moves_when_it_has_lost_the_price_of_moving() {
        let mut stakes = [on_host(), on_host()];
        let moved = (1..100).find(|_| {
            // A boundary loop between the sweeps is better off on the host, by less.
            assert_eq!(decide(0.0, 0.5, &mut stakes, |_| true), Err(Reason::CpuIsFaster));
            decide(12.0, 1.0, &mut stakes, |_| true).is_ok()
        });
        assert_eq!(moved, Some(20));
    }

    #[test]
    fn small_loops_between_large_ones_stay_on_the_device() {
        let mut stakes = [on_device()];
        for _ in 0..1000 {
            assert_eq!(decide(0.0, 1.0, &mut stakes, |_| true), Ok(()));
            assert_eq!(decide(12.0, 1.0, &mut stakes, |_| true), Ok(()));
        }
    }

    #[test]
    fn small_loops_alone_come_back_to_the_host() {
        let mut stakes = [on_device()];
        assert_eq!((1..100).find(|_| decide(0.0, 8.0, &mut stakes, |_| true).is_err()), Some(13));
    }

    #[test]
    fn an_array_that_the_host_keeps_changing_keeps_the_loop_there() {
        let mut stakes = [on_host(), on_host()];
        for _ in 0..1000 {
            stakes[0] = on_host();
            assert_eq!(decide(12.0, 1.0, &mut stakes, |_| true), Err(Reason::TransfersUnpaid));
        }
    }

    #[test]
    fn separate_calls_save_up_for_the_start() {
        let savings = Savings::new();
        let call =
            || decide(112.0, 1.0, &mut [on_host()], |mut gain| savings.save(&mut gain, 50.0));
        assert_eq!(call(), Err(Reason::StartUpUnpaid));
        assert_eq!((2..100).find(|_| call().is_ok()), Some(5));
    }
}
