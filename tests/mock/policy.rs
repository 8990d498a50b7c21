//! What `auto` chooses. Each choice here rests on the model's priors, and not on the clock.

use accel::__private::mock::Event::{Compile, Dispatch, Download, Open, Upload};
use accel::__private::mock::{Mock, Setup};
use accel::{Array, DeviceKind, Target, with_target};

use crate::support::observe;
use crate::{BYTES, N, assert_runs, ramp, traffic};

/// Enough iterations to fill a GPU.
const MANY: usize = 20_000;
/// By this bound, a search is work enough to pay for opening any GPU.
const HEAVY: u32 = 1 << 30;

/// Defines a loop whose estimated work is set by `limit`, and whose real work is little.
macro_rules! search {
    ($name:ident) => {
        #[accel::kernels(strict)]
        fn $name(seeds: &mut [u32], limit: u32) {
            for seed in seeds.iter_mut() {
                for _ in 0..limit {
                    if *seed % 7 == 0 {
                        break;
                    }
                    *seed = seed.wrapping_add(1);
                }
            }
        }
    };
}

#[test]
fn heavy_work_goes_to_a_quick_gpu_at_once_and_little_work_never_asks() {
    search!(heavy);
    Mock::with(Setup { starts_at_once: true, ..Setup::default() }, |mock| {
        with_target(Target::Auto, || heavy(&mut [1; 4], 10));
        assert_eq!(mock.events(), []);
        let mut seeds = vec![1; MANY];
        let ((), profile) = observe(Target::Auto, || heavy(&mut seeds, HEAVY));
        assert_runs(&profile, "heavy", [1, 0, 0], "");
        assert_eq!(mock.events()[..2], [Open, Compile]);
        assert_eq!(seeds, [7; MANY]);
    });
}

#[test]
fn a_launch_that_begins_on_the_cpu_runs_each_iteration_once_and_keeps_its_totals() {
    #[accel::kernels(strict)]
    fn tally(seeds: &[u32], found: &mut [u32], limit: u32) -> u32 {
        let mut total = 0u32;
        for (found, &seed) in found.iter_mut().zip(seeds) {
            let mut own = seed;
            for _ in 0..limit {
                if own % 7 == 0 {
                    break;
                }
                own = own.wrapping_add(1);
            }
            (*found, total) = (own, total.wrapping_add(own));
        }
        total
    }
    Mock::with(Setup { starts_at_once: true, ..Setup::default() }, |mock| {
        let (seeds, mut found) = (ramp(MANY), vec![0; MANY]);
        let (total, _) = observe(Target::Auto, || tally(&seeds, &mut found, HEAVY));
        let expected: Vec<_> = seeds.iter().map(|seed| seed.next_multiple_of(7)).collect();
        assert_eq!((total, &found), (expected.iter().sum(), &expected));
        assert!(traffic(mock).contains(&Dispatch((MANY - MANY / 32) as u64)));
    });
}

#[test]
fn a_program_is_priced_by_the_threads_of_its_stages() {
    const PLANES: usize = 8;
    const LINES: usize = 2000;
    const LENGTH: usize = 20;
    #[accel::kernels(strict)]
    fn solve(grid: &mut [[[u32; LENGTH]; LINES]], line: &mut [u32], limit: u32) {
        for k in 0..grid.len() {
            for j in 0..LINES {
                for i in 0..LENGTH {
                    let mut own = grid[k][j][i];
                    for _ in 0..limit {
                        if own % 8 == 7 {
                            break;
                        }
                        own = own.wrapping_add(1);
                    }
                    line[i] = own;
                }
                for i in 0..LENGTH {
                    grid[k][j][i] = line[LENGTH - 1 - i];
                }
            }
        }
    }
    Mock::with(Setup { starts_at_once: true, ..Setup::default() }, |mock| {
        let mut grid = vec![[[1; LENGTH]; LINES]; PLANES];
        let ((), profile) = observe(Target::Auto, || solve(&mut grid, &mut [0; LENGTH], HEAVY));
        assert_runs(&profile, "solve", [1, 0, 0], "");
        assert!(traffic(mock).contains(&Dispatch((PLANES * LINES * LENGTH) as u64)));
        assert!(grid.as_flattened().iter().all(|line| *line == [7; LENGTH]));
    });
}

#[test]
fn work_that_only_seems_heavy_leaves_the_gpu_closed() {
    search!(feigned);
    Mock::with(Setup::default(), |mock| {
        let mut seeds = vec![1; MANY];
        let ((), profile) = observe(Target::Auto, || feigned(&mut seeds, HEAVY));
        assert_runs(&profile, "feigned", [0, 1, 0], "not yet paid");
        assert_eq!((mock.events(), seeds), (vec![], vec![7; MANY]));
    });
}

#[test]
fn auto_leaves_a_software_adapter_closed_and_does_without_any() {
    search!(unaided);
    for kind in [Some(DeviceKind::Software), None] {
        Mock::with(Setup { kind, ..Setup::default() }, |mock| {
            let mut seeds = vec![1; MANY];
            let ((), profile) = observe(Target::Auto, || unaided(&mut seeds, HEAVY));
            assert_runs(&profile, "unaided", [0, 1, 0], "no hardware GPU");
            assert_eq!((mock.events(), seeds), (vec![], vec![7; MANY]));
        });
    }
}

#[test]
fn a_gain_of_milliseconds_does_not_pay_for_start_up() {
    search!(modest);
    Mock::with(Setup::default(), |mock| {
        let ((), profile) = observe(Target::Auto, || modest(&mut vec![1; MANY], 200));
        assert_runs(&profile, "modest", [0, 1, 0], "not yet paid");
        assert_eq!(mock.events(), []);
    });
}

#[test]
fn gpu_if_overrules_the_model_both_ways() {
    #[accel::kernels(strict)]
    fn steered(seeds: &mut [u32], limit: u32, is_wanted: bool) {
        #[accel(gpu_if(is_wanted))]
        for seed in seeds.iter_mut() {
            for _ in 0..limit {
                if *seed % 7 == 0 {
                    break;
                }
                *seed += 1;
            }
        }
    }
    Mock::with(Setup::default(), |mock| {
        let ((), profile) = observe(Target::Auto, || steered(&mut vec![1; MANY], HEAVY, false));
        assert_runs(&profile, "steered", [0, 1, 0], "`gpu_if` is false");
        assert_eq!(mock.events(), []);
        let ((), profile) = observe(Target::Auto, || steered(&mut ramp(N), 1, true));
        assert_runs(&profile, "steered", [1, 0, 0], "");
        assert_eq!(traffic(mock), [Upload(0..BYTES), Dispatch(N as u64), Download(0..BYTES)]);
    });
}

#[test]
fn one_light_pass_runs_where_its_data_is() {
    #[accel::kernels(strict)]
    fn flip(bits: &mut Array<u64>) {
        for i in 0..bits.len() {
            bits[i] ^= 1;
        }
    }
    const LENGTH: usize = 1 << 18;
    Mock::with(Setup::default(), |mock| {
        let (mut there, mut here) = (Array::from(vec![6; LENGTH]), Array::from(vec![6; LENGTH]));
        with_target(Target::Gpu, || flip(&mut there));
        mock.events();
        let ((), profile) = observe(Target::Auto, || flip(&mut there));
        assert_runs(&profile, "flip", [1, 0, 0], "");
        assert_eq!(traffic(mock), [Dispatch(LENGTH as u64)]);
        let ((), profile) = observe(Target::Auto, || flip(&mut here));
        assert_eq!((profile.of("flip").runs.gpu, mock.events()), (0, vec![]));
        assert_eq!((there[9], here[9]), (6, 7));
    });
}
