//! The steps of a loop that takes several stages, as the runtime's `Program`.

use super::cpu::{Printer, variable};
use super::scalars::to_bits;
use super::tables::array_position;
use super::{Size, type_name};
use crate::back::Text;
use crate::back::shaders::Shaders;
use crate::ir::{
    ArrayId, Home, Kernel, Nest, Place, Program, Rewrite, Step, Storage, VarId, number,
};

/// Prints a kernel, which a stage is too.
type Describe = fn(&Kernel, &Shaders, Option<&Program>, &mut Text);

struct Steps<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    shaders: std::slice::Iter<'a, Shaders>,
    describe_stage: Describe,
}

#[derive(Clone, Copy, PartialEq)]
enum Targets {
    Both,
    Gpu,
    Cpu,
}

pub fn describe(
    kernel: &Kernel,
    program: &Program,
    shaders: &[Shaders],
    describe_stage: Describe,
    out: &mut Text,
) {
    let uses_host = program.on_gpu().any(|step| matches!(step, Step::Run(_, Place::Host)));
    let speculates =
        program.on_gpu().any(|step| matches!(step, Step::Run(stage, _) if stage.remarks.is_round))
            || kernel.remarks.rewrites.contains(&Rewrite::Sort { is_stable: false });
    out.line(format!(
        "::core::option::Option::Some(&__rt::Program {{\nscalars: {}, uses_host: {uses_host}, speculates: {speculates}, kept_on_cpu: &{:?}, steps:",
        program.scalars.len(),
        Vec::from_iter(program.kept_on_cpu.iter().map(|&it| array_position(&kernel.nest, it)))
    ));
    Steps { kernel, program, shaders: shaders.iter(), describe_stage }.list(
        &program.steps,
        Targets::Both,
        out,
    );
    out.line("})");
}

impl Steps<'_> {
    fn position(&self, array: ArrayId) -> usize {
        let earlier = self.program.arrays.iter().take_while(|&(other, _)| other != array);
        earlier.filter(|(_, other)| other.storage == Storage::Host).count()
    }

    fn list(&mut self, steps: &[Step], targets: Targets, out: &mut Text) {
        out.line("&[");
        for step in steps {
            out.line("__rt::Step::");
            self.step(step, targets, out);
            out.line(",");
        }
        out.line("]");
    }

    fn step(&mut self, step: &Step, targets: Targets, out: &mut Text) {
        match step {
            Step::Compute(nest, outputs) => self.compute(nest, outputs, out),
            &Step::Measure(array, slot) => {
                out.line(format!(
                    "Measure {{ array: {}, slot: {} }}",
                    self.position(array),
                    number(slot)
                ));
            }
            &Step::Room(slot) => out.line(format!("Room({})", number(slot))),
            Step::Inspect(own) => {
                let [keys, results] = [&own.keys, &own.results]
                    .map(|it| Vec::from_iter(it.iter().map(|&it| number(it))));
                out.line(format!(
                    "Inspect {{\nkeys: &{keys:?}, results: &{results:?}, \
                    outcomes: {{ static __OUTCOMES: __rt::Outcomes = __rt::Outcomes::new(); &__OUTCOMES }}, steps:"
                ));
                self.list(&own.steps, targets, out);
                out.line("}");
            }
            &Step::Allocate(array, length) => out.line(format!(
                "Allocate {{ array: {}, element: {}, length: {} }}",
                self.position(array),
                type_name(self.program.arrays[array].element),
                number(length)
            )),
            &Step::Swap(a, b) => {
                out.line(format!("Swap({}, {})", self.position(a), self.position(b)));
            }
            Step::Run(stage, place) => self.run(stage, *place, targets, out),
            Step::While(slot, steps) => {
                out.line(format!("While({},", number(*slot)));
                self.list(steps, targets, out);
                out.line(")");
            }
            Step::If { condition, then, otherwise } => {
                out.line(format!("If({},", number(*condition)));
                self.list(then, targets, out);
                out.line(",");
                self.list(otherwise, targets, out);
                out.line(")");
            }
            Step::ByTarget { gpu, cpu } => {
                out.line("ByTarget { gpu:");
                self.list(if targets == Targets::Cpu { &[] } else { gpu }, Targets::Gpu, out);
                out.line(", cpu:");
                self.list(if targets == Targets::Gpu { &[] } else { cpu }, Targets::Cpu, out);
                out.line(", }");
            }
            Step::UnlessChained(tiles, steps) => {
                let [iterations, length, count] =
                    [tiles.iterations, tiles.length, tiles.count].map(number);
                out.line(format!(
                    "UnlessChained(__rt::Tiles {{ iterations: {iterations}, length: {length}, count: {count} }},"
                ));
                self.list(steps, targets, out);
                out.line(")");
            }
            Step::Pays(slot) => out.line(format!("Pays({})", number(*slot))),
            Step::MayEndEarly => out.line("MayEndEarly"),
            Step::Refuse(reason) => out.line(format!("Refuse({reason:?})")),
        }
    }

    fn compute(&self, nest: &Nest, outputs: &[VarId], out: &mut Text) {
        let printer = Printer::of_body(self.kernel, nest);
        out.line("Compute({\nfn __compute(__scalars: &mut [u64]) -> bool {\nunsafe {");
        printer.inputs("__scalars", "", out);
        printer.declarations(nest.variables_in(&nest.body), &nest.body, out);
        printer.block(&nest.body, out);
        for &id in outputs {
            if let Home::Host(slot) = nest.variables[id].home {
                out.line(format!(
                    "__scalars[{}] = {};",
                    number(slot),
                    to_bits(&variable(id), nest.variables[id].ty)
                ));
            }
        }
        out.line("true\n}\n}\n__compute\n})");
    }

    fn run(&mut self, stage: &Kernel, place: Place, targets: Targets, out: &mut Text) {
        let absent = || Err("this stage is for the host".to_owned());
        let none = Shaders {
            iteration: None,
            fast: absent(),
            checked: stage.checked.as_ref().map(|_| absent()),
            stages: Vec::new(),
            alternatives: Vec::new(),
        };
        let is_on_host = place == Place::Host;
        let shaders = match is_on_host || targets == Targets::Cpu {
            true => &none,
            false => self.shaders.next().expect("each stage for the GPU has shaders"),
        };
        out.line("Run({\nstatic __STAGE: __rt::Kernel =");
        (self.describe_stage)(stage, shaders, Some(self.program), out);
        let arrays: Vec<_> = stage.nest.host_arrays().map(|array| self.position(array)).collect();
        let is_one_loop = stage.is_one_loop();
        out.line(format!(
            ";
            fn __work(__scalars: &[__rt::Value]) -> f32 {{ {} as f32 }}
            __rt::Stage {{ kernel: &__STAGE, arrays: &{arrays:?}, work: __work, is_on_host: {is_on_host}, is_one_loop: {is_one_loop} }}
            }})",
            Size::of(stage).work
        ));
    }
}
