//! Edits one host statement, so that the frame follows its calls, swaps, moves and single elements.
//!
//! A step is followed only if nothing else in the statement clashes with it, since what the rest
//! mentions is brought back before the statement starts. A trial run on a copy finds that out.

use super::concerns::{Debts, Purpose};
use super::contents::{is_detached, is_loop};
use super::frame::frame;
use super::{Editor, Mode, local, unmarked};
use crate::front::marks;
use crate::front::uses::{Access, Place, Places, Step, StepKind, Touch, VecOf};
use crate::location::Position;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use std::collections::BTreeSet;
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

pub struct Steps<'e, 'p> {
    pub editor: &'e mut Editor<'p>,
    /// On trial, nothing is edited, but what is edited on its own is removed.
    pub is_trial: bool,
    /// In a loop that launches nothing, only single elements are followed.
    pub is_flat: bool,
    /// Whether the expression is the function's result.
    pub is_result: bool,
    pub covered: BTreeSet<Position>,
    /// The mentions where a launch comes between an index and the access to its item.
    pub overtaken: BTreeSet<Position>,
    /// The single elements that the innermost flat loop so far tells the frame of.
    pub debts: Debts,
}

/// The variable that a place with no index starts at.
pub fn root(place: &Expr) -> Option<&syn::Ident> {
    match place {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr: inner, .. }) => root(inner),
        _ => None,
    }
}

/// The same for a place that may have indices.
fn indexed_root(place: &Expr) -> Option<&syn::Ident> {
    match place {
        Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => indexed_root(inner),
        _ => root(place),
    }
}

pub fn step_position(expr: &Expr) -> Option<Position> {
    match expr {
        Expr::Call(syn::ExprCall { paren_token, .. })
        | Expr::MethodCall(syn::ExprMethodCall { paren_token, .. }) => {
            Some(paren_token.span.open().into())
        }
        Expr::Assign(assign) => Some(assign.eq_token.span.into()),
        _ => None,
    }
}

impl<'p> Steps<'_, 'p> {
    /// The step at `expr`, if it is of the wanted kind and can be followed.
    fn follow(&mut self, expr: &Expr, is_fresh: bool) -> Option<&'p StepKind> {
        let uses = self.editor.uses;
        let Step { kind, covers } =
            uses.steps.get(&step_position(expr)?).filter(|_| !self.is_flat)?;
        let is_free = |at: &Position| {
            uses.mentions
                .get(at)
                .is_some_and(|own| !self.editor.busy.clashes(&own.places, own.access))
        };
        // One that another macro has repeated is not where it seems.
        let is_here = || {
            let names: BTreeSet<Position> = marks::identifiers(expr.to_token_stream())
                .iter()
                .map(|name| name.span().into())
                .collect();
            covers.iter().all(|at| names.contains(at))
        };
        let is_wanted = match kind {
            StepKind::Clone(_) => {
                is_fresh && matches!(expr, Expr::MethodCall(call) if root(&call.receiver).is_some())
            }
            StepKind::Call { .. } => is_fresh || !covers.is_empty(),
            _ => true,
        };
        (is_wanted && covers.iter().all(is_free) && is_here()).then_some(())?;
        self.covered.extend(covers);
        Some(kind)
    }

    fn wrap(&self, expr: &mut Expr, around: impl FnOnce(TokenStream) -> TokenStream) {
        if !self.is_trial {
            let original = unmarked(expr);
            *expr = match expr {
                Expr::Group(group) if matches!(*group.expr, Expr::Verbatim(_)) => {
                    Expr::Group(syn::ExprGroup {
                        expr: Expr::Verbatim(around(original)).into(),
                        ..group.clone()
                    })
                }
                _ => marks::standing_for(&original, around(original.clone())),
            };
        }
    }

    /// Edits the expression whose `Vec` goes into `place`.
    fn put(&mut self, place: TokenStream, vec: VecOf, value: &mut Expr) {
        let (frame, uses) = (frame(), self.editor.uses);
        match &*value {
            Expr::Macro(call)
                if vec == VecOf::Scalars
                    && call.mac.path.is_ident("vec")
                    && self.editor.body.is_std_macro(&call.mac.path)
                    && is_repeat(&call.mac) =>
            {
                self.wrap(value, |vec| quote!(#frame.filled(#vec)));
            }
            Expr::Path(path)
                if let Some(at) = path.path.get_ident().map(|name| name.span().into())
                    && let Some(own) = uses.mentions.get(&at)
                    && uses.owners.get(&own.variable).is_some_and(|owner| owner.vec.is_some())
                    && !self.editor.busy.clashes(&own.places, Access::Write) =>
            {
                self.covered.insert(at);
                let from =
                    self.editor.place_name(&Place { variable: own.variable, fields: Vec::new() });
                self.wrap(value, |vec| quote!(#frame.take(#from, #vec)));
            }
            _ => self.edit(value, true),
        }
        self.wrap(value, |vec| quote!(#frame.put(#place, #vec)));
    }

    fn put_result(&mut self, value: &mut Expr) {
        let runtime = self.editor.runtime;
        let is_simple = matches!(value, Expr::Path(_) | Expr::Call(_) | Expr::MethodCall(_));
        match self.editor.uses.returns.filter(|_| is_simple && !self.is_flat) {
            Some(vec) => self.put(quote!(#runtime::DataRegion::RESULT), vec, value),
            None => self.edit(value, false),
        }
    }

    /// With `is_fresh`, the value goes straight to `DataRegion::put`.
    fn edit(&mut self, expr: &mut Expr, is_fresh: bool) {
        if let Some(kernel) = self.editor.kernel_at(expr) {
            *expr = if self.is_trial {
                Expr::Verbatim(quote!(0))
            } else {
                self.editor.launch(kernel, expr, is_fresh)
            };
            return;
        }
        self.note_overtaken(expr);
        let (frame, step) = (frame(), self.follow(expr, is_fresh));
        match (step, &mut *expr) {
            (Some(StepKind::Replace(place)), Expr::Assign(assign)) => {
                let vec = self.editor.uses.owners[&place.variable].vec.unwrap_or(VecOf::Other);
                self.put(self.editor.place_name(place), vec, &mut assign.right);
            }
            (Some(StepKind::Swap(a, b)), _) => {
                let [a, b] = [a, b].map(|place| self.editor.place_name(place));
                self.wrap(expr, |swap| quote!({ #frame.swap(#a, #b); #swap }));
            }
            (Some(StepKind::Clone(places)), Expr::MethodCall(call)) => {
                let (places, source, copy) =
                    (self.editor.place_names(places), unmarked(&call.receiver), local("copy"));
                self.wrap(expr, |clone| quote!({ let #copy = unsafe { #frame.cloned(#places, &#source[..]) }; #copy.unwrap_or_else(|| #clone) }));
            }
            (Some(StepKind::Call { callee, arguments, paused }), _) => {
                self.call(expr, *callee, arguments, paused, is_fresh)
            }
            (_, Expr::Return(syn::ExprReturn { expr: Some(value), .. })) => self.put_result(value),
            (_, Expr::Index(index)) => {
                self.edit(&mut index.index, false);
                self.edit(&mut index.expr, false);
                if let Some(place) = self.items(index) {
                    *expr = marks::standing_for(&unmarked(&index.expr), place);
                }
            }
            (_, detached) if is_detached(detached) => {
                if !self.is_trial {
                    self.editor.in_mode(Mode::Frameless, |editor| editor.visit_expr_mut(expr));
                }
            }
            (_, repeat) if is_loop(repeat) && !self.is_trial => self.repeat(expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn repeat(&mut self, expr: &mut Expr) {
        if let Expr::ForLoop(each) = expr {
            self.edit(&mut each.expr, false);
        }
        let plain = self.editor.plain_loop(expr);
        let mut debts =
            plain.as_ref().filter(|_| !self.is_flat).map(|_| self.editor.debts_of_turn(expr));
        let outer = std::mem::take(&mut self.debts);
        self.editor.loops += 1;
        match expr {
            Expr::ForLoop(each) => self.visit_block_mut(&mut each.body),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        // All else that a flat loop mentions is back already.
        if self.is_flat && !self.debts.is_empty() {
            debts = Some(self.debts.clone());
        }
        if let Some((plain, debts)) = plain.zip(debts) {
            self.editor.join(expr, &plain, &debts);
        }
        self.editor.loops -= 1;
        self.debts.extend(outer);
    }

    /// An operator on a generic type, and a second index, are evaluated after the first index.
    fn note_overtaken(&mut self, expr: &Expr) {
        let (place, later) = match expr {
            Expr::Binary(operation) => (&operation.left, &operation.right),
            Expr::Index(index) if root(&index.expr).is_none() => (&index.expr, &index.index),
            _ => return,
        };
        if let Some(name) = indexed_root(place)
            && let at = name.span().into()
            && let Some(own) = self.editor.uses.mentions.get(&at)
            && (own.access == Access::Write || matches!(expr, Expr::Index(_)))
            && self.editor.launches(later)
        {
            self.overtaken.insert(at);
        }
    }

    fn call(
        &mut self,
        expr: &mut Expr,
        callee: u64,
        arguments: &[Places],
        paused: &[usize],
        takes_result: bool,
    ) {
        let (frame, runtime) = (frame(), self.editor.runtime);
        // What an argument reads of the same arrays is read before the callee starts.
        visit_mut::visit_expr_mut(self, expr);
        let written: Vec<_> = match expr {
            Expr::Call(call) => call.args.iter_mut().collect(),
            Expr::MethodCall(call) => {
                [&mut *call.receiver].into_iter().chain(&mut call.args).collect()
            }
            _ => Vec::new(),
        };
        for (_, argument) in
            written.into_iter().enumerate().filter(|(position, _)| paused.contains(position))
        {
            self.wrap(argument, |value| quote!(#runtime::after(#runtime::pause(), #value)));
        }
        let arguments = arguments.iter().map(|places| self.editor.place_names(places));
        let call = quote!(&#runtime::Call { callee: #callee, arguments: &[#(#arguments),*], takes_result: #takes_result });
        self.wrap(expr, |value| quote!(#runtime::after(unsafe { #frame.offer(#call) }, #value)));
    }

    /// Edits the index, or gives a place to stand for the whole.
    fn items(&mut self, index: &mut syn::ExprIndex) -> Option<TokenStream> {
        let at = root(&index.expr)?.span().into();
        let own = self.editor.uses.mentions.get(&at).filter(|own| !own.places.is_empty())?;
        let items = own.items.filter(|_| !self.overtaken.contains(&at))?;
        (!self.is_flat || !self.editor.busy.cover(&own.places, own.access)).then_some(())?;
        self.covered.insert(at).then_some(())?;
        (!self.is_trial).then_some(())?;
        let (frame, runtime, value) = (frame(), self.editor.runtime, local("index"));
        let purpose =
            if matches!(items.touch, Touch::Read) { Purpose::Lend } else { Purpose::Release };
        self.debts.insert((purpose, own.places.clone()));
        let (concern, base) = (self.editor.concern(purpose, &own.places), unmarked(&index.expr));
        let touch = format_ident!("{}", format!("{:?}", items.touch));
        let method = if items.is_range { quote!(part) } else { quote!(at) };
        let tell = quote!(#frame.touch(#concern, #runtime::Span::of(&#base[..]).#method(&#value), #runtime::Touch::#touch););
        if !items.is_borrowed_first {
            self.wrap(
                &mut index.index,
                |position| quote!({ let #value = #position; #tell #value }),
            );
            return None;
        }
        let position =
            unmarked(&std::mem::replace(&mut *index.index, Expr::Verbatim(quote!(#value))));
        let item = unmarked(&Expr::Index(index.clone()));
        Some(quote!((*{ let #value = #position; #tell &mut #item })))
    }
}

fn is_repeat(call: &syn::Macro) -> bool {
    call.tokens.clone().into_iter().any(
        |token| matches!(token, proc_macro2::TokenTree::Punct(punct) if punct.as_char() == ';'),
    )
}

impl VisitMut for Steps<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if std::mem::take(&mut self.is_result) {
            self.put_result(expr)
        } else {
            self.edit(expr, false)
        }
    }

    fn visit_local_mut(&mut self, declaration: &mut syn::Local) {
        let is_name = |pattern: &syn::Pat| matches!(pattern, syn::Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none());
        let is_whole = is_name(if let syn::Pat::Type(typed) = &declaration.pat {
            &typed.pat
        } else {
            &declaration.pat
        });
        let node = marks::node(&declaration.attrs).filter(|_| is_whole && !self.is_flat);
        let variable = node.and_then(|node| self.editor.owners_after(Some(node)).next());
        match (
            variable.and_then(|id| Some((id, self.editor.uses.owners[&id].vec?))),
            &mut declaration.init,
        ) {
            (Some((variable, vec)), Some(init)) => self.put(
                self.editor.place_name(&Place { variable, fields: Vec::new() }),
                vec,
                &mut init.expr,
            ),
            _ => visit_mut::visit_local_mut(self, declaration),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        match (self.is_flat, self.is_trial) {
            (true, _) => {
                let plain = block
                    .stmts
                    .iter_mut()
                    .filter(|statement| !marks::is_conditional_statement(statement));
                plain.for_each(|statement| self.visit_stmt_mut(statement));
            }
            (_, true) => block.stmts.clear(),
            _ => self.editor.block(block, false),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let is_std = self.editor.body.is_std_macro(&call.path);
        let Some(mut arguments) = marks::printed(call).filter(|_| is_std) else { return };
        let known = self.covered.len();
        arguments.iter_mut().for_each(|argument| self.edit(argument, false));
        if self.covered.len() > known && !self.is_trial {
            call.tokens = arguments.into_token_stream();
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
