//! A Markdown table of measurements, some of which may have failed.

use accel::{DeviceInfo, DeviceKind};
use anyhow::{Result, ensure};

/// Prints each row as it comes, so that a run that is cut short still shows something.
pub struct Table {
    failures: Vec<String>,
}

impl Table {
    /// `columns` are the headings of the text columns, and then of the figures.
    pub fn start(device: &DeviceInfo, details: &str, columns: [&[&str]; 2]) -> Self {
        println!("{} ({}, {}); {details}.\n", device.name, device.backend, device.driver);
        if device.kind == DeviceKind::Software {
            println!("This is a software adapter: its figures say nothing about a GPU.\n");
        }
        if cfg!(debug_assertions) {
            println!("This is a debug build: measure with --release.\n");
        }
        let [texts, figures] = columns;
        println!("| {} |", columns.concat().join(" | "));
        println!("|{}{}", "---|".repeat(texts.len()), "--:|".repeat(figures.len()));
        Self { failures: Vec::new() }
    }

    pub fn row(&self, cells: &[&str]) {
        println!("| {} |", cells.join(" | "));
    }

    /// The measurement, unless it failed. Then `finish` says why.
    pub fn accept<T>(&mut self, label: &str, measurement: Result<T>) -> Option<T> {
        measurement.map_err(|error| self.failures.push(format!("{label}: {error:#}"))).ok()
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.failures.is_empty(), "\nFailed:\n- {}", self.failures.join("\n- "));
        Ok(())
    }
}

pub const FAILED: &str = "failed";

pub fn goal(goal: impl std::fmt::Display, is_met: Option<bool>) -> String {
    match is_met {
        Some(true) => format!("{goal}: met"),
        Some(false) => format!("{goal}: **missed**"),
        None => goal.to_string(),
    }
}
