//! Lays a cycle's arrays and launches on one grid.
//!
//! A launch is a step in which each iteration stores only in its own cell, or a few such steps, as when one loop
//! sets two edges. What the cycle writes must be read only near that cell. The grid is a torus, so that the far
//! edge is near too.

use std::array::from_fn;

use super::affine::{AXES, Affine, Point, Region};
use super::cycle::{Cycle, Sweep};
use super::placement::{Pitches, Placed, RADIUS, Reading, field_of};
use super::shader::Role;
use crate::memory::value::Type;

/// So that a shader's sums of coordinates do not wrap.
const LARGEST_COORDINATE: i64 = 1 << 30;
/// A step with less than this share of the grid is at an edge.
const EDGE_SHARE: i64 = 4;

pub(super) struct Geometry {
    pub rank: usize,
    /// All cells that are written, or read of an array that is.
    pub grid: Region,
    /// Whether some neighbour lies across each axis's edge.
    pub wraps: [bool; AXES],
    /// One for each buffer.
    pub fields: Vec<Field>,
    pub steps: Vec<Step>,
}

pub(super) struct Field {
    pub element: Type,
    pub length: u64,
    pub pitches: Pitches,
    pub role: Role,
    /// The cells that the cycle may write.
    pub written: Vec<Region>,
}

pub(super) struct Step {
    /// Its place in the cycle.
    pub sweep: usize,
    /// The cells that have an iteration.
    pub region: Region,
    /// Each dimension's counter, less its start.
    pub offsets: Vec<Affine>,
    /// For each load its field, and what it reads unless that is remote.
    pub loads: Vec<(usize, Option<Vec<Reading>>)>,
    /// A bit for each of the sweep's stores that it makes.
    pub stores: u64,
    pub writes: Vec<Write>,
}

pub(super) struct Write {
    pub field: usize,
    region: Region,
    /// Whether no cell there is left out.
    is_sure: bool,
}

impl Geometry {
    /// `None` unless the cycle is a time loop over a stencil.
    pub fn of(cycle: &Cycle) -> Option<Self> {
        let has_cells =
            |it: &Sweep| !it.is_loose && it.stencil.stores.iter().all(|it| it.loops == 0);
        cycle.sweeps.iter().all(has_cells).then_some(())?;
        let plain = cycle.sweeps.iter().map(Placed::as_written).collect::<Option<Vec<_>>>()?;
        let (rank, shown) = layouts(&plain)?;
        let (fields, mut all) = (fields(cycle, &shown)?, Vec::new());
        for (number, sweep) in plain.iter().enumerate() {
            all.extend(steps(number, sweep, &fields)?);
        }
        let grid = all.iter().map(|step| step.region).reduce(Region::hull)?;
        let mut geometry = Self { rank, grid, wraps: [false; AXES], fields, steps: all };
        geometry.assign_roles();
        geometry.close_the_torus()?;
        let is_spread = geometry.readings().any(|(field, reading)| {
            !geometry.fields[field].written.is_empty() && !reading.is_own()
        });
        let is_carried = geometry.fields.iter().any(|field| field.role == Role::Carried);
        let Region { low, high } = geometry.grid;
        let fits = low.iter().all(|&at| at >= 0) && high.iter().all(|&at| at < LARGEST_COORDINATE);
        (is_spread && is_carried && fits).then_some(geometry)
    }

    /// With their fields.
    fn readings(&self) -> impl Iterator<Item = (usize, &Reading)> {
        self.steps.iter().flat_map(Step::readings)
    }

    fn assign_roles(&mut self) {
        for (position, step) in self.steps.iter().enumerate() {
            for &Write { field: number, region, is_sure } in &step.writes {
                let field = &mut self.fields[number];
                if field.written.iter().any(|earlier| earlier.contains(&region)) {
                    continue;
                }
                let mut earlier = self.steps[..=position].iter().flat_map(Step::readings);
                let is_read =
                    earlier.any(|(other, it)| other == number && it.target().meets(&region));
                let is_carried = field.role == Role::Carried || is_read || !is_sure;
                field.role = if is_carried { Role::Carried } else { Role::Transient };
                field.written.push(region);
            }
        }
    }

    /// Widens the grid to all that is read of written fields, and takes the short way to each neighbour.
    fn close_the_torus(&mut self) -> Option<()> {
        let written = self.readings().filter(|(field, _)| !self.fields[*field].written.is_empty());
        let grid = written.map(|(_, reading)| reading.target()).fold(self.grid, Region::hull);
        self.grid = grid;
        let nearest = |reading: &Reading| {
            let near: Point = from_fn(|axis| match reading.neighbour[axis] {
                by if by.abs() * 2 > grid.extent(axis) => by - by.signum() * grid.extent(axis),
                by => by,
            });
            (grid.contains(&reading.target()) && near.iter().all(|by| by.abs() <= RADIUS))
                .then_some(near)
        };
        for (field, readings) in self.steps.iter().flat_map(|step| &step.loads) {
            if !readings.as_ref().is_some_and(|all| all.iter().all(|it| nearest(it).is_some())) {
                self.fields[*field].written.is_empty().then_some(())?;
                self.fields[*field].role = Role::Remote;
            }
        }
        for (field, readings) in self.steps.iter_mut().flat_map(|step| &mut step.loads) {
            readings.take_if(|_| self.fields[*field].role == Role::Remote);
            for reading in readings.iter_mut().flatten() {
                let near = nearest(reading)?;
                (0..AXES).for_each(|a| self.wraps[a] |= near[a] != reading.neighbour[a]);
                reading.neighbour = near;
            }
        }
        Some(())
    }

    pub fn is_at_an_edge(&self, step: &Step) -> bool {
        step.region.volume() < self.grid.volume() / EDGE_SHARE
    }

    /// Cells in which no step at an edge runs, all others do, and each load takes its usual neighbour.
    pub fn interior(&self) -> Option<Region> {
        self.steps.iter().try_fold(self.grid, |interior, step| {
            if self.is_at_an_edge(step) {
                return interior.without(&step.region);
            }
            let trips =
                step.loads.iter().flat_map(|load| load.1.iter().flat_map(|all| by_trip(all)));
            let mut unusual = trips.flat_map(|(_, unusual)| unusual);
            unusual.try_fold(interior.within(&step.region)?, |rest, it| rest.without(&it.region))
        })
    }
}

/// For each trip of a load's loops, the reading that most cells make, and those of other neighbours.
pub(super) fn by_trip(
    readings: &[Reading],
) -> impl Iterator<Item = (&Reading, impl Iterator<Item = &Reading>)> {
    readings.chunk_by(|a, b| a.trips == b.trips).filter_map(|same| {
        let usual = same.iter().max_by_key(|reading| reading.region.volume())?;
        Some((usual, same.iter().filter(|reading| reading.neighbour != usual.neighbour)))
    })
}

impl Step {
    /// With their fields.
    pub fn readings(&self) -> impl Iterator<Item = (usize, &Reading)> {
        self.loads.iter().flat_map(|(field, all)| all.iter().flatten().map(|it| (*field, it)))
    }

    fn uses(&self, &Write { field, region, .. }: &Write) -> bool {
        let read = self.readings().map(|(field, reading)| (field, reading.target()));
        let mut all = read.chain(self.writes.iter().map(|write| (write.field, write.region)));
        all.any(|(other, cells)| other == field && cells.meets(&region))
    }
}

/// The grid's rank, and the pitches that the sweeps of that rank show of their fields.
fn layouts(plain: &[Placed<'_>]) -> Option<(usize, Vec<(usize, Pitches)>)> {
    let rank = plain.iter().map(|it| it.counters.len()).max()?;
    let full = plain.iter().filter(|it| it.counters.len() == rank);
    let stores = full.flat_map(|it| it.sweep.stencil.stores.iter().map(move |tap| (it, tap)));
    let flat = stores.clone().filter(|_| rank == 1).find_map(|(it, tap)| it.flat_pitches(tap));
    if let Some(pitches @ [plane, row]) = flat {
        return Some((if plane == row { 2 } else { 3 }, vec![(0, pitches)]));
    }
    let shown = stores.filter_map(|(it, tap)| Some((field_of(it.sweep, tap), it.pitches(tap)?)));
    Some((rank, shown.collect()))
}

/// One whose pitches are not shown is taken to lie like the first whose are.
fn fields(cycle: &Cycle, shown: &[(usize, Pitches)]) -> Option<Vec<Field>> {
    let field = |number: usize| {
        let (element, length) = cycle.elements(number)?;
        let (_, pitches) = *shown.iter().find(|it| it.0 == number).or(shown.first())?;
        Some(Field { element, length, pitches, role: Role::Constant, written: Vec::new() })
    };
    (0..cycle.sources.len()).map(field).collect()
}

/// Those of one sweep, whose order does not matter.
fn steps(number: usize, plain: &Placed<'_>, fields: &[Field]) -> Option<Vec<Step>> {
    let sweep @ Sweep { stencil, .. } = plain.sweep;
    let pitches = |tap| fields[field_of(sweep, tap)].pitches;
    let home = |all: &[Placed<'_>], tap| {
        all.iter().position(|it| it.stores_in_own_cell(tap, pitches(tap)))
    };
    let mut placements = Vec::new();
    for tap in stencil.stores {
        if home(&placements, tap).is_none() {
            placements.extend(plain.on_grid(tap, pitches(tap)));
        }
    }
    let mut stores = vec![0u64; placements.len()];
    for (bit, tap) in stencil.stores.iter().enumerate() {
        stores[home(&placements, tap)?] |= 1 << bit;
    }
    // Stores of one element share a call, so all must be in one step.
    for (a, first) in stencil.stores.iter().enumerate() {
        let twins = stencil
            .stores
            .iter()
            .enumerate()
            .filter(|(_, it)| (it.array, it.index) == (first.array, first.index));
        twins
            .into_iter()
            .all(|(b, _)| stores.iter().all(|bits| bits >> a & 1 == bits >> b & 1))
            .then_some(())?;
    }
    let step = |(placed, stores): (&Placed<'_>, u64)| {
        let loads = stencil.loads.iter().map(|tap| {
            let is_needed = tap.feeds & stores != 0;
            (
                field_of(sweep, tap),
                if is_needed { placed.readings(tap, pitches(tap)) } else { Some(Vec::new()) },
            )
        });
        let writes = (0..fields.len()).filter_map(|field| {
            let own = stencil.stores.iter().enumerate().filter(|(bit, _)| stores >> bit & 1 == 1);
            let (region, is_sure) =
                placed.written(own.map(|it| it.1).filter(|tap| field_of(sweep, tap) == field))?;
            Some(Write { field, region, is_sure })
        });
        let (loads, writes) = (loads.collect(), writes.collect());
        Step {
            sweep: number,
            region: placed.region,
            offsets: placed.offsets(),
            loads,
            stores,
            writes,
        }
    };
    let steps: Vec<_> = placements.iter().zip(stores).map(step).collect();
    let is_apart = |step: &Step| {
        let others = || steps.iter().filter(|&other| !std::ptr::eq(other, step));
        step.writes.iter().all(|write| others().all(|other| !other.uses(write)))
    };
    // A shader hands a step its neighbours before the step may have changed its own cell.
    let is_clear = |step: &Step| {
        let written =
            step.loads.iter().filter(|load| step.writes.iter().any(|it| it.field == load.0));
        written
            .flat_map(|load| &load.1)
            .all(|all| all.iter().all(|it| it.is_own() == all[0].is_own()))
    };
    steps.iter().all(|step| is_apart(step) && is_clear(step)).then_some(steps)
}
