//! An array and its differences, shrunk to small pictures.

use super::difference::Values;
use super::snapshot::Part;

const MOST_CELLS: usize = 128;
/// Shorter rows are the channels of a pixel or the like.
const SHORTEST_ROW: usize = 8;

#[derive(Clone)]
pub(crate) struct Heat {
    pub name: &'static str,
    /// Where `found` was made.
    pub target: &'static str,
    /// The elements in a row of the array, and the cells in a row of a picture.
    pub row_length: usize,
    pub width: usize,
    /// Each cell has the mean of its elements, and NaN if it has none.
    pub expected: Vec<f64>,
    pub found: Vec<f64>,
    /// Each cell has its largest, so that one wrong element shows.
    pub differences: Vec<f64>,
}

impl Heat {
    /// An array with no rows of its own is wrapped into a square.
    pub(super) fn new(
        part: &Part,
        row_length: usize,
        expected: &Values,
        found: &Values,
        target: &'static str,
    ) -> Option<Self> {
        let length = Some(expected.len().min(found.len())).filter(|&length| length > 1)?;
        let (row_length, skipped) = match row_length {
            SHORTEST_ROW.. => (row_length, part.range.start % row_length),
            _ => ((length - 1).isqrt() + 1, 0),
        };
        let rows = (skipped + length).div_ceil(row_length);
        let (width, height) = (row_length.min(MOST_CELLS), rows.min(MOST_CELLS));
        let mut cells = vec![(0.0, 0.0, 0.0, f64::NAN); width * height];
        for index in 0..length {
            let (y, x) = ((skipped + index) / row_length, (skipped + index) % row_length);
            let (count, a, b, most) =
                &mut cells[y * height / rows * width + x * width / row_length];
            let (own, other) = (expected.get(index)?, found.get(index)?);
            (*count, *a, *b) = (*count + 1.0, *a + own.number(), *b + other.number());
            let gap = if own.is_same(other) { 0.0 } else { (own.number() - other.number()).abs() };
            *most = most.max(if gap.is_nan() { f64::INFINITY } else { gap });
        }
        Some(Self {
            name: part.name,
            target,
            row_length,
            width,
            expected: cells.iter().map(|cell| cell.1 / cell.0).collect(),
            found: cells.iter().map(|cell| cell.2 / cell.0).collect(),
            differences: cells.iter().map(|cell| cell.3).collect(),
        })
    }
}
