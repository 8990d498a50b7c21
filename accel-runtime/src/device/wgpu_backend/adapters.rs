//! The adapters of this machine, and the choice of one.

use std::sync::OnceLock;

use super::connection;
use crate::device::info::{DeviceInfo, DeviceKind};
use crate::device::interface::NoAdapter;
use crate::device::switch::{self, Fault};
use crate::support::settings;

#[derive(Clone)]
pub(super) struct Adapter {
    pub raw: wgpu::Adapter,
    pub info: DeviceInfo,
}

/// The program's own choice, which takes the place of `ACCEL_DEVICE`.
pub(super) static PICKED: OnceLock<Adapter> = OnceLock::new();
static ADAPTERS: OnceLock<Vec<Adapter>> = OnceLock::new();

pub(super) fn all() -> &'static [Adapter] {
    ADAPTERS.get_or_init(|| {
        let switch = switch::get();
        if wgpu::Instance::enabled_backend_features().is_empty() || switch.strikes(Fault::NoAdapter)
        {
            return Vec::new();
        }
        let backends = if switch.gl { wgpu::Backends::GL } else { wgpu::Backends::PRIMARY };
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            // The default turns on validation layers in the user's debug builds.
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let mut found = pollster::block_on(instance.enumerate_adapters(backends));
        // Where two APIs reach one card, Vulkan is the one that keeps Rust's floats.
        found.sort_by_cached_key(|raw| {
            let info = raw.get_info();
            (kind(info.device_type), info.backend != wgpu::Backend::Vulkan)
        });
        let described = |(index, raw): (_, &wgpu::Adapter)| {
            describe(index, raw.clone(), connection::offered_features(raw))
        };
        found.iter().enumerate().map(described).collect()
    })
}

fn kind(device_type: wgpu::DeviceType) -> DeviceKind {
    match device_type {
        wgpu::DeviceType::DiscreteGpu => DeviceKind::Discrete,
        wgpu::DeviceType::IntegratedGpu => DeviceKind::Integrated,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => DeviceKind::Other,
        wgpu::DeviceType::Cpu if switch::get().discrete => DeviceKind::Discrete,
        wgpu::DeviceType::Cpu => DeviceKind::Software,
    }
}

pub(super) fn describe(index: usize, raw: wgpu::Adapter, features: wgpu::Features) -> Adapter {
    let info = raw.get_info();
    let info = DeviceInfo {
        index,
        kind: kind(info.device_type),
        backend: info.backend.to_str(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        name: info.name,
        has_f64: features.contains(wgpu::Features::SHADER_F64),
        has_int64: features.contains(wgpu::Features::SHADER_INT64),
    };
    Adapter { raw, info }
}

pub(super) fn chosen() -> Result<&'static Adapter, NoAdapter> {
    if let Some(picked) = PICKED.get() {
        return Ok(picked);
    }
    let Some(wanted) = &settings::get().device else {
        return all().first().ok_or(NoAdapter::NoneInstalled);
    };
    static NAMED: OnceLock<Option<&Adapter>> = OnceLock::new();
    let named = NAMED.get_or_init(|| match wanted.parse::<usize>() {
        // A longer number is a model, such as 4090.
        Ok(index) if wanted.len() <= 2 => all().get(index),
        _ => all().iter().find(|a| a.info.name.to_lowercase().contains(&wanted.to_lowercase())),
    });
    named.ok_or(NoAdapter::NoMatch(wanted))
}

/// False until something has loaded the drivers.
pub(super) fn are_listed() -> bool {
    ADAPTERS.get().is_some() || PICKED.get().is_some()
}
