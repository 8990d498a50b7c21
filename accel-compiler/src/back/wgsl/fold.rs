//! A loop around a contraction's own, whose turns lie across the tile.
//!
//! The workgroup runs a tile of turns for all its rows, and hands their results over in its memory. Then one
//! thread for each row goes through them in order, so any fold gives what the loop as written does.
//! `parts` has what is added where several workgroups share the turns.

use super::contraction::Staged;
use super::scalars::{load_shared, register, shared, store_shared};
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Fold, Pieces, Stmt};

impl Writer<'_> {
    fn turn<'a>(&self, of: &'a Pieces) -> &'a [Stmt] {
        of.fold_parts().filter(|_| self.mapping.has_parts()).map_or(&of.end, |parts| &parts.end)
    }

    /// Declares `finish` and `end`. `results` takes them out of the state.
    pub(super) fn declare_turn(&self, of: &Pieces, fold: &Fold, results: &str, out: &mut Text) {
        let names: Vec<_> = fold.handed.iter().map(|&value| self.value_name(value)).collect();
        let fields: Vec<_> = fold.handed.iter().map(|&value| self.parameter(value)).collect();
        out.line(format!("struct Handed {{ {} }}", fields.join(", ")));
        self.open_piece("finish(state: State, place: Place) -> Handed", of, out);
        out.line(results);
        self.function_body(&fold.finish, &[], out);
        out.line(format!("return Handed({});\n}}", names.join(", ")));

        self.position.borrow_mut().clamps_indices = false;
        self.open_piece("end(handed: Handed, place: Place)", of, out);
        names.iter().for_each(|name| out.line(format!("let {name} = handed.{name};")));
        self.body_in_fold(fold, self.turn(of), out);
        out.line("}");
    }

    /// For a piece after `open`, with which it shares its variables.
    fn body_in_fold(&self, fold: &Fold, body: &[Stmt], out: &mut Text) {
        for name in fold.values.iter().map(|&value| self.value_name(value)) {
            out.line(format!("let {name} = kept_{name};"));
        }
        self.bare_function_body(body, out);
    }
}

impl Staged<'_> {
    /// Of the results that are handed over at a time, how far apart those of two turns lie. It is odd,
    /// so that they fall in different banks.
    fn turn_pitch(&self) -> u32 {
        self.tiling.sides[1] + 1
    }

    pub(super) fn declare_fold(&self, fold: &Fold, out: &mut Text) {
        let (writer, of) = (self.writer, self.of);
        writer.declare_privates(
            "var<private>",
            &[&fold.open[..], writer.turn(of), &fold.close].concat(),
            &[],
            out,
        );
        for &value in &fold.handed {
            let (name, ty) = (writer.value_name(value), shared(writer.kept(value)));
            let length = self.lanes(0) * self.turn_pitch();
            out.line(format!("var<workgroup> handed_{name}: array<{ty}, {length}>;"));
        }
        let mut kept = String::new();
        for &value in &fold.values {
            let name = writer.value_name(value);
            out.line(format!("var<private> kept_{name}: {};", register(writer.kept(value))));
            kept += &format!("kept_{name} = {name};\n");
        }
        writer.declare_range("turns", of, &fold.turns, out);
        writer.open_piece("open(place: Place)", of, out);
        writer.bare_function_body(&fold.open, out);
        out.line(kept + "}");
        writer.open_piece("close(place: Place)", of, out);
        writer.body_in_fold(fold, &fold.close, out);
        out.line("}");
    }

    /// `tile` prints the trips of one tile of turns.
    pub(super) fn run_fold(&self, fold: &Fold, tile: impl FnOnce(&mut Text), out: &mut Text) {
        let ([width, height], [lanes, rows], pitch) =
            (self.tiling.sides, [0, 1].map(|side| self.lanes(side)), self.turn_pitch());
        out.line(format!(
            "size.x = u32(turns(batch).y - turns(batch).x);
            corner.x = 0u;
            let has_row = lane < {height}u && corner.y + lane < size.y;
            let own = down(lane);
            if has_row {{ open(own); }}"
        ));
        let parts = fold.parts.as_ref().filter(|_| self.tiling.has_parts);
        parts.iter().for_each(|parts| self.begin_fold_part(parts, out));
        let (stop, folds) = if parts.is_some() { ("stop", "folds") } else { ("size.x", "has_row") };
        out.line(format!("for (; corner.x < {stop}; corner.x += {width}u) {{"));
        tile(out);
        let results = fold
            .handed
            .iter()
            .map(|&value| (self.writer.value_name(value), self.writer.kept(value)));
        for column in 0..self.tiling.items[0] {
            for row in 0..self.tiling.items[1] {
                out.line(format!("let made{row}_{column} = finish(state{row}_{column}, meet(column{column}, row{row}));"));
            }
            out.line("workgroupBarrier();");
            for (row, (name, ty)) in
                (0..self.tiling.items[1]).flat_map(|row| results.clone().map(move |it| (row, it)))
            {
                let slot =
                    format!("handed_{name}[thread.x * {pitch}u + thread.y + {}u]", row * rows);
                out.line(store_shared(&slot, &format!("made{row}_{column}.{name}"), ty));
            }
            let first = column * lanes;
            out.line(format!(
                "workgroupBarrier();
                if {folds} {{
                for (var x = 0u; x < {lanes}u && corner.x + {first}u + x < size.x; x += 1u) {{
                var handed: Handed;"
            ));
            for (name, ty) in results.clone() {
                let slot = format!("handed_{name}[x * {pitch}u + lane]");
                out.line(format!("handed.{name} = {};", load_shared(&slot, ty)));
            }
            out.line(format!("end(handed, meet(across({first}u + x), own));"));
            if let Some(is_taken) = parts.and_then(|parts| parts.is_taken) {
                out.line(format!(
                    "if {0} {{\nwinner = corner.x + {first}u + x + 1u;\nwon = handed;\n{0} = false;\n}}",
                    self.writer.variable_name(is_taken)
                ));
            }
            out.line("}\n}");
        }
        out.line(match parts {
            Some(_) => "}\nif has_row {\nif params.stage == 0u { hand_on(part, item); } else { close(own); }\n}",
            None => "}\nif has_row { close(own); }",
        });
    }
}
