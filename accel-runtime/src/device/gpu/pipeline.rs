//! Compiles a kernel's shader, once. A failure is remembered too.

use wgpu::BufferBindingType::{self, Storage, Uniform};

use super::cache::{Entry, Kind};
use super::self_test::Subnormals;
use super::source::Source;
use super::switch::{self, Fault};
use super::variants::Slot;
use super::{Gpu, flushes, interface, marks, queue};
use crate::kernel::descriptor::{Access, Shader};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::memory::value::Type;

pub(crate) struct Pipeline {
    pub(super) raw: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) params_size: u64,
    pub(super) has_status: bool,
    /// Whether it raises a flag where the adapter may have flushed a subnormal.
    pub(super) watches_flushes: bool,
}

/// A shader as this adapter is to run it.
struct Admitted {
    source: Source<'static>,
    shader: Shader,
    subnormals: Subnormals,
}

impl Gpu {
    /// Not to be called under the engine's lock, which the self-test takes.
    pub(super) fn pipeline(
        &self,
        job: &Job,
        shader: &Shader,
        slot: &'static Slot,
    ) -> Result<&'static Pipeline, Reason> {
        let cell = &slot.pipeline;
        let first_time = || match self.admit(job, shader) {
            // There may be room for the self-test next time.
            Err(Reason::OutOfMemory) => Err(Reason::OutOfMemory),
            admitted => Ok(cell.get_or_init(|| self.compile(job, &admitted?))),
        };
        let pipeline = cell.get().map_or_else(|| on_deep_stack(first_time), Ok)?;
        pipeline.as_ref().map_err(Reason::clone)
    }

    /// Reads the shader, if this adapter can run it and gets its operations right.
    fn admit(&self, job: &Job, shader: &Shader) -> Result<Admitted, Reason> {
        let mut wgsl = format!("{}\nconst is_metered = {};", shader.wgsl, self.is_metered(shader));
        if switch::get().strikes(Fault::Miscompile) {
            wgsl = wgsl.replace(" ^ ", " | ");
        }
        let mut source =
            Source::parse(if self.is_trusted() { marks::trusted(&wgsl) } else { wgsl.into() })?;
        translate_if_asked(&source);
        self.check_limits(job, shader, &source)?;
        let (subnormals, mut shader) = (self.self_test(&source)?, *shader);
        if subnormals == Subnormals::Flushed {
            source = flushes::watched(&source.wgsl, &shader, job.bound().len())?;
            shader.has_status = true;
            shader.needs_int64 |= shader.needs_f64;
            self.check_limits(job, &shader, &source)?;
        }
        Ok(Admitted { source, shader, subnormals })
    }

    fn compile(&self, job: &Job, admitted: &Admitted) -> Result<Pipeline, Reason> {
        let Admitted { source, shader, subnormals } = admitted;
        let bindings = bindings(job, shader);
        let (raw, layout) =
            self.build(job.function.name, source, shader.workgroup_size, &bindings)?;
        Ok(Pipeline {
            raw,
            layout,
            params_size: params_size(job),
            has_status: shader.has_status,
            watches_flushes: *subnormals == Subnormals::Flushed,
        })
    }

    pub(super) fn build(
        &self,
        label: &str,
        source: &Source<'_>,
        workgroup_size: u32,
        bindings: &[BufferBindingType],
    ) -> Result<(wgpu::ComputePipeline, wgpu::BindGroupLayout), Reason> {
        let entries: Vec<_> = bindings.iter().copied().zip(0..).map(layout_entry).collect();
        let entry_point = if switch::get().strikes(Fault::Pipeline) { "missing" } else { "main" };
        let can_keep = self.device.raw.features().contains(wgpu::Features::PIPELINE_CACHE);
        let entry = Entry::new(self.info, Kind::Pipeline, &source.wgsl).filter(|_| can_keep);
        let attempt = self.device.attempt(|device| {
            let module = self.load(source, workgroup_size)?;
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries,
            });
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 0,
            });
            let stored = entry.as_ref().and_then(Entry::read);
            let descriptor = wgpu::PipelineCacheDescriptor {
                label: None,
                data: stored.as_deref(),
                fallback: true,
            };
            // SAFETY: by its key and checksum, the data is what `get_data` gave on this adapter.
            let cache =
                entry.as_ref().map(|_| unsafe { device.create_pipeline_cache(&descriptor) });
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(label),
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: cache.as_ref(),
            });
            if let Some((entry, cache)) = entry.as_ref().zip(cache).filter(|_| stored.is_none()) {
                cache.get_data().iter().for_each(|data| entry.write(data));
            }
            Ok((raw, layout))
        });
        attempt.map_err(Reason::Pipeline)?
    }

    fn check_limits(&self, job: &Job, shader: &Shader, source: &Source<'_>) -> Result<(), Reason> {
        let buffers = bindings(job, shader).len() - 1;
        let limits = &self.device.limits;
        let threads =
            limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        if shader.needs_f64 && !self.info.has_f64 {
            Err(Reason::Missing(Type::F64))
        } else if shader.needs_int64 && !self.info.has_int64 {
            Err(Reason::Missing(Type::I64))
        } else if shader.needs_subgroups
            && !self.device.raw.features().contains(wgpu::Features::SUBGROUP)
        {
            Err(Reason::NoSubgroups)
        } else if buffers > limits.max_storage_buffers_per_shader_stage as usize {
            Err(Reason::TooManyArrays)
        } else if params_size(job) > limits.max_uniform_buffer_binding_size.min(queue::PARAMS_SIZE)
        {
            Err(Reason::TooManyScalars)
        } else if shader.workgroup_size > threads
            || source.workgroup_memory() > limits.max_compute_workgroup_storage_size
        {
            Err(Reason::WorkgroupTooLarge)
        } else {
            Ok(())
        }
    }

    fn load(&self, source: &Source<'_>, workgroup_size: u32) -> Result<wgpu::ShaderModule, Reason> {
        let device = &self.device.raw;
        let Some(controls) = self.float_controls else {
            let source = wgpu::ShaderSource::Wgsl(source.wgsl.clone());
            let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
            let checks = wgpu::ShaderRuntimeChecks::unchecked();
            // SAFETY: the caller of `launch` vouched that the shader stays inside its arrays, and
            // its loops end if the user's do. A probe has no loops, and one thread for each pair.
            return Ok(unsafe { device.create_shader_module_trusted(descriptor, checks) });
        };
        let entry = wgpu::PassthroughShaderEntryPoint {
            name: "main".into(),
            workgroup_size: (workgroup_size, 1, 1),
        };
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            entry_points: vec![entry].into(),
            spirv: Some(marks::marked_spirv(source, controls)?.into()),
            ..Default::default()
        };
        // SAFETY: as above. naga validated the module, `check_limits` its features, and the marks
        // ask only for what the driver reports or is known to honour.
        Ok(unsafe { device.create_shader_module_passthrough(descriptor) })
    }
}

/// naga recurses over nested branches, with about 45 KB a level in a debug build, and the caller's
/// stack may be small.
fn on_deep_stack<R: Send>(work: impl Fn() -> R + Sync) -> R {
    const STACK: usize = 32 << 20;
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("accel".to_owned()).stack_size(STACK);
        match builder.spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

#[cfg_attr(not(feature = "__test"), expect(unused_variables))]
pub(super) fn translate_if_asked(source: &Source<'_>) {
    #[cfg(feature = "__test")]
    if switch::get().translate {
        super::translate::assert_translates(source);
    }
}

fn params_size(job: &Job) -> u64 {
    interface::params_size(job.kernel, job.launch.extents().len())
}

fn bindings(job: &Job, shader: &Shader) -> Vec<BufferBindingType> {
    let arrays = job.bound().map(|array| Storage { read_only: job.access(array) == Access::Read });
    let status = shader.has_status.then_some(Storage { read_only: false });
    [Uniform].into_iter().chain(arrays).chain(status).collect()
}

fn layout_entry((ty, binding): (BufferBindingType, u32)) -> wgpu::BindGroupLayoutEntry {
    wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: ty == Uniform,
            min_binding_size: None,
        },
        count: None,
    }
}
