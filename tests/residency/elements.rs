//! Only the elements that are touched move.

use crate::{N, SIZE, bump, moved, ramp};

#[test]
fn single_elements_move_alone() {
    #[accel::kernels]
    fn run(u: &mut [u32]) -> Vec<String> {
        let mut seen = Vec::new();
        for turn in 0..5 {
            bump(u);
            u[0] = turn;
            u[N - 1] = u[N - 2];
            u[9] ^= 1;
            for probe in [3, 500] {
                seen.push(format!("{}", u[probe]));
            }
        }
        bump(u);
        seen
    }
    let run = || {
        let mut u = ramp(1);
        (run(&mut u), u)
    };
    assert_eq!(moved(&["bump"], run), [SIZE + 5 * 3 * 4, SIZE + 5 * 4 * 4]);
}

#[test]
fn bytes_that_share_a_word_keep_their_own_values() {
    #[accel::kernels]
    fn shuffle(bytes: &mut [u8]) -> u8 {
        let mut seen = 0;
        for turn in 0..9 {
            for i in turn..bytes.len() - turn {
                bytes[i] = bytes[i].wrapping_mul(5) ^ i as u8;
            }
            bytes[turn + 21] = 77;
            bytes[40..43].reverse();
            seen ^= bytes[turn + 2];
        }
        seen
    }
    moved(&["shuffle"], || {
        let mut bytes: Vec<u8> = (0..99).collect();
        (shuffle(&mut bytes), bytes)
    });
}

#[test]
fn fields_and_rows_of_one_item_are_current() {
    #[derive(Clone, Debug, PartialEq)]
    struct Body {
        place: u32,
        speed: u32,
    }
    #[accel::kernels]
    fn advance(bodies: &mut [Body], rows: &mut Vec<Vec<u32>>) {
        for turn in 0..4 {
            bodies.iter_mut().for_each(|body| body.place += body.speed);
            rows.iter_mut().for_each(|row| row.iter_mut().for_each(|x| *x += 1));
            bodies[turn].speed = rows[2][turn];
            rows[turn][1] = bodies[5].place;
            if turn == 2 {
                rows[0].push(9);
            }
        }
    }
    moved(&["advance"], || {
        let (mut bodies, mut rows) = (vec![Body { place: 1, speed: 2 }; 50], vec![vec![3; 8]; 9]);
        advance(&mut bodies, &mut rows);
        (bodies, rows)
    });
}

#[test]
fn only_the_touched_range_moves() {
    #[accel::kernels]
    fn smooth(from: &[u32], to: &mut [u32], start: usize) {
        for i in start..start + 10 {
            to[i] = from[i - 1] ^ from[i + 1];
        }
    }
    let run = || {
        let mut to = ramp(2);
        smooth(&ramp(1), &mut to, 500);
        to
    };
    assert_eq!(moved(&["smooth"], run), [12 * 4, 10 * 4]);
}

#[test]
fn a_host_read_keeps_the_device_copy_and_a_long_one_is_one_download() {
    #[accel::kernels]
    fn run(u: &mut Vec<u32>) -> u32 {
        bump(u);
        let mut hash = 0u32;
        for i in 0..u.len() {
            hash = hash.rotate_left(1) ^ u[i];
        }
        bump(u);
        hash
    }
    assert_eq!(
        moved(&["bump"], || {
            let mut u = ramp(1);
            (run(&mut u), u)
        }),
        [SIZE, 2 * SIZE]
    );
}

#[test]
fn writes_through_the_users_own_index_are_seen() {
    struct Grid(Vec<u32>);
    impl std::ops::Index<usize> for Grid {
        type Output = u32;
        fn index(&self, at: usize) -> &u32 {
            &self.0[at]
        }
    }
    impl std::ops::IndexMut<usize> for Grid {
        fn index_mut(&mut self, at: usize) -> &mut u32 {
            &mut self.0[at]
        }
    }
    #[accel::kernels]
    fn run() -> Vec<u32> {
        let mut grid = Grid(ramp(1));
        bump(&mut grid.0);
        grid[1].clone_from(&7);
        bump(&mut grid.0);
        (grid[2], grid[3]) = (8, 9);
        bump(&mut grid.0);
        if let ref mut cell @ 1.. = grid[4] {
            *cell = 0;
        }
        bump(&mut grid.0);
        grid.0
    }
    moved(&["bump"], run);
}

#[test]
fn a_matrix_stays_while_its_shape_is_asked() {
    #[accel::kernels]
    fn sweep(from: &ndarray::Array2<u32>, to: &mut ndarray::Array2<u32>) {
        let (rows, columns) = from.dim();
        for r in 0..rows {
            for c in 0..columns {
                to[[r, c]] ^= from[[rows - 1 - r, c]] >> 1;
            }
        }
    }
    #[accel::kernels]
    fn run(a: &mut ndarray::Array2<u32>, b: &mut ndarray::Array2<u32>) {
        for _ in 0..5 {
            sweep(a, b);
            std::mem::swap(a, b);
        }
    }
    let run = || {
        let [mut a, mut b] =
            [1, 2].map(|seed| ndarray::Array2::from_shape_vec((20, 50), ramp(seed)).unwrap());
        run(&mut a, &mut b);
        (a, b)
    };
    assert_eq!(moved(&["sweep"], run), [2 * SIZE, 2 * SIZE]);
}
