//! The few places in a file where an `impl` can hide, found once so that bodies need no parsing.

use super::lex::Kind;
use super::outline::{File, Landmarks, Tokens};

fn within<'p>(positions: &'p [usize], tokens: &Tokens) -> &'p [usize] {
    let [start, end] =
        [tokens.start, tokens.end].map(|end| positions.partition_point(|&at| at < end));
    &positions[start..end]
}

impl Landmarks {
    fn of(file: &File) -> Self {
        let (mut found, mut at, end) = (Self::default(), 0, file.all().end);
        // Whether each open brace holds members, whose `type`s are no aliases.
        let (mut braces, mut is_in_header) = (Vec::new(), false);
        while at < end {
            if let Some(inside) = file.macro_tokens(at) {
                found.macros.push(at);
                for word in file.words(&(at - 1..inside.end)) {
                    match found.by_word.get_mut(word) {
                        Some(known) => known.extend((known.last() != Some(&at)).then_some(at)),
                        None => _ = found.by_word.insert(word.to_owned(), vec![at]),
                    }
                }
                at = inside.end;
            } else if file.is_word(at) {
                let starts =
                    || at == 0 || matches!(file.token(at - 1), "{" | "}" | ";" | "]" | "unsafe");
                let is_landmark = match file.token(at) {
                    "impl" => starts(),
                    "type" => braces.last() != Some(&true),
                    "use" => (at..end)
                        .map(|at| file.token(at))
                        .take_while(|&it| it != ";")
                        .any(|it| it == "as"),
                    word => word == "mod",
                };
                if is_landmark {
                    found.items.push(at);
                }
                is_in_header |=
                    is_landmark && file.token(at) == "impl" || file.token(at) == "trait";
            } else if let Some(Kind::Open(delimiter, _)) = file.kind(at) {
                braces.push(delimiter == b'{' && std::mem::take(&mut is_in_header));
            } else if let Some(Kind::Close) = file.kind(at) {
                braces.pop();
            }
            at += 1;
        }
        found
    }
}

impl File {
    fn landmarks(&self) -> &Landmarks {
        self.landmarks.get_or_init(|| Landmarks::of(self))
    }

    /// Whether these tokens declare an `impl`, a `mod`, or another name for something.
    pub fn has_nested_items(&self, tokens: &Tokens) -> bool {
        !within(&self.landmarks().items, tokens).is_empty()
    }

    pub fn has_macros(&self, tokens: &Tokens) -> bool {
        !within(&self.landmarks().macros, tokens).is_empty()
    }

    /// The `!` of each macro call or definition that has this name or this word inside.
    pub fn macros_with(&self, word: &str, tokens: &Tokens) -> &[usize] {
        self.landmarks().by_word.get(word).map_or(&[], |all| within(all, tokens))
    }
}
