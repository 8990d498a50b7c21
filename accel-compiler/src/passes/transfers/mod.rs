//! Keeps host code from stale arrays, and the device from stale mirrors, with as few words to the data
//! region as data flow allows.
//!
//! ```text
//! sort(a)                     sort(a)              nothing can be on the device yet
//! launch [writes a]     =>    launch [writes a]
//! print(a)                    to host a
//! print(a)                    print(a)
//! sort(a)                     print(a)             it is current
//!                             invalidate a
//!                             sort(a)
//! ```

mod place;
mod prune;

use crate::ir::Function;
use crate::ir::host::{Op, Stmt};

pub fn run(Function { host, kernels, .. }: &mut Function) {
    host.has_transfers = true;
    if !matches!(host.body.op, Op::Region(_)) {
        return;
    }
    if kernels.is_empty()
        && !host.signature.trades_arrays
        && !host.body.all().any(Stmt::passes_arrays)
    {
        host.body.unwrap();
        return host.body.strip(|_| false);
    }
    place::everywhere(host, kernels);
    prune::dead_fills(host);
    prune::needless(host);
}
