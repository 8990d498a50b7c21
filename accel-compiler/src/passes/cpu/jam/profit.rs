//! What a cut would do with the vectors and the caches. No answer here can make a result wrong.

use super::edges::Known;
use super::lanes::Shape;
use super::parts::{Cut, Part, Piece};
use crate::ir::prelude::*;

/// As between the colours of a pixel.
const LONGEST_STRIDE: i128 = 4;
/// For all private arrays of a block of items.
const MOST_BITS: u32 = 8 << 20;

/// The dimensions that may be long, the likeliest to have unit stride first.
pub fn long_dimensions(kernel: &Kernel) -> Vec<usize> {
    let is_long = |&d: &usize| {
        !kernel.nest.is_short(kernel.nest.counted_loop(kernel.dimensions[d].label).range)
    };
    (0..kernel.dimensions.len()).rev().filter(is_long).collect()
}

/// Whether it is made of instructions, with no call and no loop.
pub fn is_inline(nest: &Nest, piece: &Piece) -> bool {
    piece.statements.walk().all(|statement| match *statement {
        Stmt::Let(value) => match *nest.op(value) {
            Op::Math(function, _) => function.keeps_bits(),
            Op::Binary(Rem, ..) if nest.ty(value).is_float() => false,
            Op::Binary(Div | Rem, _, by) => {
                nest.ty(value).is_float() || nest.constant(by).is_some()
            }
            _ => true,
        },
        _ => !statement.is_loop(),
    })
}

impl Cut<'_> {
    pub fn loops(&self) -> Vec<&Stmt> {
        let all = self.all().into_iter().filter_map(|part| match part {
            Part::Together(statement, _) | Part::Masked(statement, _) => Some(*statement),
            _ => None,
        });
        all.filter(|statement| statement.is_loop()).collect()
    }

    /// The optimiser writes out the others, and then vectorises across the items by itself.
    pub fn has_long_loop(&self) -> bool {
        let is_short =
            |it: &Stmt| matches!(it, Stmt::For(each) if self.items.nest().is_short(each.range));
        !self.loops().into_iter().all(is_short)
    }

    pub fn is_masked(&self) -> bool {
        self.all().iter().any(|part| matches!(part, Part::Masked(..)))
    }

    /// Whether a hot index is clamped or wrapped, which keeps the optimiser from loading whole vectors.
    pub fn has_bent_index(&self) -> bool {
        let mut edges =
            self.hot().into_iter().map(|it| self.search().around_accesses(&it.statements));
        edges.any(|found| found.known.values().any(|&it| it == Known::Rising))
    }

    /// Whether the piece takes much of the time. One that fills a panel does not.
    pub fn is_hot(&self, piece: &Piece) -> bool {
        let (nest, body) = (self.items.nest(), &piece.statements);
        let packs =
            || nest.arrays_in(body, true).iter().any(|it| self.items.body.memory.contains_key(it));
        piece.is_in_loop && !packs() || body.has_loop() || !self.items.item().body.has_loop()
    }

    pub fn hot(&self) -> Vec<&Piece> {
        self.pieces().into_iter().filter(|piece| self.is_hot(piece)).collect()
    }

    fn accesses<'a>(&'a self, piece: &'a Piece) -> impl Iterator<Item = (&'a Access, bool)> {
        piece.statements.walk().filter_map(|it| self.items.nest().access(it))
    }

    /// Whether neighbouring lanes reach the same element or neighbouring ones, in every hot access.
    pub fn is_near(&self, kernel: &Kernel, has_edges: bool) -> bool {
        let (nest, counter) = (self.items.nest(), self.items.offsets()[self.across]);
        self.hot().into_iter().all(|piece| {
            let own = has_edges.then(|| self.search().around_accesses(&piece.statements));
            let known = || own.iter().chain([&self.edges]).flat_map(|edges| &edges.known);
            let follows = |atom: Value| {
                atom == counter
                    || known()
                        .any(|(&it, &known)| known == Known::Rising && nest.depends_on(it, atom))
            };
            self.accesses(piece).all(|(&Access { array, index, .. }, writes)| {
                let is_host = nest.arrays[array].storage == Storage::Host;
                let terms = nest.polynomial(index).coefficients(|it| self.search().moves(it));
                let mut terms = terms.iter().filter(|(atoms, _)| !atoms.is_empty());
                match (terms.next(), terms.next()) {
                    (None, _) => !(writes && is_host),
                    (Some((atoms, stride)), None) => {
                        matches!(atoms[..], [atom] if follows(atom))
                            && is_host
                            && kernel.captures.is_slice(array)
                            && stride.as_constant().is_some_and(|it| it.abs() <= LONGEST_STRIDE)
                    }
                    _ => false,
                }
            })
        })
    }

    pub fn can_fill_vectors(&self, kernel: &Kernel) -> bool {
        self.hot().iter().all(|piece| is_inline(self.items.nest(), piece))
            && self.is_near(kernel, true)
    }

    /// Whether a hot access goes down a column, to elements that no other item or trip wants.
    pub fn streams(&self, kernel: &Kernel) -> bool {
        let (nest, offsets) = (self.items.nest(), self.items.offsets());
        let loops = self.loops().into_iter();
        let loops: Vec<&For> = loops.filter_map(Stmt::as_for).collect();
        let streams = |index: Value| {
            let polynomial = nest.polynomial(index);
            let step = |counter: Value| {
                polynomial.coefficients(|atom| atom == counter).remove(&vec![counter])
            };
            let of_items: Option<Vec<_>> =
                long_dimensions(kernel).into_iter().map(|d| step(offsets[d])).collect();
            let of_trips: Vec<_> = loops.iter().filter_map(|each| step(each.index)).collect();
            let overlaps = |step: &Polynomial, of_items: &[Polynomial]| {
                step.as_constant().is_some_and(|it| it.abs() <= LONGEST_STRIDE)
                    || of_items.iter().any(|it| {
                        it == step || it.plus(step).and_then(|it| it.as_constant()) == Some(0)
                    })
            };
            of_items.is_some_and(|all| {
                !of_trips.is_empty() && !of_trips.iter().any(|it| overlaps(it, &all))
            })
        };
        !self.is_masked()
            && self.hot().into_iter().any(|it| self.accesses(it).any(|(at, _)| streams(at.index)))
    }

    /// How many of the vectors that a strip loads are the same for all items along that dimension.
    pub fn loads_shared_along(&self, dimension: usize) -> usize {
        let (nest, counter) = (self.items.nest(), self.items.offsets()[dimension]);
        let accesses = self.hot().into_iter().flat_map(|piece| self.accesses(piece));
        accesses
            .filter(|(at, writes)| {
                !writes && self.search().moves(at.index) && !nest.depends_on(at.index, counter)
            })
            .count()
    }

    /// The types of the variables that the innermost hot pieces keep from trip to trip.
    fn carried(&self) -> Vec<Scalar> {
        let of_piece = |piece: &Piece| {
            let assigned = assigned_in(&piece.statements).into_iter();
            let carried = assigned.filter(|&id| self.expanded.contains(&Cell::Variable(id)));
            carried.map(|id| self.items.nest().variables[id].ty).collect::<Vec<_>>()
        };
        let accessing = |piece: &&Piece| (self.accesses(piece).count(), piece.statements.len());
        self.hot().into_iter().max_by_key(accessing).map(of_piece).unwrap_or_default()
    }

    /// The vectors of state that each vector of items needs.
    pub fn state(&self) -> u32 {
        self.carried().iter().map(|ty| ty.bits()).sum::<u32>().div_ceil(self.element_bits().max(32))
    }

    /// The width of what the hot pieces compute with: floats, if they have any.
    pub fn element_bits(&self) -> u32 {
        let nest = self.items.nest();
        let all = self.hot().into_iter().flat_map(|piece| statements(&piece.statements));
        let types = all.filter_map(|statement| match *statement {
            Stmt::Let(value) if self.data.contains(&value) => Some(nest.ty(value)),
            _ => None,
        });
        types.max_by_key(|ty| (ty.is_float(), ty.bits())).map_or(32, Scalar::bits)
    }

    pub fn fits(&self, shape: Shape) -> bool {
        let nest = self.items.nest();
        let bits = self.expanded.iter().map(|&cell| match cell {
            Cell::Array(id) if let Storage::Private { length } = nest.arrays[id].storage => {
                u64::from(length) * u64::from(nest.arrays[id].element.bits())
            }
            _ => 64,
        });
        let [lanes, rows] = shape.sides();
        bits.sum::<u64>() <= u64::from(MOST_BITS / lanes / rows)
    }
}
