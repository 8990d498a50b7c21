//! What the layers above ask of a GPU.
//!
//! One lock, around the [`Queue`], orders all uploads, launches and downloads. Nothing that runs under
//! it waits for another thread to start work (see `memory::executor`), so it cannot deadlock.

use std::any::Any;
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use super::cache::{Entry, Kind};
use super::info::DeviceInfo;
use super::watchdog::Limits;
use crate::kernel::descriptor::Shader;
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::kernel::split::Piece;
use crate::memory::write_only::WriteOnly;

/// The shader's sums of two indices must not wrap.
pub(crate) const INDEX_LIMIT: u64 = 1 << 31;

/// The size of an array's binding. An empty one is not allowed.
pub(crate) fn binding_size(bytes: usize) -> u64 {
    if bytes == 0 { 16 } else { (bytes as u64).next_multiple_of(4) }
}

/// Takes each part of a download, with the part's offset.
pub(crate) type Receiver<'a> = dyn FnMut(usize, &[u8]) + 'a;

/// Makes each part of an upload, given the part's offset.
pub(crate) type Sender<'a> = dyn Fn(usize, WriteOnly<'_>) + 'a;

/// Lists a machine's adapters, and opens one.
pub(crate) trait Driver: Sync {
    /// Best first. This loads the drivers.
    fn devices(&self) -> Vec<DeviceInfo>;

    /// False if it is too late to choose.
    fn select(&self, device: &DeviceInfo) -> bool;

    /// Whether `chosen` is quick.
    fn is_loaded(&self) -> bool;

    /// The adapter that kernels use.
    fn chosen(&self) -> Result<&DeviceInfo, NoAdapter>;

    /// Opens the chosen adapter, once.
    fn open(&'static self) -> Result<Gpu, Reason>;

    /// What `open` gave, if it has been called.
    fn opened(&'static self) -> Option<Result<Gpu, Reason>>;

    fn start_up(&self) -> StartUp {
        StartUp::USUAL
    }
}

/// The seconds that it takes to open a device, and to compile a shader.
#[derive(Clone, Copy)]
pub(crate) struct StartUp {
    pub open: f32,
    pub compile: f32,
}

impl StartUp {
    pub const USUAL: Self = Self { open: 0.4, compile: 0.03 };
}

pub(crate) enum NoAdapter {
    NoneInstalled,
    NoMatch(&'static str),
}

pub(crate) type Gpu = &'static dyn Device;

/// An open device. A failure outside an allocation or a compilation is for good, and every result is
/// checked against that before the host sees it.
pub(crate) trait Device: Sync {
    fn properties(&self) -> &Properties;

    /// Its failure, if it has had one.
    fn health(&self) -> Result<(), Reason>;

    /// How many more bytes of arrays it may be given.
    fn room(&self) -> u64;

    /// Not to be called with the queue locked. `OutOfMemory` may pass, and any other failure stays.
    fn compile(&self, job: &Job, shader: &Shader, is_metered: bool) -> Result<Pipeline, Reason>;

    /// Calls `work` at most once. It succeeds only if the device is well both before and after.
    fn lock_queue(
        &'static self,
        work: &mut dyn FnMut(&mut dyn Queue) -> Result<(), Reason>,
    ) -> Result<(), Reason>;

    /// Loses it, for tests of what follows.
    fn destroy(&self);
}

pub(crate) struct Properties {
    pub info: &'static DeviceInfo,
    pub limits: Limits,
    /// The most bytes that one array may have.
    pub largest_binding: u64,
    /// Whether its compiler can be told to leave float operations as they are.
    pub keeps_float_bits: bool,
    /// Whether a workgroup may wait for one that has started.
    pub can_chain: bool,
    /// Whether a shader is compared with rayon's code before its first launch.
    pub has_spot_checks: bool,
    /// Whether what is learnt of it is kept on disk.
    pub has_cache: bool,
}

/// Commands run in the order in which they are given, but perhaps only when a result is asked for.
pub(crate) trait Queue {
    /// Its contents are arbitrary.
    fn allocate(&mut self, bytes: usize) -> Result<Buffer, Reason>;

    /// Sends whole words. It returns when `send` has made them all.
    fn write(&mut self, to: &Buffer, bytes: Range<usize>, send: &Sender<'_>) -> Result<(), Reason>;

    /// Offsets count from the start of the buffer.
    fn read(
        &mut self,
        from: &Buffer,
        bytes: Range<usize>,
        receive: &mut Receiver<'_>,
    ) -> Result<(), Reason>;

    /// Copies whole words to an offset in another buffer.
    fn copy(
        &mut self,
        from: &Buffer,
        bytes: Range<usize>,
        to: &Buffer,
        at: usize,
    ) -> Result<(), Reason>;

    /// Repeats a scalar's bytes all through the buffer.
    fn fill(&mut self, buffer: &Buffer, scalar: &[u8]) -> Result<(), Reason>;

    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<(), Reason>;

    /// Notes the work of a launch that nobody waits for, and starts what is queued if that is worth it.
    fn submit_if_due(&mut self, work: f32) -> Result<(), Reason>;

    /// Waits for the last dispatch, and gives its totals, or `None` after a fault. `Err` also stands for
    /// a shader that found its own results unfit.
    fn await_totals(&mut self, reductions: usize) -> Result<Option<Vec<u64>>, Reason>;

    /// Waits for all that has been queued, and for one trip to the device and back.
    fn round_trip(&mut self) -> Result<(), Reason>;
}

/// Memory on the device, which goes back to it when dropped.
pub(crate) struct Buffer {
    pub(super) gpu: Gpu,
    /// The bytes in use, as `binding_size` gives them.
    pub(super) size: usize,
    /// Of the device's own type.
    pub(super) raw: Box<dyn Any + Send + Sync>,
}

/// A compiled shader.
pub(crate) struct Pipeline {
    /// Of the device's own type.
    pub(super) raw: Box<dyn Any + Send + Sync>,
    /// Whether it reports a fault if the adapter leaves one of its loops early.
    pub has_canary: bool,
    /// Whether it raises a flag where the adapter may have flushed a subnormal.
    pub watches_flushes: bool,
}

/// An array's buffer, and what is added to its indices.
#[derive(Clone)]
pub(crate) struct Binding {
    pub buffer: Arc<Buffer>,
    pub offset: u32,
}

/// One piece of a job, with the fold of its reductions.
pub(crate) struct Dispatch<'a> {
    pub job: &'a Job,
    pub piece: Piece,
    pub shader: &'static Shader,
    pub pipeline: &'static Pipeline,
    /// One for each array.
    pub bindings: &'a [Binding],
    /// Where the stages of a segmented shader hand on their results.
    pub partials: Option<&'a Buffer>,
    /// The operations that a metered thread may do.
    pub budget: u32,
    /// Whether it runs for a spot check, of which the profile knows nothing.
    pub is_sample: bool,
    /// Whether it is timed against other shaders.
    pub is_trial: bool,
    /// Whether `await_totals` follows.
    pub is_awaited: bool,
}

impl dyn Device {
    pub fn info(&self) -> &'static DeviceInfo {
        self.properties().info
    }

    pub fn with_queue<T>(
        &'static self,
        work: impl FnOnce(&mut dyn Queue) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        let (mut work, mut value) = (Some(work), None);
        self.lock_queue(&mut |queue| {
            value = work.take().map(|work| work(queue)).transpose()?;
            Ok(())
        })?;
        Ok(value.expect("accel: bug: a device skipped its work"))
    }

    pub fn allocate(&'static self, bytes: usize) -> Result<Buffer, Reason> {
        self.with_queue(|queue| queue.allocate(bytes))
    }

    /// Waits for all that has been queued, so that what follows can be timed apart from it.
    pub fn settle(&'static self) {
        // The device remembers a failure, for the next use that cares.
        _ = self.with_queue(|queue| queue.round_trip());
    }

    pub fn cache_entry(&self, kind: Kind, subject: impl Hash) -> Option<Entry> {
        self.properties().has_cache.then(|| Entry::new(self.info(), kind, subject))?
    }
}
