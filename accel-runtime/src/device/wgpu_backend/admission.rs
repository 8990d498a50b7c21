//! Compiles a kernel's shader, if this adapter can run it and gets its operations right. This is the one
//! step in which a shader is adapted to what `driver_faults` and `probes` say of its driver.

use super::batches::PARAMS_SIZE;
use super::driver_faults::Workaround;
use super::gpu::WgpuDevice;
use super::mailbox::{Mailbox, delivery};
use super::pipeline::{self, Signature};
use super::self_test::{self, Subnormals};
use super::source::{Source, Text, on_deep_stack};
use super::specialised::Family;
use super::{bindings, flushes};
use crate::device::interface::Pipeline;
use crate::device::switch::{self, Fault};
use crate::kernel::descriptor::{Access, Shader};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::memory::value::Type;

pub(super) fn compile(
    gpu: &WgpuDevice,
    job: &Job,
    shader: &Shader,
    is_metered: bool,
) -> Result<Pipeline, Reason> {
    on_deep_stack(|| {
        let mut mailbox = mailbox_for(gpu, job, shader);
        let delivery = mailbox.map(|_| {
            delivery(job.kernel.reductions, shader.workgroup_size, arrays(job, shader) + 2)
        });
        let mut text = Text {
            shader,
            is_metered,
            is_trusted: gpu.is_trusted(),
            is_software: gpu.device.is_software,
            delivery,
        };
        let mut source = Source::parse(text.with(""))?;
        if !source.has_wide_atomics() {
            pipeline::translate_if_asked(&source);
        } else if !gpu.device.raw.features().contains(wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS) {
            return Err(Reason::Missing(Type::I64));
        }
        check_limits(gpu, job, shader, &source)?;
        let watches_flushes = self_test::run(gpu, &source)? == Subnormals::Flushed;
        let mut shader = *shader;
        if watches_flushes {
            // The watch reports after a delivery would have been made.
            (text.delivery, mailbox) = (None, None);
            source = flushes::watched(&text, arrays(job, &shader))?;
            shader.has_status = true;
            shader.needs_int64 |= shader.needs_f64;
            check_limits(gpu, job, &shader, &source)?;
        }
        if switch::get().strikes(Fault::Miscompile) {
            source.miscompile();
        }
        let signature = Signature {
            params_size: params_size(job, &shader),
            is_read_only: job
                .bound()
                .map(|array| job.access(array) == Access::Read)
                .chain((0..shader.scratch_buffers()).map(|_| false))
                .collect(),
            has_status: shader.has_status,
            mailbox: mailbox.map(|mailbox| mailbox.slots.clone()),
        };
        let (general, module) =
            gpu.builder().compile(job.function.name, source, shader.workgroup_size, signature)?;
        let has_canary = gpu.device.needs(Workaround::Canary) && shader.has_loops;
        Ok(Pipeline {
            raw: Box::new(Family::new(gpu, general, module, shader.workgroup_size)),
            has_canary,
            watches_flushes,
        })
    })
}

/// If the shader has totals, and room to deliver them.
fn mailbox_for<'a>(gpu: &'a WgpuDevice, job: &Job, shader: &Shader) -> Option<&'a Mailbox> {
    let has_room =
        arrays(job, shader) + 2 <= gpu.device.limits.max_storage_buffers_per_shader_stage as usize;
    let can_deliver = has_room && gpu.builder().takes_immediates(params_size(job, shader));
    (job.kernel.reductions > 0 && can_deliver)
        .then(|| gpu.mailbox.get(&gpu.builder(), &gpu.status))?
}

fn check_limits(
    gpu: &WgpuDevice,
    job: &Job,
    shader: &Shader,
    source: &Source<'_>,
) -> Result<(), Reason> {
    let buffers = arrays(job, shader) + usize::from(shader.has_status);
    let limits = &gpu.device.limits;
    let threads =
        limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    if shader.needs_f64 && !gpu.properties.info.has_f64 {
        Err(Reason::Missing(Type::F64))
    } else if shader.needs_int64 && !gpu.properties.info.has_int64 {
        Err(Reason::Missing(Type::I64))
    } else if shader.needs_subgroups
        && !gpu.device.raw.features().contains(wgpu::Features::SUBGROUP)
    {
        Err(Reason::NoSubgroups)
    } else if buffers > limits.max_storage_buffers_per_shader_stage as usize {
        Err(Reason::TooManyArrays)
    } else if params_size(job, shader) > limits.max_uniform_buffer_binding_size.min(PARAMS_SIZE) {
        Err(Reason::TooManyScalars)
    } else if shader.workgroup_size > threads
        || source.workgroup_memory() > limits.max_compute_workgroup_storage_size
    {
        Err(Reason::WorkgroupTooLarge)
    } else {
        Ok(())
    }
}

/// The buffers before the status.
fn arrays(job: &Job, shader: &Shader) -> usize {
    job.bound().len() + shader.scratch_buffers()
}

fn params_size(job: &Job, shader: &Shader) -> u64 {
    bindings::params_size(job.kernel, shader, job.launch.extents().len())
}
