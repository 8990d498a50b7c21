//! The transformations that give a program, in the order in which they are tried: the cheapest at run time first.
//!
//! One that hands a part of its loop back to the planner has the whole list tried on that part.

use super::{
    anti_dependences, buckets, distribute, expansion, histogram, latest, peel, privatise_arrays,
    promote, recognise, recurrence, renaming, scan, search, skew, split,
};
use crate::passes::planner::Strategy::{self, Any, Elements, Exits};

pub const STRATEGIES: &[Strategy] = &[
    Exits(search::plan),                    // Find the first iteration that leaves.
    Any(recognise::plan),                   // It is one map or reduction.
    Elements(peel::plan),                   // Peel the iteration that changes a flag.
    Elements(recurrence::plan),             // Carry `a[i - 1]` in a variable.
    Elements(privatise_arrays::plan),       // Give each iteration its own scratch array.
    Elements(promote::plan),                // Keep `a[k]` in a variable.
    Elements(distribute::into_plain_loops), // Distribute, where each part is a kernel.
    Any(scan::plan),                        // Running sums and cursors.
    Elements(latest::plan),                 // A variable that only some iterations assign.
    Elements(anti_dependences::plan),       // Make the loads of `a[i + 1]` first.
    Elements(renaming::plan),               // Load from a copy of the array.
    Any(skew::plan),                        // Go diagonal by diagonal.
    Elements(histogram::plan),              // Accumulate into elements that data picks.
    Elements(buckets::plan),                // Look at such elements too, as a counting sort does.
    Elements(promote::among_other_stores),  // Keep `a[k]` in a variable, and guard the rest.
    Elements(split::at_crossing),           // Split where a store passes `a[k]`.
    Elements(split::at_comparison),         // Split where the counter is compared.
    Elements(distribute::plan),             // Distribute, with some parts left in order.
];

/// For a loop whose inner loops would otherwise be a launch each. Only a few plain kernels are faster than that.
pub const AROUND_PARALLEL_LOOPS: &[Strategy] = &[
    Any(recognise::plan),
    Elements(expansion::plan), // Give an inner loop a nest of its own.
    Elements(expansion::running_values), // Scan the rows before going down the columns.
    Elements(distribute::into_plain_loops),
];
