//! Tests that take source text through several stages.

mod dependence;
mod launch;
mod machine;
mod rewrites;
mod snapshots;

use crate::front::directives::Options;
use crate::front::survey::survey;
use crate::front::{Invocation, Origin, Typed};
use crate::ir::Function;
use crate::location::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq)]
enum Overflow {
    Wraps,
    Panics,
}

/// Plans the last item of a crate that has this text.
fn plan(source: &str, overflow: Overflow) -> Function {
    observed(source, overflow, |_, _| {})
}

fn observed(
    source: &str,
    overflow: Overflow,
    observe: impl FnMut(&'static str, &Function),
) -> Function {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    let name = format!("accel-{}-{}.rs", std::process::id(), FILES.fetch_add(1, Relaxed));
    let path = std::env::temp_dir().join(name);
    std::fs::write(&path, source).unwrap();
    let Some(syn::Item::Fn(function)) = syn::parse_file(source).unwrap().items.pop() else {
        panic!("the last item is the function to plan");
    };
    let overflow_checks = overflow == Overflow::Panics;
    let invocation =
        Invocation { root: Some(path.clone()), overflow_checks, ..Invocation::default() };
    let origin =
        Origin { path: Some(path.clone()), at: Location { file: "lib.rs".into(), line: 1 } };
    let (mut marked, mut errors) = ((*function.block).clone(), Vec::new());
    let options = Options::parse(Default::default(), &mut errors);
    let loops = survey(&mut marked, &origin.at, &mut errors);
    assert!(errors.is_empty(), "{errors:?}");
    let function = Typed::read(&invocation, &origin, &function.sig, &function.block, &marked);
    let result = crate::pipeline::compile(&function, &loops, options.floats, observe);
    std::fs::remove_file(path).unwrap();
    result
}
