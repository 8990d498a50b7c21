//! The examples of `docs/supported.md`, and more of their kinds, as written, on rayon and on the GPU.

#![allow(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    clippy::useless_vec,
    reason = "the loops are the subject"
)]

mod counters;
mod generics;
mod iterators;
mod limits;
mod names;
mod reading;
mod references;
mod scalars;
mod stepping;
#[path = "../support/mod.rs"]
mod support;
mod types;

/// Makes a test of each function in `cases`, which must give the same on every target.
macro_rules! same_everywhere {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            crate::support::same_on_all_targets(&[stringify!($name)], || format!("{:?}", cases::$name()));
        }
    )*};
}
use same_everywhere;

/// Seeded values below 1000, whose sums are exact in any order.
fn ints(length: usize, seed: u64) -> Vec<i32> {
    let mix = |z: u64| (z ^ (z >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32;
    (1..=length as u64)
        .map(|i| (mix((i + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)) % 1000) as i32)
        .collect()
}

fn floats(length: usize, seed: u64) -> Vec<f32> {
    ints(length, seed).into_iter().map(|x| (x % 32) as f32).collect()
}

#[test]
fn every_example_in_the_manual_is_in_a_test() {
    let squeeze = |text: &str| {
        text.replace("\\|", "|").replace(|c: char| c.is_whitespace() || ",;{}".contains(c), "")
    };
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["tests", "tests/supported", "tests/glam", "tests/ndarray"]
        .into_iter()
        .flat_map(|name| folder.join(name).read_dir().into_iter().flatten());
    let sources: String =
        files.filter_map(|file| std::fs::read_to_string(file.ok()?.path()).ok()).collect();
    let (sources, manual) = (squeeze(&sources), include_str!("../../docs/supported.md"));
    let examples: Vec<_> =
        manual.lines().filter_map(|row| row.strip_suffix("` |")?.rsplit_once(" | `")).collect();
    assert!(examples.len() > 30, "the tables have changed their form");
    for (_, example) in examples {
        assert!(sources.contains(&squeeze(example)), "no test has `{example}`");
    }
}
