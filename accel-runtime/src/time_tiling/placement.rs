//! Puts a launch's iterations on a grid, and finds the cells that they use.
//!
//! An element's coordinates follow from its position in its buffer, and from two pitches. With two dimensions
//! the grid has one row in each plane, and with one it has one plane.

use std::array::from_fn;

use super::affine::{AXES, Affine, Doubt, Point, Region, Value};
use super::cycle::Sweep;
use crate::kernel::descriptor::Tap;
use crate::kernel::proof::Interval;

/// The farthest neighbour, along each axis.
pub(super) const RADIUS: i64 = 8;
/// Of an inner loop, and of three that are nested.
const MOST_TRIPS: [u32; 2] = [2 * RADIUS as u32 + 1, 5];
/// The pitch of an axis that the grid lacks.
const ENDLESS: i128 = 1 << 32;

/// Of planes and of rows.
pub(super) type Pitches = [i128; 2];

/// Which neighbour a load takes, in some cells and on one trip of each loop around it.
pub(super) struct Reading {
    pub trips: Vec<u32>,
    pub region: Region,
    pub neighbour: Point,
}

/// A sweep whose counters are functions of the coordinates.
pub(super) struct Placed<'a> {
    pub sweep: &'a Sweep,
    pub counters: Vec<Affine>,
    pub region: Region,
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
    pub fn as_written(sweep: &'a Sweep) -> Option<Self> {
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

    fn neighbours(
        &self,
        tap: &Tap,
        trips: &[u32],
        pitches: Pitches,
    ) -> Option<Vec<(Region, Reach, Point)>> {
        self.pieces(tap, trips, |piece, position| {
            let [plane, rest] = piece.divide(position, pitches[0])?;
            let [row, column] = piece.divide(rest, pitches[1])?;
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

    pub fn readings(&self, tap: &Tap, pitches: Pitches) -> Option<Vec<Reading>> {
        let (most, mut readings) = (MOST_TRIPS[usize::from(tap.loops > 2)], Vec::new());
        for number in 0..(most + 1).pow(tap.loops as u32) {
            let trip = |depth: usize| number / (most + 1).pow(depth as u32) % (most + 1);
            let trips: Vec<_> = (0..tap.loops).map(trip).collect();
            for (region, _, neighbour) in self.neighbours(tap, &trips, pitches)? {
                (!trips.contains(&most)).then_some(())?;
                readings.push(Reading { trips: trips.clone(), region, neighbour });
            }
        }
        Some(readings)
    }

    /// Each dimension's counter, less its start.
    pub fn offsets(&self) -> Vec<Affine> {
        self.counters.iter().enumerate().map(|(d, it)| it.shifted(-start(self.sweep, d))).collect()
    }

    /// The pitches that a store shows, if its dimensions are all that the grid has.
    pub fn pitches(&self, tap: &Tap) -> Option<Pitches> {
        let mut strides = self.usual_position(tap)?.factors[..self.counters.len()].to_vec();
        strides.sort();
        match strides[..] {
            [1] => Some([ENDLESS; 2]),
            [1, plane] => Some([plane; 2]),
            [1, row, plane] if plane % row == 0 => Some([plane, row]),
            _ => None,
        }
    }

    /// The pitches that one flat loop over whole planes shows by how far from a store it loads.
    pub fn flat_pitches(&self, store: &Tap) -> Option<Pitches> {
        let (own, length) = (self.usual_position(store)?, i128::from(self.region.high[0]));
        let loads = self.sweep.stencil.loads.iter().filter(|tap| tap.loops == 0);
        let gaps = loads
            .filter_map(|tap| Some(self.usual_position(tap)?.plus(-1, own).as_constant()?.abs()));
        let is_pitch = |gap: &i128| {
            (i128::from(RADIUS) + 1..length).contains(gap)
                && own.constant % gap == 0
                && length % gap == 0
        };
        let gaps: Vec<_> = gaps.filter(is_pitch).collect();
        let row = *gaps.iter().min()?;
        let planes = gaps.into_iter().filter(|gap| gap / row > RADIUS.into() && gap % row == 0);
        Some([planes.min().unwrap_or(row), row])
    }

    /// From the sweep as written, the same with each iteration where most of them make this store.
    pub fn on_grid(&self, tap: &Tap, [plane, row]: Pitches) -> Option<Self> {
        let (sweep, position) = (self.sweep, self.usual_position(tap)?);
        let (first, strides) = (position.constant, [plane, row, 1]);
        let low = [first.div_euclid(plane), first.rem_euclid(plane) / row, first.rem_euclid(row)];
        let low = low.map(|at| at as i64);
        let (mut high, mut counters) = (low.map(|at| at + 1), Vec::new());
        let length = i128::from(self.region.high[0]);
        if self.counters.len() == 1 && position.factors[0] == 1 && length > row {
            // One loop over whole planes, as in a copy.
            (first % plane == 0 && length % plane == 0).then_some(())?;
            high = [low[0] + (length / plane) as i64, (plane / row) as i64, row as i64];
            counters.push(Affine { constant: start(sweep, 0) - first, factors: strides });
            return Some(Self { sweep, counters, region: Region { low, high } });
        }
        for d in 0..self.counters.len() {
            let axis = strides.iter().position(|&stride| stride == position.factors[d])?;
            (!position.factors[..d].contains(&strides[axis])).then_some(())?;
            high[axis] = low[axis] + self.region.high[d];
            counters
                .push(Affine::coordinate(axis).shifted(start(sweep, d) - i128::from(low[axis])));
        }
        Some(Self { sweep, counters, region: Region { low, high } })
    }

    pub fn stores_in_own_cell(&self, tap: &Tap, pitches: Pitches) -> bool {
        self.neighbours(tap, &[], pitches).is_some_and(|all| all.iter().all(|it| it.2 == [0; AXES]))
    }

    /// The cells in which some such stores may be made, and whether each of those surely gets one.
    pub fn written<'t>(&self, taps: impl Iterator<Item = &'t Tap>) -> Option<(Region, bool)> {
        let all = taps.filter_map(|tap| self.pieces(tap, &[], |_, _| Ok(())));
        let mut pieces: Vec<_> = all.flatten().collect();
        let hull = pieces.iter().map(|piece| piece.0).reduce(Region::hull)?;
        pieces.retain(|piece| piece.1 == Reach::Surely);
        let covered = hull.pieces(|part| {
            let (sure, ..) = pieces.iter().find(|it| it.0.meets(part)).ok_or(Doubt::Unknown)?;
            let mut sides = (0..AXES).flat_map(|a| [(a, sure.low[a]), (a, sure.high[a])]);
            let inner = sides.find(|&(a, at)| part.low[a] < at && at < part.high[a]);
            inner.map_or(Ok(()), |(axis, at)| Err(Doubt::Cut(axis, at)))
        });
        Some((hull, covered.is_some()))
    }
}

impl Reading {
    pub fn is_own(&self) -> bool {
        self.neighbour == [0; AXES]
    }

    /// The cells that are read.
    pub fn target(&self) -> Region {
        self.region.moved(self.neighbour)
    }
}
