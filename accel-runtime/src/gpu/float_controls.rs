//! Whether a Vulkan driver can be told to keep NaN, infinity and the sign of zero.

#[derive(Clone, Copy)]
pub(super) struct FloatControls {
    pub preserves_f32: bool,
    pub preserves_f64: bool,
}

impl FloatControls {
    /// `None` if the adapter does not take SPIR-V.
    #[cfg(any(windows, target_os = "linux", target_os = "android"))]
    pub fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        use ash::vk;

        let takes_spirv = adapter.features().contains(wgpu::Features::PASSTHROUGH_SHADERS);
        if !takes_spirv || super::switch::get().unmarked {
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
        Some(Self {
            preserves_f32: controls.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
            preserves_f64: controls.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE,
        })
    }

    #[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
    pub fn of(_: &wgpu::Adapter) -> Option<Self> {
        None
    }

    pub fn preserves(self, width: u32) -> bool {
        (width == 32 && self.preserves_f32) || (width == 64 && self.preserves_f64)
    }
}
