//! The `ACCEL_*` variables, and `with_target`.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::attention;

/// Where loops run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Wherever is expected to be fastest, but never on a software adapter.
    #[default]
    Auto,
    /// On an adapter of any kind, whatever the size. A launch panics if there is none.
    Gpu,
    /// On rayon, whatever the size.
    Cpu,
    /// As written.
    Seq,
}

static IS_PROFILING: AtomicBool = AtomicBool::new(false);
static KEEPS_TIMELINE: AtomicBool = AtomicBool::new(false);
static IS_COMPARING: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_profiling() -> bool {
    IS_PROFILING.load(Relaxed)
}

pub(crate) fn keeps_timeline() -> bool {
    KEEPS_TIMELINE.load(Relaxed)
}

/// Whether `ACCEL_COMPARE` has this thread's launches. It leaves alone those of `accel::compare`,
/// and those that the program itself wants as written.
pub(crate) fn is_comparing() -> bool {
    IS_COMPARING.load(Relaxed)
        && OVERRIDE.get() != Some(Target::Seq)
        && !IS_COMPARED_BY_CALLER.get()
}

/// Keeps `ACCEL_COMPARE` from this thread's launches, or gives them back. Returns the old setting.
pub(crate) fn set_compared_by_caller(is_compared: bool) -> bool {
    IS_COMPARED_BY_CALLER.replace(is_compared)
}

pub(crate) fn start_profiling() {
    IS_PROFILING.store(true, Relaxed);
    attention::invalidate();
}

thread_local! {
    static OVERRIDE: Cell<Option<Target>> = const { Cell::new(None) };
    static DICE: Cell<Option<u64>> = const { Cell::new(None) };
static IS_COMPARED_BY_CALLER: Cell<bool> = const { Cell::new(false) };
}

/// Calls `run` with this thread's loops sent to `target`, whatever `ACCEL_TARGET` says.
///
/// Calls nest, and the earlier target comes back when `run` returns or panics. Other threads,
/// rayon's included, keep their own target.
///
/// ```
/// # use accel_runtime::{Target, with_target};
/// # fn simulate() -> u32 { 7 }
/// assert_eq!(with_target(Target::Cpu, simulate), with_target(Target::Seq, simulate));
/// ```
pub fn with_target<R>(target: Target, run: impl FnOnce() -> R) -> R {
    struct Restore(Option<Target>);
    impl Drop for Restore {
        fn drop(&mut self) {
            OVERRIDE.set(self.0);
            attention::invalidate();
        }
    }
    let _restore = Restore(OVERRIDE.replace(Some(target)));
    attention::invalidate();
    run()
}

pub(crate) fn target() -> Target {
    let settings = get();
    OVERRIDE.get().unwrap_or(settings.target)
}

/// For the fuzzer: each launch takes a target at random, as `auto` may for reasons of its own.
pub fn with_random_targets<R>(seed: u64, run: impl FnOnce() -> R) -> R {
    DICE.set(Some(seed));
    let result = with_target(Target::Auto, run);
    DICE.set(None);
    result
}

pub(crate) fn has_dice() -> bool {
    DICE.get().is_some()
}

/// A number below six, if the fuzzer has the choice.
fn roll() -> Option<usize> {
    let dice = DICE.get().filter(|_| target() == Target::Auto)?;
    let dice = dice.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x9e37_79b9_7f4a_7c15);
    DICE.set(Some(dice));
    Some((dice >> 33) as usize % 6)
}

/// The same for whether a host loop goes on in its plain copy.
pub(crate) fn toss() -> Option<bool> {
    roll().map(|number| number < 2)
}

pub(crate) fn target_of_launch() -> Target {
    const FACES: [Target; 6] =
        [Target::Seq, Target::Cpu, Target::Cpu, Target::Gpu, Target::Gpu, Target::Gpu];
    roll().map_or_else(target, |number| FACES[number])
}

pub(crate) enum ProfileOutput {
    Table,
    File(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProfileFormat {
    Json,
    Html,
}

impl ProfileFormat {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            "html" => Some(Self::Html),
            _ => None,
        }
    }
}

pub(crate) struct Settings {
    target: Target,
    pub device: Option<String>,
    /// The most bytes of arrays that may be on the device.
    pub device_memory: Option<u64>,
    pub report: bool,
    pub compare: bool,
    /// Where the program was at its first call.
    pub directory: PathBuf,
    pub profile: Option<ProfileOutput>,
}

/// Reads the variables once. A bad value panics on every call, so that catching the first panic
/// does not turn it into a default.
pub(crate) fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Result<Settings, String>> = OnceLock::new();
    match SETTINGS.get_or_init(|| Settings::read().inspect(Settings::apply)) {
        Ok(settings) => settings,
        Err(message) => panic!("accel: {message}"),
    }
}

impl Settings {
    fn read() -> Result<Self, String> {
        let target = variable("ACCEL_TARGET", "auto, gpu, cpu or seq", |value| {
            match value.to_ascii_lowercase().as_str() {
                "auto" => Some(Target::Auto),
                "gpu" => Some(Target::Gpu),
                "cpu" => Some(Target::Cpu),
                "seq" => Some(Target::Seq),
                _ => None,
            }
        })?;
        let device = variable("ACCEL_DEVICE", "an adapter's index or part of its name", |value| {
            Some(value.to_owned())
        })?;
        let device_memory =
            variable("ACCEL_DEVICE_MEMORY", "a number and K, M or G, such as 512M", |value| {
                let (digits, unit) = value.split_at_checked(value.len() - 1)?;
                let power =
                    ["K", "M", "G"].iter().position(|known| known.eq_ignore_ascii_case(unit))?;
                digits.parse::<u64>().ok()?.checked_mul(1024 << (10 * power))
            })?;
        let flag = |value: &str| matches!(value, "0" | "1").then_some(value == "1");
        let report = variable("ACCEL_REPORT", "1 (print the verdicts) or 0", flag)?;
        let compare = variable("ACCEL_COMPARE", "1 (compare the targets) or 0", flag)?;
        let choices = "1 (a table at exit), FILE.json, FILE.html or 0";
        let profile = variable("ACCEL_PROFILE", choices, |value| match value {
            "0" => Some(None),
            "1" => Some(Some(ProfileOutput::Table)),
            _ => ProfileFormat::of(Path::new(value)).map(|_| {
                // The program may change its directory before it exits.
                let path = std::path::absolute(value).unwrap_or_else(|_| value.into());
                Some(ProfileOutput::File(path))
            }),
        })?;
        Ok(Self {
            target: target.unwrap_or_default(),
            device,
            device_memory,
            report: report.unwrap_or(false),
            compare: compare.unwrap_or(false),
            directory: std::env::current_dir().unwrap_or_default(),
            profile: profile.flatten(),
        })
    }

    fn apply(&self) {
        if self.compare {
            IS_COMPARING.store(true, Relaxed);
        }
        if let Some(ProfileOutput::File(path)) = &self.profile
            && ProfileFormat::of(path) == Some(ProfileFormat::Html)
        {
            KEEPS_TIMELINE.store(true, Relaxed);
        }
        if self.profile.is_some() {
            start_profiling();
        }
    }
}

/// An empty variable counts as unset.
fn variable<T>(
    name: &str,
    choices: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let parsed = value.to_str().and_then(parse);
    parsed.map(Some).ok_or_else(|| format!("{name} is {value:?}, but must be {choices}"))
}
