//! The invariants of host code.

use super::numbering::OTHERS;
use super::residency::Residency;
use crate::ir::Function;
use crate::ir::host::{Op, Site, Stmt, Syntax, is_hole};
use syn::visit::{self, Visit};

pub fn host(function: &Function) -> Result<(), String> {
    part(function, &function.host.body, None, false)?;
    if function.host.has_transfers { transfers(function) } else { Ok(()) }
}

/// On no path does host code meet an array that it may not use.
fn transfers(function: &Function) -> Result<(), String> {
    let (host, residency) = (&function.host, Residency::new(&function.host));
    for (statement, state) in host.body.all().zip(&residency.states) {
        let mut own = statement.uses.iter().filter(|own| !own.is_followed);
        let residence = |places| state.of(residency.numbering.of(places) & !OTHERS);
        // A loop's own tokens are its pattern, which only declares.
        if !matches!(statement.op, Op::Loop(_))
            && own.any(|own| residence(&own.places).hinders(own.access))
        {
            return Err(format!("no transfer comes before {}", host.line(statement)));
        }
    }
    Ok(())
}

fn part(
    function: &Function,
    statement: &Stmt,
    parent: Option<&Op>,
    has_region: bool,
) -> Result<(), String> {
    let (op, parts) = (&statement.op, &statement.parts);
    let require = |holds: bool, flaw: &str| {
        if holds { Ok(()) } else { Err(format!("{flaw}: {}", function.host.line(statement))) }
    };
    let holes = statement.syntax.as_deref().map(holes);
    require(holes.is_none_or(|holes| holes == parts.len()), "its parts do not fill its holes")?;
    let is_in_region = statement.launch().is_some_and(|launch| launch.site == Site::Region);
    let tells = op.is_step() || op.is_notice() || is_in_region;
    require(has_region || !tells, "it has no data region to tell")?;
    require(tells || statement.followed().next().is_none(), "nothing follows its use")?;
    let is_in_place = match op {
        Op::Fill | Op::Move(_) | Op::Clone(_) => matches!(parent, Some(Op::Alloc(_))),
        _ => !op.is_notice() || matches!(parent, Some(Op::Block | Op::Cfg(_))),
    };
    require(is_in_place, "it stands in the wrong place")?;
    if let Some(launch) = statement.launch() {
        require(launch.kernel < function.kernels.len(), "it has no kernel")?;
        require(parts.iter().all(Stmt::is_block), "a phase is no block")?;
    }
    parts.iter().enumerate().try_for_each(|(position, inner)| {
        let has_region = match op {
            Op::Region(_) => true,
            Op::Detached => false,
            Op::VersionedLoop { .. } => has_region && position < 2,
            _ => has_region,
        };
        part(function, inner, Some(op), has_region)
    })
}

fn holes(syntax: &Syntax) -> usize {
    struct Count(usize);
    impl Visit<'_> for Count {
        fn visit_expr(&mut self, expr: &syn::Expr) {
            self.0 += usize::from(is_hole(expr));
            visit::visit_expr(self, expr);
        }
    }
    let mut count = Count(0);
    match syntax {
        Syntax::Expr(expr) => count.visit_expr(expr),
        Syntax::Statement(statement) => count.visit_stmt(statement),
        Syntax::Format(_, arguments) => arguments.iter().for_each(|it| count.visit_expr(it)),
    }
    count.0
}
