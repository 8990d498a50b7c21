//! Host code as text: a line for each statement, with its parts below it unless it runs as written.

use super::{Access, Host, Op, Phase, Place, Places, Site, Stmt};
use crate::location::snippet;
use std::fmt;

const PHASES: [&str; 5] = ["operands", "before", "done", "declined", "refused"];

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, &self.body, 0)
    }
}

impl Host {
    fn write(&self, f: &mut fmt::Formatter<'_>, statement: &Stmt, depth: usize) -> fmt::Result {
        let indent = |depth| "    ".repeat(depth);
        writeln!(f, "{}{}", indent(depth), self.line(statement))?;
        for (position, part) in statement.parts.iter().enumerate() {
            let (heading, is_copy) = match (&statement.op, position) {
                (Op::Launch(launch), 0) if launch.operands.is_empty() => continue,
                (Op::Launch(_), _) => {
                    (Some(PHASES[position]), position == Phase::Declined as usize)
                }
                (Op::VersionedLoop { .. }, 1) => (Some("change over"), false),
                (Op::VersionedLoop { .. }, 2) | (Op::VersionedCall(_), 1) => (Some("plain"), true),
                (Op::If, _) if part.is_block() => (Some("arm"), false),
                (Op::Loop(_), 0) if part.is_block() && statement.parts.len() == 2 => {
                    (Some("test"), false)
                }
                _ => (None, false),
            };
            let all = if part.is_block() { &part.parts[..] } else { std::slice::from_ref(part) };
            if let Some(heading) = heading.filter(|_| !all.is_empty()) {
                writeln!(f, "{}{heading}:", indent(depth + 1))?;
            }
            let depth = depth + 1 + usize::from(heading.is_some());
            all.iter().try_for_each(|inner| match is_copy {
                true => writeln!(f, "{}{}", indent(depth), self.line(inner)),
                false => self.write(f, inner, depth),
            })?;
        }
        Ok(())
    }

    pub fn line(&self, statement: &Stmt) -> String {
        let code = statement.syntax.iter().map(|syntax| format!("`{}`", snippet(&**syntax).trim()));
        let uses = [(Access::Read, "reads"), (Access::Write, "writes")].map(|(access, verb)| {
            let own = statement.uses.iter().filter(|own| own.access == access);
            let places: Places = own.flat_map(|own| own.places.clone()).collect();
            (!places.is_empty()).then(|| format!("[{verb} {}]", self.places(&places)))
        });
        let words = [self.operation(&statement.op)].into_iter().chain(code);
        words.chain(uses.into_iter().flatten()).collect::<Vec<_>>().join(" ")
    }

    fn operation(&self, op: &Op) -> String {
        match op {
            Op::Opaque => "opaque".into(),
            Op::Item => "item".into(),

            Op::Detached => "detached".into(),
            Op::Block => "block".into(),
            Op::Cfg(_) => "cfg".into(),
            Op::Labelled => "labelled".into(),
            Op::If => "if".into(),
            Op::Loop(_) => "loop".into(),
            Op::Region(_) => "region".into(),
            Op::Scope(root) => format!("scope {}", self.names[root.0]),
            Op::Call(_) => "call".into(),
            Op::Alloc(Some(place)) => format!("alloc {}", self.place(place)),
            Op::Alloc(None) => "alloc result".into(),
            Op::Fill => "fill".into(),
            Op::Move(_) => "move".into(),
            Op::Clone(_) => "clone".into(),
            Op::Swap(..) => "swap".into(),
            Op::Element => "element".into(),
            Op::ToHost(places) => format!("to host {}", self.places(places)),
            Op::Invalidate(places) => format!("invalidate {}", self.places(places)),
            Op::Nest(_) => "nest".into(),
            Op::Operand(..) => "operand".into(),
            Op::Launch(launch) if launch.site == Site::Region => {
                format!("launch kernel {}", launch.kernel)
            }
            Op::Launch(launch) => format!("launch kernel {} with no region", launch.kernel),
            Op::Fused { kernel, .. } => format!("unless kernel {kernel} has run"),
            Op::VersionedLoop { .. } => "versioned loop".into(),
            Op::VersionedCall(_) => "versioned call".into(),
        }
    }

    fn place(&self, place: &Place) -> String {
        let name = self.names[place.variable.0].to_string();
        place.fields.iter().fold(name, |name, &field| match field {
            super::ITEM => format!("{name}[_]"),
            super::NUMBERS => format!("{name}[_].numbers"),
            _ => format!("{name}.{field}"),
        })
    }

    fn places(&self, places: &Places) -> String {
        places.iter().map(|place| self.place(place)).collect::<Vec<_>>().join(", ")
    }
}
