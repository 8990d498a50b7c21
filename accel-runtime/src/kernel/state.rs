//! What the runtime remembers about a function or a kernel, in the static that describes it.
//!
//! Only what a small call reads has a field of its own. Each layer above keeps the rest in a [`Slot`],
//! so that its types are unknown here.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::tally::Tally;

/// One layer's state, made at its first use.
pub(crate) struct Slot(OnceLock<Box<dyn Any + Send + Sync>>);

impl Slot {
    const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        self.get_or_init(T::default)
    }

    pub fn get_or_init<T: Any + Send + Sync>(&self, new: impl FnOnce() -> T) -> &T {
        let state = self.0.get_or_init(|| Box::new(new()));
        state.downcast_ref().expect("accel: bug: two layers share a slot")
    }
}

/// What the runtime remembers about a function.
pub struct FunctionState {
    pub(crate) is_reported: AtomicBool,
    pub(crate) calls: Tally,
    /// Further calls, each of which is also one small run of each kernel that is not fused.
    pub(crate) small_calls: Tally,
    pub(crate) tools: Slot,
}

impl FunctionState {
    /// The state before the first call.
    #[expect(clippy::new_without_default, reason = "only statics hold one")]
    pub const fn new() -> Self {
        Self {
            is_reported: AtomicBool::new(false),
            calls: Tally::new(),
            small_calls: Tally::new(),
            tools: Slot::new(),
        }
    }
}

/// What the runtime remembers about a kernel.
pub struct KernelState {
    /// The runs as written that were too small for `launch`, and are in no other count.
    pub(crate) small_runs: Tally,
    /// Further ones, each of which is also one call of the function.
    pub(crate) sole_runs: Tally,
    /// The bits of the work below which it runs as written, or zero: for any launch, and for the only
    /// one of a call.
    pub(crate) floors: [AtomicU32; 2],
    /// How many runs below a floor have been timed all the same.
    pub(crate) samples: AtomicU32,
    /// The runs on the GPU that shared a dispatch with others: of tiles, and of one workgroup.
    pub(crate) tiled_runs: AtomicU64,
    pub(crate) workgroup_runs: AtomicU64,
    /// Those that were made before the host asked for them.
    pub(crate) early_runs: AtomicU64,
    /// Those whose shader had its sizes as constants.
    pub(crate) specialised_runs: AtomicU64,
    pub(crate) setbacks: Slot,
    pub(crate) tools: Slot,
    pub(crate) proved: VariantState,
    pub(crate) checked: VariantState,
}

impl KernelState {
    /// The state before the first launch.
    #[expect(clippy::new_without_default, reason = "only statics hold one")]
    pub const fn new() -> Self {
        Self {
            small_runs: Tally::new(),
            sole_runs: Tally::new(),
            floors: [const { AtomicU32::new(0) }; 2],
            samples: AtomicU32::new(0),
            tiled_runs: AtomicU64::new(0),
            workgroup_runs: AtomicU64::new(0),
            early_runs: AtomicU64::new(0),
            specialised_runs: AtomicU64::new(0),
            setbacks: Slot::new(),
            tools: Slot::new(),
            proved: VariantState::new(),
            checked: VariantState::new(),
        }
    }
}

pub(crate) struct VariantState {
    pub estimates: Slot,
    pub tunings: Slot,
    pub launches: Slot,
    pub shaders: Slot,
}

impl VariantState {
    const fn new() -> Self {
        Self {
            estimates: Slot::new(),
            tunings: Slot::new(),
            launches: Slot::new(),
            shaders: Slot::new(),
        }
    }
}
