//! The statements within one iteration.

use super::{Generator, Scope, forms};
use crate::Overflow;
use crate::tree::{Node, block, code};
use crate::ty::{Class, Ty};

impl Generator {
    /// A loop's body: some locals, then what `last` makes of them.
    pub(super) fn body(
        &mut self,
        mut scope: Scope,
        last: impl FnOnce(&mut Self, &Scope) -> Node,
    ) -> Node {
        let mut statements = self.locals(&mut scope);
        if let Some(counter) = scope.counter.as_ref().filter(|_| self.random.percent(15)) {
            statements.push(code!["if {counter} >= trap ", block(vec![self.fault(&scope)])]);
        }
        statements.push(last(self, &scope));
        block(statements)
    }

    /// Statements whose only effect is on variables of their own.
    pub(super) fn locals(&mut self, scope: &mut Scope) -> Vec<Node> {
        if self.nesting == 0 {
            return Vec::new();
        }
        self.nesting -= 1;
        let statements = (0..self.random.below(4)).map(|_| self.local(scope)).collect();
        self.nesting += 1;
        statements
    }

    fn local(&mut self, scope: &mut Scope) -> Node {
        let assignable: Vec<_> = scope.values.iter().filter(|value| value.is_assignable).collect();
        if assignable.is_empty() || self.random.percent(25) {
            return self.binding(scope);
        }
        let variable = self.random.pick(&assignable).clone();
        let branch = |this: &mut Self, mut scope: Scope| {
            let mut statements = vec![this.assignment(&variable.text, variable.ty, &scope)];
            if scope.is_in_inner_loop && this.random.percent(50) {
                let jump = this.random.pick(&["if $B { break; }", "if $B { continue; }"]);
                statements.insert(this.random.below(2), this.fill(jump, Ty::Bool, &scope));
            }
            statements.extend(this.locals(&mut scope));
            block(statements)
        };
        let (k, mut looping) = (self.name("k"), scope.clone());
        looping.is_in_inner_loop = true;
        looping.bind(&k, Ty::Usize, false);
        let (head, inner, tail) = match self.random.below(9) {
            0 => return self.assignment(&variable.text, variable.ty, scope),
            1 => {
                let head = self.fill("if $B ", Ty::Bool, scope);
                return code![
                    head,
                    branch(self, scope.clone()),
                    " else ",
                    branch(self, scope.clone())
                ];
            }
            2 => ("match $I % 4 {\n1 => {}\n0 | 3 => ".to_owned(), scope.clone(), "\n_ => {}\n}"),
            3 => (format!("if let Some({k}) = $Z.checked_sub($Z) "), scope.with(&k, Ty::Usize), ""),
            4 => (format!("for {k} in 0..$Z % 6 "), looping, ""),
            5 => (format!("for {k} in (1..=$Z % 9).rev().step_by(2) "), looping, ""),
            6 => (format!("for {k} in 0..3usize "), looping, ""),
            7 => {
                (format!("let mut {k} = $Z % 100;\nwhile {k} > 1 {{\n{k} /= 2;\n"), looping, "\n}")
            }
            _ => {
                let head =
                    format!("let mut {k} = 0usize;\nloop {{\n{k} += 1;\nif {k} > 4 {{ break; }}\n");
                (head, looping, "\n}")
            }
        };
        code![self.fill(&head, Ty::Bool, scope), branch(self, inner), "{tail}"]
    }

    /// There are few names, so that they often shadow each other.
    fn binding(&mut self, scope: &mut Scope) -> Node {
        let (name, ty) = (self.random.pick(&["x0", "x1", "x2", "s0"]), self.ty(Class::Any, scope));
        let (form, is_assignable) = self.random.pick(&[
            ("let @ = $T;", false),
            ("let mut @ = $T;", true),
            ("let mut @: $t = $T;", true),
            ("let (mut @, _) = ($T, $N);", true),
            ("let mut @ = 'found: { if $B { break 'found $T; } $T };", true),
        ]);
        let node = self.fill(&form.replace('@', name), ty, scope);
        scope.bind(name, ty, is_assignable);
        node
    }

    /// A float is never accumulated into, since that would allow its sum to be reordered.
    pub(super) fn assignment(&mut self, place: &str, ty: Ty, scope: &Scope) -> Node {
        let may_overflow = self.overflow == Overflow::Wrapping || self.is_reckless;
        let forms: &[_] = match ty {
            Ty::Bool => &["@ = $T;", "@ ^= $T;", "@ |= $T;", "@ = @ && $T;"],
            Ty::F32 | Ty::F64 => &["@ = flush_$t($T);", "@ = flush_$t(@ * 0.75 + $T);"],
            _ if may_overflow && self.random.percent(40) => &["@ += $T;", "@ -= $T;", "@ *= $T;"],
            _ => &[
                "@ = $T;",
                "@ ^= $T;",
                "@ = @.wrapping_add($T);",
                "@ = @.wrapping_mul(3) ^ $T;",
                "@ /= $T & 3 | 1;",
            ],
        };
        let form = self.random.pick(forms).replace('@', place);
        self.fill(&form, ty, scope)
    }

    /// A statement that is likely to panic.
    pub(super) fn fault(&mut self, scope: &Scope) -> Node {
        let ty = self.ty(Class::Integer, scope);
        match self.random.below(6) {
            0 if self.helpers_left > 0 => code![self.helper_call(ty, scope, true), ";"],
            1 => code!["let _unused = ", self.form(forms::PARTIAL, ty, scope), ";"],
            2 => code!["let _unused = ", self.form(forms::OVERFLOWING, ty, scope), ";"],
            3 if !scope.arrays.is_empty() => {
                let name = self.random.pick(&scope.arrays).name;
                let index = self.random.pick(&["$Z", "$Z % n + 1", "$Z % n + (1 << 32)"]);
                self.fill(&format!("let _unused = {name}[{index}];"), ty, scope)
            }
            _ => {
                let form = self.random.pick(&[
                    "assert!($B);",
                    "assert!($B, \"found {}\", $T);",
                    "assert_eq!($T & 1, $T & 1);",
                    "debug_assert!($B);",
                    "if $B { panic!(\"found {}\", $T); }",
                    "if $B { unreachable!(); }",
                ]);
                self.fill(form, ty, scope)
            }
        }
    }
}
