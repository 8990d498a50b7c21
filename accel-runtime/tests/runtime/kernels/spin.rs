//! `for v in values { for _ in 0..TRIPS { *v = *v * 5 + 1 } }`, wrapping.

use super::*;

/// More than old lavapipe makes.
const TRIPS: u32 = 100_000;

pub fn kernel() -> Kernel {
    let body = format!(
        "if thread >= p.threads {{ return; }}
        var value = values[thread]; var trip = p.zero;
        for (; trip < {TRIPS}u; trip++) {{ value = value * 5u + 1u; }}
        values[thread] = value;
        if p.canary == 2u {{
            var probe = p.zero;
            while probe < p.canary {{ probe++; }}
            if probe != 2u || trip != {TRIPS}u {{ status[0] = 1u; }}
        }}"
    );
    let declarations = "@group(0) @binding(1) var<storage, read_write> values: array<u32>;
        @group(0) @binding(2) var<storage, read_write> status: array<u32>;";
    let shader = shader("start start_high extent values", declarations, &body);
    let cpu = |task: &Task<'_>, _: &mut [u64]| {
        indices(task, 0).for_each(|i| *element(task, 0, i) = plain(read(task, 0, i)));
        true
    };
    let arrays = &[ArrayParam { name: "values", element: Type::U32, access: Access::Write }];
    over_first_array(arrays, variant(cpu, Shader { has_loops: true, ..shader }))
}

pub fn plain(value: u32) -> u32 {
    (0..TRIPS).fold(value, |value, _| value.wrapping_mul(5).wrapping_add(1))
}
