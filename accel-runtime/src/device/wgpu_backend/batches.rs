//! Gathers launches into batches, because a submission costs as much as many dispatches.

use std::collections::VecDeque;
use std::time::Duration;

use wgpu::{BufferUsages, SubmissionIndex};

use super::connection::Connection;
use super::hashing::QuickMap;
use super::mapping::wait;
use super::pipeline::Compiled;
use super::receipts::Receipts;
use super::timestamps::{self, Timestamps};
use crate::device::switch::{self, Fault};
use crate::kernel::reason::Reason;
use crate::observer::Subject;

/// Room for the parameters of recent launches.
pub(super) const PARAMS_SIZE: u64 = 64 << 10;
const BATCH_DISPATCHES: usize = 64;
/// Operations that keep a fast GPU busy for longer than a submission takes.
const BATCH_WORK: f32 = 2e8;
/// wgpu holds a copy of what `write` is given until its batch has run.
const BATCH_WRITES: usize = 2 << 20;
/// How far the host may run ahead.
const SUBMISSIONS_IN_FLIGHT: usize = 8;

/// One dispatch.
#[derive(Clone)]
pub(super) struct Command {
    pub pipeline: &'static Compiled,
    pub bind_group: wgpu::BindGroup,
    pub params: Vec<u32>,
    pub grid: [u32; 2],
    /// For the timeline.
    pub subject: Option<Subject>,
}

impl PartialEq for Command {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.pipeline, other.pipeline)
            && (&self.bind_group, &self.params, self.grid)
                == (&other.bind_group, &other.params, other.grid)
    }
}

/// With the place of its parameters in their buffer, unless they are immediates.
struct Queued(Command, Option<u32>);

pub(super) struct Batches {
    raw: wgpu::Queue,
    pub params_buffer: wgpu::Buffer,
    /// Where `params_buffer` has each set. A time loop repeats a few, and writing one is slow.
    offsets: QuickMap<Vec<u32>, u32>,
    /// What that buffer is to hold, of which it has the first `sent` bytes.
    params: Vec<u8>,
    sent: usize,
    dispatches: Vec<Queued>,
    work: f32,
    written: usize,
    in_flight: VecDeque<SubmissionIndex>,
    timestamps: Option<Timestamps>,
    receipts: Option<Receipts>,
}

impl Batches {
    pub fn new(device: &Connection) -> Result<Self, Reason> {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        Ok(Self {
            raw: device.queue.clone(),
            params_buffer: device.allocate(PARAMS_SIZE, usage)?,
            offsets: QuickMap::default(),
            sent: 0,
            params: Vec::new(),
            dispatches: Vec::new(),
            work: 0.0,
            written: 0,
            in_flight: VecDeque::new(),
            timestamps: Timestamps::if_wanted(device),
            receipts: Receipts::if_needed(device)?,
        })
    }

    pub fn push(&mut self, device: &Connection, command: Command) -> Result<(), Reason> {
        let offset = match command.pipeline.has_immediates {
            true => None,
            false => Some(self.place(device, &command.params)?),
        };
        self.dispatches.push(Queued(command, offset));
        Ok(())
    }

    /// The last command, if it has not been submitted. Only its immediates may be changed.
    pub fn last(&mut self) -> Option<&mut Command> {
        self.dispatches.last_mut().map(|queued| &mut queued.0)
    }

    /// Where the buffer of parameters will have these.
    fn place(&mut self, device: &Connection, params: &[u32]) -> Result<u32, Reason> {
        if let Some(&offset) = self.offsets.get(params) {
            return Ok(offset);
        }
        let alignment = device.limits.min_uniform_buffer_offset_alignment as usize;
        let mut offset = self.params.len().next_multiple_of(alignment);
        if (offset + size_of_val(params)) as u64 > PARAMS_SIZE {
            self.submit(device, |_| {})?;
            self.offsets.clear();
            (offset, self.sent) = (0, 0);
        }
        self.params.resize(offset, 0);
        self.params.extend_from_slice(bytes_of(params));
        self.offsets.insert(params.to_vec(), offset as u32);
        Ok(offset as u32)
    }

    /// Notes the work of a launch that nobody waits for, and starts the batch if it is worth it.
    pub fn submit_if_due(&mut self, device: &Connection, work: f32) -> Result<(), Reason> {
        self.work += work;
        let is_due = self.work >= BATCH_WORK || self.dispatches.len() >= BATCH_DISPATCHES;
        if is_due && !self.dispatches.is_empty() {
            self.submit(device, |_| {})?;
        }
        Ok(())
    }

    /// Writes a few whole words to a buffer, after everything queued so far.
    pub fn write(
        &mut self,
        device: &Connection,
        to: &wgpu::Buffer,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), Reason> {
        // wgpu puts writes before the commands of the next submission.
        if !self.dispatches.is_empty() || self.written >= BATCH_WRITES {
            self.submit(device, |_| {})?;
        }
        self.raw.write_buffer(to, offset as u64, bytes);
        self.written += bytes.len();
        Ok(())
    }

    /// Submits the batch, followed by the commands of `then`.
    pub fn submit(
        &mut self,
        device: &Connection,
        then: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<SubmissionIndex, Reason> {
        let new_encoder = || device.raw.create_command_encoder(&Default::default());
        let unless_dropped =
            |encoder| if switch::get().strikes(Fault::Dropped) { new_encoder() } else { encoder };
        let mut encoder = new_encoder();
        self.encode_batch(device, &mut encoder);
        encoder = unless_dropped(encoder);
        then(&mut encoder);
        self.receipts.iter().for_each(|receipts| receipts.after_copies(&mut encoder));
        encoder = unless_dropped(encoder);
        (self.work, self.written) = (0.0, 0);
        let Some(index) = self.raw.submit([encoder.finish()]) else {
            // Polling lets wgpu name the cause, if it is a lost device.
            wait(device, None, Some(Duration::ZERO))?;
            return Err(device.fail("it refused a submission"));
        };
        self.in_flight.push_back(index.clone());
        if self.in_flight.len() > SUBMISSIONS_IN_FLIGHT {
            wait(device, self.in_flight.pop_front(), None)?;
        }
        Ok(index)
    }

    fn encode_batch(&mut self, device: &Connection, encoder: &mut wgpu::CommandEncoder) {
        if self.sent < self.params.len() {
            self.raw.write_buffer(&self.params_buffer, self.sent as u64, &self.params[self.sent..]);
            self.sent = self.params.len();
        }
        let receipts = &mut self.receipts;
        receipts.iter().for_each(|receipts| receipts.after_writes(&self.raw));
        if self.dispatches.is_empty() && receipts.is_some() {
            encode_pass(encoder, &[], None, receipts);
        }
        let (all, each) = (self.dispatches.len().max(1), timestamps::DISPATCHES);
        for batch in self.dispatches.chunks(if self.timestamps.is_some() { each } else { all }) {
            match self.timestamps.as_ref().and_then(|own| Some((own, own.sheet(device)?))) {
                None => encode_pass(encoder, batch, None, receipts),
                Some((timestamps, sheet)) => {
                    for (position, one) in batch.chunks(1).enumerate() {
                        encode_pass(encoder, one, Some(sheet.writes(position)), receipts);
                    }
                    let subjects = batch.iter().map(|queued| queued.0.subject).collect();
                    timestamps.collect(encoder, sheet, subjects);
                }
            }
        }
        self.dispatches.clear();
    }

    /// Comes before the host believes what it has downloaded.
    pub fn confirm(&mut self, device: &Connection) -> Result<(), Reason> {
        self.receipts.as_mut().map_or(Ok(()), |receipts| receipts.confirm(device))
    }

    /// Notes that a submission has been seen to finish, and so have all before it.
    pub fn retire(&mut self, later_submissions: usize) {
        self.in_flight.drain(..self.in_flight.len().saturating_sub(later_submissions));
    }

    pub fn wait_for_all(
        &mut self,
        device: &Connection,
        limit: Option<Duration>,
    ) -> Result<(), Reason> {
        let last = self.in_flight.pop_back();
        self.in_flight.clear();
        if last.is_some() { wait(device, last, limit) } else { Ok(()) }
    }
}

fn encode_pass(
    encoder: &mut wgpu::CommandEncoder,
    dispatches: &[Queued],
    timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>,
    receipts: &mut Option<Receipts>,
) {
    let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
    let mut pass = encoder.begin_compute_pass(&descriptor);
    let mut last = None;
    for Queued(Command { pipeline, bind_group, params, grid, .. }, offset) in dispatches {
        if last.replace(&pipeline.raw) != Some(&pipeline.raw) {
            pass.set_pipeline(&pipeline.raw);
        }
        pass.set_bind_group(0, bind_group, offset.as_slice());
        if offset.is_none() {
            pass.set_immediates(0, bytes_of(params));
        }
        pass.dispatch_workgroups(grid[0], grid[1], 1);
    }
    receipts.iter_mut().for_each(|receipts| receipts.after_dispatches(&mut pass));
}

fn bytes_of(words: &[u32]) -> &[u8] {
    // SAFETY: these are the words' own bytes, which are all initialised.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}
