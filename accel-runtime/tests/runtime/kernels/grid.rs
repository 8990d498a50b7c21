//! `for y in 0..h { for x in 0..w { out[y * stride + x] = (y ^ x) as u32 } }`

use super::*;
use crate::support::launch;

pub fn kernel() -> Kernel {
    let shader = shader(
        "y0 y0_high rows x0 x0_high columns out h h_high w w_high stride stride_high",
        "@group(0) @binding(1) var<storage, read_write> out: array<u32>;",
        "let y = thread / p.columns; let x = thread % p.columns;
        if thread < p.threads { out[y * p.stride + x] = y ^ x; }",
    );
    let arrays = &[ArrayParam { name: "out", element: Type::U32, access: Access::Write }];
    Kernel {
        scalars: &[
            ScalarParam { name: "h", ty: Type::Usize },
            ScalarParam { name: "w", ty: Type::Usize },
            ScalarParam { name: "stride", ty: Type::Usize },
        ],
        prove,
        ..over_first_array(arrays, variant(cpu, shader))
    }
}

fn prove(scalars: &[u64], lengths: &[usize], launch: &mut Launch) {
    let [h, w, stride] = [0, 1, 2].map(|index| count(scalars[index]));
    let (zero, one, length) = (count(0), count(1), count(lengths[0] as u64));
    launch.dimension(zero, h, false);
    launch.dimension(zero, w, false);
    let (y, x) = (Interval::index(zero, h, false), Interval::index(zero, w, false));
    let index = y.times(stride, Type::Usize).plus(x, Type::Usize);
    launch.require(index.less(length), "an index may be out of bounds");
    let terms = [
        Term { first: stride, second: stride, range: y, role: Role::Differs },
        Term { first: one, second: one, range: x, role: Role::Free },
    ];
    launch.require(disjoint(zero, zero, &terms), "the rows overlap");
    launch.overwrites(0, covers(length, zero, &[(stride, y), (one, x)]));
}

fn cpu(task: &Task<'_>, _: &mut [u64]) -> bool {
    for y in indices(task, 0) {
        for x in indices(task, 1) {
            *element(task, 0, y * task.scalars[2] as usize + x) = (y ^ x) as u32;
        }
    }
    true
}

pub fn run(function: &'static Function, shape: [usize; 3], out: &mut Hold) -> bool {
    launch(function, &mut shape.map(|size| Value::of(&size)), &mut [out.held()])
}

pub fn plain([h, w, stride]: [usize; 3], mut out: Vec<u32>) -> Vec<u32> {
    for (y, x) in (0..h).flat_map(|y| (0..w).map(move |x| (y, x))) {
        out[y * stride + x] = (y ^ x) as u32;
    }
    out
}
