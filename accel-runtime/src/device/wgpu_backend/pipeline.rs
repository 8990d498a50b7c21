//! Makes a pipeline of a shader, with the help of the cache.

use wgpu::BufferBindingType::{self, Storage, Uniform};

use super::connection::Connection;
use super::float_controls::FloatControls;
use super::marks;
use super::source::Source;
use crate::device::cache::{Entry, Kind};
use crate::device::info::DeviceInfo;
use crate::device::switch::{self, Fault};
use crate::kernel::reason::Reason;

/// The bytes that wgpu keeps track of.
const MOST_IMMEDIATES: u32 = 256;

#[derive(Clone)]
pub(super) struct Compiled {
    pub raw: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub params_size: u64,
    /// Whether its parameters travel in the command buffer, and not in a buffer at binding 0.
    pub has_immediates: bool,
    pub has_status: bool,
    /// The mailbox's buffer, if it can deliver its totals there.
    pub mailbox: Option<wgpu::Buffer>,
}

/// What a shader binds, in order.
pub(super) struct Signature {
    pub params_size: u64,
    /// For each array.
    pub is_read_only: Vec<bool>,
    pub has_status: bool,
    pub mailbox: Option<wgpu::Buffer>,
}

#[derive(Clone, Copy)]
pub(super) struct Builder<'a> {
    pub device: &'a Connection,
    pub info: &'a DeviceInfo,
    pub float_controls: Option<FloatControls>,
}

impl Builder<'_> {
    /// Whether parameters of this size go in the command buffer, which spares new ones a transfer.
    pub fn takes_immediates(&self, size: u64) -> bool {
        self.float_controls.is_some()
            && self.device.raw.features().contains(wgpu::Features::IMMEDIATES)
            && size <= self.device.limits.max_immediate_size.min(MOST_IMMEDIATES).into()
    }

    /// Also gives the marked SPIR-V, if the adapter takes that.
    pub fn compile(
        &self,
        label: &str,
        source: Source<'_>,
        workgroup_size: u32,
        Signature { params_size, is_read_only, has_status, mailbox }: Signature,
    ) -> Result<(Compiled, Option<Vec<u32>>), Reason> {
        let has_immediates = self.takes_immediates(params_size);
        let source = if has_immediates { source.with_immediates()? } else { source };
        let storage = is_read_only
            .into_iter()
            .chain(has_status.then_some(false))
            .chain(mailbox.as_ref().map(|_| false));
        let bindings = [Uniform].into_iter().chain(storage.map(|read_only| Storage { read_only }));
        let bindings: Vec<_> = bindings.skip(has_immediates.into()).collect();
        let immediate_size = if has_immediates { params_size as u32 } else { 0 };
        let (raw, layout, module) =
            self.build(label, &source, workgroup_size, &bindings, immediate_size)?;
        Ok((Compiled { raw, layout, params_size, has_immediates, has_status, mailbox }, module))
    }

    /// A pipeline with the layout of one that has immediates, from an edited copy of its module.
    pub fn relink(
        &self,
        like: &Compiled,
        module: &[u32],
        workgroup_size: u32,
    ) -> Option<wgpu::ComputePipeline> {
        let link = |_: &wgpu::Device| {
            let module = self.load_spirv(module, workgroup_size);
            self.link("specialised", &module, &like.layout, like.params_size as u32, None)
        };
        self.device.attempt(link).ok()
    }

    pub fn build(
        &self,
        label: &str,
        source: &Source<'_>,
        workgroup_size: u32,
        bindings: &[BufferBindingType],
        immediate_size: u32,
    ) -> Result<(wgpu::ComputePipeline, wgpu::BindGroupLayout, Option<Vec<u32>>), Reason> {
        let entries: Vec<_> = bindings.iter().copied().zip(0..).map(layout_entry).collect();
        let can_keep = self.device.raw.features().contains(wgpu::Features::PIPELINE_CACHE);
        let is_spoilt = switch::get().injects(Fault::Miscompile);
        let entry =
            Entry::new(self.info, Kind::Pipeline, (&source.wgsl, immediate_size, is_spoilt))
                .filter(|_| can_keep);
        let attempt = self.device.attempt(|device| {
            let marked = self
                .float_controls
                .map(|controls| marks::marked_spirv(source, controls))
                .transpose()?;
            let module = match &marked {
                Some(words) => self.load_spirv(words, workgroup_size),
                None => self.load_wgsl(source),
            };
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries,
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
            let raw = self.link(label, &module, &layout, immediate_size, cache.as_ref());
            if let Some((entry, cache)) = entry.as_ref().zip(cache).filter(|_| stored.is_none()) {
                cache.get_data().iter().for_each(|data| entry.write(data));
            }
            Ok((raw, layout, marked))
        });
        attempt.map_err(Reason::Pipeline)?
    }

    fn link(
        &self,
        label: &str,
        module: &wgpu::ShaderModule,
        layout: &wgpu::BindGroupLayout,
        immediate_size: u32,
        cache: Option<&wgpu::PipelineCache>,
    ) -> wgpu::ComputePipeline {
        let device = &self.device.raw;
        let entry_point = if switch::get().strikes(Fault::Pipeline) { "missing" } else { "main" };
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(layout)],
            immediate_size,
        });
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: Some(&pipeline_layout),
            module,
            entry_point: Some(entry_point),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache,
        })
    }

    fn load_wgsl(&self, source: &Source<'_>) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.wgsl.clone());
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
        let checks = wgpu::ShaderRuntimeChecks::unchecked();
        // SAFETY: the caller of `launch` vouched that the shader stays inside its arrays, and
        // its loops end if the user's do. A probe has no loops, and one thread for each pair.
        unsafe { self.device.raw.create_shader_module_trusted(descriptor, checks) }
    }

    fn load_spirv(&self, words: &[u32], workgroup_size: u32) -> wgpu::ShaderModule {
        let entry = wgpu::PassthroughShaderEntryPoint {
            name: "main".into(),
            workgroup_size: (workgroup_size, 1, 1),
        };
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            entry_points: vec![entry].into(),
            spirv: Some(words.into()),
            ..Default::default()
        };
        // SAFETY: as above. naga validated the module, `check_limits` its features, and the marks
        // ask only for what the driver reports or is known to honour. A fixed parameter is one that each dispatch passes.
        unsafe { self.device.raw.create_shader_module_passthrough(descriptor) }
    }
}

#[cfg_attr(not(feature = "__test"), expect(unused_variables))]
pub(super) fn translate_if_asked(source: &Source<'_>) {
    #[cfg(feature = "__test")]
    if switch::get().translate {
        super::translate::assert_translates(source);
    }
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
