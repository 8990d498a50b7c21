//! What host code may do to arrays, through any alias.

use crate::ir::capture::BindingId;
use crate::ir::host::{Access, Op, Place, Places, Roots, Site, Stmt, Use};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Effects {
    places: BTreeMap<Place, Access>,
    /// Those that are named, even if their arrays are not looked at.
    variables: BTreeSet<BindingId>,
}

impl Effects {
    /// What must be seen to before the statement: all but that of its launches, and of the blocks that
    /// have transfers of their own.
    pub fn before(statement: &Stmt, roots: &Roots) -> Self {
        let mut effects = Self::default();
        effects.gather(statement);
        effects.with_borrowers(roots, |_| false)
    }

    fn gather(&mut self, statement: &Stmt) {
        match &statement.op {
            Op::Block | Op::Cfg(_) => {}
            Op::Launch(launch) if launch.site == Site::Region => {}
            _ if is_sealed(statement) => self.extend(statement.all().flat_map(|it| &it.uses)),
            _ => {
                self.extend(&statement.uses);
                statement.parts.iter().for_each(|part| self.gather(part));
            }
        }
    }

    pub fn extend<'u>(&mut self, uses: impl IntoIterator<Item = &'u Use>) {
        for own in uses {
            self.variables.insert(own.variable);
            self.add(&own.places, if own.is_followed { Access::None } else { own.access });
        }
    }

    pub fn add(&mut self, places: &Places, access: Access) {
        for place in places.iter().filter(|_| access != Access::None) {
            let known = self.places.entry(place.clone()).or_insert(access);
            *known = access.max(*known);
        }
    }

    pub fn and(mut self, other: &Self) -> Self {
        other.places.iter().for_each(|(place, &access)| self.add(&[place.clone()].into(), access));
        self
    }

    /// To name a variable shows that its mutable borrowers have ended, so what they wrote is read.
    pub fn with_borrowers(mut self, roots: &Roots, is_in_use: impl Fn(BindingId) -> bool) -> Self {
        for (&id, root) in roots.all.iter().filter(|(id, _)| !is_in_use(**id)) {
            if root.lenders.iter().any(|lender| self.variables.contains(lender)) {
                self.add(&roots.of_variable(id), Access::Read);
            }
        }
        self
    }

    /// Whether this access on the device, at some time among these effects, could leave either side stale.
    pub fn clashes(&self, places: &Places, access: Access) -> bool {
        self.places.iter().any(|(own, &other)| {
            access.max(other) == Access::Write && places.iter().any(|place| place.meets(own))
        })
    }

    /// Those that make the host's memory fit for these effects.
    pub fn transfers(&self) -> Vec<Stmt> {
        let transfers = [Access::Read, Access::Write].map(|access| {
            let own = self.places.iter().filter(|(_, own)| **own == access);
            let places: Places = own.map(|(place, _)| place.clone()).collect();
            (!places.is_empty()).then(|| transfer(places, access))
        });
        transfers.into_iter().flatten().collect()
    }
}

pub fn transfer(places: Places, access: Access) -> Stmt {
    let op = if access == Access::Write { Op::Invalidate(places) } else { Op::ToHost(places) };
    Stmt::new(op, Vec::new())
}

/// Whether no transfer may stand inside it.
pub fn is_sealed(statement: &Stmt) -> bool {
    match &statement.op {
        Op::Loop(repeat) => repeat.is_flat,
        op => matches!(op, Op::Detached),
    }
}
