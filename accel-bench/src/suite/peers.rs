//! The CUDA and OpenACC programs. Each is started once, and answers requests as `peers/suite.h` says.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::case::{Case, Tolerance, Workload};

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    /// One thread for each iteration of the parallel loops, with nvcc's default float rules.
    Straightforward,
    /// The same kernels with no fused operations, as Rust has it.
    SameFloats,
    FastMath,
    /// Hand-tuned, or a library's, with its name.
    Tuned(&'static str),
    OpenAcc,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Straightforward => "straightforward CUDA",
            Self::SameFloats => "CUDA, `-fmad=false`",
            Self::FastMath => "CUDA, `--use_fast_math`",
            Self::Tuned(name) => name,
            Self::OpenAcc => "OpenACC",
        }
    }
}

const SOURCES: [(&str, &str); 4] = [
    ("suite.h", include_str!("../../peers/suite.h")),
    ("plain.cuh", include_str!("../../peers/plain.cuh")),
    ("suite.cu", include_str!("../../peers/suite.cu")),
    ("openacc.c", include_str!("../../peers/openacc.c")),
];
const NVCC: &str = "nvcc -O3 -std=c++17 -arch=native suite.cu";
const GCC: &str = "gcc -O3 -fopenacc -foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80 \
    -foffload-options=-lm -fno-math-errno -fcf-protection=none -fno-stack-protector -no-pie openacc.c -lm";

struct Server {
    child: Child,
    answers: BufReader<ChildStdout>,
}

/// By `Peer`: the default, unfused and fast CUDA builds, and OpenACC.
pub struct Peers {
    servers: [Option<Server>; 4],
    _folder: TempDir,
}

/// What the card can do at best, as the CUDA peer measures it.
#[derive(Clone, Copy)]
pub struct Ceiling {
    pub bytes: f64,
    /// Operations a second in `f32` and in `f64`, where a fused multiply-add is two.
    pub operations: [f64; 2],
}

impl Ceiling {
    /// The least time that the case could take.
    pub fn seconds(self, case: &Case) -> f64 {
        (case.bytes / self.bytes)
            .max(case.operations / self.operations[usize::from(case.is_double())])
    }
}

impl Server {
    fn start(program: &Path, device: &str) -> Result<Self> {
        let mut child =
            Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("it is piped")?);
        let mut server = Self { child, answers };
        let card = server.line()?;
        ensure!(card.trim() == device, "it runs on {}, and accel on {device}", card.trim());
        Ok(server)
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "it has stopped");
        Ok(line)
    }

    fn ask(&mut self, request: &str) -> Result<Vec<f64>> {
        writeln!(self.child.stdin.as_mut().context("it is piped")?, "{request}")?;
        Ok(self.line()?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Peers {
    /// Builds those whose tools exist, and says which do not. `openacc` is one that is built already.
    pub fn start(device: &str, openacc: Option<&Path>) -> Result<Self> {
        let folder = TempDir::new()?;
        SOURCES
            .iter()
            .try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
        let commands = [
            format!("{NVCC} -DTUNED -lcublas"),
            format!("{NVCC} -fmad=false"),
            format!("{NVCC} --use_fast_math"),
            GCC.to_owned(),
        ];
        let start = |number: usize| {
            let program = folder.path().join(format!("peer{number}"));
            if let Some(built) = openacc.filter(|_| commands[number] == GCC) {
                return Server::start(built, device);
            }
            let mut words = commands[number].split_whitespace();
            let mut compiler = Command::new(words.next().unwrap_or_default());
            let output =
                compiler.args(words).arg("-o").arg(&program).current_dir(&folder).output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            Server::start(&program, device)
        };
        let servers = std::thread::scope(|scope| {
            [0, 1, 2, 3].map(|number| (number, scope.spawn(move || start(number)))).map(
                |(number, thread)| {
                    let server = thread.join().expect("starting a peer does not panic");
                    server
                        .inspect_err(|error| {
                            eprintln!("Going on without `{}`: {error:#}", commands[number])
                        })
                        .ok()
                },
            )
        });
        Ok(Self { servers, _folder: folder })
    }

    pub fn ceiling(&mut self) -> Option<Ceiling> {
        let &[bytes, single, double] = &self.servers[0].as_mut()?.ask("ceiling").ok()?[..] else {
            return None;
        };
        Some(Ceiling { bytes, operations: [single, double] })
    }

    /// The median seconds of a run, or `None` if there is no such peer. `digest` is the reference's.
    pub fn time(
        &mut self,
        peer: Peer,
        workload: &Workload,
        case: &Case,
        digest: &[[f64; 2]],
    ) -> Option<Result<f64>> {
        let (server, suffix) = match peer {
            Peer::Straightforward => (0, ""),
            Peer::Tuned(_) => (0, "-tuned"),
            Peer::SameFloats => (1, ""),
            Peer::FastMath => (2, ""),
            Peer::OpenAcc => (3, ""),
        };
        let answer = self.servers[server]
            .as_mut()?
            .ask(&format!("{}{suffix} {case}", workload.standard_name()));
        Some(answer.and_then(|numbers| {
            let (&seconds, sums) = numbers.split_first().context("its answer is empty")?;
            ensure!(sums.len() == digest.len(), "its answer is cut short");
            // A peer fuses and reorders more than we do.
            let share = match workload.tolerance {
                Tolerance::Each(share) => share.max(1e-6),
                Tolerance::Chaotic => 0.01,
            };
            let used = digest.iter().filter(|[_, size]| *size > 0.0).count().max(1);
            let mean = digest.iter().map(|[_, size]| size).sum::<f64>() / used as f64;
            for (bucket, (found, [sum, size])) in sums.iter().zip(digest).enumerate() {
                ensure!(
                    (found - sum).abs() <= share * size.max(mean),
                    "bucket {bucket} sums to {found}, not {sum}"
                );
            }
            Ok(seconds)
        }))
    }
}
