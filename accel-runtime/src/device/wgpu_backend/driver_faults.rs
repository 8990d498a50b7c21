//! The faults of particular drivers, and what the runtime does about each.
//!
//! To avoid a new one, add a row to [`FAULTS`]. If a question can show it, add a row to `probes` instead.
//! Faults that every shader is written around have a table of the same name in the compiler.

use wgpu::{AdapterInfo, Backend, DeviceType};

use crate::device::switch::{self, Fault};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Workaround {
    /// A shader with loops ends with a short one, and faults if that was left early.
    Canary,
    /// Each command buffer advances a count, which the host checks: see `receipts`.
    Receipts,
    /// The library's routines do not rely on the marks of float operations.
    DistrustMarks,
    /// Shaders ask for subnormals although the driver does not offer them.
    DemandSubnormals,
    /// Launches are cut to fit a watchdog.
    ShortSubmissions,
    /// No workgroup waits for another, so a scan takes three stages.
    NoChains,
}

/// Whether a driver has the fault, and what avoids it.
type Row = (fn(&Identity<'_>) -> bool, Workaround);

const FAULTS: &[Row] = &[
    // Mesa's software driver silently left loops after 65535 trips until version 26.
    (|it| it.name.contains("llvmpipe") && !it.is_lavapipe_since(26), Workaround::Canary),
    // Metal may abandon a command buffer, and wgpu does not say so.
    (
        |it| it.backend == Backend::Metal || switch::get().injects(Fault::Dropped),
        Workaround::Receipts,
    ),
    // Only NVIDIA's own driver is known to keep to the marks.
    (|it| !it.is_nvidias(), Workaround::DistrustMarks),
    // It does not report `DenormPreserve` for `f32`, but honours it. vkd3d-proton relies on that too.
    (|it| it.is_nvidias(), Workaround::DemandSubnormals),
    // A GPU is reset after about 2 s. NVIDIA's driver for Linux does that only for a display server's sake.
    (
        |it| !(it.is_software || it.is_nvidias() && it.is_headless_linux),
        Workaround::ShortSubmissions,
    ),
    // No API promises that a workgroup goes on while another spins, and on Apple's GPUs it may not.
    (
        |it| it.backend != Backend::Vulkan || !(it.is_nvidias() || it.is_lavapipe_since(26)),
        Workaround::NoChains,
    ),
];

/// What a driver is recognised by.
#[derive(Clone, Copy)]
struct Identity<'a> {
    name: &'a str,
    driver: &'a str,
    version: &'a str,
    backend: Backend,
    is_software: bool,
    is_headless_linux: bool,
}

impl Identity<'_> {
    /// Mesa's driver for the same cards has another name.
    fn is_nvidias(&self) -> bool {
        self.driver == "NVIDIA"
    }

    fn is_lavapipe_since(&self, major: u32) -> bool {
        self.name.contains("llvmpipe") && self.mesa_version() >= Some(major)
    }

    fn mesa_version(&self) -> Option<u32> {
        self.version.split_once("Mesa ")?.1.split('.').next()?.parse().ok()
    }

    fn workarounds(&self) -> Vec<Workaround> {
        FAULTS.iter().filter(|(has_it, _)| has_it(self)).map(|row| row.1).collect()
    }
}

pub(super) fn workarounds(adapter: &AdapterInfo) -> Vec<Workaround> {
    let has_display =
        ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    let identity = Identity {
        name: &adapter.name,
        driver: &adapter.driver,
        version: &adapter.driver_info,
        backend: adapter.backend,
        is_software: adapter.device_type == DeviceType::Cpu,
        is_headless_linux: cfg!(target_os = "linux") && !has_display,
    };
    identity.workarounds()
}

#[cfg(test)]
mod tests {
    use super::Workaround::*;
    use super::*;

    #[test]
    fn each_driver_gets_its_own_workarounds() {
        let lavapipe = Identity {
            name: "llvmpipe (LLVM 15.0.6, 256 bits)",
            driver: "llvmpipe",
            version: "Mesa 22.3.6 (LLVM 15.0.6)",
            backend: Backend::Vulkan,
            is_software: true,
            is_headless_linux: true,
        };
        let nvidia = Identity {
            name: "H200",
            driver: "NVIDIA",
            version: "580",
            is_software: false,
            ..lavapipe
        };
        for (identity, expected) in [
            (lavapipe, &[Canary, DistrustMarks, NoChains][..]),
            (Identity { version: "", ..lavapipe }, &[Canary, DistrustMarks, NoChains]),
            (Identity { version: "Mesa 26.2.0-devel", ..lavapipe }, &[DistrustMarks]),
            (nvidia, &[DemandSubnormals]),
            (
                Identity { is_headless_linux: false, ..nvidia },
                &[DemandSubnormals, ShortSubmissions],
            ),
            (Identity { driver: "NVK", ..nvidia }, &[DistrustMarks, ShortSubmissions, NoChains]),
            (
                Identity { driver: "", backend: Backend::Metal, ..nvidia },
                &[Receipts, DistrustMarks, ShortSubmissions, NoChains],
            ),
        ] {
            assert_eq!(
                identity.workarounds(),
                expected,
                "{} {}",
                identity.driver,
                identity.version
            );
        }
    }
}
