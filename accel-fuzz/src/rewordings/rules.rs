//! Applies the rules of `rules.txt`, whose first lines say what they mean.

use std::sync::LazyLock;

use super::catalogue::{self, Entry};
use super::syntax::{self, Bindings, SEQUENCES, Tree, fill, is_hole, parse, words};
use super::vocabulary::{ARRAYS, Array, Role, SCALARS, is_value};

pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    catalogue::read(include_str!("rules.txt")).into_iter().map(Rule::new).collect()
});

pub struct Rule {
    pub entry: Entry,
    from: Vec<Tree>,
    to: Vec<Tree>,
    first: Vec<Tree>,
    /// Each pattern with its replacement, and whether it must occur.
    replacements: Vec<([Vec<Tree>; 2], bool)>,
}

/// The function that is being reworded.
struct Context<'a> {
    words: Vec<&'a str>,
    ordered: &'a [&'a str],
}

fn is_edited(hole: &str) -> bool {
    SEQUENCES.contains(&hole) || ["C", "E"].contains(&hole)
}

fn word(text: &str) -> Vec<Tree> {
    vec![Tree::Word(text.to_owned())]
}

impl Rule {
    fn new(entry: Entry) -> Self {
        let [from, to, first] =
            ["from", "to", "first"].map(|keyword| parse(&entry.joined(keyword)));
        let lines =
            entry.each("with").map(|it| (it, true)).chain(entry.each("also").map(|it| (it, false)));
        let replacements = lines.map(|(line, must_occur)| {
            let sides: [&str; 2] = line.split_once(" => ").expect("it has two sides").into();
            (sides.map(parse), must_occur)
        });
        Self { replacements: replacements.collect(), entry, from, to, first }
    }

    /// The body after each way of applying it. The loops of the `ordered` counters may not be reversed.
    pub fn results(&self, body: &[Tree], ordered: &[&str]) -> Vec<Vec<Tree>> {
        let cx = Context { words: words(body), ordered };
        let all = self.within(body, &cx).into_iter().filter(|(_, new)| new != body);
        all.map(|(first, new)| [first, new].concat()).collect()
    }

    /// What goes first, and what `trees` become.
    fn within(&self, trees: &[Tree], cx: &Context) -> Vec<(Vec<Tree>, Vec<Tree>)> {
        let mut all = Vec::new();
        for start in 0..trees.len() {
            let has_rest = self.from.last().is_some_and(|last| last.sequence().is_some());
            let end = if has_rest { trees.len() } else { start + self.from.len() };
            let is_anchored = start == 0 || self.from[0].sequence().is_none();
            if let Some(window) = trees.get(start..end).filter(|_| is_anchored) {
                let found = syntax::matches(&self.from, window, &Bindings::new()).into_iter();
                let found = found.flat_map(|bindings| self.with_arrays(bindings, cx));
                all.extend(found.filter_map(|bindings| self.complete(bindings, cx)).map(
                    |bindings| {
                        let new =
                            [&trees[..start], &fill(&self.to, &bindings), &trees[end..]].concat();
                        (fill(&self.first, &bindings), new)
                    },
                ));
            }
            if let Tree::Group(kind, parts) = &trees[start]
                && self.entry.each("if").all(|condition| condition != "outermost")
            {
                all.extend(self.within(parts, cx).into_iter().map(|(first, parts)| {
                    let new = [&trees[..start], &[Tree::Group(*kind, parts)], &trees[start + 1..]];
                    (first, new.concat())
                }));
            }
        }
        all
    }

    /// With each choice of the arrays that it names.
    fn with_arrays(&self, bindings: Bindings, cx: &Context) -> Vec<Bindings> {
        let holes =
            ["IN", "OTHER", "OUT"].into_iter().filter(|hole| words(&self.to).contains(hole));
        holes.fold(vec![bindings], |all, hole| {
            let fits = |array: &Array, known: &Bindings| {
                let is = |hole, text| known.get(hole).is_none_or(|bound| *bound == word(text));
                cx.words.contains(&array.word)
                    && (hole == "OUT") == matches!(array.role, Role::Written | Role::Scratch)
                    && (is(hole, array.word) && is("LEN", array.length))
                    && !array.length.contains('*')
            };
            let choices = all.iter().flat_map(|known| {
                ARRAYS.iter().filter(move |array| fits(array, known)).map(move |array| {
                    known.clone().into_iter().chain([(hole.to_owned(), word(array.word))]).collect()
                })
            });
            choices.collect()
        })
    }

    /// With new names and the replacements made, if the conditions hold.
    fn complete(&self, mut bindings: Bindings, cx: &Context) -> Option<Bindings> {
        for hole in words(&self.to).into_iter().filter(|word| is_hole(word)) {
            bindings.entry(hole.to_owned()).or_insert_with(|| word(&cx.new_name(hole)));
        }
        for ([pattern, template], must_occur) in &self.replacements {
            let known = bindings.clone();
            let is_open = |hole: &str| is_edited(hole) && !words(template).contains(&hole);
            let edited = bindings.iter_mut().filter(|(hole, _)| is_open(hole));
            let found =
                edited.map(|(_, trees)| syntax::replace(trees, [pattern, template], &known));
            (found.filter(|&is_found| is_found).count() > 0 || !must_occur).then_some(())?;
        }
        let edited: Vec<_> = bindings
            .iter()
            .filter(|(hole, _)| is_edited(hole))
            .flat_map(|it| words(it.1))
            .collect();
        let is_absent = |line: &'static str| {
            let (banned, place) = match line.split_once(" in ") {
                Some((banned, hole)) => (banned, words(&bindings[hole])),
                None => (line, edited.clone()),
            };
            let resolved = |text| bindings.get(text).and_then(|it| it[0].word()).unwrap_or(text);
            banned.split(' ').all(|text| !place.contains(&resolved(text)))
        };
        // An iterator borrows what it writes, and cannot be over a slice that the loop declares.
        let is_taken = |array: &Array| {
            let is = |hole| bindings.get(hole) == Some(&word(array.word));
            is("OUT") || array.ty.is_empty() && (is("IN") || is("OTHER"))
        };
        (self.entry.each("unless").all(is_absent)
            && self.entry.each("if").all(|condition| cx.holds(condition, &bindings))
            && ARRAYS.iter().all(|array| !is_taken(array) || !edited.contains(&array.word)))
        .then_some(bindings)
    }
}

impl Context<'_> {
    fn new_name(&self, hole: &str) -> String {
        let is_free = |name: &String| {
            let mut known = ARRAYS.iter().map(Array::name).chain(SCALARS.iter().map(|it| it.0));
            !known.any(|other| other == name) && !self.words.contains(&&**name)
        };
        let stem = hole.to_lowercase();
        let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}{n}")));
        names.find(is_free).expect("the numbers do not end")
    }

    fn holds(&self, condition: &str, bindings: &Bindings) -> bool {
        let declared = |name: &str, next: Option<&str>| {
            let mut all = self.words.windows(3);
            all.any(|it| it[..2] == ["mut", name] && next.is_none_or(|next| it[2] == next))
        };
        let (condition, hole) = condition.split_once(' ').unwrap_or((condition, ""));
        match condition {
            "outermost" => true,
            "name" => bindings[hole][0].word().is_some(),
            "value" => is_value(&bindings[hole][0]),
            // A counter that a rule has named may stand for an ordered one.
            "unordered" => bindings[hole][0].word().is_some_and(|name| {
                !self.ordered.contains(&name) && (name.len() == 1 || self.ordered.is_empty())
            }),
            "fixed" => words(&bindings[hole]).into_iter().all(|name| {
                let is_written = |array: &Array| array.word == name && array.role != Role::Read;
                !declared(name, None) && !ARRAYS.iter().any(is_written) && !name.starts_with("slot")
            }),
            // A closure cannot jump out, nor capture what has no value yet.
            "closure" => bindings.values().flat_map(|trees| words(trees)).all(|name| {
                !["break", "continue", "return"].contains(&name) && !declared(name, Some(";"))
            }),
            _ => panic!("`{condition}` is no condition"),
        }
    }
}
