//! Counting sorts, and other loops with a cursor, a count or a link for each bucket.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};

/// Where each bucket starts, and the last ends, if an item takes this many places.
fn starts(keys: &[usize], buckets: usize, size: impl Fn(usize) -> i32) -> Vec<i32> {
    let mut starts = vec![0; buckets + 1];
    keys.iter().enumerate().for_each(|(i, &key)| starts[key + 1] += size(i));
    (0..buckets).for_each(|key| starts[key + 1] += starts[key]);
    starts
}

#[test]
fn a_counting_sort_is_stable_with_any_number_of_buckets() {
    #[accel::kernels(strict)]
    fn place(keys: &[usize], next: &mut [i32], out: &mut [(u32, u8)]) {
        for (i, &key) in keys.iter().enumerate() {
            out[next[key] as usize] = (i as u32, key as u8);
            next[key] += 1;
        }
    }
    let run = |keys: &[usize], next: &[i32], room| {
        on_copy(next, |next| on_copy(&vec![(0, 0); room], |out| place(keys, next, out)))
    };
    for (length, buckets) in [(1, 1), (5003, 3), (5003, 33), (20_011, 1025), (5003, 100_000)] {
        let keys = noise(length, 1, |v| v as usize % buckets);
        let next = starts(&keys, buckets, |_| 1);
        same_on_all_targets(&["place"], || run(&keys, &next, length));
    }
    let keys = noise(5003, 2, |v| v as usize % 3);
    same_on_all_targets(&["place"], || run(&keys, &[4000, 2000, 0], 6000));
    falls_back("place", || run(&keys, &[0, 1000, 4000], 6000)).unwrap();
    falls_back("place", || run(&keys, &[0, 2000, 4000], 5003)).unwrap_err();
    falls_back("place", || run(&keys, &[0, 2000], 6000)).unwrap_err();
}

#[test]
fn cursors_may_fall_in_inner_loops_or_move_by_data() {
    #[accel::kernels(strict)]
    fn transpose(rows: &[usize], columns: &[usize], ends: &mut [i32], out: &mut [usize]) -> i32 {
        let mut at = -1;
        for row in (0..rows.len() - 1).rev() {
            for e in rows[row]..rows[row + 1] {
                if e % 7 != 0 {
                    ends[columns[e]] -= 1;
                    at = ends[columns[e]];
                    out[at as usize] = row;
                }
            }
        }
        at
    }
    let keys = noise(6000, 3, |v| v as usize % 70);
    let mut rows = noise(900, 4, |v| v as usize % 6001);
    rows.sort_unstable();
    let ends = &starts(&keys, 70, |_| 1)[1..];
    same_on_all_targets(&["transpose"], || {
        on_copy(ends, |ends| on_copy(&[0; 6000], |out| transpose(&rows, &keys, ends, out)))
    });

    #[accel::kernels(strict)]
    fn pack(keys: &[usize], sizes: &[u64], first: &[i32], fill: &mut [u64], out: &mut [u64]) {
        for i in 0..keys.len() {
            for part in 0..sizes[i] {
                out[first[keys[i]] as usize + (fill[keys[i]] + part) as usize] = i as u64 + part;
            }
            fill[keys[i]] = fill[keys[i]].wrapping_add(sizes[i]);
        }
    }
    let sizes = noise(6000, 5, |v| u64::from(v % 4));
    let first = starts(&keys, 70, |i| sizes[i] as i32);
    same_on_all_targets(&["pack"], || {
        on_copy(&[0; 70], |fill| {
            on_copy(&[0; 18_000], |out| pack(&keys, &sizes, &first, fill, out))
        })
    });
}

#[test]
fn cells_may_be_full_and_lists_may_be_linked() {
    #[accel::kernels(strict)]
    fn neighbours(pairs: &[[usize; 2]], count: &mut [u8], lists: &mut [usize], room: usize) {
        for &[a, b] in pairs {
            if usize::from(count[a]) < room {
                lists[a * room + usize::from(count[a])] = b;
                count[a] = count[a].wrapping_add(1);
            }
            if usize::from(count[b]) < room {
                lists[b * room + usize::from(count[b])] = a;
                count[b] = count[b].wrapping_add(1);
            }
        }
    }
    let pairs = noise(6000, 6, |v| [v as usize % 40, (v >> 9) as usize % 90]);
    let run = |start, room| {
        on_copy(&[start; 90], |count| {
            on_copy(&vec![0; 90 * room], |lists| neighbours(&pairs, count, lists, room))
        })
    };
    same_on_all_targets(&["neighbours"], || (run(3, 100), run(9, 5)));
    falls_back("neighbours", || run(200, 300)).unwrap();

    #[accel::kernels(strict)]
    fn link(cells: &[[usize; 2]], head: &mut [Vec<f32>], next: &mut [f32]) {
        for (i, &[y, x]) in cells.iter().enumerate() {
            if x <= y {
                next[i] = head[y][x];
                head[y][x] = i as f32;
            }
        }
    }
    let heads = Vec::from_iter((1..=40).map(|length| vec![-1.0; length]));
    same_on_all_targets(&["link"], || {
        on_copy(&heads, |head| on_copy(&[0.0; 6000], |next| link(&pairs, head, next)))
    });

    #[accel::kernels]
    fn chase(keys: &[[usize; 2]], next: &mut [usize], out: &mut [usize]) {
        for &[key, other] in keys {
            out[next[key] % 6000] += other;
            let to = next[other] % 90;
            next[to] += 1;
        }
    }
    same_wherever_it_runs(|| {
        on_copy(&[0; 90], |next| on_copy(&[0; 6000], |out| chase(&pairs, next, out)))
    });
}

#[test]
fn keys_that_are_grouped_count_into_the_row_of_their_group() {
    #[accel::kernels(strict)]
    fn rank(keys: &[i32], starts: &[i32], ranks: &mut [i32], width: i32) {
        for group in 0..starts.len() as i32 - 1 {
            let (low, high) = (group * width, group * width + width);
            ranks[low as usize..high as usize].fill(0);
            for at in starts[group as usize]..starts[group as usize + 1] {
                ranks[keys[at as usize] as usize] += 1;
            }
            for key in low + 1..high {
                ranks[key as usize] += ranks[key as usize - 1];
            }
        }
        for key in 1..ranks.len() as i32 {
            ranks[key as usize] ^= ranks[(key - 1) as usize];
        }
    }
    let mut keys = noise(9000, 7, |v| v as i32 & 1023);
    keys.sort_by_key(|key| key / 64);
    let groups = Vec::from_iter(keys.iter().map(|&key| key as usize / 64));
    let starts = starts(&groups, 16, |_| 1);
    same_on_all_targets(&["rank"], || on_copy(&[7; 1024], |ranks| rank(&keys, &starts, ranks, 64)));
    keys[8000] = 3;
    falls_back("rank", || on_copy(&[7; 1024], |ranks| rank(&keys, &starts, ranks, 64))).unwrap();
}
