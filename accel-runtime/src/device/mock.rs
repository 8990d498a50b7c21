//! A device that records what it is asked to do, so that policy and residency are tested with no adapter.
//!
//! Its buffers are host memory, and a dispatch runs the kernel's code for rayon on them at once. So the
//! answers are right only if the right bytes were moved. It takes only arrays that are plain slices.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::info::{DeviceInfo, DeviceKind};
use super::interface::{
    Buffer, Device, Dispatch, Driver, Gpu, NoAdapter, Pipeline, Properties, Queue, Receiver,
    Sender, StartUp, binding_size,
};
use super::watchdog::Limits;
use crate::kernel::descriptor::{Shader, Share, Task};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::kernel::stop::Stop;
use crate::kernel::vectors::Vectors;
use crate::memory::write_only::WriteOnly;
use crate::support::lock;
use crate::support::settings::{Target, with_target};

/// Fills a new buffer, so that a missing upload shows. Any scalar may hold it.
const GARBAGE: u64 = 0x0101_0101_0101_0101;

thread_local!(static CURRENT: Cell<Option<&'static Mock>> = const { Cell::new(None) });

/// Something that the device did. Sizes and ranges are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// It was opened.
    Open,
    /// It compiled a shader.
    Compile,
    /// It made a buffer.
    Allocate(usize),
    /// It took a buffer back.
    Free(usize),
    /// It received this part of a buffer.
    Upload(Range<usize>),
    /// It sent this part.
    Download(Range<usize>),
    /// It copied one buffer to another.
    Copy(usize),
    /// It filled a buffer with one scalar.
    Fill(usize),
    /// It ran so many iterations.
    Dispatch(u64),
}

/// What kind of device it is.
#[derive(Clone, Copy)]
pub struct Setup {
    /// `None` for a machine with no adapter.
    pub kind: Option<DeviceKind>,
    /// The bytes of all its buffers together.
    pub memory: u64,
    /// The bytes of one.
    pub largest_binding: u64,
    /// Whether each shader is compared with rayon's code before its first launch.
    pub has_spot_checks: bool,
    /// Whether it says that opening it and compiling for it take no time.
    pub starts_at_once: bool,
    /// What goes wrong.
    pub flaw: Option<Flaw>,
}

impl Default for Setup {
    fn default() -> Self {
        let kind = Some(DeviceKind::Discrete);
        Self {
            kind,
            memory: u64::MAX,
            largest_binding: 1 << 30,
            has_spot_checks: false,
            starts_at_once: false,
            flaw: None,
        }
    }
}

/// What a device gets wrong.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    /// It compiles no shader.
    RejectsShaders,
    /// Its dispatches store nothing.
    DropsStores,
    /// It is lost in the dispatch with this number, counted from 0.
    LostInDispatch(u64),
}

/// One adapter and its device. A kernel remembers its shader, so no two mocks may share a kernel.
pub struct Mock {
    setup: Setup,
    properties: Properties,
    is_open: AtomicBool,
    is_lost: AtomicBool,
    in_use: AtomicU64,
    events: Mutex<Vec<Event>>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    dispatches: u64,
    /// Of the last one, unless it had a fault.
    totals: Option<Vec<u64>>,
}

impl Mock {
    /// Calls `run` with a new mock in place of this thread's adapters.
    pub fn with<R>(setup: Setup, run: impl FnOnce(&Mock) -> R) -> R {
        struct Restore(Option<&'static Mock>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        // Like a real device, it is never closed.
        let mock = Box::leak(Box::new(Self::new(setup)));
        let _restore = Restore(CURRENT.replace(Some(mock)));
        run(mock)
    }

    /// Those since the last call.
    pub fn events(&self) -> Vec<Event> {
        std::mem::take(&mut lock(&self.events))
    }

    pub(super) fn current() -> Option<&'static Self> {
        CURRENT.get()
    }

    fn new(setup: Setup) -> Self {
        let (name, kind) = ("mock".to_owned(), setup.kind.unwrap_or(DeviceKind::Software));
        let info = DeviceInfo {
            index: 0,
            name,
            kind,
            backend: "none",
            driver: String::new(),
            has_f64: true,
            has_int64: true,
        };
        let properties = Properties {
            info: Box::leak(Box::new(info)),
            limits: Limits::new(kind, false),
            largest_binding: setup.largest_binding,
            keeps_float_bits: true,
            can_chain: false,
            has_spot_checks: setup.has_spot_checks,
            has_cache: false,
        };
        let (is_open, is_lost, in_use, events, progress) = Default::default();
        Self { setup, properties, is_open, is_lost, in_use, events, progress }
    }

    fn record(&self, event: Event) {
        lock(&self.events).push(event);
    }
}

impl Driver for Mock {
    fn devices(&self) -> Vec<DeviceInfo> {
        self.chosen().into_iter().cloned().collect()
    }

    fn select(&self, device: &DeviceInfo) -> bool {
        device == self.properties.info && !self.is_open.load(Relaxed)
    }

    fn is_loaded(&self) -> bool {
        true
    }

    fn chosen(&self) -> Result<&DeviceInfo, NoAdapter> {
        self.setup.kind.map(|_| self.properties.info).ok_or(NoAdapter::NoneInstalled)
    }

    fn open(&'static self) -> Result<Gpu, Reason> {
        if !self.is_open.swap(true, Relaxed) {
            self.record(Event::Open);
        }
        Ok(self)
    }

    fn opened(&'static self) -> Option<Result<Gpu, Reason>> {
        self.is_open.load(Relaxed).then_some(Ok(self))
    }

    fn start_up(&self) -> StartUp {
        if self.setup.starts_at_once { StartUp { open: 0.0, compile: 0.0 } } else { StartUp::USUAL }
    }
}

impl Device for Mock {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn health(&self) -> Result<(), Reason> {
        if self.is_lost.load(Relaxed) {
            Err(Reason::DeviceFailed("it was lost".into()))
        } else {
            Ok(())
        }
    }

    fn room(&self) -> u64 {
        self.setup.memory - self.in_use.load(Relaxed)
    }

    fn compile(&self, _: &Job, _: &Shader, _: bool) -> Result<Pipeline, Reason> {
        self.record(Event::Compile);
        if self.setup.flaw == Some(Flaw::RejectsShaders) {
            return Err(Reason::Pipeline("it was rejected".into()));
        }
        Ok(Pipeline { raw: Box::new(()), has_canary: false, watches_flushes: false })
    }

    fn lock_queue(
        &'static self,
        work: &mut dyn FnMut(&mut dyn Queue) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let progress = &mut lock(&self.progress);
        self.health()?;
        let outcome = work(&mut Locked { mock: self, progress });
        self.health().and(outcome)
    }

    fn destroy(&self) {
        self.is_lost.store(true, Relaxed);
    }
}

struct Memory {
    mock: &'static Mock,
    size: usize,
    /// Words, so that any scalar is aligned.
    words: Mutex<Vec<u64>>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.mock.in_use.fetch_sub(self.size as u64, Relaxed);
        self.mock.record(Event::Free(self.size));
    }
}

fn with_bytes<R>(buffer: &Buffer, work: impl FnOnce(&mut [u8]) -> R) -> R {
    let memory: &Memory = buffer.raw.downcast_ref().expect("a buffer of another device");
    let mut words = lock(&memory.words);
    // SAFETY: the words have at least `size` bytes, and any bytes are valid in either type.
    work(unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), memory.size) })
}

struct Locked<'a> {
    mock: &'static Mock,
    progress: &'a mut Progress,
}

impl Queue for Locked<'_> {
    fn allocate(&mut self, bytes: usize) -> Result<Buffer, Reason> {
        let (mock, size) = (self.mock, binding_size(bytes) as usize);
        if size as u64 > mock.room() {
            return Err(Reason::OutOfMemory);
        }
        mock.in_use.fetch_add(size as u64, Relaxed);
        mock.record(Event::Allocate(size));
        let words = Mutex::new(vec![GARBAGE; size.div_ceil(8)]);
        Ok(Buffer { gpu: mock, size, raw: Box::new(Memory { mock, size, words }) })
    }

    fn write(&mut self, to: &Buffer, bytes: Range<usize>, send: &Sender<'_>) -> Result<(), Reason> {
        assert!(
            bytes.start.is_multiple_of(4) && bytes.end.is_multiple_of(4),
            "{bytes:?} splits a word"
        );
        self.mock.record(Event::Upload(bytes.clone()));
        with_bytes(to, |all| send(bytes.start, WriteOnly::from_mut(&mut all[bytes])));
        Ok(())
    }

    fn read(
        &mut self,
        from: &Buffer,
        bytes: Range<usize>,
        receive: &mut Receiver<'_>,
    ) -> Result<(), Reason> {
        self.mock.health()?;
        self.mock.record(Event::Download(bytes.clone()));
        with_bytes(from, |all| receive(bytes.start, &all[bytes]));
        Ok(())
    }

    fn copy(
        &mut self,
        from: &Buffer,
        bytes: Range<usize>,
        to: &Buffer,
        at: usize,
    ) -> Result<(), Reason> {
        self.mock.record(Event::Copy(bytes.len()));
        with_bytes(from, |from| {
            with_bytes(to, |to| to[at..][..bytes.len()].copy_from_slice(&from[bytes]))
        });
        Ok(())
    }

    fn fill(&mut self, buffer: &Buffer, scalar: &[u8]) -> Result<(), Reason> {
        self.mock.record(Event::Fill(buffer.size));
        with_bytes(buffer, |all| {
            all.iter_mut().zip(scalar.iter().cycle()).for_each(|(to, from)| *to = *from)
        });
        Ok(())
    }

    fn dispatch(
        &mut self,
        &Dispatch { job, piece, bindings, .. }: &Dispatch<'_>,
    ) -> Result<(), Reason> {
        let (flaw, number) = (self.mock.setup.flaw, self.progress.dispatches);
        self.progress.dispatches += 1;
        if flaw == Some(Flaw::LostInDispatch(number)) {
            self.mock.destroy();
        }
        self.mock.health()?;
        let (starts, extents) = (piece.starts(), piece.extents());
        self.mock.record(Event::Dispatch(extents.iter().product()));
        let first = |array: usize| {
            let (size, binding) = (job.kernel.arrays[array].element.size(), &bindings[array]);
            let offset = binding.offset.cast_signed() as isize * size as isize;
            with_bytes(&binding.buffer, <[u8]>::as_mut_ptr).wrapping_offset(offset)
        };
        let (arrays, placements) =
            (&job.bound().map(first).collect::<Vec<_>>(), &vec![None; bindings.len()]);
        let (scalars, lengths, stop) = (&job.scalars, &job.lengths, &Stop::default());
        let (share, vectors) = (Share::WHOLE, Vectors::present());
        let task =
            Task { scalars, lengths, arrays, placements, starts, extents, share, vectors, stop };
        let mut totals = vec![0; job.kernel.reductions];
        // SAFETY: the caller of `launch` vouched that the code stays inside its footprints, which the buffers
        // hold. The queue is locked, so nothing else uses them.
        let run =
            || flaw == Some(Flaw::DropsStores) || unsafe { (job.variant.cpu)(&task, &mut totals) };
        self.progress.totals = with_target(Target::Seq, run).then_some(totals);
        Ok(())
    }

    fn submit_if_due(&mut self, _: f32) -> Result<(), Reason> {
        Ok(())
    }

    fn await_totals(&mut self, _: usize) -> Result<Option<Vec<u64>>, Reason> {
        Ok(self.progress.totals.take())
    }

    fn round_trip(&mut self) -> Result<(), Reason> {
        Ok(())
    }
}
