//! Just enough of Rust's lexical grammar to find where items start and end.
//!
//! Inside a macro, `syn` parses through the compiler, which loses line numbers and cannot keep
//! tokens from one expansion to the next. This lexer yields plain data instead.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub bytes: Range<usize>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// A string, character or lifetime.
    Quoted,
    Punct(u8),
    /// An opening delimiter, with the position of the token that closes it.
    Open(u8, usize),
    Close,
    Doc,
}

/// A doc comment is an attribute to a macro, and otherwise of no interest.
#[derive(Clone, Copy, PartialEq)]
pub enum Docs {
    Kept,
    Dropped,
}

/// A file's text as rustc reads it: with no byte order mark, no shebang and no CRLF.
pub fn normalised(text: &str) -> String {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    let Some(mut rest) = text.strip_prefix("#!") else { return text };
    while !rest.is_empty()
        && let (None, length) = next(rest)
    {
        rest = &rest[length.min(rest.len())..];
    }
    match rest.starts_with('[') {
        true => text,
        false => text[text.find('\n').unwrap_or(text.len())..].to_owned(),
    }
}

/// `None` if the delimiters do not balance.
pub fn lex(text: &str, docs: Docs) -> Option<Vec<Token>> {
    let bytes = text.as_bytes();
    let mut tokens: Vec<Token> = Vec::new();
    let mut open = Vec::new();
    let (mut at, mut line) = (0, 1);
    while at < bytes.len() {
        let (kind, length) = next(&text[at..]);
        match kind {
            Some(Kind::Open(..)) => open.push(tokens.len()),
            Some(Kind::Close) => {
                let close = tokens.len();
                let opener: &mut Token = &mut tokens[open.pop()?];
                opener.kind = Kind::Open(bytes[opener.bytes.start], close);
            }
            _ => {}
        }
        let end = (at + length).min(bytes.len());
        match kind {
            Some(Kind::Doc) if docs == Docs::Dropped => {}
            Some(kind) => tokens.push(Token { kind, bytes: at..end, line }),
            None => {}
        }
        let is_line_comment = matches!(bytes[at..end], [b'/', b'/', ..]);
        if matches!(kind, None | Some(Kind::Quoted | Kind::Doc)) && !is_line_comment {
            while at < end {
                line += u32::from(bytes[at] == b'\n');
                at += 1;
            }
        }
        at = end;
    }
    open.is_empty().then_some(tokens)
}

// Macros are built without optimisation, where plain loops are many times faster than iterators.

fn white_space(bytes: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match bytes[at..] {
            [b' ' | b'\t'..=b'\r', ..] => 1,
            [0xc2, 0x85, ..] => 2,
            [0xe2, 0x80, 0x8e | 0x8f | 0xa8 | 0xa9, ..] => 3,
            _ => return at,
        }
    }
}

fn word(bytes: &[u8]) -> usize {
    let mut at = 0;
    while at < bytes.len() {
        match bytes[at] {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => {}
            0x80.. if white_space(&bytes[at..]) == 0 => {}
            _ => break,
        }
        at += 1;
    }
    at
}

/// The kind and length of what `text` starts with; no kind for a comment or white space.
fn next(text: &str) -> (Option<Kind>, usize) {
    let bytes = text.as_bytes();
    match *bytes {
        [b'/', b'/' | b'*', ..] => {
            let is_doc = match bytes[1..] {
                [b'/', b'/', b'/', ..] | [b'*', b'*', b'*' | b'/', ..] => false,
                [first, second, ..] => second == first || second == b'!',
                _ => false,
            };
            let line = || text.find('\n').unwrap_or(text.len());
            let length = if bytes[1] == b'/' { line() } else { block_comment(bytes) };
            (is_doc.then_some(Kind::Doc), length)
        }
        [b'"', ..] => (Some(Kind::Quoted), quoted(bytes)),
        [b'\'', b'\\', ..] => (Some(Kind::Quoted), quoted(bytes)),
        [b'\'', ..] => {
            let width = text[1..].chars().next().map_or(0, char::len_utf8);
            let is_character = bytes.get(1 + width) == Some(&b'\'');
            let length = if is_character { width + 1 } else { word(&bytes[1..]) };
            (Some(Kind::Quoted), 1 + length)
        }
        [delimiter @ (b'(' | b'[' | b'{'), ..] => (Some(Kind::Open(delimiter, 0)), 1),
        [b')' | b']' | b'}', ..] => (Some(Kind::Close), 1),
        [b' ' | b'\t'..=b'\r' | 0x80.., ..] if let length @ 1.. = white_space(bytes) => {
            (None, length)
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80.., ..] => word_or_raw_string(text),
        _ => (Some(Kind::Punct(bytes[0])), 1),
    }
}

fn word_or_raw_string(text: &str) -> (Option<Kind>, usize) {
    let bytes = text.as_bytes();
    let prefix = word(bytes);
    if !matches!(bytes[..prefix], [b'r'] | [b'b' | b'c', b'r']) {
        return (Some(Kind::Word), prefix);
    }
    let hashes = bytes[prefix..].iter().take_while(|&&byte| byte == b'#').count();
    let after = prefix + hashes;
    if bytes.get(after) != Some(&b'"') {
        return (Some(Kind::Word), after + word(&bytes[after..]));
    }
    let closer = format!("\"{}", "#".repeat(hashes));
    let inside = text[after + 1..].find(&closer).unwrap_or(text.len());
    (Some(Kind::Quoted), after + 1 + inside + closer.len())
}

fn quoted(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn block_comment(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < bytes.len() {
        match bytes[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<&str> {
        lex(text, Docs::Dropped).unwrap().into_iter().map(|token| &text[token.bytes]).collect()
    }

    #[test]
    fn delimiters_in_quotes_and_comments_do_not_count() {
        let text = "'{' '\\'' 'é' \"}\\\"\" r#\"\"}\"# /* { /* } */ */ 'a r#fn // }";
        assert_eq!(texts(text), ["'{'", "'\\''", "'é'", "\"}\\\"\"", "r#\"\"}\"#", "'a", "r#fn"]);
    }

    #[test]
    fn lines_are_counted_through_a_bom_crlf_and_long_tokens() {
        let text = normalised("\u{feff}a\r\n\"x\ny\" /*\n*/ größe");
        let tokens = lex(&text, Docs::Dropped).unwrap();
        assert_eq!(tokens.iter().map(|token| token.line).collect::<Vec<_>>(), [1, 2, 4]);
    }

    #[test]
    fn a_shebang_is_told_from_an_inner_attribute() {
        assert_eq!(normalised("\u{feff}#!/bin/sh -c '(\r\nfn"), "\nfn");
        assert_eq!(normalised("#! /* a */ // b\n[cfg(a)]"), "#! /* a */ // b\n[cfg(a)]");
    }

    #[test]
    fn all_of_rusts_white_space_parts_words() {
        assert_eq!(texts("a\u{b}b\u{85}é\u{200e}d\u{2029}e"), ["a", "b", "é", "d", "e"]);
    }

    #[test]
    fn unbalanced_text_is_refused() {
        assert!(lex("fn f() {", Docs::Dropped).is_none());
        assert!(lex(")", Docs::Dropped).is_none());
    }
}
