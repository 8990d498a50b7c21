//! New `Vec`s whose contents the device can make for itself.

use std::sync::{Arc, Mutex};

use super::{Frame, PLAIN_KEY, Place, Twin};
use crate::attention::{self, Audience};
use crate::layout::{Items, Scalars, filled};
use crate::lock;
use crate::settings::{self, Target};
use crate::value::{Type, Value};

/// A smaller one is uploaded in no more time than it takes to note it.
const SMALLEST_NOTED: usize = 64 << 10;

fn scalars<T>(vec: &mut [T]) -> Option<Scalars> {
    Some(Scalars { element: Type::of::<T>()?, placement: Items::unique(vec).column().placement })
}

impl Frame {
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
            vec.first().map(|first| Value::of(first).bits()).filter(|_| crate::gpu::may_be_used());
        let Some((filling, host)) = filling.zip(scalars(vec)) else { return };
        let mut twin = Twin { filling, ..Twin::new(host) };
        twin.uniform.add(0..vec.len());
        self.store().insert(self.owners(&[Self::FRESH]), PLAIN_KEY, Arc::new(Mutex::new(twin)));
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
        let (owners, mut store, length) = (self.owners(places), self.store(), source.len());
        let Some(element) = Type::of::<T>() else {
            store.lend(|entry| entry.belongs_to(&owners));
            return None;
        };
        let placement =
            crate::layout::Placement::packed(source.cast_mut().cast(), length, element.size());
        let (original, offset) =
            store.link(&owners, PLAIN_KEY, &Scalars { placement, element }, false, false)?;
        let (original, range) = (lock(&original), offset..offset + length);
        let buffer = original.buffer.as_ref()?;
        let mut vec = filled(length, || Value::from_bits(0)).expect("accel: no memory for a copy");
        let mut twin = Twin::new(scalars(&mut vec)?);
        let shifted = |part: std::ops::Range<usize>| part.start - offset..part.end - offset;
        for part in original.newer.gaps(&range).into_iter().map(shifted) {
            // SAFETY: generated code has the source borrowed, and the new `Vec` is as long.
            unsafe {
                twin.host.write(
                    part.start * element.size(),
                    std::slice::from_raw_parts(
                        source.cast::<T>().add(part.start).cast(),
                        part.len() * element.size(),
                    ),
                )
            };
        }
        let Ok(copy) = buffer.copy_of(original.bytes(&range)) else {
            original.copy_newer(offset, &twin.host);
            return Some(vec);
        };
        original.valid.within(&range).for_each(|part| twin.valid.add(shifted(part)));
        original.newer.within(&range).for_each(|part| twin.newer.add(shifted(part)));
        (twin.buffer, twin.written_by, twin.record) =
            (Some(Arc::new(copy)), original.written_by, original.record);
        store.insert(self.owners(&[Self::FRESH]), PLAIN_KEY, Arc::new(Mutex::new(twin)));
        self.stir();
        Some(vec)
    }
}
