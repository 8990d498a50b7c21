//! Lays a cycle's arrays and launches on one grid.
//!
//! An element's coordinates follow from its position in its buffer, and from pitches that the stores show.
//! Each iteration must store only in its own cell, and read what the cycle writes only near that. The grid
//! is a torus, so that the far edge is near too. With two dimensions it has one row in each plane, and with
//! one it has one plane.

use std::array::from_fn;

use super::affine::{AXES, Affine, Doubt, Point, Region, Value};
use super::cycle::{Cycle, Sweep};
use crate::kernel::descriptor::Tap;
use crate::kernel::proof::Interval;
use crate::memory::value::Type;

/// The farthest neighbour, along each axis.
const RADIUS: i64 = 8;
/// Of an inner loop, and of three that are nested.
const MOST_TRIPS: [u32; 2] = [2 * RADIUS as u32 + 1, 5];
/// So that a shader's sums of coordinates do not wrap.
const LARGEST_COORDINATE: i64 = 1 << 30;
/// The pitch of an axis that the grid lacks.
const ENDLESS: i128 = 1 << 32;

pub(super) struct Geometry {
    pub rank: usize,
    /// All cells that are written, or read of an array that is.
    pub grid: Region,
    /// Whether some neighbour lies across each axis's edge.
    pub wraps: [bool; AXES],
    /// One for each buffer.
    pub fields: Vec<Field>,
    /// One for each sweep.
    pub steps: Vec<Step>,
}

pub(super) struct Field {
    pub element: Type,
    pub length: u64,
    /// Of planes and of rows.
    pub pitches: [i128; 2],
    pub role: Role,
    /// The cells that the cycle may write.
    pub written: Option<Region>,
}

/// What a tiled shader does with a buffer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Leaves it to the iterations to read.
    Remote,
    /// Reads it once for all steps.
    Constant,
    /// Reads it, and writes its next state to another buffer.
    Carried,
    /// Each turn of the cycle overwrites some cells before it reads them, and changes no others. So
    /// only those others are read, and the rest are written only if no turn follows.
    Transient,
}

pub(super) struct Step {
    /// The cells that have an iteration.
    pub region: Region,
    /// Each dimension's counter, less its start.
    pub offsets: Vec<Affine>,
    /// For each load, unless its array is remote.
    pub loads: Vec<Option<Vec<Reading>>>,
    /// The fields that it may write.
    pub stores: Vec<usize>,
}

/// Which neighbour a load takes, in some cells and on one trip of each loop around it.
pub(super) struct Reading {
    pub trips: Vec<u32>,
    pub region: Region,
    pub neighbour: Point,
}

/// A sweep whose counters are functions of the coordinates.
struct Placed<'a> {
    sweep: &'a Sweep,
    counters: Vec<Affine>,
    region: Region,
}

/// Whether an iteration comes to a tap.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Perhaps,
    Surely,
}

pub(super) fn field_of(sweep: &Sweep, tap: &Tap) -> usize {
    sweep.arrays[tap.array].buffer as usize
}

fn start(sweep: &Sweep, dimension: usize) -> i128 {
    sweep.space[dimension][0].cast_signed().into()
}

impl<'a> Placed<'a> {
    /// With each dimension along the axis of its own number, from 0.
    fn as_written(sweep: &'a Sweep) -> Option<Self> {
        let extent = |d: usize| sweep.space.get(d).map_or(1, |side| side[1]);
        (0..AXES)
            .try_fold(1u64, |volume, d| volume.checked_mul(extent(d)).filter(|&it| it < 1 << 32))?;
        let counters =
            (0..sweep.space.len()).map(|d| Affine::coordinate(d).shifted(start(sweep, d)));
        let region = Region { low: [0; AXES], high: from_fn(|d| extent(d) as i64) };
        Some(Self { sweep, counters: counters.collect(), region })
    }

    /// Calls `find` with the tap's position in its buffer, in boxes that cover all cells that come to it.
    fn pieces<T>(
        &self,
        tap: &Tap,
        trips: &[u32],
        find: impl Fn(&Region, Affine) -> Result<T, Doubt>,
    ) -> Option<Vec<(Region, Reach, T)>> {
        let Sweep { stencil, scalars, arrays, .. } = self.sweep;
        let input = |position: usize, ty| -> Value {
            let known = match position.checked_sub(scalars.len()) {
                None => scalars[position]
                    .and_then(|bits| Interval::from_bits(bits, ty).bounds())
                    .map(|(value, _)| Affine::constant(value)),
                Some(d @ ..AXES) => self.counters.get(d).copied(),
                Some(depth) => trips.get(depth - AXES).map(|&trip| Affine::constant(trip.into())),
            };
            known.ok_or(Doubt::Unknown)
        };
        let attempt = |follows_guard: bool| {
            self.region.pieces(|piece| {
                let values =
                    piece.evaluate(&stencil.nodes[..=tap.index.max(tap.reach) as usize], input);
                let reach = match values[tap.reach as usize].map(Affine::as_constant) {
                    Ok(Some(0)) => return Ok(None),
                    Ok(Some(_)) => Reach::Surely,
                    Err(cut @ Doubt::Cut(..)) if follows_guard => return Err(cut),
                    _ => Reach::Perhaps,
                };
                let offset = arrays[tap.array].offset.cast_signed();
                Ok(Some((reach, find(piece, values[tap.index as usize]?.shifted(offset.into()))?)))
            })
        };
        // A guard such as `x < y` has no few boxes.
        let pieces = attempt(true).or_else(|| attempt(false))?.into_iter();
        Some(pieces.filter_map(|(piece, found)| found.map(|it| (piece, it.0, it.1))).collect())
    }

    /// The position of a store, wherever most cells make it.
    fn usual_position(&self, tap: &Tap) -> Option<Affine> {
        let pieces = self.pieces(tap, &[], |_, position| Ok(position))?;
        pieces.into_iter().max_by_key(|piece| piece.0.volume()).map(|piece| piece.2)
    }

    /// The store that most cells make of an array, which shows its layout.
    fn layout(&self, array: usize) -> Option<Affine> {
        let taps = self.sweep.stencil.stores.iter().filter(|tap| tap.array == array);
        let mut positions = taps.filter_map(|tap| self.usual_position(tap));
        positions.find(|it| it.factors[..self.counters.len()].iter().all(|&factor| factor > 0))
    }

    fn neighbours(
        &self,
        tap: &Tap,
        trips: &[u32],
        field: &Field,
    ) -> Option<Vec<(Region, Reach, Point)>> {
        self.pieces(tap, trips, |piece, position| {
            let [plane, rest] = piece.divide(position, field.pitches[0])?;
            let [row, column] = piece.divide(rest, field.pitches[1])?;
            let mut neighbour = [0; AXES];
            for (axis, coordinate) in [plane, row, column].into_iter().enumerate() {
                let gap = piece.simplified(coordinate.plus(-1, Affine::coordinate(axis)));
                neighbour[axis] = match gap.factors.iter().position(|&factor| factor != 0) {
                    None => gap.constant.try_into().map_err(|_| Doubt::Unknown)?,
                    // As where several cells read the one at the edge.
                    Some(a) if piece.extent(a) <= RADIUS => {
                        return Err(Doubt::Cut(a, piece.low[a] + 1));
                    }
                    Some(_) => return Err(Doubt::Unknown),
                };
            }
            Ok(neighbour)
        })
    }

    fn readings(&self, tap: &Tap, field: &Field) -> Option<Vec<Reading>> {
        let (most, mut readings) = (MOST_TRIPS[usize::from(tap.loops > 2)], Vec::new());
        for number in 0..(most + 1).pow(tap.loops as u32) {
            let trip = |depth: usize| number / (most + 1).pow(depth as u32) % (most + 1);
            let trips: Vec<_> = (0..tap.loops).map(trip).collect();
            for (region, _, neighbour) in self.neighbours(tap, &trips, field)? {
                (!trips.contains(&most)).then_some(())?;
                readings.push(Reading { trips: trips.clone(), region, neighbour });
            }
        }
        Some(readings)
    }

    /// The cells of an array that it may write, and whether it surely writes all of them. `None` if an
    /// iteration may store in another's cell.
    fn stores(&self, array: usize, field: &Field) -> Option<(Option<Region>, bool)> {
        let mut pieces = Vec::new();
        for tap in self.sweep.stencil.stores.iter().filter(|tap| tap.array == array) {
            pieces.extend(self.neighbours(tap, &[], field)?);
        }
        pieces.iter().all(|piece| piece.2 == [0; AXES]).then_some(())?;
        let hull = pieces.iter().map(|piece| piece.0).reduce(Region::hull);
        pieces.retain(|piece| piece.1 == Reach::Surely);
        let covered = hull.and_then(|hull| {
            hull.pieces(|part| {
                let (sure, ..) = pieces.iter().find(|it| it.0.meets(part)).ok_or(Doubt::Unknown)?;
                let mut sides = (0..AXES).flat_map(|a| [(a, sure.low[a]), (a, sure.high[a])]);
                let inner = sides.find(|&(a, at)| part.low[a] < at && at < part.high[a]);
                inner.map_or(Ok(()), |(axis, at)| Err(Doubt::Cut(axis, at)))
            })
        });
        Some((hull, covered.is_some()))
    }
}

/// The dimensions from the longest stride to the shortest, and the pitches that those strides are.
fn pitches(position: Affine, rank: usize) -> Option<(Vec<usize>, [i128; 2])> {
    let mut order: Vec<_> = (0..rank).collect();
    order.sort_by_key(|&d| -position.factors[d]);
    let pitches = match order.iter().map(|&d| position.factors[d]).collect::<Vec<_>>()[..] {
        [1] => [ENDLESS; 2],
        [plane, 1] => [plane; 2],
        [plane, row, 1] if plane % row == 0 => [plane, row],
        _ => return None,
    };
    Some((order, pitches))
}

fn coordinates(position: i128, [plane, row]: [i128; 2]) -> Point {
    [position.div_euclid(plane), position.rem_euclid(plane) / row, position.rem_euclid(row)]
        .map(|it| it as i64)
}

/// Puts each iteration where its first store goes. The stores are checked afterwards.
fn place<'a>(plain: &Placed<'a>, rank: usize, fields: &[Field]) -> Option<Placed<'a>> {
    let (sweep, own_rank) = (plain.sweep, plain.counters.len());
    let tap = &sweep.stencil.stores[0];
    let (position, [plane, row]) = (plain.layout(tap.array)?, fields[field_of(sweep, tap)].pitches);
    let (order, low) =
        (pitches(position, own_rank)?.0, coordinates(position.constant, [plane, row]));
    let (mut high, mut counters) = (low.map(|at| at + 1), plain.counters.clone());
    if own_rank == rank {
        let axes: &[usize] = [&[2][..], &[0, 2], &[0, 1, 2]][rank - 1];
        for (&d, &axis) in order.iter().zip(axes) {
            high[axis] = low[axis] + plain.region.high[d];
            counters[d] = Affine::coordinate(axis).shifted(start(sweep, d) - i128::from(low[axis]));
        }
    } else {
        // One loop over whole planes, as in a copy.
        let length = i128::from(plain.region.high[0]);
        (own_rank == 1 && position.constant % plane == 0 && length % plane == 0).then_some(())?;
        high = [low[0] + (length / plane) as i64, (plane / row) as i64, row as i64];
        counters[0] =
            Affine { constant: start(sweep, 0) - position.constant, factors: [plane, row, 1] };
    }
    Some(Placed { sweep, counters, region: Region { low, high } })
}

impl Geometry {
    /// `None` unless the cycle is a time loop over a stencil.
    pub fn of(cycle: &Cycle) -> Option<Self> {
        let plain = cycle.sweeps.iter().map(Placed::as_written).collect::<Option<Vec<_>>>()?;
        let rank = plain.iter().map(|it| it.counters.len()).max()?;
        let mut fields = fields(cycle, &plain, rank)?;
        let placed = plain.iter().map(|it| place(it, rank, &fields)).collect::<Option<Vec<_>>>()?;
        let mut steps: Vec<_> = placed.iter().map(|it| step(it, &fields)).collect();
        assign_roles(&placed, &mut steps, &mut fields)?;
        let grid = steps.iter().map(|step| step.region).reduce(Region::hull)?;
        let mut geometry = Self { rank, grid, wraps: [false; AXES], fields, steps };
        geometry.close_the_torus(cycle)?;
        let is_spread = geometry.readings(cycle).any(|(field, reading)| {
            geometry.fields[field].written.is_some() && reading.neighbour != [0; AXES]
        });
        let is_carried = geometry.fields.iter().any(|field| field.role == Role::Carried);
        let Region { low, high } = geometry.grid;
        let fits = low.iter().all(|&at| at >= 0) && high.iter().all(|&at| at < LARGEST_COORDINATE);
        (is_spread && is_carried && fits).then_some(geometry)
    }

    /// With their fields.
    fn readings(&self, cycle: &Cycle) -> impl Iterator<Item = (usize, &Reading)> {
        self.steps.iter().zip(&cycle.sweeps).flat_map(|(step, sweep)| step.readings(sweep))
    }

    /// Widens the grid to all that is read of written fields, and takes the short way to each neighbour.
    fn close_the_torus(&mut self, cycle: &Cycle) -> Option<()> {
        let target = |reading: &Reading| reading.region.moved(reading.neighbour);
        let written =
            self.readings(cycle).filter(|(field, _)| self.fields[*field].written.is_some());
        let grid = written.map(|(_, reading)| target(reading)).fold(self.grid, Region::hull);
        self.grid = grid;
        let nearest = |reading: &Reading| {
            let near: Point = from_fn(|axis| match reading.neighbour[axis] {
                by if by.abs() * 2 > grid.extent(axis) => by - by.signum() * grid.extent(axis),
                by => by,
            });
            (grid.hull(target(reading)) == grid && near.iter().all(|by| by.abs() <= RADIUS))
                .then_some(near)
        };
        for (step, sweep) in self.steps.iter().zip(&cycle.sweeps) {
            for (tap, readings) in sweep.stencil.loads.iter().zip(&step.loads) {
                if !readings.as_ref().is_some_and(|all| all.iter().all(|it| nearest(it).is_some()))
                {
                    let field = &mut self.fields[field_of(sweep, tap)];
                    field.written.is_none().then_some(())?;
                    field.role = Role::Remote;
                }
            }
        }
        for (step, sweep) in self.steps.iter_mut().zip(&cycle.sweeps) {
            for (tap, readings) in sweep.stencil.loads.iter().zip(&mut step.loads) {
                readings.take_if(|_| self.fields[field_of(sweep, tap)].role == Role::Remote);
                for reading in readings.iter_mut().flatten() {
                    let near = nearest(reading)?;
                    (0..AXES).for_each(|a| self.wraps[a] |= near[a] != reading.neighbour[a]);
                    reading.neighbour = near;
                }
            }
        }
        Some(())
    }
}

impl Step {
    /// With their fields.
    pub fn readings(&self, sweep: &Sweep) -> impl Iterator<Item = (usize, &Reading)> {
        sweep.stencil.loads.iter().zip(&self.loads).flat_map(move |(tap, readings)| {
            readings.iter().flatten().map(move |reading| (field_of(sweep, tap), reading))
        })
    }
}

/// One that no sweep of the full rank writes is taken to lie like the first that is.
fn fields(cycle: &Cycle, plain: &[Placed<'_>], rank: usize) -> Option<Vec<Field>> {
    let mut shown = Vec::new();
    for placed in plain.iter().filter(|it| it.counters.len() == rank) {
        for tap in placed.sweep.stencil.stores {
            shown.push((field_of(placed.sweep, tap), pitches(placed.layout(tap.array)?, rank)?.1));
        }
    }
    let field = |(number, &(sweep, array)): (usize, &(usize, usize))| {
        let element = cycle.sweeps[sweep].kernel.arrays[array].element;
        let mut uses = cycle.sweeps.iter().flat_map(|it| it.arrays.iter().zip(it.kernel.arrays));
        let bytes = cycle.sweeps[sweep].arrays[array].bytes;
        uses.all(|(it, param)| {
            it.buffer != number as u64 || (param.element, it.bytes) == (element, bytes)
        })
        .then_some(())?;
        let (_, pitches) = *shown.iter().find(|it| it.0 == number).or(shown.first())?;
        let length = bytes / element.size() as u64;
        Some(Field { element, length, pitches, role: Role::Constant, written: None })
    };
    cycle.sources.iter().enumerate().map(field).collect()
}

fn step(placed: &Placed<'_>, fields: &[Field]) -> Step {
    let Placed { sweep, ref counters, region } = *placed;
    let loads = sweep.stencil.loads.iter();
    Step {
        region,
        offsets: (0..counters.len()).map(|d| counters[d].shifted(-start(sweep, d))).collect(),
        loads: loads.map(|tap| placed.readings(tap, &fields[field_of(sweep, tap)])).collect(),
        stores: Vec::new(),
    }
}

/// Also lists each step's stores.
fn assign_roles(placed: &[Placed<'_>], steps: &mut [Step], fields: &mut [Field]) -> Option<()> {
    let mut is_read = vec![false; fields.len()];
    for (placed, step) in placed.iter().zip(steps) {
        let sweep = placed.sweep;
        step.readings(sweep).for_each(|(field, _)| is_read[field] = true);
        for (array, operand) in sweep.arrays.iter().enumerate() {
            let (number, field) = (operand.buffer as usize, &mut fields[operand.buffer as usize]);
            let (Some(region), is_sure) = placed.stores(array, field)? else { continue };
            let is_transient = match field.written {
                None => is_sure && !is_read[number],
                Some(first) => field.role == Role::Transient && first.hull(region) == first,
            };
            field.role = if is_transient { Role::Transient } else { Role::Carried };
            field.written = Some(field.written.map_or(region, |earlier| earlier.hull(region)));
            step.stores.extend(Some(number).filter(|number| !step.stores.contains(number)));
        }
    }
    Some(())
}
