//! Has rustc confirm what a kernel was made from.

use super::printer::{Printer, local};
use super::routes::tokens;
use crate::ir::capture::Assumption;
use crate::ir::{Kernel, Scalar};
use crate::location::snippet;
use proc_macro2::TokenStream;
use quote::quote;

impl Printer<'_> {
    pub(super) fn scalar_type(&self, ty: Scalar) -> TokenStream {
        let (runtime, name) = (self.runtime, tokens(&format!("{ty:?}")));
        quote!(#runtime::Type::#name)
    }

    /// Whether the function's type arguments are those that the kernel is for.
    pub(super) fn is_instance(&self, kernel: &Kernel) -> TokenStream {
        let names = kernel.origin.choice.iter().map(|(name, _)| name);
        let types = kernel.origin.choice.iter().map(|&(_, ty)| self.scalar_type(ty));
        quote!((true #(&& #types.is::<#names>())*))
    }

    /// Puts a reason in the request if rustc saw other code than we read.
    pub(super) fn confirmation(&self, kernel: &Kernel) -> Option<TokenStream> {
        let runtime = self.runtime;
        let assumptions = kernel.captures.assumptions.iter().map(|assumption| match assumption {
            Assumption::Constant(path, constant) => {
                let (ty, bits) = (self.scalar_type(constant.ty), constant.bits);
                let holds =
                    quote!(#runtime::Value::of(&#path).is(#ty, #bits));
                (holds, format!("`{}` has another value than accel read", snippet(path)))
            }
            Assumption::NoDestructor(ty) => (
                quote!(!::core::mem::needs_drop::<#ty>()),
                format!("`{}` has a destructor that accel did not find", snippet(ty)),
            ),
            Assumption::Function(path, expected) => (
                quote!(#runtime::has_path(::core::any::type_name_of_val(&#path), ::core::module_path!(), #expected)),
                format!("`{}` is another function than accel read", snippet(path)),
            ),
        });
        let instances = self.plan.instances(kernel).into_iter().map(|it| self.is_instance(it.1));
        let instance = (!kernel.origin.choice.is_empty()).then(|| {
            (quote!(#(#instances)||*), "there is no kernel for these type arguments".to_owned())
        });
        let (checks, reasons): (Vec<_>, Vec<_>) = assumptions.chain(instance).unzip();
        let request = local("request");
        (!checks.is_empty()).then(|| quote! {
            let #request = #runtime::LaunchRequest {
                failure: #(if !(#checks) { ::core::option::Option::Some(#reasons) } else)* { ::core::option::Option::None },
                ..#request
            };
        })
    }
}
