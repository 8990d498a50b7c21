//! Expressions that drivers rewrite in plain WGSL, on groups of four floats.

use super::*;

/// `expressions` in WGSL, with a CPU body that faults so that it cannot stand in for the GPU.
pub fn kernel(element: Type) -> Kernel {
    let shader = shader(
        "start start_high extent values",
        &format!("@group(0) @binding(1) var<storage, read_write> v: array<{element}>;"),
        "if thread >= p.threads || thread % 4u != 0u { return; }
        let a = v[thread]; let b = v[thread + 1u];
        v[thread] = ((a + b) - a) - b;
        v[thread + 1u] = a * a - b;
        v[thread + 2u] = a - a;
        v[thread + 3u] = select(a, a / a, a == 0.0);",
    );
    let arrays = vec![ArrayParam { name: "v", element, access: Access::Write }];
    over_first_array(arrays.leak(), variant(|_, _| false, shader))
}

#[expect(clippy::eq_op, reason = "these are the expressions under test")]
pub fn expressions<T>([a, b, ..]: [T; 4]) -> [T; 4]
where
    T: Copy + Default + PartialEq,
    T: std::ops::Add<Output = T> + std::ops::Sub<Output = T>,
    T: std::ops::Mul<Output = T> + std::ops::Div<Output = T>,
{
    [((a + b) - a) - b, a * a - b, a - a, if a == T::default() { a / a } else { a }]
}
