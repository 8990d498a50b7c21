//! A kernel's shaders, with the user's names for values and the user's lines as comments.

use crate::back::wgsl;
use crate::ir::{Kernel, Op, Place, Step, Stmt, Value};
use crate::location::Location;
use std::cell::RefCell;
use std::collections::HashMap;
use syn::ext::IdentExt;

/// One for each stage that runs on the GPU.
pub fn shaders(kernel: &Kernel) -> Vec<String> {
    let Some(program) = &kernel.program else { return vec![listing(kernel)] };
    let stages = program.on_gpu().filter_map(|step| match step {
        Step::Run(stage, Place::Target) => Some(listing(stage)),
        _ => None,
    });
    stages.collect()
}

fn listing(kernel: &Kernel) -> String {
    // The first name is the nearest to where the value was computed.
    let named = kernel.captures.names.iter().rev().map(|(value, name, at)| {
        (*value, (name.unraw().to_string().trim_start_matches('_').to_owned(), at))
    });
    let mut named: HashMap<_, _> = named.collect();
    for (copy, original) in kernel.nest.originals.iter() {
        let name = named.get(original).filter(|_| !named.contains_key(&copy)).cloned();
        named.extend(name.map(|name| (copy, name)));
    }
    let origins = Origins { kernel, named, shown: RefCell::default(), sources: RefCell::default() };
    wgsl::listing(kernel, &origins)
        .unwrap_or_else(|reason| format!("// No shader: {}\n", reason.replace('\n', "\n// ")))
}

/// Where the shader's values and stores come from.
struct Origins<'k> {
    kernel: &'k Kernel,
    named: HashMap<Value, (String, &'k Location)>,
    /// The line of the last comment.
    shown: RefCell<Option<Location>>,
    sources: RefCell<Sources>,
}

impl wgsl::Notes for Origins<'_> {
    fn name(&self, value: Value) -> Option<&str> {
        self.named.get(&value).map(|(name, _)| &**name)
    }

    fn comment(&self, statement: &Stmt) -> Option<String> {
        let nest = &self.kernel.nest;
        let at = match statement {
            &Stmt::Let(value) if let Op::Load(access) = nest.op(value) => &access.site.at,
            Stmt::Let(value) => self.named.get(value)?.1,
            Stmt::For(each) => &nest.regions[each.label].at,
            Stmt::Store(access, _) => &access.site.at,
            _ => return None,
        };
        (self.shown.replace(Some(at.clone())).as_ref() != Some(at)).then(|| {
            let file = if at.file == self.kernel.origin.at.file {
                "line "
            } else {
                &format!("{}:", at.file)
            };
            format!("{file}{}: {}", at.line, self.sources.borrow_mut().line(at))
        })
    }
}

#[derive(Default)]
struct Sources(HashMap<std::rc::Rc<str>, String>);

impl Sources {
    fn line(&mut self, at: &Location) -> &str {
        let read = || std::fs::read_to_string(&*at.file).unwrap_or_default();
        let text = self.0.entry(at.file.clone()).or_insert_with(read);
        let line = text.lines().nth((at.line as usize).saturating_sub(1)).unwrap_or_default();
        line.trim_start_matches('\u{feff}').trim()
    }
}
