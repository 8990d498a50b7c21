//! The versions of each field over some steps, and the registers in which a thread keeps them.
//!
//! Each round of a workgroup's loop loads one plane, and each step makes the plane that lies its *lag* behind
//! that. A thread has the same few cells of every plane, and keeps each version of them for as many rounds as
//! a later step needs. A cell of another thread comes through workgroup memory, which takes one round.

use std::collections::{BTreeMap, BTreeSet};

use super::affine::{AXES, Point};
use super::cycle::Cycle;
use super::geometry::{Geometry, Write};

/// A row and a column, counted from a thread's first cell.
pub(super) type Spot = [i64; 2];

pub(super) struct Version {
    pub field: usize,
    pub lag: i64,
    /// The cells at the low and at the high end of a tile's axes, in which it is wrong.
    margins: [Point; 2],
    /// For each cell that is used, the most rounds that it has been kept by then.
    pub ages: BTreeMap<Spot, i64>,
    /// The fewest rounds after which a cell of another thread is used.
    pub arrival: Option<i64>,
}

/// One step of one launch.
pub(super) struct Stage {
    pub launch: usize,
    pub step: usize,
    pub lag: i64,
    /// The version that it reads of each field, and each neighbour.
    pub reads: BTreeSet<(usize, Point)>,
    pub writes: Vec<usize>,
}

pub(super) struct Dataflow {
    pub launches: usize,
    /// The rows and columns of a thread.
    pub items: Spot,
    /// The first are those that are loaded, one for each field.
    pub versions: Vec<Version>,
    pub stages: Vec<Stage>,
    /// The last version of each field that is written.
    pub results: Vec<usize>,
}

impl Dataflow {
    pub fn new(cycle: &Cycle, geometry: &Geometry, launches: usize, items: Spot) -> Self {
        let version = |field, lag, margins| Version {
            field,
            lag,
            margins,
            ages: BTreeMap::new(),
            arrival: None,
        };
        let fields = geometry.fields.len();
        let versions = (0..fields).map(|field| version(field, 0, [[0; AXES]; 2])).collect();
        let mut flow = Self { launches, items, versions, stages: Vec::new(), results: Vec::new() };
        let mut current: Vec<_> = (0..fields).collect();
        let steps = |launch| {
            let all = geometry.steps.iter().enumerate();
            all.filter(move |(_, step)| step.sweep == launch % cycle.sweeps.len())
                .map(move |it| (launch, it))
        };
        for (launch, (number, step)) in (0..launches).flat_map(steps) {
            let loads = step.readings().map(|(field, it)| (field, it.neighbour));
            // A cell that it does not write stays as it was.
            let kept = step.writes.iter().map(|write| (write.field, [0; AXES]));
            let reads: BTreeSet<_> =
                loads.chain(kept).map(|(field, at)| (current[field], at)).collect();
            let (mut lag, mut margins) = (0, [[0; AXES]; 2]);
            for &(read, at) in &reads {
                // A load gets a round too, in which it is under way.
                let (from, wait) = (&flow.versions[read], read < fields || at[1..] != [0, 0]);
                lag = lag.max(from.lag + at[0] + i64::from(wait));
                for axis in 0..AXES {
                    margins[0][axis] = margins[0][axis].max(from.margins[0][axis] - at[axis]);
                    margins[1][axis] = margins[1][axis].max(from.margins[1][axis] + at[axis]);
                }
            }
            reads.iter().for_each(|&(read, at)| flow.keep(read, at, lag));
            let writes = step.writes.iter().map(|&Write { field, .. }| {
                current[field] = flow.versions.len();
                flow.versions.push(version(field, lag, margins));
                current[field]
            });
            let writes = writes.collect();
            flow.stages.push(Stage { launch, step: number, lag, reads, writes });
        }
        let is_written = |&field: &usize| geometry.fields[field].role.is_written();
        flow.results = (0..fields).filter(is_written).map(|field| current[field]).collect();
        for number in 0..flow.versions.len() {
            // What is sent to other threads is kept until the round before they need it.
            let (spots, version) = (flow.spots(), &mut flow.versions[number]);
            let sent = version.arrival.map_or(0, |arrival| arrival - 1);
            for spot in
                spots.filter(|_| number >= fields || !version.ages.is_empty()).collect::<Vec<_>>()
            {
                version.ages.entry(spot).and_modify(|age| *age = sent.max(*age)).or_insert(sent);
            }
        }
        flow
    }

    fn keep(&mut self, version: usize, at: Point, lag: i64) {
        for [row, column] in self.spots() {
            let spot = [row + at[1], column + at[2]];
            let (is_own, version) = (self.is_own(spot), &mut self.versions[version]);
            let age = lag - at[0] - version.lag;
            version.ages.entry(spot).and_modify(|most| *most = age.max(*most)).or_insert(age);
            if !is_own {
                version.arrival = Some(version.arrival.map_or(age, |least| least.min(age)));
            }
        }
    }

    /// A thread's own.
    pub fn spots(&self) -> impl Iterator<Item = Spot> + use<> {
        let [rows, columns] = self.items;
        (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
    }

    pub fn is_own(&self, spot: Spot) -> bool {
        self.owner(spot).0 == [0, 0]
    }

    /// How many rows and columns of threads away a cell lies, and which of that thread's it is.
    pub fn owner(&self, [row, column]: Spot) -> (Spot, Spot) {
        let [rows, columns] = self.items;
        (
            [row.div_euclid(rows), column.div_euclid(columns)],
            [row.rem_euclid(rows), column.rem_euclid(columns)],
        )
    }

    /// Each cell of a version that has registers, with the first and the last age in them.
    pub fn lines(&self, version: usize) -> impl Iterator<Item = (Spot, i64, i64)> {
        let Version { ages, arrival, .. } = &self.versions[version];
        ages.iter().map(move |(&spot, &last)| {
            (spot, arrival.filter(|_| !self.is_own(spot)).unwrap_or(0), last)
        })
    }

    /// The cells of a version that a thread sends to others.
    pub fn sent(&self, version: usize) -> BTreeSet<Spot> {
        let spots = self.versions[version].ages.keys().filter(|&&spot| !self.is_own(spot));
        spots.map(|&spot| self.owner(spot).1).collect()
    }

    /// The cells at the low and at the high end of an axis, in which some result is wrong.
    pub fn margins(&self, axis: usize) -> [i64; 2] {
        let of =
            |end: usize| self.results.iter().map(move |&it| self.versions[it].margins[end][axis]);
        [0, 1].map(|end| of(end).max().unwrap_or(0))
    }

    /// The rounds after which all results of a plane have been made.
    pub fn lag(&self) -> i64 {
        self.results.iter().map(|&version| self.versions[version].lag).max().unwrap_or(0)
    }
}
