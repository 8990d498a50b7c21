//! Kernels as the compiler would describe them.

pub mod axpy;
pub mod floats;
pub mod grid;
pub mod spin;
pub mod sum;

use accel_runtime::generated::*;

const WORKGROUP: u32 = 64;

/// Wraps `body` in an entry point that defines `group`, `lane` and `thread`.
fn shader(params: &str, declarations: &str, body: &str) -> Shader {
    let names = format!("phase zero canary groups threads tiles {params}");
    let fields: String = names.split(' ').map(|name| format!("{name}: u32, ")).collect();
    let needs_f64 = declarations.contains("f64");
    let enable = if needs_f64 { "enable wgpu_f64;" } else { "" };
    let wgsl = format!(
        "{enable}
        struct Params {{ {fields} }}
        @group(0) @binding(0) var<uniform> p: Params;
        {declarations}
        @compute @workgroup_size({WORKGROUP})
        fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
                @builtin(local_invocation_index) lane: u32) {{
            let group = id.y * grid.x + id.x;
            let thread = group * {WORKGROUP}u + lane;
            {body}
        }}"
    );
    Shader {
        wgsl: wgsl.leak(),
        needs_f64,
        needs_int64: false,
        has_loops: false,
        has_status: declarations.contains("status"),
        workgroup_size: WORKGROUP,
        items_per_thread: 1,
        blocked_dimension: 0,
    }
}

fn variant(cpu: unsafe fn(&Task<'_>, &mut [u64]) -> bool, shader: Shader) -> Variant {
    Variant { can_fault: false, kept: &[], cpu, gpu: Ok(shader) }
}

/// A kernel with no scalars that visits each element of its first array.
fn over_first_array(arrays: &'static [ArrayParam], variant: Variant) -> Kernel {
    Kernel {
        sources: &[Source { file: "src\\loops.rs", first_line: 6, last_line: 12 }],
        scalars: &[],
        arrays,
        reductions: 0,
        prove: |_, lengths, launch| launch.dimension(count(0), count(lengths[0] as u64), false),
        combine: |_, _| {},
        finish: |_, _| true,
        proved: variant,
        checked: variant,
        state: KernelState::new(),
    }
}

fn count(value: u64) -> Interval {
    Interval::from_bits(value, Type::Usize)
}

fn indices(task: &Task<'_>, dimension: usize) -> std::ops::Range<usize> {
    let start = task.starts[dimension] as usize;
    start..start + task.extents[dimension] as usize
}

/// Checks the index, unlike generated code, so that a bad task fails a test and nothing else.
#[expect(clippy::mut_from_ref, reason = "tasks touch different elements")]
fn element<'a, T>(task: &'a Task<'_>, array: usize, index: usize) -> &'a mut T {
    assert!(index < task.lengths[array]);
    // SAFETY: the index is in bounds, and callers name the declared type of a written array.
    unsafe { &mut *task.arrays[array].cast::<T>().add(index) }
}

fn read<T: Copy>(task: &Task<'_>, array: usize, index: usize) -> T {
    assert!(index < task.lengths[array]);
    // SAFETY: the index is in bounds, and callers name the array's declared type.
    unsafe { task.arrays[array].cast::<T>().add(index).read() }
}
