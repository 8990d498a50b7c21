//! Small calls and short loops take a short way under `auto`, which misses no large one.

use accel::Target;

use crate::child::isolated;
use crate::support::observe;

const LARGE: usize = 1 << 21;

/// Whatever `auto` chooses for a large loop is counted, and nothing else is.
fn launches(function: &str, run: impl FnOnce()) -> u64 {
    let runs = observe(Target::Auto, run).1.of(function).runs;
    runs.gpu + runs.cpu + runs.seq
}

#[test]
fn a_large_loop_after_many_short_ones_is_launched() {
    #[accel::kernels]
    fn one_job(job: &mut [u32]) {
        job.iter_mut().for_each(|value| *value += 1);
    }
    #[accel::kernels]
    fn by_calls(jobs: &mut [Vec<u32>]) {
        #[accel(seq)]
        for job in jobs {
            one_job(job);
        }
    }
    #[accel::kernels]
    fn by_kernels(values: &mut [u32], lengths: &[usize]) {
        for &length in lengths {
            for i in 0..length {
                values[i] += 1;
            }
        }
    }
    let lengths = [vec![3; 5000], vec![LARGE], vec![2; 20_000], vec![LARGE]].concat();
    let mut jobs: Vec<_> = lengths.iter().map(|&length| vec![0; length]).collect();
    assert_eq!(launches("one_job", || by_calls(&mut jobs)), 2);
    assert!(jobs.iter().all(|job| job.last() == Some(&1)));
    let mut values = vec![0; LARGE];
    assert_eq!(launches("by_kernels", || by_kernels(&mut values, &lengths)), 2);
    assert_eq!(values[1..4], [25_002, 5002, 2]);
}

#[test]
fn a_call_that_starts_small_and_grows_is_launched() {
    struct Grid {
        side: usize,
        cells: Vec<u32>,
    }
    #[accel::kernels]
    impl Grid {
        fn resized(&mut self, length: usize) {
            self.cells.resize(length, 0);
            self.cells.iter_mut().for_each(|cell| *cell += 1);
        }

        fn widened(&mut self, side: usize) {
            self.side = side;
            for i in 0..self.side {
                self.cells[i] += 1;
            }
        }

        fn pushed(&mut self, length: usize) -> u32 {
            let cells = &mut self.cells;
            cells.extend(std::iter::repeat_n(1, length).collect::<std::collections::VecDeque<_>>());
            self.cells.iter().fold(0, |all, cell| all ^ cell)
        }

        fn made(mut length: usize) -> Vec<u32> {
            length *= LARGE;
            let mut cells = vec![0; length];
            cells.iter_mut().for_each(|cell| *cell += 1);
            cells
        }
    }
    let mut grid = Grid { side: 1, cells: vec![0] };
    // The first call on a thread reads the settings, and never takes the short way.
    let mut after_a_small_one = |name, run: &dyn Fn(&mut Grid)| {
        launches(name, || {
            Grid::made(0);
            run(&mut grid)
        })
    };
    assert_eq!(after_a_small_one("resized", &|grid| grid.resized(LARGE)), 1);
    assert_eq!(after_a_small_one("widened", &|grid| grid.widened(LARGE)), 1);
    assert_eq!(after_a_small_one("made", &|_| drop(Grid::made(1))), 1);
    let pushed = |_: &mut Grid| assert_eq!(Grid { side: 0, cells: vec![] }.pushed(LARGE), 0);
    assert!(after_a_small_one("pushed", &pushed) >= 1);
}

#[test]
fn a_profile_counts_each_small_call_and_run_on_every_thread() {
    #[accel::kernels]
    fn always(values: &mut [u32]) {
        values.iter_mut().for_each(|value| *value += 1);
    }
    #[accel::kernels]
    fn generic<T: Copy + std::ops::AddAssign>(values: &mut [T], step: T) {
        values.iter_mut().for_each(|value| *value += step);
    }
    #[accel::kernels]
    fn sometimes(values: &mut [u32], turns: usize) {
        #[accel(seq)]
        for turn in 0..turns {
            always(values);
            if turn % 4 == 0 {
                values.iter_mut().for_each(|value| *value ^= 1);
            }
        }
    }
    let work = || {
        (0..1000).for_each(|turn| always(&mut [0; 4][..turn % 2]));
        (0..100).for_each(|_| generic(&mut [0u32; 4], 1));
        sometimes(&mut [0; 4], 2000);
    };
    let run = || std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(work))));
    if let Some(stderr) = isolated(&[("ACCEL_PROFILE", "1")], run) {
        let words: Vec<_> = stderr.split_whitespace().collect();
        let calls = |name| words[words.iter().position(|word| *word == name).unwrap() + 1];
        assert_eq!([calls("always"), calls("sometimes"), calls("generic")], ["9000", "3", "300"]);
        crate::assert_contains(&stderr, " 300 on seq: too little work");
        crate::assert_contains(&stderr, " 7500 on seq: too little work");
        crate::assert_contains(&stderr, " 1500 on seq: too little work");
    }
}
