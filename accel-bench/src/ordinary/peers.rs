//! Runs the peers in JAX and PyTorch. peers/ordinary.py says what it prints.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use accel::{DeviceInfo, DeviceKind};
use anyhow::{Context, Result, bail, ensure};

use super::case::Size;
use super::rounds::Measurement;

macro_rules! scripts {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../peers/", $name)))),*] };
}

const SCRIPTS: [(&str, &str); 6] = scripts![
    "ordinary.py",
    "ordinary_inputs.py",
    "ordinary_jax.py",
    "ordinary_jax_device.py",
    "ordinary_torch.py",
    "ordinary_torch_device.py"
];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Framework {
    Jax,
    Torch,
}

impl Framework {
    pub const ALL: [Self; 2] = [Self::Jax, Self::Torch];

    pub fn name(self) -> &'static str {
        match self {
            Self::Jax => "JAX",
            Self::Torch => "PyTorch",
        }
    }
}

#[derive(Default)]
pub struct Peers(Vec<(Framework, String, Measurement)>);

impl Peers {
    /// A peer that is missing or fails is left out, with a message.
    pub fn run(kernels: &[&str], size: Size, device: &DeviceInfo) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        for (name, text) in SCRIPTS {
            std::fs::write(folder.path().join(name), text)?;
        }
        let mut python = Command::new("python3");
        python.arg(folder.path().join(SCRIPTS[0].0)).args(kernels).stderr(Stdio::inherit());
        python.args((size == Size::Quick).then_some("--quick"));
        // Beside a software adapter only the answers count, and any device can give those.
        if device.kind != DeviceKind::Software {
            python.args(["--device", &device.name]);
        }
        let output = match python.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                eprintln!("python3 was not found, so the peers are left out");
                return Ok(Self::default());
            }
            output => output.context("cannot start python3")?,
        };
        ensure!(output.status.success(), "the peers' script failed ({})", output.status);
        Self::parse(str::from_utf8(&output.stdout)?)
    }

    fn parse(text: &str) -> Result<Self> {
        let row = |line: &str| {
            let words: Vec<_> = line.split_whitespace().collect();
            let (framework, kernel, milliseconds, checksum) = match words[..] {
                ["jax", kernel, time, checksum] => (Framework::Jax, kernel, time, checksum),
                ["torch", kernel, time, checksum] => (Framework::Torch, kernel, time, checksum),
                _ => bail!("the peers' script printed {line:?}"),
            };
            let seconds = milliseconds.parse::<f64>()? / 1e3;
            Ok((framework, kernel.to_owned(), Measurement { seconds, checksum: checksum.parse()? }))
        };
        text.lines().map(row).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, framework: Framework, kernel: &str) -> Option<&Measurement> {
        self.0.iter().find(|row| row.0 == framework && row.1 == kernel).map(|row| &row.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_found_by_framework_and_kernel() {
        let peers = Peers::parse("torch sobel 500 1e+01\njax sobel 250 -2.5e+00\n").unwrap();
        let jax = peers.get(Framework::Jax, "sobel").unwrap();
        assert_eq!((jax.seconds, jax.checksum), (0.25, -2.5));
        assert!(peers.get(Framework::Torch, "resize").is_none());
        assert!(Peers::parse("jax sobel 250").is_err());
    }
}
