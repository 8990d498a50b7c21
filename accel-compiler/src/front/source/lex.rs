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
}

/// `None` if the delimiters do not balance.
pub fn lex(text: &str) -> Option<Vec<Token>> {
    let bytes = text.as_bytes();
    let mut tokens: Vec<Token> = Vec::new();
    let mut open = Vec::new();
    let (mut at, mut line) = (if text.starts_with('\u{feff}') { 3 } else { 0 }, 1);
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
        tokens.extend(kind.map(|kind| Token { kind, bytes: at..end, line }));
        if matches!(kind, None | Some(Kind::Quoted)) {
            line += bytes[at..end].iter().filter(|&&byte| byte == b'\n').count() as u32;
        }
        at = end;
    }
    open.is_empty().then_some(tokens)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn run(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !belongs(byte)).unwrap_or(bytes.len())
}

/// The kind and length of what `text` starts with; no kind for a comment or white space.
fn next(text: &str) -> (Option<Kind>, usize) {
    let bytes = text.as_bytes();
    match *bytes {
        [b'/', b'/', ..] => (None, run(bytes, |byte| byte != b'\n')),
        [b'/', b'*', ..] => (None, block_comment(bytes)),
        [b'"', ..] => (Some(Kind::Quoted), quoted(bytes)),
        [b'\'', b'\\', ..] => (Some(Kind::Quoted), quoted(bytes)),
        [b'\'', ..] => {
            let width = text[1..].chars().next().map_or(0, char::len_utf8);
            let is_character = bytes.get(1 + width) == Some(&b'\'');
            let length = if is_character { width + 1 } else { run(&bytes[1..], is_word_byte) };
            (Some(Kind::Quoted), 1 + length)
        }
        [delimiter @ (b'(' | b'[' | b'{'), ..] => (Some(Kind::Open(delimiter, 0)), 1),
        [b')' | b']' | b'}', ..] => (Some(Kind::Close), 1),
        [first, ..] if first.is_ascii_whitespace() => {
            (None, run(bytes, |byte| byte.is_ascii_whitespace()))
        }
        [first, ..] if is_word_byte(first) => word_or_raw_string(text),
        _ => (Some(Kind::Punct(bytes[0])), 1),
    }
}

fn word_or_raw_string(text: &str) -> (Option<Kind>, usize) {
    let bytes = text.as_bytes();
    let word = run(bytes, is_word_byte);
    if !matches!(&text[..word], "r" | "br" | "cr") {
        return (Some(Kind::Word), word);
    }
    let hashes = run(&bytes[word..], |byte| byte == b'#');
    let after = word + hashes;
    if bytes.get(after) != Some(&b'"') {
        return (Some(Kind::Word), after + run(&bytes[after..], is_word_byte));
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
        lex(text).unwrap().into_iter().map(|token| &text[token.bytes]).collect()
    }

    #[test]
    fn delimiters_in_quotes_and_comments_do_not_count() {
        let text = "'{' '\\'' 'é' \"}\\\"\" r#\"\"}\"# /* { /* } */ */ 'a r#fn // }";
        assert_eq!(texts(text), ["'{'", "'\\''", "'é'", "\"}\\\"\"", "r#\"\"}\"#", "'a", "r#fn"]);
    }

    #[test]
    fn lines_are_counted_through_a_bom_crlf_and_long_tokens() {
        let tokens = lex("\u{feff}a\r\n\"x\ny\" /*\n*/ größe").unwrap();
        assert_eq!(tokens.iter().map(|token| token.line).collect::<Vec<_>>(), [1, 2, 4]);
    }

    #[test]
    fn unbalanced_text_is_refused() {
        assert!(lex("fn f() {").is_none());
        assert!(lex(")").is_none());
    }
}
