//! A kernel's launch formulas, as the table that the runtime interprets.

use super::tables::{array_position, list};
use crate::ir::{Code, Formula, Formulas, IdSet, Kernel, Node, Segmented, Sharing, number};
use la_arena::ArenaMap;

/// An expression of the runtime's `Proof`.
pub fn describe(kernel: &Kernel) -> String {
    let (launch, nest) = (&kernel.launch, &kernel.nest);
    let mut pending: Vec<_> = launch.extents.iter().flat_map(|d| [d.start, d.end]).collect();
    pending.extend(launch.required.iter().map(|condition| condition.formula));
    pending.extend(launch.assumed.iter().chain(&launch.regular).chain(&launch.wide));
    pending.extend(launch.overwritten.iter().map(|(_, formula)| formula));
    pending.extend(launch.footprints.iter().flat_map(|f| f.written.into_iter().chain([f.touched])));
    for Sharing { conditions, lengths, .. } in
        kernel.schedule.segmented.iter().map(|form| &form.sharing)
    {
        pending.extend(conditions.iter().chain(lengths.iter().flatten().flatten()));
    }
    let parts = kernel.schedule.contraction.as_ref().and_then(|of| of.fold_parts());
    pending.extend(parts.iter().flat_map(|parts| parts.lengths));
    let (nodes, positions) = table(&launch.formulas, pending);
    let at = |formula: Formula| positions[formula];

    let extents = launch.extents.iter().map(|d| (at(d.start), at(d.end), d.inclusive));
    let required = launch.required.iter().map(|own| (at(own.formula), own.failure()));
    let [assumed, regular, wide] =
        [&launch.assumed, &launch.regular, &launch.wide].map(|all| all.iter().map(|&f| at(f)));
    // The runtime goes by position, and an array whose loads were folded away has no footprint.
    let footprints = nest.host_arrays().map(|array| {
        let found = launch.footprints.iter().find(|found| found.array == array);
        found.map_or((0, 0), |found| (at(found.touched), found.written.map_or(0, at)))
    });
    let overwritten =
        launch.overwritten.iter().map(|&(array, f)| (array_position(nest, array), at(f)));
    format!(
        "__rt::Proof {{ nodes: {}, extents: &{:?}, required: &{:?}, assumed: &{:?}, regular: &{:?}, wide: &{:?}, footprints: &{:?}, overwritten: &{:?}, segments: ::core::option::Option::{}, fold: ::core::option::Option::{:?} }}",
        nodes,
        Vec::from_iter(extents),
        Vec::from_iter(required),
        Vec::from_iter(assumed),
        Vec::from_iter(regular),
        Vec::from_iter(wide),
        Vec::from_iter(footprints),
        Vec::from_iter(overwritten),
        kernel.schedule.segmented.as_ref().map_or("None".to_owned(), |form| segments(form, &at)),
        parts.map(|parts| parts.lengths.map(at)),
    )
}

fn segments(form: &Segmented, at: &dyn Fn(Formula) -> u32) -> String {
    let Sharing {
        layout,
        need,
        conditions,
        lengths,
        is_ragged,
        gathers_rows,
        items,
        least_width,
        least_length,
        stages,
        ..
    } = &form.sharing;
    let axes = |all: &Vec<[Formula; 2]>| {
        format!("&{:?}", Vec::from_iter(all.iter().map(|&[start, end]| (at(start), at(end)))))
    };
    format!(
        "Some(&__rt::Segments {{ layout: __rt::Layout::{layout:?}, need: __rt::Need::{need:?}, conditions: &{:?}, \
         lengths: {}, is_ragged: {is_ragged}, gathers_rows: {gathers_rows}, items: {items}, least_width: {least_width}, \
         least_length: {least_length}, keeps_rows: {}, scans: {}, stages: ::core::option::Option::{stages:?}, words: {} }})",
        Vec::from_iter(conditions.iter().map(|&condition| at(condition))),
        list(lengths.iter().map(axes)),
        !form.kept_rows.is_empty() || form.loops().any(|each| each.body.has_loop()),
        form.loops().any(|each| each.scan.is_some()),
        form.words(),
    )
}

/// The nodes that these formulas need, and the position of each.
pub(super) fn table(
    formulas: &Formulas,
    mut pending: Vec<Formula>,
) -> (String, ArenaMap<Formula, u32>) {
    let mut needed = IdSet::default();
    while let Some(formula) = pending.pop() {
        if needed.insert(formula) {
            pending.extend(formulas.nodes[formula].operands());
        }
    }
    // Position 0 has the empty interval.
    let positions: ArenaMap<_, _> = needed.iter().zip(1..).collect();
    let at = |formula: Formula| positions[formula];
    let nodes = Vec::from_iter(needed.iter().map(|it| node(&formulas.nodes[it], &at))).join(" ");
    let nodes = format!("__rt::Nodes::new(\"Empty {nodes}\")");
    (format!("{{ static __NODES: __rt::Nodes = {nodes}; &__NODES }}"), positions)
}

/// As the words that the runtime's `Nodes` reads.
fn node(node: &Node, at: &dyn Fn(Formula) -> u32) -> String {
    match *node {
        Node::Exact(value) => format!("Exact {value}"),
        Node::Any(ty) => format!("Any {ty:?}"),
        Node::Input(input, ty) => format!("Input {} {ty:?}", number(input)),
        Node::Hull(a, b) => format!("Hull {} {}", at(a), at(b)),
        Node::Block(all) => format!("Block {}", at(all)),
        Node::Peak(a) => format!("Peak {}", at(a)),
        Node::Binary(op, a, b, ty) => format!("Binary {op:?} {} {} {ty:?}", at(a), at(b)),
        Node::Overflows(op, a, b, ty) => format!("Overflows {op:?} {} {} {ty:?}", at(a), at(b)),
        Node::Negated(a, ty) => format!("Negated {} {ty:?}", at(a)),
        Node::Inverted(a, ty) => format!("Inverted {} {ty:?}", at(a)),
        Node::Cast(a, ty) => format!("Cast {} {ty:?}", at(a)),
        Node::Converted(a, from, to) => format!("Converted {} {from:?} {to:?}", at(a)),
        Node::Rank(a, ty) => format!("Rank {} {ty:?}", at(a)),
        Node::Fits(a, ty) => format!("Fits {} {ty:?}", at(a)),
        Node::Compare(op, a, b) => format!("{op:?} {} {}", at(a), at(b)),
        Node::Select(condition, a, b) => format!("Select {} {} {}", at(condition), at(a), at(b)),
        Node::Where(a, how, b) => format!("Where {} {how:?} {}", at(a), at(b)),
        Node::When(a, b) => format!("When {} {}", at(a), at(b)),
        Node::Between(a, b, inclusive) => format!("Between {} {} {inclusive}", at(a), at(b)),
        Node::Disjoint(a, b, ref terms) => {
            let each = terms.iter().map(|term| {
                let [first, second, range] = [term.first, term.second, term.range].map(at);
                format!(" {first} {second} {range} {:?}", term.role)
            });
            format!("Disjoint {} {} {}{}", at(a), at(b), terms.len(), String::from_iter(each))
        }
        Node::Covers { indices, base, ref terms } => {
            let each = terms.iter().map(|&(by, range)| format!(" {} {}", at(by), at(range)));
            format!(
                "Covers {} {} {}{}",
                at(indices),
                at(base),
                terms.len(),
                String::from_iter(each)
            )
        }
    }
}
