//! A launch as the device runs it, and the parts of the device that time loops use.

use std::sync::Mutex;

use crate::device::watchdog::Limits;
use crate::device::wgpu_backend::batches::Command;
use crate::device::wgpu_backend::connection::Connection;
use crate::device::wgpu_backend::copier::{Copier, Transfer};
use crate::device::wgpu_backend::mailbox::LazyMailbox;
use crate::device::wgpu_backend::pipeline::Builder;
use crate::device::wgpu_backend::pool::{self, Pool};
use crate::device::wgpu_backend::transfer::Engine;
use crate::kernel::descriptor::Kernel;
use crate::kernel::reason::Reason;
use crate::support::{lock, settings};

/// A buffer, and the bytes of it that are in use.
pub(in crate::device::wgpu_backend) type Bound = (wgpu::Buffer, u64);

#[derive(Clone)]
pub(in crate::device::wgpu_backend) struct Launch {
    pub kernel: &'static Kernel,
    pub commands: Vec<Command>,
    pub arrays: Vec<Bound>,
}

pub(in crate::device::wgpu_backend) struct Context<'a> {
    pub device: &'static Connection,
    pub builder: Builder<'static>,
    pub is_trusted: bool,
    pub limits: &'static Limits,
    pub pool: &'static Mutex<Pool>,
    pub status: &'static wgpu::Buffer,
    pub mailbox: &'static LazyMailbox,
    pub copier: &'static Copier,
    pub engine: &'a mut Engine,
}

impl Context<'_> {
    pub fn push(&mut self, commands: impl IntoIterator<Item = Command>) -> Result<(), Reason> {
        commands.into_iter().try_for_each(|command| self.engine.queue.push(self.device, command))
    }

    pub fn submit(&mut self) -> Result<(), Reason> {
        self.engine.queue.submit(self.device, |_| {}).map(drop)
    }

    /// From the first buffer of each pair to the second.
    pub fn copy<'b>(
        &mut self,
        pairs: impl Iterator<Item = (&'b Bound, &'b Bound)>,
    ) -> Result<(), Reason> {
        self.transfer(pairs.map(|((from, size), (to, _))| Transfer {
            from,
            offset: 0,
            to,
            at: 0,
            size: *size,
        }))
    }

    /// They do not overlap, and come after all that is queued.
    pub fn transfer<'b>(&mut self, all: impl Iterator<Item = Transfer<'b>>) -> Result<(), Reason> {
        let mut short = Vec::new();
        for transfer in all {
            match self.copier.command(&self.builder, (self.pool, &self.engine.queue), &transfer) {
                Some(command) => self.push([command])?,
                None => short.push(transfer),
            }
        }
        if short.is_empty() {
            return Ok(());
        }
        let copy = |encoder: &mut wgpu::CommandEncoder| {
            for Transfer { from, offset, to, at, size } in short {
                encoder.copy_buffer_to_buffer(from, offset, to, at, size);
            }
        };
        self.engine.queue.submit(self.device, copy).map(drop)
    }

    /// A buffer like each of these, if there is memory to spare. The pool may have one whose owner is gone
    /// while `launches` still need it.
    pub fn spares<'b>(
        &self,
        models: impl Iterator<Item = &'b Bound>,
        launches: impl Iterator<Item = &'b Launch> + Clone,
    ) -> Option<Vec<Bound>> {
        settings::get().device_memory.is_none().then_some(())?;
        let arrays = launches.flat_map(|launch| &launch.arrays);
        let is_busy = |buffer: &wgpu::Buffer| arrays.clone().any(|(other, _)| other == buffer);
        let spare = |(model, size): &Bound| {
            let idle = lock(self.pool).take_unless(model.size(), is_busy);
            let new = || self.device.allocate(model.size(), pool::usage(self.device)).ok();
            Some((idle.or_else(new)?, *size))
        };
        models.map(spare).collect()
    }

    pub fn give_back(&self, spares: Vec<Bound>) {
        spares.into_iter().for_each(|(buffer, _)| lock(self.pool).put(buffer));
    }
}
