//! Times each dispatch by the GPU's own clock, for the timeline. Nothing waits for the answers.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wgpu::{BufferUsages, QUERY_SIZE};

use super::connection::Connection;
use crate::observer::{self, Subject};
use crate::support::{lock, settings};

/// The most dispatches of one [`Sheet`].
pub(super) const DISPATCHES: usize = 128;

pub(super) struct Timestamps {
    /// Nanoseconds a tick.
    period: f64,
    spare: Arc<Mutex<Vec<Sheet>>>,
}

/// Room for the start and the end of each dispatch in a batch.
#[derive(Clone)]
pub(super) struct Sheet {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

impl Timestamps {
    pub fn if_wanted(device: &Connection) -> Option<Self> {
        let has_them = device.raw.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let period = device.queue.get_timestamp_period().into();
        (has_them && settings::keeps_timeline()).then(|| Self { period, spare: Arc::default() })
    }

    /// `None` if there is no memory for one.
    pub fn sheet(&self, device: &Connection) -> Option<Sheet> {
        let spare = lock(&self.spare).pop();
        spare.or_else(|| {
            let (ty, count) = (wgpu::QueryType::Timestamp, 2 * DISPATCHES as u32);
            let descriptor = wgpu::QuerySetDescriptor { label: None, ty, count };
            let buffer = |usage| device.allocate((count * QUERY_SIZE).into(), usage).ok();
            Some(Sheet {
                queries: device.attempt(|raw| raw.create_query_set(&descriptor)).ok()?,
                resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
                readable: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
            })
        })
    }

    /// Has the sheet read when the device is next polled after its work. It has one pair of times
    /// for each subject.
    pub fn collect(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        sheet: Sheet,
        subjects: Vec<Option<Subject>>,
    ) {
        let count = 2 * subjects.len() as u32;
        let size = u64::from(count * QUERY_SIZE);
        encoder.resolve_query_set(&sheet.queries, 0..count, &sheet.resolved, 0);
        encoder.copy_buffer_to_buffer(&sheet.resolved, 0, &sheet.readable, 0, size);
        let (submitted, period, spare) = (Instant::now(), self.period, Arc::clone(&self.spare));
        let readable = sheet.readable.clone();
        encoder.map_buffer_on_submit(&readable, wgpu::MapMode::Read, ..size, move |mapped| {
            let Some(Ok(bytes)) = mapped.ok().map(|()| sheet.readable.get_mapped_range(..size))
            else {
                return;
            };
            let ticks = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            let times = ticks.map(|ticks| Duration::from_nanos((ticks as f64 * period) as u64));
            record(submitted, &times.collect::<Vec<_>>(), &subjects);
            drop(bytes);
            sheet.readable.unmap();
            lock(&spare).push(sheet);
        });
    }
}

impl Sheet {
    pub fn writes(&self, dispatch: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * dispatch as u32),
            end_of_pass_write_index: Some(2 * dispatch as u32 + 1),
        }
    }
}

/// The two clocks have no common zero. A batch starts after it was submitted, and after the one
/// before it by what the GPU's clock says; and it has ended by now.
fn record(submitted: Instant, times: &[Duration], subjects: &[Option<Subject>]) {
    static ANCHOR: Mutex<Option<(Instant, Duration)>> = Mutex::new(None);
    let (mut anchor, first, last) = (lock(&ANCHOR), times[0], times[times.len() - 1]);
    let by_the_gpu = anchor.and_then(|(host, gpu)| host.checked_add(first.checked_sub(gpu)?));
    let latest = Instant::now().checked_sub(last.saturating_sub(first)).unwrap_or(submitted);
    let start = by_the_gpu.unwrap_or(submitted).min(latest).max(submitted);
    *anchor = Some((start, first));
    for (pair, subject) in times.chunks(2).zip(subjects) {
        let [from, to] = [pair[0], pair[1].max(pair[0])].map(|at| start + at.saturating_sub(first));
        subject.inspect(|&subject| observer::get().timed_dispatch(subject, from..to));
    }
}
