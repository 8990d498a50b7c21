//! Gives a function a plain copy of its body, for calls that nobody watches and whose loops are small.

use super::mentions::Mentions;
use super::{Editor, Mode, descriptor_name, local, verbatim};
use crate::back::rust;
use crate::front::extents::{Extent, Extents};
use crate::front::uses::{Access, reference};
use crate::front::{Typed, marks};
use crate::ir::capture::{Path, Root, Step};
use crate::ir::{Binary, Kernel};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

/// A call with more kernels is long enough to pay for its frame.
const MOST_KERNELS: usize = 8;

/// In words. The optimiser would inline such a function, but for our test at its start.
const LONGEST_INLINED: usize = 32;

pub struct PlainCall {
    before: TokenStream,
    condition: TokenStream,
    body: syn::Block,
    /// Whether the rest is better off in a function of its own, so that this part can be inlined.
    is_slight: bool,
}

fn as_expression(block: &syn::Block, statements: &[Stmt]) -> Expr {
    let block = syn::Block { brace_token: block.brace_token, stmts: statements.to_vec() };
    Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block })
}

fn is_of_items(path: &Path) -> bool {
    path.steps.last() == Some(&Step::Each)
}

/// Both copies see these, from above.
fn is_shared(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Item(item) if !matches!(item, syn::Item::Macro(_)))
}

impl Editor<'_> {
    /// Before the body is edited. `is_counted` if the profile lists the function.
    pub(super) fn plain_call(
        &mut self,
        function: &Typed,
        block: &syn::Block,
        is_counted: bool,
    ) -> Option<PlainCall> {
        let statements: Vec<_> = block.stmts.iter().filter(|s| !is_shared(s)).cloned().collect();
        let mut code = as_expression(block, &statements);
        let contents = self.contents(&code);
        // A loop of calls has a plain copy of its own, which it leaves as soon as one launches.
        (!contents.repeats_calls && contents.kernels.len() <= MOST_KERNELS).then_some(())?;
        self.may_copy(&code).then_some(())?;

        let (runtime, extents, mut tests) = (self.runtime, Extents::new(function), Vec::new());
        let mut empties = Vec::new();
        for (position, statement) in statements.iter().enumerate() {
            let own = self.contents(&as_expression(block, std::slice::from_ref(statement)));
            for (kernel, _) in own.kernels.into_iter().filter(|&(_, is_detached)| !is_detached) {
                let so_far = as_expression(block, &statements[..=position]);
                let [is_small, is_empty] =
                    self.size_at_entry(&self.plan.kernels[kernel], &extents, so_far)?;
                tests.push(is_small);
                empties.push(is_empty);
            }
        }
        let turns = local("turns");
        tests.extend(contents.has_calls.then(|| quote!(#turns.are_idle(false))));
        let (descriptor, is_generic) = (descriptor_name(), function.unchosen.is_some());
        let is_free = match is_counted {
            true if !contents.is_irregular && !is_generic => {
                quote!((#runtime::is_unwatched() || #(!#empties &&)* #descriptor.counts_small_call()))
            }
            true if let ([(only, _)], false) = (&*contents.kernels, contents.is_irregular) => {
                let chosen = self.chosen_instance(*only);
                quote!((#runtime::is_unwatched() || #(!#empties &&)* #descriptor.counts_small_call_of(#chosen)))
            }
            true => quote!(#runtime::is_unwatched()),
            false => quote!(!#runtime::is_offered()),
        };
        self.in_mode(Mode::Plain, |editor| editor.visit_expr_mut(&mut code));
        marks::Eraser.visit_expr_mut(&mut code);
        let Expr::Block(syn::ExprBlock { block: body, .. }) = code else { return None };
        let before = if contents.has_calls { self.start_turns() } else { TokenStream::new() };
        let is_slight = contents.levels == 0 || contents.kernels.is_empty();
        Some(PlainCall { before, condition: quote!(#(#tests &&)* #is_free), body, is_slight })
    }

    /// Whether it is small, and whether it is empty. `so_far` is the function's body up to the
    /// statement that has the kernel.
    fn size_at_entry(
        &self,
        kernel: &Kernel,
        extents: &Extents,
        mut so_far: Expr,
    ) -> Option<[TokenStream; 2]> {
        (kernel.origin.gpu_if.is_none() && !kernel.places().iter().any(|own| own.is_in_array()))
            .then_some(())?;
        let mut blanker = Blanker { editor: self, has_items: false };
        blanker.visit_expr_mut(&mut so_far);
        let words = marks::identifiers(so_far.to_token_stream());
        let is_disturbed = |path: &Path| {
            self.is_assigned_by_kernel(path)
                || words.iter().any(|word| self.may_disturb(word, path))
        };
        let size = rust::Size::of(kernel);
        let values = kernel.captures.scalars.iter().map(|(input, path)| {
            let runtime = self.runtime;
            if !size.inputs.contains(&input) {
                return Some(quote!(#runtime::Value::NONE));
            }
            let value = self.extent(&extents.of(path, &is_disturbed)?, !blanker.has_items)?;
            Some(quote!(#runtime::Value::of(&#value)))
        });
        let values: Vec<_> = values.collect::<Option<_>>()?;
        let test = |formula| self.evaluate(formula, quote!(bool), quote!(&[#(#values),*]));
        Some([test(&size.is_small), test(&size.is_empty)])
    }

    fn is_assigned_by_kernel(&self, path: &Path) -> bool {
        self.plan.kernels.iter().any(|kernel| {
            let captures = &kernel.captures;
            let vecs = captures.outputs.iter().filter_map(|output| output.vec.as_ref());
            let seeds = kernel.seeds().map(|seed| &captures.scalars[seed]);
            let written = kernel.places().into_iter().filter(|own| own.is_written());
            let mut places = written.flat_map(|own| self.uses.of_path(&own.place));
            let own = self.uses.of_path(path);
            vecs.chain(seeds).any(|assigned| path.below(assigned).is_some())
                || is_of_items(path) && places.any(|place| own.iter().any(|own| own.meets(&place)))
        })
    }

    /// Whether host code could change the number or length at this token.
    fn may_disturb(&self, word: &syn::Ident, path: &Path) -> bool {
        let is_namesake = path.variable().is_some_and(|id| self.body.bindings[id].name == *word);
        let Some(own) = self.uses.mentions.get(&word.span().into()) else { return is_namesake };
        let mut mentions = Mentions::default();
        mentions.add(own.places.clone(), own.access);
        let places = self.uses.of_path(path);
        let is_told_apart = !own.places.is_empty() && !places.is_empty();
        own.access == Access::Write
            && (own.items.is_none() || is_of_items(path))
            && if is_told_apart { mentions.clashes(&places, Access::Read) } else { is_namesake }
    }

    /// An `i64`. A constant's name may mean something else at the top, unless `sees_constants`.
    fn extent(&self, extent: &Extent, sees_constants: bool) -> Option<TokenStream> {
        let runtime = self.runtime;
        Some(match extent {
            Extent::Number(number) => quote!((#number)),
            Extent::Given(Path { root: Root::Constant(_), .. }) if !sees_constants => return None,
            Extent::Given(path) => {
                let place = self.place(path);
                quote!(#runtime::Value::of(&#place).bits().cast_signed())
            }
            Extent::Item(items, index) => {
                let (items, index) = (self.place(items), self.extent(index, sees_constants)?);
                let item = quote!(<[_]>::get(&#items[..], #index as ::core::primitive::usize));
                quote!(#runtime::Value::of_option(#item).bits().cast_signed())
            }
            Extent::Binary(operator, a, b) => {
                let (a, b) = (self.extent(a, sees_constants)?, self.extent(b, sees_constants)?);
                match operator {
                    Binary::Add => quote!(#a.wrapping_add(#b)),
                    Binary::Sub => quote!(#a.wrapping_sub(#b)),
                    Binary::Mul => quote!(#a.wrapping_mul(#b)),
                    Binary::Div => quote!(#a.checked_div(#b).unwrap_or(0)),
                    Binary::Rem => quote!(#a.checked_rem(#b).unwrap_or(0)),
                    Binary::Shl => quote!(#a.wrapping_shl(#b as ::core::primitive::u32)),
                    Binary::Shr => quote!(#a.wrapping_shr(#b as ::core::primitive::u32)),
                    Binary::And => quote!((#a & #b)),
                    Binary::Or => quote!((#a | #b)),
                    Binary::Xor => quote!((#a ^ #b)),
                    Binary::Min => quote!(::core::cmp::min(#a, #b)),
                    Binary::Max => quote!(::core::cmp::max(#a, #b)),
                }
            }
        })
    }
}

impl Editor<'_> {
    /// `watched` is the edited body. Gives whether the function is now short enough to be inlined.
    pub(super) fn join_call(
        &self,
        function: &Typed,
        watched: &mut syn::Block,
        plain: PlainCall,
    ) -> bool {
        let PlainCall { before, condition, body, is_slight } = plain;
        marks::Eraser.visit_block_mut(watched);
        let items: Vec<_> =
            watched.stmts.extract_if(.., |statement| is_shared(statement)).collect();
        let rest = is_slight.then(|| self.outlined(function, watched)).flatten();
        let is_short =
            rest.is_some() && marks::identifiers(body.to_token_stream()).len() <= LONGEST_INLINED;
        let rest = rest.unwrap_or_else(|| watched.to_token_stream());
        let both = verbatim(quote!(#before if #condition #body else #rest));
        watched.stmts = items.into_iter().chain([both]).collect();
        is_short
    }

    /// The body as a closure that is never inlined, if that means the same.
    fn outlined(&self, function: &Typed, body: &syn::Block) -> Option<TokenStream> {
        let (runtime, signature) = (self.runtime, self.signature);
        let is_opaque =
            |code: TokenStream| marks::identifiers(code).iter().any(|word| word == "impl");
        let output = match &signature.output {
            syn::ReturnType::Default => quote!(()),
            syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Never(_)) => return None,
            syn::ReturnType::Type(_, ty) => ty.to_token_stream(),
        };
        (!self.tracks_caller
            && !function.may_be_of_trait()
            && !is_opaque(output.clone())
            && function.drops_no_parameter())
        .then_some(())?;
        // Only as parameters are references known not to overlap. A closure cannot return their borrows.
        let words = marks::identifiers(body.to_token_stream());
        let references = signature.inputs.iter().filter_map(|input| {
            let syn::FnArg::Typed(typed) = input else { return None };
            let syn::Pat::Ident(name) = &*typed.pat else { return None };
            let is_fit = typed.attrs.is_empty()
                && name.by_ref.is_none()
                && name.subpat.is_none()
                && reference(&typed.ty).is_some()
                && !is_opaque(typed.ty.to_token_stream());
            (is_fit && words.contains(&name.ident) && function.returns_no_borrow())
                .then_some((typed, &name.ident))
        });
        let (parameters, names): (Vec<_>, Vec<_>) = references.unzip();
        Some(match names.is_empty() {
            true => quote!({ #runtime::aside(move || -> #output #body) }),
            false => {
                quote!({ #runtime::aside(move || (move |#(#parameters),*| -> #output #body)(#(#names),*)) })
            }
        })
    }
}

/// Leaves only host code, and notes whether it declares anything.
struct Blanker<'e> {
    editor: &'e Editor<'e>,
    has_items: bool,
}

impl VisitMut for Blanker<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Some(kernel) = self.editor.kernel_at(expr) {
            let operands = self.editor.hoist_operands(kernel, expr).1;
            *expr = Expr::Verbatim(quote!((#(#operands),*)));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {
        self.has_items = true;
    }
}
