//! `cargo accel devices`.

use accel_runtime::{DeviceInfo, DeviceKind};

const HARDWARE: &str = if cfg!(target_os = "macos") {
    "Metal comes with macOS. A virtual machine may have no GPU.\n"
} else if cfg!(windows) {
    "To get one, install the driver from your GPU's maker.\n"
} else {
    "To get one, install the Vulkan loader and your GPU's Vulkan driver:
  NVIDIA          its own driver; in a container, set NVIDIA_DRIVER_CAPABILITIES=all
  AMD and Intel   Mesa, which also has a software adapter for tests:
    Debian, Ubuntu  apt-get install mesa-vulkan-drivers libvulkan1
    Fedora          dnf install mesa-vulkan-drivers vulkan-loader
    Arch            pacman -S vulkan-icd-loader vulkan-radeon vulkan-intel vulkan-swrast
"
};

pub fn describe(devices: &[DeviceInfo]) -> String {
    let mut text = String::new();
    for device in devices {
        text += &format!("{device}\n   driver: {}\n", device.driver);
        let lacks = lacks(device);
        text.extend(lacks.is_empty().then_some("   lacks nothing\n"));
        text.extend(lacks.iter().map(|lack| format!("   lacks {lack}\n")));
    }
    if devices.len() > 1 {
        text += "\nKernels use the first. ACCEL_DEVICE takes an index, or part of a name.\n";
    }
    if devices.iter().all(|device| device.kind == DeviceKind::Software) {
        let what = if devices.is_empty() { "No adapter" } else { "\nNo hardware GPU" };
        text += &format!("{what} was found, so kernels run on rayon.\n{HARDWARE}");
    }
    text
}

fn lacks(device: &DeviceInfo) -> Vec<&'static str> {
    let all = [
        (
            device.kind == DeviceKind::Software,
            "a GPU: only ACCEL_TARGET=gpu and comparisons use it, and its times mean nothing",
        ),
        (!device.has_f64, "f64: loops that use it run on rayon"),
        (
            !device.has_int64,
            "64-bit integers: loops that use them, or a usize that may not fit 32 bits, run on rayon",
        ),
        (device.backend != "vulkan", "Vulkan's float controls: floats may differ from Rust's"),
    ];
    all.into_iter().filter_map(|(is_lacking, what)| is_lacking.then_some(what)).collect()
}
