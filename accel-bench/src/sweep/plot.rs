//! The sweep as small log-log panels.

use super::Point;

const COLUMNS: usize = 4;
const PANEL: [f64; 2] = [240.0, 230.0];
const AREA: [f64; 2] = [180.0, 160.0];
/// The powers of ten of the seconds that the axis covers.
const TIMES: [f64; 2] = [-9.0, 1.0];
const LINES: [(&str, &str); 3] = [("seq", "#8a8a8a"), ("cpu", "#2a78d6"), ("gpu", "#d9730d")];

fn x(size: usize) -> f64 {
    ((size as f64).log10() - 1.0) / 7.0 * AREA[0]
}

fn y(seconds: f64) -> f64 {
    (TIMES[1] - seconds.log10()) / (TIMES[1] - TIMES[0]) * AREA[1]
}

fn panel(name: &str, points: &[Point]) -> String {
    let mut parts = vec![format!(r#"<text y="-10" font-weight="bold">{name}</text>"#)];
    for (label, seconds) in [("1 ns", 1e-9), ("1 µs", 1e-6), ("1 ms", 1e-3), ("1 s", 1.0)] {
        let (y, width) = (y(seconds), AREA[0]);
        parts.push(format!(r##"<path d="M0 {y:.1}h{width}" stroke="#ddd"/><text x="-6" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"##));
    }
    for (label, size) in [("100", 100), ("10⁴", 10_000), ("10⁶", 1_000_000), ("10⁸", 100_000_000)]
    {
        parts.push(format!(
            r#"<text x="{:.1}" y="{}" text-anchor="middle">{label}</text>"#,
            x(size),
            AREA[1] + 18.0
        ));
    }
    for (at, (_, colour)) in LINES.iter().enumerate() {
        let corners = points
            .iter()
            .filter_map(|point| Some(format!("{:.1},{:.1} ", x(point.size), y(point.forced[at]?))));
        parts.push(format!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            corners.collect::<String>()
        ));
    }
    parts.extend(points.iter().map(|point| {
        format!(r#"<circle cx="{:.1}" cy="{:.1}" r="3"/>"#, x(point.size), y(point.auto))
    }));
    parts.concat()
}

fn legend() -> String {
    let lines = (0..).zip(LINES).map(|(row, (name, colour))| {
        let y = 40 + 20 * row;
        format!(r#"<path d="M0 {y}h24" stroke="{colour}" stroke-width="2"/><text x="32" y="{y}" dy="4">{name}</text>"#)
    });
    format!(
        r#"<text y="14">Time of a call, by elements</text>{}<circle cx="12" cy="100" r="3"/><text x="32" y="104">auto</text>"#,
        lines.collect::<String>()
    )
}

pub fn svg(series: &[(&str, Vec<Point>)]) -> String {
    let panels = series.iter().map(|(name, points)| panel(name, points)).chain([legend()]);
    let placed = panels.enumerate().map(|(at, panel)| {
        format!(
            "<g transform=\"translate({} {})\">{panel}</g>\n",
            46.0 + (at % COLUMNS) as f64 * PANEL[0],
            32.0 + (at / COLUMNS) as f64 * PANEL[1]
        )
    });
    let (width, height) =
        (COLUMNS as f64 * PANEL[0], (series.len() + 1).div_ceil(COLUMNS) as f64 * PANEL[1]);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
        placed.collect::<String>()
    )
}
