//! Decides which Rust functions a kernel gets for rayon, and what shape their loops have.
//!
//! Each function, and each copy of one for another instruction set, costs the user build time. So a
//! kernel gets only those that can be faster than another.

mod items;
mod jam;
mod meter;
mod sharing;
mod split_sums;
mod strides;
mod triangles;
mod vectors;

use super::context::Context;
use super::gpu::loops_run_in_full;
use crate::analysis::numbers::never_nan;
use crate::analysis::work::{Term, Work};
use crate::ir::prelude::*;
use items::Items;
use jam::Jammed;
use std::collections::BTreeMap;

/// In operations. A launch that is always this small takes longer to start than to run.
const LITTLE_WORK: f64 = 4000.0;

pub fn run(kernel: &mut Kernel, cx: &Context) {
    match &mut kernel.program {
        Some(program) => stages(&mut program.steps, true),
        None => by_strides(kernel, |kernel| tune(kernel, cx)),
    }
}

fn stages(steps: &mut [Step], may_be_on_rayon: bool) {
    for step in steps {
        match step {
            Step::Run(stage, place) if may_be_on_rayon || *place == Place::Host => {
                by_strides(stage, |stage| stage.schedule.cpu = for_stage(stage))
            }
            // Only the check of a shader's first launch runs it, on a sample.
            Step::Run(stage, _) => stage.schedule.cpu = only(stage, interpreted),
            Step::Inspect(own) => stages_mut(&mut own.steps)
                .into_iter()
                .for_each(|stage| stage.schedule.cpu = only(stage, task)),
            Step::ByTarget { gpu, cpu } => {
                stages(gpu, false);
                stages(cpu, may_be_on_rayon);
            }
            _ => step.blocks_mut().into_iter().for_each(|inner| stages(inner, may_be_on_rayon)),
        }
    }
}

/// Has `schedule` work on the kernel with strides in its indices, if it needs any.
fn by_strides(kernel: &mut Kernel, schedule: impl FnOnce(&mut Kernel)) {
    let Some((mut strided, strides)) = strides::rewritten(kernel) else { return schedule(kernel) };
    schedule(&mut strided);
    let mut cpu = strided.schedule.cpu;
    let strips = cpu.strips.iter_mut().map(|it| &mut it.task);
    cpu.fast.iter_mut().chain(strips).for_each(|task| strides.tell(&mut task.body));
    kernel.launch = strided.launch;
    kernel.schedule.cpu = CpuCode { checked: checked(kernel), ..cpu };
}

fn code(body: TaskBody, vectors: Vectors) -> TaskCode {
    TaskCode {
        body,
        vectors,
        is_interpreted: false,
        charges: BTreeMap::new(),
        split_sums: BTreeMap::new(),
    }
}

/// The variant as it stands.
fn task(kernel: &Kernel, variant: &Variant) -> TaskCode {
    let nest = Nest { body: variant.body.clone(), ..kernel.nest.clone() };
    let body = TaskBody { nest, ..TaskBody::default() };
    TaskCode { charges: meter::charges(kernel, variant), ..code(body, Vectors::Baseline) }
}

/// For code that hardly runs, unless the interpreter lacks what it needs.
fn interpreted(kernel: &Kernel, variant: &Variant) -> TaskCode {
    let own = task(kernel, variant);
    let has_addresses = kernel.nest.host_arrays().all(|array| !kernel.captures.is_coded(array));
    TaskCode { is_interpreted: has_addresses && own.charges.is_empty(), ..own }
}

/// It is not worth compiling if it runs only on the way to a panic.
fn checked(kernel: &Kernel) -> Option<TaskCode> {
    let is_doomed = kernel.launch.vital == kernel.launch.assumed.len();
    let variant = kernel.checked.as_ref()?;
    Some(if is_doomed { interpreted(kernel, variant) } else { task(kernel, variant) })
}

/// With a function for the checked variant, unless they differ only in the integers that the GPU narrows.
fn both(kernel: &Kernel, mut fast: TaskCode) -> CpuCode {
    if !matches!(Work::of(kernel).operations, Term::Real(work) if work < LITTLE_WORK) {
        fast.vectors = vectors::widest_that_gains(&fast.body.nest, &fast.split_sums);
    }
    let checked = checked(kernel)
        .filter(|own| own.body.nest.body != kernel.fast.body || own.charges != fast.charges);
    CpuCode { fast: Some(fast), checked, ..CpuCode::default() }
}

/// The fast variant, and its items if it has anything to transform.
fn plain(kernel: &Kernel) -> (TaskCode, Option<Items>) {
    let mut fast = task(kernel, &kernel.fast);
    let chain = items::chain(kernel, &kernel.fast.body).unwrap_or_default();
    let Some((_, last)) = chain.last() else { return (fast, None) };
    let (is_interchanged, has_loop) = (chain.len() > kernel.dimensions.len(), last.body.has_loop());
    fast.body.lanes = (is_interchanged && !has_loop).then_some(kernel.dimensions.len() - 1);
    let may_gain = fast.charges.is_empty() && (is_interchanged || has_loop);
    (fast, may_gain.then(|| Items::of(kernel, &[])).flatten())
}

/// A program rests on the order of its stages' sums, and has many stages to build.
fn for_stage(stage: &Kernel) -> CpuCode {
    let (mut fast, items) = plain(stage);
    if let Some(body) = items.and_then(|items| jam::in_rows(&items, stage)) {
        fast.body = body;
    }
    let is_product = stage.schedule.contraction.as_ref().is_some_and(|found| found.is_product());
    CpuCode {
        blocking: blocking(stage).filter(|_| is_product && !stage.skips_rows()),
        ..both(stage, fast)
    }
}

fn tune(kernel: &mut Kernel, cx: &Context) {
    let (mut fast, items) = plain(kernel);
    let is_tiled = kernel.schedule.contraction.is_some() && fast.charges.is_empty();
    if let Some(body) = is_tiled.then(|| triangles::clip(kernel)).flatten() {
        kernel.schedule.cpu =
            CpuCode { blocking: blocking(kernel), ..both(kernel, TaskCode { body, ..fast }) };
        return;
    }
    let shared = items.as_ref().and_then(|items| sharing::share(items, cx));
    let in_rows = shared.as_ref().or(items.as_ref()).and_then(|items| jam::in_rows(items, kernel));
    if let Some(body) = in_rows.or(shared.filter(|it| !it.is_interchanged).map(|it| it.body)) {
        fast.body = body;
    }
    fast.split_sums = split_sums::find(kernel, &fast.body.nest, cx);
    if kernel.skips_rows() {
        // Narrower strips would make the test again and again, and be slower than the loop as written.
        kernel.schedule.cpu = both(kernel, fast);
        return;
    }
    let mut cpu = CpuCode { blocking: blocking(kernel), ..both(kernel, fast) };
    if let Some(fast) =
        cpu.fast.as_mut().filter(|it| it.charges.is_empty() && cpu.blocking.is_none())
    {
        cpu.strips = strips(kernel, items, fast);
    }
    kernel.schedule.cpu = cpu;
}

fn strips(kernel: &mut Kernel, mut items: Option<Items>, fast: &mut TaskCode) -> Option<Strips> {
    let (nest, chain) = (&kernel.nest, items::chain(kernel, &kernel.fast.body)?);
    require(items.is_some() || chain.last()?.1.body.has_loop() || jam::may_have_edges(kernel))?;
    let is_in_order = fast.split_sums.is_empty() && fast.body.lanes.is_none();
    let jam = |items: &Items| {
        let in_chains = || Some((jam::in_chains(items, kernel)?, fast.vectors.min(Vectors::Avx2)));
        let in_registers = jam::in_registers(items, kernel).map(|found| (found, Vectors::Avx512));
        in_registers.or_else(|| is_in_order.then(in_chains)?)
    };
    // The fewer loops are taken to be whole, the more launches are regular.
    let is_dimension = |each: &&For| kernel.dimension_of(each.label).is_some();
    let ragged = || nest.loops().filter(|each| !nest.is_uniform(each.range.end));
    let mut choices = vec![
        ragged().filter(is_dimension).map(|each| each.label).collect::<Vec<_>>(),
        ragged()
            .filter(|it| is_dimension(it) || nest.is_usually_whole(it.range.end))
            .map(|it| it.label)
            .collect(),
    ];
    choices.dedup();
    let attempt =
        |whole: Vec<_>| Some((jam(&items.take().or_else(|| Items::of(kernel, &whole))?)?, whole));
    let ((Jammed { body, across, down, widths, sides }, vectors), whole) =
        choices.into_iter().find_map(attempt)?;
    let Kernel { nest, dimensions, launch, .. } = kernel;
    let conditions =
        loops_run_in_full(nest, dimensions, launch, |each| whole.contains(&each.label));
    launch.regular.extend(conditions);
    launch.regular.sort();
    launch.regular.dedup();
    // It is left with launches too narrow for vectors.
    fast.vectors = Vectors::Baseline;
    Some(Strips {
        task: code(body, vectors),
        across,
        down,
        widths,
        sides,
        needs_regular_launch: !whole.is_empty(),
    })
}

/// One function for both variants.
fn only(kernel: &Kernel, task: impl Fn(&Kernel, &Variant) -> TaskCode) -> CpuCode {
    let checked = kernel.checked.as_ref().map(|variant| task(kernel, variant));
    CpuCode {
        fast: checked.is_none().then(|| task(kernel, &kernel.fast)),
        checked,
        ..CpuCode::default()
    }
}

fn blocking(kernel: &Kernel) -> Option<Blocking> {
    let of = kernel.schedule.contraction.as_ref().filter(|found| found.fits_blocks())?;
    let is_wide = of.variables.iter().any(|&id| of.nest.variables[id].ty.bits() == 64);
    let rows = match (of.is_product(), is_wide) {
        (false, _) => 1,
        (true, true) => 2,
        (true, false) => 4,
    };
    // Some CPUs break a tie of zeros otherwise than a comparison does.
    let numbers = (kernel.origin.floats != Floats::Exact)
        .then(|| never_nan(&of.nest, &[&of.begin, &of.step, &of.end]));
    Some(Blocking { rows, narrowest: 12, side: 32, numbers: numbers.unwrap_or_default() })
}
