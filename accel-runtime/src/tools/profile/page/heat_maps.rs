//! An array as written, on another target, and their difference, as pictures inside the page.

use super::html::escaped;
use crate::tools::compare::Heat;

type Colour = [u8; 3];

const VALUES: [Colour; 4] = [[24, 20, 72], [40, 110, 150], [70, 190, 120], [250, 235, 60]];
const DIFFERENCES: [Colour; 2] = [[250, 180, 120], [170, 0, 30]];
const EQUAL: Colour = [244, 244, 244];
/// For NaN, and where the array has no element.
const ABSENT: Colour = [150, 150, 150];

pub(super) fn render(heat: &Heat) -> String {
    let (low, high) = bounds(heat.expected.iter().chain(&heat.found));
    let of_value = |value: f64| blend(&VALUES, (value - low) / (high - low));
    let (_, most) = bounds(heat.differences.iter());
    let of_gap = |gap: f64| if gap == 0.0 { EQUAL } else { blend(&DIFFERENCES, gap / most) };
    let figure = |cells: &[f64], colour: &dyn Fn(f64) -> Colour, caption: String| {
        let pixels: Vec<_> =
            cells.iter().map(|&own| if own.is_nan() { ABSENT } else { colour(own) }).collect();
        let (picture, caption) = (base64(&bitmap(&pixels, heat.width)), escaped(&caption));
        format!(
            "<figure><img alt=\"{caption}\" src=\"data:image/bmp;base64,{picture}\">\
             <figcaption>{caption}</figcaption></figure>\n"
        )
    };
    let (name, row) = (heat.name, heat.row_length);
    let gaps = match heat.differences.iter().copied().fold(0.0, f64::max) {
        0.0 => "no difference".to_owned(),
        most => format!("differences, up to {most:.2e}"),
    };
    let figures = [
        figure(&heat.expected, &of_value, format!("{name} as expected, in rows of {row}")),
        figure(&heat.found, &of_value, format!("on {}; {low:.2e} to {high:.2e}", heat.target)),
        figure(&heat.differences, &of_gap, gaps),
    ];
    format!("<div class=\"heat\">\n{}</div>\n", figures.concat())
}

fn bounds<'a>(values: impl Iterator<Item = &'a f64>) -> (f64, f64) {
    let finite = values.filter(|value| value.is_finite()).map(|&value| (value, value));
    finite.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or_default()
}

fn blend(stops: &[Colour], level: f64) -> Colour {
    let position =
        if level.is_nan() { 0.0 } else { level.clamp(0.0, 1.0) * (stops.len() - 1) as f64 };
    let below = (position as usize).min(stops.len() - 2);
    let [from, to] = [stops[below], stops[below + 1]].map(|stop| stop.map(f64::from));
    std::array::from_fn(|c| (from[c] + (position - below as f64) * (to[c] - from[c])) as u8)
}

/// BMP, since it needs no compressor and no checksum, and so no crate in every user's build.
fn bitmap(pixels: &[Colour], width: usize) -> Vec<u8> {
    const HEADERS: usize = 54;
    const ONE_PLANE_OF_24_BITS: usize = 1 | (24 << 16);
    let (height, pitch) = (pixels.len() / width, (3 * width).next_multiple_of(4));
    let fields = [HEADERS + pitch * height, 0, HEADERS, 40, width, height, ONE_PLANE_OF_24_BITS];
    let mut bytes = b"BM".to_vec();
    bytes.extend(fields.into_iter().flat_map(|field| (field as u32).to_le_bytes()));
    bytes.resize(HEADERS, 0);
    for row in pixels.chunks(width).rev() {
        bytes.extend(row.iter().flat_map(|&[red, green, blue]| [blue, green, red]));
        bytes.resize(bytes.len() + pitch - 3 * width, 0);
    }
    bytes
}

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let groups = bytes.chunks(3).flat_map(|group| {
        let bits =
            (0..3).fold(0, |bits, at| (bits << 8) | usize::from(*group.get(at).unwrap_or(&0)));
        let digit = move |at: usize| DIGITS[(bits >> (18 - 6 * at)) & 63].into();
        (0..4).map(move |at| if at <= group.len() { digit(at) } else { '=' })
    });
    groups.collect()
}

#[test]
fn base64_pads_its_last_group() {
    assert_eq!(
        ["f", "fo", "foobar"].map(|text| base64(text.as_bytes())),
        ["Zg==", "Zm8=", "Zm9vYmFy"]
    );
}
