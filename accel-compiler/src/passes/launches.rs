//! Puts a launch in the place of each nest that has a kernel. Any other nest is host code from here on.
//!
//! ```text
//! nest { for i in 0..operand { f() } { .. } }    =>    launch { operands: (f(),); declined: for i in 0..operand { .. } }
//! ```

use crate::ir::host::{Launch, Nest, Op, Site, Stmt, hole};
use crate::ir::{Function, Kernel};
use syn::punctuated::Pair;

pub fn run(function: &mut Function) {
    select(&mut function.host.body, &function.kernels, Site::Detached, false);
}

fn select(statement: &mut Stmt, kernels: &[Kernel], site: Site, is_repeated: bool) {
    let site = match &statement.op {
        Op::Nest(nest)
            if let Some(first) = kernels.iter().position(|it| it.origin.node == nest.node) =>
        {
            let is_within =
                |other: &Kernel| kernels[first].launch.standby.contains(&other.origin.position);
            let is_only = kernels
                .iter()
                .all(|other| other.is_instance_like(&kernels[first]) || is_within(other));
            let own = Launch {
                is_alone: is_only && !is_repeated && site == Site::Region,
                ..unplaced(nest.clone(), first, &kernels[first], site)
            };
            return statement.replace(|nest| launch(own, nest, kernels, is_repeated));
        }
        Op::Nest(_) | Op::Operand(..) if !statement.parts.is_empty() => {
            statement.unwrap();
            return select(statement, kernels, site, is_repeated);
        }
        Op::Region(_) => Site::Region,
        Op::Detached => Site::Detached,
        _ => site,
    };
    let is_loop = matches!(statement.op, Op::Loop(_));
    for part in &mut statement.parts {
        select(part, kernels, site, is_repeated || is_loop && part.is_block());
    }
}

/// A launch that keeps none of its arrays on the device.
pub fn unplaced(nest: Nest, position: usize, kernel: &Kernel, site: Site) -> Launch {
    Launch {
        nest,
        kernel: position,
        site,
        operands: Vec::new(),
        homes: vec![Default::default(); kernel.places().len()],

        is_alone: false,
        has_plain_run: false,
    }
}

fn launch(mut own: Launch, mut nest: Stmt, kernels: &[Kernel], is_repeated: bool) -> Stmt {
    let (wanted, mut values) = (&kernels[own.kernel].captures.operands, Vec::new());
    let mut written = Stmt::block(std::mem::take(&mut nest.parts));
    written.walk(&mut |statement| match statement.op {
        Op::Operand(node, _) if wanted.contains(&node) => {
            own.operands.push(node);
            values.append(&mut statement.parts);
        }
        _ => {}
    });
    let elems = values.iter().map(|_| Pair::Punctuated(hole(), Default::default())).collect();
    let tuple = syn::ExprTuple { attrs: Vec::new(), paren_token: Default::default(), elems };
    let mut operands =
        Stmt::block(vec![Stmt { parts: values, ..Stmt::opaque(syn::Expr::Tuple(tuple)) }]);
    select(&mut operands, kernels, own.site, is_repeated);
    let standby = &kernels[own.kernel].launch.standby;
    let has_standby = kernels.iter().any(|inner| standby.contains(&inner.origin.position));
    let mut refused = has_standby.then(|| written.clone());
    refused.iter_mut().for_each(|repeat| select(repeat, kernels, own.site, is_repeated));
    select(&mut written, &[], own.site, is_repeated);
    written.strip(|_| false);
    let parts = [operands, Stmt::block(Vec::new()), Stmt::block(Vec::new()), written];
    Stmt { op: Op::Launch(own), parts: parts.into_iter().chain(refused).collect(), ..nest }
}
