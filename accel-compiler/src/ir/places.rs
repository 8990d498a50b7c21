//! Groups a kernel's arguments by the place that must be borrowed to reach them.

use super::ArrayId;
use super::capture::{Captures, Path, Step};
use std::collections::BTreeSet;

pub type Projection = Vec<Step>;

#[derive(Clone)]
pub struct CapturedPlace {
    pub place: Path,
    /// Each with whether it is written.
    pub columns: Vec<(Projection, bool)>,
    /// Scalars such as lengths, which cannot be read while the columns are borrowed.
    pub facts: Vec<Projection>,
}

impl CapturedPlace {
    /// Whether it is the items of an `accel::Array`.
    pub fn is_in_array(&self) -> bool {
        let last = self.place.fields().last();
        last.is_some_and(|field| crate::location::snippet(&field.member) == "__items")
    }

    /// If so, a launch gets a copy, which has no place.
    pub fn has_atomics(&self) -> bool {
        self.columns.iter().flat_map(|it| &it.0).any(|step| matches!(step, Step::Atomics { .. }))
    }

    pub fn new(place: Path) -> Self {
        Self { place, columns: Vec::new(), facts: Vec::new() }
    }

    pub fn add_column(&mut self, route: &[Step], is_written: bool) {
        match self.columns.iter_mut().find(|(other, _)| other == route) {
            Some((_, known)) => *known |= is_written,
            None => self.columns.push((route.to_vec(), is_written)),
        }
        // An enum's tag must be stored before its fields, and an outer tag before an inner one.
        self.columns.sort_by_key(|(route, _)| {
            if let Some(Step::Tag(_)) = route.last() { route.len() } else { usize::MAX }
        });
    }

    pub fn add_fact(&mut self, route: &[Step]) {
        self.facts.extend(self.fact(route).is_none().then(|| route.to_vec()));
    }

    pub fn fact(&self, route: &[Step]) -> Option<usize> {
        self.facts.iter().position(|other| other == route)
    }

    pub fn is_written(&self) -> bool {
        self.writes_below(&[])
    }

    pub fn writes_below(&self, route: &[Step]) -> bool {
        self.columns.iter().any(|(other, is_written)| *is_written && other.starts_with(route))
    }

    /// Whether a launch must borrow it, and not merely look at it.
    pub fn is_borrowed(&self) -> bool {
        !self.columns.is_empty() || self.facts.iter().any(|route| is_measured(route))
    }
}

/// Whether the fact is known only once all rows have been listed.
pub fn is_measured(route: &[Step]) -> bool {
    matches!(route.last(), Some(Step::Widest | Step::Narrowest))
}

pub fn places_of(captures: &Captures, written: &BTreeSet<ArrayId>) -> Vec<CapturedPlace> {
    let mut all = Vec::new();
    for (array, (place, route)) in captures.arrays.iter().map(|(array, path)| (array, path.split()))
    {
        find_or_add(&mut all, place).add_column(route, written.contains(&array));
    }
    for (place, route) in
        captures.scalars.values().map(Path::split).filter(|(_, route)| !route.is_empty())
    {
        find_or_add(&mut all, place).add_fact(route);
    }
    all
}

pub fn find_or_add(subjects: &mut Vec<CapturedPlace>, place: Path) -> &mut CapturedPlace {
    let position = subjects.iter().position(|other| other.place == place).unwrap_or(subjects.len());
    subjects.extend((position == subjects.len()).then(|| CapturedPlace::new(place)));
    &mut subjects[position]
}
