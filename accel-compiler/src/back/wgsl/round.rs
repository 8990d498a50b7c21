//! One round of a segment's loop. A thread's iterations lie a workgroup apart, so that accesses coalesce.

use super::scalars::{load_shared, register, store_shared};
use super::writer::Writer;
use crate::analysis::reuse;
use crate::back::Text;
use crate::ir::{
    Block, For, Label, Op, Order, Reduction, Scalar, Segment, Stmt, Task, Value, WORKGROUP_SIZE,
    breaks_to, edit_blocks, number,
};

/// WGSL limits how deep braces nest.
const MOST_ENCLOSING: usize = 8;

pub(super) struct Round<'a> {
    pub writer: &'a Writer<'a>,
    pub segment: &'a Segment,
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
        match &self.segment.task {
            Task::Scan(variables) | Task::Fold(variables) if self.segment.shares_terms() => {
                self.scan(variables, out)
            }
            _ => self.each_item(out, |_, out| self.iteration(&self.each.body, out)),
        }
        self.writer.position.take();
    }

    /// `body` gets the number of the item, as an expression.
    fn each_item(&self, out: &mut Text, body: impl Fn(&str, &mut Text)) {
        let (writer, each, items) = (self.writer, self.each, self.segment.items_per_thread());
        let ty = writer.kept(each.index);
        let (start, offset) =
            (writer.operand(each.range.start, ty), writer.cast("item", Scalar::U32, register(ty)));
        let one = |head: &str, k: &str, out: &mut Text| {
            out.line(format!(
                "{head}{{\nlet item = base + lane + {k} * {WORKGROUP_SIZE}u;\nlet {} = {start} + {offset};", writer.value_name(each.index)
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
        let loads = reuse::early_loads(writer.nest, body);
        let early = reuse::lets_of(writer.nest, loads.clone(), body);
        for &load in &loads {
            let ty = register(writer.kept(load));
            out.line(repeated(self.segment.items_per_thread(), |k| {
                format!("var loaded{}_{k}: {ty};", number(load))
            }));
        }
        self.each_item(out, |_, out| {
            writer.block(&early, None, out);
            let k = writer.position.borrow().item;
            loads.iter().for_each(|&load| {
                out.line(format!("loaded{}_{k} = {};", number(load), writer.value_name(load)))
            });
        });
        writer.position.borrow_mut().loaded.extend(loads);
    }

    /// Finds each iteration's own term, scans those in workgroup memory, and runs the iterations. A fold
    /// has no more to do than to find the terms.
    fn scan(&self, variables: &[Reduction], out: &mut Text) {
        let is_count = |found: &Reduction| self.segment.counts.contains(&found.variable);
        let is_fold = matches!(self.segment.task, Task::Fold(_));
        let counts: &Vec<_> = &variables.iter().copied().filter(is_count).collect();
        self.writer.for_all(counts, out, |name, _| format!("var carry_{name} = 0u;"));
        let (writer, items) = (self.writer, self.segment.items_per_thread());
        out.line(format!("let striped = lane + lane / 32u;\nlet blocked = lane * {items}u + lane * {items}u / 32u;"));
        let own = |name: &str, k: &str| {
            format!("items_{name}[striped + {k} * {}u]", WORKGROUP_SIZE + WORKGROUP_SIZE / 32)
        };
        self.each_item(out, |k, out| {
            writer.for_all(variables, out, |name, found| {
                format!("{name} = {};", writer.identity(found))
            });
            self.iteration(if is_fold { &self.each.body } else { &writer.variant.summary }, out);
            writer.for_all(variables, out, |name, found| {
                let ty = if is_count(found) { Scalar::U32 } else { found.ty };
                store_shared(&own(name, k), &writer.cast(name, found.ty, ty), ty)
            });
        });
        out.line("workgroupBarrier();");
        match self.segment.order {
            Order::Sequential => self.scan_in_turn(out),
            _ => self.scan_in_blocks(out),
        }
        if is_fold {
            return;
        }
        out.line("workgroupBarrier();");

        self.each_item(out, |k, out| {
            writer.for_all(variables, out, |name, found| match is_count(found) {
                _ if self.is_nested(found) => format!(
                    "let owner_{name} = (item - base) / {items}u;
                    let row_start_{name} = row_starts_{name}[owner_{name} / {SIDE}u];
                    let thread_start_{name} = threads_{name}[owner_{name} + owner_{name} / {SIDE}u];
                    let item_start_{name} = {};
                    {name} = {};",
                    own(name, k),
                    writer.identity(found)
                ),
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

    fn is_nested(&self, found: &Reduction) -> bool {
        self.segment.starts().iter().any(|start| start.1 == found.variable)
    }

    /// Replaces each term by what comes before it. Here a thread takes neighbouring items.
    fn scan_in_blocks(&self, out: &mut Text) {
        let (writer, running, items) =
            (self.writer, &self.segment.exchanged(), self.segment.items_per_thread());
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
        writer.scan_threads(self.segment, out);
        if let Task::Fold(_) = self.segment.task {
            return;
        }
        writer.for_all(running, out, |name, found| {
            repeated(items, |k| {
                let before = format!("before{k}_{name}");
                let start = match self.is_nested(found) {
                    true => before,
                    false => writer.combined(found, &format!("own_{name}"), &before),
                };
                store_shared(&next(name, k), &start, found.ty)
            })
        });
    }

    /// Does the same on one thread, with the loads of a few terms in flight together.
    fn scan_in_turn(&self, out: &mut Text) {
        let (writer, running) = (self.writer, &self.segment.exchanged());
        let length = self.segment.items_per_thread() * WORKGROUP_SIZE;
        out.line(format!(
            "if lane == 0u {{\nfor (var at = 0u; at < min(count - base, {length}u); at += 32u) {{"
        ));
        writer.for_all(running, out, |name, found| {
            let (carry, at) =
                (format!("carry_{name}"), |k| format!("items_{name}[at + at / 32u + {k}u]"));
            let loads =
                repeated(32, |k| format!("let term{k} = {};", load_shared(&at(k), found.ty)));
            let steps = repeated(32, |k| {
                let next = writer.combined(found, &carry, &format!("term{k}"));
                format!("{}\n{carry} = {next};", store_shared(&at(k), &carry, found.ty))
            });
            format!("{{\n{loads}{steps}}}")
        });
        out.line("}");
        writer.for_all(running, out, |name, found| {
            store_shared(&format!("rows_{name}[0]"), &format!("carry_{name}"), found.ty)
        });
        out.line("}\nworkgroupBarrier();");
        writer.for_all(running, out, |name, found| {
            format!("carry_{name} = {};", load_shared(&format!("rows_{name}[0]"), found.ty))
        });
    }
}

impl Writer<'_> {
    /// Where an iteration looks at a variable of a nested scan, which there holds only its own terms.
    pub(super) fn running_value(&self, value: Value) -> Option<String> {
        let Op::Binary(op, start, own) = *self.nest.op(value) else { return None };
        let mut starts = self.kernel.schedule.segments.iter().flat_map(Segment::starts);
        let &(_, variable) =
            starts.find(|found| found.0 == start && self.position.borrow().is_in_round)?;
        let name = self.variable_name(variable);
        let parts = ["item", "thread", "row"].map(|level| format!("{level}_start_{name}"));
        let parts = parts.into_iter().chain([self.whole(start)]);
        Some(parts.fold(self.whole(own), |inner, outer| {
            self.binary(op, &outer, &inner, self.nest.ty(value))
        }))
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

/// The threads' totals are combined as a square of this side.
pub(super) const SIDE: u32 = WORKGROUP_SIZE.isqrt();

/// Drivers keep a loop's arrays in slow memory unless they unroll it, which they do not promise.
pub(super) fn repeated(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|k| line(k) + "\n").collect()
}
