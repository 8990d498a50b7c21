//! What a pass knows of the loop that it works on, beyond its nest.

use crate::ir::capture::Captures;
use crate::ir::prelude::*;
use std::rc::Rc;

pub struct Context<'a> {
    pub origin: Rc<Origin>,
    pub captures: Rc<Captures>,
    pub own: &'a Loop,
    pub all: &'a [Loop],
}

impl<'a> Context<'a> {
    pub fn new(origin: &Rc<Origin>, captures: &Rc<Captures>, all: &'a [Loop]) -> Self {
        let own = &all[origin.position];
        Self { origin: Rc::clone(origin), captures: Rc::clone(captures), own, all }
    }

    pub fn is_exact(&self) -> bool {
        self.origin.floats == Floats::Exact
    }

    /// Whether the nest's float sums must give the bits of the loop as written.
    pub fn keeps_sums(&self, nest: &Nest) -> bool {
        self.is_exact() || nest.keeps_sums
    }

    /// The loop of the annotated function that `each` was made from.
    pub fn as_written(&self, nest: &Nest, each: &For) -> Option<&'a Loop> {
        self.all.iter().find(|other| Some(other.node) == nest.regions[each.label].node)
    }

    /// The same, or what stands for a loop in a helper, which has no directives.
    pub fn own_loop(&self, nest: &Nest, each: &For) -> Loop {
        self.as_written(nest, each)
            .cloned()
            .unwrap_or_else(|| Loop::unwritten(nest.regions[each.label].at.clone()))
    }

    /// Whether it writes parts of enums, whose stores must keep their order.
    pub fn writes_coded(&self, nest: &Nest) -> bool {
        nest.written_in(&nest.body).into_iter().any(|array| self.captures.is_coded(array))
    }

    /// Whether no directive keeps the loop in order.
    pub fn is_free(&self, nest: &Nest, each: &For) -> bool {
        self.as_written(nest, each).is_none_or(|own| own.directives.seq.is_none())
    }

    /// Whether the nest may get other loops. Directives and positions speak of those that it has.
    pub fn may_reshape(&self, nest: &Nest) -> bool {
        let mut written =
            nest.loops().filter_map(|each| self.as_written(nest, each)).chain([self.own]);
        written.all(|own| own.directives.is_empty())
            && nest.arg_reductions.is_empty()
            && nest.resume.is_none()
    }
}
