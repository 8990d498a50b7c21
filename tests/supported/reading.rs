//! Code that is easy to misread. Each case must give rustc's answer, wherever it runs.

use crate::ints;
use crate::limits::same;

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            same(|| cases::$name(&ints(1000, 1))).unwrap();
        }
    )*};
}

tests! {
    stored_strings macros_for_places late_rows unread_number_types traits_under_cfg elements_under_cfg
    default_parameters a_trait_s_method_on_unsigned nested_macros_that_bind typed_none
    a_base_with_an_effect a_guard_with_an_effect variables_with_no_value
}

#[test]
fn reversing_makes_the_items_that_are_cut_off() {
    #[accel::kernels]
    fn run(a: &[i32]) -> i32 {
        a.iter().map(|&x| 1000 / x).take(2).rev().sum()
    }
    assert_eq!(same(|| run(&[1, 2, 0])), Err("attempt to divide by zero".to_owned()));
}

#[accel::kernels]
mod cases {
    pub fn stored_strings(a: &[i32]) -> (&'static str, i32) {
        let (mut status, mut total) = ("fine", 0);
        for &x in a {
            total += x;
            if x > 990 {
                status = "clipped";
            }
        }
        (status, total)
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Cell<T = u8> {
        count: T,
        mark: i32,
    }

    impl Cell {
        fn add(&mut self, more: i32) {
            self.mark += more;
        }
    }

    macro_rules! at {
        ($grid:expr, $i:expr) => {
            $grid[$i]
        };
    }

    pub fn macros_for_places(a: &[i32]) -> Vec<Cell> {
        let mut grid = vec![Cell { count: 0u8, mark: 0 }; a.len()];
        for i in 0..a.len() {
            grid[i].count = 1;
            at!(grid, i).add(a[i]);
        }
        grid
    }

    pub fn late_rows(a: &[i32]) -> Vec<(Vec<i32>, i32)> {
        let row = |&x: &i32| {
            let mut total = 0;
            let running = |k: i32| {
                total += x + k;
                total
            };
            let cells: Vec<i32> = (0..4).map(running).collect();
            (cells, total)
        };
        a.iter().map(row).collect()
    }

    const SEED: u128 = 0x9e37_79b9_7f4a_7c15;

    fn mix(x: u64) -> u64 {
        x.wrapping_mul(SEED as u64)
    }

    pub fn unread_number_types(a: &[i32]) -> Vec<u64> {
        a.iter().map(|&x| mix(x as u64)).collect()
    }

    #[expect(dead_code, reason = "it is the wrong choice")]
    mod rough {
        pub trait Halve {
            fn half(self) -> i32;
        }
        impl Halve for i32 {
            fn half(self) -> i32 {
                self / 4
            }
        }
    }

    mod exact {
        pub trait Halve {
            fn half(self) -> i32;
        }
        impl Halve for i32 {
            fn half(self) -> i32 {
                self / 2
            }
        }
    }

    pub fn traits_under_cfg(a: &[i32]) -> i32 {
        #[cfg(false)]
        use rough::Halve;

        use exact::Halve;
        a.iter().map(|&x| x.half()).sum()
    }

    fn weight() -> i32 {
        [
            1,
            #[cfg(false)]
            20,
            3,
        ]
        .iter()
        .sum()
    }

    pub fn elements_under_cfg(a: &[i32]) -> i32 {
        a.iter().map(|&x| x * weight()).sum()
    }

    pub fn default_parameters(a: &[i32]) -> Vec<i64> {
        let wrapped = |&x: &i32| {
            let mut cell: Cell = Cell { count: 200, mark: x };
            cell.count <<= 1;
            cell.count as i64 + cell.mark as i64
        };
        a.iter().map(wrapped).collect()
    }

    trait Magnitude {
        fn abs(self) -> u32;
    }

    impl Magnitude for u32 {
        fn abs(self) -> u32 {
            self
        }
    }

    pub fn a_trait_s_method_on_unsigned(a: &[i32]) -> Vec<u32> {
        a.iter().map(|&x| (x as u32).abs()).collect()
    }

    macro_rules! double {
        ($x:ident) => {
            let $x = $x * 2;
        };
    }

    macro_rules! double_again {
        ($x:ident) => {
            double!($x);
        };
    }

    pub fn nested_macros_that_bind(a: &[i32]) -> i32 {
        let mut total = 0;
        for &x in a {
            double_again!(x);
            total += x;
        }
        total
    }

    fn or_fifth(is_given: bool) -> f64 {
        let mut found = None::<f32>;
        if is_given {
            found = Some(0.1);
        }
        found.unwrap_or(0.2) as f64
    }

    pub fn typed_none(a: &[i32]) -> Vec<f64> {
        a.iter().map(|&x| or_fifth(x > 500)).collect()
    }

    fn next(counter: &mut usize) -> usize {
        *counter += 1;
        *counter
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Triple(i32, i32, i32);

    pub fn a_base_with_an_effect(a: &[i32]) -> Vec<Triple> {
        let table: Vec<_> = a.iter().map(|&x| Triple(x, x, x)).collect();
        (0..900).map(|mut i| Triple { 0: 0, ..table[next(&mut i)] }).collect()
    }

    pub fn a_guard_with_an_effect(a: &[i32]) -> Vec<usize> {
        let tries = |&x: &i32| {
            let mut count = 0;
            match (x % 2, x % 3) {
                (0, _) | (_, 0) if next(&mut count) > 5 => 0,
                _ => count,
            }
        };
        a.iter().map(tries).collect()
    }

    pub fn variables_with_no_value(a: &[i32]) -> i32 {
        let (mut term, mut total);
        total = 0;
        for &x in a {
            term = x * 2;
            total += term;
        }
        for &x in a {
            term = x * 3;
            total += term;
        }
        total
    }
}
