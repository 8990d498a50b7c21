//! Splits a file into items without parsing them, so that only what a loop names costs time.

use super::lex::{self, Docs, Kind, Token, lex};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A lexed file, or the items of a block.
#[derive(Debug)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
    tokens: Vec<Token>,
    /// The items of each range that has been asked for.
    outlines: Mutex<HashMap<Tokens, Arc<[Arc<Item>]>>>,
    pub(super) landmarks: OnceLock<Landmarks>,
}

/// Positions of tokens in a [`File`].
pub type Tokens = Range<usize>;

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// Empty where the item has none. A macro call has the macro's.
    pub name: String,
    pub visibility: Visibility,
    /// What stands between the brackets of each attribute, those at the start of its body too.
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
    /// Within the module this many levels above the item's own.
    Above(usize),
    /// Within the module on the way to the item that lies this many levels below the root.
    Below(usize),
}

impl Visibility {
    pub const PRIVATE: Self = Self::Above(0);
    pub const CRATE: Self = Self::Below(0);

    /// `pub(in path)`, whose path can only name a module around the item.
    pub fn within<'n>(path: impl IntoIterator<Item = &'n str>) -> Self {
        path.into_iter()
            .fold(None, |so_far, name| {
                Some(match (so_far, name) {
                    (None, "crate") => Self::CRATE,
                    (None, "self") => Self::PRIVATE,
                    (None, "super") => Self::Above(1),
                    (None, _) => Self::Below(1),
                    (Some(Self::Above(levels)), "super") => Self::Above(levels + 1),
                    (Some(Self::Above(levels)), _) => Self::Above(levels.saturating_sub(1)),
                    (Some(Self::Below(levels)), _) => Self::Below(levels + 1),
                })
            })
            .unwrap_or(Self::PRIVATE)
    }
}

/// A path of plain names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path {
    pub names: Vec<String>,
    /// Whether it starts with `::`.
    pub is_global: bool,
}

impl From<&syn::Path> for Path {
    fn from(path: &syn::Path) -> Self {
        use syn::ext::IdentExt;
        let names = path.segments.iter().map(|part| part.ident.unraw().to_string()).collect();
        Self { names, is_global: path.leading_colon.is_some() }
    }
}

impl Path {
    pub fn last(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }
}

/// Words before which `!` negates.
pub fn precedes_operand(word: &str) -> bool {
    matches!(word, "if" | "while" | "match" | "return" | "break" | "in" | "mut" | "else" | "yield")
}

impl File {
    pub fn new(path: PathBuf, text: String) -> Option<Self> {
        let tokens = lex(&text, Docs::Dropped)?;
        Some(Self { tokens, path, text, outlines: Mutex::default(), landmarks: OnceLock::new() })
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

    /// The text between the delimiters around `tokens`, with its comments.
    pub fn text_inside(&self, tokens: &Tokens) -> &str {
        &self.text[self.tokens[tokens.start - 1].bytes.end..self.tokens[tokens.end].bytes.start]
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        if at < self.tokens.len() { Some(self.tokens[at].kind) } else { None }
    }

    pub fn offset(&self, at: usize) -> usize {
        self.tokens[at].bytes.start
    }

    pub fn is_word(&self, at: usize) -> bool {
        matches!(self.kind(at), Some(Kind::Word))
    }

    /// A token with no `r#`.
    pub fn name(&self, at: usize) -> &str {
        let token = self.token(at);
        if matches!(token.as_bytes(), [b'r', b'#', ..]) { &token[2..] } else { token }
    }

    pub fn words(&self, tokens: &Tokens) -> impl Iterator<Item = &str> {
        tokens.clone().filter(|&at| self.is_word(at)).map(|at| self.name(at))
    }

    /// The inside of the group that opens at `at`.
    pub fn group(&self, at: usize) -> Option<Tokens> {
        if let Some(Kind::Open(_, close)) = self.kind(at) { Some(at + 1..close) } else { None }
    }

    /// The parts of a list, between the commas that lie in no group.
    pub fn split(&self, tokens: &Tokens) -> Vec<Tokens> {
        let (mut parts, mut start, mut at) = (Vec::new(), tokens.start, tokens.start);
        while at < tokens.end {
            if self.token(at) == "," {
                parts.push(start..at);
                start = at + 1;
            }
            at = self.skip(at);
        }
        parts.extend((start < tokens.end).then_some(start..tokens.end));
        parts
    }

    pub fn is_separator(&self, at: usize) -> bool {
        let is_colon = |at| matches!(self.kind(at), Some(Kind::Punct(b':')));
        is_colon(at) && is_colon(at + 1) && self.offset(at) + 1 == self.offset(at + 1)
    }

    /// The path that starts at `at`, and the position after it.
    pub fn path(&self, mut at: usize) -> (Path, usize) {
        let mut path = Path { names: Vec::new(), is_global: self.is_separator(at) };
        at += 2 * usize::from(path.is_global);
        while self.is_word(at) {
            path.names.push(self.name(at).to_owned());
            if !self.is_separator(at + 1) || !self.is_word(at + 3) {
                return (path, at + 1);
            }
            at += 3;
        }
        (path, at)
    }

    /// If the token at `at` is the `!` of a macro call: where its path starts, and its arguments.
    pub fn macro_call(&self, at: usize) -> Option<(usize, Tokens)> {
        let is_name = |at| self.is_word(at) && !precedes_operand(self.token(at));
        if !matches!(self.kind(at), Some(Kind::Punct(b'!'))) || at == 0 || !is_name(at - 1) {
            return None;
        }
        let mut start = at - 1;
        while start >= 2 && self.is_separator(start - 2) {
            start -= 2;
            if start == 0 || !is_name(start - 1) {
                break;
            }
            start -= 1;
        }
        Some((start, self.group(at + 1)?))
    }

    /// The insides of the outermost braces in `tokens`, but for those of macros.
    pub fn braces(&self, tokens: &Tokens) -> Vec<Tokens> {
        let (mut at, mut found) = (tokens.start, Vec::new());
        while at < tokens.end {
            if let Some(inside) = self.macro_tokens(at) {
                at = inside.end;
            } else if let Kind::Open(b'{', close) = self.tokens[at].kind {
                found.push(at + 1..close);
                at = close;
            }
            at += 1;
        }
        found
    }

    /// The paths of the macros that some rules call, but for those that they define. `None` if
    /// one is the caller's choice.
    pub fn called_macros(&self, rules: &Tokens) -> Option<Vec<Path>> {
        let definitions = rules.clone().filter(|&at| self.token(at) == "macro_rules");
        let defined: Vec<_> = definitions.map(|at| self.name(at + 2)).collect();
        let calls = rules.clone().filter_map(|at| Some(self.macro_call(at)?.0));
        let paths = calls.map(|start| (start, self.path(start).0));
        paths
            .filter(|(_, path)| !defined.contains(&path.last()))
            .map(|(start, path)| {
                let is_chosen = path.names.len() == 1 && self.token(start.wrapping_sub(1)) == "$";
                (!is_chosen).then_some(path)
            })
            .collect()
    }

    /// The arguments or the rules that follow, if the token at `at` is the `!` of a macro.
    pub fn macro_tokens(&self, at: usize) -> Option<Tokens> {
        if !matches!(self.kind(at), Some(Kind::Punct(b'!'))) || at == 0 {
            return None;
        }
        match self.token(at - 1) {
            "macro_rules" => self.group(at + 2),
            _ => self.macro_call(at).map(|(_, arguments)| arguments),
        }
    }

    /// What stands between the brackets of the `#![..]`s that `tokens` start with.
    pub fn inner_attributes(&self, tokens: &Tokens) -> Vec<Tokens> {
        let (mut at, mut found) = (tokens.start, Vec::new());
        while at < tokens.end
            && (self.token(at), self.token(at + 1)) == ("#", "!")
            && let Some(inside) = self.group(at + 2)
        {
            at = inside.end + 1;
            found.push(inside);
        }
        found
    }

    pub fn spans_line(&self, tokens: &Tokens, line: u32) -> bool {
        !tokens.is_empty()
            && (self.tokens[tokens.start].line..=self.tokens[tokens.end - 1].line).contains(&line)
    }

    /// The position after the token or whole group at `at`.
    pub fn skip(&self, at: usize) -> usize {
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

    pub fn last_line(&self, tokens: &Tokens) -> u32 {
        self.tokens[tokens.end - 1].line
    }

    fn outline(&self, tokens: &Tokens) -> Vec<Item> {
        let (mut at, mut items, mut attributes) = (tokens.start, Vec::new(), Vec::new());
        while at < tokens.end {
            let is_inner = self.token(at + 1) == "!";
            if self.token(at) == "#"
                && let Some(inside) = self.group(at + 1 + usize::from(is_inner))
            {
                at = inside.end + 1;
                attributes.extend((!is_inner).then_some(inside));
                continue;
            }
            let (visibility, keyword) = self.visibility(at);
            let header = self.header(keyword);
            let (end, body) = self.end_of(at..tokens.end, header.map(|(kind, _)| kind));
            let mut attributes = std::mem::take(&mut attributes);
            if !matches!(header, Some((ItemKind::MacroCall | ItemKind::MacroRules, _))) {
                attributes.extend(body.iter().flat_map(|body| self.inner_attributes(body)));
            }
            items.extend(header.map(|(kind, name)| Item {
                kind,
                name: name.map_or("", |at| self.name(at)).to_owned(),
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
        match (self.token(at), self.group(at + 1)) {
            ("pub", Some(path)) => {
                let names = self.words(&path).filter(|&word| word != "in");
                (Visibility::within(names), path.end + 1)
            }
            ("pub", None) => (Visibility::CRATE, at + 1),
            _ => (Visibility::PRIVATE, at),
        }
    }

    /// The kind of the item that starts at `at`, and the position of its name.
    fn header(&self, mut at: usize) -> Option<(ItemKind, Option<usize>)> {
        while self.is_word(at + 1)
            && matches!(
                (self.token(at), self.token(at + 1)),
                ("const", "fn" | "unsafe" | "async" | "extern")
                    | ("async" | "unsafe" | "safe" | "default", _)
            )
        {
            at += 1;
        }
        let named = |kind| Some((kind, Some(at + 1)));
        match (self.token(at), self.token(at + 1)) {
            ("extern", "crate") if self.token(at + 3) == "as" => {
                Some((ItemKind::ExternCrate, Some(at + 4)))
            }
            ("extern", "crate") => Some((ItemKind::ExternCrate, Some(at + 2))),
            ("extern", _) => {
                let after = at + 1 + usize::from(self.kind(at + 1) == Some(Kind::Quoted));
                let function = (ItemKind::Function, Some(after + 1));
                Some(if self.token(after) == "fn" {
                    function
                } else {
                    (ItemKind::ExternBlock, None)
                })
            }
            ("impl", _) => Some((ItemKind::Impl, None)),
            ("use", _) => Some((ItemKind::Use, None)),
            ("macro_rules", "!") => Some((ItemKind::MacroRules, Some(at + 2))),
            ("static", "mut") => Some((ItemKind::Static, Some(at + 2))),
            (keyword, _) if self.is_word(at + 1) => match keyword {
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
            _ => {
                let (_, end) = self.path(at);
                let (start, arguments) = self.macro_call(end)?;
                // Otherwise it is the start of a longer expression.
                let after = self.kind(arguments.end + 1);
                let stands_alone = self.token(end + 1) == "{"
                    || matches!(after, None | Some(Kind::Close | Kind::Punct(b';')));
                (start == at && stands_alone).then_some((ItemKind::MacroCall, Some(end - 1)))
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

/// Lexing is kept from one expansion to the next for as long as the text is the same.
pub fn read_file(path: &std::path::Path) -> Option<Arc<File>> {
    static FILES: Mutex<BTreeMap<PathBuf, (String, Arc<File>)>> = Mutex::new(BTreeMap::new());
    let text = std::fs::read_to_string(path).ok()?;
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    if files.get(path).is_none_or(|(known, _)| *known != text) {
        let file = File::new(path.to_owned(), lex::normalised(&text))?;
        files.insert(path.to_owned(), (text, Arc::new(file)));
    }
    files.get(path).map(|(_, file)| Arc::clone(file))
}

/// Positions of tokens, each list in order.
#[derive(Debug, Default)]
pub struct Landmarks {
    /// The `impl`s, `mod`s, aliases and renamed imports, outside macros.
    pub(super) items: Vec<usize>,
    /// The `!` of each outermost macro call or definition.
    pub(super) macros: Vec<usize>,
    /// Those again, by the macro's name and by each word among its tokens.
    pub(super) by_word: HashMap<String, Vec<usize>>,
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
