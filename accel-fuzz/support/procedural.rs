//! Procedural macros for the crates that `names` generates.

extern crate proc_macro;

use proc_macro::TokenStream;

fn name_of(item: TokenStream) -> String {
    let words = item.into_iter().map(|token| token.to_string());
    words.skip_while(|word| word != "struct").nth(1).unwrap()
}

#[proc_macro]
pub fn echo(items: TokenStream) -> TokenStream {
    items
}

#[proc_macro_attribute]
pub fn keep(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}

#[proc_macro_attribute]
pub fn remove(_: TokenStream, _: TokenStream) -> TokenStream {
    TokenStream::new()
}

#[proc_macro_derive(Priced)]
pub fn priced(item: TokenStream) -> TokenStream {
    format!("impl {} {{ pub fn cost(&self) -> u32 {{ 9011 }} }}", name_of(item)).parse().unwrap()
}

#[proc_macro_derive(Counted)]
pub fn counted(item: TokenStream) -> TokenStream {
    let name = name_of(item);
    format!("impl Drop for {name} {{ fn drop(&mut self) {{ crate::note(); }} }}").parse().unwrap()
}

#[proc_macro_derive(Idle)]
pub fn idle(_: TokenStream) -> TokenStream {
    TokenStream::new()
}
