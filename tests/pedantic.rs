//! Functions that clippy's pedantic group accepts as written, and so must accept with the attribute.
//!
//! `scripts/test-user` checks this file in the 2021 edition too.

#![deny(clippy::pedantic)]

use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, accel::Element)]
struct Particle {
    position: [i32; 2],
    mass: u32,
}

struct Cloud {
    particles: Vec<Particle>,
}

#[accel::kernels(strict)]
impl Cloud {
    fn drift(&mut self, by: i32) {
        for particle in &mut self.particles {
            particle.position[0] += by;
        }
    }

    fn mass(&self) -> u32 {
        self.particles.iter().map(|particle| particle.mass).sum()
    }

    fn heaviest(&self) -> Option<&Particle> {
        self.particles.iter().max_by_key(|particle| particle.mass)
    }
}

#[accel::kernels]
fn simulate(cloud: &mut Cloud, steps: u32) -> u32 {
    const STEP: i32 = 2;
    fn halved(mass: u32) -> u32 {
        mass / 2
    }
    for _ in 0..steps {
        cloud.drift(STEP);
        cloud.particles[0].mass += 1;
    }
    halved(cloud.mass())
}

#[accel::kernels(strict)]
fn smooth(cells: &mut Vec<u32>, steps: usize) -> Vec<u32> {
    use std::mem::swap;
    let mut next = vec![0; cells.len()];
    for _ in 0..steps {
        #[accel(gpu_if(steps > 1))]
        for i in 1..cells.len() - 1 {
            next[i] = u32::midpoint(cells[i - 1], cells[i + 1]);
        }
        swap(cells, &mut next);
    }
    cells.iter().copied().filter(|&cell| cell > 0).collect()
}

#[accel::kernels(strict)]
fn find<T: PartialEq + Copy>(items: &[T], wanted: T) -> Option<usize> {
    for (position, &item) in items.iter().enumerate() {
        if item == wanted {
            return Some(position);
        }
    }
    None
}

#[accel::kernels(strict)]
fn count(bins: &mut [u32], keys: &[u8]) {
    for &key in keys {
        bins[usize::from(key)] += 1;
    }
}

#[accel::kernels(strict)]
fn best(rows: &[Vec<u32>], seen: &AtomicU32) -> Vec<u32> {
    let mut counts = rows[0].iter().fold(vec![0u32; 4], |mut counts, &key| {
        counts[key as usize] += 1;
        counts
    });
    for &key in &rows[1] {
        seen.fetch_add(key, Ordering::Relaxed);
    }
    counts.sort_by(|a, b| b.cmp(a));
    counts.truncate(2);
    counts
}

#[test]
fn they_run() {
    assert_eq!(best(&[vec![3, 1, 3], vec![5]], &AtomicU32::new(0)), [2, 1]);
    let mut cloud = Cloud { particles: vec![Particle { position: [0, 0], mass: 2 }; 3] };
    assert_eq!(simulate(&mut cloud, 2), 4);
    assert_eq!(cloud.heaviest(), Some(&Particle { position: [4, 0], mass: 4 }));
    assert_eq!(smooth(&mut vec![8, 0, 0, 4], 1), [4, 2]);
    assert_eq!(find(&[3u32, 5], 5), Some(1));
    let mut bins = [0; 2];
    count(&mut bins, &[1, 1]);
    assert_eq!(bins, [0, 2]);
}
