//! New `Vec`s whose contents the device can make for itself.

use std::sync::{Arc, Mutex};

use super::{DataRegion, Mirror, PLAIN_KEY, Place};
use crate::device;
use crate::memory::layout::{Column, Placement, Scalars, zeros};
use crate::memory::value::{Type, Value};
use crate::support::attention::{self, Audience};
use crate::support::lock;
use crate::support::settings::{self, Target};

/// A smaller one is uploaded in no more time than it takes to note it.
const SMALLEST_NOTED: usize = 64 << 10;

fn scalars(column: Column<'_>) -> Option<Scalars> {
    Some(Scalars { element: column.element?, placement: column.placement() })
}

impl DataRegion {
    /// Passes on the fresh result of `vec![x; n]`.
    #[inline]
    pub fn filled<T>(&self, mut vec: Vec<T>) -> Vec<T> {
        if size_of_val(&*vec) >= SMALLEST_NOTED
            || attention::audience() == Audience::Launch && settings::target() == Target::Gpu
        {
            self.note_filled(Value::of_option(vec.first()), Column::unique(&mut vec));
        }
        vec
    }

    #[cold]
    fn note_filled(&self, filling: Value, vec: Column<'_>) {
        let host = scalars(vec).filter(|host| host.placement.length() > 0 && device::may_be_used());
        let Some(host) = host else { return };
        let length = host.placement.length();
        let mut mirror = Mirror { filling: filling.bits(), ..Mirror::new(host) };
        mirror.uniform.add(0..length);
        self.table().insert(self.roots(&[Self::FRESH]), PLAIN_KEY, Arc::new(Mutex::new(mirror)));
        self.stir();
    }

    /// A fresh copy of `source`, if the device has some of it. Otherwise the host has it all.
    ///
    /// # Safety
    /// `source` is a live slice in one of those places.
    #[inline]
    pub unsafe fn cloned<T>(&self, places: &[Place], source: *const [T]) -> Option<Vec<T>> {
        if !self.is_active() {
            return None;
        }
        let mut copy = None;
        self.clone_on_device(
            places,
            source as *const u8,
            source.len(),
            Type::of::<T>(),
            &mut || {
                let vec = zeros(source.len()).expect("accel: no memory for a copy");
                scalars(Column::unique::<T>(copy.insert(vec)))
            },
        );
        copy
    }

    /// `allocate` makes the new `Vec`, and is called only if that is then filled.
    #[cold]
    fn clone_on_device(
        &self,
        places: &[Place],
        source: *const u8,
        length: usize,
        element: Option<Type>,
        allocate: &mut dyn FnMut() -> Option<Scalars>,
    ) -> Option<()> {
        let (roots, mut table) = (self.roots(places), self.table());
        let Some(element) = element else {
            table.lend(|entry| entry.belongs_to(&roots));
            return None;
        };
        let placement = Placement::packed(source.cast_mut(), length, element.size());
        let (original, offset) =
            table.link(&roots, PLAIN_KEY, &Scalars { placement, element }, false, false)?;
        let (original, range) = (lock(&original), offset..offset + length);
        let buffer = original.buffer.as_ref()?;
        let mut mirror = Mirror::new(allocate()?);
        let shifted = |part: std::ops::Range<usize>| part.start - offset..part.end - offset;
        for part in original.newer.gaps(&range).into_iter().map(shifted) {
            // SAFETY: generated code has the source borrowed, and the new `Vec` is as long.
            unsafe {
                mirror.host.write(
                    part.start * element.size(),
                    std::slice::from_raw_parts(
                        source.add(part.start * element.size()),
                        part.len() * element.size(),
                    ),
                )
            };
        }
        let Ok(copy) = buffer.copy_of(original.bytes(&range)) else {
            original.copy_newer(offset, &mirror.host);
            return Some(());
        };
        original.valid.within(&range).for_each(|part| mirror.valid.add(shifted(part)));
        original.newer.within(&range).for_each(|part| mirror.newer.add(shifted(part)));
        (mirror.buffer, mirror.written_by, mirror.usage) =
            (Some(Arc::new(copy)), original.written_by, original.usage);
        table.insert(self.roots(&[Self::FRESH]), PLAIN_KEY, Arc::new(Mutex::new(mirror)));
        self.stir();
        Some(())
    }
}
