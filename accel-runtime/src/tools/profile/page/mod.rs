//! The profile as one HTML page, with no script and nothing to fetch.

mod chart;
mod heat_maps;
mod html;
mod source;

use super::advice;
use super::page::html::{escaped, prose};
use crate::device;
use crate::kernel::descriptor::{Function, Kernel};
use crate::observer::{Place, Subject};
use crate::support::lock;
use crate::tools::compare;
use crate::tools::records::counters::{runs, totals};
use crate::tools::records::timeline::{self, Bar, Lane, TIMELINE, Timeline};
use crate::tools::units::{rate, seconds, size};

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n",
    "<title>accel profile</title>\n<style>\n",
    include_str!("style.css"),
    "</style>\n",
);

pub(super) fn render(functions: &[&'static Function]) -> String {
    let timeline = lock(&TIMELINE);
    let device = device::if_open().map_or("No GPU was opened.", |gpu| &gpu.info().name);
    let mut page =
        format!("{HEAD}<h1>accel profile</h1>\n<p class=\"aside\">{}</p>\n", escaped(device));
    let advice = advice::all(functions, &timeline);
    if !advice.is_empty() {
        let items: String = advice.iter().map(|own| format!("<li>{}</li>\n", prose(own))).collect();
        page += &format!("<h2>Advice</h2>\n<ul id=\"advice\">\n{items}</ul>\n");
    }
    page += "<h2>Timeline</h2>\n";
    page += &match timeline::is_on() {
        true => chart::render(&timeline),
        false => prose("Times are kept only under `ACCEL_PROFILE=FILE.html`."),
    };
    page.extend(functions.iter().map(|function| section(function, &timeline)));
    page + "</html>\n"
}

fn section(function: &'static Function, timeline: &Timeline) -> String {
    let [calls, to_device, to_host] = totals(function);
    let mut text =
        format!("<h2><code>{}</code></h2>\n<table class=\"figures\">\n", escaped(function.name));
    text +=
        &row("th", &[&format!("calls: {calls}"), "count", "time", "each", "bytes", "bandwidth"]);
    for (label, lane, bytes) in
        [("upload", Lane::Upload, to_device), ("download", Lane::Download, to_host)]
    {
        let total = timeline.total(lane, Subject(function, None));
        text += &figures(label, total.map_or(0, |own| own.count), total, bytes);
    }
    for kernel in function.kernels {
        text += &kernel_rows(function, kernel, timeline);
    }
    text += "</table>\n";
    text += &source::render(function);
    for entry in function.kernels.iter().filter_map(compare::entry_of) {
        let class = if entry.faults().is_empty() { "agrees" } else { "differs" };
        text += &format!("<pre class=\"{class}\">{}</pre>\n", escaped(&entry.table()));
        text.extend(entry.heat.iter().map(heat_maps::render));
    }
    text
}

fn kernel_rows(
    function: &'static Function,
    kernel: &'static Kernel,
    timeline: &Timeline,
) -> String {
    let total = |lane| timeline.total(lane, Subject(function, Some(kernel)));
    let places = [(Place::Gpu, "on the GPU"), (Place::Cpu, "on rayon"), (Place::Seq, "as written")];
    let rows = places.into_iter().zip(runs(function, kernel)).map(|((place, words), count)| {
        let launches = total(Lane::of(place));
        let timed = if place == Place::Gpu { total(Lane::Kernel) } else { launches };
        let label = format!("line {} {words}", kernel.sources[0].first_line);
        let count = launches.map_or(count, |own| own.count);
        figures(&label, count, timed, launches.map_or(0, |own| own.bytes))
    });
    rows.collect()
}

fn figures(label: &str, count: u64, timed: Option<Bar>, bytes: u64) -> String {
    if count == 0 && bytes == 0 {
        return String::new();
    }
    let of_time =
        |words: &dyn Fn(f64) -> String| timed.map_or(String::new(), |own| words(own.busy));
    let (time, each) = (of_time(&seconds), of_time(&|busy| seconds(busy / count as f64)));
    let bandwidth = of_time(&|busy| rate(bytes, busy));
    let count = if count > 0 { count.to_string() } else { String::new() };
    let bytes = if bytes > 0 { size(bytes) } else { String::new() };
    row("td", &[label, &count, &time, &each, &bytes, &bandwidth])
}

fn row(tag: &str, cells: &[&str]) -> String {
    let cells: String =
        cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))).collect();
    format!("<tr>{cells}</tr>\n")
}
