//! Finds the loops that call functions with kernels, such as a time loop around a `step`.
//!
//! It goes by name within one file, which is enough to keep such a loop out of the sequential ones.

use super::findings::{Finding, Status};
use std::collections::HashSet;
use syn::visit::{self, Visit};

pub fn mark_hosts(file: &syn::File, findings: &mut [Finding]) {
    let mut calls = Calls(Vec::new());
    calls.visit_file(file);
    calls.0.sort();
    loop {
        let kernels =
            findings.iter().filter(|own| matches!(own.status, Status::Ready | Status::Host));
        let names: HashSet<_> = kernels.map(|own| own.function.clone()).collect();
        let mut is_settled = true;
        for own in findings.iter_mut().filter(|own| own.status == Status::Sequential) {
            let later = calls.0[calls.0.partition_point(|(line, _)| *line < own.line)..].iter();
            let mut inside = later.take_while(|(line, _)| *line <= own.last_line);
            let call = inside.find(|(_, name)| *name != own.function && names.contains(name));
            if let Some((_, name)) = call {
                own.verdict =
                    vec![format!("host loop around calls of `{name}`, which has kernels")];
                (own.status, own.obstacle, is_settled) = (Status::Host, None, false);
            }
        }
        if is_settled {
            return;
        }
    }
}

/// The line and the name of each `f(..)`, `Self::f(..)` and `self.f(..)`.
struct Calls(Vec<(u32, String)>);

impl Visit<'_> for Calls {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        let name = match expr {
            syn::Expr::Call(call) if let syn::Expr::Path(callee) = &*call.func => {
                let names = &callee.path.segments;
                names
                    .last()
                    .filter(|_| names.len() == 1 || names[0].ident == "Self")
                    .map(|last| &last.ident)
            }
            syn::Expr::MethodCall(call) if let syn::Expr::Path(receiver) = &*call.receiver => {
                receiver.path.is_ident("self").then_some(&call.method)
            }
            _ => None,
        };
        self.0.extend(name.map(|name| (name.span().start().line as u32, name.to_string())));
        visit::visit_expr(self, expr);
    }
}
