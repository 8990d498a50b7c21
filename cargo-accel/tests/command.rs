//! The command line, as a user types it.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const LOOPS: &str = include_str!("samples/loops.rs");
const DOUBLE: &str = "pub fn double(a: &mut [f32]) { for x in a { *x *= 2.0; } }\n";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = {name:?}\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}")
}

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-accel"));
    command.current_dir(folder).arg("accel").args(words.split(' '));
    command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env_remove("CARGO_TARGET_DIR");
    command
}

fn texts(Output { stdout, stderr, .. }: Output) -> [String; 2] {
    [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn explain(folder: &TempDir, words: &str) -> Value {
    let output =
        command(folder.path(), &format!("explain --format json {words}")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The function and the status of each loop, in the order of their rank.
fn statuses(report: &Value) -> Vec<String> {
    let words = |own: &Value| format!("{} {}", own["function"], own["status"]).replace('"', "");
    report["loops"].as_array().unwrap().iter().map(words).collect()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn loops_are_ranked_and_changes_are_tried() {
    let report = explain(&folder(&[("a.rs", LOOPS)]), "a.rs");
    let expected = [
        "product ready",
        "smooth ready",
        "chase ready_after_change",
        "chatty ready_after_change",
        "areas ready_after_change",
        "scale ready",
        "clear ready_after_change",
        "product inside",
        "product inside",
        "smooth host",
        "table sequential",
        "shrink sequential",
        "settle host",
    ];
    assert_eq!(statuses(&report), expected);
    let changes = json!(["move the `println!` of line 46 out of the loop",]);
    assert_eq!(report["loops"][3]["changes"], changes);
    assert_eq!(report["loops"][10]["obstacle"]["cause"], "`factorial` is recursive");
    assert_eq!(report["reasons"][0], json!({"reason": "`_` is recursive", "loops": 1}));
}

#[test]
fn snippets_read_the_same_with_a_bom_and_crlf() {
    let print = |text: &str| {
        texts(command(folder(&[("a.rs", text)]).path(), "explain --wgsl").output().unwrap())
    };
    let plain = print(LOOPS);
    assert_contains(
        &plain[0],
        "14 |     for i in 0..größe.len() {\n   |     ^^^^^^^^^^^^^^^^^^^^^^^ kernel",
    );
    assert_contains(&plain[0], "13 loops in 1 file: 3 ready, 4 ready after a change, 2 sequential");
    assert_eq!(print(&format!("\u{feff}{}", LOOPS.replace('\n', "\r\n"))), plain);
}

#[test]
fn colour_gives_way_to_no_color() {
    let folder = folder(&[("a.rs", DOUBLE)]);
    let mut explain = command(folder.path(), "explain");
    assert!(explain.env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b));
    assert!(!explain.env("NO_COLOR", "1").output().unwrap().stdout.contains(&0x1b));
}

#[test]
fn shaders_have_the_users_names_and_lines_and_are_valid() {
    let report = explain(&folder(&[("a.rs", LOOPS)]), "--wgsl");
    let shaders = report["loops"].as_array().unwrap().iter().map(|own| &own["wgsl"][0]);
    let shaders: Vec<_> = shaders.filter_map(Value::as_str).collect();
    assert_eq!(shaders.len(), 7);
    for shader in &shaders {
        let module = naga::front::wgsl::parse_str(shader).unwrap();
        let (flags, capabilities) = (Default::default(), naga::valid::Capabilities::all());
        naga::valid::Validator::new(flags, capabilities).validate(&module).unwrap();
    }
    assert_contains(shaders[5], "// line 15: let länge = größe[i] * by;");
    assert_contains(shaders[5], "let länge_v");
    let copied = "fn f(a: &mut [f32]) { let mut i = 0; while i < a.len() { let half = a[i] / 2.0; a[i] = half * half; i += 1; } }";
    let report = explain(&folder(&[("a.rs", copied)]), "--wgsl");
    assert_contains(report["loops"][0]["wgsl"][0].as_str().unwrap(), "let half_v");
}

#[test]
fn a_workspace_is_read_with_its_features_modules_and_dependencies() {
    let needs = "[features]\nextra = []\n[dependencies]\nvectors = { package = \"glam\", version = \"0.30\" }";
    let lib = "mod deep; #[cfg(feature = \"extra\")] mod extra; const STEP: f32 = 0.5;";
    let deep =
        "pub fn step(p: &mut [vectors::Vec3]) { for p in p { *p *= crate::STEP * p.dot(*p); } }";
    let folder = folder(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"one\", \"two\"]"),
        ("one/Cargo.toml", &manifest("one", needs)),
        ("one/src/lib.rs", lib),
        ("one/src/deep/mod.rs", deep),
        ("one/src/extra.rs", &DOUBLE.replace("double", "extra")),
        ("two/Cargo.toml", &manifest("two", "")),
        ("two/src/lib.rs", DOUBLE),
        ("two/tests/slow.rs", &DOUBLE.replace("double", "test")),
    ]);
    let functions = |words| {
        let mut all = statuses(&explain(&folder, words));
        all.sort();
        all.join(", ")
    };
    assert_eq!(functions("."), "double ready, step ready");
    assert_eq!(functions("one/src/deep/mod.rs"), "step ready");
    assert_eq!(functions("one --features extra"), "extra ready, step ready");
    assert_eq!(functions("two/Cargo.toml --all-targets"), "double ready, test ready");
    assert!(!folder.path().join("Cargo.lock").exists() && !folder.path().join("target").exists());
}

#[test]
fn old_editions_are_read_and_broken_files_are_named() {
    let old = "trait T { fn f(u8); } fn g(async: Box<Fn(u8)>) -> Option<u8> { try!(h()) }";
    let folder = folder(&[
        ("lib.rs", "mod old; mod open; mod odd;"),
        ("old.rs", &format!("{old}\n{DOUBLE}")),
        ("open.rs", "fn f() {"),
        ("odd.rs", "\nfn f() { let = 1; }"),
    ]);
    let report = explain(&folder, ".");
    assert_eq!(statuses(&report), ["double ready"]);
    assert_eq!(report["skipped"].as_array().unwrap().len(), 2);
    let [_, warnings] = texts(command(folder.path(), "explain").output().unwrap());
    assert_contains(&warnings, "warning: skipped odd.rs: line 2: ");
    assert_contains(&warnings, "warning: skipped open.rs: line 1: ");
}

#[test]
fn mistakes_are_errors() {
    let folder = folder(&[("a.rs", DOUBLE), ("empty/notes.txt", "")]);
    for (words, message) in [
        ("explain missing", "cannot read missing"),
        ("explain empty", "there is no Rust source in empty"),
        ("explain -F fast", "no package has the feature `fast`"),
        ("profile -o out.txt", "must end in .html or .json"),
    ] {
        let output = command(folder.path(), words).output().unwrap();
        assert!(!output.status.success());
        assert_contains(&texts(output)[1], message);
    }
}

#[test]
fn compare_and_profile_wrap_cargo_run() {
    let main = r#"fn main() {
        let words: Vec<_> = std::env::args().skip(1).collect();
        let [compare, profile] = ["ACCEL_COMPARE", "ACCEL_PROFILE"].map(|name| std::env::var(name).ok());
        println!("{compare:?} {profile:?} {words:?} {}", cfg!(debug_assertions));
        std::process::exit(words.len() as i32);
    }"#;
    let folder = folder(&[("Cargo.toml", &manifest("probe", "")), ("src/main.rs", main)]);
    let run = |words| command(folder.path(), words).output().unwrap();
    let compared = run("compare --bin probe -q -- -o --help");
    assert_eq!(compared.status.code(), Some(2));
    assert_eq!(texts(compared)[0], "Some(\"1\") None [\"-o\", \"--help\"] false\n");
    assert_contains(&texts(run("compare -- x"))[0], "[\"x\"]");
    let [printed, warnings] = texts(run("profile --profile dev"));
    assert_eq!(printed, "None Some(\"accel-profile.html\") [] true\n");
    assert_contains(&warnings, "no profile was written");
}

#[test]
fn devices_are_listed_or_advised_on() {
    let mut devices = command(Path::new("."), "devices");
    let first = accel_runtime::devices()[0].to_string();
    assert_contains(&texts(devices.output().unwrap())[0], &first);
    if cfg!(target_os = "linux") {
        devices.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "/nonexistent")));
        let [printed, _] = texts(devices.output().unwrap());
        assert_contains(&printed, "No adapter was found");
        assert_contains(&printed, "apt-get install mesa-vulkan-drivers");
    }
}
