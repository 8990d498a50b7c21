//! Refuses the loops whose float sums must keep their order for the sake of another loop.

mod decided;
mod totals;

use crate::ir::prelude::*;

pub fn run(function: &mut Function) {
    totals::refuse_partners(function);
    let (mut dropped, mut previous) = (Vec::new(), None);
    for at in 0..function.nests.len() {
        let (lowered, position) = (&function.nests[at], function.nests[at].origin.position);
        let is_first = previous.replace(position) != Some(position);
        if function.is_open(position) {
            match totals::admit(lowered).and_then(|()| decided::admit(lowered, function)) {
                Err(obstacle) if is_first => function.refuse(position, obstacle),
                Err(_) => dropped.push(at),
                Ok(()) => {}
            }
        }
    }
    for at in dropped.into_iter().rev() {
        function.nests.remove(at);
    }
}
