//! The findings as JSON.

use std::path::Path;

use accel_compiler::explain::{Finding, Status};
use serde_json::{Map, Value, json};

use super::Report;
use super::summary::Kind;

pub fn render(report: &Report) -> String {
    let loops: Vec<_> = report.ranked().into_iter().map(|(file, own)| one(file, own)).collect();
    let counts: Map<_, _> =
        Kind::ALL.into_iter().map(|kind| (name(kind).into(), report.count(kind).into())).collect();
    let reasons = report.reasons().into_iter();
    let reasons: Vec<_> =
        reasons.map(|(why, loops)| json!({"reason": why, "loops": loops})).collect();
    let skipped = report.skipped.iter();
    let skipped: Vec<_> =
        skipped.map(|(file, why)| json!({"file": file.to_string_lossy(), "reason": why})).collect();
    let all = json!({"loops": loops, "summary": counts, "reasons": reasons, "skipped": skipped});
    format!("{all:#}\n")
}

fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::Ready => "ready",
        Kind::ReadyAfter => "ready_after_change",
        Kind::Sequential => "sequential",
        Kind::Host => "host",
        Kind::Inside => "inside",
    }
}

fn one(file: &Path, finding: &Finding) -> Value {
    let obstacle = finding.obstacle.as_ref().map(|own| {
        json!({
            "cause": own.cause, "help": own.advice,
            "file": own.file, "line": own.line, "calls": own.calls,
        })
    });
    let changes = if let Status::ReadyAfter(changes) = &finding.status { &**changes } else { &[] };
    json!({
        "file": file.to_string_lossy(),
        "line": finding.line,
        "column": finding.column + 1,
        "last_line": finding.last_line,
        "function": finding.function,
        "annotated": finding.is_annotated,
        "status": name(Kind::of(finding)),
        "verdict": finding.verdict,
        "obstacle": obstacle,
        "changes": changes,
        "work_per_byte": finding.work_per_byte,
        "wgsl": finding.shaders,
    })
}
