//! The timeline, as SVG.

use super::html::escaped;
use crate::observer::Subject;
use crate::tools::records::timeline::{Bar, Lane, Timeline};
use crate::tools::units::{rate, seconds};

const LANES: [(Lane, &str); 6] = [
    (Lane::AsWritten, "as written"),
    (Lane::Rayon, "rayon"),
    (Lane::Launch, "host, in launches"),
    (Lane::Upload, "upload"),
    (Lane::Kernel, "GPU kernels"),
    (Lane::Download, "download"),
];
const LEFT: f64 = 120.0;
const WIDTH: f64 = 800.0;
const RIGHT: f64 = 80.0;
const LANE_HEIGHT: usize = 26;
const TICKS: u32 = 5;

pub(super) fn render(timeline: &Timeline) -> String {
    let bars = timeline.bars();
    let first = bars.clone().map(|bar| bar.start).fold(f64::INFINITY, f64::min);
    let Some(last) = bars.clone().map(|bar| bar.end).reduce(f64::max) else {
        return "<p>No kernel was launched.</p>\n".to_owned();
    };
    let has = |lane| bars.clone().any(|bar| bar.lane == lane);
    let mut text = chart(timeline, first, last);
    // Opening the device and compiling may take longer than all the work.
    let on_device = bars.clone().filter(|bar| bar.lane >= Lane::Upload);
    let steady = on_device.map(|bar| bar.start).fold(last, f64::min);
    if steady < last && steady - first > (last - first) / 3.0 {
        text += "<p class=\"aside\">From the first transfer on:</p>\n";
        text += &chart(timeline, steady, last);
    }
    let clocks = match (has(Lane::Launch), has(Lane::Kernel)) {
        (_, true) => {
            "Kernels are timed by the GPU's timestamps, and all else by the host's clock. "
        }
        (true, false) => "This adapter gave no timestamps, so its kernels are not shown. ",
        (false, false) => "",
    };
    text + &format!(
        "<p class=\"aside\">{clocks}A pale bar stands for many events, with gaps between them. \
         Point at a bar for its figures.</p>\n"
    )
}

fn chart(timeline: &Timeline, first: f64, last: f64) -> String {
    let x_of = |time: f64| LEFT + WIDTH * (time - first).max(0.0) / (last - first).max(1e-9);
    let (mut shapes, mut top) = (String::new(), 0);
    for (position, (lane, name)) in LANES.into_iter().enumerate() {
        let bars: Vec<_> =
            timeline.bars().filter(|bar| bar.lane == lane && bar.end > first).collect();
        if bars.is_empty() {
            continue;
        }
        let shown = |bar: &&Bar| bar.busy.min(bar.end - first);
        let (busy, baseline) = (seconds(bars.iter().map(shown).sum()), top + 17);
        shapes += &format!(
            "<text y=\"{baseline}\">{name}</text><text x=\"{}\" y=\"{baseline}\">{busy}</text>\
             <rect class=\"track\" x=\"{LEFT}\" y=\"{top}\" width=\"{WIDTH}\" height=\"22\"/>\n",
            LEFT + WIDTH + 10.0
        );
        for bar in bars {
            let (x, width) = (x_of(bar.start), (x_of(bar.end) - x_of(bar.start)).max(0.6));
            let opacity = (bar.busy / (bar.end - bar.start).max(1e-12)).clamp(0.3, 1.0);
            shapes += &format!(
                "<rect class=\"lane{position}\" x=\"{x:.1}\" y=\"{top}\" width=\"{width:.1}\" \
                 height=\"22\" opacity=\"{opacity:.1}\"><title>{}</title></rect>\n",
                escaped(&caption(bar))
            );
        }
        top += LANE_HEIGHT;
    }
    for tick in 0..=TICKS {
        let time = (last - first) * f64::from(tick) / f64::from(TICKS);
        let (x, y) = (x_of(first + time), top + 12);
        let label = if tick == 0 { "0".to_owned() } else { seconds(time) };
        shapes += &format!("<text x=\"{x:.1}\" y=\"{y}\" text-anchor=\"middle\">{label}</text>\n");
    }
    let (width, height) = (LEFT + WIDTH + RIGHT, top + 18);
    format!(
        "<svg viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"timeline\">\n{shapes}</svg>\n"
    )
}

fn caption(bar: &Bar) -> String {
    let Subject(function, kernel) = bar.subject;
    let line = kernel.map_or(String::new(), |own| format!(", line {}", own.sources[0].first_line));
    let bandwidth =
        if bar.lane == Lane::Launch { String::new() } else { rate(bar.bytes, bar.busy) };
    format!("{}{line}: {} in {} {bandwidth}", function.name, bar.count, seconds(bar.busy))
}
