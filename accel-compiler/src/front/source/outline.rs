//! Splits a file into items without parsing them, so that only what a loop names costs time.

use super::lex::{Kind, Token, lex};
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

/// A lexed file, or the items of a block.
#[derive(Debug)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
    tokens: Vec<Token>,
    /// The items of each range that has been asked for.
    outlines: Mutex<HashMap<Tokens, Arc<[Arc<Item>]>>>,
}

/// Positions of tokens in a [`File`].
pub type Tokens = Range<usize>;

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// Empty where the item has none. A macro call has the macro's.
    pub name: String,
    pub visibility: Visibility,
    /// What stands between the brackets of each attribute.
    pub attributes: Vec<Tokens>,
    /// The item without its attributes.
    pub tokens: Tokens,
    /// The inside of the group that ends the item.
    pub body: Option<Tokens>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Function,
    Const,
    Static,
    Alias,
    Struct,
    Enum,
    Union,
    Trait,
    Impl,
    Module,
    Use,
    ExternCrate,
    ExternBlock,
    MacroRules,
    MacroCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Private,
    Parent,
    Crate,
}

impl File {
    pub fn new(path: PathBuf, text: String) -> Option<Self> {
        Some(Self { tokens: lex(&text)?, path, text, outlines: Mutex::default() })
    }

    pub fn all(&self) -> Tokens {
        0..self.tokens.len()
    }

    pub fn text_of(&self, tokens: &Tokens) -> &str {
        match &self.tokens[tokens.clone()] {
            [] => "",
            [only] => &self.text[only.bytes.clone()],
            [first, .., last] => &self.text[first.bytes.start..last.bytes.end],
        }
    }

    pub fn token(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.text[token.bytes.clone()])
    }

    pub fn words(&self, tokens: &Tokens) -> impl Iterator<Item = &str> {
        let is_word = |&at: &usize| self.tokens[at].kind == Kind::Word;
        tokens.clone().filter(is_word).map(|at| self.token(at))
    }

    pub fn spans_line(&self, tokens: &Tokens, line: u32) -> bool {
        !tokens.is_empty()
            && (self.tokens[tokens.start].line..=self.tokens[tokens.end - 1].line).contains(&line)
    }

    /// The insides of the outermost braces in `tokens`.
    pub fn braces(&self, tokens: &Tokens) -> Vec<Tokens> {
        let (mut at, mut found) = (tokens.start, Vec::new());
        while at < tokens.end {
            if let Kind::Open(b'{', close) = self.tokens[at].kind {
                found.push(at + 1..close);
                at = close;
            }
            at += 1;
        }
        found
    }

    /// The position after the token or whole group at `at`.
    fn skip(&self, at: usize) -> usize {
        match self.tokens.get(at).map(|token| token.kind) {
            Some(Kind::Open(_, close)) => close + 1,
            _ => at + 1,
        }
    }

    /// The items of a module, `impl`, trait or block. A block's statements are passed over.
    pub fn items(&self, tokens: &Tokens) -> Arc<[Arc<Item>]> {
        let mut outlines = self.outlines.lock().unwrap_or_else(PoisonError::into_inner);
        let outline = || self.outline(tokens).into_iter().map(Arc::new).collect();
        Arc::clone(outlines.entry(tokens.clone()).or_insert_with(outline))
    }

    /// The line of the first place in `tokens` that reads as `text`, spaces apart.
    pub fn line_of(&self, tokens: &Tokens, text: &str) -> Option<u32> {
        let wanted: String = text.split_whitespace().collect();
        let matches = |&start: &usize| {
            let mut rest = &*wanted;
            (start..tokens.end)
                .map_while(|at| rest.strip_prefix(self.token(at)).inspect(|after| rest = after))
                .any(str::is_empty)
        };
        tokens.clone().find(matches).map(|at| self.tokens[at].line)
    }

    fn outline(&self, tokens: &Tokens) -> Vec<Item> {
        let (mut at, mut items, mut attributes) = (tokens.start, Vec::new(), Vec::new());
        while at < tokens.end {
            if self.token(at) == "#" {
                let is_inner = self.token(at + 1) == "!";
                let open = at + 1 + usize::from(is_inner);
                at = self.skip(open);
                if !is_inner && self.token(open) == "[" {
                    attributes.push(open + 1..at - 1);
                }
                continue;
            }
            let (visibility, keyword) = self.visibility(at);
            let header = self.header(keyword);
            let (end, body) = self.end_of(at..tokens.end, header.map(|(kind, _)| kind));
            let attributes = std::mem::take(&mut attributes);
            items.extend(header.map(|(kind, name)| Item {
                kind,
                name: name.map_or("", |at| self.token(at).trim_start_matches("r#")).to_owned(),
                visibility,
                attributes,
                tokens: at..end,
                body,
                line: self.tokens[at].line,
            }));
            at = end;
        }
        items
    }

    fn visibility(&self, at: usize) -> (Visibility, usize) {
        match (self.token(at), self.token(at + 1), self.token(at + 2)) {
            ("pub", "(", "crate") => (Visibility::Crate, self.skip(at + 1)),
            ("pub", "(", "self") => (Visibility::Private, self.skip(at + 1)),
            ("pub", "(", _) => (Visibility::Parent, self.skip(at + 1)),
            ("pub", ..) => (Visibility::Crate, at + 1),
            _ => (Visibility::Private, at),
        }
    }

    /// The kind of the item that starts at `at`, and the position of its name.
    fn header(&self, at: usize) -> Option<(ItemKind, Option<usize>)> {
        let named = |kind| Some((kind, Some(at + 1)));
        let is_word = |at: usize| self.tokens.get(at).is_some_and(|t| t.kind == Kind::Word);
        match (self.token(at), self.token(at + 1)) {
            ("const", "fn" | "unsafe" | "async" | "extern")
            | ("async" | "unsafe" | "safe" | "default", _) => self.header(at + 1),
            ("extern", "crate") if self.token(at + 3) == "as" => {
                Some((ItemKind::ExternCrate, Some(at + 4)))
            }
            ("extern", "crate") => Some((ItemKind::ExternCrate, Some(at + 2))),
            ("extern", abi) => {
                let after = at + 1 + usize::from(abi.starts_with('"'));
                self.header(after).or(Some((ItemKind::ExternBlock, None)))
            }
            ("impl", _) => Some((ItemKind::Impl, None)),
            ("use", _) => Some((ItemKind::Use, None)),
            ("macro_rules", "!") => Some((ItemKind::MacroRules, Some(at + 2))),
            ("static", "mut") => Some((ItemKind::Static, Some(at + 2))),
            (keyword, _) if is_word(at + 1) => match keyword {
                "fn" => named(ItemKind::Function),
                "const" => named(ItemKind::Const),
                "static" => named(ItemKind::Static),
                "type" => named(ItemKind::Alias),
                "struct" => named(ItemKind::Struct),
                "enum" => named(ItemKind::Enum),
                "union" => named(ItemKind::Union),
                "trait" => named(ItemKind::Trait),
                "mod" => named(ItemKind::Module),
                _ => None,
            },
            ("if" | "while" | "match" | "return" | "break", _) => None,
            _ => {
                let end = (at..).find(|&at| !is_word(at) && self.token(at) != ":")?;
                let is_call = end > at && self.token(end) == "!" && self.skip(end + 1) > end + 2;
                is_call.then_some((ItemKind::MacroCall, Some(end.saturating_sub(1))))
            }
        }
    }

    /// Where the item or statement at the start of `tokens` ends, and its last group.
    fn end_of(&self, tokens: Tokens, kind: Option<ItemKind>) -> (usize, Option<Tokens>) {
        use ItemKind::{Alias, Const, MacroCall, MacroRules, Static, Use};
        let needs_semicolon = matches!(kind, Some(Const | Static | Alias | Use));
        let mut last_group = None;
        let mut at = tokens.start;
        while at < tokens.end {
            let after = self.skip(at);
            match self.tokens[at].kind {
                Kind::Punct(b';') => return (after, last_group),
                // Braces followed by `>` or `,` are a const argument in a signature.
                Kind::Open(b'{', close)
                    if !needs_semicolon && !matches!(self.token(after), ">" | ",") =>
                {
                    return (after, Some(at + 1..close));
                }
                Kind::Open(_, close) if matches!(kind, Some(MacroCall | MacroRules)) => {
                    last_group = Some(at + 1..close);
                }
                _ => {}
            }
            at = after;
        }
        (tokens.end, last_group)
    }
}

#[cfg(test)]
mod tests {
    use super::ItemKind::*;
    use super::*;

    #[test]
    fn items_are_found_among_statements() {
        let text = r#"
            #![allow(unused)]
            #[inline] pub(crate) const unsafe extern "C" fn f() -> A<{ 1 }> { fn hidden() {} }
            const N: S = S { a: 1 };
            let x = if !(a) { 1 } else { 2 };
            pub use a::{b, c};
            struct P(f32);
            static mut G: u8 = 0;
            some::make!(x);
            unsafe { g() }
            mod r#m;
        "#;
        let file = File::new(PathBuf::new(), text.to_owned()).unwrap();
        let items = file.items(&file.all());
        let found: Vec<_> = items.iter().map(|item| (item.kind, &*item.name, item.line)).collect();
        let expected = [
            (Function, "f", 3),
            (Const, "N", 4),
            (Use, "", 6),
            (Struct, "P", 7),
            (Static, "G", 8),
            (MacroCall, "make", 9),
            (Module, "m", 11),
        ];
        assert_eq!(found, expected);
        assert_eq!(file.text_of(&items[0].attributes[0]), "inline");
    }
}
