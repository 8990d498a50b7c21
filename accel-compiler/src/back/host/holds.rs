//! Declares, attaches and releases the holds that last from one launch to the next.
//!
//! A hold is always moved out and assigned again in two statements. Between them it is dead, which
//! is what ends its borrow in the borrow checker's eyes.

use super::mentions::{Mentions, Syntax};
use super::{Editor, local, unmarked};
use crate::front::capture::{HostArray, Path, Root, Step};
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
            let (name, new) =
                (name(position), if hold.is_local { quote!(local) } else { quote!(new) });
            declarations.extend(quote!(let mut #name = #runtime::Mirror::#new().idle();));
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
        self.touched(mentions).map(|hold| self.end(hold, Ending::Release)).collect()
    }

    pub(super) fn end(&self, hold: usize, ending: Ending) -> TokenStream {
        let method = match ending {
            Ending::Release if !self.plan.residency.holds[hold].is_frozen => quote!(release),
            _ => quote!(lend),
        };
        let (hold, mirror) = (name(hold), local("mirror"));
        quote!({ let #mirror = #hold.#method(); #hold = #mirror.idle(); })
    }

    pub(super) fn place(&self, path: &Path) -> TokenStream {
        let root = match &path.root {
            Root::Variable(variable) => self.body.bindings[*variable].name.to_token_stream(),
            Root::Constant(constant) => constant.to_token_stream(),
            Root::Start => local("start").to_token_stream(),
            Root::End => local("end").to_token_stream(),
        };
        path.steps.iter().fold(root, |place, step| match step {
            Step::Deref(_) => quote!((*#place)),
            Step::Field(field) => {
                let member = &field.member;
                quote!(#place.#member)
            }
        })
    }

    /// Borrows the array as a flat slice.
    pub(super) fn slice(&self, array: &HostArray, mutably: bool) -> TokenStream {
        let place = self.place(&array.path);
        let (whole, flatten) = match mutably {
            true => (quote!((&mut #place[..])), quote!(as_flattened_mut)),
            false => (quote!((&#place[..])), quote!(as_flattened)),
        };
        (0..array.nesting).fold(whole, |slice, _| quote!(#slice.#flatten()))
    }

    pub(super) fn attach(
        &self,
        mirror: impl ToTokens,
        array: &HostArray,
        mutably: bool,
    ) -> TokenStream {
        let slice = self.slice(array, mutably);
        if mutably { quote!(#mirror.attach_mut(#slice)) } else { quote!(#mirror.attach(#slice)) }
    }

    /// A `swap` that the device copies follow, so that nothing moves.
    pub(super) fn swap(&self, call: &syn::ExprCall) -> Option<Expr> {
        let pairs = self.plan.residency.swaps.get(&marks::node(&call.attrs)?)?;
        let swapped = pairs.as_flattened();
        swapped.iter().all(|hold| self.live.contains(hold)).then_some(())?;
        let mentions = Mentions::of(call);
        let others = self.touched(&mentions).filter(|hold| !swapped.contains(hold));
        let others = others.map(|hold| self.end(hold, Ending::Release));
        let mirror = |hold: usize| local(&format!("mirror{hold}"));
        let holds: Vec<_> = swapped.iter().map(|&hold| name(hold)).collect();
        let mirrors = swapped.iter().map(|&hold| mirror(hold));
        let exchanged =
            pairs.iter().map(|pair| pair.map(mirror)).map(|[a, b]| quote!(&mut #a, &mut #b));
        let attached = swapped.iter().map(|&position| {
            let hold = &self.plan.residency.holds[position];
            self.attach(mirror(position), &hold.array, hold.is_writable())
        });
        let (runtime, call) = (self.runtime, unmarked(&Expr::Call(call.clone())));
        Some(Expr::Verbatim(quote!({
            #(#others)*
            #(let mut #mirrors = #holds.detach();)*
            #call;
            #(#runtime::Mirror::exchange(#exchanged);)*
            #(#holds = #attached;)*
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

    /// Lets the holds answer the `len` calls in `syntax`, and gives what else it mentions.
    pub(super) fn answer_lengths(&self, syntax: &mut impl Syntax) -> Mentions {
        let mut rest = syntax.clone();
        rest.accept(&mut Lengths { editor: self, answer: |_, _| TokenStream::new() });
        let answer = |position, call: &Expr| {
            let hold = name(position);
            Self::if_idle(position, unmarked(call), quote!(#hold.length()))
        };
        syntax.accept(&mut Lengths { editor: self, answer });
        Mentions::of(&rest)
    }
}

/// Replaces the `len` calls on arrays that have a live hold.
struct Lengths<'e> {
    editor: &'e Editor<'e>,
    answer: fn(usize, &Expr) -> TokenStream,
}

impl VisitMut for Lengths<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Editor { plan, live, .. } = self.editor;
        let hold = |attrs| {
            plan.residency.lengths.get(&marks::node(attrs)?).filter(|hold| live.contains(hold))
        };
        match &*expr {
            Expr::MethodCall(call) if let Some(&hold) = hold(&call.attrs) => {
                *expr = Expr::Verbatim((self.answer)(hold, expr));
            }
            // These would capture the hold, or run when it is gone.
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => {}
            Expr::ForLoop(each) if self.editor.kernel_at(&each.attrs).is_some() => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
