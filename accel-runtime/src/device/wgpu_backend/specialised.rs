//! Compiles a busy shader again with its sizes as constants.
//!
//! The driver can then divide by multiplying, unroll loops and drop the tests of a round's end. Only integers
//! are fixed, so the bits stay the same.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use super::bindings::{self, Phase};
use super::gpu::WgpuDevice;
use super::hashing::{QuickMap, hash};
use super::pipeline::Compiled;
use super::spirv;
use crate::device::interface::Dispatch;
use crate::device::switch;
use crate::support::{background, lock};

/// The seconds that dispatches of one shape run first.
const PATIENCE: f32 = 0.03;
/// A fast GPU's operations a second.
const RATE: f32 = 4e12;
/// In operations. A shorter dispatch takes as long as the host needs to queue it.
const LEAST_WORK: f32 = 1e7;
/// For one shader.
const MOST_SHAPES: usize = 64;
const MOST_COPIES: usize = 16;

/// A pipeline, and the copies that have been made of it.
pub(super) struct Family {
    pub general: Compiled,
    /// Absent unless it may have copies.
    module: Option<Arc<[u32]>>,
    workgroup_size: u32,
    shapes: Mutex<Shapes>,
}

#[derive(Default)]
struct Shapes {
    all: QuickMap<u64, Shape>,
    copies: usize,
}

/// The dispatches with one grid.
struct Shape {
    /// The parameters that may be fixed, and have been the same in all of them.
    steady: Vec<Option<u32>>,
    seconds: f32,
    /// Set once a copy for these has been asked for.
    copy: Option<Arc<OnceLock<Option<&'static Compiled>>>>,
}

impl Family {
    pub fn new(
        gpu: &WgpuDevice,
        general: Compiled,
        module: Option<Vec<u32>>,
        threads: u32,
    ) -> Self {
        // Other drivers have not been tried.
        let may_copy = general.has_immediates && switch::get().specialises(gpu.is_trusted());
        let module = module.filter(|_| may_copy).map(Arc::from);
        Self { general, module, workgroup_size: threads, shapes: Mutex::default() }
    }

    /// The pipeline for the phase at this position among a dispatch's.
    pub fn member(
        &'static self,
        gpu: &'static WgpuDevice,
        dispatch: &Dispatch<'_>,
        position: usize,
        phase: &Phase,
    ) -> &'static Compiled {
        let is_eager = switch::get().specialises_at_once;
        let is_long = dispatch.job.work >= LEAST_WORK && phase.grid != [1, 1];
        // A trial compares shaders of which only one could have a copy.
        let is_wanted = (is_long || is_eager) && !dispatch.is_sample && !dispatch.is_trial;
        let Some(module) = self.module.as_ref().filter(|_| is_wanted) else { return &self.general };

        let Shapes { all, copies } = &mut *lock(&self.shapes);
        if all.len() == MOST_SHAPES {
            all.retain(|_, shape| shape.copy.is_some());
        }
        let key = hash((position, phase.grid, dispatch.piece.extents()));
        let shape = all.entry(key).or_insert_with(|| Shape {
            steady: bindings::sizes(dispatch, &phase.params),
            seconds: 0.0,
            copy: None,
        });
        shape.note(&phase.params, dispatch.job.work / RATE);
        if shape.copy.is_none() && *copies < MOST_COPIES && (is_eager || shape.seconds > PATIENCE) {
            let slot = Arc::new(OnceLock::new());
            let (own, module, steady) =
                (Arc::clone(&slot), Arc::clone(module), shape.steady.clone());
            let compile = move || _ = own.set(self.copy(gpu, &module, &steady));
            if is_eager {
                compile();
            } else if !background::start(compile) {
                shape.seconds = 0.9 * PATIENCE;
                return &self.general;
            }
            (shape.copy, *copies) = (Some(slot), *copies + 1);
        }
        let copy = shape.copy.as_ref().and_then(|slot| *slot.get()?);
        if copy.is_some() && position == 0 {
            dispatch.job.kernel.state.specialised_runs.fetch_add(1, Relaxed);
        }
        copy.unwrap_or(&self.general)
    }

    /// It has the same layout, and so takes the same bind groups.
    fn copy(
        &self,
        gpu: &WgpuDevice,
        module: &[u32],
        steady: &[Option<u32>],
    ) -> Option<&'static Compiled> {
        let module = spirv::with_fixed_parameters(module, steady);
        let raw = gpu.builder().relink(&self.general, module, self.workgroup_size)?;
        Some(Box::leak(Box::new(Compiled { raw, ..self.general.clone() })))
    }
}

impl Shape {
    /// A parameter that differs is never fixed again, and any copy that has it is given up.
    fn note(&mut self, params: &[u32], seconds: f32) {
        for (steady, &word) in self.steady.iter_mut().zip(params) {
            if steady.take_if(|known| *known != word).is_some() {
                (self.seconds, self.copy) = (0.0, None);
            }
        }
        self.seconds += seconds;
    }
}
