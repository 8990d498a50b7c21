//! Names the `Vec`s that annotated calls pass straight on, so that they stay on the device and may be fused away.
//!
//! ```text
//! let y = relu(&scaled(x));    =>    let mut t = scaled(x); let y = relu(&t); t = Default::default();
//! ```
//!
//! The assignment frees it where Rust would have. A call moves only past what has no effect and cannot fail.

use super::callees::is_numbers;
use super::tree::{Builtin, Expr, First, Kind, Statement};
use super::types::{Head, Ty};
use super::{Typed, chains, marks};
use crate::location::Position;
use proc_macro2::Span;
use proc_macro2::extra::DelimSpan;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Stmt, parse_quote};

/// The commonest methods that are surely not annotated.
const OF_STD: &str =
    "len iter iter_mut into_iter chunks chunks_mut windows map zip enumerate sum collect min max";

/// Those of one statement in their order, each with whether its value is only borrowed.
type Calls = Vec<(Position, bool)>;

/// Judges the statements by their types.
struct Finder<'f> {
    function: &'f Typed<'f>,
    calls: Calls,
}

/// For each statement that has some, the calls that may go above it.
pub fn find(function: &Typed) -> Vec<Calls> {
    let blocks = function.body.value.all().filter_map(|expr| match &*expr.kind {
        Kind::Block(statements, tail) if function.unchosen.is_none() => Some((statements, tail)),
        _ => None,
    });
    let statements = blocks.flat_map(|(statements, tail)| {
        let values = statements.iter().filter_map(|statement| match statement {
            Statement::Let { value, .. } => value.as_ref(),
            Statement::Expr(expr) => Some(expr),
        });
        values.chain(tail.as_ref().filter(|tail| ends_with_its_block(function, tail)))
    });
    let calls = statements.map(|expr| {
        let mut finder = Finder { function, calls: Vec::new() };
        finder.is_passed(expr, false);
        finder.calls
    });
    calls.filter(|calls| !calls.is_empty()).collect()
}

/// Before the 2024 edition, the temporaries of a tail outlive the block's variables. So neither its value nor
/// one of them may borrow a `Vec` that becomes such a variable.
fn ends_with_its_block(function: &Typed, tail: &Expr) -> bool {
    fn is_owned(ty: &Ty) -> bool {
        use Head::*;
        matches!(ty.head, Scalar(_) | Tuple | Array | Count(_) | Vec | Box | Option)
            && ty.arguments.iter().all(is_owned)
    }
    let owns = |expr: &Expr| is_owned(&function.body.types.solved(&expr.ty));
    let lingers = |expr: &Expr| match &*expr.kind {
        Kind::Borrow(it) | Kind::Field(it, _) => {
            matches!(*it.kind, Kind::Call(..) | Kind::Invoke(..)) && !owns(it)
        }
        other => matches!(other, Kind::Unsupported(_)),
    };
    matches!(*tail.kind, Kind::For(_)) || owns(tail) && !tail.all().any(lingers)
}

impl Finder<'_> {
    fn ty(&self, expr: &Expr) -> Ty {
        self.function.body.types.solved(&expr.ty)
    }

    /// Goes through it in the order of evaluation. False from where a later call could not move above it.
    fn is_passed(&mut self, expr: &Expr, is_argument: bool) -> bool {
        let krate = &self.function.program.krate;
        match &*expr.kind {
            Kind::Local(_) | Kind::Literal(_) | Kind::Known(_) | Kind::Count(_) => true,
            Kind::Borrow(inner) | Kind::Deref(inner) => {
                let known = self.calls.len();
                let is_passed = self.is_passed(inner, is_argument);
                if self.calls.len() > known
                    && self.position(inner) == self.calls.last().map(|it| it.0)
                {
                    self.calls.last_mut().into_iter().for_each(|call| call.1 = true);
                }
                is_passed
            }
            Kind::Field(inner, _) | Kind::Cast(inner) => self.is_passed(inner, false),
            Kind::Builtin(Builtin::Iterate | Builtin::Length, all) => self.is_passed(&all[0], true),
            Kind::Call(instance, _, arguments) => {
                let is_known =
                    krate.is_model(instance.item.scope) || krate.is_annotated(instance.item);
                arguments.iter().all(|it| self.is_passed(it, is_known));
                let at = self.position(expr).filter(|_| is_argument && self.may_move(expr));
                self.calls.extend(at.map(|at| (at, false)));
                at.is_some()
            }
            _ => {
                // What it evaluates first, and surely.
                let (first, is_argument) = match &*expr.kind {
                    Kind::Binary(_, a, b) => (vec![a, b], false),
                    Kind::Builtin(Builtin::Numeric(_), all) => (all.iter().collect(), false),
                    Kind::Assign(_, value)
                    | Kind::Update(_, _, value, First::Operand)
                    | Kind::Return(Some(value)) => (vec![value], false),
                    Kind::For(each) => (vec![&each.iterable], true),
                    _ => return false,
                };
                first.into_iter().all(|it| self.is_passed(it, is_argument));
                false
            }
        }
    }

    fn position(&self, expr: &Expr) -> Option<Position> {
        let all = &self.function.body.positions;
        let (_, at) = all.iter().find(|it| std::rc::Rc::ptr_eq(&it.0, &expr.kind))?;
        (all.iter().filter(|it| it.1 == *at).count() == 1).then_some(*at)
    }

    /// Whether it is an annotated call that gives numbers, and neither changes nor takes a variable.
    fn may_move(&self, call: &Expr) -> bool {
        let Kind::Call(instance, _, arguments) = &*call.kind else { return false };
        let is_moved = |it: &Expr| self.calls.iter().any(|own| Some(own.0) == self.position(it));
        let is_lent =
            |it: &Expr| matches!(self.ty(it).head, Head::Ref { mutable: false } | Head::Scalar(_));
        self.function.program.krate.is_annotated(instance.item)
            && instance.arguments.is_empty()
            && is_numbers(&self.ty(call))
            && arguments
                .iter()
                .all(|it| is_moved(it) || is_lent(it) && self.is_plain(it, &is_moved))
    }

    /// Whether it changes nothing, and leaves no temporary that would be dropped sooner.
    fn is_plain(&self, expr: &Expr, is_moved: &dyn Fn(&Expr) -> bool) -> bool {
        use Kind::*;
        let krate = &self.function.program.krate;
        let is_plain = match &*expr.kind {
            Call(..) if is_moved(expr) => return true,
            Call(instance, ..) => {
                krate.is_model(instance.item.scope) && krate.name(instance.item) == "len"
            }
            Local(_) | Literal(_) | Known(_) | Count(_) | Borrow(_) | Deref(_) | Field(..) => true,
            Cast(_) | Negate(_) | Binary(..) | Index { .. } | Range { .. } => true,
            Builtin(own, _) => matches!(own, self::Builtin::Length | self::Builtin::Numeric(_)),
            Constant(..) => self.ty(expr).scalar().is_some(),
            _ => false,
        };
        is_plain && expr.parts().into_iter().all(|part| self.is_plain(part, is_moved))
    }
}

/// A call's brackets, and the `&` or `.` that may borrow its value.
type Marks = (DelimSpan, Option<Span>);

/// Visits the calls that the expression surely makes, the inner ones first.
fn each_call(
    expr: &mut syn::Expr,
    lender: Option<Span>,
    visit: &mut impl FnMut(&mut syn::Expr, Marks),
) {
    use syn::BinOp::{And, Or};
    use syn::Expr::*;
    let (parts, brackets): (Vec<_>, _) = match expr {
        Call(call) if call.attrs.is_empty() => {
            (call.args.iter_mut().collect(), Some(call.paren_token.span))
        }
        MethodCall(call) if call.attrs.is_empty() => {
            each_call(&mut call.receiver, Some(call.dot_token.span), visit);
            (call.args.iter_mut().collect(), Some(call.paren_token.span))
        }
        Reference(borrow) => {
            return each_call(&mut borrow.expr, Some(borrow.and_token.span), visit);
        }
        Binary(both) if !matches!(both.op, And(_) | Or(_)) => {
            (vec![&mut *both.left, &mut *both.right], None)
        }
        ForLoop(each) if each.attrs.is_empty() => (vec![&mut *each.expr], None),
        Paren(syn::ExprParen { expr, .. })
        | Cast(syn::ExprCast { expr, .. })
        | Assign(syn::ExprAssign { right: expr, .. })
        | Return(syn::ExprReturn { expr: Some(expr), .. }) => (vec![&mut **expr], None),
        _ => return,
    };
    parts.into_iter().for_each(|part| each_call(part, None, visit));
    brackets.into_iter().for_each(|brackets| visit(expr, (brackets, lender)));
}

fn calls_of(statement: &mut Stmt, visit: &mut impl FnMut(&mut syn::Expr, Marks)) {
    chains::first_expression(statement).into_iter().for_each(|expr| each_call(expr, None, visit));
}

/// Whether it is worth reading the types: some statement goes on after a call that may be annotated.
pub fn nests_calls(block: &mut syn::Block) -> bool {
    struct Search(bool);
    impl VisitMut for Search {
        fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
            let mut is_given = false;
            calls_of(statement, &mut |call, _| {
                self.0 |= is_given;
                is_given |= match call {
                    syn::Expr::MethodCall(call) => !chains::is_among(OF_STD, call),
                    _ => true,
                };
            });
            self.0 |= is_given && matches!(statement, Stmt::Expr(syn::Expr::ForLoop(_), _));
            visit_mut::visit_stmt_mut(self, statement);
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    let mut search = Search(false);
    search.visit_block_mut(block);
    search.0
}

pub fn hoist(block: &mut syn::Block, all: Vec<Calls>) {
    if !all.is_empty() {
        Hoister { all, taken: marks::words(block.to_token_stream()) }.visit_block_mut(block);
    }
}

/// The variable, if the statement is one that frees it.
pub fn freed(statement: &Stmt) -> Option<&syn::Ident> {
    let Stmt::Expr(syn::Expr::Assign(assign), Some(_)) = statement else { return None };
    let syn::Expr::Path(name) = &*assign.left else { return None };
    let is_empty = assign.right.to_token_stream().to_string() == empty().to_string();
    name.path.get_ident().filter(|_| {
        is_empty && assign.attrs.is_empty() && name.to_token_stream().to_string().starts_with('_')
    })
}

fn empty() -> proc_macro2::TokenStream {
    let call: syn::Expr =
        syn::parse2(quote!(::core::default::Default::default())).expect("it is a call");
    call.into_token_stream()
}

struct Hoister {
    all: Vec<Calls>,
    /// All the words of the function, and the names that we have made.
    taken: Vec<String>,
}

impl VisitMut for Hoister {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        let mut statements = std::mem::take(&mut block.stmts).into_iter();
        while let Some(mut statement) = statements.next() {
            let (mut found, mut frees) = (Vec::<Position>::new(), Vec::new());
            calls_of(&mut statement, &mut |_, (brackets, _)| found.push(brackets.open().into()));
            // One that a macro hides would be overtaken by the others.
            let calls = self.all.iter().find(|all| all.iter().all(|it| found.contains(&it.0)));
            let calls = calls.filter(|_| marks::leading_attributes(&statement).is_empty());
            let calls = calls.cloned().unwrap_or_default();
            calls_of(&mut statement, &mut |call, (brackets, lender)| {
                let Some(&(_, is_lent)) = calls.iter().find(|it| it.0 == brackets.open().into())
                else {
                    return;
                };
                // Tokens are told apart by their places, so each name takes that of another mark.
                let (name, empty) = (self.name(call), empty());
                let at = |span: Span| syn::Ident::new(&name, span.resolved_at(Span::mixed_site()));
                let (declared, used) = (at(brackets.close()), at(brackets.open()));
                block.stmts.push(parse_quote!(let mut #declared = #call;));
                *call = parse_quote!(#used);
                // The last ones end with the block, where a further statement might be unreachable.
                let is_sure = |it: &Stmt| {
                    !matches!(it, Stmt::Item(_)) && marks::leading_attributes(it).is_empty()
                };
                if let Some(span) =
                    lender.filter(|_| is_lent && statements.as_slice().iter().any(is_sure))
                {
                    let (freed, equals) =
                        (at(span), syn::Token![=](span.resolved_at(Span::mixed_site())));
                    frees.push(parse_quote!(#freed #equals #empty;));
                }
            });
            block.stmts.push(statement);
            block.stmts.extend(frees);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

impl Hoister {
    /// Verdicts speak of it, so it is named after the function.
    fn name(&mut self, call: &syn::Expr) -> String {
        let stem = match call {
            syn::Expr::MethodCall(call) => marks::words(call.method.to_token_stream()).pop(),
            syn::Expr::Call(call) => marks::words(call.func.to_token_stream()).pop(),
            _ => None,
        };
        let mut names = (1..).map(|count| format!("_{}_{count}", stem.as_deref().unwrap_or("vec")));
        let name = names.find(|name| !self.taken.contains(name)).expect("there is no end to them");
        self.taken.push(name.clone());
        name
    }
}
