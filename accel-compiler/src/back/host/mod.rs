//! Edits the annotated function: a launch before each kernel's loop, and word to the frame before
//! host code uses an array.
//!
//! We follow blocks, branches and loops in statement position. Any other statement is taken as a
//! whole, and what it mentions is brought back before it.

mod confirm;
mod frame;
mod launch;
mod lints;
mod mentions;
mod results;
mod routes;
mod shapes;
mod steps;
mod watch;

use crate::front::tree::Body;
use crate::front::uses::{StepKind, Uses};
use crate::front::{marks, neighbours};
use crate::schedule::Plan;
use mentions::{Mentions, Syntax};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::{BTreeMap, BTreeSet};
use steps::Steps;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

struct Editor<'p> {
    plan: &'p Plan,
    body: &'p Body,
    uses: &'p Uses,
    /// The path of the runtime's module for generated code.
    runtime: &'p TokenStream,
    /// Otherwise arrays are on the device for one launch only.
    has_frame: bool,
    /// What the statements around this place may still use after it.
    busy: Mentions,
    watches: usize,
    /// The host loops around this place.
    loops: usize,
    /// The fused kernels that are tried before their loops.
    fused: Vec<usize>,
}

/// The static that describes the function.
pub fn descriptor_name() -> syn::Ident {
    syn::Ident::new("__ACCEL_FUNCTION", Span::call_site())
}

/// A variable of ours, which the user's code cannot name.
fn local(name: &str) -> syn::Ident {
    syn::Ident::new(&format!("__{name}"), Span::mixed_site())
}

fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Expr(Expr::Verbatim(tokens), None)
}

/// A future can be forgotten, and unsafe code can reach an array without naming it.
pub fn has_frame(signature: &syn::Signature) -> bool {
    signature.constness.is_none()
        && signature.asyncness.is_none()
        && !matches!(signature.safety, syn::Safety::Unsafe(_))
}

pub fn edit(
    signature: &syn::Signature,
    block: &mut syn::Block,
    plan: &Plan,
    body: &Body,
    uses: &Uses,
    runtime: &TokenStream,
) {
    let (written, has_frame) = (block.clone(), has_frame(signature));
    let mut editor = Editor {
        plan,
        body,
        uses,
        runtime,
        has_frame,
        busy: Mentions::default(),
        watches: 0,
        loops: 0,
        fused: Vec::new(),
    };
    if !has_frame {
        return editor.visit_block_mut(block);
    }
    editor.block(block, true);
    let (prologue, scopes) = (
        frame::prologue(signature, &written, runtime, |position| {
            editor.follows_parameter(position)
        }),
        editor.scopes(None),
    );
    prepend(block, quote!(#prologue #scopes));
}

/// For a function that could not be read, which an annotated caller may still offer its arrays.
pub fn decline_offers(signature: &syn::Signature, block: &mut syn::Block, runtime: &TokenStream) {
    if has_frame(signature) {
        prepend(block, frame::prologue(signature, block, runtime, |_| false));
    }
}

/// After the items at the top, which clippy wants to stay there. A macro must come later, so that
/// it sees the variables that we shadow.
pub fn prepend(block: &mut syn::Block, statements: TokenStream) {
    let is_passed = |statement: &&Stmt| match statement {
        Stmt::Item(item) => !matches!(item, syn::Item::Macro(_)),
        Stmt::Expr(Expr::Verbatim(tokens), None) => tokens.is_empty(),
        _ => false,
    };
    block.stmts.insert(block.stmts.iter().take_while(is_passed).count(), verbatim(statements));
}

impl Editor<'_> {
    /// Edits a statement, and gives what must run before it.
    fn statement(&mut self, statement: &mut Stmt, is_result: bool) -> TokenStream {
        match statement {
            Stmt::Item(_) => TokenStream::new(),
            _ if marks::is_conditional_statement(statement) => {
                self.bring_back(&self.scan(statement, &BTreeSet::new()))
            }
            Stmt::Expr(expr, semicolon) => self.structured(expr, is_result && semicolon.is_none()),
            _ => self.whole(statement, false, false),
        }
    }

    fn structured(&mut self, expr: &mut Expr, is_result: bool) -> TokenStream {
        let nothing = TokenStream::new();
        match expr {
            _ if self.kernel_at(expr).is_some() => self.whole(expr, false, is_result),
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) if !self.launches(expr) => {
                self.whole(expr, true, false)
            }
            Expr::Block(syn::ExprBlock { block, .. }) => {
                self.block(block, false);
                nothing
            }
            Expr::Loop(repeat) => {
                self.repeated(&mut repeat.body);
                nothing
            }
            Expr::ForLoop(each) => {
                let before = self.whole(&mut *each.expr, false, false);
                self.repeated(&mut each.body);
                before
            }
            Expr::While(repeat) => {
                let before = self.whole(&mut *repeat.cond, false, false);
                self.repeated(&mut repeat.body);
                if !before.is_empty() {
                    let condition = unmarked(&repeat.cond);
                    if has_let(&repeat.cond) {
                        // Before the 2024 edition, nothing can stand beside a `let` in a condition.
                        let mut body = repeat.body.clone();
                        marks::Eraser.visit_block_mut(&mut body);
                        body.stmts =
                            vec![verbatim(quote!(#before if #condition #body else { break }))];
                        let (attrs, label) = (repeat.attrs.clone(), repeat.label.clone());
                        let loop_token = Default::default();
                        *expr = Expr::Loop(syn::ExprLoop { attrs, label, loop_token, body });
                    } else {
                        *repeat.cond = Expr::Verbatim(quote!({ #before #condition }));
                    }
                }
                nothing
            }
            Expr::If(branch) => {
                let before = self.whole(&mut *branch.cond, false, false);
                self.block(&mut branch.then_branch, is_result);
                if let Some((_, other)) = &mut branch.else_branch {
                    self.branch(other, is_result);
                }
                before
            }
            Expr::Match(choice) => self.choice(choice, is_result),
            _ => self.whole(expr, false, is_result),
        }
    }

    /// The scrutinee and the guards are taken as a whole, since any of them may launch.
    fn choice(&mut self, choice: &mut syn::ExprMatch, is_result: bool) -> TokenStream {
        let take = |arm: &mut syn::Arm| std::mem::replace(&mut *arm.body, syn::parse_quote!(()));
        let bodies: Vec<_> = choice.arms.iter_mut().map(take).collect();
        let before = self.whole(choice, false, false);
        for (arm, body) in choice.arms.iter_mut().zip(bodies) {
            *arm.body = body;
            self.branch(&mut arm.body, is_result);
        }
        before
    }

    /// What must run before a branch goes inside it, after whatever its condition launches.
    fn branch(&mut self, body: &mut Expr, is_result: bool) {
        let first = self.structured(body, is_result);
        if !first.is_empty() {
            let rest = Stmt::Expr(std::mem::replace(body, Expr::PLACEHOLDER), None);
            let stmts = vec![verbatim(first), rest];
            let block = syn::Block { brace_token: Default::default(), stmts };
            *body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
        }
    }

    /// Edits code whose parts may run in any order, and gives what must run before it.
    fn whole(&mut self, syntax: &mut impl Syntax, is_flat: bool, is_result: bool) -> TokenStream {
        let around = self.busy.clone();
        let run = |editor: &mut Self, syntax: &mut dyn FnMut(&mut Steps), is_trial| {
            let mut steps = Steps {
                editor,
                is_trial,
                is_flat,
                is_result,
                covered: BTreeSet::new(),
                overtaken: BTreeSet::new(),
                declarations: TokenStream::new(),
            };
            syntax(&mut steps);
            (steps.covered, steps.declarations)
        };
        let mentions = loop {
            let mut rest = syntax.clone();
            let (covered, _) = run(self, &mut |steps| rest.accept(steps), true);
            let (mentions, known) = (self.scan(&rest, &covered), self.busy.clone());
            mentions
                .places
                .iter()
                .for_each(|(place, &access)| self.busy.add([place.clone()].into(), access));
            if self.busy == known {
                break mentions;
            }
        };
        let (_, declarations) = run(self, &mut |steps| syntax.accept(steps), false);
        self.busy = around;
        let before = self.bring_back(&mentions);
        quote!(#before #declarations)
    }

    /// Whether there is a kernel or a call of an annotated function in it.
    fn launches(&self, expr: &Expr) -> bool {
        struct Search<'e>(&'e Editor<'e>, bool);
        impl Visit<'_> for Search<'_> {
            fn visit_expr(&mut self, expr: &Expr) {
                let step = steps::step_position(expr).and_then(|at| self.0.uses.steps.get(&at));
                self.1 |= self.0.kernel_at(expr).is_some()
                    || step.is_some_and(|step| {
                        matches!(step.kind, StepKind::Call { .. }) && !step.covers.is_empty()
                    });
                syn::visit::visit_expr(self, expr);
            }

            fn visit_macro(&mut self, call: &syn::Macro) {
                marks::printed(call)
                    .filter(|_| self.0.body.is_std_macro(&call.path))
                    .iter()
                    .flatten()
                    .for_each(|argument| self.visit_expr(argument));
            }
        }
        let mut search = Search(self, false);
        search.visit_expr(expr);
        search.1
    }

    fn kernel_at(&self, expr: &Expr) -> Option<usize> {
        let node = marks::node_of(expr)?;
        self.plan.kernels.iter().position(|kernel| kernel.node == node)
    }

    fn block(&mut self, block: &mut syn::Block, is_result: bool) {
        let (count, mut statements) = (block.stmts.len(), std::mem::take(&mut block.stmts));
        let fused = self.gather_fused(&mut statements);
        for (position, mut statement) in statements.into_iter().enumerate() {
            if let Some((kernel, allowed)) = fused.get(&position) {
                block.stmts.push(verbatim(self.launch_fused(*kernel, allowed)));
            }
            let before = self.statement(&mut statement, is_result && position + 1 == count);
            let node =
                if let Stmt::Local(local) = &statement { marks::node(&local.attrs) } else { None };
            block.stmts.extend([verbatim(before), statement]);
            block.stmts.extend(node.map(|node| verbatim(self.scopes(Some(node)))));
        }
    }

    /// Moves the `let`s between fused loops above them. Gives each fused kernel by its first
    /// statement, with the lints that its loops allow.
    fn gather_fused(&self, statements: &mut [Stmt]) -> BTreeMap<usize, (usize, TokenStream)> {
        let fused = self.plan.kernels.iter().enumerate().filter_map(|(position, kernel)| {
            let place = |node| {
                statements
                    .iter()
                    .position(|s| neighbours::leading_loop(s).is_some_and(|own| own.0 == node))
            };
            let (first, last) = (place(*kernel.members.first()?)?, place(*kernel.members.last()?)?);
            statements[first..last].sort_by_key(|statement| !neighbours::is_inert(statement));
            let allowed = lints::allowed_in(&statements[first..=last]);
            Some((last + 1 - kernel.members.len(), (position, allowed)))
        });
        fused.collect()
    }

    fn repeated(&mut self, body: &mut syn::Block) {
        self.loops += 1;
        self.block(body, false);
        self.loops -= 1;
    }

    /// For a closure and the like, which could run when the frame is gone.
    fn without_frame(&mut self, expr: &mut Expr) {
        let outer = std::mem::replace(&mut self.has_frame, false);
        self.visit_expr_mut(expr);
        self.has_frame = outer;
    }
}

/// Edits only the kernels, where there is no frame.
impl VisitMut for Editor<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match self.kernel_at(expr) {
            Some(kernel) => *expr = self.launch(kernel, expr, false),
            None => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(chain) => has_let(&chain.left) || has_let(&chain.right),
        _ => matches!(condition, Expr::Let(_)),
    }
}

/// The user's tokens, for use inside ours.
fn unmarked(expr: &Expr) -> TokenStream {
    let mut expr = expr.clone();
    marks::Eraser.visit_expr_mut(&mut expr);
    expr.into_token_stream()
}
