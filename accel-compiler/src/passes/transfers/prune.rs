//! Takes out the words to the data region that could change nothing.

use crate::analysis::host::liveness::Liveness;
use crate::analysis::host::residency::{Residence, Residency};
use crate::ir::host::{Access, Host, Op, Place, Stmt};

/// The device need not know how to make a `Vec` that it will never be given.
pub fn dead_fills(host: &mut Host) {
    let liveness = Liveness::new(host);
    numbered(&mut host.body, |number, statement| {
        if let (Op::Alloc(Some(place)), [value]) = (&statement.op, &mut statement.parts[..])
            && matches!(value.op, Op::Fill)
            && !liveness.is_live_after(number, place)
        {
            value.make_opaque();
        }
    });
}

/// Each thing that goes leaves the residency as it was, so one analysis serves for all.
pub fn needless(host: &mut Host) {
    let residency = Residency::new(host);
    numbered(&mut host.body, |number, statement| {
        let hinders = |place: &Place, access| residency.at(number, [place]).hinders(access);
        let is_mirrored = |place: &Place| residency.at(number, [place]) != Residence::Host;
        let is_needed = match &mut statement.op {
            Op::ToHost(places) => return places.retain(|place| hinders(place, Access::Read)),
            Op::Invalidate(places) => return places.retain(is_mirrored),
            Op::Swap(a, b) => is_mirrored(a) || is_mirrored(b),
            Op::Move(from) => is_mirrored(from),
            Op::Clone(from) => from.iter().any(is_mirrored),
            Op::Alloc(place) => {
                place.iter().any(is_mirrored)
                    || match &statement.parts[0].op {
                        Op::Move(from) => is_mirrored(from),
                        Op::Clone(from) => from.iter().any(is_mirrored),
                        source => matches!(
                            source,
                            Op::Fill | Op::Call(_) | Op::Launch(_) | Op::Fused { .. }
                        ),
                    }
            }
            Op::Element => statement
                .followed()
                .any(|own| own.places.iter().any(|place| hinders(place, own.access))),
            _ => true,
        };
        if !is_needed {
            statement.make_opaque();
        }
    });
    host.body.walk(&mut |statement| {
        statement.parts.retain(|part| match &part.op {
            Op::ToHost(places) | Op::Invalidate(places) => !places.is_empty(),
            &Op::Scope(root) => residency.is_ever_mirrored(&Place::whole(root)),
            _ => true,
        })
    });
}

fn numbered(body: &mut Stmt, mut edit: impl FnMut(usize, &mut Stmt)) {
    let mut next = 0;
    body.walk(&mut |statement| {
        edit(next, statement);
        next += 1;
    });
}
