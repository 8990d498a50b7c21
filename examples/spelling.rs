//! One algorithm over many inputs: the edit distance from a query to each word of a list.
//!
//! The algorithm is sequential, and stays so. Each word gets a thread, and a sweep finds how many
//! words it takes for that to pay:
//!
//! ```sh
//! cargo run --release --example spelling
//! ```

const LONGEST: usize = 16;

#[derive(Clone, Copy)]
struct Word {
    letters: [u8; LONGEST],
    length: usize,
}

#[accel::kernels(strict)]
fn distances(query: &[u8], words: &[Word]) -> Vec<u32> {
    words.iter().map(|word| distance(query, word)).collect()
}

/// Levenshtein's, one row of the table at a time.
fn distance(query: &[u8], word: &Word) -> u32 {
    let mut row: [u32; LONGEST + 1] = std::array::from_fn(|j| j as u32);
    for &wanted in query {
        let mut diagonal = row[0];
        row[0] += 1;
        for j in 0..word.length {
            let replaced = diagonal + u32::from(word.letters[j] != wanted);
            diagonal = row[j + 1];
            row[j + 1] = replaced.min(row[j] + 1).min(diagonal + 1);
        }
    }
    row[word.length]
}

/// Made of syllables, by the digits of a hash of its number.
fn word(number: usize) -> Word {
    let mut digits = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let letters = std::array::from_fn(|position| {
        let choices: &[u8] = if position % 2 == 0 { b"cdlmnprst" } else { b"aeiou" };
        let digit = digits % choices.len() as u64;
        digits /= choices.len() as u64;
        choices[digit as usize]
    });
    Word { letters, length: 4 + number % (LONGEST - 3) }
}

fn main() {
    let list = |count| (0..count).map(word).collect::<Vec<_>>();
    let sizes = (1..=6).map(|power| 10usize.pow(power));
    println!("{}", accel::sweep(sizes, list, |words| distances(b"accelerate", &words)));
}

#[test]
fn the_targets_find_the_known_distance() {
    let sitting = Word { letters: *b"sitting.........", length: 7 };
    let list = || [sitting].into_iter().chain((0..100).map(word)).collect::<Vec<_>>();
    assert_eq!(distances(b"kitten", &list())[0], 3);
    let comparison = accel::compare(list, |words| distances(b"kitten", &words));
    comparison.assert_agrees().assert_ran_on(accel::Target::Gpu);
}
