//! The first pass over a function: lists its loops, takes their directives, and marks the nodes that
//! later stages speak of.

use super::directives::is_directive;
use super::{chains, marks, sinking};
use crate::ir::{Directives, Form, Loop};
use crate::location::{Location, NodeId};
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

struct Survey<'a> {
    function: &'a Location,
    errors: &'a mut Vec<syn::Error>,
    loops: Vec<Loop>,
    current: Option<usize>,
    closures: Vec<NodeId>,
    nodes: u32,
}

/// The loops of `block`, each before those inside it.
pub fn survey(
    block: &mut syn::Block,
    function: &Location,
    errors: &mut Vec<syn::Error>,
) -> Vec<Loop> {
    let mut survey = Survey {
        function,
        errors,
        loops: Vec::new(),
        current: None,
        closures: Vec::new(),
        nodes: 0,
    };
    survey.visit_block_mut(block);
    survey.loops
}

impl Survey<'_> {
    fn mark(&mut self, attributes: &mut Vec<syn::Attribute>) -> NodeId {
        self.nodes += 1;
        marks::mark(attributes, NodeId(self.nodes));
        NodeId(self.nodes)
    }

    /// Gives the loop around this one.
    fn enter(
        &mut self,
        attrs: &mut Vec<syn::Attribute>,
        form: Form,
        [keyword, end]: [Span; 2],
        operands: Vec<NodeId>,
    ) -> Option<usize> {
        let (directives, node) = (Directives::take(attrs, self.errors), self.mark(attrs));
        let at = Location { line: keyword.start().line as u32, ..self.function.clone() };
        let (parent, last_line) = (self.current.replace(self.loops.len()), end.start().line as u32);
        self.loops.push(Loop {
            node,
            parent,
            form,
            is_for_fusion: false,
            is_sort: false,
            closures: self.closures.clone(),
            operands,
            directives,
            keyword,
            at,
            last_line,
        });
        parent
    }

    fn body(
        &mut self,
        attrs: &mut Vec<syn::Attribute>,
        form: Form,
        keyword: Span,
        body: &mut syn::Block,
        operands: Vec<NodeId>,
    ) {
        let parent = self.enter(attrs, form, [keyword, body.brace_token.span.close()], operands);
        self.visit_block_mut(body);
        self.current = parent;
    }

    fn mark_operand(&mut self, operand: &mut syn::Expr) -> NodeId {
        let (mut attrs, expr) =
            (Vec::new(), Box::new(std::mem::replace(operand, syn::Expr::PLACEHOLDER)));
        let node = self.mark(&mut attrs);
        *operand =
            syn::Expr::Group(syn::ExprGroup { attrs, group_token: Default::default(), expr });
        node
    }

    fn chain(&mut self, call: &mut syn::ExprMethodCall) {
        let (mut operands, ends) =
            (Vec::new(), [call.receiver.span(), call.paren_token.span.close()]);
        chains::call_operands(call, &mut |operand| operands.push(self.mark_operand(operand)));
        let parent = self.enter(&mut call.attrs, Form::Chain, ends, operands);
        self.loops
            .last_mut()
            .into_iter()
            .for_each(|own| own.is_sort = chains::is_among(chains::SORTS, call));
        visit_mut::visit_expr_method_call_mut(self, call);
        self.current = parent;
    }

    fn chain_by_path(&mut self, call: &mut syn::ExprCall) {
        let (mut operands, ends) = (Vec::new(), [call.func.span(), call.paren_token.span.close()]);
        for argument in &mut call.args {
            chains::operands(argument, &mut |operand| operands.push(self.mark_operand(operand)));
        }
        let parent = self.enter(&mut call.attrs, Form::Chain, ends, operands);
        visit_mut::visit_expr_call_mut(self, call);
        self.current = parent;
    }
}

impl VisitMut for Survey<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        match expr {
            syn::Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                let mut operands = Vec::new();
                chains::operands(&mut each.expr, &mut |operand| {
                    operands.push(self.mark_operand(operand))
                });
                return self.body(
                    &mut each.attrs,
                    Form::For,
                    each.for_token.span,
                    &mut each.body,
                    operands,
                );
            }
            syn::Expr::While(repeat) => {
                self.visit_expr_mut(&mut repeat.cond);
                return self.body(
                    &mut repeat.attrs,
                    Form::Open,
                    repeat.while_token.span,
                    &mut repeat.body,
                    Vec::new(),
                );
            }
            syn::Expr::Loop(repeat) => {
                return self.body(
                    &mut repeat.attrs,
                    Form::Open,
                    repeat.loop_token.span,
                    &mut repeat.body,
                    Vec::new(),
                );
            }
            syn::Expr::Block(block) if marks::node(&block.attrs).is_some() => {
                let (own, lets) = block.block.stmts.split_last_mut().expect("it has a loop");
                let (position, outer) = (self.loops.len(), self.current);
                self.visit_stmt_mut(own);
                // A `for` comes after the loops in its header.
                let node =
                    if let syn::Stmt::Expr(own, _) = own { marks::node_of(own) } else { None };
                self.current =
                    (position..self.loops.len()).find(|&at| Some(self.loops[at].node) == node);
                lets.iter_mut().for_each(|statement| self.visit_stmt_mut(statement));
                self.current = outer;
                return sinking::lift_mark(block);
            }
            syn::Expr::MethodCall(call) if chains::may_consume(call) => return self.chain(call),
            syn::Expr::Call(call) if chains::may_consume_by_path(call) => {
                return self.chain_by_path(call);
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let (node, outer) = (self.mark(&mut local.attrs), self.closures.len());
        let is_closure =
            local.init.as_ref().is_some_and(|init| matches!(*init.expr, syn::Expr::Closure(_)));
        self.closures.extend(is_closure.then_some(node));
        visit_mut::visit_local_mut(self, local);
        self.closures.truncate(outer);
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        let misplaced = attributes.extract_if(.., |attribute| is_directive(attribute));
        let message = "a directive goes on a loop, or on a statement that is an iterator chain";
        self.errors.extend(misplaced.map(|attribute| syn::Error::new_spanned(attribute, message)));
    }

    /// A nested function is a function of its own.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The loops of a body that cannot be parsed, with their lines and no more.
pub fn by_keywords(tokens: proc_macro2::TokenStream, function: &Location) -> Vec<Loop> {
    let words = marks::identifiers(tokens).into_iter();
    let keywords = words.filter(|word| word == "for" || word == "while" || word == "loop");
    let at = |keyword: Span| Location { line: keyword.start().line as u32, ..function.clone() };
    keywords.map(|word| Loop { keyword: word.span(), ..Loop::unwritten(at(word.span())) }).collect()
}

/// The loops that pass `is_loop`, with their parents renumbered.
pub fn select(all: &[Loop], is_loop: impl Fn(&Loop) -> bool) -> Vec<Loop> {
    // For each, the new position of itself or else of the nearest one around it.
    let (mut kept, mut nearest) = (Vec::new(), Vec::<Option<usize>>::new());
    for own in all {
        let parent = own.parent.and_then(|parent| nearest[parent]);
        nearest.push(if is_loop(own) { Some(kept.len()) } else { parent });
        kept.extend(is_loop(own).then(|| Loop { parent, ..own.clone() }));
    }
    kept
}
