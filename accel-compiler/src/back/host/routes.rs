//! Prints the way from a variable to a scalar, or to the columns that a launch is given.

use super::printer::{Printer, local};
pub use crate::back::tokens;
use crate::ir::Kernel;
use crate::ir::capture::{Case, Count, Path, Root, Step};
use crate::ir::places::{CapturedPlace, Projection, is_measured};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Replaces each name that `replacement` knows, unless it follows a `.` or a `::`.
pub fn substitute(
    template: TokenStream,
    replacement: &dyn Fn(&syn::Ident) -> Option<TokenStream>,
) -> TokenStream {
    let mut is_member = false;
    let replace = |token: TokenTree| {
        let is_joining =
            matches!(&token, TokenTree::Punct(punct) if matches!(punct.as_char(), '.' | ':'));
        match (std::mem::replace(&mut is_member, is_joining), token) {
            (_, TokenTree::Group(group)) => {
                Group::new(group.delimiter(), substitute(group.stream(), replacement))
                    .into_token_stream()
            }
            (false, TokenTree::Ident(name)) if let Some(value) = replacement(&name) => {
                quote!((#value))
            }
            (_, other) => other.into_token_stream(),
        }
    };
    template.into_iter().map(replace).collect()
}

/// The variable that holds the values of a column of atomics.
pub fn tally_name(column: &syn::Ident) -> syn::Ident {
    quote::format_ident!("{column}_tally", span = column.span())
}

fn mutability(is_mutable: bool) -> TokenStream {
    if is_mutable { quote!(mut) } else { TokenStream::new() }
}

fn tag_of(place: &TokenStream, cases: &[Case]) -> TokenStream {
    let (paths, tags) = (
        cases.iter().map(|case| tokens(&case.path)),
        cases.iter().map(|case| tokens(&case.tag.to_string())),
    );
    quote!((match &#place { #(#paths { .. } => #tags),* }))
}

/// How many scalars of one item the steps lead to.
fn parts(steps: &[Step]) -> usize {
    let count = |it: &Step| if let Step::Elements(Count::Known(count)) = it { *count } else { 1 };
    steps.iter().map(|step| count(step) as usize).product()
}

/// Tells apart the columns of one sequence, the same in every function. The runtime writes columns
/// back in this order, and an enum's tag must come before its fields.
pub fn key(route: &[Step]) -> u64 {
    let inner = &route[route.iter().position(Step::is_sequence).unwrap_or_default()..];
    let mut hasher = DefaultHasher::new();
    for step in inner.iter().filter(|step| !matches!(step, Step::Deref(_) | Step::Parts)) {
        std::mem::discriminant(step).hash(&mut hasher);
        match step {
            Step::Field(field) => field.position.hash(&mut hasher),
            Step::Variant(path) => path.rsplit(':').next().hash(&mut hasher),
            _ => {}
        }
    }
    let variants = inner.iter().filter(|step| matches!(step, Step::Variant(_))).count() as u64;
    match inner {
        [Step::Each] => u64::MAX,
        [.., Step::Tag(_)] => variants.min(0xfd) << 56 | hasher.finish() >> 8,
        _ => 0xfe << 56 | hasher.finish() >> 8,
    }
}

/// What a sequence on the way stands for.
#[derive(Clone, Copy, PartialEq)]
enum Pick {
    First,
    /// The element that `__part` numbers.
    Part,
}

/// The place or value at the end of `steps`. It may return `None` from a closure around it.
fn follow(mut place: TokenStream, mut steps: &[Step], is_mutable: bool, pick: Pick) -> TokenStream {
    let (mutable, found, part) = (mutability(is_mutable), local("found"), local("part"));
    while let [step, rest @ ..] = steps {
        steps = rest;
        place = match (step, rest) {
            (Step::Deref(_), _) => quote!((*#place)),
            (Step::Field(field), _) => {
                let member = &field.member;
                quote!(#place.#member)
            }
            (Step::Parts, _) => {
                return part_of(parts_of(&place, is_mutable), rest, is_mutable, pick);
            }
            (Step::Host(expression), _) => {
                let value =
                    substitute(tokens(expression), &|name| (name == "self").then(|| place.clone()));
                quote!((#value))
            }
            (Step::Variant(path), [Step::Field(field), rest @ ..]) => {
                let (path, member) = (tokens(path), &field.member);
                steps = rest;
                quote!((*match &#mutable #place { #path { #member: #found, .. } => #found, _ => ::core::option::Option::None? }))
            }
            (Step::Tag(cases), _) => tag_of(&place, cases),
            (Step::Length, _) | (Step::Rows, [Step::Widest | Step::Narrowest]) => {
                return quote!(#place.len());
            }
            (Step::Elements(Count::Known(count)), _) if pick == Pick::Part => {
                let (count, within) = (*count as usize, parts(rest));
                quote!(#place[#part / #within % #count])
            }
            _ => quote!((*#place.first()?)),
        };
    }
    place
}

/// The tuple that `derive(Element)` gives.
fn parts_of(place: &TokenStream, is_mutable: bool) -> TokenStream {
    if is_mutable { quote!(#place.__accel_parts_mut()) } else { quote!(#place.__accel_parts()) }
}

/// `steps` start with a field of that tuple.
fn part_of(parts: TokenStream, steps: &[Step], is_mutable: bool, pick: Pick) -> TokenStream {
    let [Step::Field(field), rest @ ..] = steps else { unreachable!("a field follows") };
    let position = syn::Index::from(field.position);
    follow(quote!(#parts.#position), rest, is_mutable, pick)
}

/// The `let`s that describe a subject's columns. Each sequence on the way is borrowed once.
struct Description<'s> {
    printer: &'s Printer<'s>,
    subject: &'s CapturedPlace,
    statements: TokenStream,
    known: Vec<(Projection, syn::Ident)>,
}

impl Description<'_> {
    fn is_mutable(&self, route: &[Step]) -> bool {
        self.subject.writes_below(route)
    }

    fn bind(&mut self, route: &[Step], make: impl FnOnce(&mut Self) -> TokenStream) -> syn::Ident {
        if let Some((_, name)) = self.known.iter().find(|(other, _)| other == route) {
            return name.clone();
        }
        let (value, name) = (make(self), local(&format!("items{}", self.known.len())));
        self.statements.extend(quote!(let #name = #value;));
        self.known.push((route.to_vec(), name.clone()));
        name
    }

    /// A place that lies in no sequence.
    fn place(&mut self, route: &[Step], is_mutable: bool) -> TokenStream {
        let Some(last) = route.iter().rposition(|step| *step == Step::Parts) else {
            return follow(
                self.printer.borrowed(&self.subject.place, is_mutable),
                route,
                is_mutable,
                Pick::First,
            );
        };
        let parts = self.bind(&route[..=last], |this| {
            let is_mutable = this.is_mutable(&route[..last]);
            parts_of(&this.place(&route[..last], is_mutable), is_mutable)
        });
        part_of(quote!(#parts), &route[last + 1..], is_mutable, Pick::First)
    }

    /// The call of a constructor that borrows the slice at the end of a route.
    fn slice(&mut self, route: &[Step], is_mutable: bool) -> TokenStream {
        let place = self.place(route, is_mutable);
        if is_mutable {
            return quote!(unique(&mut #place[..]));
        }
        // The `let` keeps the temporary of a constant alive.
        let slice = self.bind(&[route, &[Step::Length]].concat(), |_| quote!(&#place[..]));
        quote!(shared(#slice))
    }

    /// The `Items` at the end of a route, which passes through a sequence.
    fn items(&mut self, route: &[Step]) -> syn::Ident {
        let (runtime, item, is_mutable) =
            (self.printer.runtime, local("item"), self.is_mutable(route));
        let (last, before) = route.split_last().expect("it has a sequence");
        let after_sequence = before.iter().rposition(Step::is_sequence).map_or(0, |at| at + 1);
        self.bind(route, |this| match last {
            Step::Each => {
                let slice = this.slice(before, is_mutable);
                quote!(#runtime::Items::#slice)
            }
            Step::Cells => {
                let (place, mutable) = (this.place(before, is_mutable), mutability(is_mutable));
                let (new, first) = if is_mutable { (quote!(strided_mut), quote!(as_mut_ptr)) } else { (quote!(strided), quote!(as_ptr)) };
                let view = this.bind(&[before, &[Step::Length]].concat(), |_| quote!(&#mutable #place));
                quote!(unsafe { #runtime::Items::#new(#view, |#item| (#item.#first(), #item.shape(), #item.strides())) })
            }
            Step::Elements(count) => {
                let count = match count {
                    Count::Known(count) => (*count as usize).to_token_stream(),
                    Count::Parameter(name) => tokens(name),
                };
                let arrays = this.items(before);
                quote!(#arrays.elements(#count))
            }
            Step::Rows => {
                let (owners, row) = (this.items(&before[..after_sequence]), follow(quote!((*#item)), &before[after_sequence..], is_mutable, Pick::First));
                if is_mutable { quote!(#owners.rows_mut(|#item| &mut #row[..])) } else { quote!(#owners.rows(|#item| &#row[..])) }
            }
            _ => {
                let (owners, field) = (this.items(&route[..after_sequence]), follow(quote!((*#item)), &route[after_sequence..], false, Pick::First));
                quote!(#owners.field(|#item| &#field))
            }
        })
    }

    /// Copies the values of atomics to the variable `tally`.
    fn atomics(
        &mut self,
        before: &[Step],
        is_one: bool,
        tally: &syn::Ident,
        decline: &TokenStream,
    ) -> TokenStream {
        let (runtime, place) = (self.printer.runtime, self.place(before, false));
        let request = local("request");
        let all =
            if is_one { quote!(::core::slice::from_ref(#tally)) } else { quote!(&#tally[..]) };
        self.statements.extend(quote! {
            let #tally = &#place;
            let ::core::option::Option::Some(mut #tally) = #runtime::Tally::new(#all, #request.work) else { #decline };
        });
        quote!(#runtime::Column::unique(#tally.values()))
    }

    fn column(&mut self, route: &[Step]) -> TokenStream {
        let whole = Path { root: Root::Result, steps: route.to_vec() };
        let Some(first) = whole.first_coded_step() else {
            if let [before @ .., Step::Each] = route {
                let (runtime, slice) =
                    (self.printer.runtime, self.slice(before, self.is_mutable(route)));
                return quote!(#runtime::Column::#slice);
            }
            let items = self.items(route);
            return quote!(#items.column());
        };
        let (runtime, [item, part, value]) =
            (self.printer.runtime, ["item", "part", "value"].map(local));
        let start = route[..first].iter().rposition(Step::is_sequence).map_or(0, |at| at + 1);
        // Accessors borrow no more of an item than they must.
        let start = if route[start..first].iter().all(|step| matches!(step, Step::Field(_)))
            && route[first] != Step::Length
        {
            first
        } else {
            start
        };
        let (items, steps) = (self.items(&route[..start]), &route[start..]);
        let place = |steps, is_mutable| follow(quote!((*#item)), steps, is_mutable, Pick::Part);
        let (current, count) = (place(steps, false), parts(steps));
        let get = match steps.last() {
            Some(Step::Length) => quote!(::core::option::Option::Some(#current as u32)),
            _ => quote!(#runtime::copy(&#current)),
        };
        let set = match steps.split_last() {
            _ if !self.is_mutable(route) => TokenStream::new(),
            Some((Step::Tag(cases), owner)) => {
                let blanks = cases.iter().filter_map(|case| Some((case.tag, case.blank.clone()?)));
                let (owner, blank) = (
                    place(owner, true),
                    self.printer.choice_of(quote!(#value), &blanks.collect::<Vec<_>>(), &[]),
                );
                quote!(if #current != #value { #owner = #blank; })
            }
            _ => [place(steps, true), quote!(= #value;)].into_iter().collect(),
        };
        quote!(#items.coded(#count, |#item, #part| #get, |#item, #part, #value| { #set ::core::option::Option::Some(()) }))
    }
}

impl Printer<'_> {
    /// A place that the borrow checker can follow.
    pub(super) fn place(&self, path: &Path) -> TokenStream {
        self.borrowed(path, false)
    }

    fn borrowed(&self, path: &Path, is_mutable: bool) -> TokenStream {
        for (at, step) in path.steps.iter().enumerate() {
            let Step::Pointee(length) = step else { continue };
            let (runtime, pointer, length) =
                (self.runtime, self.place(&path.first(at)), self.extent(length));
            let mutable = mutability(is_mutable);
            let slice = quote!(unsafe { &#mutable *#runtime::pointee(#pointer, #length) });
            return follow(slice, &path.steps[at + 1..], is_mutable, Pick::First);
        }
        let root = match &path.root {
            Root::Variable(variable) => self.plan.host.names[variable.0].to_token_stream(),
            Root::Constant(constant) => constant.to_token_stream(),
            Root::Operand(node) => local(&format!("operand{}", node.0)).to_token_stream(),
            Root::Output(position) => {
                let tail = local(&format!("tail{position}"));
                quote!((*#tail.slice()))
            }
            Root::Result => unreachable!("a result is not read"),
        };
        follow(root, &path.steps, false, Pick::First)
    }

    /// A reference to the item that `index` numbers in a column of a plain slice.
    pub(super) fn item(&self, column: &Path, index: &syn::Ident) -> TokenStream {
        let (subject, route) = column.split();
        let slice = self.place(&subject);
        let place = follow(quote!(#slice[#index]), &route[1..], false, Pick::First);
        quote!(&#place)
    }

    /// A `Value`. The first row stands in for a fact that must be measured.
    pub(super) fn scalar(&self, path: &Path) -> TokenStream {
        let (runtime, (place, route)) = (self.runtime, path.split());
        let value = follow(self.place(&place), route, false, Pick::First);
        match route.iter().any(|step| step.is_sequence() || matches!(step, Step::Variant(_))) {
            true => quote!(#runtime::Value::of_option((|| #runtime::copy(&#value))().as_ref())),
            false => quote!(#runtime::Value::of(&#value)),
        }
    }

    /// Statements that give the subject's columns these names, and put what they measure among the scalars.
    /// `decline` is for atomics that are not worth their copy.
    pub(super) fn attach(
        &self,
        kernel: &Kernel,
        subject: &CapturedPlace,
        names: &[syn::Ident],
        decline: &TokenStream,
    ) -> TokenStream {
        let (runtime, scalars) = (self.runtime, local("scalars"));
        let (statements, known) = Default::default();
        let mut description = Description { printer: self, subject, statements, known };
        let columns = subject.columns.iter().zip(names).map(|((route, _), name)| match route[..] {
            [ref before @ .., Step::Atomics { is_one, .. }, _] => {
                description.atomics(before, is_one, &tally_name(name), decline)
            }
            _ => description.column(route),
        });
        let columns: Vec<_> = columns.collect();
        let all = kernel.captures.scalars.values().map(Path::split).enumerate();
        let own = all.filter(|(_, (place, route))| is_measured(route) && *place == subject.place);
        let measured = own.map(|(slot, (_, route))| {
            let rows = description.items(&route[..route.len() - 1]);
            let measure = if route.last() == Some(&Step::Widest) {
                quote!(widest)
            } else {
                quote!(narrowest)
            };
            quote!(#scalars[#slot] = #runtime::Value::of(&#rows.#measure());)
        });
        let (measured, statements): (Vec<_>, _) = (measured.collect(), &description.statements);
        quote!(#statements #(#measured)* #(let #names = #columns;)*)
    }
}
