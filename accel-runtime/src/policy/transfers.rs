//! The price of moving each array of a launch, and whether it has been earned.

use crate::device::{DOWNLOADS, UPLOADS};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::residency::Hold;

/// The seconds of transfers that one array needs if the launch runs on one side.
#[derive(Clone, Copy)]
pub(super) struct Price {
    /// Before the launch.
    pub now: f32,
    /// That, and bringing what is written back afterwards.
    pub round_trip: f32,
}

/// One array's part in a decision.
pub(super) struct Stake {
    pub to_gpu: Price,
    to_host: Price,
    pub regret: f32,
    /// What it would cost now, had all launches of the region run on the GPU.
    pub in_region: f32,
}

impl Stake {
    pub fn of(job: &Job, position: usize, array: &mut Hold) -> Self {
        let (size, is_needed) =
            (job.kernel.arrays[position].element.size(), !job.overwrites(position));
        let (is_kept, is_in_region) = (array.is_kept(), array.region().is_some());
        let written = array.mirror(&job.written_range(position)).1;
        let (mut mirror, touched) = array.mirror(&job.touched(position));
        let price = |now: f32, later: f32| Price {
            now: f32::from(is_needed) * now,
            round_trip: f32::from(is_needed) * now + later,
        };
        let to_gpu = price(
            UPLOADS.seconds(mirror.missing(&touched) * size),
            DOWNLOADS.seconds((written.len() - mirror.newer.count(&written)) * size),
        );
        let to_host = price(
            DOWNLOADS.seconds(mirror.newer.count(&touched) * size),
            UPLOADS.seconds(mirror.valid.count(&written) * size),
        );
        let in_region = match mirror.usage.would_be_there {
            _ if !is_kept => to_gpu.round_trip,
            true if is_in_region => 0.0,
            _ => to_gpu.now,
        };
        mirror.usage.would_be_there = true;
        mirror.usage.would_be_newer = mirror.usage.would_be_newer.max(written.len() * size);
        Self { to_gpu, to_host, regret: mirror.usage.regret, in_region }
    }
}

/// The seconds of bringing a job's arrays to the host for it alone, and what it writes back again.
pub(super) fn detour(job: &Job) -> f32 {
    let one = |array: usize| {
        let touched = job.touched(array).len() * job.kernel.arrays[array].element.size();
        DOWNLOADS.seconds(touched) + UPLOADS.seconds(job.written_bytes(array).len())
    };
    job.bound().map(one).sum()
}

/// `Ok` means the GPU. `start_up` is offered what the GPU would gain, and says if that is enough.
/// In a region that `is_favoured`, later launches are trusted to pay for the transfers.
pub(super) fn decide(
    on_host: f32,
    on_gpu: f32,
    stakes: &mut [Stake],
    is_favoured: bool,
    start_up: impl FnOnce(f32) -> Result<(), Reason>,
) -> Result<(), Reason> {
    let gpu_is_faster = on_gpu < on_host;
    let saving = (on_host - on_gpu).abs();
    let price = |stake: &Stake, gpu: bool| if gpu { stake.to_gpu } else { stake.to_host };
    // Each array pays for itself. One that the host changes at every step starts afresh each time,
    // and so keeps the loop on the host unless a single launch is worth its transfer.
    let debt = |stake: &Stake| (price(stake, gpu_is_faster).round_trip - stake.regret).max(0.0);
    let debts: f32 = stakes.iter().map(debt).sum();
    let avoided: f32 = stakes.iter().map(|stake| price(stake, !gpu_is_faster).now).sum();

    let margin = saving + avoided - if is_favoured && gpu_is_faster { 0.0 } else { debts };
    let gain = if gpu_is_faster { margin } else { -margin };
    let decision = match gain > 0.0 {
        true => start_up(gain),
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

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: Price = Price { now: 0.0, round_trip: 0.0 };
    const BOTH_WAYS: Price = Price { now: 50.0, round_trip: 100.0 };

    fn on_host() -> Stake {
        Stake { to_gpu: BOTH_WAYS, to_host: FREE, regret: 0.0, in_region: 0.0 }
    }

    fn on_device() -> Stake {
        Stake { to_gpu: FREE, to_host: BOTH_WAYS, regret: 0.0, in_region: 0.0 }
    }

    #[test]
    fn heavy_work_goes_to_the_gpu_at_once() {
        assert_eq!(decide(500.0, 5.0, &mut [on_host()], false, |_| Ok(())), Ok(()));
    }

    #[test]
    fn a_time_loop_moves_when_it_has_lost_the_price_of_moving() {
        let mut stakes = [on_host(), on_host()];
        let moved = (1..100).find(|_| {
            // A boundary loop between the sweeps is better off on the host, by less.
            assert_eq!(decide(0.0, 0.5, &mut stakes, false, |_| Ok(())), Err(Reason::CpuIsFaster));
            decide(12.0, 1.0, &mut stakes, false, |_| Ok(())).is_ok()
        });
        assert_eq!(moved, Some(20));
    }

    #[test]
    fn small_loops_between_large_ones_stay_on_the_device() {
        let mut stakes = [on_device()];
        for _ in 0..1000 {
            assert_eq!(decide(0.0, 1.0, &mut stakes, false, |_| Ok(())), Ok(()));
            assert_eq!(decide(12.0, 1.0, &mut stakes, false, |_| Ok(())), Ok(()));
        }
    }

    #[test]
    fn small_loops_alone_come_back_to_the_host() {
        let mut stakes = [on_device()];
        assert_eq!(
            (1..100).find(|_| decide(0.0, 8.0, &mut stakes, false, |_| Ok(())).is_err()),
            Some(13)
        );
    }

    #[test]
    fn an_array_that_the_host_keeps_changing_keeps_the_loop_there() {
        let mut stakes = [on_host(), on_host()];
        for _ in 0..1000 {
            stakes[0] = on_host();
            assert_eq!(
                decide(12.0, 1.0, &mut stakes, false, |_| Ok(())),
                Err(Reason::TransfersUnpaid)
            );
        }
    }

    #[test]
    fn a_region_that_gained_last_time_moves_at_once() {
        assert_eq!(decide(12.0, 1.0, &mut [on_host()], true, |_| Ok(())), Ok(()));
    }
}
