//! Takes one function through the stages.

use crate::back::shaders::{Shaders, Validation};
use crate::back::{host, rust, tokens};
use crate::diagnostic::Obstacle;
use crate::front::directives::Options;
use crate::front::host::{entry_of_unread, has_region};
use crate::front::rewording::normalise;
use crate::front::survey::{self, survey};
use crate::front::{Invocation, Origin, Reader, Typed, depth, marks};
use crate::ir::host::{Op, Premises};
use crate::ir::{Form, Loop, Verdict};
use crate::location::Location;
use crate::pipeline;
use crate::verdicts::Verdicts;
use proc_macro2::TokenStream;
use quote::quote;
use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use syn::visit_mut::VisitMut;

/// rustc's own time grows faster than a function's launches.
const MOST_LOOPS: usize = 400;

pub struct Expansion<'a> {
    pub options: &'a Options,
    /// Absent in an editor, which gets the function as written.
    pub invocation: Option<&'a Invocation>,
}

/// A function after its survey.
struct Subject<'a> {
    signature: &'a syn::Signature,
    /// Whether it has a descriptor.
    is_counted: bool,
    /// Whether its panics may be reported at its caller.
    tracks_caller: bool,
    origin: Origin,
    written: &'a syn::Block,
    marked: &'a syn::Block,
    loops: &'a [Loop],
    is_too_deep: bool,
}

/// A function's new body, and what the user is told about it.
struct Outcome {
    block: syn::Block,
    report: String,
    errors: Vec<syn::Error>,
    wants_inlining: bool,
}

impl Expansion<'_> {
    pub fn function(
        &self,
        attributes: &mut Vec<syn::Attribute>,
        signature: &syn::Signature,
        block: &mut syn::Block,
    ) {
        let span = signature.fn_token.span;
        let at = Location { file: span.file().into(), line: span.start().line as u32 };
        let (written, mut errors) = (block.clone(), Vec::new());
        let origin = Origin { path: span.local_file(), at: at.clone() };
        let reader = OnceCell::new();
        if let Some(invocation) = self.invocation.filter(|_| signature.constness.is_none()) {
            let reader = || reader.get_or_init(|| Reader::new(invocation));
            normalise(block, |it| Typed::read(reader(), &origin, signature, &written, it));
        }
        let hidden = depth::hidden(block);
        let loops = match &hidden {
            Some(tokens) => {
                let statements = depth::without_directives(tokens.clone());
                let body = syn::Expr::Verbatim(quote!({ #statements }));
                block.stmts = vec![syn::Stmt::Expr(body, None)];
                survey::by_keywords(tokens.clone(), &at)
            }
            None => survey(block, &at, &mut errors),
        };
        // One with no loops may still pass arrays from its caller to its callees.
        if let Some(invocation) =
            self.invocation.filter(|_| !loops.is_empty() || has_region(signature))
        {
            // A `const fn` cannot call the runtime.
            let is_counted = !loops.is_empty() && signature.constness.is_none();
            let words = marks::identifiers(quote!(#(#attributes)*));
            let tracks_caller = words.iter().any(|word| word == "track_caller");
            let subject = Subject {
                signature,
                is_counted,
                tracks_caller,
                origin,
                written: &written,
                marked: block,
                loops: &loops,
                is_too_deep: hidden.is_some(),
            };
            let outcome = self.outcome(&subject, invocation, &reader);
            if self.options.report {
                eprint!("{}", outcome.report);
            }
            errors.extend(outcome.errors);
            *block = outcome.block;
            if outcome.wants_inlining && !invocation.debug_assertions {
                inline(attributes);
            }
        }
        marks::Eraser.visit_block_mut(block);
        // Inside the body they share the function's `#[cfg]`.
        host::prepend(block, errors.into_iter().map(syn::Error::into_compile_error).collect());
    }

    fn outcome<'i>(
        &self,
        subject: &Subject,
        invocation: &'i Invocation,
        reader: &OnceCell<Reader<'i>>,
    ) -> Outcome {
        if subject.signature.constness.is_some() {
            return self.as_written(subject, "it is in a `const fn`", "remove `const`");
        }
        if subject.is_too_deep {
            let cause = format!("the function's syntax nests over {} deep", depth::DEEPEST_SYNTAX);
            return self.as_written(
                subject,
                &cause,
                "split its longest expression or `else if` chain",
            );
        }
        if subject.loops.len() > MOST_LOOPS {
            let cause = format!("the function has over {MOST_LOOPS} loops");
            return self.as_written(subject, &cause, "split the function");
        }
        // A bug of ours must not stop a program that rustc accepts.
        catch_unwind(AssertUnwindSafe(|| self.offload(subject, invocation, reader))).unwrap_or_else(
            |panic| {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                self.as_written(
                    subject,
                    &format!("accel failed on this function ({message})"),
                    "report this bug",
                )
            },
        )
    }

    fn offload<'i>(
        &self,
        subject: &Subject,
        invocation: &'i Invocation,
        reader: &OnceCell<Reader<'i>>,
    ) -> Outcome {
        let Subject { signature, origin, written, marked, loops, .. } = subject;
        let reader = reader.get_or_init(|| Reader::new(invocation));
        let mut function = Typed::read(reader, origin, signature, written, marked);
        function.tracks_caller = subject.tracks_caller;
        let plan = pipeline::compile(&function, loops, self.options.floats, |_, _| {});
        // Whoever asks for verdicts, or builds with checks, is told of a bad shader at once.
        let is_asked = self.options.report
            || self.options.strict
            || loops.iter().any(|own| own.directives.parallel.is_some());
        let validation = match is_asked || invocation.debug_assertions {
            true => Validation::Now,
            false => Validation::AtRunTime,
        };
        let shaders = plan.kernels.iter().map(|kernel| match invocation.is_only_checked {
            true => Shaders::unwritten(kernel),
            false => Shaders::new(kernel, validation),
        });
        let shaders: Vec<_> = shaders.collect();
        let verdicts = Verdicts {
            loops: &plan.loops,
            verdicts: &plan.verdicts(),
            kernels: &plan.kernels,
            shaders: &shaders,
        };
        // Calls that are fused give a kernel to a function with no loop.
        let is_counted = subject.is_counted || !plan.kernels.is_empty();
        let (subject, mut block) =
            (&Subject { is_counted, origin: origin.clone(), ..*subject }, (*marked).clone());
        host::body(&plan, subject.is_counted, &self.runtime(), &mut block);
        let wants_inlining =
            matches!(&plan.host.body.op, Op::VersionedCall(call) if call.is_inlined);
        Outcome { wants_inlining, ..self.conclude(subject, block, &verdicts, &function.premises()) }
    }

    fn as_written(&self, subject: &Subject, cause: &str, advice: &'static str) -> Outcome {
        let loops = &survey::select(subject.loops, |own| own.form != Form::Chain);
        let verdicts: Vec<_> = loops
            .iter()
            .map(|own| Verdict::AsWritten(Obstacle::new(cause, advice, &own.at)))
            .collect();
        let verdicts = Verdicts { loops, verdicts: &verdicts, kernels: &[], shaders: &[] };
        let mut block = subject.marked.clone();
        let entry = entry_of_unread(subject.signature, &block);
        host::as_written(entry.as_ref(), subject.is_counted, &self.runtime(), &mut block);
        self.conclude(subject, block, &verdicts, &Premises::default())
    }

    fn conclude(
        &self,
        subject: &Subject,
        mut block: syn::Block,
        verdicts: &Verdicts,
        premises: &Premises,
    ) -> Outcome {
        let name = subject.signature.ident.to_string();
        let mut report = verdicts.report(&name, &subject.origin.at);
        if subject.loops.is_empty() && verdicts.loops.is_empty() {
            report.text.clear();
        }
        if subject.is_counted {
            // No diagnostic depends on the kernels' own code, which is most of what rustc would read.
            let kernels = if self.invocation.is_some_and(|found| found.is_only_checked) {
                &[]
            } else {
                verdicts.kernels
            };
            let description = rust::function(&name, &report, premises, kernels, verdicts.shaders);
            let description = tokens(&description);
            let (runtime, descriptor) = (self.runtime(), host::descriptor_name());
            let prologue = quote! {
                static #descriptor: #runtime::Function = { use #runtime as __rt; #description };
            };
            host::prepend(&mut block, prologue);
        }
        Outcome {
            block,
            report: report.text,
            errors: verdicts.unmet_demands(self.options.strict),
            wants_inlining: false,
        }
    }

    fn runtime(&self) -> TokenStream {
        let krate = &self.options.krate;
        quote!(#krate::__private)
    }
}

/// Unless some attribute says otherwise, or might.
fn inline(attributes: &mut Vec<syn::Attribute>) {
    const INDIFFERENT: [&str; 7] = ["allow", "cfg", "deny", "doc", "expect", "must_use", "warn"];
    let is_hint = |own: &syn::Attribute| matches!(&own.meta, syn::Meta::Path(path) if path.is_ident("inline"));
    if attributes
        .iter()
        .all(|own| is_hint(own) || INDIFFERENT.iter().any(|name| own.path().is_ident(name)))
    {
        attributes.retain(|own| !is_hint(own));
        attributes.insert(0, syn::parse_quote!(#[inline(always)]));
    }
}
