//! Declares, attaches and releases the holds that last from one launch to the next.
//!
//! A hold is always moved out and assigned again in two statements. Between them it is dead, which
//! is what ends its borrow in the borrow checker's eyes.

use super::mentions::{Mentions, Syntax};
use super::{Editor, local, unmarked};
use crate::front::capture::Step;
use crate::front::marks;
use crate::location::NodeId;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

pub fn name(hold: usize) -> syn::Ident {
    local(&format!("hold{hold}"))
}

/// How a hold ends its borrow.
#[derive(Clone, Copy)]
pub enum Ending {
    /// The host may write, so the device copy goes.
    Release,
    /// The host only reads.
    Lend,
}

impl Editor<'_> {
    pub(super) fn declare_holds(&mut self, after: Option<NodeId>) -> TokenStream {
        let (runtime, mut declarations) = (self.runtime, TokenStream::new());
        let holds = self.plan.residency.holds.iter().enumerate();
        for (position, hold) in holds.filter(|(_, hold)| hold.after == after) {
            if self.is_transient || self.unusable.contains(&position) {
                continue;
            }
            let (name, is_local) = (name(position), hold.is_local);
            let (columns, facts) = (hold.subject.columns.len(), hold.subject.facts.len());
            declarations.extend(quote!(let mut #name = #runtime::Mirrors::<#columns>::new(#is_local).idle::<#facts>();));
            self.live.push(position);
        }
        declarations
    }

    pub(super) fn find_unusable(&mut self, code: &impl ToTokens) {
        let (mentions, holds) = (Mentions::of(code), &self.plan.residency.holds);
        self.unusable.extend(
            self.live.iter().filter(|&&hold| mentions.may_outlast_a_borrow_of(&holds[hold])),
        );
    }

    /// The live holds whose arrays the code may touch.
    pub(super) fn touched(&self, mentions: &Mentions) -> impl Iterator<Item = usize> {
        self.live.iter().copied().filter(|&hold| mentions.touches(&self.plan.residency.holds[hold]))
    }

    pub(super) fn release(&self, mentions: &Mentions) -> TokenStream {
        self.end(self.touched(mentions).map(|hold| (hold, Ending::Release)))
    }

    /// Holds of two parts of one borrow must be dead at the same time for it to end.
    pub(super) fn end(&self, endings: impl Iterator<Item = (usize, Ending)>) -> TokenStream {
        let (mut ends, mut starts) = (TokenStream::new(), TokenStream::new());
        for (position, ending) in endings {
            let method = match ending {
                Ending::Release if !self.plan.residency.holds[position].is_frozen => {
                    quote!(release)
                }
                _ => quote!(lend),
            };
            let (hold, mirror) = (name(position), local(&format!("mirror{position}")));
            ends.extend(quote!(let #mirror = #hold.#method();));
            starts.extend(quote!(#hold = #mirror.idle();));
        }
        if ends.is_empty() { ends } else { quote!({ #ends #starts }) }
    }

    /// A `swap` that the device copies follow, so that nothing moves.
    pub(super) fn swap(&self, call: &syn::ExprCall) -> Option<Expr> {
        let pairs = self.plan.residency.swaps.get(&marks::node(&call.attrs)?)?;
        let swapped = pairs.as_flattened();
        swapped.iter().all(|hold| self.live.contains(hold)).then_some(())?;
        let mentions = Mentions::of(call);
        let others = self.touched(&mentions).filter(|hold| !swapped.contains(hold));
        let others = self.end(others.map(|hold| (hold, Ending::Release)));
        let mirror = |hold: usize| local(&format!("mirror{hold}"));
        let holds: Vec<_> = swapped.iter().map(|&hold| name(hold)).collect();
        let mirrors = swapped.iter().map(|&hold| mirror(hold));
        let exchanged =
            pairs.iter().map(|pair| pair.map(mirror)).map(|[a, b]| quote!(#a.exchange(&mut #b);));
        let attached = swapped.iter().map(|&position| {
            let (hold, subject) = (name(position), &self.plan.residency.holds[position].subject);
            self.attach(
                quote!(#hold),
                mirror(position).into_token_stream(),
                subject,
                subject.is_written(),
            )
        });
        let (call, were_idle, idle_mirrors) =
            (unmarked(&Expr::Call(call.clone())), local("were_idle"), mirrors.clone());
        Some(Expr::Verbatim(quote!({
            #others
            let #were_idle = #(#holds.is_idle())&*;
            #(let mut #mirrors = #holds.detach();)*
            #call;
            #(#exchanged)*
            if #were_idle {
                #(#holds = #idle_mirrors.idle();)*
            } else {
                #({ #attached })*
            }
        })))
    }

    /// Evaluates `idle` if the hold borrows nothing, in a way that lets it use the array.
    pub(super) fn if_idle(hold: usize, idle: TokenStream, attached: TokenStream) -> TokenStream {
        let (hold, mirror, result) = (name(hold), local("mirror"), local("result"));
        quote!((if #hold.is_idle() {
            let #mirror = #hold.detach();
            let #result = #idle;
            #hold = #mirror.idle();
            #result
        } else {
            #attached
        }))
    }

    /// Lets the holds answer the `len` calls in `syntax`. Gives what it mentions beyond those, and
    /// beyond the kernels that can use the holds.
    pub(super) fn answer_lengths(&self, syntax: &mut impl Syntax) -> Mentions {
        let mut rest = syntax.clone();
        rest.accept(&mut Lengths { editor: self, blanks: true, is_in_block: false });
        syntax.accept(&mut Lengths { editor: self, blanks: false, is_in_block: false });
        Mentions::of(&rest)
    }

    fn length(&self, position: usize, call: &Expr) -> TokenStream {
        let (hold, fact) =
            (name(position), self.plan.residency.holds[position].subject.fact(&[Step::Length]));
        Self::if_idle(
            position,
            unmarked(call),
            quote!(#hold.facts()[#fact].bits() as ::core::primitive::usize),
        )
    }
}

/// Replaces the `len` calls on arrays that have a live hold.
struct Lengths<'e> {
    editor: &'e Editor<'e>,
    /// Whether to remove them instead, and the kernels too.
    blanks: bool,
    is_in_block: bool,
}

impl VisitMut for Lengths<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Editor { plan, live, .. } = self.editor;
        let hold = |attrs| {
            plan.residency.lengths.get(&marks::node(attrs)?).filter(|hold| live.contains(hold))
        };
        match &*expr {
            Expr::MethodCall(call) if let Some(&hold) = hold(&call.attrs) => {
                *expr = Expr::Verbatim(if self.blanks {
                    quote!(0)
                } else {
                    self.editor.length(hold, expr)
                });
            }
            // These would capture the hold, or run when it is gone.
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => {}
            _ if self.editor.kernel_at(expr).is_some() => {
                if self.blanks && !self.is_in_block {
                    *expr = Expr::Verbatim(quote!(0));
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = std::mem::replace(&mut self.is_in_block, true);
        visit_mut::visit_block_mut(self, block);
        self.is_in_block = outer;
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
