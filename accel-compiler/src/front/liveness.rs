//! Which variables may be used after each loop, before they are assigned again.
//!
//! This goes by names, so that it also covers code which cannot be read: any mention of a name is a use,
//! but for the left side of a statement `name = ..`.

use super::marks;
use crate::location::NodeId;
use quote::ToTokens;
use std::collections::{BTreeSet, HashMap};
use syn::visit::Visit;
use syn::{Expr, Stmt};

type Names = BTreeSet<String>;

/// A loop that has no entry may be followed by a use of anything.
pub type Live = HashMap<NodeId, Names>;

/// A macro can use a variable that its call does not name, and a pointer one that has been assigned since.
const HIDDEN_USES: [&str; 4] = ["macro_rules", "raw", "addr_of", "addr_of_mut"];

pub fn after_loops(body: &syn::Block) -> Live {
    let mut walk = Walk { found: Some(Live::new()), after_jumps: Names::new() };
    if !mentions(body).iter().any(|word| HIDDEN_USES.contains(&&**word)) {
        walk.block(body, Names::new());
    }
    walk.found.unwrap_or_default()
}

fn mentions(code: &impl ToTokens) -> Names {
    marks::words(code.to_token_stream()).into_iter().collect()
}

fn declared(pattern: &syn::Pat) -> Names {
    struct Declared(Names);
    impl Visit<'_> for Declared {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0.insert(name.ident.to_string());
            syn::visit::visit_pat_ident(self, name);
        }
    }
    let mut found = Declared(Names::new());
    found.visit_pat(pattern);
    found.0
}

/// Goes backwards. Each method is given the names that are live after its code, and gives those before it.
struct Walk {
    /// Absent on the first pass over a loop's body, which only finds what its next turn uses.
    found: Option<Live>,
    /// What is live at the start or the end of any loop around this place.
    after_jumps: Names,
}

impl Walk {
    fn block(&mut self, block: &syn::Block, after: Names) -> Names {
        let outer = &after | &self.after_jumps;
        block.stmts.iter().rev().fold(after, |live, statement| match statement {
            _ if marks::is_conditional_statement(statement) => {
                self.any(statement, &(&live | &outer))
            }
            Stmt::Expr(expr, _) => self.expr(expr, live),
            Stmt::Local(local) => {
                // From here on the names are other variables', and those that they hide keep their values.
                let names = declared(&local.pat);
                let live = &(&live - &names) | &(&names & &outer);
                match &local.init {
                    Some(init) if init.diverge.is_none() => self.expr(&init.expr, live),
                    Some(_) => self.any(local, &live),
                    None => live,
                }
            }
            _ => self.any(statement, &live),
        })
    }

    /// Code that may use all that it names, and jump anywhere.
    fn any(&self, code: &impl ToTokens, after: &Names) -> Names {
        &(&mentions(code) | after) | &self.after_jumps
    }

    fn expr(&mut self, expr: &Expr, mut after: Names) -> Names {
        if let Some((found, node)) = self.found.as_mut().zip(marks::node_of(expr)) {
            found.insert(node, &after | &self.after_jumps);
        }
        match expr {
            Expr::Assign(assign)
                if let Expr::Path(path) = &*assign.left
                    && let Some(name) = path.path.get_ident() =>
            {
                after.remove(&name.to_string());
                self.any(&assign.right, &after)
            }
            Expr::Block(block) if block.label.is_none() => self.block(&block.block, after),
            // A name that a pattern declares counts as used there, and so hides nothing.
            Expr::If(branch) => {
                let otherwise = match &branch.else_branch {
                    Some((_, other)) => self.expr(other, after.clone()),
                    None => after.clone(),
                };
                let then = self.block(&branch.then_branch, after);
                self.any(&branch.cond, &(&then | &otherwise))
            }
            Expr::Match(choice) => {
                let arms = choice
                    .arms
                    .iter()
                    .flat_map(|arm| &self.expr(&arm.body, after.clone()) | &mentions(&arm.pat));
                let live = arms.collect();
                self.any(&choice.expr, &live)
            }
            Expr::ForLoop(each) => {
                // In the body these names are the pattern's, and the variables that they hide keep their values.
                let (names, outer) = (declared(&each.pat), &after | &self.after_jumps);
                let live = self.turns(&each.body, mentions(&each.pat), after);
                self.any(&each.expr, &(&(&live - &names) | &(&names & &outer)))
            }
            Expr::While(repeat) => self.turns(&repeat.body, mentions(&repeat.cond), after),
            Expr::Loop(repeat) => self.turns(&repeat.body, Names::new(), after),
            _ => self.any(expr, &after),
        }
    }

    /// `header` is what each turn uses before the body.
    fn turns(&mut self, body: &syn::Block, header: Names, after: Names) -> Names {
        let (found, outer) = (self.found.take(), self.after_jumps.clone());
        let mut live = &(&header | &after) | &outer;
        self.after_jumps.clone_from(&live);
        live.append(&mut self.block(body, live.clone()));
        if found.is_some() {
            (self.found, self.after_jumps) = (found, live.clone());
            self.block(body, live.clone());
        }
        self.after_jumps = outer;
        live
    }
}
