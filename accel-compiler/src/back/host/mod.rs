//! Edits the annotated function: a launch before each kernel's loop, and word to the frame before
//! host code uses an array.
//!
//! We follow blocks, branches and loops in statement position. Any other statement is taken as a
//! whole, and what it mentions is brought back before it.

mod attempt;
mod concerns;
mod confirm;
mod contents;
mod frame;
mod launch;
mod lints;
mod mentions;
mod plain_calls;
mod plain_loops;
mod results;
mod routes;
mod shapes;
mod steps;
mod watch;

use crate::front::tree::Body;
use crate::front::uses::{StepKind, Uses, reference};
use crate::front::{Typed, marks, neighbours};
use crate::ir::Function;
use crate::location::NodeId;
use concerns::{Concerns, Debts};
use mentions::{Mentions, Syntax};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::{BTreeMap, BTreeSet};
use steps::Steps;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

/// What stands around a kernel's loop.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Framed,
    /// Arrays are on the device for one launch only.
    Frameless,
    /// The same in the plain copy of a host loop, where nobody looks at small runs.
    Resting,
    /// Nothing, in the plain copy of a function.
    Plain,
}

struct Editor<'p> {
    signature: &'p syn::Signature,
    plan: &'p Function,
    body: &'p Body,
    uses: &'p Uses,
    /// The path of the runtime's module for generated code.
    runtime: &'p TokenStream,
    tracks_caller: bool,
    is_only_checked: bool,
    mode: Mode,
    /// The first kernel of each loop.
    kernels: BTreeMap<NodeId, usize>,
    /// What the statements around this place may still use after it.
    busy: Mentions,
    concerns: Concerns,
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

/// What an annotated function is, apart from its body.
#[derive(Clone, Copy)]
pub struct Heading<'h> {
    pub signature: &'h syn::Signature,
    /// Whether it has a descriptor.
    pub is_counted: bool,
    /// Whether its panics may be reported at its caller.
    pub tracks_caller: bool,
}

/// Gives whether the function should be inlined.
pub fn edit(
    Heading { signature, is_counted, tracks_caller }: Heading,
    block: &mut syn::Block,
    function: &Typed,
    plan: &Function,
    runtime: &TokenStream,
) -> bool {
    let (written, uses) = (block.clone(), function.uses(block));
    let kernels =
        plan.kernels.iter().enumerate().rev().map(|(at, kernel)| (kernel.origin.node, at));
    let mut editor = Editor {
        signature,
        plan,
        body: &function.body,
        uses: &uses,
        runtime,
        tracks_caller,
        is_only_checked: function.is_only_checked(),
        mode: Mode::Frameless,
        kernels: kernels.collect(),
        busy: Mentions::default(),
        concerns: Concerns::default(),
        loops: 0,
        fused: Vec::new(),
    };
    let entry = entry(is_counted);
    if !has_frame(signature) || editor.meets_no_twin() && function.returns_no_vec() {
        editor.visit_block_mut(block);
        prepend(block, entry);
        return false;
    }
    editor.mode = Mode::Framed;
    let plain = editor.plain_call(function, block, is_counted);
    editor.block(block, true);
    let prologue = frame::prologue(
        signature,
        &written,
        runtime,
        |at| editor.follows_parameter(at),
        |at| function.keeps_arrays_on_heap(at),
    );
    let scopes = editor.scopes(None);
    prepend(block, quote!(#entry #prologue #scopes));
    plain.is_some_and(|plain| editor.join_call(function, block, plain))
}

fn entry(is_counted: bool) -> TokenStream {
    let descriptor = descriptor_name();
    if is_counted { quote!(#descriptor.enter();) } else { TokenStream::new() }
}

/// For a function that could not be read, which an annotated caller may still offer its arrays.
pub fn decline_offers(
    Heading { signature, is_counted, .. }: Heading,
    block: &mut syn::Block,
    runtime: &TokenStream,
) {
    let prologue = has_frame(signature)
        .then(|| frame::prologue(signature, block, runtime, |_| false, |_| false));
    let entry = entry(is_counted);
    prepend(block, quote!(#entry #prologue));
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
    /// Whether it launches nothing, and neither takes arrays from a caller nor offers any.
    fn meets_no_twin(&self) -> bool {
        let is_reference = |input: &syn::FnArg| match input {
            syn::FnArg::Receiver(own) => matches!(own.kind, syn::ReceiverKind::Reference(..)),
            syn::FnArg::Typed(typed) => reference(&typed.ty).is_some(),
        };
        let mut steps = self.uses.steps.values();
        self.plan.kernels.is_empty()
            && !self.signature.inputs.iter().any(is_reference)
            && !steps
                .any(|step| matches!(step.kind, StepKind::Call { .. }) && !step.covers.is_empty())
    }

    fn has_frame(&self) -> bool {
        self.mode == Mode::Framed
    }

    /// Edits a statement, and gives what must run before it.
    fn statement(&mut self, statement: &mut Stmt, is_result: bool) -> TokenStream {
        match statement {
            Stmt::Item(_) => TokenStream::new(),
            _ if marks::is_conditional_statement(statement) => {
                let before = self.bring_back(&self.scan(statement, &BTreeSet::new()));
                // If it goes, the one before may be the block's value, or its end.
                let mut conditions = marks::leading_attributes(statement);
                conditions.retain(|attribute| attribute.path().is_ident("cfg"));
                if before.is_empty() { before } else { quote!(#(#conditions)* { #before }) }
            }
            Stmt::Expr(expr, semicolon) => self.structured(expr, is_result && semicolon.is_none()),
            _ => self.whole(statement, false, false),
        }
    }

    fn structured(&mut self, expr: &mut Expr, is_result: bool) -> TokenStream {
        match expr {
            _ if self.kernel_at(expr).is_some() => self.whole(expr, false, is_result),
            _ if contents::is_loop(expr) && self.launches(expr) => self.host_loop(expr),
            _ if contents::is_loop(expr) && self.may_copy(expr) => self.whole(expr, true, false),
            _ if contents::is_loop(expr) => self.bring_back(&self.scan(expr, &BTreeSet::new())),
            Expr::Block(syn::ExprBlock { block, .. }) => {
                self.block(block, false);
                TokenStream::new()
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

    /// A loop that may launch.
    fn host_loop(&mut self, expr: &mut Expr) -> TokenStream {
        let plain = self.plain_loop(expr).map(|plain| (plain, self.debts_of_turn(expr)));
        let before = match expr {
            Expr::ForLoop(each) => self.whole(&mut *each.expr, false, false),
            _ => TokenStream::new(),
        };
        self.loops += 1;
        match expr {
            Expr::ForLoop(syn::ExprForLoop { body, .. })
            | Expr::Loop(syn::ExprLoop { body, .. }) => self.block(body, false),
            Expr::While(repeat) => {
                let first = self.whole(&mut *repeat.cond, false, false);
                self.block(&mut repeat.body, false);
                if !first.is_empty() {
                    *expr = before_each_test(repeat, &first);
                }
            }
            _ => unreachable!("it is a loop"),
        }
        if let Some((plain, debts)) = plain {
            self.join(expr, &plain, &debts);
        }
        self.loops -= 1;
        before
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
                debts: Debts::new(),
            };
            syntax(&mut steps);
            steps.covered
        };
        let mentions = loop {
            let mut rest = syntax.clone();
            let covered = run(self, &mut |steps| rest.accept(steps), true);
            let (mentions, known) = (self.scan(&rest, &covered), self.busy.clone());
            mentions
                .places
                .iter()
                .for_each(|(place, &access)| self.busy.add([place.clone()].into(), access));
            if self.busy == known {
                break mentions;
            }
        };
        run(self, &mut |steps| syntax.accept(steps), false);
        self.busy = around;
        self.bring_back(&mentions)
    }

    fn kernel_at(&self, expr: &Expr) -> Option<usize> {
        self.kernels.get(&marks::node_of(expr)?).copied()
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
            let (first, last) =
                (place(*kernel.origin.members.first()?)?, place(*kernel.origin.members.last()?)?);
            statements[first..last].sort_by_key(|statement| !neighbours::is_inert(statement));
            let allowed = lints::allowed_in(&statements[first..=last]);
            Some((last + 1 - kernel.origin.members.len(), (position, allowed)))
        });
        fused.collect()
    }

    fn in_mode(&mut self, mode: Mode, edit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.mode, mode);
        edit(self);
        self.mode = outer;
    }
}

/// Edits only the kernels, where there is no frame.
impl VisitMut for Editor<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match self.kernel_at(expr) {
            Some(kernel) if self.mode != Mode::Plain => *expr = self.launch(kernel, expr, false),
            None if contents::is_detached(expr) => {
                self.in_mode(Mode::Frameless, |editor| visit_mut::visit_expr_mut(editor, expr))
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The same loop, in which `first` runs each time before the condition.
fn before_each_test(repeat: &syn::ExprWhile, first: &TokenStream) -> Expr {
    let (mut repeat, condition) = (repeat.clone(), unmarked(&repeat.cond));
    if !has_let(&repeat.cond) {
        *repeat.cond = Expr::Verbatim(quote!({ #first #condition }));
        return Expr::While(repeat);
    }
    // Before the 2024 edition, nothing can stand beside a `let` in a condition.
    let syn::ExprWhile { attrs, label, mut body, .. } = repeat;
    marks::Eraser.visit_block_mut(&mut body);
    body.stmts = vec![verbatim(quote!(#first if #condition #body else { break }))];
    Expr::Loop(syn::ExprLoop { attrs, label, loop_token: Default::default(), body })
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
