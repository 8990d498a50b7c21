//! The statements that one launch could stand for, as far as host code goes.

use crate::ir::capture::BindingId;
use crate::ir::host::{Access, Lead, Neighbour, Op, Roots, Site, Stmt};

const MOST_MEMBERS: usize = 8;

/// Leads that follow each other, with nothing between them but `let`s that can go above the first, or stay.
///
/// No step of the data region may stay among them: it would take the `Vec` that the launch has made for a later one.
pub struct Run<'b> {
    block: &'b [Stmt],
    pub entries: Vec<Entry<'b>>,
}

pub struct Entry<'b> {
    position: usize,
    pub lead: &'b Lead,
    /// Its launch or its call.
    pub work: &'b Stmt,
    /// The positions of what lies between it and the lead before.
    moved: Vec<usize>,
    /// What those read, and the rest of that lead's statement. No member may assign it.
    pub reads: Vec<BindingId>,
    /// What the `let`s that stay have declared by then.
    pub declared: Vec<BindingId>,
}

/// The tokens that reach the arrays of some variable, each with whether it only takes a length or makes an alias.
pub struct Mentions(Vec<(BindingId, bool)>);

impl Mentions {
    pub fn of(statement: &Stmt) -> Self {
        let looking = statement.all().filter(|it| !matches!(it.neighbour, Some(Neighbour::Frees)));
        let uses = looking.flat_map(|it| &it.uses).filter(|own| !own.places.is_empty());
        Self(uses.map(|own| (own.variable, own.access == Access::None)).collect())
    }

    fn count(&self, variable: BindingId, with_lengths: bool) -> usize {
        self.0.iter().filter(|it| it.0 == variable && (with_lengths || !it.1)).count()
    }
}

impl<'b> Run<'b> {
    pub fn from(block: &'b [Stmt], first: usize) -> Self {
        let (mut entries, mut moved, mut reads) = (Vec::new(), Vec::new(), Vec::new());
        let mut declared = None::<Vec<BindingId>>;
        for (position, statement) in block.iter().enumerate().skip(first) {
            match &statement.neighbour {
                Some(Neighbour::Leads(lead)) if entries.len() < MOST_MEMBERS => {
                    let work = statement.all().find(|it| it.work() == Some(lead.work));
                    let Some(work) =
                        work.filter(|it| it.launch().is_none_or(|it| it.site == Site::Region))
                    else {
                        break;
                    };
                    entries.push(Entry {
                        position,
                        lead,
                        work,
                        moved: std::mem::take(&mut moved),
                        reads,
                        declared: declared.clone().unwrap_or_default(),
                    });
                    let Some(rest) = &lead.rest else { break };
                    reads = rest.clone();
                }
                Some(Neighbour::Movable { over, reads: own, declares }) if !entries.is_empty() => {
                    // None overtakes another.
                    if declared.is_none() && entries.len() <= *over {
                        moved.push(position);
                    } else if statement.all().any(|it| it.op.is_step()) {
                        break;
                    } else {
                        declared.get_or_insert_default().extend(declares);
                    }
                    reads.extend(own);
                }
                None if matches!(statement.op, Op::Scope(_)) && !entries.is_empty() => {
                    moved.extend((moved.last() == Some(&(position - 1))).then_some(position))
                }
                Some(Neighbour::Frees) if !entries.is_empty() => {}
                _ => break,
            }
        }
        Self { block, entries }
    }

    /// The end of so many members' statements, and what must go above them.
    pub fn up_to(&self, members: usize) -> (usize, Vec<usize>) {
        let moved = self.entries[..members].iter().flat_map(|entry| entry.moved.iter().copied());
        (self.entries[members - 1].position + 1, moved.collect())
    }

    /// Whether the variable owns its arrays, and nothing but so many members looks at them.
    pub fn has_to_itself(
        &self,
        members: usize,
        variable: BindingId,
        all: &Mentions,
        roots: &Roots,
    ) -> bool {
        let entries = &self.entries[..members];
        // One that a member makes is left empty, so its length counts too.
        let is_made = entries.iter().any(|entry| entry.lead.declares.contains(&variable));
        let here = entries.iter().map(|entry| Mentions::of(entry.work).count(variable, is_made));
        roots.all.get(&variable).is_some_and(|root| root.is_dead_at_end)
            && roots.aliases.values().flatten().all(|place| place.variable != variable)
            && here.sum::<usize>() == all.count(variable, is_made)
    }

    /// Whether the variable is a new one each time that the run is reached.
    pub fn is_fresh(&self, variable: BindingId) -> bool {
        self.block.iter().any(|it| matches!(it.op, Op::Scope(own) if own == variable))
    }
}
