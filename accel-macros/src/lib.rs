//! The attribute of `accel-kernels`. Depend on that crate instead of this one.

use proc_macro::TokenStream;

/// Runs a function's loops on the GPU or on rayon, where that is proved to give the same result.
///
/// It goes on a function or method, or on an `impl`, a `trait` or an inline `mod` for all the
/// functions inside. A loop that cannot be offloaded runs as written.
///
/// | Option | Meaning |
/// |---|---|
/// | `strict` | a compile error if a loop nest yields no GPU kernel, unless all of it is `seq` |
/// | `report` | print each loop's verdict while compiling |
/// | `exact` | use only schedules and targets that keep every bit of every float |
/// | `fast_math` | allow fused operations, and the GPU's approximate `f32` functions |
/// | `crate = path` | the path of this crate, if the dependency is renamed |
///
/// | On a loop inside | Meaning |
/// |---|---|
/// | `#[accel(parallel)]` | a compile error unless this loop becomes parallel on the GPU |
/// | `#[accel(seq)]` | keep this loop in order |
/// | `#[accel(gpu_if(condition))]` | under `auto`, use the GPU exactly when this is true |
/// | `#[accel(unsafe(independent))]` | you vouch that no iteration writes what another touches |
#[proc_macro_attribute]
pub fn kernels(arguments: TokenStream, item: TokenStream) -> TokenStream {
    accel_compiler::expand(arguments.into(), item.into()).into()
}

/// Lets kernels in other modules reach a struct's private fields.
///
/// It adds hidden methods that borrow and set the fields, and changes neither layout nor traits. A
/// struct whose fields the annotated function can see does not need it.
#[proc_macro_derive(Element)]
pub fn element(item: TokenStream) -> TokenStream {
    accel_compiler::derive_element(item.into()).into()
}
