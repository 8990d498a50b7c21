//! Finds the library's definitions by name, and instantiates the generic ones.

use crate::ir::Scalar;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

/// Begins every name that the library defines.
pub(super) const PREFIX: &str = "rs_";

const FILES: [&str; 10] = [
    include_str!("arithmetic.wgsl"),
    include_str!("coefficients.wgsl"),
    include_str!("exponentials.wgsl"),
    include_str!("integers.wgsl"),
    include_str!("logarithms.wgsl"),
    include_str!("pairs.wgsl"),
    include_str!("powers.wgsl"),
    include_str!("representation.wgsl"),
    include_str!("rounding.wgsl"),
    include_str!("trigonometry.wgsl"),
];

/// Each placeholder, with its value in a 32-bit and in a 64-bit instance.
const PLACEHOLDERS: [(&str, [&str; 2]); 6] = [
    ("FLOAT", ["f32", "f64"]),
    ("UINT", ["u32", "u64"]),
    ("SINT", ["i32", "i64"]),
    ("WIDTH", ["32", "64"]),
    ("FRACTION", ["23", "52"]),
    ("BIAS", ["127", "1023"]),
];

/// The lines of each definition, without comments, under its name as written.
static INDEX: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut definitions: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in FILES.iter().flat_map(|file| file.lines()) {
        if ["fn ", "const ", "struct "].iter().any(|keyword| line.starts_with(keyword)) {
            definitions.extend(names_in(line).next().map(|name| (name, Vec::new())));
        }
        let is_code = !line.is_empty() && !line.trim_start().starts_with("//");
        if is_code && let Some((_, lines)) = definitions.last_mut() {
            lines.push(line);
        }
    }
    definitions.into_iter().collect()
});

/// The definitions of `names` and of all that they use, in the order of their names, and the types in them.
pub(super) fn closure(mut names: Vec<String>) -> (Vec<String>, BTreeSet<Scalar>) {
    let (mut found, mut types) = (BTreeMap::new(), BTreeSet::new());
    while let Some(name) = names.pop() {
        if found.contains_key(&name) {
            continue;
        }
        let text = definition(&name).unwrap_or_else(|| panic!("the WGSL library lacks `{name}`"));
        names.extend(names_in(&text).map(str::to_owned));
        types.extend(words_in(&text).filter_map(Scalar::from_name));
        found.insert(name, text);
    }
    (found.into_values().collect(), types)
}

/// The definition written for `name`, or else an instance of the generic one for its last word.
fn definition(name: &str) -> Option<String> {
    if let Some(lines) = INDEX.get(name) {
        return Some(lines.join("\n"));
    }
    let (stem, ty) = name.rsplit_once('_')?;
    let (placeholder, width) = PLACEHOLDERS.iter().find_map(|(placeholder, values)| {
        Some((placeholder, values.iter().position(|&value| value == ty)?))
    })?;
    let mut text = INDEX.get(format!("{stem}_{placeholder}").as_str())?.join("\n");
    for (placeholder, values) in PLACEHOLDERS {
        text = text.replace(placeholder, values[width]);
    }
    Some(text)
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    words_in(text).filter(|word| word.starts_with(PREFIX))
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}
