//! One round of a team's loop. A thread's iterations lie a workgroup apart, so that accesses coalesce.

use super::Writer;
use super::scalars::{load_shared, register, store_shared};
use super::team::repeated;
use crate::analysis::reductions::Reduction;
use crate::back::Text;
use crate::ir::{Block, For, Label, Scalar, Stmt, Value, breaks_to, edit_blocks, number};
use crate::schedule::{Task, Team, WORKGROUP_SIZE, ahead};
use std::collections::BTreeSet;

/// WGSL limits how deep braces nest.
const MOST_ENCLOSING: usize = 8;

/// Where the statements that are being printed stand.
#[derive(Default)]
pub struct Position {
    pub is_in_round: bool,
    /// In a batch, where statements go on after a check has failed or the loop has ended.
    pub is_speculative: bool,
    /// The loads that have been made for all of a thread's iterations at once.
    pub loaded: BTreeSet<Value>,
    /// Which of those iterations this is.
    pub item: u32,
}

pub(super) struct Round<'a> {
    pub writer: &'a Writer<'a>,
    pub team: &'a Team,
    pub each: &'a For,
    /// Whether every thread has all its iterations. They are then written out one by one.
    pub is_full: bool,
}

impl Round<'_> {
    pub fn print(&self, out: &mut Text) {
        self.writer.position.borrow_mut().is_in_round = true;
        if self.is_full {
            self.load_ahead(out);
        }
        match &self.team.task {
            Task::Scan(variables) => self.scan(variables, out),
            _ => self.each_item(out, |_, out| self.iteration(&self.each.body, out)),
        }
        self.writer.position.take();
    }

    /// `body` gets the number of the item, as an expression.
    fn each_item(&self, out: &mut Text, body: impl Fn(&str, &mut Text)) {
        let (writer, each, items) = (self.writer, self.each, self.team.items_per_thread());
        let ty = writer.kept(each.index);
        let (start, offset) =
            (writer.operand(each.range.start, ty), writer.cast("item", Scalar::U32, register(ty)));
        let one = |head: &str, k: &str, out: &mut Text| {
            out.line(format!(
                "{head}{{\nlet item = base + lane + {k} * {WORKGROUP_SIZE}u;\nlet v{} = {start} + {offset};",
                number(each.index)
            ));
            body(k, out);
            out.line("}");
        };
        if !self.is_full {
            return one(&format!("for (var k = 0u; k < {items}u; k += 1u) "), "k", out);
        }
        for k in 0..items {
            writer.position.borrow_mut().item = k;
            one("", &format!("{k}u"), out);
        }
    }

    fn iteration(&self, body: &Block, out: &mut Text) {
        let label = self.each.label;
        let mut body = without_returns(body.clone(), label);
        if breaks_to(label, &body) {
            body = vec![Stmt::Block(label, body)];
        }
        out.line(if self.is_full { "{" } else { "if item < count {" });
        self.writer.shallow_round(&body, out);
        out.line("}");
    }

    /// Makes the loads that nothing guards before any branch, so that they are in flight together.
    fn load_ahead(&self, out: &mut Text) {
        let (writer, body) = (self.writer, &self.each.body);
        let loads = ahead::early_loads(writer.nest, body);
        let early = ahead::lets_of(writer.nest, loads.clone(), body);
        for &load in &loads {
            let ty = register(writer.kept(load));
            out.line(repeated(self.team.items_per_thread(), |k| {
                format!("var loaded{}_{k}: {ty};", number(load))
            }));
        }
        self.each_item(out, |_, out| {
            writer.block(&early, None, out);
            let k = writer.position.borrow().item;
            loads.iter().for_each(|&load| out.line(format!("loaded{0}_{k} = v{0};", number(load))));
        });
        writer.position.borrow_mut().loaded.extend(loads);
    }

    /// Finds each iteration's own term, scans those in workgroup memory, and runs the iterations.
    fn scan(&self, variables: &[Reduction], out: &mut Text) {
        let (running, is_count) = (&self.team.exchanged(), |found: &Reduction| {
            self.team.counts.contains(&found.variable)
        });
        let counts: &Vec<_> = &variables.iter().copied().filter(is_count).collect();
        self.writer.for_all(counts, out, |name, _| format!("var carry_{name} = 0u;"));
        let (writer, items) = (self.writer, self.team.items_per_thread());
        out.line(format!("let striped = lane + lane / 32u;\nlet blocked = lane * {items}u + lane * {items}u / 32u;"));
        let own = |name: &str, k: &str| {
            format!("items_{name}[striped + {k} * {}u]", WORKGROUP_SIZE + WORKGROUP_SIZE / 32)
        };
        self.each_item(out, |k, out| {
            writer.for_all(variables, out, |name, found| {
                format!("{name} = {};", writer.identity(found))
            });
            self.iteration(&writer.variant.summary, out);
            writer.for_all(variables, out, |name, found| {
                let ty = if is_count(found) { Scalar::U32 } else { found.ty };
                store_shared(&own(name, k), &writer.cast(name, found.ty, ty), ty)
            });
        });
        out.line("workgroupBarrier();");

        // Here a thread takes neighbouring items instead.
        let next = |name: &str, k: u32| format!("items_{name}[blocked + {k}u]");
        writer.for_all(running, out, |name, found| {
            let steps = repeated(items, |k| {
                let sum = writer.combined(
                    found,
                    &format!("own_{name}"),
                    &load_shared(&next(name, k), found.ty),
                );
                format!("let before{k}_{name} = own_{name};\nown_{name} = {sum};")
            });
            format!("var own_{name} = {};\n{steps}", writer.identity(found))
        });
        writer.scan_threads(running, out);
        writer.for_all(running, out, |name, found| {
            repeated(items, |k| {
                let start =
                    writer.combined(found, &format!("own_{name}"), &format!("before{k}_{name}"));
                store_shared(&next(name, k), &start, found.ty)
            })
        });
        out.line("workgroupBarrier();");

        self.each_item(out, |k, out| {
            writer.for_all(variables, out, |name, found| match is_count(found) {
                true => format!(
                    "{name} = earlier_{name} + {};",
                    writer.cast(&own(name, k), Scalar::U32, found.ty)
                ),
                false => format!("{name} = {};", load_shared(&own(name, k), found.ty)),
            });
            self.iteration(&self.each.body, out);
        });
        writer.for_all(counts, out, |name, found| {
            format!(
                "earlier_{name} += {};",
                writer.cast(&format!("carry_{name}"), Scalar::U32, found.ty)
            )
        });
    }
}

/// Has a failed check, and a `continue`, leave a block with the loop's label. A check at the top
/// encloses the rest instead, which needs no jump.
fn without_returns(mut body: Block, label: Label) -> Block {
    let is_check = |statement: &&Stmt| matches!(statement, Stmt::Check(..));
    let is_shallow = body.iter().filter(is_check).count() <= MOST_ENCLOSING;
    let first = body.iter().position(|statement| is_shallow && is_check(&statement));
    let rest = first.map(|at| body.split_off(at));
    edit_blocks(&mut body, &mut |block| {
        for statement in block {
            match *statement {
                Stmt::Continue(to) if to == label => *statement = Stmt::Break(label),
                Stmt::Check(condition, _) => {
                    let otherwise = vec![statement.clone(), Stmt::Break(label)];
                    *statement = Stmt::If { condition, then: Block::new(), otherwise };
                }
                _ => {}
            }
        }
    });
    if let Some([check @ Stmt::Check(condition, _), rest @ ..]) = rest.as_deref() {
        let then = without_returns(rest.to_vec(), label);
        body.push(Stmt::If { condition: *condition, then, otherwise: vec![check.clone()] });
    }
    body
}
