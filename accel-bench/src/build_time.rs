//! What the attribute adds to `cargo check` of a generated crate of 50,000 lines, and of a few
//! very large items.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

const MODULES: usize = 100;
const LINES_A_MODULE: usize = 500;
const SAMPLES: usize = 5;

/// Each module has one of these, after the types that they use.
const FUNCTIONS: [&str; 5] = [
    "pub fn run(a: &mut [f32], b: &[f32], c: &[f32], s: f32) {
        for i in 0..a.len() { a[i] = b[i] + s * c[i]; }
    }",
    "pub fn run(u: &mut Vec<f64>, next: &mut Vec<f64>, w: usize, h: usize, steps: usize) {
        for _ in 0..steps {
            for y in 1..h - 1 { for x in 1..w - 1 {
                let i = y * w + x;
                next[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
            } }
            std::mem::swap(u, next);
        }
    }",
    "pub fn run(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).filter(|(x, _)| **x > 0.0).map(|(x, y)| x * y).sum()
    }",
    "pub fn run(points: &mut [Point], others: &[Point]) {
        for p in points.iter_mut() {
            *p = others.iter().fold(*p, |sum, &other| sum + other.scaled(p.x));
        }
    }",
    "pub fn run(a: &[f32]) -> Vec<f32> {
        a.iter().map(|x| 1.0 / (1.0 + (-x).exp())).collect()
    }",
];

const TYPES: &str = "#[derive(Clone, Copy)]
pub struct Point { pub x: f32, pub y: f32 }
impl std::ops::Add for Point {
    type Output = Self;
    fn add(self, o: Self) -> Self { Self { x: self.x + o.x, y: self.y + o.y } }
}
impl Point {
    pub fn scaled(self, by: f32) -> Self { Self { x: self.x * by, y: self.y * by } }
}
";

fn module(number: usize, is_annotated: bool) -> String {
    let attribute = if is_annotated { "#[accel::kernels(strict)]" } else { "" };
    let mut text = format!("{TYPES}{attribute}\n{}\n", FUNCTIONS[number % FUNCTIONS.len()]);
    for k in 0..(LINES_A_MODULE - text.lines().count()).div_ceil(10) {
        text += &format!(
            "pub struct Record{k} {{\n    pub total: u64,\n}}\nimpl Record{k} {{\n    pub fn note(&mut self, x: u64) -> u64 {{\n        \
            self.total = self.total.wrapping_mul({k}) ^ x;\n        self.total\n    }}\n}}\n\n"
        );
    }
    text
}

/// Each is a whole crate.
fn large_items() -> [(&'static str, String); 3] {
    let all =
        |count: usize, part: &dyn Fn(usize) -> String| (0..count).map(part).collect::<String>();
    let function = |body: String| {
        format!("#[accel::kernels] pub fn run(y: &mut [u32], x: &[u32]) {{ {body} }}")
    };
    let arms = all(3000, &|k| format!("{k} => y[i] = x[i] / 3 + {k},\n"));
    let loops = all(300, &|k| format!("for i in 0..y.len() {{ y[i] ^= x[i] + {k}; }}\n"));
    let globs =
        |own| all(40, &|k| if k == own { String::new() } else { format!("use crate::m{k}::*;") });
    let modules = all(40, &|k| {
        format!("pub mod m{k} {{ {} pub fn f{k}(x: u32) -> u32 {{ x ^ {k} }} }}\n", globs(k))
    });
    let caller = function("for i in 0..y.len() { y[i] = f39(x[i]).max(1); }".to_owned());
    [
        (
            "A `match` of 3,000 arms",
            function(format!("for i in 0..y.len() {{ match x[i] {{ {arms} _ => {{}} }} }}")),
        ),
        ("A function of 300 loops", function(loops)),
        (
            "40 modules that glob each other",
            format!("#![allow(unused_imports)] {modules} {} {caller}", globs(40)),
        ),
    ]
}

fn check_modules(folder: &Path, annotated: usize) -> Result<f64> {
    for number in 0..MODULES {
        fs::write(folder.join(format!("src/m{number}.rs")), module(number, number < annotated))?;
    }
    check(folder, &(0..MODULES).map(|number| format!("pub mod m{number};\n")).collect::<String>())
}

/// The least of several checks, each of which starts with nothing of the crate cached.
fn check(folder: &Path, root: &str) -> Result<f64> {
    let mut least = f64::INFINITY;
    for _ in 0..SAMPLES {
        fs::write(folder.join("src/lib.rs"), root)?;
        let start = Instant::now();
        let status = Command::new("cargo")
            .args(["check", "--quiet"])
            .env("CARGO_INCREMENTAL", "0")
            .current_dir(folder)
            .status()?;
        ensure!(status.success(), "`cargo check` failed in {}", folder.display());
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least)
}

pub fn run() -> Result<()> {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = project.join("target/build-time");
    fs::create_dir_all(folder.join("src"))?;
    let manifest = "[package]\nname = \"large\"\nedition = \"2024\"\n[workspace]\n[dependencies]\naccel-kernels.path = \"../..\"\n";
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::copy(project.join("Cargo.lock"), folder.join("Cargo.lock"))?;

    let plain = check_modules(&folder, 0)?;
    println!(
        "| Annotated functions | `cargo check`, s | Added for each, ms |\n|--:|--:|--:|\n| 0 | {plain:.2} | |"
    );
    for count in [25, 50, 100] {
        let seconds = check_modules(&folder, count)?;
        println!("| {count} | {seconds:.2} | {:.0} |", 1e3 * (seconds - plain) / count as f64);
    }
    println!("\n| Item | `cargo check`, s |\n|---|--:|");
    for (name, root) in large_items() {
        println!("| {name} | {:.1} |", check(&folder, &root)?);
    }
    Ok(())
}
