//! Compiles the text of a crate, and verifies each function after each pass.

use crate::analysis::host::verify;
use crate::explain::functions;
use crate::front::rewording::normalise;
use crate::front::survey::survey;
use crate::front::{Invocation, Origin, Reader, Typed};
use crate::ir::Function;
use crate::location::Location;
use crate::pipeline;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What integer overflow does. Debug assertions follow it.
#[derive(Clone, Copy, PartialEq)]
pub enum Overflow {
    /// As in a release build.
    Wraps,
    /// As in a debug build.
    Panics,
}

/// A crate of one file. Its annotated functions are compiled, or with none the last that has a loop.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The file.
    pub text: &'a str,
    /// The setting of its build.
    pub overflow: Overflow,
}

/// A bug of the compiler's.
pub struct Failure {
    /// The pass after which it showed.
    pub pass: &'static str,
    /// What is wrong, and the IR that it is wrong with.
    pub problem: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "after the pass \"{}\": {}", self.pass, self.problem)
    }
}

/// Is shown a function's position among those compiled, a pass's name, and what that pass left.
type Observe<'a> = dyn FnMut(usize, &'static str, &Function) -> Result<(), String> + 'a;

impl Source<'_> {
    /// Shows the name of each pass that changes the IR, and the IR after it.
    pub fn print(self, mut show: impl FnMut(&'static str, &str)) -> Result<(), Failure> {
        let mut last = String::new();
        let compiled = self.compile(&mut |_, pass, function| {
            if std::mem::replace(&mut last, function.to_string()) != last {
                show(pass, &last);
            }
            Ok(())
        });
        compiled.map(drop)
    }

    pub(crate) fn compile(self, observe: &mut Observe) -> Result<Vec<Function>, Failure> {
        static FILES: AtomicUsize = AtomicUsize::new(0);
        let name = format!("accel-{}-{}.rs", std::process::id(), FILES.fetch_add(1, Relaxed));
        let path = std::env::temp_dir().join(name);
        std::fs::write(&path, self.text).expect("the temporary folder can be written");
        let is_debug = self.overflow == Overflow::Panics;
        let invocation = Invocation {
            root: Some(path.clone()),
            overflow_checks: is_debug,
            debug_assertions: is_debug,
            is_forecast: true,
            ..Invocation::default()
        };
        let (mut failure, mut last) = (None, "none");
        let compiled = catch_unwind(AssertUnwindSafe(|| {
            self.functions(&invocation, |position, pass, function| {
                if failure.is_none() {
                    last = pass;
                    let checked = function.verify().and_then(|()| verify::host(function));
                    let checked = checked.and_then(|()| observe(position, pass, function));
                    failure = checked.err().map(|problem| format!("{problem}\n{function}"));
                }
            })
        }));
        std::fs::remove_file(path).expect("it was written");
        match (failure, compiled) {
            (None, Ok(functions)) => Ok(functions),
            (Some(problem), _) => Err(Failure { pass: last, problem }),
            (None, Err(_)) => Err(Failure { pass: last, problem: "a panic".to_owned() }),
        }
    }

    fn functions(
        self,
        invocation: &Invocation,
        mut observe: impl FnMut(usize, &'static str, &Function),
    ) -> Vec<Function> {
        let file = syn::parse_file(self.text).expect("the text is Rust");
        let (mut all, reader) = (functions::with_loops(&file, invocation), Reader::new(invocation));
        match all.iter().any(|function| function.is_annotated) {
            true => all.retain(|function| function.is_annotated),
            false => all = Vec::from_iter(all.pop()),
        }
        let at = Location { file: "lib.rs".into(), line: 1 };
        let origin = Origin { path: invocation.root.clone(), at };
        let compile = |(position, function): (usize, &functions::Function)| {
            let (written, mut marked) = (function.block, function.block.clone());
            let read = |body: &_| Typed::read(&reader, &origin, function.signature, written, body);
            normalise(&mut marked, read);
            let loops = survey(&mut marked, &origin.at, &mut Vec::new());
            let typed = read(&marked);
            let floats = function.options.floats;
            pipeline::compile(&typed, &loops, floats, |pass, ir| observe(position, pass, ir))
        };
        all.iter().enumerate().map(compile).collect()
    }
}
