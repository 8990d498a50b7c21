//! A function's source, with each loop's verdict and fallbacks below its first line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::html::{escaped, prose};
use crate::kernel::descriptor::Function;
use crate::support::settings;
use crate::tools::records::counters::{Fallback, fallbacks};

const MOST_LINES: usize = 1000;

pub(super) fn render(function: &Function) -> String {
    let Some((file, first, lines)) = locate(function) else {
        let report = escaped(function.report.text);
        return format!("<p class=\"aside\">The source was not found.</p>\n<pre>{report}</pre>\n");
    };
    let notes = notes(function);
    let mut text = format!("<p class=\"aside\">{}</p>\n<table class=\"source\">\n", escaped(file));
    for (number, line) in (first..).zip(lines) {
        let is_kernel = function
            .kernels
            .iter()
            .flat_map(|kernel| kernel.sources)
            .any(|own| (own.first_line as usize..=own.last_line as usize).contains(&number));
        let class = if is_kernel { " class=\"kernel\"" } else { "" };
        text += &format!("<tr{class}><th>{number}</th><td>{}</td></tr>\n", escaped(&line));
        if let Some(notes) = notes.get(&number) {
            let indent = line.len() - line.trim_start().len();
            let notes: Vec<_> = notes.iter().map(|note| prose(note)).collect();
            text += &format!(
                "<tr{class}><th></th><td><div class=\"verdict\" style=\"margin-left: {indent}ch\">{}</div></td></tr>\n",
                notes.join("<br>")
            );
        }
    }
    text + "</table>\n"
}

/// The function's file, its first line and its text, if the file still has it there.
fn locate(function: &Function) -> Option<(&'static str, usize, Vec<String>)> {
    let (file, first) = (function.report.file, function.report.line as usize);
    // The compiler's paths start at the workspace, which is at or above where cargo runs a program.
    let package = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let starts = [Some(settings::get().directory.clone()), package, std::env::current_exe().ok()];
    let lines = starts.iter().flatten().flat_map(|start| start.ancestors()).find_map(|folder| {
        lines_from(&folder.join(file), first).filter(|lines| lines[0].contains(function.name))
    })?;
    Some((file, first, lines))
}

/// Up to the brace that is indented as the first line is.
fn lines_from(path: &Path, first: usize) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(path).ok()?;
    let lines = text.trim_start_matches('\u{feff}').lines().skip(first.checked_sub(1)?);
    let lines: Vec<_> = lines.take(MOST_LINES).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let own = indent(lines.first()?);
    let last = lines.iter().position(|line| indent(line) <= own && line.trim_end().ends_with('}'));
    Some(
        lines[..last.map_or(lines.len(), |last| last + 1)]
            .iter()
            .map(|&line| line.into())
            .collect(),
    )
}

/// By line.
fn notes(function: &Function) -> BTreeMap<usize, Vec<String>> {
    let mut notes = BTreeMap::<_, Vec<_>>::new();
    for &(line, words) in function.report.notes {
        notes.entry(line as usize).or_default().push(words.to_owned());
    }
    for kernel in function.kernels {
        for Fallback { place, reason, count } in fallbacks(function, kernel) {
            let own = notes.entry(kernel.sources[0].first_line as usize).or_default();
            own.push(format!("{count} on {}: {reason}", place.name()));
        }
    }
    notes
}
