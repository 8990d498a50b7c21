//! Annotated calls from plain threads and from inside rayon, all at once.

use std::sync::Mutex;

use accel::{Target, with_target};
use rayon::prelude::*;

use crate::child::{child, count, under};
use crate::support::{Profile, observe};
use crate::workload::{Fate, LOSS, State};

const CALLS: u32 = 9;

/// Each call checks its own answer.
fn crowd(target: Target) -> (Vec<Fate>, Profile) {
    let (fates, lock) = (Mutex::new(Vec::new()), Mutex::new(()));
    let call = |seed| {
        let fate = with_target(target, || State::new(seed).advance_or_lose());
        fates.lock().unwrap().push(fate);
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let ((), profile) = observe(target, || {
        std::thread::scope(|scope| {
            for seed in 0..3 {
                scope.spawn(move || call(seed));
            }
            pool.install(|| {
                (3..CALLS).into_par_iter().for_each(|seed| {
                    // A runtime that ran another caller's task while it waited would deadlock.
                    let _guard = (seed % 2 == 0).then(|| lock.lock().unwrap());
                    call(seed);
                });
            });
        });
    });
    (fates.into_inner().unwrap(), profile)
}

#[test]
fn every_call_runs_on_its_target() {
    under("probe", || {
        for target in [Target::Gpu, Target::Cpu] {
            let (fates, profile) = crowd(target);
            assert_eq!(fates, [Fate::Finished; CALLS as usize]);
            let runs = profile.of("simulate").runs;
            let there = if target == Target::Gpu { runs.gpu } else { runs.cpu };
            assert_eq!(there, 6 * u64::from(CALLS), "{profile:#?}");
        }
    });
}

#[test]
fn no_call_suffers_from_a_lack_of_memory_or_of_a_pipeline() {
    let body = || assert_eq!(crowd(Target::Gpu).0, [Fate::Finished; CALLS as usize]);
    let Some(child) = child(body) else { return };
    for words in ["pipeline=1", "allocation=6", "exhaustion=5", "exhaustion=8"] {
        assert!(child.run(words).contains("accel: injected"), "{words} did not strike");
    }
}

#[test]
fn a_loss_gives_every_call_its_answer_or_a_panic() {
    let body = || assert!(!crowd(Target::Gpu).0.contains(&Fate::NotOpened));
    let Some(child) = child(body) else { return };
    let runs: Vec<_> = (20..300).step_by(40).map(|n| child.run(&format!("loss={n}"))).collect();
    assert_eq!(count(&runs, "accel: injected"), runs.len());
    assert!(count(&runs, LOSS) > 0);
}
