//! Cuts a loop into runs of iterations, each for a task on rayon or for a workgroup on the GPU.

use super::program::{Place, Planner};
use crate::ir::{Binary, Compare, Copier, InputId, Nest, Value};
use crate::schedule::levels::Levels;
use crate::schedule::{Task, Team};

/// Keeps the arithmetic on tiles from wrapping, and a tile's length in 32 bits.
const MOST_ITERATIONS: i128 = 1 << 39;
/// Tiles are multiples of these: whole rounds of a workgroup, or less where each iteration is long.
const LIGHT_UNIT: i128 = super::span_of(4096);
const HEAVY_UNIT: i128 = super::span_of(512);

#[derive(Clone, Copy)]
pub struct Tiles {
    pub iterations: InputId,
    pub length: InputId,
    pub count: InputId,
}

impl Planner<'_> {
    /// About as many tiles as `wanted` says, given the number of iterations, and no more.
    pub(super) fn tiles(
        &mut self,
        nest: &Nest,
        wanted: impl FnOnce(&mut Copier, Value) -> Value,
    ) -> Tiles {
        let [iterations, length, count] = self.sizes(nest, ["iterations", "tile", "tiles"], |ir| {
            let iterations = trips(ir, nest);
            let unit =
                if Team::is_light(&nest.outermost().0.body) { LIGHT_UNIT } else { HEAVY_UNIT };
            let (wanted, round) = (wanted(ir, iterations), ir.size(unit));
            let share = ir.quotient_up(iterations, wanted);
            let rounds = ir.quotient_up(share, round);
            let rounds = ir.with(Binary::Max, rounds, 1);
            let length = ir.binary(Binary::Mul, rounds, round);
            [iterations, length, ir.quotient_up(iterations, length)]
        });
        Tiles { iterations, length, count }
    }

    /// Runs a nest that [`Tiles::each`] has made.
    pub(super) fn run_team(&mut self, nest: Nest, levels: Levels, team: Team) -> Option<()> {
        let mut stage = self.stage(nest, levels)?;
        if let Task::Scan(running) = &team.task {
            for variant in [&mut stage.proved].into_iter().chain(&mut stage.checked) {
                let shared = Nest { body: variant.body.clone(), ..stage.nest.clone() };
                let variables: Vec<_> = running.iter().map(|found| found.variable).collect();
                variant.summary =
                    super::scan::summary(&shared, shared.counted_loop(team.label), &variables)?;
            }
        }
        stage.teams = vec![team];
        self.run(stage, Place::Target);
        Some(())
    }
}

/// The number of iterations of the outermost loop, which is small enough to compute with.
pub fn trips(ir: &mut Copier, nest: &Nest) -> Value {
    let (trips, limit) = (ir.trips(nest.outermost().0.range), ir.size(MOST_ITERATIONS));
    ir.doubt_unless(Compare::Less, trips, limit);
    trips
}

impl Tiles {
    /// The prelude of `nest`, then a loop over the tiles. `body` gets a tile's number and ordinals.
    pub fn each(
        self,
        ir: &mut Copier,
        nest: &Nest,
        body: impl FnOnce(&mut Copier, Value, [Value; 2]),
    ) {
        ir.copy(nest.outermost().1);
        let all = [ir.size(0), ir.input(self.count)];
        ir.each(all, |ir, tile| {
            let ordinals = span(ir, tile, self.length, self.iterations);
            body(ir, tile, ordinals);
        });
    }
}

/// The ordinals in a tile of this length, of so many in all.
pub fn span(ir: &mut Copier, tile: Value, length: InputId, total: InputId) -> [Value; 2] {
    let (length, total) = (ir.input(length), ir.input(total));
    let start = ir.binary(Binary::Mul, tile, length);
    let end = ir.binary(Binary::Add, start, length);
    [start, ir.binary(Binary::Min, end, total)]
}
