//! Prints a plan: as WGSL, as Rust for rayon and for the launch, and as edits to the function.

pub mod host;
pub mod rust;
pub mod shaders;
pub mod wgsl;

/// For text that we have printed.
pub fn tokens(text: &str) -> proc_macro2::TokenStream {
    // `proc_macro2` would first lex it all itself, in code that cargo does not optimise.
    match proc_macro::is_available() {
        true => text.parse::<proc_macro::TokenStream>().ok().map(Into::into),
        false => text.parse().ok(),
    }
    .expect("it is Rust")
}

/// Indented source text.
#[derive(Default)]
struct Text {
    text: String,
    depth: usize,
}

impl Text {
    /// Braces at either end of a line set the indentation.
    fn line(&mut self, line: impl AsRef<str>) {
        for line in line.as_ref().lines().map(str::trim) {
            self.depth -= usize::from(line.starts_with('}'));
            self.verbatim(line);
            self.depth += usize::from(line.ends_with('{'));
        }
    }

    fn verbatim(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", if line.is_empty() { 0 } else { self.depth }));
        self.text.extend([line, "\n"]);
    }
}
