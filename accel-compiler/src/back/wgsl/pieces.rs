//! A function for each piece of an item. A `Place` says which item, and a `Trip` which of its trips.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{InnerLoop, Panel, Pieces, Scalar, Value, number};

/// The call that gives a panel's value.
pub(super) fn fetched(panel: &Panel, place: &str, trip: &str) -> String {
    format!("fetch{}({place}, {trip})", number(panel.value))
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
        let fields: Vec<_> = variables.chain(values).collect();
        let list = |field: &dyn Fn(&str, Scalar) -> String| -> String {
            fields.iter().map(|(name, ty)| field(name, register(*ty))).collect()
        };
        out.line(format!(
            "struct Place {{ {} }}\nstruct Trip {{ {} }}\nstruct State {{ {}is_live: bool }}",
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
            self.block(block, None, out);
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
        out.line(format!("return State({names}true{is_live});\n}}"));

        let panels: String =
            of.panels.iter().map(|it| format!(", {}", self.parameter(it.value))).collect();
        self.open_piece(
            &format!("advance(state: State, place: Place, trip: Trip{panels}) -> State"),
            of,
            out,
        );
        self.trip_counters(of, out);
        out.line(list(&|name, _| format!("var {name} = state.{name};\n")));
        self.function_body(&of.step, &of.variables, out);
        out.line(format!("return State({names}true);\n}}"));
        self.position.borrow_mut().clamps_indices = false;

        self.open_piece("end(state: State, place: Place)", of, out);
        for &(variable, value) in &of.results {
            out.line(format!(
                "let {} = state.{};",
                self.value_name(value),
                self.variable_name(variable)
            ));
        }
        match &of.fold {
            Some(fold) => self.body_in_fold(fold, &of.end, out),
            None => self.function_body(&of.end, &[], out),
        }
        out.line("}");
    }

    /// Starts a function that takes a `place`, with its counters.
    pub(super) fn open_piece(&self, head: &str, of: &Pieces, out: &mut Text) {
        out.line(format!("\nfn {head} {{"));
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
