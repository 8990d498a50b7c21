//! A kernel's launch formulas, as straight-line Rust over the runtime's intervals.

use super::{array_position, type_name};
use crate::back::Text;
use crate::ir::{Binary, Compare, Formula, Kernel, Node, Relation, number};
use std::collections::BTreeSet;

pub fn prove(kernel: &Kernel, out: &mut Text) {
    let (launch, nest) = (&kernel.launch, &kernel.nest);
    let mut pending: Vec<_> = kernel.launch.extents.iter().flat_map(|d| [d.start, d.end]).collect();
    pending.extend(launch.required.iter().map(|condition| condition.formula));
    pending
        .extend(launch.assumed.iter().chain(launch.overwritten.iter().map(|(_, formula)| formula)));
    pending.extend(
        launch.footprints.iter().flat_map(|found| found.written.into_iter().chain([found.touched])),
    );
    pending.extend(&launch.regular);
    let mut needed = BTreeSet::new();
    while let Some(formula) = pending.pop() {
        if needed.insert(formula) {
            pending.extend(launch.formulas.nodes[formula].operands());
        }
    }

    out.line("fn __prove(__scalars: &[u64], __launch: &mut __rt::Launch) {");
    for formula in needed {
        out.line(format!("let {} = {};", name(formula), text(&launch.formulas.nodes[formula])));
    }
    for d in &launch.extents {
        out.line(format!(
            "__launch.dimension({}, {}, {});",
            name(d.start),
            name(d.end),
            d.inclusive
        ));
    }
    for condition in &launch.required {
        let refusal = condition.failure();
        out.line(format!("__launch.require({}, {refusal:?});", name(condition.formula)));
    }
    for &formula in &launch.assumed {
        out.line(format!("__launch.assume({});", name(formula)));
    }
    for &formula in &launch.regular {
        out.line(format!("__launch.is_regular_if({});", name(formula)));
    }
    // The runtime goes by position, and an array whose loads were folded away has no footprint.
    for array in nest.host_arrays() {
        let found = launch.footprints.iter().find(|found| found.array == array);
        let [touched, written] = [found.map(|f| f.touched), found.and_then(|f| f.written)]
            .map(|part| part.map_or("__rt::Interval::EMPTY".to_owned(), name));
        out.line(format!("__launch.touches({touched}, {written});"));
    }
    for &(array, formula) in &launch.overwritten {
        out.line(format!(
            "__launch.overwrites({}, {});",
            array_position(nest, array),
            name(formula)
        ));
    }
    out.line("}");
}

fn name(formula: Formula) -> String {
    format!("__f{}", number(formula))
}

fn text(node: &Node) -> String {
    let (function, extra) = match *node {
        Node::Exact(value) => ("exact".into(), Some(value.to_string())),
        Node::Any(ty) => ("of".into(), Some(type_name(ty))),
        Node::Input(input, ty) => {
            ("from_bits".into(), Some(format!("__scalars[{}], {}", number(input), type_name(ty))))
        }
        Node::Hull(..) => ("hull".into(), None),
        Node::Peak(_) => ("peak".into(), None),
        Node::Block(all) => return format!("__launch.in_block({})", name(all)),
        Node::Binary(op @ (Binary::Min | Binary::Max), ..) => (operator(op).into(), None),
        Node::Binary(op, .., ty) => (operator(op).into(), Some(type_name(ty))),
        Node::Overflows(op, .., ty) => (format!("{}_overflows", operator(op)), Some(type_name(ty))),
        Node::Negated(_, ty) => ("negated".into(), Some(type_name(ty))),
        Node::Inverted(_, ty) => ("inverted".into(), Some(type_name(ty))),
        Node::Cast(_, ty) => ("cast".into(), Some(type_name(ty))),
        Node::Fits(_, ty) => ("fits".into(), Some(type_name(ty))),
        Node::Compare(Compare::Less, ..) => ("less".into(), None),
        Node::Compare(Compare::LessEqual, ..) => ("less_equal".into(), None),
        Node::Compare(Compare::Equal, ..) => ("equal".into(), None),
        Node::Select(..) => ("select".into(), None),
        Node::Where(_, relation, _) => (restriction(relation).into(), None),
        Node::When(..) => ("when".into(), None),
        Node::Between(.., inclusive) => ("index".into(), Some(inclusive.to_string())),
        Node::Disjoint(first, second, ref terms) => {
            let terms = terms.iter().map(|term| {
                let [first, second, range] = [term.first, term.second, term.range].map(name);
                format!("__rt::Term {{ first: {first}, second: {second}, range: {range}, role: __rt::Role::{:?} }}, ", term.role)
            });
            return format!(
                "__rt::disjoint({}, {}, &[{}])",
                name(first),
                name(second),
                terms.collect::<String>()
            );
        }
        Node::Covers { indices, base, ref terms } => {
            let terms = terms
                .iter()
                .map(|&(factor, range)| format!("({}, {}), ", name(factor), name(range)));
            return format!(
                "__rt::covers({}, {}, &[{}])",
                name(indices),
                name(base),
                terms.collect::<String>()
            );
        }
    };
    let arguments: Vec<_> = node.operands().into_iter().map(name).chain(extra).collect();
    format!("__rt::Interval::{function}({})", arguments.join(", "))
}

fn operator(op: Binary) -> &'static str {
    match op {
        Binary::Add => "plus",
        Binary::Sub => "minus",
        Binary::Mul => "times",
        Binary::Div => "quotient",
        Binary::Rem => "remainder",
        Binary::Shl => "shifted_left",
        Binary::Shr => "shifted_right",
        Binary::And => "and",
        Binary::Or => "or",
        Binary::Xor => "xor",
        Binary::Min => "least",
        Binary::Max => "greatest",
    }
}

fn restriction(relation: Relation) -> &'static str {
    match relation {
        Relation::Less => "if_less",
        Relation::LessEqual => "if_less_equal",
        Relation::Greater => "if_greater",
        Relation::GreaterEqual => "if_greater_equal",
        Relation::Equal => "if_equal",
        Relation::NotEqual => "if_not_equal",
    }
}
