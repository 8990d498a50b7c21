//! Plans one function as it is, and again with the changes that its obstacles suggest.

use super::changes::{Change, Editor};
use super::findings::{Detail, Finding, Obstacle, Status};
use super::{functions, intensity, listing};
use crate::back::shaders::Shaders;
use crate::front::rewording::normalise;
use crate::front::survey::{self, survey};
use crate::front::{Origin, Reader, Typed};
use crate::ir::{Floats, Form, Kernel, Loop, Verdict};
use crate::location::{Location, Position};
use crate::verdicts::Verdicts;
use crate::{diagnostic, pipeline};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use syn::visit_mut::VisitMut;

/// A loop that needs more changes than this is being rewritten.
const MOST_CHANGES: usize = 4;

type Changes = BTreeSet<(Position, Change)>;

pub struct Subject<'a, 'i> {
    pub reader: &'a Reader<'i>,
    /// For the same crate with `Element` derived everywhere.
    pub derived: &'a Reader<'i>,
    pub file: &'a Path,
    pub function: &'a functions::Function<'a>,
}

/// One plan of the function.
struct Trial {
    loops: Vec<Loop>,
    verdicts: Vec<Verdict>,
    kernels: Vec<Kernel>,
    /// The edits that it took, each with its line.
    edits: Vec<(u32, String)>,
}

impl Subject<'_, '_> {
    /// `first` is the position that the first of them will have.
    pub fn findings(&self, first: usize, detail: Detail) -> Vec<Finding> {
        let (today, mut changes) = (self.trial(&Changes::new()), Changes::new());
        let mut changed = None;
        for _ in 0..MOST_CHANGES {
            let (last, known) = (changed.as_ref().unwrap_or(&today), changes.len());
            changes.extend(last.remedies());
            if changes.len() == known || !self.would_differ(&changes, last) {
                break;
            }
            changed = Some(self.trial(&changes));
        }
        let mut findings: Vec<_> = (0..today.loops.len())
            .map(|position| self.finding(&today, position, first, detail))
            .collect();
        if let Some(changed) = changed.filter(|changed| changed.has_loops_of(&today)) {
            for (position, finding) in findings.iter_mut().enumerate() {
                let new = self.finding(&changed, position, first, detail);
                match (&today.verdicts[position], &new.status) {
                    (Verdict::AsWritten(obstacle), Status::Ready | Status::ReadyAfter(_)) => {
                        let words = changed.changes_to(position, &changes, obstacle);
                        let status = Status::ReadyAfter([new.changes(), words].concat());
                        *finding = Finding { status, obstacle: finding.obstacle.take(), ..new };
                    }
                    (Verdict::AsWritten(_), Status::Inside(_) | Status::Host) => *finding = new,
                    _ => {}
                }
            }
        }
        findings
    }

    /// Spares a plan if no edit that was asked for could be made.
    fn would_differ(&self, changes: &Changes, last: &Trial) -> bool {
        let mut editor = Editor::new(changes);
        editor.visit_block_mut(&mut self.function.block.clone());
        editor.done != last.edits || changes.iter().any(|(_, change)| !change.is_edit())
    }

    fn trial(&self, changes: &Changes) -> Trial {
        let functions::Function { signature, block: written, options, .. } = self.function;
        let line = signature.fn_token.span.start().line as u32;
        let at = Location { file: self.file.to_string_lossy().into(), line };
        let (mut block, mut editor) = ((*written).clone(), Editor::new(changes));
        let origin = Origin { path: Some(self.file.to_owned()), at: at.clone() };
        normalise(&mut block, |it| Typed::read(self.reader, &origin, signature, written, it));
        editor.visit_block_mut(&mut block);
        let mut loops = survey(&mut block, &at, &mut Vec::new());
        for own in &mut loops {
            if changes.contains(&(own.keyword.into(), Change::Vouch)) {
                own.directives.independent = Some(own.keyword);
            }
        }
        let has = |wanted| changes.iter().any(|&(_, change)| change == wanted);
        let reader = if has(Change::Derive) { self.derived } else { self.reader };
        let mut options = options.clone();
        if has(Change::Loosen) {
            options.floats = Floats::Standard;
        }
        let planned = catch_unwind(AssertUnwindSafe(|| {
            let function = Typed::read(reader, &origin, signature, written, &block);
            let mut plan = pipeline::compile(&function, &loops, options.floats, |_, _| {});
            let mut verdicts = plan.verdicts();
            plan.loops.retain(|own| own.form != Form::Calls);
            verdicts.truncate(plan.loops.len());
            (plan.loops, verdicts, plan.kernels)
        }));
        let (loops, verdicts, kernels) = planned.unwrap_or_else(|_| {
            let loops = survey::select(&loops, |own| own.form != Form::Chain);
            let failure = |own: &Loop| {
                diagnostic::Obstacle::new(
                    "accel failed on this function",
                    "report this bug",
                    &own.at,
                )
            };
            let verdicts = loops.iter().map(failure).map(Verdict::AsWritten).collect();
            (loops, verdicts, Vec::new())
        });
        Trial { loops, verdicts, kernels, edits: editor.done }
    }

    fn finding(&self, trial: &Trial, position: usize, first: usize, detail: Detail) -> Finding {
        let Trial { loops, verdicts, kernels, .. } = trial;
        let (own, signature) = (&loops[position], self.function.signature);
        let shaders: Vec<_> = kernels.iter().map(Shaders::unwritten).collect();
        let (status, obstacle, kernel) = match &verdicts[position] {
            &Verdict::Kernel(k) if signature.constness.is_some() => {
                let obstacle =
                    diagnostic::Obstacle::new("it is in a `const fn`", "remove `const`", &own.at);
                let change = format!("remove `const` from `{}`", signature.ident);
                (Status::ReadyAfter(vec![change]), Some(obstacle), Some(&kernels[k]))
            }
            &Verdict::Kernel(k) => (Status::Ready, None, Some(&kernels[k])),
            &Verdict::Dimension(k) | &Verdict::InThread(k, _) => {
                let outer = loops.iter().position(|other| other.node == kernels[k].origin.node);
                (Status::Inside(first + outer.unwrap_or(position)), None, None)
            }
            Verdict::Host(obstacle) => (Status::Host, Some(obstacle.clone()), None),
            Verdict::AsWritten(obstacle) => (Status::Sequential, Some(obstacle.clone()), None),
        };
        let hosts = || std::iter::successors(own.parent, |&outer| loops[outer].parent);
        let repeats = |kernel| {
            let keywords: Vec<_> = hosts().map(|outer| loops[outer].keyword.into()).collect();
            intensity::repeats(kernel, &keywords, self.function.block)
        };
        Finding {
            function: signature.ident.to_string(),
            is_annotated: self.function.is_annotated,
            line: own.at.line,
            column: own.keyword.start().column,
            last_line: own.last_line,
            status,
            verdict: Verdicts { loops, verdicts, kernels, shaders: &shaders }.describe(position),
            obstacle: obstacle.map(Obstacle::from),
            work_per_byte: kernel.map(|kernel| intensity::of(&kernel.nest) * repeats(kernel)),
            shaders: kernel.filter(|_| detail == Detail::Shaders).map_or(vec![], listing::shaders),
        }
    }
}

impl Trial {
    fn remedies(&self) -> impl Iterator<Item = (Position, Change)> {
        self.loops.iter().zip(&self.verdicts).filter_map(|(own, verdict)| {
            let Verdict::AsWritten(obstacle) = verdict else { return None };
            Some((own.keyword.into(), Change::against(obstacle, own)?))
        })
    }

    fn has_loops_of(&self, other: &Self) -> bool {
        let keyword = |own: &Loop| Position::from(own.keyword);
        self.loops.iter().map(keyword).eq(other.loops.iter().map(keyword))
    }

    /// In words, all that was changed for one loop. `obstacle` is what stopped it at first.
    fn changes_to(
        &self,
        position: usize,
        changes: &Changes,
        obstacle: &diagnostic::Obstacle,
    ) -> Vec<String> {
        let lines = self.loops[position].at.line..=self.loops[position].last_line;
        let edits = self.edits.iter().filter(|(line, _)| lines.contains(line));
        let mut words: Vec<_> = edits.map(|(_, words)| words.clone()).collect();
        for own in self.loops.iter().filter(|own| lines.contains(&own.at.line)) {
            let asked = changes.iter().filter(|(at, _)| *at == own.keyword.into());
            for (_, change) in asked {
                let new = match change {
                    Change::Vouch => format!(
                        "if its iterations never meet, put `#[accel(unsafe(independent))]` on \
                         the loop of line {}",
                        own.at.line
                    ),
                    Change::Derive => diagnostic::advice::DERIVE.to_owned(),
                    Change::Loosen => diagnostic::advice::NO_EXACT.to_owned(),
                    _ => continue,
                };
                words.extend((!words.contains(&new)).then_some(new));
            }
        }
        words.extend(words.is_empty().then(|| obstacle.advice.to_owned()));
        words
    }
}

impl Finding {
    fn changes(&self) -> Vec<String> {
        if let Status::ReadyAfter(changes) = &self.status { changes.clone() } else { Vec::new() }
    }
}

impl From<diagnostic::Obstacle> for Obstacle {
    fn from(diagnostic::Obstacle { cause, advice, at, calls }: diagnostic::Obstacle) -> Self {
        let calls = calls.iter().map(|(helper, at)| format!("in `{helper}`, called at {at}"));
        Self { cause, advice, file: at.file.to_string(), line: at.line, calls: calls.collect() }
    }
}
