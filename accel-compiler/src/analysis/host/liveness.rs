//! Which arrays the device may still want: some path leads to a launch or a call that takes them, with
//! nothing before it that ends their mirrors.

use super::flow::{Direction, Flow};
use super::numbering::{Numbering, Set, without};
use crate::ir::host::{Host, Op, Place};

pub struct Liveness {
    numbering: Numbering,
    /// After each statement's operation.
    live: Vec<Set>,
}

impl Liveness {
    pub fn new(host: &Host) -> Self {
        let numbering = Numbering::new(host);
        let live = Flow::new(&host.body).solve(Direction::Backwards, |statement, live: Set| {
            match &statement.op {
                Op::Invalidate(places) => without(live, numbering.of(places)),
                Op::Alloc(place) => without(live, numbering.of(place)),
                Op::Element => live,
                // What is swapped or moved may be wanted in its new place.
                _ => live | numbering.of(statement.followed().flat_map(|own| &own.places)),
            }
        });
        Self { numbering, live }
    }

    /// A statement's number is its position in [`crate::ir::host::Stmt::all`]. The caller may want its own.
    pub fn is_live_after(&self, statement: usize, place: &Place) -> bool {
        (self.live[statement] | self.numbering.borrowed) & self.numbering.of([place]) != 0
    }
}
