//! New `Vec`s whose contents the device can make for itself.

use std::sync::{Arc, Mutex};

use super::{DataRegion, Mirror, PLAIN_KEY, Place};
use crate::device;
use crate::memory::layout::{Items, Placement, Scalars, filled};
use crate::memory::value::{Type, Value};
use crate::support::attention::{self, Audience};
use crate::support::lock;
use crate::support::settings::{self, Target};

/// A smaller one is uploaded in no more time than it takes to note it.
const SMALLEST_NOTED: usize = 64 << 10;

fn scalars<T>(vec: &mut [T]) -> Option<Scalars> {
    Some(Scalars { element: Type::of::<T>()?, placement: Items::unique(vec).column().placement })
}

impl DataRegion {
    /// Passes on the fresh result of `vec![x; n]`.
    #[inline]
    pub fn filled<T>(&self, mut vec: Vec<T>) -> Vec<T> {
        if size_of_val(&*vec) >= SMALLEST_NOTED
            || attention::audience() == Audience::Launch && settings::target() == Target::Gpu
        {
            self.note_filled(&mut vec);
        }
        vec
    }

    #[cold]
    fn note_filled<T>(&self, vec: &mut [T]) {
        let filling =
            vec.first().map(|first| Value::of(first).bits()).filter(|_| device::may_be_used());
        let Some((filling, host)) = filling.zip(scalars(vec)) else { return };
        let mut mirror = Mirror { filling, ..Mirror::new(host) };
        mirror.uniform.add(0..vec.len());
        self.table().insert(self.roots(&[Self::FRESH]), PLAIN_KEY, Arc::new(Mutex::new(mirror)));
        self.stir();
    }

    /// A fresh copy of `source`, if the device has some of it. Otherwise the host has it all.
    ///
    /// # Safety
    /// `source` is a live slice in one of those places.
    #[inline]
    pub unsafe fn cloned<T>(&self, places: &[Place], source: *const [T]) -> Option<Vec<T>> {
        if self.is_active() { self.clone_on_device(places, source) } else { None }
    }

    #[cold]
    fn clone_on_device<T>(&self, places: &[Place], source: *const [T]) -> Option<Vec<T>> {
        let (roots, mut table, length) = (self.roots(places), self.table(), source.len());
        let Some(element) = Type::of::<T>() else {
            table.lend(|entry| entry.belongs_to(&roots));
            return None;
        };
        let placement = Placement::packed(source.cast_mut().cast(), length, element.size());
        let (original, offset) =
            table.link(&roots, PLAIN_KEY, &Scalars { placement, element }, false, false)?;
        let (original, range) = (lock(&original), offset..offset + length);
        let buffer = original.buffer.as_ref()?;
        let mut vec = filled(length, || Value::from_bits(0)).expect("accel: no memory for a copy");
        let mut mirror = Mirror::new(scalars(&mut vec)?);
        let shifted = |part: std::ops::Range<usize>| part.start - offset..part.end - offset;
        for part in original.newer.gaps(&range).into_iter().map(shifted) {
            // SAFETY: generated code has the source borrowed, and the new `Vec` is as long.
            unsafe {
                mirror.host.write(
                    part.start * element.size(),
                    std::slice::from_raw_parts(
                        source.cast::<T>().add(part.start).cast(),
                        part.len() * element.size(),
                    ),
                )
            };
        }
        let Ok(copy) = buffer.copy_of(original.bytes(&range)) else {
            original.copy_newer(offset, &mirror.host);
            return Some(vec);
        };
        original.valid.within(&range).for_each(|part| mirror.valid.add(shifted(part)));
        original.newer.within(&range).for_each(|part| mirror.newer.add(shifted(part)));
        (mirror.buffer, mirror.written_by, mirror.usage) =
            (Some(Arc::new(copy)), original.written_by, original.usage);
        table.insert(self.roots(&[Self::FRESH]), PLAIN_KEY, Arc::new(Mutex::new(mirror)));
        self.stir();
        Some(vec)
    }
}
