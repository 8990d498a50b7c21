//! Builds a peer with nvcc and runs it as a process of its own.
//!
//! A peer's arguments are the rounds, the repeats and its sizes. It reads its input arrays from
//! standard input. It writes a line with its card's name, a line with the seconds of each round,
//! and its output array. Arrays are raw `f32`. So a peer gets our inputs, and our checks.

use std::io::{ErrorKind, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::timing::{Schedule, Timing};

pub struct Peer {
    /// As the table names it.
    pub name: &'static str,
    pub source: &'static str,
    pub libraries: &'static [&'static str],
}

pub struct PeerRun {
    pub device: String,
    pub timing: Timing,
    pub output: Vec<f32>,
}

pub struct Nvcc {
    folder: TempDir,
}

impl Nvcc {
    /// `None` if it is not on the `PATH`.
    pub fn find() -> Result<Option<Self>> {
        match Command::new("nvcc").arg("--version").output() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            output => succeeded("nvcc", output.context("cannot start nvcc")?)?,
        };
        let folder = TempDir::new()?;
        std::fs::write(folder.path().join("peer.cuh"), include_str!("../peers/peer.cuh"))?;
        Ok(Some(Self { folder }))
    }

    pub fn run(
        &self,
        peer: &Peer,
        schedule: Schedule,
        sizes: &[usize],
        inputs: &[&[f32]],
    ) -> Result<PeerRun> {
        // Files, since a pipe is slow in some sandboxes.
        let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
        inputs.iter().try_for_each(|array| input.write_all(bytemuck::cast_slice(array)))?;
        input.rewind()?;
        let ended = Command::new(self.build(peer)?)
            .args([schedule.rounds, schedule.repeats].iter().chain(sizes).map(usize::to_string))
            .stdin(input)
            .stdout(output.try_clone()?)
            .output()?;
        succeeded("the peer", ended)?;
        let mut answer = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut answer)?;
        parse(&answer, schedule)
    }

    fn build(&self, peer: &Peer) -> Result<PathBuf> {
        std::fs::write(self.folder.path().join("peer.cu"), peer.source)?;
        let output = Command::new("nvcc")
            .current_dir(&self.folder)
            .args(["-O3", "-std=c++17", "-arch=native", "peer.cu", "-o", "peer"])
            .args(peer.libraries.iter().map(|library| format!("-l{library}")))
            .output()?;
        succeeded("nvcc", output)?;
        Ok(self.folder.path().join("peer"))
    }
}

fn succeeded(program: &str, Output { status, stdout, stderr }: Output) -> Result<Vec<u8>> {
    let message = String::from_utf8_lossy(&stderr);
    ensure!(status.success(), "{program} failed ({status}): {}", message.trim_end());
    Ok(stdout)
}

fn parse(answer: &[u8], schedule: Schedule) -> Result<PeerRun> {
    let parts: Vec<&[u8]> = answer.splitn(3, |&byte| byte == b'\n').collect();
    let [device, times, output] = parts[..] else { bail!("the peer's answer is cut short") };
    let rounds: Vec<f64> =
        str::from_utf8(times)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    ensure!(rounds.len() == schedule.rounds, "the peer timed {} rounds", rounds.len());
    Ok(PeerRun {
        device: str::from_utf8(device)?.to_owned(),
        timing: schedule.summarise(&rounds),
        output: output.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect(),
    })
}
