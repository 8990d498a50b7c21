//! `#[derive(accel::Element)]`: hidden accessors for fields that are private to their module.

use proc_macro2::TokenStream;
use quote::quote;

pub fn derive(tokens: TokenStream) -> syn::Result<TokenStream> {
    let declared: syn::DeriveInput = syn::parse2(tokens)?;
    let fields = match &declared.data {
        syn::Data::Struct(data) => &data.fields,
        // A variant's fields are as visible as its enum.
        syn::Data::Enum(_) => return Ok(TokenStream::new()),
        syn::Data::Union(data) => {
            return Err(syn::Error::new(
                data.union_token.span,
                "`Element` goes on a struct or an enum",
            ));
        }
    };
    let is_packed = |attribute: &syn::Attribute| {
        attribute.path().is_ident("repr")
            && crate::front::marks::words(quote!(#attribute)).iter().any(|word| word == "packed")
    };
    if let Some(packed) = declared.attrs.iter().find(|attribute| is_packed(attribute)) {
        return Err(syn::Error::new_spanned(
            packed,
            "the fields of a packed struct cannot be borrowed",
        ));
    }
    let (name, (parameters, arguments, bounds)) =
        (&declared.ident, declared.generics.split_for_impl());
    let (members, types): (Vec<_>, Vec<_>) =
        fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();
    let positions = (0..members.len()).map(syn::Index::from);
    Ok(quote! {
        #[doc(hidden)]
        impl #parameters #name #arguments #bounds {
            #[inline]
            pub(crate) fn __accel_parts(&self) -> (#(&#types,)*) {
                (#(&self.#members,)*)
            }

            #[inline]
            pub(crate) fn __accel_parts_mut(&mut self) -> (#(&mut #types,)*) {
                (#(&mut self.#members,)*)
            }

            #[inline]
            pub(crate) fn __accel_new(parts: (#(#types,)*)) -> Self {
                Self { #(#members: parts.#positions),* }
            }
        }
    })
}
