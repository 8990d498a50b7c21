//! The first pass over a function: lists its loops, takes their directives, and marks the nodes that
//! later stages speak of.

use super::directives::{Directives, is_directive};
use super::marks;
use crate::location::{Location, NodeId};
use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};

pub struct Loop {
    pub node: NodeId,
    /// The position in the list of the loop around it.
    pub parent: Option<usize>,
    /// Whether it is a `for`, not a `while` or a `loop`.
    pub is_counted: bool,
    pub directives: Directives,
    pub keyword: Span,
    pub at: Location,
    pub last_line: u32,
}

struct Survey<'a> {
    function: &'a Location,
    errors: &'a mut Vec<syn::Error>,
    loops: Vec<Loop>,
    current: Option<usize>,
    nodes: u32,
}

/// The loops of `block`, each before those inside it.
pub fn survey(
    block: &mut syn::Block,
    function: &Location,
    errors: &mut Vec<syn::Error>,
) -> Vec<Loop> {
    let mut survey = Survey { function, errors, loops: Vec::new(), current: None, nodes: 0 };
    survey.visit_block_mut(block);
    survey.loops
}

impl Survey<'_> {
    fn mark(&mut self, attributes: &mut Vec<syn::Attribute>) -> NodeId {
        self.nodes += 1;
        marks::mark(attributes, NodeId(self.nodes));
        NodeId(self.nodes)
    }

    fn enter(
        &mut self,
        attrs: &mut Vec<syn::Attribute>,
        keyword: Span,
        body: &mut syn::Block,
        is_counted: bool,
    ) {
        let (directives, node) = (Directives::take(attrs, self.errors), self.mark(attrs));
        let at = Location { line: keyword.start().line as u32, ..self.function.clone() };
        let last_line = body.brace_token.span.close().start().line as u32;
        let parent = self.current.replace(self.loops.len());
        self.loops.push(Loop { node, parent, is_counted, directives, keyword, at, last_line });
        self.visit_block_mut(body);
        self.current = parent;
    }
}

impl VisitMut for Survey<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        match expr {
            syn::Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                return self.enter(&mut each.attrs, each.for_token.span, &mut each.body, true);
            }
            syn::Expr::While(repeat) => {
                self.visit_expr_mut(&mut repeat.cond);
                return self.enter(
                    &mut repeat.attrs,
                    repeat.while_token.span,
                    &mut repeat.body,
                    false,
                );
            }
            syn::Expr::Loop(repeat) => {
                return self.enter(
                    &mut repeat.attrs,
                    repeat.loop_token.span,
                    &mut repeat.body,
                    false,
                );
            }
            // Any of these could be `swap` under another name.
            syn::Expr::Call(call) if call.args.len() == 2 => drop(self.mark(&mut call.attrs)),
            syn::Expr::MethodCall(call) if call.method == "len" => drop(self.mark(&mut call.attrs)),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.mark(&mut local.attrs);
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        let misplaced = attributes.extract_if(.., |attribute| is_directive(attribute));
        let message = "a directive goes on a `for`, `while` or `loop`";
        self.errors.extend(misplaced.map(|attribute| syn::Error::new_spanned(attribute, message)));
    }

    /// A nested function is a function of its own.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

impl Loop {
    /// Stands for a `for` loop in a helper.
    pub fn unwritten(at: Location) -> Self {
        let (directives, keyword) = (Directives::default(), Span::call_site());
        Self {
            node: NodeId(0),
            parent: None,
            is_counted: true,
            directives,
            keyword,
            last_line: at.line,
            at,
        }
    }
}
