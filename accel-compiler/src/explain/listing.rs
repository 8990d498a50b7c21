//! A kernel's shaders, with the user's names for values and the user's lines as comments.

use crate::back::wgsl;
use crate::ir::{Kernel, Op, Place, Step, Stmt, Value, number, statements};
use crate::location::Location;
use std::collections::{HashMap, VecDeque};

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
    let shader = match wgsl::shader(kernel, &kernel.fast, &kernel.usual_mapping(&kernel.fast)) {
        Ok(shader) => shader,
        Err(reason) => return format!("// No shader: {}\n", reason.replace('\n', "\n// ")),
    };
    let (mut origins, mut sources) = (Origins::of(kernel), Sources::default());
    let (mut listing, mut shown, mut is_users) = (String::new(), None, false);
    for line in shader.wgsl.lines() {
        let code = line.trim_start();
        if line.starts_with("fn ") {
            is_users = line.starts_with("fn iteration(") || line.starts_with("fn fetch");
        }
        if !is_users {
            listing.extend([line, "\n"]);
            continue;
        }
        if let Some(at) = origins.place_of(code).filter(|at| shown.as_ref() != Some(at)) {
            let indent = &line[..line.len() - code.len()];
            let file =
                if at.file == kernel.origin.at.file { "line " } else { &format!("{}:", at.file) };
            listing += &format!("{indent}// {file}{}: {}\n", at.line, sources.line(&at));
            shown = Some(at);
        }
        listing.extend([&origins.renamed(line), "\n"]);
    }
    listing
}

/// Where the shader's values and stores come from, by their names there.
#[derive(Default)]
struct Origins {
    names: HashMap<String, String>,
    places: HashMap<String, Location>,
    /// By the start of an array's name, in the order written.
    stores: HashMap<String, VecDeque<Location>>,
}

fn name_of(value: Value) -> String {
    format!("v{}", number(value))
}

impl Origins {
    fn of(kernel: &Kernel) -> Self {
        let (nest, mut origins) = (&kernel.nest, Self::default());
        // The first name is the nearest to where the value was computed.
        for (value, name, at) in kernel.captures.names.iter().rev() {
            let name = name.to_string();
            // The number keeps it apart from other names, and from WGSL's reserved words.
            let name = name.trim_start_matches("r#").trim_start_matches('_');
            origins.names.insert(name_of(*value), format!("{name}_{}", name_of(*value)));
            origins.places.insert(name_of(*value), at.clone());
        }
        for statement in statements(&kernel.fast.body) {
            match statement {
                &Stmt::Let(value) if let Op::Load(access) = nest.op(value) => {
                    origins.places.insert(name_of(value), access.site.at.clone());
                }
                Stmt::For(each) => {
                    origins.places.insert(name_of(each.index), nest.regions[each.label].at.clone());
                }
                Stmt::Store(access, _) => {
                    let stores = origins.stores.entry(format!("a{}_", number(access.array)));
                    stores.or_default().push_back(access.site.at.clone());
                }
                _ => {}
            }
        }
        origins
    }

    fn place_of(&mut self, code: &str) -> Option<Location> {
        if let Some(definition) = code.strip_prefix("let ") {
            return self.places.get(definition.split(' ').next()?).cloned();
        }
        let target = code.strip_prefix("atomic").and_then(|call| call.split_once('&'));
        let target = target.map_or(code, |(_, array)| array);
        self.stores.get_mut(target.split_inclusive('_').next()?)?.pop_front()
    }

    fn renamed(&self, line: &str) -> String {
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        let pieces = line.split_inclusive(is_separator).flat_map(|piece| {
            let word = piece.trim_end_matches(is_separator);
            [self.names.get(word).map_or(word, String::as_str), &piece[word.len()..]]
        });
        pieces.collect()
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
