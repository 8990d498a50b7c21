//! A kernel's schedule as text, for snapshots.

use super::{Kernel, Variant};
use crate::ir::Nest;
use std::fmt::{self, Formatter};

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (grid, launch) = (&self.schedule.grid, &self.launch);
        writeln!(f, "dimensions, fastest first: {:?}", grid.order)?;
        writeln!(f, "mapping: {}", self.schedule.usual[0])?;
        for other in &self.schedule.alternatives {
            writeln!(f, "or: {other}")?;
        }
        for reduction in self.reductions() {
            let name = &self.nest.variables[reduction.variable].name;
            writeln!(f, "reduces {name}: {:?}", reduction.operator)?;
        }
        for condition in &launch.required {
            writeln!(f, "refused if {}", condition.failure())?;
        }
        for (array, _) in &launch.overwritten {
            writeln!(f, "may overwrite {}", self.nest.arrays[*array].name)?;
        }
        writeln!(f, "assumptions: {}", launch.assumed.len())?;
        let Variant { body, can_fault, kept, .. } = &self.fast;
        let kept: Vec<_> = kept.iter().map(|&array| &self.nest.arrays[array].name).collect();
        writeln!(f, "with them it can fault: {can_fault}, keeping {kept:?}")?;
        write!(f, "{}", Nest { body: body.clone(), ..self.nest.clone() })
    }
}
