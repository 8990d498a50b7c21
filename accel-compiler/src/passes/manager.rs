//! Runs a list of passes over a function.

use super::context::Context;
use super::obstacles;
use crate::diagnostic::Obstacle;
use crate::ir::capture::Captures;
use crate::ir::prelude::*;
use crate::location::Position;
use std::rc::Rc;

/// Gives a loop's nests, by its position: one for each choice of type arguments.
pub type Lower<'a> = dyn Fn(usize) -> Result<Vec<Lowered>, Obstacle> + 'a;
/// Gives the loops of an annotated callee, in the caller's terms.
pub type LowerCall<'a> = dyn Fn(Position) -> Option<Vec<Lowered>> + 'a;
pub type Observe<'a> = dyn FnMut(&'static str, &Function) + 'a;

/// A pass with its name. One that gives an obstacle leaves that loop as written.
pub enum Pass {
    Function(&'static str, fn(&mut Function)),
    /// For each nest of an open loop.
    Nests(&'static str, fn(&mut Lowered, &Context) -> Result<(), Obstacle>),
    /// The same, for one that asks nothing but the nest, and gives another if it changes it.
    Rewrite(&'static str, fn(&Nest) -> Option<Nest>),
    /// For each kernel of an open loop.
    Kernels(&'static str, fn(&mut Kernel, &Context) -> Result<(), Obstacle>),
    /// It makes nests of its own, and has these passes make their kernels.
    Merging(&'static str, fn(&mut Function, &Compiler), &'static [Pass]),
    /// For every kernel.
    Schedules(&'static str, fn(&mut Kernel, &Context)),
    /// Opens the outermost loops and runs these, then opens those inside the refused ones, and so on.
    /// A loop inside a kernel is thus lowered by itself only as a standby, which saves build time.
    OutsideIn(&'static [Pass]),
}

pub struct Hooks<'a, 'h> {
    pub lower: &'a Lower<'h>,
    pub lower_call: &'a LowerCall<'h>,
    pub observe: &'a mut Observe<'h>,
}

pub struct Compiler<'a> {
    pub lower_call: &'a LowerCall<'a>,
    passes: &'static [Pass],
}

impl Compiler<'_> {
    /// The canonical form and the kernel of a nest that is no loop of the function. Both get its origin.
    pub fn compile(&self, function: &Function, lowered: Lowered) -> Option<(Lowered, Kernel)> {
        let (origin, position) = (Rc::clone(&lowered.origin), function.loops.len());
        let own = Loop { is_for_fusion: true, ..Loop::unwritten(origin.at.clone()) };
        let loops = [&function.loops[..], &[own]].concat();
        let mut aside = Function::new(function.host.clone(), loops);
        aside.states[position] = State::Open;
        aside.nests.push(Lowered {
            origin: Origin { position, ..Origin::clone(&origin) }.into(),
            ..lowered
        });
        let (lower, observe) = (&|_| Ok(Vec::new()), &mut |_, _: &Function| {});
        Hooks { lower, lower_call: &|_| None, observe }.run(self.passes, &mut aside);
        let (lowered, kernel) = (aside.nests.pop()?, aside.kernels.pop()?);
        Some((Lowered { origin: Rc::clone(&origin), ..lowered }, Kernel { origin, ..kernel }))
    }
}

impl Hooks<'_, '_> {
    pub fn run(&mut self, passes: &[Pass], function: &mut Function) {
        for pass in passes {
            let name = match *pass {
                Pass::Function(name, run) => {
                    run(function);
                    name
                }
                Pass::Nests(name, run) => {
                    each_open(function, |it| &mut it.nests, |it| (&it.origin, &it.captures), run);
                    name
                }
                Pass::Rewrite(name, run) => {
                    let open = function
                        .nests
                        .iter_mut()
                        .filter(|it| matches!(function.states[it.origin.position], State::Open));
                    open.for_each(|it| {
                        it.nest = run(&it.nest).unwrap_or_else(|| std::mem::take(&mut it.nest))
                    });
                    name
                }
                Pass::Kernels(name, run) => {
                    each_open(function, |it| &mut it.kernels, |it| (&it.origin, &it.captures), run);
                    name
                }
                Pass::Merging(name, run, passes) => {
                    run(function, &Compiler { lower_call: self.lower_call, passes });
                    name
                }
                Pass::Schedules(name, run) => {
                    for kernel in &mut function.kernels {
                        let cx = Context::new(&kernel.origin, &kernel.captures, &function.loops);
                        run(kernel, &cx);
                    }
                    name
                }
                Pass::OutsideIn(inner) => {
                    self.outside_in(inner, function);
                    continue;
                }
            };
            (self.observe)(name, function);
        }
    }

    fn outside_in(&mut self, passes: &[Pass], function: &mut Function) {
        while let due = due(function)
            && !due.is_empty()
        {
            for &position in &due {
                let nests = obstacles::of_directives(&function.loops[position]);
                function.states[position] = match nests.and_then(|()| (self.lower)(position)) {
                    Ok(nests) => {
                        function.nests.extend(nests);
                        State::Open
                    }
                    Err(obstacle) => State::Refused(obstacle),
                };
            }
            (self.observe)("lower", function);
            self.run(passes, function);
            for state in function.states.iter_mut().filter(|state| matches!(state, State::Open)) {
                *state = State::Launched;
            }
        }
        function.kernels.sort_by_key(|kernel| kernel.origin.position);
    }
}

/// The loops whose turn it is. Those in a named closure come after all that may inline it.
fn due(function: &Function) -> Vec<usize> {
    let is_due = |&position: &usize| {
        let is_exposed = |parent: usize| matches!(function.states[parent], State::Refused(_));
        matches!(function.states[position], State::Waiting)
            && (function.is_standby(position)
                || function.loops[position].parent.is_none_or(is_exposed)
                    && function.kernel_around(position).is_none())
    };
    let mut all: Vec<_> = (0..function.loops.len()).filter(is_due).collect();
    let depth = |&position: &usize| function.loops[position].closures.len();
    let least = all.iter().map(depth).min();
    all.retain(|position| Some(depth(position)) == least);
    all
}

/// An obstacle in a loop's first instance refuses the loop. In another, it drops only that instance.
fn each_open<T>(
    function: &mut Function,
    list: fn(&mut Function) -> &mut Vec<T>,
    ties: fn(&T) -> (&Rc<Origin>, &Rc<Captures>),
    run: fn(&mut T, &Context) -> Result<(), Obstacle>,
) {
    let (mut all, mut previous, mut refusals) = (std::mem::take(list(function)), None, Vec::new());
    all.retain_mut(|each| {
        let (origin, captures) = ties(each);
        let (position, cx) = (origin.position, Context::new(origin, captures, &function.loops));
        let is_first = previous.replace(position) != Some(position);
        match function.is_open(position).then(|| run(each, &cx)) {
            Some(Err(obstacle)) if is_first => refusals.push((position, obstacle)),
            Some(Err(_)) => return false,
            _ => {}
        }
        true
    });
    *list(function) = all;
    refusals.into_iter().for_each(|(position, obstacle)| function.refuse(position, obstacle));
}
