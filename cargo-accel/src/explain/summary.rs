//! What the findings add up to.

use std::collections::BTreeMap;
use std::path::Path;

use accel_compiler::explain::{Finding, Status};

use super::Report;

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = (&Path, &Finding)> {
        self.files.iter().flat_map(|(file, all)| all.iter().map(|finding| (&**file, finding)))
    }

    /// Most work for each byte first, and otherwise in the order of the source.
    pub fn ranked(&self) -> Vec<(&Path, &Finding)> {
        let mut all: Vec<_> = self.findings().collect();
        let key = |finding: &Finding| finding.work_per_byte.unwrap_or(-1.0);
        all.sort_by(|(_, a), (_, b)| key(b).total_cmp(&key(a)));
        all
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.findings().filter(|(_, finding)| Kind::of(finding) == kind).count()
    }

    /// Why loops stay sequential, commonest first.
    pub fn reasons(&self) -> Vec<(String, usize)> {
        let mut counts = BTreeMap::new();
        let stuck = self.findings().filter(|(_, finding)| finding.status == Status::Sequential);
        for obstacle in stuck.filter_map(|(_, finding)| finding.obstacle.as_ref()) {
            *counts.entry(generalised(&obstacle.cause)).or_insert(0) += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}

/// A status without its data.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Ready,
    ReadyAfter,
    Sequential,
    Host,
    Inside,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Ready, Self::ReadyAfter, Self::Sequential, Self::Host, Self::Inside];

    pub fn of(finding: &Finding) -> Self {
        match finding.status {
            Status::Ready => Self::Ready,
            Status::ReadyAfter(_) => Self::ReadyAfter,
            Status::Sequential => Self::Sequential,
            Status::Host => Self::Host,
            Status::Inside(_) => Self::Inside,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::ReadyAfter => "ready after a change",
            Self::Sequential => "sequential",
            Self::Host => "around kernels",
            Self::Inside => "inside kernels",
        }
    }
}

/// The cause without what it quotes, the places that it names, or a note after it.
fn generalised(cause: &str) -> String {
    let between_quotes = cause.split('`').step_by(2).map(|words| {
        let place = words.strip_prefix(" (").and_then(|rest| rest.rsplit_once(')'));
        place.map_or(words, |(_, rest)| rest)
    });
    let general = between_quotes.collect::<Vec<_>>().join("`_`");
    general.split("; accel knows").next().unwrap_or_default().to_owned()
}
