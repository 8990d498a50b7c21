//! The words of a macro or of its call. A macro that we cannot expand can make nothing else.

use super::lex::Kind;
use super::outline::{File, Tokens};
use std::collections::HashSet;

const DECLARING: [&str; 9] =
    ["fn", "const", "static", "struct", "enum", "union", "type", "trait", "mod"];

#[derive(Debug, Default)]
pub struct Vocabulary {
    pub words: HashSet<String>,
    /// Functions and consts, at any depth.
    pub members: Declared,
    /// What it may declare or import where it is called.
    pub items: Declared,
    /// Those of them that are other names for something.
    pub aliases: Declared,
    pub has_glob: bool,
    /// Whether a `let` takes its pattern from the caller.
    pub binds: bool,
    /// Whether it has a `mod name;` or an `include!`.
    pub has_unread_file: bool,
    /// Whether it is a procedural macro's, which can put names together.
    pub is_procedural: bool,
    /// The parts of the strings from which such a macro could.
    pub parts: HashSet<String>,
}

#[derive(Debug, Default)]
pub struct Declared {
    pub names: HashSet<String>,
    /// Whether some name is filled in, as in `fn $name` or `fn #name`.
    pub has_blank: bool,
    /// The words that could fill in such a name.
    pub fillers: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Items and statements, as they will be compiled.
    Code,
    Any,
}

impl Declared {
    /// `token` follows a keyword.
    fn add(&mut self, token: &str) {
        if token.starts_with(['$', '#', '[', '{', ',']) {
            self.has_blank = true;
        } else {
            self.names.extend(words_of(token).next().map(str::to_owned));
        }
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The parts of a name in snake case or camel case, in lower case and without digits.
pub fn parts_of(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && was_lower).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        was_lower = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

impl Vocabulary {
    pub fn of(file: &File, tokens: &Tokens) -> Self {
        let mut vocabulary = Self::default();
        vocabulary.add(file, tokens);
        vocabulary
    }

    /// Adds the right side of each rule of a `macro_rules!`.
    pub fn add_rules(&mut self, file: &File, rules: &Tokens) {
        let trees = std::iter::successors(Some(rules.start), |&at| Some(file.skip(at)));
        let groups = trees.take_while(|&at| at < rules.end).filter_map(|at| file.group(at));
        groups.skip(1).step_by(2).for_each(|side| self.add_tokens(file, &side, Form::Code));
    }

    /// Adds tokens of any form.
    pub fn add(&mut self, file: &File, tokens: &Tokens) {
        self.add_tokens(file, tokens, Form::Any);
    }

    fn add_tokens(&mut self, file: &File, tokens: &Tokens, form: Form) {
        // The group that keeps what is declared from here on to itself.
        let (mut hidden, mut arguments_end) = (0..0, 0);
        for at in tokens.clone() {
            let (is_outermost, word) = (!hidden.contains(&at), file.name(at));
            let (may_hide, before) = (at >= hidden.end, file.token(at.wrapping_sub(1)));
            if form == Form::Code
                && may_hide
                && let Some(inside) = file.group(at)
            {
                // Another macro may bring out what is nested in its arguments.
                if before == "!" && file.macro_call(at - 1).is_some() {
                    arguments_end = arguments_end.max(inside.end);
                } else if before != "$" && at >= arguments_end {
                    hidden = inside;
                }
            }
            if !file.is_word(at) {
                continue;
            }
            self.words.insert(word.to_owned());
            if before == "$" {
                continue;
            }
            self.members.fillers.insert(word.to_owned());
            self.items.fillers.extend(is_outermost.then(|| word.to_owned()));
            let rest = || statement(file, at + 1..tokens.end);
            let declares = match word {
                "const" => before != "*",
                "type" => rest().take(3).any(|at| matches!(file.token(at), "=" | "<")),
                _ => DECLARING.contains(&word),
            };
            if declares {
                let name =
                    file.name(at + 1 + usize::from(matches!(file.token(at + 1), "mut" | "ref")));
                if matches!(word, "fn" | "const") && name != "{" {
                    self.members.add(name);
                }
                if is_outermost && name != "{" {
                    self.items.add(name);
                    if word == "type" {
                        self.aliases.add(name);
                    }
                }
            }
            match word {
                "fn" | "const" | "impl" | "trait" if may_hide => {
                    let find = |opener| rest().find(|&at| file.token(at) == opener);
                    let inside = match word == "fn" && file.is_word(at + 1) {
                        true => find("{").or(find("(")).map(|last| at + 2..file.skip(last)),
                        false => find("{").and_then(|at| file.group(at)),
                    };
                    hidden = inside.unwrap_or(hidden);
                }
                "include" if file.token(at + 1) == "!" => self.has_unread_file = true,
                "mod"
                    if file.token(at + 2) == ";"
                        || file.token(at + 3) == ";" && file.token(at + 1) == "$" =>
                {
                    self.has_unread_file = true;
                }
                "let" if is_outermost => {
                    let end =
                        rest().find(|&at| matches!(file.token(at), "=" | ":")).or(rest().last());
                    self.binds |=
                        (at..=end.unwrap_or(at)).any(|at| matches!(file.token(at), "$" | "#"));
                }
                "use" if is_outermost => {
                    for at in at + 1..rest().last().map_or(at, |last| file.skip(last)) {
                        self.has_glob |= file.token(at) == "*" && file.token(at - 1) == ":";
                        if file.is_word(at) && matches!(file.token(at + 1), "," | ";" | "}" | ")") {
                            let start = at - usize::from(matches!(file.token(at - 1), "$" | "#"));
                            self.items.add(file.name(start));
                            if file.token(start - 1) == "as" {
                                self.aliases.add(file.name(start));
                            }
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Adds what the source of a procedural macro could write: its macros' tokens, and its strings.
    pub fn add_written_by(&mut self, file: &File) {
        self.is_procedural = true;
        let mut known = 0;
        for at in file.all() {
            if at >= known
                && let Some(inside) = file.macro_tokens(at)
            {
                self.add(file, &inside);
                known = inside.end;
            } else if file.kind(at) == Some(Kind::Quoted) && file.token(at).contains('"') {
                self.add_string(file.token(at));
            }
        }
    }

    fn add_string(&mut self, text: &str) {
        self.words.extend(words_of(text).map(str::to_owned));
        let pieces: Vec<_> = text.split(|it: char| it.is_whitespace() || it == '"').collect();
        // The rest are messages.
        if !text.contains(' ') {
            self.parts.extend(parts_of(text));
        } else if text.contains(['{', ';']) {
            for pair in pieces.windows(2).filter(|pair| DECLARING.contains(&pair[0])) {
                self.members.add(pair[1]);
                self.items.add(pair[1]);
                self.parts.extend(parts_of(pair[1]));
            }
        }
    }
}

/// The tokens and groups from the start of `tokens` to the next semicolon or closing delimiter.
pub fn statement(file: &File, tokens: Tokens) -> impl Iterator<Item = usize> + '_ {
    let all = std::iter::successors(Some(tokens.start), |&at| Some(file.skip(at)));
    all.take_while(move |&at| {
        at < tokens.end && !matches!(file.kind(at), Some(Kind::Close | Kind::Punct(b';')))
    })
}
