//! Keeps the section "One function through the passes" of ARCHITECTURE.md current.
//!
//! The function is read from the page, and each pass that changes it has an entry there: a mark, a sentence
//! and a block. With `INSTA_UPDATE=always` the blocks are rewritten, and the sentences kept.

use super::plan;
use crate::check::{Overflow, Source};
use crate::ir::State;

const HEADING: &str = "### One function through the passes";
const MARK: &str = "<!-- pass: ";
const END: &str = "<!-- end of the passes -->";
const NO_SENTENCE: &str = "Say here what the pass does.";

/// Each pass that changes the function, with what it changes in the kernels' loops and adds to the host code.
fn changes(text: &str) -> Vec<(&'static str, String)> {
    let (overflow, mut last, mut all) = (Overflow::Wraps, None, Vec::new());
    let ends = plan(text, overflow).states;
    let compiled = Source { text, overflow }.compile(&mut |_, pass, function| {
        let launched = (0..ends.len()).filter(|&at| matches!(ends[at], State::Launched));
        let loops: String = launched.map(|position| function.loop_text(position)).collect();
        let host = function.host.to_string();
        let (old_loops, old_host) = last.get_or_insert_with(|| (String::new(), host.clone()));
        let added = difference(old_host, &host).into_iter().filter(|line| !line.starts_with('-'));
        let change: String = difference(old_loops, &loops).into_iter().chain(added).collect();
        all.extend((!change.is_empty()).then_some((pass, change)));
        last = Some((loops, host));
        Ok(())
    });
    compiled.map(|_| all).unwrap_or_else(|failure| panic!("{failure}"))
}

/// The lines that go and come, under those that they are indented below. A line that only moves in or out stays.
fn difference(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let is_same =
        |a: usize, b: usize| a < old.len() && b < new.len() && old[a].trim() == new[b].trim();
    let mut common = vec![vec![0; new.len() + 1]; old.len() + 1];
    for (a, b) in (0..old.len()).rev().flat_map(|a| (0..new.len()).rev().map(move |b| (a, b))) {
        let both = common[a + 1][b + 1] + usize::from(is_same(a, b));
        common[a][b] = both.max(common[a + 1][b]).max(common[a][b + 1]);
    }
    let depth = |line: &str| line.len() - line.trim_start().len();
    let (mut a, mut b, mut unshown, mut lines) = (0, 0, Vec::<&str>::new(), Vec::new());
    while a < old.len() || b < new.len() {
        let goes = a < old.len() && (b == new.len() || common[a + 1][b] >= common[a][b + 1]);
        let (sign, line) = match (is_same(a, b), goes) {
            (true, _) => (' ', new[b]),
            (false, true) => ('-', old[a]),
            (false, false) => ('+', new[b]),
        };
        (a, b) = (a + usize::from(sign != '+'), b + usize::from(sign != '-'));
        unshown.retain(|outer| depth(outer) < depth(line));
        if sign == ' ' {
            unshown.push(line);
        } else {
            lines.extend(unshown.drain(..).map(|outer| format!(" {outer}\n")));
            lines.push(format!("{sign}{line}\n"));
        }
    }
    lines
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let inside = text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    inside.unwrap_or_else(|| panic!("the page has no `{start}` and `{end}`")).0
}

#[test]
fn the_walk_through_shows_what_the_passes_do() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../ARCHITECTURE.md");
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let section = between(&page, HEADING, END);
    let mut parts = section.split(MARK);
    let mut current = parts.next().unwrap_or_default().to_owned();
    let mut entries: Vec<_> = parts.filter_map(|entry| entry.split_once(" -->\n")).collect();
    for (pass, change) in changes(between(section, "```rust\n", "```")) {
        let entry = entries.iter().position(|entry| entry.0 == pass).map(|at| entries.remove(at).1);
        let sentence = entry.map_or(NO_SENTENCE, |entry| between(entry, ":** ", "\n\n```"));
        current += &format!("{MARK}{pass} -->\n**{pass}:** {sentence}\n\n```diff\n{change}```\n\n");
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|setting| setting == "always") {
        std::fs::write(path, page.replacen(section, &current, 1)).unwrap();
    } else {
        let change = difference(section, &current).concat();
        assert!(
            section == current,
            "ARCHITECTURE.md is stale; run with INSTA_UPDATE=always:\n{change}"
        );
    }
    assert!(!current.contains(NO_SENTENCE), "a pass in ARCHITECTURE.md has no sentence yet");
}
