//! The device for each target.

use std::fmt::Write;

use super::info::{DeviceInfo, DeviceKind};
use super::interface::{Driver, Gpu, NoAdapter, StartUp};
use crate::kernel::reason::Reason;
use crate::support::settings::{self, Target};

const NONE_INSTALLED: &str = "no Vulkan, Metal or DX12 adapter was found. Install the GPU's driver, \
    or a software one (mesa-vulkan-drivers on Debian and Ubuntu), or set ACCEL_TARGET to auto, cpu or seq";

fn driver() -> Result<&'static dyn Driver, Reason> {
    #[cfg(feature = "__test")]
    if let Some(mock) = super::mock::Mock::current() {
        return Ok(mock);
    }
    #[cfg(feature = "gpu")]
    return Ok(&super::wgpu_backend::Wgpu);
    #[cfg(not(feature = "gpu"))]
    Err(Reason::NoGpuFeature)
}

/// The adapters of this machine, best first. Kernels use the first, unless `ACCEL_DEVICE` names
/// another. This loads the drivers, but opens no device.
pub fn devices() -> Vec<DeviceInfo> {
    driver().map_or(Vec::new(), Driver::devices)
}

/// Makes kernels use this one of [`devices`], whatever `ACCEL_DEVICE` says.
///
/// It gives false, and changes nothing, if a device has been selected or opened already, so call it
/// before the first annotated function.
#[must_use]
pub fn select_device(device: &DeviceInfo) -> bool {
    driver().is_ok_and(|driver| driver.select(device))
}

/// The device for the `gpu` target. Panics if there is none.
pub(crate) fn required() -> Gpu {
    let driver = driver().unwrap_or_else(|reason| panic!("accel: the target is gpu, but {reason}"));
    let name = match driver.chosen() {
        Ok(info) => &info.name,
        Err(NoAdapter::NoMatch(wanted)) => no_match(driver, wanted),
        Err(NoAdapter::NoneInstalled) => panic!("accel: the target is gpu, but {NONE_INSTALLED}"),
    };
    driver.open().unwrap_or_else(|reason| {
        panic!("accel: cannot open {name}: {reason}. Set ACCEL_DEVICE, or ACCEL_TARGET=cpu")
    })
}

/// The device for the `auto` target.
pub(crate) fn hardware() -> Result<Gpu, Reason> {
    hardware_of(driver()?)
}

fn hardware_of(driver: &'static dyn Driver) -> Result<Gpu, Reason> {
    match driver.chosen() {
        Ok(info) if info.kind != DeviceKind::Software => {
            driver.open().and_then(|gpu| gpu.health().map(|()| gpu))
        }
        Ok(_) | Err(NoAdapter::NoneInstalled) => Err(Reason::NoHardware),
        Err(NoAdapter::NoMatch(wanted)) => no_match(driver, wanted),
    }
}

/// What `hardware` gives, if finding that out costs nothing.
pub(crate) fn hardware_if_known() -> Option<Result<Gpu, Reason>> {
    let is_slow = |driver: &'static dyn Driver| {
        let is_hardware = |info: &DeviceInfo| info.kind != DeviceKind::Software;
        !driver.is_loaded() || driver.chosen().is_ok_and(is_hardware) && driver.opened().is_none()
    };
    (!driver().is_ok_and(is_slow)).then(hardware)
}

/// Opening takes no time once `hardware` is known.
pub(crate) fn start_up() -> StartUp {
    let own = driver().map_or(StartUp::USUAL, Driver::start_up);
    if hardware_if_known().is_some() { StartUp { open: 0.0, ..own } } else { own }
}

/// `hardware`, for another thread to call. It leaves all failures to the launch that meets them.
pub(crate) fn hardware_later() -> impl FnOnce() -> Option<Gpu> + Send {
    let driver = driver().ok();
    move || hardware_of(driver.filter(|driver| driver.chosen().is_ok())?).ok()
}

/// The device for a comparison, which goes on without one.
pub(crate) fn any() -> Result<Gpu, Reason> {
    let driver = driver()?;
    match driver.chosen() {
        Ok(_) => driver.open(),
        Err(NoAdapter::NoneInstalled) => Err(Reason::NoAdapter),
        Err(NoAdapter::NoMatch(wanted)) => no_match(driver, wanted),
    }
}

/// False if this thread's launches surely stay on the host.
pub(crate) fn may_be_used() -> bool {
    match settings::target() {
        // Each launch of a comparison leaves its results on the host.
        _ if settings::is_comparing() => false,
        Target::Gpu => true,
        Target::Auto => !matches!(hardware_if_known(), Some(Err(_))),
        _ => false,
    }
}

pub(crate) fn if_open() -> Option<Gpu> {
    driver().ok()?.opened()?.ok()
}

/// Loses the device, for tests of what follows.
pub fn destroy_device() {
    required().destroy();
}

fn no_match(driver: &dyn Driver, wanted: &str) -> ! {
    let devices = driver.devices();
    let mut choices =
        if devices.is_empty() { ", and no adapter was found" } else { ". The adapters are:" }
            .to_owned();
    devices.iter().for_each(|device| _ = write!(choices, "\n  {device}"));
    panic!(
        "accel: ACCEL_DEVICE is {wanted:?}, but must be an adapter's index or part of its name{choices}"
    )
}
