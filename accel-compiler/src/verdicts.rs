//! Tells the user what each loop became, as a report and as the errors that they asked for.

use crate::back::shaders::Shaders;
use crate::diagnostic::{Obstacle, Report};
use crate::ir::host::Work;
use crate::ir::{Condition, Form, Home, Kernel, Loop, Operator, Verdict};
use crate::location::Location;
use std::collections::BTreeSet;

pub struct Verdicts<'a> {
    pub loops: &'a [Loop],
    /// One for each loop.
    pub verdicts: &'a [Verdict],
    pub kernels: &'a [Kernel],
    /// One for each kernel.
    pub shaders: &'a [Shaders],
}

impl Verdicts<'_> {
    pub fn report(&self, name: &str, at: &Location) -> Report {
        let (mut text, mut notes) = (format!("accel: `{name}` ({at})\n"), Vec::new());
        for (position, own) in self.loops.iter().enumerate() {
            let indent = "  ".repeat(self.outwards(position).count());
            let lines = self.describe(position);
            text.push_str(&format!(
                "{indent}{}: {}\n",
                own.at,
                lines.join(&format!("\n{indent}  | "))
            ));
            notes.extend(lines.into_iter().map(|words| (own.at.line, words)));
        }
        Report { text, at: at.clone(), notes }
    }

    pub fn unmet_demands(&self, strict: bool) -> Vec<syn::Error> {
        let mut errors = Vec::new();
        for (position, own) in self.loops.iter().enumerate().filter(|it| it.1.form != Form::Calls) {
            if let Some(span) =
                own.directives.parallel.filter(|_| !self.is_parallel_on_gpu(position))
            {
                let lines = self.describe(position).join("\n");
                errors.push(syn::Error::new(
                    span,
                    format!("this loop is not parallel on the GPU: {lines}"),
                ));
            }
            let mut nest = (position..self.loops.len())
                .filter(|&inner| self.outwards(inner).any(|l| l == position));
            let is_excused = |&inner: &usize| {
                self.loops[inner].directives.seq.is_some()
                    || self.loops[inner].is_sort
                    || matches!(self.verdicts[inner], Verdict::InThread(..))
            };
            let is_demanded =
                strict && own.parent.is_none() && !nest.clone().all(|inner| is_excused(&inner));
            if is_demanded && !nest.clone().any(|inner| self.is_parallel_on_gpu(inner)) {
                let lines = nest.by_ref().map(|inner| {
                    format!(
                        "\nline {}: {}",
                        self.loops[inner].at.line,
                        self.describe(inner).join("\n  ")
                    )
                });
                let message = format!(
                    "`strict`: this loop yields no GPU kernel{}",
                    lines.collect::<String>()
                );
                errors.push(syn::Error::new(own.keyword, message));
            }
        }
        errors
    }

    /// The loop and those around it.
    fn outwards(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(position), |&inner| self.loops[inner].parent)
    }

    fn is_parallel_on_gpu(&self, position: usize) -> bool {
        matches!(self.verdicts[position], Verdict::Kernel(k) | Verdict::Dimension(k) if self.shaders[k].refusal().is_none())
    }

    /// A headline, then details.
    pub fn describe(&self, position: usize) -> Vec<String> {
        let has_kernel = self.kernels.iter().any(|kernel| kernel.origin.position == position);
        let outer = self
            .kernels
            .iter()
            .find(|outer| has_kernel && outer.launch.standby.contains(&position));
        let standby = outer.map(|outer| {
            format!(
                "a kernel of its own where the launch of line {} is refused",
                outer.origin.at.line
            )
        });
        self.describe_verdict(position).into_iter().chain(standby).collect()
    }

    fn describe_verdict(&self, position: usize) -> Vec<String> {
        let at = &self.loops[position].at;
        let kernel_at = |k: usize| format!("the kernel of line {}", self.kernels[k].origin.at.line);
        match &self.verdicts[position] {
            &Verdict::Kernel(k) => {
                let mut lines = describe_kernel(&self.kernels[k], self.shaders[k].refusal());
                let is_with = |fused: &&Kernel| {
                    let own = Work::Loop(self.kernels[k].origin.node);
                    fused.origin.members.contains(&own)
                        || self.loops[position].form == Form::Calls
                            && fused.origin.position == position
                };
                lines.extend(self.kernels.iter().find(is_with).map(describe_fusion));
                lines.extend(
                    self.shaders[k]
                        .loss()
                        .map(|reason| format!("a faster form is missing: {reason}")),
                );
                let instances = self.kernels.iter().filter(|other| {
                    other.origin.node == self.kernels[k].origin.node
                        && !other.origin.choice.is_empty()
                });
                let choice = |kernel: &Kernel| {
                    kernel
                        .origin
                        .choice
                        .iter()
                        .map(|(name, ty)| format!("`{name} = {ty}`"))
                        .collect::<Vec<_>>()
                        .join(" with ")
                };
                let choices: Vec<_> = instances.map(choice).collect();
                lines.extend((!choices.is_empty()).then(|| format!("for {}", choices.join(", "))));
                lines
            }
            &Verdict::Dimension(k) => {
                let refusal =
                    self.shaders[k].refusal().map(|reason| format!("rayon only: {reason}"));
                [format!("parallel, as a dimension of {}", kernel_at(k))]
                    .into_iter()
                    .chain(refusal)
                    .collect()
            }
            &Verdict::InThread(k, None) => {
                vec![format!("in order, within each thread of {}", kernel_at(k))]
            }
            Verdict::InThread(k, Some(obstacle)) => {
                explain(&format!("in order, within each thread of {}", kernel_at(*k)), obstacle, at)
            }
            Verdict::Host(obstacle) => {
                let mut lines = explain("host loop around kernels", obstacle, at);
                // A time loop is as it should be, and needs no advice.
                lines.pop_if(|_| self.loops[position].directives.parallel.is_none());
                lines
            }
            Verdict::AsWritten(obstacle) => explain("runs as written", obstacle, at),
        }
    }
}

fn explain(headline: &str, obstacle: &Obstacle, own: &Location) -> Vec<String> {
    let place = if obstacle.at == *own { String::new() } else { format!(" ({})", obstacle.at) };
    let mut lines = vec![format!("{headline}: {}{place}", obstacle.cause)];
    lines
        .extend(obstacle.calls.iter().map(|(helper, at)| format!("in `{helper}`, called at {at}")));
    lines.push(format!("help: {}", obstacle.advice));
    lines
}

fn describe_fusion(Kernel { origin, .. }: &Kernel) -> String {
    let start = |(at, _): &(Location, _)| {
        if at.file == origin.at.file { at.line.to_string() } else { at.to_string() }
    };
    let has_calls = origin.members.iter().any(|member| matches!(member, Work::Call(_)));
    let (what, all) =
        (if has_calls { "loops and functions" } else { "loops" }, origin.lines.iter().map(start));
    format!(
        "the {what} of lines {} are fused where their ranges match",
        all.collect::<Vec<_>>().join(", ")
    )
}

fn describe_kernel(kernel: &Kernel, refusal: Option<&str>) -> Vec<String> {
    let (nest, mut headline) = (&kernel.nest, format!("kernel, {}-D", kernel.dimensions.len()));
    if kernel.program.is_some() {
        headline = "kernel, in stages".to_owned();
    }
    for (is_written, verb) in [(false, "reads"), (true, "writes")] {
        let arrays = nest.host_arrays().filter(|&array| kernel.writes(array) == is_written);
        let names: Vec<_> = arrays.map(|array| format!("`{}`", nest.arrays[array].name)).collect();
        if !names.is_empty() {
            headline.push_str(&format!("; {verb} {}", names.join(", ")));
        }
    }
    let carried = kernel.reductions().iter().filter(|reduction| {
        // A rewrite says what its own variables are for.
        nest.variables[reduction.variable].home == Home::Carried
            && reduction.tally.is_none()
            && !nest.magnitudes.contains(&reduction.variable)
            && (kernel.remarks.rewrites.is_empty()
                || !matches!(reduction.operator, Operator::Arg(_)))
    });
    for operator in carried.map(|reduction| reduction.operator.name()).collect::<BTreeSet<_>>() {
        headline.push_str(&format!("; reduces its items ({operator})"));
    }
    for reduction in kernel
        .reductions()
        .iter()
        .filter(|reduction| nest.variables[reduction.variable].home != Home::Carried)
    {
        headline.push_str(&format!(
            "; reduces `{}` ({})",
            nest.variables[reduction.variable].name,
            reduction.operator.name()
        ));
    }
    let mut lines = vec![headline];
    lines.extend(kernel.remarks.rewrites.iter().map(ToString::to_string));
    let segmented = kernel.schedule.segmented.as_ref();
    lines.extend(
        segmented.map(|_| "on the GPU, several threads may share its inner loops".to_owned()),
    );
    lines.extend(
        kernel
            .schedule
            .contraction
            .as_ref()
            .map(|_| "runs in tiles that share the loads of its inner loop".to_owned()),
    );
    lines.extend(refusal.map(|reason| format!("rayon only: {reason}")));
    lines.extend(
        kernel.remarks.vouched.map(|_| "its independence is vouched for, not proved".to_owned()),
    );
    let checks = kernel.launch.required.iter().filter(|condition| condition.separates);
    let checks: BTreeSet<_> = checks.map(Condition::failure).collect();
    lines.extend(checks.into_iter().map(|check| format!("each launch checks whether {check}")));
    lines
}
