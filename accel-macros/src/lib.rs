//! The attribute of `accel-kernels`. Depend on that crate instead of this one.

use proc_macro::TokenStream;

/// Offloads the loops of a function.
#[proc_macro_attribute]
pub fn kernels(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}
