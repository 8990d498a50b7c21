//! Expressions of a given type.

use super::forms::{self, Forms};
use super::{Array, Generator, Scope};
use crate::Overflow;
use crate::tree::{Node, code};
use crate::ty::{Class, Ty};

impl Generator {
    /// Fills the holes of a template.
    ///
    /// `$t` is the name of `ty`, and `$b` its width. The others are expressions: `$T` of `ty`, `$S`
    /// of its signed counterpart, `$B` of `bool`, `$U` of `u32`, `$Z` of `usize`, `$3` of `f32`, `$6`
    /// of `f64`, and `$I`, `$F` and `$N` of any integer, float and number.
    pub(super) fn fill(&mut self, template: &str, ty: Ty, scope: &Scope) -> Node {
        let mut parts = template.split('$');
        let mut nodes = vec![Node::Text(parts.next().unwrap_or_default().to_owned())];
        for part in parts {
            let (hole, text) = part.split_at(1);
            nodes.push(match hole {
                "t" => Node::Text(ty.to_string()),
                "b" => Node::Text(ty.bits().to_string()),
                _ => {
                    let ty = self.type_of_hole(hole, ty, scope);
                    self.expression(ty, scope)
                }
            });
            nodes.push(Node::Text(text.to_owned()));
        }
        Node::Sequence(nodes)
    }

    fn type_of_hole(&mut self, hole: &str, ty: Ty, scope: &Scope) -> Ty {
        match hole {
            "T" => ty,
            "S" => ty.signed(),
            "B" => Ty::Bool,
            "U" => Ty::U32,
            "Z" => Ty::Usize,
            "3" => Ty::F32,
            "6" => Ty::F64,
            "I" => self.ty(Class::Integer, scope),
            "F" => self.ty(Class::Float, scope),
            "N" => self.ty(Class::Number, scope),
            _ => panic!("a template has the unknown hole `${hole}`"),
        }
    }

    /// Prefers the types at hand, so that not every operand is a cast.
    pub(super) fn ty(&mut self, class: Class, scope: &Scope) -> Ty {
        let known = scope.values.iter().rev().take(6).map(|value| value.ty);
        let known: Vec<_> = known.filter(|ty| ty.is(class)).collect();
        let is_fresh = known.is_empty() || self.random.percent(35);
        self.random.pick(if is_fresh { class.types() } else { &known })
    }

    pub(super) fn expression(&mut self, ty: Ty, scope: &Scope) -> Node {
        let node = if self.depth == 0 || self.random.percent(20) {
            self.leaf(ty, scope)
        } else {
            self.depth -= 1;
            let node = self.operation(ty, scope);
            self.depth += 1;
            node
        };
        Node::Expression(ty, Box::new(node))
    }

    fn operation(&mut self, ty: Ty, scope: &Scope) -> Node {
        match self.random.below(100) {
            _ if self.is_fusible => self.form(forms::FUSIBLE, ty, scope),
            0..4 if self.helpers_left > 0 => self.helper_call(ty, scope, false),
            4..10 if !scope.arrays.is_empty() => {
                let Array { name, ty: element, .. } = self.random.pick(&scope.arrays);
                let read = self.random.pick(&[
                    "@[$Z % n]",
                    "@[$Z.min(n - 1)]",
                    "@.get($Z).copied().unwrap_or($T)",
                    "@[..n.min(3)].iter().fold($T, |p, &q| if q > p { q } else { p })",
                ]);
                cast(self.fill(&read.replace('@', name.as_str()), element, scope), element, ty)
            }
            10..30 if self.overflow == Overflow::Wrapping => {
                self.form(forms::OVERFLOWING, ty, scope)
            }
            10..14 if self.is_reckless => self.form(forms::OVERFLOWING, ty, scope),
            30..32 if self.is_reckless => self.form(forms::PARTIAL, ty, scope),
            40.. if ty == Ty::Bool => {
                let (form, operand) =
                    (self.random.pick(forms::COMPARISONS), self.ty(Class::Any, scope));
                self.fill(form, operand, scope)
            }
            _ => self.form(forms::TOTAL, ty, scope),
        }
    }

    pub(super) fn form(&mut self, forms: Forms, ty: Ty, scope: &Scope) -> Node {
        let fitting = forms.iter().filter(|(class, _)| ty.is(*class));
        let fitting: Vec<_> = fitting.flat_map(|(_, forms)| *forms).collect();
        if fitting.is_empty() {
            return self.form(forms::TOTAL, ty, scope);
        }
        let form = self.random.pick(&fitting);
        self.fill(form, ty, scope)
    }

    fn leaf(&mut self, ty: Ty, scope: &Scope) -> Node {
        if scope.values.is_empty() || self.random.percent(15) {
            return Node::Text(self.literal(ty));
        }
        // The innermost values differ between iterations.
        let reach = self.random.pick(&[3, 6, 6, usize::MAX]);
        let near: Vec<_> = scope.values.iter().rev().take(reach).collect();
        let fitting: Vec<_> = near.iter().copied().filter(|value| value.ty == ty).collect();
        let is_cast = fitting.is_empty() || self.random.percent(25);
        let value = self.random.pick(if is_cast { &near } else { &fitting });
        cast(Node::Text(value.text.clone()), value.ty, ty)
    }

    pub(super) fn literal(&mut self, ty: Ty) -> String {
        match self.random.below(10) {
            0..5 if ty.is(Class::Float) => {
                let forms =
                    ["0.1@", "2.5@", "(-0.0@)", "1e10@", "@::NAN", "@::INFINITY", "@::MIN", "0.5@"];
                self.random.pick(&forms).replace('@', &ty.to_string())
            }
            0 if ty != Ty::Bool => format!("{ty}::{}", self.random.pick(&["MIN", "MAX"])),
            1..4 => ty.literal(self.random.edge() as i64),
            _ => ty.literal(self.random.below(12) as i64),
        }
    }

    /// Declares a helper that may return early, and calls it.
    pub(super) fn helper_call(&mut self, ty: Ty, scope: &Scope, is_faulty: bool) -> Node {
        self.helpers_left = self.helpers_left.saturating_sub(1);
        let (name, first, second) =
            (self.name("helper"), self.ty(Class::Any, scope), self.ty(Class::Number, scope));
        let (sign, second_text) = self.random.pick(&[("", "q"), ("&", "(*q)")]);
        let mut inner = Scope::default().with(second_text, second);
        inner.bind("p", first, true);
        let mut body = self.locals(&mut inner);
        body.push(self.fill("if $B { return $T; }", ty, &inner));
        body.extend(is_faulty.then(|| self.fault(&inner)));
        let (body, result) = (Node::Lines(body), self.expression(ty, &inner));
        self.items.push(code![
            "fn {name}(mut p: {first}, q: {sign}{second}) -> {ty} {{\n",
            body,
            result,
            "\n}}"
        ]);
        code![
            "{name}(",
            self.expression(first, scope),
            ", {sign}",
            self.expression(second, scope),
            ")"
        ]
    }
}

fn cast(node: Node, from: Ty, to: Ty) -> Node {
    match (from, to) {
        _ if from == to => node,
        (_, Ty::Bool) => code!["(", node, " > 5{from})"],
        (Ty::Bool, _) => code!["(", node, " as u8 as {to})"],
        _ => code!["(", node, " as {to})"],
    }
}
