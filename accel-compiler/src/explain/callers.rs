//! Finds the loops that call functions with kernels, such as a time loop around a `step`.
//!
//! It goes by name within one file, which is enough to keep such a loop out of the sequential ones.

use super::{Finding, Status};
use syn::visit::{self, Visit};

pub fn mark_hosts(file: &syn::File, findings: &mut [Finding]) {
    let mut calls = Calls(Vec::new());
    calls.visit_file(file);
    while let Some((position, callee)) = next_host(&calls.0, findings) {
        let own = &mut findings[position];
        own.verdict = vec![format!("host loop around calls of `{callee}`, which has kernels")];
        (own.status, own.obstacle) = (Status::Host, None);
    }
}

fn next_host<'c>(calls: &'c [(u32, String)], findings: &[Finding]) -> Option<(usize, &'c str)> {
    let has_kernels = |name: &str| {
        let mut own = findings.iter().filter(|finding| finding.function == name);
        own.any(|finding| matches!(finding.status, Status::Ready | Status::Host))
    };
    let mut stuck = findings.iter().enumerate().filter(|(_, own)| own.status == Status::Sequential);
    stuck.find_map(|(position, own)| {
        let inside = calls.iter().filter(|(line, _)| (own.line..=own.last_line).contains(line));
        let mut names = inside.map(|(_, name)| &**name).filter(|&name| name != own.function);
        Some((position, names.find(|name| has_kernels(name))?))
    })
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
