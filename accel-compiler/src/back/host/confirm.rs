//! Has rustc confirm what a kernel was made from.

use super::Editor;
use super::routes::tokens;
use crate::back::rust;
use crate::ir::Kernel;
use crate::ir::capture::Assumption;
use crate::location::snippet;
use proc_macro2::TokenStream;
use quote::quote;

impl Editor<'_> {
    /// Whether the function's type arguments are those that the kernel is for.
    pub(super) fn is_instance(&self, kernel: &Kernel) -> TokenStream {
        let (runtime, names) = (self.runtime, kernel.origin.choice.iter().map(|(name, _)| name));
        let types = kernel.origin.choice.iter().map(|(_, ty)| tokens(&format!("{ty:?}")));
        quote!((true #(&& #runtime::Type::#types.is::<#names>())*))
    }

    /// An expression that gives a reason if rustc saw other code than we read.
    pub(super) fn confirmation(&self, kernel: &Kernel) -> TokenStream {
        let (runtime, premises) = (self.runtime, &self.premises);
        let within_crate =
            |name, path| quote!(#runtime::has_path(#name, ::core::module_path!(), #path));
        let module = premises.module_path.iter().map(|path| {
            let reason = "the function is in another module than accel read".to_owned();
            (within_crate(quote!(::core::module_path!()), path), reason)
        });
        let conditions = premises.conditions.iter().map(|(predicate, truth)| {
            let tokens: TokenStream = predicate.parse().expect("it was printed from tokens");
            (quote!(::core::cfg!(#tokens) == #truth), format!("accel misjudged `cfg({predicate})`"))
        });
        let assumptions = kernel.captures.assumptions.iter().map(|assumption| match assumption {
            Assumption::Constant(path, constant) => {
                let ty: TokenStream =
                    rust::type_name(constant.ty).parse().expect("a type's name is Rust");
                let bits = constant.bits;
                let holds =
                    quote!(#runtime::Value::of(&#path).is({ use #runtime as __rt; #ty }, #bits));
                (holds, format!("`{}` has another value than accel read", snippet(path)))
            }
            Assumption::NoDestructor(ty) => (
                quote!(!::core::mem::needs_drop::<#ty>()),
                format!("`{}` has a destructor that accel did not find", snippet(ty)),
            ),
            Assumption::Function(path, expected) => (
                within_crate(quote!(::core::any::type_name_of_val(&#path)), expected),
                format!("`{}` is another function than accel read", snippet(path)),
            ),
        });
        let instances = self
            .plan
            .kernels
            .iter()
            .filter(|other| other.is_instance_like(kernel))
            .map(|other| self.is_instance(other));
        let instance = (!kernel.origin.choice.is_empty()).then(|| {
            (quote!(#(#instances)||*), "there is no kernel for these type arguments".to_owned())
        });
        let (checks, reasons): (Vec<_>, Vec<_>) =
            module.chain(conditions).chain(assumptions).chain(instance).unzip();
        quote!(#runtime::first_guard_failure([#((#checks, #reasons)),*]))
    }
}
