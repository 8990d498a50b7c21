//! What the comparisons of each kernel's launches add up to.

use std::sync::Mutex;

use super::Heat;
use super::table::{self, Row};
use crate::kernel::descriptor::Kernel;
use crate::kernel::job::Job;
use crate::support::{exit, lock};
use crate::tools::records::timeline;

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub(crate) struct Entry {
    kernel: &'static Kernel,
    place: String,
    launches: u64,
    /// As written, on rayon and on the GPU.
    rows: Vec<Row>,
    conflict: Option<String>,
    /// Whether some results of the loop as written could not be seen.
    is_partial: bool,
    /// Of the first launch with a mismatch, or else of a late one.
    pub heat: Vec<Heat>,
}

pub(super) fn launches(kernel: &Kernel) -> u64 {
    lock(&ENTRIES).iter().find(|entry| entry.is_of(kernel)).map_or(0, |entry| entry.launches)
}

pub(crate) fn entry_of(kernel: &Kernel) -> Option<Entry> {
    lock(&ENTRIES).iter().find(|entry| entry.is_of(kernel)).cloned()
}

/// The first mismatch of a kernel is printed at once, since the program may never exit.
pub(super) fn enter(
    job: &Job,
    rows: Vec<Row>,
    conflict: Option<String>,
    is_partial: bool,
    heat: impl FnOnce() -> Vec<Heat>,
) {
    let mut entries = lock(&ENTRIES);
    let position = entries.iter().position(|entry| entry.is_of(job.kernel)).unwrap_or_else(|| {
        entries.push(Entry {
            kernel: job.kernel,
            place: table::place(job.function, job.kernel),
            launches: 0,
            rows: vec![Row::default(); rows.len()],
            conflict: None,
            is_partial,
            heat: Vec::new(),
        });
        entries.len() - 1
    });
    let entry = &mut entries[position];
    let agreed = entry.faults().is_empty();
    entry.launches += 1;
    entry.rows.iter_mut().zip(rows).for_each(|(total, row)| total.add(row));
    entry.conflict = entry.conflict.take().or(conflict);
    let new_fault = entry.faults().into_iter().next().filter(|_| agreed);
    if let Some(fault) = &new_fault {
        exit::print(&format!("accel: mismatch in {}: {fault}\n", entry.place));
    }
    if timeline::is_on() && (new_fault.is_some() || agreed && entry.launches.is_power_of_two()) {
        entry.heat = heat();
    }
}

impl Entry {
    fn is_of(&self, kernel: &Kernel) -> bool {
        std::ptr::eq(self.kernel, kernel)
    }

    pub fn faults(&self) -> Vec<String> {
        table::faults(&self.rows, self.conflict.as_deref())
    }

    pub fn table(&self) -> String {
        let launches = if self.launches == 1 { "launch" } else { "launches, each" };
        let mut text = format!("{}, {} {launches}\n", self.place, self.launches);
        text += &table::render(&self.rows, self.conflict.as_deref());
        if self.is_partial {
            text += "  note: some arrays are compared with rayon's, not with those as written\n";
        }
        text
    }
}

pub(crate) fn print_at_exit() {
    extern "C" fn print() {
        let entries = lock(&ENTRIES);
        let mut text = format!("accel compare ({})\n", table::device());
        text.extend(entries.iter().map(Entry::table));
        let wrong = entries.iter().filter(|entry| !entry.faults().is_empty()).count();
        text += &format!("kernels compared: {}; with a mismatch: {wrong}\n", entries.len());
        exit::print(&text);
    }
    exit::at_exit(print);
}
