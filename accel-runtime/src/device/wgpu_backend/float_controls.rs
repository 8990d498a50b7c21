//! Whether a Vulkan driver can be told to keep NaN, infinity, the sign of zero and subnormals.

use crate::device::switch;

#[derive(Clone, Copy, Default, Hash)]
pub(super) struct FloatControls {
    /// Where it keeps NaN, infinity and the sign of zero.
    pub specials: Widths,
    /// Where it is asked to keep subnormals. Only a probe shows whether it does.
    pub subnormals: Widths,
}

#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Widths {
    pub f32: bool,
    pub f64: bool,
}

impl Widths {
    pub fn contains(self, width: u32) -> bool {
        (width == 32 && self.f32) || (width == 64 && self.f64)
    }
}

impl FloatControls {
    /// `None` if the adapter does not take SPIR-V.
    #[cfg(any(windows, target_os = "linux", target_os = "android"))]
    pub fn of(adapter: &wgpu::Adapter, demands_subnormals: bool) -> Option<Self> {
        use ash::vk;

        let takes_spirv = adapter.features().contains(wgpu::Features::PASSTHROUGH_SHADERS);
        if !takes_spirv || switch::get().unmarked {
            return None;
        }
        // SAFETY: the adapter is only asked questions, and nothing of it is destroyed.
        let vulkan = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
        let instance = vulkan.shared_instance();
        let version = vulkan.physical_device_capabilities().properties().api_version;
        let mut controls = vk::PhysicalDeviceFloatControlsProperties::default();
        // Before 1.2 they are an extension, which wgpu does not enable.
        if version.min(instance.instance_api_version()) >= vk::API_VERSION_1_2 {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut controls);
            let device = vulkan.raw_physical_device();
            // SAFETY: the device belongs to this instance, and both know the call and the struct.
            unsafe {
                instance.raw_instance().get_physical_device_properties2(device, &mut properties);
            }
        }
        let specials = Widths {
            f32: controls.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
            f64: controls.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE,
        };

        let mut subnormals = Widths {
            f32: controls.shader_denorm_preserve_float32 == vk::TRUE || demands_subnormals,
            f64: controls.shader_denorm_preserve_float64 == vk::TRUE,
        };
        if controls.denorm_behavior_independence == vk::ShaderFloatControlsIndependence::NONE
            && subnormals.f32 != subnormals.f64
        {
            subnormals = Widths::default();
        }
        Some(Self { specials, subnormals })
    }

    #[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
    pub fn of(_: &wgpu::Adapter, _: bool) -> Option<Self> {
        None
    }
}
