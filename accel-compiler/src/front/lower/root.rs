//! The loop as a whole: the attempts at it, and what goes to the host before and after.

use super::state::Cursors;
use super::values::Place;
use super::{Callee, Flow, Frame, Guards, Lower, Stop, exits, guards, sequences};
use crate::diagnostic::{Obstacle, advice, cause};
use crate::front::program::Program;
use crate::front::tree::{Body, Declared, Expr, Kind, Marked, Root};
use crate::front::types::Head;
use crate::ir::capture::{self, BindingId, Captures, Path, Pointer, Shape};
use crate::ir::defined::{self, Cell};
use crate::ir::{Builder, Code, Home, Loop, Nest, Scalar, Stmt, Storage, edit_blocks, statements};
use crate::location::{Location, NodeId};
use std::collections::BTreeSet;
use std::rc::Rc;

/// If the kernel cannot evaluate the loop's header, the host does.
pub fn lower(
    program: &Program,
    body: &Rc<Body>,
    root: &Root,
    own: &Loop,
) -> Result<(Nest, Captures), Obstacle> {
    let lowered = attempt(program, body, root, &own.at, &[], None).and_then(|lowered| {
        can_borrow_at_once(&lowered, body, own)?;
        Ok(lowered)
    });
    let as_sequence = |hoistable| {
        let mut whole = Part { own: None, all: 1, callees: Vec::new() };
        let lowered = attempt(program, body, root, &own.at, hoistable, Some(&mut whole)).ok()?;
        (!hoistable.is_empty() || can_borrow_at_once(&lowered, body, own).is_ok())
            .then_some(lowered)
    };
    match lowered {
        Err(_)
            if sequences::is_fold(program, &root.expr)
                && let Some(whole) = as_sequence(&[]).or_else(|| as_sequence(&own.operands)) =>
        {
            Ok(whole)
        }
        Err(_) if !own.operands.is_empty() => {
            attempt(program, body, root, &own.at, &own.operands, None)
        }
        // That says more of a loop until convergence than whatever is in its body.
        Err(_) if waits(body, &root.expr) => {
            Err(Obstacle::new(cause::UNCOUNTED, advice::COUNT, &own.at))
        }
        _ => lowered,
    }
}

/// One of the loops that a call runs one after another.
pub(super) struct Part {
    /// Absent for all of them at once.
    own: Option<usize>,
    /// Known once one has been lowered.
    all: usize,
    callees: Vec<Callee>,
}

type Nests = Vec<(Nest, Captures)>;

/// For a call: a nest for each of its loops. The last has its value, and all have the same outputs.
pub fn lower_parts(
    program: &Program,
    body: &Rc<Body>,
    root: &Root,
) -> Option<(Nests, Vec<Callee>)> {
    let (mut part, mut nests) = (Part { own: None, all: 1, callees: Vec::new() }, Vec::new());
    while nests.len() < part.all {
        part.own = Some(nests.len());
        nests.push(attempt(program, body, root, &root.expr.at, &[], Some(&mut part)).ok()?);
    }
    Some((nests, part.callees))
}

/// Whether it is a `while` or a `loop` that neither compares integers nor steps an iterator on its way out.
fn waits(body: &Body, root: &Expr) -> bool {
    let Kind::Loop(target, _, inside) = &*root.kind else { return false };
    let leaves =
        |expr: &&Expr| expr.all().any(|it| matches!(*it.kind, Kind::Break(to, _) if to == *target));
    let may_count = |expr: &Expr| match &*expr.kind {
        Kind::Compare(_, side, _) => {
            body.types.solved(&side.ty).scalar().is_some_and(Scalar::is_integer)
        }
        kind => matches!(kind, Kind::Matches(..)),
    };
    !inside.all().filter(leaves).any(|expr| match &*expr.kind {
        Kind::If(condition, ..) => condition.all().any(may_count),
        kind => matches!(kind, Kind::Match(..)),
    })
}

fn written_variables(nest: &Nest, captures: &Captures) -> Vec<BindingId> {
    let arrays =
        nest.arrays_in(&nest.body, true).into_iter().filter_map(|array| captures.arrays.get(array));
    let scalars = nest.variables.values().filter_map(|variable| match variable.home {
        Home::Host(seed) => Some(&captures.scalars[seed]),
        _ => None,
    });
    let outputs = captures.outputs.iter().filter_map(|output| output.vec.as_ref());
    let scalars = scalars.chain(captures.rebuilt.iter().map(|(path, _)| path));
    arrays.chain(scalars).chain(outputs).filter_map(Path::variable).collect()
}

/// A launch borrows what it writes before the loop as written has evaluated its header.
fn can_borrow_at_once(
    (nest, captures): &(Nest, Captures),
    body: &Body,
    own: &Loop,
) -> Result<(), Obstacle> {
    let written = written_variables(nest, captures);
    let mut named = own.operands.iter().flat_map(|node| match body.marked.get(node) {
        Some(Marked::Operand { variables, .. }) => &**variables,
        _ => &[],
    });
    match named.find(|&&id| written.iter().any(|&root| body.may_borrow(id, root))) {
        Some(&id) => Err(Obstacle::new(
            format!("`{}` may borrow what the loop changes", body.bindings[id].name),
            advice::BOUNDS_FIRST,
            &own.at,
        )),
        None => Ok(()),
    }
}

fn attempt(
    program: &Program,
    body: &Rc<Body>,
    root: &Root,
    at: &Location,
    hoistable: &[NodeId],
    mut part: Option<&mut Part>,
) -> Result<(Nest, Captures), Obstacle> {
    // A scalar is an input or a variable from its first use on, so a first pass finds out which.
    let mut assigned = Vec::new();
    let mut private = root.own.clone();
    private.retain(|&id| {
        body.bindings[id].mutable || body.bindings[id].declared == Declared::Deferred
    });
    // An array can be reached through a pointer, and a destructor uses its value.
    private.extend(root.dead.iter().filter(|id| !root.own.contains(id)).filter(|&&id| {
        let ty = body.types.solved(&body.bindings[id].ty);
        ty.scalar().is_some() || ty.head != Head::Array && !program.has_destructor(&ty)
    }));
    let (mut is_uneven, mut choices, mut cursors) = (false, Vec::new(), Cursors::default());
    let (mut fills_vecs, mut with_assertions) = (false, None);
    loop {
        let mut lower = Lower::new(program, body, Some(root.scope), at.clone());
        (lower.fills_vecs, lower.is_in_closure) = (fills_vecs, root.is_in_closure);
        lower.guards = if with_assertions.is_some() { Guards::Exits } else { Guards::Unmet };
        lower.confirmed.clone_from(&root.confirmed);
        lower.outputs.is_uneven = is_uneven;
        lower.callees = part.as_ref().map(|_| Vec::new());
        lower.choices.assigned.clone_from(&choices);
        lower.cursors = cursors.clone();
        let known = assigned.len();
        (lower.assigned, lower.hoistable) = (assigned, hoistable.to_vec());
        lower.privatised = private.iter().map(|&id| (id, None)).collect();
        let lowered = lower.root(root);
        lower.at = at.clone();
        let carried = lower.carried_privates(root);
        match lowered {
            _ if lower.cursors.knowledge() > cursors.knowledge() => {
                (cursors, assigned) = (lower.cursors.for_next_attempt(), lower.assigned);
            }
            Ok(()) if lower.assigned.len() > known || !carried.is_empty() => {
                private.retain(|id| !carried.contains(id));
                assigned = lower.assigned;
            }
            Err(_) if lower.fills_vecs && !fills_vecs => {
                (fills_vecs, assigned) = (true, lower.assigned);
            }
            Err(_) if lower.choices.assigned.len() > choices.len() => {
                (choices, assigned) = (lower.choices.assigned, lower.assigned);
            }
            Err(_) if !is_uneven && !lower.outputs.is_empty() && part.is_none() => {
                (is_uneven, assigned) = (true, lower.assigned);
            }
            lowered => {
                let may_search = lower.guards == Guards::Assertions
                    && lower.outputs.is_empty()
                    && part.is_none();
                assigned = lower.assigned.clone();
                let found = lowered.and_then(|()| lower.finish(root, part.take()));
                if may_search && found.as_ref().is_ok_and(|it| guards::suits_a_search(&it.0)) {
                    with_assertions = found.ok();
                    continue;
                }
                return found.or_else(|stop| with_assertions.ok_or(stop)).map_err(
                    |stop| match stop {
                        Stop::Obstacle(obstacle) => *obstacle,
                        Stop::Diverged => Obstacle::new("it always panics", advice::PLAIN_LOOP, at),
                    },
                );
            }
        }
    }
}

impl Lower<'_> {
    pub(super) fn root(&mut self, root: &Root) -> Flow<()> {
        // Where an element goes depends on how many each loop adds, which a first pass counts.
        for is_counting in [true, false] {
            self.ir.open();
            self.open_cursors();
            self.copy_choices()?;
            let val = self.expr(&root.expr)?;
            if !self.is_resumed {
                self.captures.result = Some(self.export(&val, &self.solved(&root.expr.ty))?)
                    .filter(|shape| !shape.is_unit());
            }
            self.close_cursors();
            self.export_choices()?;
            if self.is_resumed {
                let slot = self.new_input(&Path::new(capture::Root::Result), Scalar::Usize);
                (self.ir.nest.resume, self.captures.result) =
                    (Some(slot), Some(Shape::Scalar(slot)));
            }
            let block = self.ir.close();
            if !is_counting || self.outputs.is_empty() {
                self.ir.splice(block);
                break;
            }
            self.outputs.start_again();
            self.frame = Frame::new(Rc::clone(&self.host));
        }
        Ok(())
    }

    /// The variables that we gave each iteration anew, and that may in fact carry a value.
    fn carried_privates(&self, root: &Root) -> Vec<BindingId> {
        if self.privatised.iter().all(|(_, place)| place.is_none()) {
            return Vec::new();
        }
        let early = defined::read_early(&self.ir.nest, self.ir.current_block());
        fn cells(place: &Place) -> Vec<Cell> {
            match place {
                Place::Variable(variable) => vec![Cell::Variable(*variable)],
                Place::Record(parts) => parts.iter().flat_map(cells).collect(),
                Place::Growing(vec) => vec![Cell::Variable(vec.length)],
                Place::Run(run) => run.layout.arrays().into_iter().map(Cell::Array).collect(),
                _ => Vec::new(),
            }
        }
        let carried = self.privatised.iter().filter(|(id, place)| {
            // rustc has shown that it is assigned before it is used.
            let is_unset =
                self.host.bindings[*id].declared == Declared::Deferred && root.own.contains(id);
            // What a `return` gives has not been looked at.
            !is_unset
                && place.iter().flat_map(cells).any(|cell| self.is_resumed || early.contains(&cell))
        });
        carried.map(|&(id, _)| id).collect()
    }

    pub(super) fn finish(mut self, root: &Root, part: Option<&mut Part>) -> Flow<(Nest, Captures)> {
        self.finish_outputs()?;
        self.note_starts(root);
        let mut nest = std::mem::replace(&mut self.ir, Builder::new(Nest::default())).finish();
        part.map_or(Ok(()), |part| self.isolate(&mut nest, part))?;
        self.check_deferred(&nest)?;
        self.split(&mut nest)?;
        let touched = &nest.arrays_in(&nest.body, true) | &nest.arrays_in(&nest.body, false);
        for array in nest.host_arrays().filter(|array| !touched.contains(array)).collect::<Vec<_>>()
        {
            nest.arrays[array].storage = Storage::Unused;
            self.captures.arrays.remove(array);
        }
        if matches!(nest.body.last(), Some(Stmt::For(_))) && !nest.has_uniform_range() {
            return self.obstacle(cause::DEPENDS_ON_DATA, advice::BOUNDS_FIRST);
        }
        self.find_room(&mut nest)?;
        self.check_captures(&nest, root)?;
        let mut sizes = Builder::new(nest);
        let body = std::mem::take(&mut sizes.nest.body);
        let counts = self.captures.outputs.iter().flat_map(capture::Output::sizes);
        counts.for_each(|count| sizes.recompute(count));
        let mut nest = sizes.finish();
        nest.sizes = std::mem::replace(&mut nest.body, body);
        for &id in self.outer_closures.iter().filter(|id| root.own.contains(id)) {
            self.captures.closures.extend(
                if let Declared::Let(node) = self.host.bindings[id].declared { node } else { None },
            );
        }
        let paths = self.captures.arrays.values().chain(self.captures.scalars.values());
        let locals = paths.filter_map(Path::variable).map(|id| (id, self.host.local(id)));
        self.captures.locals = locals.collect();
        self.captures.operands.sort();
        self.captures.operands.dedup();
        Ok((nest, self.captures))
    }

    /// Leaves out the other loops, which must pass nothing on but the elements of arrays.
    fn isolate(&mut self, nest: &mut Nest, part: &mut Part) -> Flow<()> {
        let Some(own) = part.own else { return self.wrap_sequence(nest) };
        let loops: Vec<_> = (0..nest.body.len()).filter(|&at| nest.body[at].is_loop()).collect();
        (part.all, part.callees) = (loops.len(), self.callees.take().unwrap_or_default());
        if loops.len() < 2 {
            return Ok(());
        }
        let cells = |block: &[Stmt]| -> BTreeSet<Cell> {
            let read = block.lets().filter_map(|value| nest.op(value).cell());
            let all = read.chain(block.walk().filter_map(Stmt::as_write).map(|it| it.0));
            all.filter(|&cell| matches!(cell, Cell::Variable(_)) || nest.is_private(cell)).collect()
        };
        let is_apart = |&at: &usize| {
            let (own, [before, after]) = (&nest.body[at], [&nest.body[..at], &nest.body[at + 1..]]);
            !own.jumps() && cells(own.as_block()).is_disjoint(&(&cells(before) | &cells(after)))
        };
        // What stands between the loops is repeated before each later one.
        let (written, between) =
            (nest.written_in(&nest.body), nest.body.iter().filter(|it| !it.is_loop()));
        let mut accesses = between.flat_map(|it| nest.accesses(it.as_block()));
        let is_steady = accesses.all(|it| !written.contains(&it.0.array));
        drop(accesses);
        if !loops[..loops.len() - 1].iter().all(is_apart) || !is_steady {
            return self.obstacle("it is not one loop of known length", advice::PLAIN_LOOP);
        }
        if own + 1 < part.all {
            nest.body.truncate(loops[own] + 1);
            self.captures.result = None;
        }
        loops[..own].iter().rev().for_each(|&at| drop(nest.body.remove(at)));
        Ok(())
    }

    fn note_starts(&mut self, root: &Root) {
        for (variable, literal) in &root.starts {
            let own = Path::new(capture::Root::Variable(*variable));
            if let Some(&(_, id)) = self.host_variables.iter().find(|(path, _)| *path == own)
                && let Some(seed) = self.ir.nest.seed(id)
                && let Ok(value) = self.scalar(literal)
                && let Some(constant) = self.ir.nest.constant(value).filter(|it| !it.ty.is_float())
            {
                self.captures.starts.insert(seed, constant);
            }
        }
    }

    /// A launch borrows what it assigns, which has a value by then only if the loop may read that.
    fn check_deferred(&self, nest: &Nest) -> Flow<()> {
        let scalars = self.host_variables.iter().map(|(path, id)| (path, Cell::Variable(*id)));
        let arrays = self.captures.arrays.iter().map(|(id, path)| (path, Cell::Array(id)));
        let is_deferred = |id: BindingId| self.host.bindings[id].declared == Declared::Deferred;
        let unset = scalars.chain(arrays).find(|(path, cell): &(&Path, Cell)| {
            path.variable().is_some_and(|id| is_deferred(id) && self.host.bindings[id].mutable)
                && path.pointers().next().is_none()
                && !defined::read_early(nest, &nest.body).contains(cell)
        });
        unset.map_or(Ok(()), |(path, _)| {
            let cause =
                format!("`{}` may have no value before it", path.split().0.name(&self.host));
            self.obstacle(cause, "declare it inside the loop, or give it a first value")
        })
    }

    /// Leaves the loop and what it needs in the body, and the rest to the host.
    fn split(&self, nest: &mut Nest) -> Flow<()> {
        let mut body = std::mem::take(&mut nest.body);
        nest.prune(&mut body);
        exits::normalise(nest, &mut body);
        nest.scalarise(&mut body);
        let counted = body.iter().rposition(|statement| matches!(statement, Stmt::For(_)));
        let open = || body.iter().rposition(|statement| matches!(statement, Stmt::Loop(..)));
        let Some(last) = counted.or_else(open) else {
            return match body.iter().any(|statement| matches!(statement, Stmt::Block(..))) {
                true => self.obstacle("it can be left early", advice::NO_EXIT),
                false => self.obstacle("it is not one loop of known length", advice::PLAIN_LOOP),
            };
        };
        let (mut after, mut before) = (body.split_off(last + 1), body[..last].to_vec());
        let assigned = statements(&body[last..])
            .into_iter()
            .filter_map(|s| if let Stmt::Assign(to, _) = s { Some(*to) } else { None });
        let outside = &nest.variables_in(&before) | &nest.variables_in(&after);
        let carried: Vec<_> = assigned
            .filter(|id| outside.contains(id) && nest.variables[*id].home == Home::Private)
            .collect();
        carried.iter().for_each(|&id| nest.variables[id].home = Home::Carried);
        nest.arg_reductions.extend(self.root_arg_reduction(&carried));
        nest.arg_reductions
            .iter()
            .for_each(|arg_reduction| nest.variables[arg_reduction.key].home = Home::Carried);

        let mut each = body.split_off(last);
        edit_blocks(&mut body, &mut |block| {
            block.retain(|s| !matches!(s, Stmt::Assign(to, _) if carried.contains(to)))
        });
        body.append(&mut each);
        nest.prune(&mut body);
        nest.body = body;

        // The kernel has made the checks by the time that the host runs this.
        edit_blocks(&mut before, &mut |block| {
            block.retain(|statement| !matches!(statement, Stmt::Check(..)))
        });
        before.push(Stmt::Block(nest.outermost_label(), Vec::new()));
        before.append(&mut after);
        nest.prune(&mut before);
        if [true, false]
            .into_iter()
            .flat_map(|written| nest.arrays_in(&before, written))
            .any(|array| nest.arrays[array].storage == Storage::Host)
        {
            return self.obstacle(
                "it uses an array before or after its iterations",
                "do that in a statement of its own",
            );
        }
        let middle = before
            .iter()
            .position(|s| matches!(s, Stmt::Block(label, _) if *label == nest.outermost_label()));
        nest.after = before.split_off(middle.expect("pruning leaves blocks")).split_off(1);
        nest.before = before;
        Ok(())
    }

    /// Whether generated code can borrow what the kernel uses.
    fn check_captures(&self, nest: &Nest, root: &Root) -> Flow<()> {
        let (captures, name) = (&self.captures, |path: &Path| path.split().0.name(&self.host));
        if !self.outer_closures.is_empty() && root.is_in_move_closure {
            return self.obstacle(
                "it calls a closure from outside the `move` closure that it is in",
                advice::MOVE_OUT,
            );
        }
        // The closure has it borrowed until the loop as written is over.
        let written = written_variables(nest, captures);
        for closure in self.outer_closures.iter().map(|&id| &self.host.bindings[id]) {
            if let Some(Kind::Closure(found)) = closure.closure.as_ref().map(|value| &*value.kind)
                && let Some(&id) = found.named.iter().find(|id| written.contains(id))
            {
                let cause = format!(
                    "the closure `{}` changes `{}`",
                    closure.name, self.host.bindings[id].name
                );
                return self.obstacle(cause, "write the closure in the loop");
            }
        }
        let all = || captures.scalars.values().chain(captures.arrays.values());
        if let Some(hidden) =
            all().find(|path| path.variable().is_some_and(|id| !root.visible.contains(&id)))
        {
            let cause =
                format!("a closure uses a `{}` that another variable hides here", name(hidden));
            return self.obstacle(cause, "give the variable a name of its own");
        }
        let mut grown = captures.outputs.iter().filter_map(|output| output.vec.as_ref());
        if let Some(vec) = grown.find(|vec| all().any(|path| path.split().0 == **vec)) {
            return self
                .obstacle(format!("it uses `{}` while adding to it", name(vec)), advice::MOVE_OUT);
        }
        for path in nest
            .arrays_in(&nest.body, true)
            .into_iter()
            .filter_map(|array| captures.arrays.get(array))
        {
            if self.copied.iter().any(|copied| path.below(copied).is_some()) {
                let cause = format!("it changes `{}` while going over a copy", name(path));
                return self.obstacle(cause, "make the copy in a variable of its own");
            }
            let is_lent = path.is_atomic()
                || path.split().0.pointers().any(|pointer| pointer == Pointer::Mutable);
            if !is_lent && path.variable().is_some_and(|id| !self.host.bindings[id].mutable) {
                return self.obstacle(
                    format!("it writes through `{}`", name(path)),
                    "declare the variable `mut`",
                );
            }
        }
        Ok(())
    }
}
