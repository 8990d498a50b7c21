//! The findings as snippets in rustc's style, and a summary.

use std::ops::Range;

use accel_compiler::explain::{Finding, Status};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Report;
use super::summary::Kind;

const MOST_RANKED: usize = 20;
const MOST_REASONS: usize = 10;

struct Source {
    path: String,
    text: String,
    /// Where each line starts, and where the text ends.
    starts: Vec<usize>,
}

pub fn snippets(report: &Report) -> String {
    let mut text = String::new();
    for (file, findings) in report.files.iter().filter(|(_, findings)| !findings.is_empty()) {
        let source = Source::read(file);
        let mut inner = vec![Vec::new(); findings.len()];
        for finding in findings {
            if let Status::Inside(kernel) = finding.status {
                inner[kernel].push(finding);
            }
        }
        for (finding, inside) in findings.iter().zip(inner) {
            if Kind::of(finding) != Kind::Inside {
                text += &Renderer::styled().render(&[source.group(finding, inside)]);
                text += "\n\n";
                text.extend(finding.shaders.iter().flat_map(|shader| [shader, "\n"]));
            }
        }
    }
    text
}

impl Source {
    fn read(file: &std::path::Path) -> Self {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = [0].into_iter().chain(breaks).chain([text.len()]).collect();
        Self { path: file.display().to_string(), text, starts }
    }

    fn start(&self, line: u32) -> usize {
        self.starts[(line as usize).saturating_sub(1).min(self.starts.len() - 1)]
    }

    /// The code of a line from a column on, without a brace at its end.
    fn span(&self, line: u32, column: usize) -> Range<usize> {
        let whole = &self.text[self.start(line)..self.start(line + 1)];
        let rest = whole.char_indices().nth(column).map_or(whole, |(at, _)| &whole[at..]);
        let start = self.start(line + 1) - rest.trim_start().len();
        start..start + rest.trim().trim_end_matches('{').trim_end().len()
    }

    fn group<'a>(&'a self, own: &'a Finding, inside: Vec<&'a Finding>) -> Group<'a> {
        let (function, kind) = (&own.function, Kind::of(own));
        let (level, title) = match kind {
            Kind::Ready => (Level::NOTE, format!("a loop in `{function}` becomes a kernel")),
            Kind::ReadyAfter => (Level::HELP, format!("a loop in `{function}` could be a kernel")),
            Kind::Host => (Level::INFO, format!("a loop in `{function}` stays on the host")),
            _ => (Level::WARNING, format!("a loop in `{function}` runs as written")),
        };
        let header = self.span(own.line, own.column);
        let mut labels = Vec::new();
        let mut notes = Vec::new();
        match &own.obstacle {
            None => labels.push((header, own.verdict[0].clone())),
            Some(obstacle) => {
                let is_in_it = obstacle.file == self.path
                    && (own.line + 1..=own.last_line).contains(&obstacle.line);
                if is_in_it {
                    labels.push((header, String::new()));
                    labels.push((self.span(obstacle.line, 0), obstacle.cause.clone()));
                } else {
                    labels.push((header, obstacle.cause.clone()));
                    let is_elsewhere = (&obstacle.file, obstacle.line) != (&self.path, own.line);
                    let place = format!("that is at {}:{}", obstacle.file, obstacle.line);
                    notes.extend(is_elsewhere.then(|| Level::NOTE.message(place)));
                }
                notes.extend(obstacle.calls.iter().map(|call| Level::NOTE.message(call)));
            }
        }
        labels.extend(
            inside.iter().map(|each| (self.span(each.line, each.column), each.verdict[0].clone())),
        );
        match (&own.status, &own.obstacle) {
            (Status::ReadyAfter(changes), _) => {
                notes.extend(changes.iter().map(|change| Level::HELP.message(change)));
                notes.push(Level::NOTE.message(format!("it then becomes: {}", own.verdict[0])));
            }
            (Status::Sequential, Some(obstacle)) => {
                notes.push(Level::HELP.message(obstacle.advice))
            }
            _ => {}
        }
        if let Some(ratio) = own.work_per_byte {
            notes.extend(own.verdict[1..].iter().map(|detail| Level::NOTE.message(detail)));
            let work = format!("about {} operations for each byte moved", rounded(ratio));
            notes.push(Level::NOTE.message(work));
        }
        if kind != Kind::Sequential && !own.is_annotated {
            let purpose = if kind == Kind::Host { ", to keep arrays on the device" } else { "" };
            notes.push(
                Level::HELP.message(format!("put `#[accel::kernels]` on `{function}`{purpose}")),
            );
        }
        let title = level.with_name(kind.words()).primary_title(title);
        title.element(self.snippet(own, labels)).elements(notes)
    }

    /// Only the lines in question, since rendering takes time for each line that it is given.
    fn snippet(
        &self,
        own: &Finding,
        labels: Vec<(Range<usize>, String)>,
    ) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let line_of = |at: usize| self.starts.partition_point(|&start| start <= at) as u32;
        let lines = labels.iter().map(|(span, _)| line_of(span.start));
        let (first, last) = (lines.clone().min(), lines.max());
        let (first, last) = (first.unwrap_or(own.line), last.unwrap_or(own.line));
        let start = self.start(first);
        let annotations = labels.into_iter().enumerate().map(|(position, (span, label))| {
            let kind =
                if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(span.start - start..span.end - start)
                .label(Some(label).filter(|l| !l.is_empty()))
        });
        let snippet = Snippet::source(&self.text[start..self.start(last + 1)]);
        snippet.line_start(first as usize).path(&*self.path).annotations(annotations)
    }
}

pub fn summary(report: &Report) -> String {
    let counts = Kind::ALL.map(|kind| format!("{} {}", report.count(kind), kind.words()));
    let (loops, files) = (counted(report.findings().count(), "loop"), report.files.len());
    let mut text = format!("{loops} in {}: {}\n", counted(files, "file"), counts.join(", "));
    if !report.skipped.is_empty() {
        text += &format!("{} skipped\n", counted(report.skipped.len(), "file"));
    }
    let ranked = report.ranked().into_iter();
    let ranked: Vec<_> =
        ranked.filter_map(|(file, own)| Some((own.work_per_byte?, file, own))).collect();
    if !ranked.is_empty() {
        text += "\nOperations for each byte moved, estimated:\n";
    }
    for (ratio, file, own) in ranked.iter().take(MOST_RANKED) {
        let (ratio, file, Finding { function, line, .. }) = (rounded(*ratio), file.display(), own);
        let status = Kind::of(own).words();
        text += &format!("{ratio:>10}  {file}:{line}  `{function}`, {status}\n");
    }
    if ranked.len() > MOST_RANKED {
        text += &format!("{:10}  and {} more\n", "", ranked.len() - MOST_RANKED);
    }
    let reasons = report.reasons();
    if !reasons.is_empty() {
        text += "\nCommonest reasons for staying sequential:\n";
    }
    text.extend(
        reasons.iter().take(MOST_REASONS).map(|(why, count)| format!("{count:>10}  {why}\n")),
    );
    text
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// To two digits, which is more than the estimate deserves.
fn rounded(ratio: f64) -> String {
    let short = format!("{ratio:.1e}");
    if ratio < 1e7 { short.parse::<f64>().unwrap_or(ratio).to_string() } else { short }
}
