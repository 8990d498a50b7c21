//! A table of rows and one row of it have copies of their own, and each must see what the other's kernels wrote.

use crate::{moved, ramp};

fn table() -> Vec<Vec<u32>> {
    (0..4).map(ramp).collect()
}

#[test]
fn a_row_that_a_variable_names_takes_turns_with_its_table() {
    #[accel::kernels]
    fn in_turn(table: &mut [Vec<u32>]) -> [u32; 2] {
        table.iter_mut().for_each(|row| row.iter_mut().for_each(|cell| *cell ^= *cell >> 3));
        let second = &table[1];
        let first_sum = second.iter().fold(0, |sum, cell| sum ^ cell);
        let (_, rest) = table.split_at_mut(2);
        let third = &mut rest[0];
        third.iter_mut().for_each(|cell| *cell = cell.rotate_left(5));
        let mut sum = 0;
        for row in 0..table.len() {
            for column in 0..table[0].len() {
                sum ^= table[row][column];
            }
        }
        [first_sum, sum]
    }
    moved(&["in_turn"], || {
        let mut table = table();
        (in_turn(&mut table), table)
    });
}

#[test]
fn so_does_a_table_with_the_stack_that_it_lies_in() {
    #[accel::kernels]
    fn in_turn(stack: &mut [Vec<Vec<u32>>]) {
        for turn in 0..2 {
            for table in stack.iter_mut() {
                for row in table.iter_mut() {
                    row.iter_mut().for_each(|cell| *cell ^= *cell >> 3);
                }
            }
            let table = &mut stack[turn];
            table.iter_mut().for_each(|row| row.iter_mut().for_each(|cell| *cell = !*cell / 3));
            let row = &mut table[2];
            row.iter_mut().for_each(|cell| *cell = cell.rotate_left(5));
        }
    }
    moved(&["in_turn"], || {
        let mut stack = vec![table(); 2];
        in_turn(&mut stack);
        stack
    });
}
