//! References that only the running loop can follow.

crate::same_everywhere! {
    axes either_array nearest_item shrinking_slice shared_pointers endless_ranges small_array_sums
    rayon_folds arrays_beside_references arrays_beside_ranges borrowed_temporaries
}

#[accel::kernels(strict)]
mod cases {
    use crate::{floats, ints};
    use rayon::prelude::*;
    use std::fmt::Debug;
    use std::ops::{Index, IndexMut};
    use std::rc::Rc;
    use std::sync::Arc;

    #[derive(Clone, Copy, Debug)]
    struct Point {
        x: i32,
        y: i32,
        z: i32,
    }

    impl Index<usize> for Point {
        type Output = i32;
        fn index(&self, axis: usize) -> &i32 {
            match axis {
                0 => &self.x,
                1 => &self.y,
                2 => &self.z,
                _ => panic!("no axis {axis}"),
            }
        }
    }

    impl IndexMut<usize> for Point {
        fn index_mut(&mut self, axis: usize) -> &mut i32 {
            match axis {
                0 => &mut self.x,
                1 => &mut self.y,
                _ => &mut self.z,
            }
        }
    }

    fn points(length: usize) -> Vec<Point> {
        ints(3 * length, 1).chunks(3).map(|c| Point { x: c[0], y: c[1], z: c[2] }).collect()
    }

    pub fn axes() -> impl Debug {
        let mut all = points(999);
        for (i, point) in all.iter_mut().enumerate() {
            let mut copy = *point;
            copy[i % 3] = 7;
            point[i / 3 % 3] += copy[i / 9 % 3];
        }
        all
    }

    pub fn either_array() -> impl Debug {
        let (mut a, mut b) = (ints(999, 1), ints(1200, 2));
        for i in 0..999 {
            let (from, to) = if i % 3 == 0 { (&a, &mut b) } else { (&b, &mut a) };
            to[i] += from[i] + from.len() as i32;
        }
        (a, b)
    }

    pub fn nearest_item() -> impl Debug {
        let (all, mut heights) = (points(40), ints(999, 2));
        for height in &mut heights {
            let mut hit: Option<(&Point, i32)> = None;
            for point in &all {
                let distance = point.x - *height;
                if distance > 0 && hit.is_none_or(|(old, best)| (distance, point.y) < (best, old.y))
                {
                    hit = Some((point, distance));
                }
            }
            *height = hit.map_or(-1, |(point, _)| point.z);
        }
        (heights, all.iter().reduce(|a, b| if b.y > a.y { b } else { a }).copied())
    }

    pub fn shrinking_slice() -> impl Debug {
        let (a, mut hops) = (ints(999, 1), vec![0; 999]);
        for i in 0..hops.len() {
            let mut rest = &a[i..];
            while let Some(&step) = rest.first() {
                rest = &rest[rest.len().min(1 + step as usize / 9)..];
                hops[i] += 1;
            }
        }
        hops
    }

    pub fn shared_pointers() -> impl Debug {
        let (weights, origin): (Arc<Vec<f32>>, _) =
            (Arc::new(floats(999, 1)), Rc::new(Point { x: 1, y: 2, z: 3 }));
        let other = weights.clone();
        (0..999).map(|i| weights[i] * other[998 - i] + origin.y as f32).collect::<Vec<_>>()
    }

    pub fn endless_ranges() -> impl Debug {
        let digits =
            |n: u32| std::iter::successors(Some(n), |&n| (n > 9).then_some(n / 10)).count();
        (2..3000u32)
            .filter(|&n| (2..).take_while(|d| d * d <= n).all(|d| n % d != 0))
            .map(digits)
            .sum::<usize>()
    }

    pub fn small_array_sums() -> impl Debug {
        points(999).iter().fold([0; 3], |sum, p| [sum[0] + p.x, sum[1].max(p.y), sum[2] ^ p.z])
    }

    pub fn rayon_folds() -> impl Debug {
        let a = ints(5000, 1);
        let total: i32 = a.par_iter().fold(|| 0, |sum, x| sum + x).sum();
        let most = a.par_iter().fold(|| 0, |most, &x| x.max(most)).reduce(|| 0, i32::max);
        (total, most, a.par_iter().position_first(|&x| x > 990))
    }

    struct Tally<'a> {
        counts: [i32; 8],
        source: &'a [i32],
    }

    impl Tally<'_> {
        fn add(&mut self, at: usize) {
            self.counts[self.source[at] as usize % 8] += 1;
        }
    }

    pub fn arrays_beside_references() -> impl Debug {
        let a = ints(999, 1);
        let count = |i: usize| {
            let mut tally = Tally { counts: [a[i]; 8], source: &a };
            (i..i + 8).for_each(|at| tally.add(at));
            tally.counts[0]
        };
        (0..990).map(count).collect::<Vec<_>>()
    }

    pub fn arrays_beside_ranges() -> impl Debug {
        let a = ints(999, 1);
        let masked = |&x: &i32| {
            let mut masked = ([x; 4], 1..3);
            for k in masked.1.clone() {
                masked.0[k] = 0;
            }
            masked.0.iter().sum::<i32>()
        };
        a.iter().map(masked).collect::<Vec<_>>()
    }

    fn ramp(scratch: &mut [i32; 4], calls: &mut i32) -> i32 {
        for k in 0..4 {
            scratch[k] *= k as i32;
            *calls += 1;
        }
        scratch[1] + scratch[3] + *calls
    }

    pub fn borrowed_temporaries() -> impl Debug {
        let a = ints(999, 1);
        a.iter().map(|&x| ramp(&mut [x; 4], &mut 0)).collect::<Vec<_>>()
    }
}

#[test]
fn patterns_take_the_ends_of_slices_and_variables_may_have_no_value_yet() {
    #[accel::kernels(strict)]
    fn ends(values: &[u32], out: &mut [u32]) -> u32 {
        let mut found;
        for i in 0..out.len() {
            found = match &values[i..i + i % 5] {
                [first, middle @ .., last] => first ^ last << 1 ^ middle.iter().sum::<u32>(),
                [.., only] => *only,
                [] => 7,
            };
            out[i] = found;
        }
        let same = |found: u32| found;
        found = out[3];
        same(found)
    }
    let values = Vec::from_iter(0..505);
    crate::support::same_on_all_targets(&["ends"], || {
        let mut out = vec![0; 500];
        (ends(&values, &mut out), out)
    });
}
