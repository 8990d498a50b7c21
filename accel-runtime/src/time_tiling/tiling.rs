//! Chooses how many launches one shader stands for, and what a workgroup takes.

use super::cycle::Cycle;
use super::dataflow::{Dataflow, Spot};
use super::geometry::Geometry;
use super::shader::{Capacity, Role};

/// By rank. Beyond these, the margins cost more than the memory traffic that is saved.
const MOST_STEPS: [usize; 3] = [16, 12, 6];
/// With those at edges.
const MOST_LAUNCHES: usize = 24;
/// The rows and columns of threads, and of each thread's cells, by rank.
const SHAPES: [&[[Spot; 2]]; 3] = [
    &[[[1, 256], [1, 1]]],
    &[[[1, 256], [1, 1]], [[1, 128], [1, 2]]],
    &[[[16, 32], [2, 1]], [[16, 16], [2, 2]], [[16, 16], [1, 1]]],
];
/// The rounds that are written out, which spares moving most values from register to register.
pub(super) const UNROLLED: i64 = 2;
/// The words that a workgroup may keep from round to round.
const MOST_WORDS: i64 = 24 << 10;
/// A thread that keeps more leaves room for fewer others.
const FREE_WORDS: f32 = 32.0;
/// Moving so many bytes takes as long as using a word of a neighbour, and as passing one to or from another thread.
const BYTES_A_NEIGHBOUR: f32 = 0.2;
const BYTES_AN_EXCHANGE: f32 = 0.6;
/// A tile's results begin at a multiple of this many columns, so that stores fill whole sectors.
const ALIGNMENT: i64 = 8;
/// Enough to keep a large GPU busy to the end.
const THREADS_WANTED: i64 = 1 << 19;
const MOST_WORKGROUPS: i64 = 65535;

pub(super) struct Tiling {
    pub(super) cycle: Cycle,
    pub(super) geometry: Geometry,
    pub(super) flow: Dataflow,
    /// The rows and columns of threads.
    pub(super) lanes: Spot,
    /// The rows and columns of a tile's results.
    pub(super) useful: Spot,
}

impl Tiling {
    /// `None` unless the cycle is a time loop over a stencil, and two launches or more fit.
    pub fn of(cycle: Cycle, capacity: Capacity) -> Option<Self> {
        let (geometry, period) = (Geometry::of(&cycle)?, cycle.sweeps.len());
        let whole = geometry.steps.iter().filter(|step| !geometry.is_at_an_edge(step)).count();
        let turns = (MOST_STEPS[geometry.rank - 1] / whole.max(1)).max(1);
        let most = capacity.launches.min(turns * period).min(MOST_LAUNCHES);
        let (flow, lanes) = (Dataflow::new(&cycle, &geometry, 0, [1, 1]), [1, 1]);
        let mut tiling = Self { cycle, geometry, flow, lanes, useful: [0, 0] };
        let mut costs = Vec::new();
        for launches in (2..=most).filter(|launches| launches % period == 0) {
            for &shape in SHAPES[tiling.geometry.rank - 1] {
                tiling.reshape(launches, shape);
                costs.extend(tiling.fits(capacity).then(|| (tiling.cost(), launches, shape)));
            }
        }
        let (_, launches, shape) = costs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        tiling.reshape(launches, shape);
        Some(tiling)
    }

    fn reshape(&mut self, launches: usize, [lanes, items]: [Spot; 2]) {
        self.flow = Dataflow::new(&self.cycle, &self.geometry, launches, items);
        let [rows, columns] = [0, 1].map(|side| {
            lanes[side] * items[side] - self.flow.margins(side + 1).iter().sum::<i64>()
        });
        (self.lanes, self.useful) = (lanes, [rows, columns / ALIGNMENT * ALIGNMENT]);
    }

    pub(super) fn threads(&self) -> i64 {
        self.lanes[0] * self.lanes[1]
    }

    /// How far the numbers of two threads may differ, of which one reads the other's cell.
    pub(super) fn padding(&self, version: usize) -> i64 {
        let spots = self.flow.versions[version].ages.keys();
        spots.map(|&spot| self.lane_of(spot).abs()).max().unwrap_or(0)
    }

    /// The number of the thread that has a cell, less that of the one that reads it.
    pub(super) fn lane_of(&self, spot: Spot) -> i64 {
        let ([rows, columns], _) = self.flow.owner(spot);
        rows * self.lanes[1] + columns
    }

    fn words(&self, version: usize) -> i64 {
        self.geometry.fields[self.flow.versions[version].field].element.size().div_ceil(4) as i64
    }

    /// The words that a thread keeps from round to round.
    fn registers(&self) -> i64 {
        let kept =
            |version| self.flow.lines(version).map(|(_, first, last)| last - first).sum::<i64>();
        (0..self.flow.versions.len()).map(|version| self.words(version) * kept(version)).sum()
    }

    fn fits(&self, capacity: Capacity) -> bool {
        let shared = (0..self.flow.versions.len()).map(|version| {
            let array = 4 * self.words(version) * (self.threads() + 2 * self.padding(version));
            self.flow.sent(version).len() as i64 * ((array + 15) / 16 * 16)
        });
        self.useful.iter().all(|&side| side > 0)
            && self.threads() <= capacity.threads.into()
            && shared.sum::<i64>() <= capacity.workgroup_memory.into()
            && self.registers() <= MOST_WORDS / self.threads()
            && self.workgroups() <= MOST_WORKGROUPS
    }

    /// For one launch, in bytes moved.
    fn cost(&self) -> f32 {
        let Self { flow, geometry, .. } = self;
        let moved = geometry.fields.iter().map(|field| match field.role {
            Role::Carried => 2 * field.element.size(),
            Role::Constant => field.element.size(),
            Role::Remote | Role::Transient | Role::Resident => 0,
        });
        let reads = flow.stages.iter().flat_map(|stage| &stage.reads);
        let neighbours: i64 = reads.map(|&(version, _)| self.words(version)).sum();
        let exchanges = (0..flow.versions.len()).map(|version| {
            let received = flow.lines(version).filter(|line| !flow.is_own(line.0)).count();
            self.words(version) * (received + flow.sent(version).len()) as i64
        });
        let cell = moved.sum::<usize>() as f32 + BYTES_A_NEIGHBOUR * neighbours as f32;
        let thread =
            cell * flow.spots().count() as f32 + BYTES_AN_EXCHANGE * exchanges.sum::<i64>() as f32;
        let crowding = (self.registers() as f32 / FREE_WORDS).max(1.0);
        thread * crowding * (self.workgroups() * self.rounds() * self.threads()) as f32
            / flow.launches as f32
    }

    /// The planes, rows and columns of tiles. With one dimension, a workgroup walks from tile to tile.
    pub(super) fn tiles(&self) -> [i64; 3] {
        let count = |axis: usize| (self.geometry.grid.extent(axis) - 1) / self.useful[axis - 1] + 1;
        match self.geometry.rank {
            1 => [count(2), 1, 1],
            _ => [self.geometry.grid.extent(0), count(1), count(2)],
        }
    }

    /// The rounds that a workgroup makes beyond one for each of its planes.
    fn run_up(&self) -> i64 {
        self.flow.margins(0)[0] + self.flow.lag()
    }

    /// The planes of a workgroup.
    pub(super) fn depth(&self) -> i64 {
        let [planes, rows, columns] = self.tiles();
        let deepest = planes * rows * columns * self.threads() / THREADS_WANTED;
        let depth = deepest.max(self.run_up() / 2).clamp(1, planes);
        // The same number of workgroups, all about as deep.
        (planes - 1) / ((planes - 1) / depth + 1) + 1
    }

    pub(super) fn rounds(&self) -> i64 {
        self.depth() + self.run_up()
    }

    pub(super) fn workgroups(&self) -> i64 {
        let [planes, rows, columns] = self.tiles();
        ((planes - 1) / self.depth() + 1) * rows * columns
    }
}
