//! Tells the data region of calls, swaps, moves and single elements, as they happen.

use super::launch::filled_output;
use super::printer::{Printer, local, region};
use super::spans::{first_span, settled, standing_for, wrap};
use crate::ir::host::{Access, Call, Op, Pick, Place, Stmt, Use};
use quote::quote;
use syn::Expr;

impl Printer<'_> {
    /// The value of an `Alloc`, on its way into the place or out of the function.
    pub(super) fn put(&mut self, place: Option<&Place>, value: &Stmt) -> Expr {
        // A temporary must leave alone the `Vec` that its fused kernel has made for a later member.
        if let &Op::Fused { kernel, member } = &value.op
            && filled_output(&self.plan.kernels[kernel], member).is_none()
        {
            let mut own = self.put(place, &value.parts[0]);
            self.unless_fused(kernel, member, &mut own);
            return own;
        }
        let (region, runtime, mut vec) = (region(), self.runtime, self.expression(value, true));
        let place =
            place.map_or(quote!(#runtime::DataRegion::RESULT), |place| self.place_name(place));
        wrap(&mut vec, |vec| quote!(#region.put(#place, #vec)));
        vec
    }

    /// `expr` is the statement as the user wrote it, with its parts.
    pub(super) fn step(&self, statement: &Stmt, expr: &mut Expr, is_fresh: bool) {
        let region = region();
        match (&statement.op, &mut *expr) {
            (Op::Fill, _) => wrap(expr, |vec| quote!(#region.filled(#vec))),
            (Op::Move(from), _) => {
                let from = self.place_name(from);
                wrap(expr, |vec| quote!(#region.take(#from, #vec)));
            }
            (Op::Clone(places), Expr::MethodCall(call)) => {
                let (places, source, copy) =
                    (self.place_names(places), settled(&call.receiver), local("copy"));
                wrap(
                    expr,
                    |clone| quote!({ let #copy = unsafe { #region.cloned(#places, &#source[..]) }; #copy.unwrap_or_else(|| #clone) }),
                );
            }
            (Op::Swap(a, b), _) => {
                let [a, b] = [a, b].map(|place| self.place_name(place));
                wrap(expr, |swap| quote!({ #region.swap(#a, #b); #swap }));
            }
            (Op::Call(call), _) => self.call(call, expr, is_fresh),
            (Op::Element, Expr::MethodCall(call)) => {
                let (runtime, length, vec) =
                    (self.runtime, local("length"), settled(&call.receiver));
                for own in statement.followed() {
                    let concern = self.concern(own.access, &own.places);
                    let tell =
                        quote!(#region.truncate(#concern, #runtime::Span::of(&#vec[..]), #length););
                    wrap(
                        &mut call.args[0],
                        |given| quote!({ let #length = #given; #tell #length }),
                    );
                }
            }
            (Op::Element, _) => statement.followed().for_each(|own| self.element(own, expr)),
            _ => {}
        }
    }

    fn call(
        &self,
        Call { callee, arguments, paused, .. }: &Call,
        expr: &mut Expr,
        takes_result: bool,
    ) {
        let (region, runtime) = (region(), self.runtime);
        let written: Vec<_> = match expr {
            Expr::Call(call) => call.args.iter_mut().collect(),
            Expr::MethodCall(call) => {
                [&mut *call.receiver].into_iter().chain(&mut call.args).collect()
            }
            _ => Vec::new(),
        };
        for (_, argument) in written.into_iter().enumerate().filter(|(at, _)| paused.contains(at)) {
            wrap(argument, |value| quote!(#runtime::after(#runtime::pause(), #value)));
        }
        let arguments = arguments.iter().map(|places| self.place_names(places));
        let call = quote!(&#runtime::Call { callee: #callee, arguments: &[#(#arguments),*], takes_result: #takes_result });
        wrap(expr, |value| quote!(#runtime::after(unsafe { #region.offer(#call) }, #value)));
    }

    fn element(&self, own: &Use, expr: &mut Expr) {
        let whole = settled(expr);
        let (Some(items), Expr::Index(index)) = (own.items, &mut *expr) else {
            unreachable!("an element is an index")
        };
        let (region, runtime, value) = (region(), self.runtime, local("index"));
        let (concern, base) = (self.concern(own.access, &own.places), settled(&index.expr));
        let touch = match own.access {
            Access::Write if items.are_overwritten => quote!(Overwrite),
            Access::Write => quote!(Update),
            _ => quote!(Read),
        };
        let method = match items.pick {
            Pick::One => quote!(at),
            Pick::Range => quote!(part),
            Pick::Head => unreachable!("`truncate` is no index"),
            Pick::Number => {
                let mutable = (own.access == Access::Write).then(|| quote!(mut));
                let tell = quote!(#region.touch_number(#concern, &raw const *#value, #runtime::Touch::#touch););
                let number = quote!((*{ let #value = &#mutable #whole; #tell #value }));
                return *expr = standing_for(first_span(&base), number);
            }
        };
        let tell = quote!(#region.touch(#concern, #runtime::Span::of(&#base[..]).#method(&#value), #runtime::Touch::#touch););
        if !items.is_borrowed_first {
            return wrap(
                &mut index.index,
                |position| quote!({ let #value = #position; #tell #value }),
            );
        }
        let position =
            settled(&std::mem::replace(&mut *index.index, Expr::Verbatim(quote!(#value))));
        let item = settled(expr);
        *expr = standing_for(
            first_span(&base),
            quote!((*{ let #value = #position; #tell &mut #item })),
        );
    }
}
