//! Compiles a kernel's shader, once. A failure is remembered too.

use std::sync::OnceLock;

use super::{Gpu, interface, marks, queue};
use crate::descriptor::{Access, Shader};
use crate::job::Job;
use crate::reason::Reason;
use crate::value::Type;

pub(crate) type PipelineCell = OnceLock<Result<Pipeline, Reason>>;

pub(crate) struct Pipeline {
    pub(super) raw: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) params_size: u64,
    pub(super) has_status: bool,
}

impl Gpu {
    pub(super) fn pipeline(&self, job: &Job, shader: &Shader) -> Result<&'static Pipeline, Reason> {
        job.state.pipeline.get_or_init(|| self.compile(job, shader)).as_ref().map_err(Reason::clone)
    }

    fn compile(&self, job: &Job, shader: &Shader) -> Result<Pipeline, Reason> {
        let params_size = interface::params_size(job.kernel, job.launch.extents().len());
        let entries = layout_entries(job, shader);
        self.check_limits(shader, entries.len() - 1, params_size)?;

        let attempt = self.device.attempt(|device| {
            let module = self.load(shader)?;
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries,
            });
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 0,
            });
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(job.function.name),
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            Ok(Pipeline { raw, layout, params_size, has_status: shader.has_status })
        });
        attempt.map_err(Reason::Pipeline)?
    }

    fn check_limits(
        &self,
        shader: &Shader,
        buffers: usize,
        params_size: u64,
    ) -> Result<(), Reason> {
        let limits = &self.device.limits;
        let threads =
            limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        if shader.needs_f64 && !self.info.has_f64 {
            Err(Reason::Missing(Type::F64))
        } else if shader.needs_int64 && !self.info.has_int64 {
            Err(Reason::Missing(Type::I64))
        } else if buffers > limits.max_storage_buffers_per_shader_stage as usize {
            Err(Reason::TooManyArrays)
        } else if params_size > limits.max_uniform_buffer_binding_size.min(queue::PARAMS_SIZE) {
            Err(Reason::TooManyScalars)
        } else if shader.workgroup_size > threads {
            Err(Reason::WorkgroupTooLarge)
        } else {
            Ok(())
        }
    }

    fn load(&self, shader: &Shader) -> Result<wgpu::ShaderModule, Reason> {
        let device = &self.device.raw;
        let Some(controls) = self.float_controls else {
            let source = wgpu::ShaderSource::Wgsl(shader.wgsl.into());
            let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
            let checks = wgpu::ShaderRuntimeChecks::unchecked();
            // SAFETY: the caller of `launch` vouched that the shader stays inside its arrays, and
            // its loops end if the user's do.
            return Ok(unsafe { device.create_shader_module_trusted(descriptor, checks) });
        };
        let entry = wgpu::PassthroughShaderEntryPoint {
            name: "main".into(),
            workgroup_size: (shader.workgroup_size, 1, 1),
        };
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            entry_points: vec![entry].into(),
            spirv: Some(marks::marked_spirv(shader.wgsl, controls)?.into()),
            ..Default::default()
        };
        // SAFETY: as above. naga validated the module, `check_limits` its features, and the marks
        // ask only for what the driver reports.
        Ok(unsafe { device.create_shader_module_passthrough(descriptor) })
    }
}

fn layout_entries(job: &Job, shader: &Shader) -> Vec<wgpu::BindGroupLayoutEntry> {
    use wgpu::BufferBindingType::{Storage, Uniform};

    let arrays = job.bound().map(|array| Storage { read_only: job.access(array) == Access::Read });
    let status = shader.has_status.then_some(Storage { read_only: false });
    let entry = |(ty, binding)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: ty == Uniform,
            min_binding_size: None,
        },
        count: None,
    };
    [Uniform].into_iter().chain(arrays).chain(status).zip(0..).map(entry).collect()
}
