//! A function for each piece of an item. A `Place` says which item, and a `Trip` which of its trips.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Code, InnerLoop, Panel, Pieces, Scalar, Stmt, Value, VarId, number, statements};

/// The call that gives a panel's value.
pub(super) fn fetched(panel: &Panel, place: &str, trip: &str) -> String {
    format!("fetch{}({place}, {trip})", number(panel.value))
}

/// Whether the item with this state comes to its loops.
pub(super) fn is_live(of: &Pieces, state: &str) -> String {
    if of.conditions.is_empty() { "true".to_owned() } else { format!("{state}.is_live") }
}

/// Prints the calls of `advance`. A driver inlines a thousand of them, and takes seconds over idle arguments.
#[derive(Clone, Copy)]
pub(super) struct Advance {
    takes_place: bool,
    takes_trip: bool,
}

impl Advance {
    pub fn of(of: &Pieces) -> Self {
        let mut used = Vec::from_iter(statements(&of.step).into_iter().flat_map(Stmt::uses));
        used.extend(of.step.lets().flat_map(|value| of.nest.op(value).operands()));
        let mut place = of.counters.iter().chain(of.fold.as_ref().map(|fold| &fold.turns.index));
        Self {
            takes_place: place.any(|counter| used.contains(counter)),
            takes_trip: of.loops.iter().any(|inner| used.contains(&inner.index)),
        }
    }

    /// Each of the `panels` has a comma before it.
    fn arguments(self, state: &str, [place, trip]: [&str; 2], panels: &str) -> String {
        let own = [(true, state), (self.takes_place, place), (self.takes_trip, trip)];
        own.iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join(", ") + panels
    }

    pub fn call(self, state: &str, place_and_trip: [&str; 2], panels: &str) -> String {
        format!("{state} = advance({});", self.arguments(state, place_and_trip, panels))
    }
}

impl Writer<'_> {
    pub(super) fn declare_pieces(&self, of: &Pieces, out: &mut Text) {
        self.declare_reductions(out);
        let turn = of.fold.iter().map(|_| "turn: i32".to_owned());
        let place: Vec<_> = self.offsets(": u32").into_iter().chain(turn).collect();
        let trip: Vec<_> = (0..of.loops.len()).map(|level| format!("at{level}: i32")).collect();
        let variables =
            of.variables.iter().map(|&id| (self.variable_name(id), of.nest.variables[id].ty));
        let values = of.values.iter().map(|&value| (self.value_name(value), self.kept(value)));
        let is_live = of.conditions.first().map(|_| ("is_live".to_owned(), Scalar::Bool));
        let fields: Vec<_> = variables.chain(values).chain(is_live).collect();
        let list = |field: &dyn Fn(&str, Scalar) -> String| -> String {
            fields.iter().map(|(name, ty)| field(name, register(*ty))).collect()
        };
        out.line(format!(
            "struct Place {{ {} }}\nstruct Trip {{ {} }}\nstruct State {{ {}}}",
            place.join(", "),
            trip.join(", "),
            list(&|name, ty| format!("{name}: {ty}, "))
        ));

        self.position.borrow_mut().clamps_indices = of.speculates;
        for (level, inner) in of.loops.iter().enumerate() {
            self.declare_range(&format!("range{level}"), of, inner, out);
        }
        for Panel { value, block, .. } in &of.panels {
            let (name, ty) = (number(*value), register(self.kept(*value)));
            self.open_piece(&format!("fetch{name}(place: Place, trip: Trip) -> {ty}"), of, out);
            self.trip_counters(of, out);
            self.position.borrow_mut().is_in_panel = true;
            self.block(block, None, out);
            self.position.borrow_mut().is_in_panel = false;
            out.line(format!("return {};\n}}", self.value_name(*value)));
        }

        let names = list(&|name, _| format!("{name}, "));
        self.open_piece("begin(place: Place) -> State", of, out);
        for &id in &of.variables {
            out.line(format!(
                "var {}: {};",
                self.variable_name(id),
                register(of.nest.variables[id].ty)
            ));
        }
        self.function_body(&of.begin, &of.variables, out);
        let holds =
            |&(value, truth): &(Value, bool)| format!(" & ({} == {truth})", self.whole(value));
        let is_live: String = of.conditions.iter().map(holds).collect();
        out.line(format!("let is_live = true{is_live};\nreturn State({names});\n}}"));

        let panels: String =
            of.panels.iter().map(|it| format!(", {}", self.parameter(it.value))).collect();
        let advance = Advance::of(of);
        let parameters = advance.arguments("state: State", ["place: Place", "trip: Trip"], &panels);
        out.line(format!("\nfn advance({parameters}) -> State {{"));
        if advance.takes_place {
            self.place_counters(of, out);
        }
        if advance.takes_trip {
            self.trip_counters(of, out);
        }
        out.line(list(&|name, _| format!("var {name} = state.{name};\n")));
        self.function_body(&of.step, &of.variables, out);
        out.line(format!("return State({names});\n}}"));

        let result = |&(variable, value): &(VarId, Value)| {
            format!("let {} = state.{};\n", self.value_name(value), self.variable_name(variable))
        };
        let results: String = of.results.iter().map(result).collect();
        match &of.fold {
            Some(fold) => self.declare_turn(of, fold, &results, out),
            None => {
                self.position.borrow_mut().clamps_indices = false;
                self.open_piece("end(state: State, place: Place)", of, out);
                out.line(results);
                self.function_body(&of.end, &[], out);
                out.line("}");
            }
        }
    }

    /// Starts a function that takes a `place`, with its counters.
    pub(super) fn open_piece(&self, head: &str, of: &Pieces, out: &mut Text) {
        out.line(format!("\nfn {head} {{"));
        self.place_counters(of, out);
    }

    fn place_counters(&self, of: &Pieces, out: &mut Text) {
        for (d, &counter) in of.counters.iter().enumerate() {
            out.line(format!("let offset{d} = place.offset{d};"));
            self.counter(d, counter, out);
        }
        of.fold.iter().for_each(|fold| self.inner_counter(&fold.turns, "place.turn", out));
    }

    fn trip_counters(&self, of: &Pieces, out: &mut Text) {
        for (level, inner) in of.loops.iter().enumerate() {
            self.inner_counter(inner, &format!("trip.at{level}"), out);
        }
    }

    fn inner_counter(&self, &InnerLoop { index, .. }: &InnerLoop, at: &str, out: &mut Text) {
        let counter = self.cast(at, Scalar::I32, self.kept(index));
        out.line(format!("let {} = {counter};", self.value_name(index)));
    }

    /// A function that gives the first index of an item's loop, and the one after its last.
    pub(super) fn declare_range(&self, name: &str, of: &Pieces, inner: &InnerLoop, out: &mut Text) {
        self.open_piece(&format!("{name}(place: Place) -> vec2<i32>"), of, out);
        self.block(&inner.bounds, None, out);
        let [start, end] =
            [inner.range.start, inner.range.end].map(|it| self.operand(it, Scalar::I32));
        out.line(format!("return vec2({start}, {end} + {});\n}}", u8::from(inner.range.inclusive)));
    }
}
