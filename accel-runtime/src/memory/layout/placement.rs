//! The addresses of a column's scalars, and packing them into bytes.

use std::sync::Arc;

use crate::memory::span::Span;

/// Padding up to this many items is never worth refusing.
const FREE_PADDING: usize = 1 << 16;
/// Beyond that, the most padded items there may be for each real one.
const MOST_PADDING: usize = 8;

/// Items in row-major order over `axes`, in each of `rows`.
#[derive(Clone, Debug)]
pub struct Placement {
    /// Each is as long as the first axis once padded. A plain slice is one row.
    pub(super) rows: Arc<[Row]>,
    /// From the start of a row to its first item.
    pub(super) offset: usize,
    pub(super) axes: Vec<Axis>,
    pub(super) codec: Option<Codec>,
    /// The outermost sequence. All of a view counts as one item.
    pub(crate) span: Span,
    /// Whether the scalars lie in that sequence's own items, so that a sub-slice has a part of them.
    pub(crate) is_inline: bool,
    /// Whether a kernel on rayon goes by index, so that a packed copy can stand in.
    pub(super) is_indexed: bool,
    /// Set if the items could not be found.
    pub(super) is_lost: bool,
}

// SAFETY: the pointers stand for a borrow, and only primitives are read and written through them.
unsafe impl Send for Placement {}
// SAFETY: as for `Send`. Those who write through one vouch that they do not race.
unsafe impl Sync for Placement {}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub first: *mut u8,
    pub length: usize,
}

// SAFETY: a row is followed only as part of a `Placement`.
unsafe impl Send for Row {}
// SAFETY: as for `Send`.
unsafe impl Sync for Row {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub count: usize,
    /// In bytes.
    pub stride: isize,
}

/// Reaches scalars that have no fixed address, as in an enum. Each item has `parts` of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Codec {
    pub parts: usize,
    /// The user's two accessors, with their types erased.
    pub accessors: [fn(); 2],
    pub read: unsafe fn(fn(), *mut u8, usize) -> u64,
    pub write: unsafe fn(fn(), *mut u8, usize, u64),
}

/// Consecutive items along the last axis. Padding has no address.
struct Stretch {
    first: Option<*mut u8>,
    count: usize,
}

impl Placement {
    /// Stands for a packed copy.
    pub(crate) fn packed(first: *mut u8, length: usize, size: usize) -> Self {
        let axes = vec![Axis { count: length, stride: size as isize }];
        Self {
            rows: [Row { first, length }].into(),
            offset: 0,
            axes,
            codec: None,
            span: Span { start: first.addr(), item: size, count: length },
            is_inline: true,
            is_indexed: true,
            is_lost: false,
        }
    }

    /// Stands for a packed copy of this column, in a shape that the same kernel can address.
    pub(crate) fn of_copy(&self, first: *mut u8, size: usize) -> Self {
        let packed = Self::packed(first, self.length(), size);
        if self.is_coded() {
            return packed;
        }
        let (mut axes, mut stride) = (self.axes.clone(), size);
        for axis in axes.iter_mut().rev() {
            axis.stride = stride as isize;
            stride *= axis.count;
        }
        let row = |(at, row): (usize, &Row)| Row { first: first.wrapping_add(at * stride), ..*row };
        Self { rows: self.rows.iter().enumerate().map(row).collect(), axes, ..packed }
    }

    /// The first item of the first row.
    #[inline]
    pub fn first(&self) -> *mut u8 {
        self.rows.first().map_or(std::ptr::null_mut(), |row| row.first).wrapping_add(self.offset)
    }

    /// The `T`s from one item to the next along an axis that goes upwards.
    #[inline]
    pub fn stride<T>(&self, axis: usize) -> u64 {
        (self.axes[axis].stride as usize / size_of::<T>()) as u64
    }

    /// Whether a stride is no whole number of scalars, as a struct's may be where `f64` is aligned to 4 bytes.
    pub(crate) fn is_askew(&self, size: usize) -> bool {
        let is_askew = |axis: &Axis| !axis.stride.unsigned_abs().is_multiple_of(size);
        self.axes.len() > 1 && !self.is_indexed && self.axes.iter().any(is_askew)
    }

    /// Whether each access by a kernel on rayon costs a call or a division.
    pub(crate) fn is_slow(&self, size: usize) -> bool {
        self.is_indexed && self.contiguous(size).is_none()
    }

    pub(crate) fn is_coded(&self) -> bool {
        self.codec.is_some()
    }

    /// Whether its span may not say where all its scalars lie.
    pub(crate) fn is_scattered(&self) -> bool {
        !self.is_inline || self.is_coded()
    }

    /// Whether they surely share no scalar: they lie apart, or are two fields of the same structs.
    pub(crate) fn is_apart_from(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.span.addresses());
        let are_fields = self.span == other.span
            && self.offset != other.offset
            && self.axes.len() + other.axes.len() == 2;
        !self.is_scattered()
            && !other.is_scattered()
            && (own.end <= others.start || others.end <= own.start || are_fields)
    }

    /// Where the scalars of `part` start among these, if it is the same column of a part of the sequence.
    pub(crate) fn offset_of(&self, part: &Self) -> Option<usize> {
        let (own, other) = (self.span, part.span);
        if !self.is_inline || !part.is_inline {
            let first = |placement: &Self| placement.rows.first().map(|row| row.first.addr());
            return (own == other && self.axes == part.axes && first(self) == first(part))
                .then_some(0);
        }
        let bytes = other.start.checked_sub(own.start)?;
        let fits = own.item == other.item
            && bytes.checked_rem(own.item)? == 0
            && bytes / own.item + other.count <= own.count;
        let each = self.length().checked_div(own.count)?;
        (fits && self.offset == part.offset && each * other.count == part.length())
            .then(|| bytes / own.item * each)
    }

    /// The scalars of the items that lie at these addresses.
    pub(crate) fn indices_at(&self, addresses: &std::ops::Range<usize>) -> std::ops::Range<usize> {
        let Span { start, item, count } = self.span;
        if item == 0 || count == 0 || addresses.is_empty() {
            return 0..0;
        }
        let [first, end] = [
            addresses.start.saturating_sub(start) / item,
            addresses.end.saturating_sub(start).div_ceil(item),
        ];
        let each = self.length() / count;
        first.min(count) * each..end.min(count) * each
    }

    fn row_items(&self) -> usize {
        self.axes.iter().fold(1, |items, axis| items.saturating_mul(axis.count))
    }

    /// With padding.
    pub(super) fn items(&self) -> usize {
        self.rows.len().saturating_mul(self.row_items())
    }

    pub(crate) fn length(&self) -> usize {
        self.items().saturating_mul(self.codec.map_or(1, |codec| codec.parts))
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Whether a few long rows would make the packed column mostly padding.
    pub(crate) fn is_mostly_padding(&self) -> bool {
        let padded = self.rows.len().saturating_mul(self.axes[0].count);
        let real = || self.rows.iter().map(|row| row.length + 1).sum::<usize>();
        padded > FREE_PADDING && padded / MOST_PADDING > real()
    }

    /// The first scalar, if all lie packed in order already.
    pub(crate) fn contiguous(&self, size: usize) -> Option<*mut u8> {
        let ([row], None) = (&*self.rows, self.codec) else { return None };
        let mut expected = size;
        for axis in self.axes.iter().rev().filter(|axis| axis.count != 1) {
            (axis.stride == expected as isize).then_some(())?;
            expected = expected.saturating_mul(axis.count);
        }
        Some(row.first.wrapping_add(self.offset))
    }

    /// The items from `index` to the end of the last axis, or of a row's real part.
    fn stretch(&self, index: usize) -> Stretch {
        let (mut rest, mut offset, mut outermost) = (index, self.offset as isize, 0);
        for axis in self.axes.iter().rev() {
            (rest, outermost) = (rest / axis.count, rest % axis.count);
            offset += outermost as isize * axis.stride;
        }
        let (row, last) = (self.rows[rest], self.axes[self.axes.len() - 1].count);
        let is_real = outermost < row.length;
        let end = if is_real && self.axes.len() == 1 { row.length } else { last };
        Stretch {
            first: is_real.then(|| row.first.wrapping_offset(offset)),
            count: end - index % last,
        }
    }

    pub(crate) fn address(&self, index: usize) -> Option<*mut u8> {
        match (&*self.rows, &*self.axes) {
            ([row], [axis]) => Some(
                row.first.wrapping_add(self.offset).wrapping_offset(index as isize * axis.stride),
            ),
            _ => self.stretch(index).first,
        }
    }

    /// Calls `visit` with each stretch of `count` items from `start`, and how many came before it.
    fn stretches(&self, start: usize, count: usize, mut visit: impl FnMut(usize, Stretch)) {
        let mut done = 0;
        while done < count {
            let mut stretch = self.stretch(start + done);
            stretch.count = stretch.count.min(count - done);
            let before = done;
            done += stretch.count;
            visit(before, stretch);
        }
    }

    fn locate(&self, codec: Codec, index: usize) -> (Option<*mut u8>, usize) {
        match codec.parts {
            1 => (self.address(index), 0),
            parts => (self.address(index / parts), index % parts),
        }
    }

    /// # Safety
    /// The borrow is live, and `index` is below the length.
    pub(super) unsafe fn decode(&self, codec: Codec, index: usize) -> u64 {
        let (item, part) = self.locate(codec, index);
        // SAFETY: the codec was made for the type of these items.
        item.map_or(0, |item| unsafe { (codec.read)(codec.accessors[0], item, part) })
    }

    /// # Safety
    /// As for `decode`, and the borrow is unique and nothing else uses the item.
    pub(super) unsafe fn encode(&self, codec: Codec, index: usize, bits: u64) {
        if let (Some(item), part) = self.locate(codec, index) {
            // SAFETY: the codec was made for the type of these items.
            unsafe { (codec.write)(codec.accessors[1], item, part, bits) };
        }
    }

    /// Packs the scalars from `start` on, and zeros for padding.
    ///
    /// # Safety
    /// The borrow is live, the scalars have `SIZE` bytes, and `to` ends inside the column.
    pub(crate) unsafe fn gather<const SIZE: usize>(&self, start: usize, to: &mut [u8]) {
        let (to, stride) = (to.as_chunks_mut::<SIZE>().0, self.axes[self.axes.len() - 1].stride);
        if let Some(codec) = self.codec {
            for (index, scalar) in (start..).zip(to) {
                // SAFETY: passed on from the caller.
                scalar.copy_from_slice(&unsafe { self.decode(codec, index) }.to_le_bytes()[..SIZE]);
            }
            return;
        }
        self.stretches(start, to.len(), |before, Stretch { first, count }| {
            let to = &mut to[before..][..count];
            let Some(first) = first else { return to.fill([0; SIZE]) };
            for (step, scalar) in (0..).zip(to) {
                // SAFETY: a stretch is made of the column's own scalars.
                *scalar = unsafe { first.offset(step * stride).cast::<[u8; SIZE]>().read() };
            }
        });
    }

    /// # Safety
    /// As for `gather`. The borrow is unique, nothing else uses these items, and `from` is valid.
    pub(crate) unsafe fn scatter<const SIZE: usize>(&self, start: usize, from: &[u8]) {
        let (from, stride) = (from.as_chunks::<SIZE>().0, self.axes[self.axes.len() - 1].stride);
        if let Some(codec) = self.codec {
            for (index, scalar) in (start..).zip(from) {
                let mut bits = [0; 8];
                bits[..SIZE].copy_from_slice(scalar);
                // SAFETY: passed on from the caller.
                unsafe { self.encode(codec, index, u64::from_le_bytes(bits)) };
            }
            return;
        }
        self.stretches(start, from.len(), |before, Stretch { first, count }| {
            let Some(first) = first else { return };
            for (step, scalar) in (0..).zip(&from[before..][..count]) {
                // SAFETY: a stretch is made of the column's own scalars.
                unsafe { first.offset(step * stride).cast::<[u8; SIZE]>().write(*scalar) };
            }
        });
    }

    /// Whether two scalars may share an item, which only one thread at a time may borrow.
    pub(crate) fn has_shared_items(&self) -> bool {
        self.codec.is_some_and(|codec| codec.parts > 1)
    }
}
