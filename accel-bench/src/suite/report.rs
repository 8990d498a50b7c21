//! The suite's tables and its plot.

use accel::DeviceInfo;

use super::case::Workload;
use super::measure::{OnGpu, OnHost};
use super::peers::Ceiling;
use crate::table::goal;

const PEERS: [(&str, &str, f64); 2] =
    [("straightforward CUDA", "#2a78d6", 1.2), ("GCC OpenACC", "#d9730d", 2.0)];

pub struct Report {
    machine: String,
    gpu_rows: String,
    host_rows: String,
    /// Our speed over that of each of `PEERS`, at each size of each workload.
    ratios: Vec<(&'static str, [Option<f64>; 2])>,
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.*}", (-seconds.log10().floor() - 1.0).max(0.0) as usize, 1e3 * seconds)
}

fn sizes(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

/// A ratio, in bold if it misses its goal.
fn marked(ratio: Option<f64>, least: f64) -> String {
    ratio.map_or(String::new(), |ratio| {
        if ratio >= least { format!("{ratio:.2}") } else { format!("**{ratio:.2}**") }
    })
}

impl Report {
    pub fn new(device: &DeviceInfo, ceiling: Option<Ceiling>) -> Self {
        let cores = rayon::current_num_threads();
        let mut machine = format!(
            "{} ({}, driver {}), {cores} CPU threads.",
            device.name, device.backend, device.driver
        );
        if let Some(Ceiling { bytes, operations: [single, double] }) = ceiling {
            let [bytes, single, double] = [bytes, single, double].map(|rate| rate / 1e9);
            machine += &format!(
                "\nMeasured ceilings: {bytes:.0} GB/s; {single:.0} GFLOP/s in `f32` and {double:.0} in `f64`."
            );
        }
        if cfg!(debug_assertions) {
            machine += "\nThis is a debug build: measure with `--release`.";
        }
        Self { machine, gpu_rows: String::new(), host_rows: String::new(), ratios: Vec::new() }
    }

    /// Gives the new row.
    pub fn add_gpu(&mut self, workload: &Workload, times: &OnGpu, growth: Option<f64>) -> String {
        let over = |peer: Option<f64>| peer.map(|seconds| seconds / times.resident);
        let ratios = [times.straightforward, times.openacc].map(over);
        self.ratios.extend((!workload.is_fast_math()).then_some((workload.name, ratios)));
        let cells = [
            workload.name.to_owned(),
            sizes(&times.sizes),
            milliseconds(times.resident),
            milliseconds(times.end_to_end),
            format!("{:.0}", times.bytes / times.resident / 1e9),
            format!("{:.0}", times.operations / times.resident / 1e9),
            over(times.least).map_or(String::new(), |share| format!("{:.0}%", 100.0 * share)),
            marked(growth, 0.0),
            marked(ratios[0], 0.0),
            marked(ratios[1], 1.0),
            workload.rival.map_or(String::new(), |(_, least)| marked(over(times.rival), least)),
            workload
                .rival
                .map_or(String::new(), |(peer, least)| format!("{}: {least}", peer.name())),
        ];
        let row = format!("| {} |", cells.join(" | "));
        self.gpu_rows += &format!("{row}\n");
        row
    }

    pub fn add_host(&mut self, workload: &Workload, times: &OnHost) -> String {
        let all = [times.plain, times.by_hand, times.cpu, times.gpu, times.auto]
            .map(milliseconds)
            .join(" | ");
        let (ratio, least) = (times.by_hand / times.cpu, workload.on_cpu.1);
        let row = format!(
            "| {} | {} | {all} | {} | {least} |",
            workload.name,
            sizes(&times.sizes),
            marked(Some(ratio), least)
        );
        self.host_rows += &format!("{row}\n");
        row
    }

    pub fn markdown(&self) -> String {
        let means = PEERS.iter().enumerate().filter_map(|(peer, (name, _, least))| {
            let logarithms: Vec<_> =
                self.ratios.iter().filter_map(|(_, ratios)| Some(ratios[peer]?.ln())).collect();
            let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
            let verdict = goal(least, Some(mean >= *least));
            (!logarithms.is_empty()).then(|| {
                format!("- Against {name}, the geometric mean is {mean:.2}. Goal {verdict}.\n")
            })
        });
        let Self { machine, gpu_rows, host_rows, .. } = self;
        format!(
            "# Benchmark results\n\n\
            Written by `cargo run --release -p accel-bench`. [Benchmarks](benchmarks.md) explains the columns.\n\
            A ratio is our speed over the peer's, and is in bold where it misses its goal.\n\n{machine}\n\n\
            ![Speed against straightforward CUDA and OpenACC](results.svg)\n\n{}\n\
            ## On the GPU\n\n\
            | Workload | Size | Resident, ms | End to end, ms | GB/s | Gop/s | Of ceiling | Growth | To CUDA | To OpenACC | To rival | Rival, and goal |\n\
            |---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|\n{gpu_rows}\n\
            ## With the data on the host\n\n\
            | Workload | Size | Plain, ms | By hand, ms | `cpu`, ms | `gpu`, ms | `auto`, ms | `cpu` to by hand | Goal |\n\
            |---|---|--:|--:|--:|--:|--:|--:|--:|\n{host_rows}",
            means.collect::<String>()
        )
    }

    /// A row for each workload, with a dot for each size and peer on a logarithmic axis.
    pub fn svg(&self) -> String {
        let mut names: Vec<_> = self.ratios.iter().map(|&(name, _)| name).collect();
        names.dedup();
        let x = |ratio: f64| 130.0 + 64.0 * (ratio.log2().clamp(-2.0, 8.0) + 2.0);
        let y = |row: usize| 60 + 20 * row;
        let (bottom, mut parts) = (y(names.len()), Vec::new());
        for ratio in (-2..=8).map(|power| 2f64.powi(power)) {
            let (x, colour) = (x(ratio), if ratio == 1.0 { "#222" } else { "#ddd" });
            parts.push(format!(r#"<path d="M{x} 45V{bottom}" stroke="{colour}"/><text x="{x}" y="{}" text-anchor="middle">{ratio}×</text>"#, bottom + 16));
        }
        for (row, name) in names.iter().enumerate() {
            parts.push(format!(
                r#"<text x="118" y="{}" text-anchor="end">{name}</text>"#,
                y(row) + 4
            ));
            for (_, ratios) in self.ratios.iter().filter(|(other, _)| other == name) {
                let dots = ratios
                    .iter()
                    .zip(PEERS)
                    .filter_map(|(ratio, (_, colour, _))| Some((x((*ratio)?), colour)));
                parts.extend(dots.map(|(x, colour)| format!(r#"<circle cx="{x:.1}" cy="{}" r="4" fill="{colour}" fill-opacity="0.75"/>"#, y(row))));
            }
        }
        for (at, (name, colour, _)) in [400, 600].into_iter().zip(PEERS) {
            parts.push(format!(r#"<circle cx="{at}" cy="20" r="4" fill="{colour}"/><text x="{}" y="24">{name}</text>"#, at + 10));
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 800 {}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n\
            <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
            <text x=\"130\" y=\"24\" font-weight=\"bold\">The speed of accel, data resident, over</text>\n{}\n</svg>\n",
            bottom + 30,
            parts.join("\n")
        )
    }
}
