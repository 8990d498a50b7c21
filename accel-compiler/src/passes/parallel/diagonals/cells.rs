//! Makes one loop over the columns of all that a row does, with the element that a cell updates in a variable.
//!
//! ```text
//! for i { for j in 0..i { A }; B }    =>    for i { for j in 0..n { if j < i { A }; if j == i { B } } }
//! ```

use crate::analysis::dependence::{self, Dependence, Direction, Scope};
use crate::analysis::ranges::Ranges;
use crate::analysis::triangles::extreme;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::elements::{Variables, redirect};
use crate::passes::planner::Planner;
use crate::passes::space::Space;
use std::collections::{BTreeMap, BTreeSet};

const MOST_PIECES: usize = 4;

/// A loop whose trips are cells, or the statements between such loops, which make one cell.
struct Piece {
    counter: Option<Value>,
    body: Block,
    /// Its first column, and the one after its last.
    columns: [Polynomial; 2],
}

pub struct Table<'n> {
    nest: &'n Nest,
    /// The arithmetic of a row, and its checks.
    lead: Block,
    pieces: Vec<Piece>,
    /// Of the columns.
    ty: Scalar,
    /// The operations that must not wrap for the columns to be right.
    expanded: Vec<Value>,
}

impl<'n> Table<'n> {
    /// `None` too if each loop over columns is parallel by itself, which is a better wavefront.
    pub fn of(nest: &'n Nest, cx: &Context) -> Option<Self> {
        let outer = nest.outermost().0;
        require(
            nest.has_uniform_range()
                && nest.shared_in(&nest.body).is_empty()
                && !outer.body.jumps(),
        )?;
        let (lead, rest): (Block, Block) = outer.body.iter().cloned().partition(|statement| {
            matches!(*statement, Stmt::Let(value) | Stmt::Check(value, _) if nest.is_arithmetic(value))
        });
        let over_columns = |statement: &Stmt| {
            let Stmt::For(each) = statement else { return None };
            let mut stores =
                each.body.stores().filter(|to| !nest.is_private(Cell::Array(to.array)));
            stores.any(|to| nest.depends_on(to.index, each.index)).then(|| each.clone())
        };
        let loops: Vec<_> = rest.iter().filter_map(over_columns).collect();
        let (ty, mut expanded) = (nest.ty(loops.first()?.index), Vec::new());
        let mut ranges = Vec::new();
        for each in &loops {
            require(nest.ty(each.index) == ty && !each.body.jumps() && !nest.is_short(each.range))?;
            let [start, end] = [each.range.start, each.range.end]
                .map(|it| Polynomial::of(nest, it, &mut expanded));
            require(start.atoms().chain(end.atoms()).all(|it| nest.is_speculable(it)))?;
            ranges.push([start, end.offset(each.range.inclusive.into())?]);
        }

        let (mut pieces, mut ranges) = (Vec::<Piece>::new(), ranges.into_iter().peekable());
        for part in rest.chunk_by(|a, b| over_columns(a).is_none() && over_columns(b).is_none()) {
            pieces.push(match over_columns(&part[0]) {
                Some(For { index, body, .. }) => {
                    Piece { counter: Some(index), body, columns: ranges.next()? }
                }
                None => {
                    let column = match pieces.last() {
                        Some(before) => before.columns[1].clone(),
                        // The column before, unless that may be below zero.
                        None => {
                            let [start, _] = ranges.peek()?;
                            let least = extreme(nest, start, false)?.constant_term();
                            start.offset(-least.clamp(0, 1))?
                        }
                    };
                    Piece {
                        counter: None,
                        body: part.to_vec(),
                        columns: [column.clone(), column.offset(1)?],
                    }
                }
            });
        }
        // Pieces that share a column keep their order there.
        let follows = |pair: &[Piece]| {
            pair[1].columns[0].minus(&pair[0].columns[1]).and_then(|it| it.as_constant())
                >= Some(-1)
        };
        require(pieces.len() <= MOST_PIECES && pieces.windows(2).all(follows))?;
        require(pieces.iter().all(|piece| piece.stands_alone(nest, &pieces, cx)))?;
        require(loops.iter().any(|each| !seems_parallel(nest, each)))?;
        Some(Self { nest, lead, pieces, ty, expanded })
    }

    /// Adds to `space` what the launch must show.
    pub fn joined(&self, planner: &mut Planner, space: &mut Space) -> Option<Nest> {
        let (nest, (outer, prelude)) = (self.nest, self.nest.outermost());
        let (first, last) = (self.pieces.first()?, self.pieces.last()?);
        let bounds =
            [extreme(nest, &first.columns[0], false)?, extreme(nest, &last.columns[1], true)?];
        let mut ir = planner.copier(nest);
        ir.copy(prelude);
        let [low, high] = bounds.map(|bound| ir.polynomial(&bound, self.ty));
        ir.copy_loop(outer, |ir| {
            ir.copy(&self.lead);
            let ends: Vec<_> = self
                .pieces
                .iter()
                .map(|it| it.columns.each_ref().map(|it| ir.polynomial(it, self.ty)))
                .collect();
            for (at, &[start, end]) in ends.iter().enumerate() {
                let before =
                    at.checked_sub(1).map(|before| (&self.pieces[before], ends[before][0]));
                match before {
                    Some((Piece { counter: None, .. }, _)) => {}
                    _ => ir.guard(LessEqual, before.map_or(low, |it| it.1), start),
                }
                ir.guard(LessEqual, end, high);
            }
            ir.each([low, high], |ir, column| {
                for (piece, &[start, end]) in self.pieces.iter().zip(&ends) {
                    let holds = match piece.counter {
                        None => ir.compare(Equal, column, start),
                        Some(_) if start == low => ir.compare(Less, column, end),
                        Some(_) if end == high => ir.compare(LessEqual, start, column),
                        Some(_) => ir.binary(And, (LessEqual, start, column), (Less, column, end)),
                    };
                    piece.counter.into_iter().for_each(|counter| ir.set(counter, column));
                    ir.when(holds, |ir| ir.copy(&piece.body));
                }
            });
        });
        let joined = ir.into_nest();
        self.require_exact_columns(space);
        let promoted = planner.attempt(|planner| {
            let mut own = space.clone();
            require(joined.outermost().0.last_loop()?.0.body.has_loop())?;
            require_none(&joined, Direction::Within, &mut own)?;
            Some((in_variables(planner, &joined)?, own))
        });
        let Some((promoted, own)) = promoted else { return Some(joined) };
        *space = own;
        Some(promoted)
    }

    fn require_exact_columns(&self, space: &mut Space) {
        let nest = self.nest;
        let mut ranges = Ranges::new(nest);
        ranges.first_dimension = nest.outermost().0.range.start;
        let mut all = ranges.unwrapped(&self.expanded, &Default::default());
        for columns in self.pieces.iter().flat_map(|piece| &piece.columns) {
            let column = ranges.polynomial(columns, &Default::default(), &mut all);
            all.push(ranges.add(Node::Fits(column, self.ty)));
        }
        let sites = nest.body.stores().take(1).map(|to| to.site.clone());
        for pair in sites.map(|site| Pair { write: site.clone(), other: site, other_writes: true })
        {
            let condition = |&formula| Condition { formula, pair: pair.clone(), separates: false };
            space.required.extend(all.iter().map(condition));
        }
        space.formulas = ranges.formulas;
    }
}

impl Piece {
    /// Whether nothing passes to it but through the user's arrays, and it stores to one element of each.
    fn stands_alone(&self, nest: &Nest, all: &[Self], cx: &Context) -> bool {
        let others =
            all.iter().filter(|other| !std::ptr::eq(*other, self) && other.counter.is_none());
        let made: BTreeSet<_> =
            others.flat_map(|other| other.body.iter().filter_map(Stmt::as_let)).collect();
        let operands = self.body.lets().flat_map(|value| nest.op(value).operands());
        let mut used = self.body.walk().flat_map(Stmt::uses).chain(operands);
        let mut early = defined::read_early(nest, &self.body);
        early.retain(|cell| !matches!(cell, Cell::Variable(id) if nest.branch_values.contains(id)));
        let has_one_element = |array| {
            let mut stores = self.body.stores().filter(|to| to.array == array);
            let first = stores.next().map(|to| to.index);
            let is_own = |index| {
                let mut inner = self.body.walk().filter_map(Stmt::as_for);
                nest.is_speculable(index) && inner.all(|each| !nest.depends_on(index, each.index))
            };
            first.is_some_and(is_own) && stores.all(|to| Some(to.index) == first)
        };
        early.is_empty()
            && used.all(|value| !made.contains(&value))
            && nest.written_in(&self.body).into_iter().all(has_one_element)
            && self.body.walk().filter_map(Stmt::as_for).all(|each| cx.is_free(nest, each))
    }
}

/// A launch would hardly find the cells of a row apart if each goes along that row up to its own column.
fn seems_parallel(nest: &Nest, each: &For) -> bool {
    let Dependence::Independent(conditions) =
        dependence::test(each, &Scope::default(), &mut Ranges::new(nest))
    else {
        return false;
    };
    let inner = each.body.walk().filter_map(Stmt::as_for);
    conditions.iter().all(|condition| !condition.separates)
        || inner
            .flat_map(|it| [it.range.start, it.range.end])
            .all(|it| !nest.depends_on(it, each.index))
}

/// Each cell loads its elements first and stores them last, so that its loops are reductions. No other access may meet them.
fn in_variables(planner: &mut Planner, nest: &Nest) -> Option<Nest> {
    let inner = nest.outermost().0.last_loop()?.0;
    let mut lengths = BTreeMap::new();
    for array in nest.written_in(&inner.body) {
        require(planner.cx.captures.is_dense(array))?;
        let length = planner.slot("length", Scalar::Usize);
        planner.push(Step::Measure(array, length));
        lengths.insert(array, length);
    }
    let own = inner.body.stores().filter(|to| lengths.contains_key(&to.array));
    let elements: BTreeMap<_, _> = own.map(|to| ((to.array, to.index), to)).collect();
    Some(planner.copier(nest).refilled(nest, inner.label, |ir| {
        let mut variables = Variables::new();
        for &(array, index) in elements.keys() {
            let variable = ir.private(&nest.arrays[array].name, nest.arrays[array].element);
            ir.update(variable, 0);
            variables.insert((array, index), variable);
        }
        let in_each_piece =
            |ir: &mut Copier, is_stored: bool, action: &dyn Fn(&mut Copier, Access, VarId)| {
                for statement in &inner.body {
                    let &Stmt::If { condition, ref then, .. } = statement else { continue };
                    for (&key, &element) in &elements {
                        let mut own =
                            nest.accesses(then).filter(|(at, _)| (at.array, at.index) == key);
                        if own.any(|(_, writes)| writes || !is_stored) {
                            let condition = ir.copy_value(condition);
                            ir.when(condition, |ir| {
                                let index = ir.copy_value(element.index);
                                ir.guard(Less, index, lengths[&element.array]);
                                action(ir, ir.copied_access(element), variables[&key]);
                            });
                        }
                    }
                }
            };
        in_each_piece(ir, false, &|ir, from, variable| {
            let old = ir.load(from);
            ir.assign(variable, old);
        });
        ir.edit(&inner.body, &mut |ir, statement| redirect(ir, statement, &variables));
        in_each_piece(ir, true, &|ir, to, variable| {
            let new = ir.read(variable);
            ir.store(to, new);
        });
    }))
}

/// The legality test, which adds to `space` what the launch must show.
pub fn require_none(nest: &Nest, direction: Direction, space: &mut Space) -> Option<()> {
    let (outer, mut ranges) = (nest.outermost().0, Ranges::new(nest));
    // Such a launch is never cut into blocks.
    (ranges.formulas, ranges.first_dimension) =
        (std::mem::take(&mut space.formulas), outer.range.start);
    let cell = [outer.index, outer.last_loop()?.0.index];
    let fixed: &[_] = if direction == Direction::Within { &cell } else { &[] };
    let found =
        dependence::test(outer, &Scope { direction, fixed, ..Scope::default() }, &mut ranges);
    let Dependence::Independent(conditions) = found else { return None };
    space.required.extend(conditions);
    space.formulas = ranges.formulas;
    Some(())
}
