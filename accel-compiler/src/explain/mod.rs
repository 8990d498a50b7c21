//! The verdicts that the attribute would give, for source that is not being built.

mod callers;
mod changes;
mod functions;
mod intensity;
mod listing;
mod trial;

pub use crate::front::Dependency;

use crate::front::{self, Invocation, Reader};
use std::path::{Path, PathBuf};

/// One crate, as a release build would see it.
pub struct Crate(Invocation);

/// A file's loops in order, or why it could not be read or parsed.
pub type Outcome = Result<Vec<Finding>, String>;

/// What one loop would become.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The function that has it.
    pub function: String,
    /// Whether that function has the attribute already.
    pub is_annotated: bool,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 0.
    pub column: usize,
    /// Inclusive.
    pub last_line: u32,
    /// How far it is from being a kernel.
    pub status: Status,
    /// As `ACCEL_REPORT` words it: a headline, then details. After a change, it is the new verdict.
    pub verdict: Vec<String>,
    /// What stops it today.
    pub obstacle: Option<Obstacle>,
    /// An estimate of its operations for each byte that crosses the bus.
    pub work_per_byte: Option<f64>,
    /// Its shaders, if it has any and they were asked for.
    pub shaders: Vec<String>,
}

/// How far a loop is from being a kernel.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// The attribute makes it one.
    Ready,
    /// It became one when these changes were tried.
    ReadyAfter(Vec<String>),
    /// It runs as written.
    Sequential,
    /// It runs as written, around kernels or calls of functions that have them.
    Host,
    /// It is part of the kernel that has this position among the file's findings.
    Inside(usize),
}

/// The construct that keeps a loop in order.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// What it is.
    pub cause: String,
    /// What to do about it.
    pub advice: &'static str,
    /// The file that has it.
    pub file: String,
    /// Its line there.
    pub line: u32,
    /// The helpers on the way to it, in words.
    pub calls: Vec<String>,
}

/// How much to say of a kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Its verdict.
    Verdicts,
    /// Its shaders too.
    Shaders,
}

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
