//! A loop of `loops.txt` with the rules that reword it, and its text.

use std::sync::LazyLock;

use super::catalogue::{self, Entry};
use super::rules::{RULES, Rule};
use super::syntax::{self, Bindings, Tree, words};
use super::vocabulary::{ARRAYS, Array, Role, SCALARS, is_literal};
use crate::harness::Random;
use crate::{ATTRIBUTE, Overflow};

static LOOPS: LazyLock<Vec<(Entry, Vec<Tree>)>> = LazyLock::new(|| {
    let entries = catalogue::read(include_str!("loops.txt")).into_iter();
    entries
        .map(|entry| (syntax::parse(&entry.joined("code")), entry))
        .map(|it| (it.1, it.0))
        .collect()
});

#[derive(Clone)]
pub struct Program {
    pub base: &'static Entry,
    code: &'static [Tree],
    ty: &'static str,
    pub overflow: Overflow,
    /// Each rule, with a number that picks among the places where it applies.
    pub steps: Vec<(&'static Rule, usize)>,
}

impl Program {
    /// One rule is drawn from all that apply to the plain loop, so that the narrow ones get their turn.
    /// Beside it each family gets the same chance, and then each of its rules that applies.
    pub fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let (base, code) = &LOOPS[random.below(LOOPS.len())];
        let ty = random.pick(&["f32", "f64", "i32", "i64"]);
        let overflow = random.pick(&[Overflow::Wrapping, Overflow::Wrapping, Overflow::Checked]);
        let mut program = Self { base, code, ty, overflow, steps: Vec::new() };
        let mut rules = std::iter::repeat_with(|| &RULES[random.below(RULES.len())]);
        let drawn =
            rules.find(|rule| !program.results(rule, code).is_empty()).expect("there is no end");
        let (mut body, chance) = (code.clone(), random.pick(&[10, 20, 30]));
        for family in RULES.chunk_by(|a, b| a.entry.family == b.entry.family) {
            let is_drawn = family[0].entry.family == drawn.entry.family;
            if is_drawn {
                program.step(std::slice::from_ref(drawn), &mut body, &mut random);
            }
            let most = 1 + usize::from(family[0].entry.family.ends_with('*'));
            for _ in usize::from(is_drawn)..most {
                if random.percent(chance) {
                    program.step(family, &mut body, &mut random);
                }
            }
        }
        program
    }

    /// Applies one of the rules somewhere, if it can.
    fn step(&mut self, rules: &'static [Rule], body: &mut Vec<Tree>, random: &mut Random) {
        let results = rules.iter().map(|rule| (rule, self.results(rule, body)));
        let mut all: Vec<_> = results.filter(|(_, all)| !all.is_empty()).collect();
        if !all.is_empty() {
            let (rule, mut results) = all.swap_remove(random.below(all.len()));
            let place = random.below(results.len());
            self.steps.push((rule, place));
            *body = results.swap_remove(place);
        }
    }

    fn results(&self, rule: &Rule, body: &[Tree]) -> Vec<Vec<Tree>> {
        rule.results(
            body,
            &self.base.each("ordered").flat_map(|it| it.split(' ')).collect::<Vec<_>>(),
        )
    }

    /// Nothing if a step no longer applies.
    fn body(&self) -> Option<Vec<Tree>> {
        self.steps.iter().try_fold(self.code.to_vec(), |body, &(rule, place)| {
            let mut results = self.results(rule, &body);
            Some(results.swap_remove(place.checked_rem(results.len())?))
        })
    }

    pub fn plain(&self) -> Self {
        Self { steps: Vec::new(), ..self.clone() }
    }

    /// Those with one step fewer.
    pub fn simpler(&self) -> impl Iterator<Item = Self> {
        let each = (0..self.steps.len()).map(|at| Self {
            steps: [&self.steps[..at], &self.steps[at + 1..]].concat(),
            ..self.clone()
        });
        each.filter(|other| !other.steps.is_empty() && other.body().is_some())
    }

    /// The arrays and the scalars that it takes.
    fn parameters(
        body: &[Tree],
    ) -> (Vec<&'static Array>, Vec<(&'static str, &'static str, &'static str)>) {
        let all = words(body);
        // As in `items.next()`, a word may also be a method.
        let names =
            |word| (0..all.len()).any(|at| all[at] == word && all[..at].last() != Some(&"."));
        let arrays = ARRAYS.iter().filter(|array| !array.ty.is_empty() && names(array.word));
        (arrays.collect(), SCALARS.iter().copied().filter(|scalar| names(scalar.0)).collect())
    }

    /// Its helpers, and then the function with this heading, such as `fn f`.
    pub fn text(&self, heading: &str) -> String {
        let body = self.body().expect("its steps apply");
        let (arrays, scalars) = Self::parameters(&body);
        let arrays = arrays.iter().map(|array| format!("{}: {}", array.word, array.ty));
        let parameters: Vec<_> =
            arrays.chain(scalars.iter().map(|it| format!("{}: {}", it.0, it.1))).collect();
        let result = self.base.each("gives").map(|ty| format!("-> {ty}")).collect::<String>();
        let is_item = |tree: &&Tree| matches!(tree.parts()[0].word(), Some("fn" | "struct"));
        let (items, statements): (Vec<_>, Vec<_>) = body.iter().partition(is_item);
        let [items, statements] =
            [items, statements].map(|all| all.into_iter().map(Tree::to_string).collect::<String>());
        self.spelt(&format!(
            "{items} {heading}({}) {result} {{ {statements} }}",
            parameters.join(", ")
        ))
    }

    /// With the number type filled in, and the arrays' own names.
    fn spelt(&self, text: &str) -> String {
        let trees = syntax::parse(text);
        let spelling = |word: &str| match ARRAYS.iter().find(|array| array.word == word) {
            Some(array) => Some(array.name().to_owned()),
            None if word == "T" => Some(self.ty.to_owned()),
            None => is_literal(word)
                .then(|| word.replace('t', if self.ty.starts_with('f') { ".0" } else { "" })),
        };
        let each = words(&trees)
            .into_iter()
            .filter_map(|word| Some((word.to_owned(), vec![Tree::Word(spelling(word)?)])));
        let spelt = syntax::fill(&trees, &each.collect::<Bindings>());
        syntax::tidy(&spelt.iter().map(Tree::to_string).collect::<String>())
    }

    /// A module whose `run` shows what the plain loop gives for a seed's inputs, and what this one gives.
    pub fn module(&self) -> String {
        let call = |program: &Self, name: &str| {
            let (arrays, scalars) = Self::parameters(&program.body().expect("its steps apply"));
            let (mut lets, mut arguments, mut shown) = <[String; 3]>::default().into();
            for array @ Array { word, ty, length, role } in arrays {
                let (width, salt) =
                    (&length[length.len() - 1..], array.name().len() + usize::from(*word == "b"));
                let element = if ty.contains('T') { "it as T" } else { "(it + 9) as _" };
                let layout = match () {
                    () if ty.contains("[Vec") => {
                        format!(".chunks({width}).map(<[T]>::to_vec).collect::<Vec<_>>()")
                    }
                    () if ty.contains(';') => ".as_chunks::<40>().0.to_vec()".to_owned(),
                    () => String::new(),
                };
                lets += &format!(
                    "let mut {word} = harness::small_numbers(seed + {salt}, {length}).map(|it| {element}).collect::<Vec<_>>(){layout};"
                );
                arguments += &format!("&mut {word}, ");
                shown += &if matches!(role, Role::Written | Role::Updated) {
                    format!("&{word}, ")
                } else {
                    String::new()
                };
            }
            arguments.extend(scalars.iter().map(|scalar| format!("{}, ", scalar.0)));
            format!("{{ {lets} harness::flattened(&({name}({arguments}), {shown})) }}")
        };
        let scalars: String = SCALARS
            .iter()
            .map(|(name, ty, value)| format!("let {name}: {ty} = {value};"))
            .collect();
        let run = format!(
            "pub fn run(seed: u64) -> [String; 2] {{ {scalars} [{}, {}] }}",
            call(&self.plain(), "plain"),
            call(self, "reworded")
        );
        let reworded =
            self.text("fn reworded").replace("fn reworded", &format!("{ATTRIBUTE} fn reworded"));
        [self.plain().text("fn plain"), reworded, self.spelt(&run)].join("\n")
    }
}
