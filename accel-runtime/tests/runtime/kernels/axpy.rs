//! `for i in 0..n { y[i] += a * x[i] }`, wrapping, four items a thread.

use super::*;
use crate::support::launch_work;

pub fn kernel() -> Kernel {
    let arrays = &[
        ArrayParam { name: "x", element: Type::U32, access: Access::Read },
        ArrayParam { name: "y", element: Type::U32, access: Access::Write },
    ];
    let status = "@group(0) @binding(3) var<storage, read_write> status: array<u32>;";
    let check = "if i >= p.x || i >= p.y { status[0] = 1u; return; }";
    Kernel {
        scalars: &[
            ScalarParam { name: "n", ty: Type::Usize },
            ScalarParam { name: "a", ty: Type::U32 },
        ],
        prove: |scalars, lengths, launch| {
            launch.dimension(count(0), count(scalars[0]), false);
            let i = Interval::index(count(0), count(scalars[0]), false);
            lengths.iter().for_each(|&length| launch.assume(i.less(count(length as u64))));
        },
        checked: Variant { can_fault: true, kept: &[1], ..variant(cpu, wgsl(status, check)) },
        ..over_first_array(arrays, variant(cpu, wgsl("", "")))
    }
}

fn wgsl(status: &str, check: &str) -> Shader {
    let declarations = format!(
        "@group(0) @binding(1) var<storage, read> x: array<u32>;
        @group(0) @binding(2) var<storage, read_write> y: array<u32>; {status}"
    );
    let body = format!(
        "for (var i = thread * 4u; i < min(thread * 4u + 4u, p.extent); i++) {{
            {check} y[i] += p.a * x[i];
        }}"
    );
    let params = "start start_high extent x y n n_high a a_high";
    Shader { items_per_thread: 4, ..shader(params, &declarations, &body) }
}

fn cpu(task: &Task<'_>, _: &mut [u64]) -> bool {
    indices(task, 0).all(|i| {
        let inside = task.lengths.iter().all(|&length| i < length);
        if inside {
            let y = element::<u32>(task, 1, i);
            *y = y.wrapping_add(read::<u32>(task, 0, i).wrapping_mul(task.scalars[1] as u32));
        }
        inside
    })
}

pub fn run(function: &'static Function, n: usize, a: u32, x: &mut Hold, y: &mut Hold) -> bool {
    let scalars = &mut [Value::of(&n), Value::of(&a)];
    launch_work(function, 6.0 * n as f32, scalars, &mut [x.held(), y.held()])
}

/// A whole call, over all of `y`.
pub fn call(function: &'static Function, a: u32, x: &[u32], y: &mut [u32]) -> bool {
    run(function, y.len(), a, &mut Mirror::new().attach(x), &mut Mirror::new().attach_mut(y))
}

/// `factor * i` for each index, which is what these kernels keep making.
pub fn multiples(length: usize, factor: u32) -> Vec<u32> {
    (0..length as u32).map(|i| i.wrapping_mul(factor)).collect()
}
