//! Puts before each statement the transfers that it would need if everything were on the device.
//!
//! The parts of a statement run in any order, so what it uses is *busy* all through it. A step or a
//! launch within it that clashes with that is not followed.

use crate::analysis::host::effects::{Effects, is_sealed};
use crate::ir::Kernel;
use crate::ir::capture::{Path, Shape};
use crate::ir::host::{Access, Host, Op, Phase, Places, Roots, Site, Stmt, Use};

struct Placer<'a> {
    roots: &'a Roots,
    kernels: &'a [Kernel],
}

pub fn everywhere(host: &mut Host, kernels: &[Kernel]) {
    host.body.walk(&mut |statement| flatten(statement, kernels));
    Placer { roots: &host.roots, kernels }.inside(&mut host.body, &Effects::default());
}

/// In a loop that launches nothing, only single elements are worth following, and only until a plain
/// copy takes over.
fn flatten(statement: &mut Stmt, kernels: &[Kernel]) {
    let is_flat = matches!(statement.op, Op::Loop(_)) && !statement.all().any(Stmt::launches);
    if let (Op::Loop(own), true) = (&mut statement.op, is_flat) {
        own.is_flat = true;
        let may_copy = own.copying.as_ref().is_some_and(|terms| terms.are_met(kernels));
        statement.strip(|op| may_copy && matches!(op, Op::Element));
    }
}

impl Placer<'_> {
    fn block(&self, block: &mut Stmt, busy: &Effects) {
        for mut statement in std::mem::take(&mut block.parts) {
            let (own, within) = loop {
                let own = Effects::before(&statement, self.roots);
                let within = own.clone().and(busy);
                if !drop_clashing(&mut statement, &within) {
                    break (own, within);
                }
            };
            if matches!(statement.op, Op::If | Op::Loop(_)) && !is_sealed(&statement) {
                // Its arms and its body start when the rest is over.
                for part in &mut statement.parts {
                    self.inside(part, if part.is_block() { busy } else { &within });
                }
            } else {
                self.inside(&mut statement, &within);
            }
            block.parts.extend(own.transfers().into_iter().chain([statement]));
        }
    }

    fn inside(&self, statement: &mut Stmt, busy: &Effects) {
        match statement.op {
            Op::Block | Op::Cfg(_) => self.block(statement, busy),
            Op::Launch(_) => self.launch(statement, busy),
            _ if is_sealed(statement) => {}
            _ => statement.parts.iter_mut().for_each(|part| self.inside(part, busy)),
        }
    }

    fn launch(&self, statement: &mut Stmt, busy: &Effects) {
        statement.parts.iter_mut().for_each(|phase| self.block(phase, busy));
        let Stmt { op: Op::Launch(launch), uses, parts, .. } = statement else { return };
        let (kernel, captures) =
            (&self.kernels[launch.kernel], &self.kernels[launch.kernel].captures);
        let of = |path: &Path, access| {
            Some(Use::new(path.variable()?, self.roots.of_path(path), access))
        };
        for (own, home) in kernel.places().iter().zip(&mut launch.homes) {
            let access = if own.is_written() { Access::Write } else { Access::Read };
            let Some(found) = of(&own.place, access) else { continue };
            let is_followed = !busy.clashes(&found.places, access)
                && !captures.follows_raw_pointer()
                && !own.has_atomics();
            *home = if is_followed { found.places.clone() } else { Places::new() };
            let access = if own.columns.is_empty() { Access::None } else { access };
            uses.push(Use { access, is_followed, ..found });
        }
        let reached = self.roots.all.keys().filter(|_| captures.follows_raw_pointer());
        uses.extend(reached.map(|&id| Use::new(id, self.roots.of_variable(id), Access::Write)));
        let grown = captures.outputs.iter().filter_map(|output| output.vec.as_ref());
        uses.extend(grown.filter_map(|vec| of(vec, Access::Write)));
        uses.extend(captures.scalars.values().filter_map(|path| of(path, Access::None)));

        let (mut before, mut after) = (Effects::default(), Effects::default());
        before.extend(&*uses);
        let is_home = |id| launch.homes.iter().flatten().any(|place| place.variable == id);
        parts[Phase::Before as usize].parts =
            before.with_borrowers(self.roots, is_home).transfers();
        let shapes = captures.result.iter().chain(captures.rebuilt.iter().map(|(_, shape)| shape));
        for shape in shapes.flat_map(Shape::all) {
            if let Shape::Item(column, _) = shape {
                after.add(&self.roots.of_path(&column.split().0), Access::Read);
            }
        }
        parts[Phase::Done as usize].parts = after.transfers();
    }
}

/// Makes the statement's steps that clash opaque. Gives whether there were any.
fn drop_clashing(statement: &mut Stmt, busy: &Effects) -> bool {
    let is_apart = matches!(statement.op, Op::Block | Op::Cfg(_)) || is_sealed(statement);
    if is_apart || statement.launch().is_some_and(|launch| launch.site == Site::Region) {
        return false;
    }
    // An element is told of at the very time of its use.
    let clashes = !matches!(statement.op, Op::Element)
        && statement.followed().any(|own| busy.clashes(&own.places, own.access));
    if clashes {
        statement.make_opaque();
    }
    statement.parts.iter_mut().fold(clashes, |any, part| drop_clashing(part, busy) | any)
}
