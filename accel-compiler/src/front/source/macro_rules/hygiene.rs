//! Text has no hygiene, so a macro and its caller must not share the name of a variable or label.

use super::fragments::is_reserved;
use super::tokens::Kind;
use super::transcriber::{Author, Made};
use crate::ir::Scalar;
use std::collections::BTreeSet;

/// The macro's own variables and labels. `None` if the caller has one of the same name.
pub fn own_names(made: &Made) -> Option<BTreeSet<String>> {
    let text = |at: usize| made.get(at).map_or("", |(token, _)| token.text);
    let (mut own, mut passed) = (BTreeSet::new(), BTreeSet::new());
    for (at, (token, author)) in made.iter().enumerate() {
        let (before, after) = (text(at.wrapping_sub(1)), text(at + 1));
        let name = token.text.trim_start_matches("r#");
        let may_be_local = match token.kind {
            Kind::Lifetime => after == ":" || matches!(before, "break" | "continue"),
            Kind::Word if matches!(before, "fn" | "." | "::") || after == "::" => false,
            Kind::Word if *author == Author::Caller => true,
            // Others with a capital are types and constants.
            Kind::Word if name.starts_with(char::is_uppercase) => {
                matches!(
                    (before, after),
                    ("let", "=" | ":" | ";") | ("for", "in") | ("|", "|" | ":")
                ) || before == "mut" && text(at.wrapping_sub(2)) == "let"
            }
            Kind::Word => Scalar::from_name(name).is_none(),
            _ => false,
        };
        if may_be_local {
            if *author == Author::Macro { &mut own } else { &mut passed }.insert(name);
        }
    }
    own.retain(|name| !is_reserved(name));
    own.is_disjoint(&passed).then(|| own.into_iter().map(str::to_owned).collect())
}
