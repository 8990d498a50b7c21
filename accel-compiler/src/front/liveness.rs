//! Which variables may be used after each loop, before they are assigned again.
//!
//! This goes by names, so that it also covers code which cannot be read: any mention of a name is a use,
//! but for the left side of a statement `name = ..`.

use super::marks;
use crate::ir::IdSet;
use crate::location::NodeId;
use la_arena::{Arena, Idx};
use quote::ToTokens;
use std::any::TypeId;
use std::collections::{BTreeSet, HashMap};
use syn::visit::Visit;
use syn::{Expr, Stmt};

/// Each stands for the word that [`Walk::words`] has for it.
type Names = IdSet<String>;

/// A loop that has no entry may be followed by a use of anything.
pub type Live = HashMap<NodeId, BTreeSet<String>>;

/// A macro can use a variable that its call does not name, and a pointer one that has been assigned since.
const HIDDEN_USES: [&str; 4] = ["macro_rules", "raw", "addr_of", "addr_of_mut"];

pub fn after_loops(body: &syn::Block) -> Live {
    let mut walk = Walk { found: Some(Live::new()), ..Walk::default() };
    if !marks::words(body.to_token_stream()).iter().any(|word| HIDDEN_USES.contains(&&**word)) {
        walk.block(body, Names::default());
    }
    let mut found = walk.found.unwrap_or_default();
    strike_unset(body, BTreeSet::new(), &mut found);
    found
}

/// A variable that has no value when a `for` starts may have none after it, so rustc allows no use there.
fn strike_unset(block: &syn::Block, mut unset: BTreeSet<String>, found: &mut Live) {
    let without = |unset: &BTreeSet<String>, code: &dyn ToTokens| match unset.is_empty() {
        true => BTreeSet::new(),
        false => unset - &marks::words(code.to_token_stream()).into_iter().collect(),
    };
    for statement in &block.stmts {
        match statement {
            _ if marks::is_conditional_statement(statement) => {}
            Stmt::Local(local) if local.init.is_none() => {
                unset.extend(declared(&local.pat));
                continue;
            }
            Stmt::Expr(expr @ Expr::ForLoop(each), _) => {
                unset = without(&unset, &each.expr);
                let live = marks::node_of(expr).and_then(|node| found.get_mut(&node));
                live.into_iter().for_each(|live| *live = &*live - &unset);
                strike_unset(&each.body, without(&unset, &each.pat), found);
                continue;
            }
            Stmt::Expr(Expr::While(syn::ExprWhile { cond, body, .. }), _)
            | Stmt::Expr(Expr::If(syn::ExprIf { cond, then_branch: body, .. }), _) => {
                strike_unset(body, without(&unset, cond), found)
            }
            _ => {}
        }
        unset = without(&unset, statement);
    }
}

fn declared(pattern: &syn::Pat) -> Vec<String> {
    struct Declared(Vec<String>);
    impl Visit<'_> for Declared {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0.push(name.ident.to_string());
            syn::visit::visit_pat_ident(self, name);
        }
    }
    let mut found = Declared(Vec::new());
    found.visit_pat(pattern);
    found.0
}

/// Goes backwards. Each method is given the names that are live after its code, and gives those before it.
#[derive(Default)]
struct Walk {
    /// Absent on the first pass over a loop's body, which only finds what its next turn uses.
    found: Option<Live>,
    /// What is live at the start or the end of any loop around this place.
    after_jumps: Names,
    words: Arena<String>,
    ids: HashMap<String, Idx<String>>,
    /// What each piece of code names, by its address and type. Each loop around it walks it again.
    mentioned: HashMap<(*const (), TypeId), Names>,
}

impl Walk {
    fn id(&mut self, word: String) -> Idx<String> {
        *self.ids.entry(word).or_insert_with_key(|word| self.words.alloc(word.clone()))
    }

    fn names(&mut self, words: Vec<String>) -> Names {
        words.into_iter().map(|word| self.id(word)).collect()
    }

    fn mentions<T: ToTokens + 'static>(&mut self, code: &T) -> Names {
        let key = (std::ptr::from_ref(code).cast(), TypeId::of::<T>());
        if !self.mentioned.contains_key(&key) {
            let names = self.names(marks::words(code.to_token_stream()));
            self.mentioned.insert(key, names);
        }
        self.mentioned[&key].clone()
    }

    fn block(&mut self, block: &syn::Block, after: Names) -> Names {
        let outer = &after | &self.after_jumps;
        block.stmts.iter().rev().fold(after, |live, statement| match statement {
            _ if marks::is_conditional_statement(statement) => {
                self.any(statement, &(&live | &outer))
            }
            Stmt::Expr(expr, _) => self.expr(expr, live),
            Stmt::Local(local) => {
                // From here on the names are other variables', and those that they hide keep their values.
                let names = self.names(declared(&local.pat));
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
    fn any(&mut self, code: &(impl ToTokens + 'static), after: &Names) -> Names {
        &(&self.mentions(code) | after) | &self.after_jumps
    }

    fn expr(&mut self, expr: &Expr, mut after: Names) -> Names {
        if let Some((found, node)) = self.found.as_mut().zip(marks::node_of(expr)) {
            let live = (&after | &self.after_jumps).into_iter();
            found.insert(node, live.map(|id| self.words[id].clone()).collect());
        }
        match expr {
            Expr::Assign(assign)
                if let Expr::Path(path) = &*assign.left
                    && let Some(name) = path.path.get_ident() =>
            {
                after.remove(&self.id(name.to_string()));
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
                let arms = choice.arms.iter().flat_map(|arm| {
                    &self.expr(&arm.body, after.clone()) | &self.mentions(&arm.pat)
                });
                let live = arms.collect();
                self.any(&choice.expr, &live)
            }
            Expr::ForLoop(each) => {
                // In the body these names are the pattern's, and the variables that they hide keep their values.
                let (names, outer) = (self.names(declared(&each.pat)), &after | &self.after_jumps);
                let live = self.turns(&each.body, &each.pat, after);
                self.any(&each.expr, &(&(&live - &names) | &(&names & &outer)))
            }
            Expr::While(repeat) => self.turns(&repeat.body, &repeat.cond, after),
            Expr::Loop(repeat) => self.turns(&repeat.body, &repeat.loop_token, after),
            _ => self.any(expr, &after),
        }
    }

    /// `header` is what each turn uses before the body.
    fn turns(
        &mut self,
        body: &syn::Block,
        header: &(impl ToTokens + 'static),
        after: Names,
    ) -> Names {
        let (found, outer) = (self.found.take(), self.after_jumps.clone());
        let mut live = &(&self.mentions(header) | &after) | &outer;
        self.after_jumps.clone_from(&live);
        live = &live | &self.block(body, live.clone());
        if found.is_some() {
            (self.found, self.after_jumps) = (found, live.clone());
            self.block(body, live.clone());
        }
        self.after_jumps = outer;
        live
    }
}
