//! The items of a block that come to a contraction's loop, as those of a triangle do.
//!
//! The others may name elements that do not exist, or that another thread writes. Items inside stand in for them.

/// Empty unless the contraction has an outline.
#[derive(Default)]
pub(super) struct Outline {
    width: usize,
    /// Row by row.
    inside: Vec<bool>,
    /// For each column and each row, whether it has an item inside.
    lines: [Vec<bool>; 2],
    first: Option<[u64; 2]>,
}

impl Outline {
    #[inline(always)]
    pub fn trace(&mut self, [width, height]: [u64; 2], is_inside: impl Fn(u64, u64) -> bool) {
        self.width = width as usize;
        self.inside.resize((width * height) as usize, false);
        for (y, row) in (0..).zip(self.inside.chunks_mut(self.width)) {
            for (x, item) in (0..).zip(row) {
                *item = is_inside(x, y);
            }
        }
        self.sum_up();
    }

    fn sum_up(&mut self) {
        let (rows, mut columns) = (self.inside.chunks(self.width), vec![false; self.width]);
        for row in rows.clone() {
            columns.iter_mut().zip(row).for_each(|(any, item)| *any |= item);
        }
        self.lines = [columns, rows.map(|row| row.contains(&true)).collect()];
        let first = self.inside.iter().position(|&item| item);
        self.first = first.map(|at| [at % self.width, at / self.width].map(|it| it as u64));
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    /// This item if it is inside, and otherwise one that is.
    #[inline]
    pub fn item(&self, own @ [x, y]: [u64; 2]) -> [u64; 2] {
        let is_inside = self.inside[y as usize * self.width + x as usize];
        self.first.filter(|_| !is_inside).unwrap_or(own)
    }

    /// The same for a column, which is side 0, or a row.
    #[inline]
    pub fn line(&self, side: usize, own: u64) -> u64 {
        self.first.filter(|_| !self.lines[side][own as usize]).map_or(own, |first| first[side])
    }

    /// Whether any item of this tile is inside.
    pub fn meets(&self, [left, top]: [usize; 2], [width, height]: [usize; 2]) -> bool {
        let mut rows = self.inside.chunks(self.width).skip(top).take(height);
        rows.any(|row| row[left..self.width.min(left + width)].contains(&true))
    }
}
