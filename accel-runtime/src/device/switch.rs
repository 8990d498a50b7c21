//! `ACCEL_TEST`, with which tests make the adapter weaker or make it fail. It is not for users.
//!
//! It holds words with commas between them:
//!
//! | Word | Effect |
//! |---|---|
//! | `floor` | wgpu's default limits, and none of its optional features |
//! | `binding=BYTES` | a smaller limit for one array |
//! | `memory=BYTES` | allocations fail beyond this total, staging included (Vulkan and DX12) |
//! | `watchdog=OPERATIONS` | the adapter has a watchdog, which allows a thread so many |
//! | `unmarked` | Vulkan gets plain WGSL, as the other APIs do |
//! | `loose` | floats need not pass the self-test, so that an API without marks runs them |
//! | `probe` | the self-test runs even if the cache has its outcome |
//! | `spot-check` | shaders get their spot check even while a fault is injected |
//! | `unchecked` | they never do, so that a wrong result shows |
//! | `specialised` | each shader is compiled with its sizes as constants at once, on any Vulkan adapter |
//! | `general` | none ever is |
//! | `discrete` | a software adapter passes for hardware, so that `auto` may use it |
//! | `gl` | OpenGL is the only API (needs the `__test` feature) |
//! | `translate` | a shader that is invalid, or has no MSL or HLSL form, panics (needs it too) |
//! | `FAULT=N` | a [`Fault`] strikes at its Nth chance, from 0, and says so on stderr |

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::support::{exit, scoped};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// `no-adapter`: the drivers list nothing.
    NoAdapter,
    /// `no-device`: the adapter cannot be opened.
    NoDevice,
    /// `pipeline`: one pipeline is rejected.
    Pipeline,
    /// `flaw`: one probe of the self-test gets a wrong answer.
    Flaw,
    /// `allocation`: one allocation fails.
    Allocation,
    /// `exhaustion`: one allocation fails, and so do all after it.
    Exhaustion,
    /// `loss`: the device is destroyed, and wgpu finds that out when it does.
    Loss,
    /// `error`: wgpu reports an error outside any scope.
    Error,
    /// `dropped`: a submission's passes, or all its commands, do not run, and wgpu reports nothing.
    Dropped,
    /// `miscompile`: one shader takes `^` for `|`, and so do all after it (Vulkan).
    Miscompile,
}

#[derive(Default)]
pub(super) struct Switch {
    pub floor: bool,
    pub binding: Option<u64>,
    pub memory: Option<u64>,
    pub watchdog: Option<f32>,
    pub unmarked: bool,
    pub loose: bool,
    pub probe: bool,
    spot_check: Option<bool>,
    pub specialises_at_once: bool,
    never_specialises: bool,
    pub discrete: bool,
    pub gl: bool,
    #[cfg(feature = "__test")]
    pub translate: bool,
    fault: Option<(Fault, u64)>,
    chances: AtomicU64,
}

/// The ways in which a test lets launches be joined.
#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    /// Also where one workgroup would do.
    InTiles,
    /// In one workgroup if they fit.
    AnyWay,
}

thread_local!(static EAGER: Cell<Option<Joining>> = const { Cell::new(None) });

/// For tests: has this thread's time loops joined and run ahead at once, whether or not that pays.
pub fn with_eager_time_loops<R>(joining: Joining, run: impl FnOnce() -> R) -> R {
    scoped::with(&EAGER, Some(joining), run)
}

pub(super) fn is_eager() -> bool {
    EAGER.get().is_some()
}

pub(super) fn wants_tiles() -> bool {
    EAGER.get() == Some(Joining::InTiles)
}

pub(super) fn get() -> &'static Switch {
    static SWITCH: OnceLock<Switch> = OnceLock::new();
    SWITCH.get_or_init(|| {
        let mut switch = Switch::default();
        let words = std::env::var("ACCEL_TEST").unwrap_or_default();
        for word in words.split(',').filter(|word| !word.is_empty()) {
            assert!(switch.set(word).is_some(), "accel: this build cannot do ACCEL_TEST={word}");
        }
        switch
    })
}

impl Switch {
    fn set(&mut self, word: &str) -> Option<()> {
        match word.split_once('=') {
            Some(("binding", bytes)) => self.binding = Some(bytes.parse().ok()?),
            Some(("memory", bytes)) => self.memory = Some(bytes.parse().ok()?),
            Some(("watchdog", work)) => self.watchdog = Some(work.parse().ok()?),
            Some((fault, chance)) if self.fault.is_none() => {
                self.fault = Some((Fault::named(fault)?, chance.parse().ok()?));
                // A spoilt outcome must not reach the cache.
                self.probe = true;
            }
            _ => match word {
                "floor" => self.floor = true,
                "unmarked" => self.unmarked = true,
                "loose" => self.loose = true,
                "spot-check" => self.spot_check = Some(true),
                "unchecked" => self.spot_check = Some(false),
                "specialised" => self.specialises_at_once = true,
                "general" => self.never_specialises = true,
                "discrete" => self.discrete = true,
                "probe" => self.probe = true,
                #[cfg(feature = "__test")]
                "gl" => self.gl = true,
                #[cfg(feature = "__test")]
                "translate" => self.translate = true,
                _ => return None,
            },
        }
        Some(())
    }

    /// They would double the points at which a sweep injects its fault, and would object to loose floats.
    pub fn has_spot_checks(&self) -> bool {
        self.spot_check.unwrap_or(self.fault.is_none() && !self.loose)
    }

    pub fn specialises(&self, usually: bool) -> bool {
        (usually || self.specialises_at_once) && !self.never_specialises
    }

    /// Whether `fault` has struck or may yet.
    pub fn injects(&self, fault: Fault) -> bool {
        self.fault.is_some_and(|(wanted, _)| wanted == fault)
    }

    /// Counts a chance for `fault`, and says whether it happens now.
    pub fn strikes(&self, fault: Fault) -> bool {
        let Some((_, due)) = self.fault.filter(|&(wanted, _)| wanted == fault) else {
            return false;
        };
        let chance = self.chances.fetch_add(1, Relaxed);
        if chance == due {
            exit::print(&format!("accel: injected {fault:?}\n"));
        }
        chance == due || (chance > due && matches!(fault, Fault::Exhaustion | Fault::Miscompile))
    }
}

impl Fault {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "no-adapter" => Self::NoAdapter,
            "no-device" => Self::NoDevice,
            "pipeline" => Self::Pipeline,
            "flaw" => Self::Flaw,
            "allocation" => Self::Allocation,
            "exhaustion" => Self::Exhaustion,
            "loss" => Self::Loss,
            "error" => Self::Error,
            "miscompile" => Self::Miscompile,
            "dropped" => Self::Dropped,
            _ => return None,
        })
    }
}
