//! `for &b in bytes { total += b as i32; tenths += b as f32 * 0.1 }`, with overflow checks.

use super::*;
use crate::support::launch;

pub fn kernel() -> Kernel {
    let shader = shader(
        "start start_high extent bytes total total_high tenths tenths_high",
        "@group(0) @binding(1) var<storage, read> bytes: array<u32>;
        @group(0) @binding(2) var<storage, read_write> status: array<u32>;",
        "if lane > 0u || group >= p.groups { return; }
        var total = 0u; var tenths = 0f; var place = 2u;
        if p.phase == 0u {
            for (var tile = group; tile < p.tiles; tile += p.groups) {
                for (var i = tile * 64u; i < min(tile * 64u + 64u, p.extent); i++) {
                    let byte = extractBits(bytes[i / 4u], i % 4u * 8u, 8u);
                    total += byte; tenths += f32(byte) * 0.1;
                }
            }
            place = 64u + group * 4u;
        } else {
            for (var g = 0u; g < p.groups; g++) {
                total += status[64u + g * 4u]; tenths += bitcast<f32>(status[66u + g * 4u]);
            }
        }
        status[place] = total; status[place + 2u] = bitcast<u32>(tenths);",
    );
    let arrays = &[ArrayParam { name: "bytes", element: Type::U8, access: Access::Read }];
    Kernel {
        scalars: &[
            ScalarParam { name: "total", ty: Type::I32 },
            ScalarParam { name: "tenths", ty: Type::F32 },
        ],
        reductions: 2,
        combine: |totals, next| assert!(add(totals, next)),
        finish: add,
        ..over_first_array(arrays, Variant { can_fault: true, ..variant(cpu, shader) })
    }
}

fn add(sums: &mut [u64], next: &[u64]) -> bool {
    let (total, overflowed) = (sums[0] as i32).overflowing_add(next[0] as i32);
    let tenths = f32::from_bits(sums[1] as u32) + f32::from_bits(next[1] as u32);
    sums.copy_from_slice(&[total as u64, tenths.to_bits().into()]);
    !overflowed
}

fn cpu(task: &Task<'_>, partial: &mut [u64]) -> bool {
    partial.fill(0);
    let mut bytes = indices(task, 0).map(|i| read::<u8>(task, 0, i));
    bytes.all(|byte| add(partial, &[byte.into(), (f32::from(byte) * 0.1).to_bits().into()]))
}

pub fn call(function: &'static Function, mut total: i32, bytes: &[u8]) -> Option<(i32, f32)> {
    let mut tenths = 0f32;
    let mut scalars = [Value::of(&total), Value::of(&tenths)];
    let ran = launch(function, &mut scalars, &mut [Mirror::new().attach(bytes).held()]);
    scalars[0].store(&mut total);
    scalars[1].store(&mut tenths);
    ran.then_some((total, tenths))
}
