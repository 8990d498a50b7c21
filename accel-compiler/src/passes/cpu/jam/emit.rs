//! Builds the nest that runs a cut's items side by side: each piece becomes a loop over the lanes.

use super::edges::Edges;
use super::lanes::{Emitter, Item, Lanes, Shape};
use super::parts::{Cut, Part, Piece};
use crate::ir::prelude::*;
use crate::passes::cpu::items::{given, nested};
use crate::passes::cpu::vectors;
use std::collections::{BTreeMap, HashMap};

pub fn emit(cut: &Cut, shape: Shape) -> TaskBody {
    let (items, nest) = (cut.items, cut.items.nest());
    let (mut ir, item) = (Copier::new(nest), items.item());
    let mut task = items.body.without_nest();
    task.memory.retain(|_, kind| *kind == TaskMemory::Partials);
    ir.copy(nest.outermost().1);
    let extents: Vec<_> =
        (0..items.rank).map(|d| given(&mut ir, &mut task.given, Given::Extent(d))).collect();
    let [most, rows] = shape.sides();
    let mut lanes = ir.integer(Scalar::U64, most.into());
    if let Lanes::Vectors(_) = shape.lanes {
        let width = given(&mut ir, &mut task.given, Given::Width);
        let product = ir.binary(Mul, lanes, width);
        lanes = ir.binary(Div, product, 32);
    }
    let (down, extent) = (shape.down.map(|(d, _)| d), extents[cut.across]);
    let others: Vec<_> = (0..items.rank).filter(|&d| d != cut.across && Some(d) != down).collect();
    let mut counts: Vec<_> = others.iter().map(|&d| extents[d]).collect();
    counts.push(ir.quotient_up(extent, lanes));
    let height = ir.integer(Scalar::U64, rows.into());
    counts.extend(down.map(|d| ir.quotient_up(extents[d], height)));

    let is_in_place =
        !nest.updated_in(&item.body).is_empty() || !nest.shared_in(&item.body).is_empty();
    let (offsets, mut finished) = (items.offsets(), None);
    nested(&mut ir, &counts, &mut Vec::new(), &mut |ir, counters| {
        others.iter().zip(counters).for_each(|(&d, &counter)| ir.set(offsets[d], counter));
        let start = ir.binary(Mul, counters[others.len()], lanes);
        let (first, count) = if let Lanes::Row(_) = shape.lanes {
            let rest = ir.binary(Sub, extent, start);
            (start, ir.binary(Min, rest, lanes))
        } else {
            let last = ir.binary(Sub, extent, lanes);
            (ir.binary(Min, start, last), lanes)
        };
        let row = |row: u32| {
            let Some(d) = down else { return (first, ir.value(true)) };
            let top = ir.binary(Mul, counters[others.len() + 1], height);
            let (offset, last) =
                (ir.binary(Add, top, i128::from(row)), ir.binary(Sub, extents[d], 1));
            match row {
                0 => (offset, ir.value(true)),
                _ => (ir.binary(Min, offset, last), ir.compare(LessEqual, offset, last)),
            }
        };
        let rows: Vec<_> = (0..rows).map(row).collect();
        down.into_iter().for_each(|d| ir.set(offsets[d], rows[0].0));
        let mut emitter = Emitter {
            cut,
            nest,
            offsets: offsets.clone(),
            shape,
            task: std::mem::take(&mut task),
            is_in_place,
            lanes,
            count,
            first,
            overlap: ir.binary(Sub, start, first),
            rows,
            label: ir.innermost_loop().expect("the strips have a loop"),
            on_stack: 0,
            arrays: BTreeMap::new(),
            kept: BTreeMap::new(),
            known: BTreeMap::new(),
        };
        emitter.expand(ir);
        let together = |this: &mut Emitter, ir: &mut Copier| this.parts(ir, &cut.parts);
        emitter.if_clear(ir, &cut.edges, together, |this, ir| {
            let whole =
                Piece { statements: item.body.clone(), exit: Some(item.label), ..Piece::default() };
            this.arrays.clear();
            this.for_each_item(ir, true, |ir, item| this.run(ir, &whole, item, None));
        });
        finished = Some(emitter.task);
    });
    TaskBody { nest: ir.into_nest(), ..finished.expect("the body has been built") }
}

/// Computes an old value here, from these versions of some of its parts, and leaves the copier's own as they are.
fn evaluate(ir: &mut Copier, value: Value, given: &mut HashMap<Value, Value>) -> Value {
    let (op, ty) = (ir.nest.op(value).clone(), ir.ty(value));
    let own = match given.get(&value) {
        Some(&known) => known,
        None if op.is_unknown() => ir.get(value),
        None => {
            let op = op.map(|operand| evaluate(ir, operand, given));
            ir.op(op, ty)
        }
    };
    given.insert(value, own);
    own
}

impl Emitter<'_> {
    fn parts(&mut self, ir: &mut Copier, parts: &[Part]) {
        let outer = self.kept.clone();
        for part in parts {
            match part {
                Part::Once(Stmt::Continue(to)) if *to == self.cut.items.item().label => {
                    ir.push(Stmt::Continue(self.label))
                }
                Part::Once(Stmt::Let(value))
                    if let Some(&(_, first)) = self.known.get(&(*value, 0)) =>
                {
                    ir.set(*value, first)
                }
                Part::Once(statement) => ir.copy(statement.as_block()),
                Part::Each(piece) => self.piece(ir, piece),
                Part::Together(statement, blocks) => {
                    self.around(ir, statement, &mut |this, ir, arm| this.parts(ir, &blocks[arm]));
                    // The optimiser leaves the order of a float sum alone, but not that of a minimum or of integers.
                    if let (Stmt::For(each), Lanes::Vectors(_)) = (statement, self.shape.lanes)
                        && !each.body.has_loop()
                        && vectors::chains(self.nest, each, &[]).is_empty()
                    {
                        self.task.fenced.insert(ir.label(each.label));
                    }
                }
                Part::Masked(statement, piece) => self.masked(ir, statement, piece),
            }
        }
        self.kept = outer;
    }

    /// Copies a statement, with what `build` makes for each of its blocks.
    fn around(
        &mut self,
        ir: &mut Copier,
        statement: &Stmt,
        build: &mut dyn FnMut(&mut Self, &mut Copier, usize),
    ) {
        let (mut hollow, mut arm) = (statement.clone(), 0);
        hollow.blocks_mut().into_iter().for_each(|block| *block = vec![Stmt::Break(self.label)]);
        ir.statement(&hollow, &mut |ir, _| {
            build(self, ir, arm);
            arm += 1;
            true
        });
    }

    fn piece(&mut self, ir: &mut Copier, piece: &Piece) {
        let kept =
            piece.kept.iter().map(|&value| (value, self.array(ir, self.nest.ty(value), 1, true)));
        let kept: BTreeMap<_, _> = kept.collect();
        // The optimiser cannot tell that the stores of two rows never meet.
        let is_apart = !self.nest.written_in(&piece.statements).is_empty();
        let lanes = |this: &mut Self, ir: &mut Copier| {
            this.for_each_item(ir, is_apart, |ir, item| {
                this.with_variables(ir, piece, item, |ir| this.run(ir, piece, item, None));
                for (&value, &array) in &kept {
                    let (place, value) = (this.place(ir, item, None), ir.get(value));
                    ir.put(array, place, value);
                }
            })
        };
        let has_edges = matches!(self.shape.lanes, Lanes::Vectors(_)) && self.cut.is_hot(piece);
        let edges = has_edges.then(|| self.cut.search().around_accesses(&piece.statements));
        self.if_clear(ir, &edges.unwrap_or_default(), lanes, lanes);
        self.kept.extend(kept);
    }

    /// With no edges, only `clear` is needed.
    fn if_clear(
        &mut self,
        ir: &mut Copier,
        edges: &Edges,
        clear: impl FnOnce(&mut Self, &mut Copier),
        other: impl FnOnce(&mut Self, &mut Copier),
    ) {
        if edges.known.is_empty() {
            return clear(self, ir);
        }
        let (outer, mut condition) = (self.known.clone(), ir.value(true));
        let span = ir.binary(Sub, self.lanes, 1);
        for row in 0..self.rows.len() {
            let mut ends =
                [ir.small(span, 0), span].map(|lane| self.counters(ir, Item { lane, row }));
            for &test in &edges.tests {
                let passes = test.passes(ir, span, &mut |ir, value| {
                    ends.each_mut().map(|end| evaluate(ir, value, end))
                });
                condition = ir.binary(And, condition, passes);
            }
            for (&value, &known) in &edges.known {
                self.known.insert((value, row), (known, evaluate(ir, value, &mut ends[0])));
            }
        }
        ir.open();
        clear(self, ir);
        let then = ir.close();
        self.known = outer;
        ir.open();
        other(self, ir);
        let otherwise = ir.close();
        ir.push(Stmt::If { condition, then, otherwise });
    }

    /// The loop goes on until every item has left it.
    fn masked(&mut self, ir: &mut Copier, statement: &Stmt, piece: &Piece) {
        // As wide as the data, so that no mask has to be packed.
        let widest = self
            .nest
            .variables_in(&piece.statements)
            .into_iter()
            .map(|id| self.nest.variables[id].ty);
        let ty = widest.filter(|ty| ty.is_float()).max().map_or(Scalar::U32, Scalar::unsigned);
        let (masks, [is_live, any]) =
            (self.array(ir, ty, 1, true), ["live", "any"].map(|it| ir.private(it, ty)));
        self.for_each_item(ir, false, |ir, item| {
            // A repeat may see what the item has stored, and never end.
            let is_new = if self.is_in_place { self.is_new(ir, item) } else { ir.value(true) };
            let (place, mask) = (self.place(ir, item, None), ir.cast(is_new, ty));
            ir.put(masks, place, mask);
        });
        self.around(ir, statement, &mut |this, ir, _| {
            let (label, zero) = (ir.innermost_loop().expect("it is a loop"), ir.integer(ty, 0));
            ir.assign(any, zero);
            this.for_each_item(ir, false, |ir, item| {
                let place = this.place(ir, item, None);
                let mask = ir.fetch(masks, place);
                ir.assign(is_live, mask);
                this.with_variables(ir, piece, item, |ir| {
                    let goes_on = ir.is_nonzero(mask);
                    ir.when(goes_on, |ir| this.run(ir, piece, item, Some(is_live)));
                });
                let (mask, others) = (ir.read(is_live), ir.read(any));
                ir.put(masks, place, mask);
                let either = ir.binary(Or, others, mask);
                ir.assign(any, either);
            });
            let any = ir.read(any);
            let is_over = ir.compare(Equal, any, zero);
            ir.when(is_over, |ir| ir.push(Stmt::Break(label)));
        });
    }
}
