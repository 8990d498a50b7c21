//! Copies large buffers with a shader. A copy command would end the batch, and NVIDIA's moves a fraction as much
//! in the same time.

use std::sync::{Mutex, OnceLock};

use super::batches::{Batches, Command};
use super::pipeline::{Builder, Compiled, Signature};
use super::pool::Pool;
use super::source::Source;
use crate::support::lock;

/// In bytes. A shorter copy is not worth compiling the shader.
const SHORTEST: u64 = 1 << 20;
const THREADS: u32 = 256;
const WORDS_OF_A_THREAD: u32 = 8;
const GROUPS_IN_A_ROW: u32 = 1 << 15;

fn wgsl() -> String {
    let each = |line: &dyn Fn(u32) -> String| (0..WORDS_OF_A_THREAD).map(line).collect::<String>();
    let loads = each(&|n| {
        format!(
            "let word{n} = source[params.first + min(at + {}u, params.count - 1u)];",
            n * THREADS
        )
    });
    let stores = each(&|n| {
        format!("if at + {0}u < params.count {{ copy[at + {0}u] = word{n}; }}", n * THREADS)
    });
    format!(
        "struct Params {{ first: u32, count: u32, unused: vec2<u32> }}
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage, read> source: array<u32>;
        @group(0) @binding(2) var<storage, read_write> copy: array<u32>;
        @compute @workgroup_size({THREADS})
        fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
            @builtin(local_invocation_index) lane: u32) {{
            let at = (group.y * groups.x + group.x) * {}u + lane;
            {loads} {stores}
        }}",
        THREADS * WORDS_OF_A_THREAD
    )
}

/// Made at the first long copy.
#[derive(Default)]
pub(super) struct Copier(OnceLock<Option<Compiled>>);

/// So many bytes from an offset of one buffer to one of another. All are multiples of 4.
pub(super) struct Transfer<'a> {
    pub from: &'a wgpu::Buffer,
    pub offset: u64,
    pub to: &'a wgpu::Buffer,
    pub at: u64,
    pub size: u64,
}

impl Copier {
    /// `None` where a copy command is to be used.
    pub fn command(
        &'static self,
        builder: &Builder<'_>,
        (pool, queue): (&Mutex<Pool>, &Batches),
        &Transfer { from, offset, to, at, size }: &Transfer<'_>,
    ) -> Option<Command> {
        let (device, end) = (builder.device, offset + size);
        let most = device.limits.max_storage_buffer_binding_size.min(u32::MAX.into());
        (size >= SHORTEST && end <= most && from != to && at == 0).then_some(())?;
        let pipeline = self.0.get_or_init(|| compile(builder)).as_ref()?;
        let arrays = [(from.clone(), end), (to.clone(), size)];
        let bind_group =
            lock(pool).bind_group(device, pipeline, [&queue.params_buffer; 2], &arrays);
        let [first, count] = [offset, size].map(|bytes| (bytes / 4) as u32);
        let groups = count.div_ceil(THREADS * WORDS_OF_A_THREAD);
        let rows = groups.div_ceil(GROUPS_IN_A_ROW);
        let (params, grid) = (vec![first, count, 0, 0], [groups.div_ceil(rows), rows]);
        Some(Command { pipeline, bind_group, params, grid, subject: None })
    }
}

fn compile(builder: &Builder<'_>) -> Option<Compiled> {
    let is_read_only = vec![true, false];
    let signature = Signature { params_size: 16, is_read_only, has_status: false, mailbox: None };
    Some(builder.compile("copier", Source::parse(wgsl()).ok()?, THREADS, signature).ok()?.0)
}
