//! The verdicts that the attribute would give, for source that is not being built.

mod callers;
mod changes;
mod findings;
pub(crate) mod functions;
mod intensity;
mod listing;
mod trial;

pub use crate::front::Dependency;
pub use findings::{Detail, Finding, Obstacle, Status};

use crate::front::{self, Invocation, Reader};
use std::path::{Path, PathBuf};

/// One crate, as a release build would see it.
pub struct Crate(Invocation);

/// A file's loops in order, or why it could not be read or parsed.
pub type Outcome = Result<Vec<Finding>, String>;

impl Crate {
    /// `cfg` has settings such as `feature="fast"`. Each dependency has the name that the code uses.
    pub fn new(root: &Path, cfg: Vec<String>, dependencies: Vec<(String, Dependency)>) -> Self {
        let root = Some(root.to_owned());
        Self(Invocation {
            root,
            cfg,
            declared: dependencies,
            is_forecast: true,
            ..Invocation::default()
        })
    }

    /// The files that are compiled into it.
    pub fn files(&self) -> Vec<PathBuf> {
        front::source_files(&self.0).into_iter().collect()
    }

    /// Explains some of those files, which share what is read of the crate on the way.
    ///
    /// It invalidates every `proc_macro2::Span` of this thread, to free the text behind them.
    pub fn explain<'f>(
        &self,
        files: impl Iterator<Item = &'f Path>,
        detail: Detail,
    ) -> Vec<(&'f Path, Outcome)> {
        let deriving = Invocation { derives_element: true, ..self.0.clone() };
        let (reader, derived) = (&Reader::new(&self.0), &Reader::new(&deriving));
        let explain = |file| {
            let text = std::fs::read_to_string(file).map_err(|error| error.to_string())?;
            let (syntax, mut findings) = (functions::parse(&text)?, Vec::new());
            for function in functions::with_loops(&syntax, &self.0) {
                let subject = trial::Subject { reader, derived, file, function: &function };
                findings.extend(subject.findings(findings.len(), detail));
            }
            callers::mark_hosts(&syntax, &mut findings);
            Ok(findings)
        };
        let outcomes = files.map(|file| (file, explain(file))).collect();
        proc_macro2::extra::invalidate_current_thread_spans();
        outcomes
    }
}
