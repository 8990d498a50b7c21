//! Chooses a launch's code, and cuts the launch into tasks.
//!
//! Whatever can change a bit of the result follows from the sizes alone: which code runs, whether the inner
//! loops are cut, and the boxes of a reduction. Only the rest follows the threads and the vectors.

use crate::kernel::descriptor::{Blocked, TaskCode};
use crate::kernel::job::Job;
use crate::kernel::split::Split;
use crate::kernel::vectors::Vectors;
use crate::memory::executor::Threads;

/// Enough to even out iterations of unequal cost.
const TASKS_PER_THREAD: u64 = 8;
/// Threads idle while the last task ends, so a long loop gets more tasks, of this many operations.
const WORK_OF_A_TASK: f32 = 5e5;
/// Blocked code does many operations at once, and packs each element less often in larger tasks.
const WORK_OF_A_BLOCK: f32 = 3e7;
const MOST_TASKS_PER_THREAD: u64 = 64;
const TASKS_OF_A_REDUCTION: u64 = 256;
/// The items of a row that a task takes, at best and at least, where it goes down many rows. Memory is
/// fastest a page at a time.
const WIDE: u64 = 1024;
const NARROW: u64 = 16;

/// With no more boxes, threads would idle unless they shared the inner loops.
const FEW_BOXES: f32 = 64.0;
const FEW_BLOCKS: usize = 3;
const TASKS_OF_A_PHASE: u64 = 128;
/// The operations of a task in a phase, and of an item that is worth sharing.
const LEAST_SHARE: f32 = 32768.0;
const LEAST_SHARED_ITEM: f32 = 8192.0;
/// Those of an item in one part, where a task runs many items side by side.
const LEAST_SHARE_OF_A_LANE: f32 = 512.0;
/// One thread folds them.
const MOST_PARTIALS: f32 = 131072.0;

pub(super) struct Plan<'a> {
    pub split: Split<'a>,
    /// Runs in place of the variant's own code, unless it declines.
    pub blocked: Option<TaskCode>,
    pub vectors: Vectors,
    /// A task goes tile by tile, over this dimension and the last.
    pub crossing: Option<usize>,
    /// The parts that the inner loops are cut into: a power of two.
    pub parts: u64,
}

impl<'a> Plan<'a> {
    pub fn of(job: &'a Job, threads: Threads) -> Self {
        let (starts, extents) = (job.launch.starts(), job.launch.extents());
        let blocked = job.variant.blocked.filter(|blocked| gains_from_blocks(job, blocked));
        let (parts, is_reduction) = (parts(job, blocked.as_ref()), job.kernel.reductions > 0);
        let threads = if threads == Threads::One { 1 } else { rayon::current_num_threads() as u64 };
        let by_work = |each: f32, fewest: u64| match threads {
            _ if is_reduction => TASKS_OF_A_REDUCTION,
            1 => ((job.work / WORK_OF_A_BLOCK) as u64).clamp(1, MOST_TASKS_PER_THREAD),
            _ => {
                ((job.work / each) as u64).clamp(fewest * threads, MOST_TASKS_PER_THREAD * threads)
            }
        };
        let plain = |split, crossing| Self {
            split,
            blocked: None,
            vectors: Vectors::present(),
            crossing,
            parts,
        };
        let in_rows = |wanted, grain| {
            Split::with_grain(starts, extents, wanted, job.variant.lanes.map(|axis| (axis, grain)))
        };
        if parts > 1 {
            return plain(in_rows(TASKS_OF_A_PHASE / parts, WIDE), None);
        }
        if let Some(blocked) = blocked {
            let wanted = match blocked.packs {
                true if threads == 1 => 1,
                true => threads * TASKS_PER_THREAD / 2,
                false => by_work(WORK_OF_A_BLOCK, TASKS_PER_THREAD),
            };
            let fits = |kind: &Vectors| blocked.widths[*kind as usize] <= extents[blocked.across];
            let widest = Vectors::ALL.into_iter().rfind(fits).unwrap_or(Vectors::Baseline);
            return Self {
                blocked: Some(blocked.task),
                vectors: widest.min(Vectors::present()),
                ..plain(Split::in_blocks(starts, extents, wanted, &blocked), None)
            };
        }
        // Tiles would change the order of a sum.
        let crossing = job.kernel.crossing.filter(|_| !is_reduction);
        let each = if crossing.is_some() { f32::INFINITY } else { WORK_OF_A_TASK };
        let grain = job.variant.lanes.map_or(1, |axis| {
            let sharers = if is_reduction { NARROW } else { threads };
            (extents[axis] / sharers / NARROW * NARROW).clamp(NARROW, WIDE)
        });
        plain(in_rows(by_work(each, TASKS_PER_THREAD), grain), crossing)
    }
}

fn gains_from_blocks(job: &Job, blocked: &Blocked) -> bool {
    let extents = job.launch.extents();
    (job.launch.is_regular || !blocked.needs_regular_launch)
        && extents[blocked.across] >= blocked.widths[0]
        && blocked.down.is_none_or(|down| !blocked.packs || extents[down] >= 3)
}

fn parts(job: &Job, blocked: Option<&Blocked>) -> u64 {
    let (loops, items) = (job.variant.shared, job.iterations());
    let (starts, extents, each) = (job.launch.starts(), job.launch.extents(), job.work / items);
    // Blocked code keeps the order as written, and is several times as fast on each thread.
    let (is_worth_it, least) = match blocked {
        _ if loops.is_empty() => return 1,
        Some(blocked) => {
            let blocks = Split::in_blocks(starts, extents, FEW_BLOCKS as u64 + 1, blocked).tasks();
            (blocks <= FEW_BLOCKS, 8.0 * LEAST_SHARED_ITEM)
        }
        None => {
            let lanes = job.variant.lanes.map_or(1, |axis| extents[axis].min(WIDE));
            // An item that stays with one thread also stays in its cache from one loop to the next.
            (items / lanes as f32 * loops.len().pow(2) as f32 <= FEW_BOXES, LEAST_SHARED_ITEM)
        }
    };
    if !is_worth_it || each < least {
        return 1;
    }
    let slots = loops.iter().map(|accumulators| accumulators.len()).sum::<usize>() as f32;
    let share = if job.variant.lanes.is_some() { LEAST_SHARE_OF_A_LANE } else { LEAST_SHARE };
    let most = (each / share).min(job.work / LEAST_SHARE).min(MOST_PARTIALS / items / slots);
    1 << (most as u64).clamp(1, TASKS_OF_A_PHASE).ilog2()
}
