//! Ways to an array that move nothing: conversions, accessors, and helpers that leave it alone.

use crate::{N, SIZE, bump, checksum, moved, ramp, step};
use accel::Array;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::Arc;

#[derive(Debug, PartialEq)]
struct Signal(Vec<u32>);

impl Deref for Signal {
    type Target = [u32];
    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl DerefMut for Signal {
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

#[derive(Debug, PartialEq)]
struct Grid {
    cells: Vec<u32>,
    starts: Vec<u32>,
    steps: usize,
}

impl Grid {
    fn new() -> Self {
        Self { cells: ramp(1), starts: vec![0; 4], steps: 0 }
    }

    fn all_mut(&mut self) -> &mut [u32] {
        self.cells.as_mut_slice()
    }

    /// It reads an array to find the other.
    fn tail(&self) -> &[u32] {
        debug_assert!(self.steps < 100);
        &self.cells[self.starts[1] as usize % 7..]
    }

    fn count(&mut self) {
        self.steps += 1;
        assert!(self.describe().len() < self.cells.len());
    }

    fn describe(&self) -> String {
        format!("{} of {}", self.steps, self.cells.len())
    }

    fn in_a_format(&self) -> String {
        format!("{self:?}")
    }

    fn in_a_closure(&self) -> u32 {
        let all = &self.cells;
        std::iter::once(5).map(move |at| all[at]).sum()
    }

    fn in_a_message(&self) -> bool {
        std::panic::catch_unwind(|| assert!(self.steps > 99, "{}", self.cells[3])).is_err()
    }
}

impl Index<(usize, usize)> for Grid {
    type Output = u32;
    fn index(&self, (y, x): (usize, usize)) -> &u32 {
        &self.cells[y * 10 + x]
    }
}

impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (y, x): (usize, usize)) -> &mut u32 {
        &mut self.cells[y * 10 + x]
    }
}

macro_rules! note {
    ($($part:tt)*) => { drop(format!($($part)*)) };
}

#[test]
fn conversions_and_newtypes_move_nothing() {
    #[accel::kernels]
    fn run(a: &mut Vec<u32>, b: &mut Signal, fixed: &Arc<Vec<u32>>) {
        for turn in 0..3 {
            step(a.as_slice(), b);
            step(&b[..], a.as_mut_slice());
            note!("turn {turn}");
            step(fixed, b[..N / 2].as_mut());
            step(if turn == 1 { fixed.as_ref() } else { a.as_ref() }, &mut b[9..]);
        }
    }
    let run = || {
        let (mut a, mut b) = (ramp(1), Signal(ramp(2)));
        run(&mut a, &mut b, &Arc::new(ramp(3)));
        (a, b)
    };
    assert_eq!(moved(&["step"], run), [2 * SIZE - 4 * 8, 2 * SIZE]);
}

#[test]
fn a_helper_moves_only_what_it_uses() {
    #[accel::kernels]
    fn run(grid: &mut Grid) -> u32 {
        for _ in 0..3 {
            bump(grid.all_mut());
            grid.count();
            grid[(1, 2)] += grid[(2, 3)] & 1;
        }
        checksum(grid.tail())
    }
    let run = || {
        let mut grid = Grid::new();
        (run(&mut grid), grid)
    };
    assert_eq!(moved(&["bump", "checksum"], run), [SIZE + 3 * 4, SIZE + 8 + 2 * 2 * 4]);
}

#[test]
fn a_helper_sees_all_that_it_could_name() {
    #[accel::kernels]
    fn run(grid: &mut Grid) -> (u32, String, u32, bool, String) {
        bump(&mut grid.starts);
        let first = checksum(grid.tail());
        bump(&mut grid.cells);
        let second = grid.in_a_format();
        bump(&mut grid.cells);
        let third = grid.in_a_closure();
        bump(&mut grid.cells);
        let fourth = grid.in_a_message();
        macro_rules! hidden {
            () => {
                format!("{}", grid.cells[8])
            };
        }
        bump(&mut grid.cells);
        (first, second, third, fourth, hidden!())
    }
    moved(&["bump"], || run(&mut Grid::new()));
}

#[test]
fn a_shared_array_of_fixed_size_stays() {
    type Table = [u32; N];
    struct Fixed(Table);
    #[accel::kernels]
    fn turn(from: &Table, to: &mut Table) -> u32 {
        for i in 0..N {
            to[i] = from[i] ^ from[N - 1 - i] >> 1;
        }
        from[5]
    }
    #[accel::kernels]
    impl Fixed {
        fn mask(&self, to: &mut Table) {
            to.iter_mut().zip(&self.0).for_each(|(to, own)| *to ^= own);
        }
    }
    #[accel::kernels]
    fn run(fixed: &Fixed, a: &mut Table, b: &mut Table) -> u32 {
        let mut seen = 0;
        for _ in 0..3 {
            seen ^= turn(a, b);
            fixed.mask(b);
            seen ^= turn(b, a);
        }
        seen
    }
    let table = |seed| Table::try_from(ramp(seed)).unwrap();
    let run = || {
        let (mut a, mut b) = (table(1), table(2));
        (run(&Fixed(table(3)), &mut a, &mut b), a, b)
    };
    assert_eq!(moved(&["turn", "mask"], run), [2 * SIZE, 2 * SIZE + 4 * 4]);
}

#[test]
fn the_slices_of_an_array_stay() {
    #[accel::kernels]
    fn halves(both: &mut Array<u32>) {
        for _ in 0..3 {
            let (a, b) = both.split_at_mut(N);
            step(a, b);
            step(b, a);
            bump(both.as_mut_slice());
            checksum(&both[N..]);
        }
    }
    #[accel::kernels]
    fn mixed(both: &mut Array<u32>) -> u32 {
        let mut seen = 0;
        for turn in 0..3 {
            bump(&mut both[..N]);
            for i in 0..2 * N {
                both[i] ^= i as u32;
            }
            bump(&mut both[turn..N]);
            seen ^= (0..2 * N).fold(0, |all, i| all ^ both[i]);
            bump(both);
            both[1] = both[2];
            seen ^= checksum(both);
        }
        seen
    }
    let with = |run: fn(&mut Array<u32>) -> u32| {
        let mut both = Array::from([ramp(1), ramp(2)].concat());
        (run(&mut both), both)
    };
    let all = ["step", "bump", "checksum"];
    assert_eq!(moved(&all, || with(|both| (halves(both), 0).1)), [SIZE, 2 * SIZE + 3 * 8]);
    moved(&["mixed", "bump"], || with(mixed));
}

#[test]
fn a_slice_that_grows_keeps_what_its_parts_had() {
    #[accel::kernels]
    fn run(source: &[u32], cache: &mut [u32]) -> u32 {
        let mut seen = 0;
        for turn in 0..10 {
            step(source, &mut cache[turn * 100..][..100]);
            std::thread::yield_now();
            seen ^= checksum(&cache[..turn * 100 + 100]);
        }
        seen
    }
    let run = || {
        let mut cache = ramp(1);
        (run(&ramp(2), &mut cache), cache)
    };
    assert_eq!(moved(&["step", "checksum"], run), [4 * 101, SIZE + 10 * 8]);
}
