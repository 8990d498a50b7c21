//! The profile as JSON and as a table.

use std::sync::atomic::Ordering::Relaxed;

use crate::device;
use crate::kernel::descriptor::{Function, Kernel, Source, Step};
use crate::observer::Place;
use crate::support::settings;
use crate::tools::records::counters::{self, Fallback, Timing, fallbacks, runs, totals};
use crate::tools::units::size;

fn choices(kernel: &Kernel) -> impl Iterator<Item = (&'static str, Timing)> {
    let places = [Place::Gpu, Place::Cpu].map(Place::name);
    places.into_iter().zip(counters::timings(kernel)).filter(|(_, timing)| timing.count > 0)
}

/// How often each of the kernel's shaders ran, and how many of those runs a time loop sped up.
fn schedules(kernel: &Kernel) -> Vec<(&'static str, u64)> {
    let mut all = kernel.program.map_or_else(Vec::new, |program| of_stages(program.steps));
    for (variant, state) in
        [(&kernel.proved, &kernel.state.proved), (&kernel.checked, &kernel.state.checked)]
    {
        let shaders = variant.gpu.iter().chain(variant.alternatives).enumerate();
        all.extend(
            shaders.map(|(number, shader)| (shader.name, device::runs(variant, state, number))),
        );
    }
    all.push(("several steps a dispatch", kernel.state.tiled_runs.load(Relaxed)));
    all.push(("many steps in one workgroup", kernel.state.workgroup_runs.load(Relaxed)));
    all.push(("ahead of the host", kernel.state.early_runs.load(Relaxed)));
    all.push(("compiled for its sizes", kernel.state.specialised_runs.load(Relaxed)));
    all.retain(|&(_, runs)| runs > 0);
    all
}

fn of_stages(steps: &[Step]) -> Vec<(&'static str, u64)> {
    let of = |step: &Step| match *step {
        Step::Run(ref stage) => schedules(stage.kernel),
        Step::While(_, inner)
        | Step::UnlessChained(_, inner)
        | Step::ByTarget { gpu: inner, .. } => of_stages(inner),
        Step::If(_, then, otherwise) => [of_stages(then), of_stages(otherwise)].concat(),
        _ => Vec::new(),
    };
    steps.iter().flat_map(of).collect()
}

pub(super) fn json(functions: &[&Function]) -> String {
    let device = device::if_open().map_or("null".to_owned(), |gpu| quoted(&gpu.info().name));
    let functions = list(functions.iter().map(|function| function_json(function)), 1);
    let complete = settings::is_profiling();
    format!("{{\"complete\": {complete}, \"device\": {device}, \"functions\": {functions}}}\n")
}

fn function_json(function: &Function) -> String {
    let name = quoted(function.name);
    let [calls, to_device, to_host] = totals(function);
    let kernels = list(function.kernels.iter().map(|kernel| kernel_json(function, kernel)), 2);
    format!(
        "{{\"name\": {name}, \"calls\": {calls}, \"bytes_to_device\": {to_device}, \
         \"bytes_to_host\": {to_host}, \"kernels\": {kernels}}}"
    )
}

fn kernel_json(function: &Function, kernel: &Kernel) -> String {
    let sources = kernel.sources.iter().map(|&Source { file, first_line, last_line }| {
        format!(
            "{{\"file\": {}, \"first_line\": {first_line}, \"last_line\": {last_line}}}",
            quoted(file)
        )
    });
    let sources = sources.collect::<Vec<_>>().join(", ");
    let [gpu, cpu, seq] = runs(function, kernel);
    let fallbacks = list(fallbacks(function, kernel).iter().map(fallback_json), 3);
    let choices = choices(kernel).map(|(place, Timing { count, predicted, measured })| {
format!("{{\"ran\": \"{place}\", \"timed\": {count}, \"predicted_seconds\": {predicted:.3e}, \"measured_seconds\": {measured:.3e}}}")
});
    let choices = list(choices, 3);
    let schedules = schedules(kernel).into_iter();
    let schedules = list(
        schedules.map(|(name, runs)| format!("{{\"name\": {}, \"runs\": {runs}}}", quoted(name))),
        3,
    );
    format!(
        "{{\"sources\": [{sources}], \
         \"runs\": {{\"gpu\": {gpu}, \"cpu\": {cpu}, \"seq\": {seq}}}, \"fallbacks\": {fallbacks}, \
         \"choices\": {choices}, \"schedules\": {schedules}}}"
    )
}

fn fallback_json(Fallback { place, reason, count }: &Fallback) -> String {
    let (place, reason) = (place.name(), quoted(&reason.to_string()));
    format!("{{\"ran\": \"{place}\", \"count\": {count}, \"reason\": {reason}}}")
}

fn list(items: impl Iterator<Item = String>, depth: usize) -> String {
    let lines: Vec<_> = items.map(|item| format!("\n{}{item}", "  ".repeat(depth))).collect();
    format!("[{}]", lines.join(","))
}

fn quoted(text: &str) -> String {
    let escape = |character| match character {
        '"' | '\\' => format!("\\{character}"),
        ..' ' => format!("\\u{:04x}", character as u32),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// A file is named again only after another.
fn all_lines(kernel: &Kernel) -> String {
    let mut last = None;
    let each = kernel.sources.iter().map(|&Source { file, first_line, last_line }| {
        let file =
            if last.replace(file) == Some(file) { String::new() } else { format!("{file}:") };
        format!("{file}{first_line}-{last_line}")
    });
    each.collect::<Vec<_>>().join(", ")
}

pub(super) fn table(functions: &[&Function]) -> String {
    let lines =
        |Source { file, first_line, last_line }| format!("  {file}:{first_line}-{last_line}");
    let kernels = functions.iter().flat_map(|function| function.kernels);
    let names = functions.iter().map(|function| function.name.chars().count());
    let width = kernels.map(|kernel| lines(kernel.sources[0]).chars().count()).chain(names).max();
    let width = width.unwrap_or(0);
    let row = |label: &str, cells: [&str; 6]| {
        let cells: String = cells.iter().map(|cell| format!(" {cell:>10}")).collect();
        format!("{}\n", format!("{label:width$}{cells}").trim_end())
    };

    let device = device::if_open().map_or("no GPU was opened", |gpu| &gpu.info().name);
    let mut table = format!("accel profile ({device})\n");
    table += &row("", ["calls", "to device", "to host", "gpu runs", "cpu runs", "seq runs"]);
    for function in functions {
        let [calls, to_device, to_host] = totals(function);
        let (calls, to_device, to_host) = (calls.to_string(), size(to_device), size(to_host));
        table += &row(function.name, [&calls, &to_device, &to_host, "", "", ""]);
        for kernel in function.kernels {
            let [gpu, cpu, seq] = runs(function, kernel).map(|count| count.to_string());
            table += &row(&lines(kernel.sources[0]), ["", "", "", &gpu, &cpu, &seq]);
            if kernel.is_fused {
                table += &format!("    fused from {}\n", all_lines(kernel));
            }
            for (name, runs) in schedules(kernel) {
                table += &format!("    {runs} on gpu as {name}\n");
            }
            for (place, Timing { count, predicted, measured }) in choices(kernel) {
                let [predicted, measured] =
                    [predicted, measured].map(|seconds| 1e6 * seconds / count as f64);
                table += &format!(
                    "    {count} timed on {place}: predicted {predicted:.0} µs each, measured {measured:.0}\n"
                );
            }
            for Fallback { place, reason, count } in fallbacks(function, kernel) {
                table += &format!("    {count} on {}: {reason}\n", place.name());
            }
        }
    }
    table
}
