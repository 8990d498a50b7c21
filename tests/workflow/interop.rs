//! Kernels on the application's own device. A process has one, so each test is isolated.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use accel::interop::{self, wgpu};
use accel::{Array, Target};

use crate::assert_contains;
use crate::child::isolated;
use crate::kernels::scale;
use crate::support::{observe, on_gpu};

#[accel::kernels]
fn advance(points: &mut Array<[f32; 2]>) {
    for point in points.iter_mut() {
        point[0] += 1.0;
        point[1] += 2.0;
    }
}

#[accel::kernels]
fn double(values: &mut Array<f32>) {
    for i in 0..values.len() {
        values[i] *= 2.0;
    }
}

fn open(
    features: fn(&wgpu::Adapter) -> wgpu::Features,
) -> (wgpu::Adapter, wgpu::Device, wgpu::Queue) {
    let (backends, flags) = (wgpu::Backends::PRIMARY, wgpu::InstanceFlags::empty());
    let rest = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..rest });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let wanted =
        wgpu::DeviceDescriptor { required_features: features(&adapter), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
    (adapter, device, queue)
}

fn adopted() -> (wgpu::Device, wgpu::Queue) {
    let (adapter, device, queue) = open(interop::features);
    interop::use_device(&adapter, &device, &queue).unwrap();
    (device, queue)
}

/// With the application's own commands, which would fail on another device's buffer.
fn read((device, queue): &(wgpu::Device, wgpu::Queue), from: wgpu::BufferSlice<'_>) -> Vec<f32> {
    assert!(
        from.buffer().usage().contains(wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::STORAGE)
    );
    let (size, usage) = (from.size(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    let to = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(from.buffer(), from.offset(), &to, 0, size);
    encoder.map_buffer_on_submit(&to, wgpu::MapMode::Read, .., Result::unwrap);
    queue.submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let bytes = to.get_mapped_range(..).unwrap();
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

#[test]
fn results_are_reached_without_coming_to_the_host() {
    isolated(&[], || {
        let (device, mut points) = (adopted(), Array::from(vec![[0.0f32; 2]; 100]));
        let mut values = Array::from(vec![1.0; 100]);
        let ((), profile) = observe(Target::Gpu, || {
            for frame in [1.0, 2.0, 3.0f32] {
                advance(&mut points);
                double(&mut values);
                let drawn = read(&device, interop::buffer(&mut points).unwrap());
                assert_eq!(drawn, [frame, 2.0 * frame].repeat(100));
                assert_eq!(
                    read(&device, interop::buffer(&mut values).unwrap()),
                    [frame.exp2(); 100]
                );
            }
        });
        for (name, bytes) in [("advance", 800), ("double", 400)] {
            let own = profile.of(name);
            assert_eq!((own.runs.gpu, own.bytes_to_device, own.bytes_to_host), (3, bytes, 0));
        }
        assert_eq!(profile.of("interop::buffer").bytes_to_device, 0);
        assert_eq!(points[99], [3.0, 6.0]);
    });
}

#[test]
fn the_buffer_follows_the_host_and_every_target() {
    isolated(&[], || {
        let (device, mut points) = (adopted(), Array::from(vec![[0.0f32; 2]; 100]));
        let mut expected = points.to_vec();
        let (gpu, cpu, seq) = (Target::Gpu, Target::Cpu, Target::Seq);
        for (step, target) in [seq, gpu, gpu, cpu, seq, gpu, seq, cpu, gpu].into_iter().enumerate()
        {
            accel::with_target(target, || advance(&mut points));
            expected.iter_mut().for_each(|[x, y]| (*x, *y) = (*x + 1.0, *y + 2.0));
            if step % 2 == 0 {
                (points[step][1], expected[step][1]) = (-1.0, -1.0);
            }
            assert_eq!(read(&device, interop::buffer(&mut points).unwrap()), expected.concat());
        }
        assert_eq!(*points, expected);
    });
}

#[test]
fn the_application_may_poll_from_another_thread() {
    isolated(&[], || {
        let ((device, _), is_done) = (adopted(), Arc::new(AtomicBool::new(false)));
        let stop = Arc::clone(&is_done);
        let poller = std::thread::spawn(move || {
            while !stop.load(Relaxed) {
                device.poll(wgpu::PollType::Poll).unwrap();
                std::thread::yield_now();
            }
        });
        let mut values = [1.0; 8];
        on_gpu("scale", || (0..100).for_each(|_| scale(&mut values, &[2.0; 8])));
        assert_eq!(values, [100f32.exp2(); 8]);
        is_done.store(true, Relaxed);
        poller.join().unwrap();
    });
}

#[test]
fn a_lost_device_is_noticed_whatever_the_applications_handler_does() {
    isolated(&[], || {
        let ((device, _), mut values) = (adopted(), [1.0; 8]);
        device.on_uncaptured_error(Arc::new(drop));
        on_gpu("scale", || scale(&mut values, &[2.0; 8]));
        device.destroy();
        let lose = || accel::with_target(Target::Gpu, || scale(&mut [1.0; 8], &[2.0; 8]));
        let message = std::panic::catch_unwind(lose).unwrap_err().downcast::<String>().unwrap();
        assert_contains(&message, "the results of `scale` were lost on the GPU");
        let ((), profile) = observe(Target::Gpu, || scale(&mut values, &[2.0; 8]));
        assert_eq!((values, profile.of("scale").runs.cpu), ([4.0; 8], 1));
    });
}

#[test]
fn mistakes_are_errors() {
    isolated(&[], || {
        let message = |array: &mut Array<f32>| interop::buffer(array).unwrap_err().to_string();
        assert_contains(&message(&mut vec![1.0].into()), "`use_device` has not been called");
        let (adapter, plain, queue) = open(|_| wgpu::Features::empty());
        if adapter.get_info().backend == wgpu::Backend::Vulkan {
            let error = interop::use_device(&adapter, &plain, &queue).unwrap_err();
            assert_contains(&error.to_string(), "PASSTHROUGH_SHADERS");
        }
        let (device, queue) = adopted();
        assert_contains(
            &interop::use_device(&adapter, &device, &queue).unwrap_err().to_string(),
            "already",
        );
        assert_contains(&message(&mut Array::default()), "0 bytes");
    });
}

#[test]
fn a_selected_device_takes_the_place_of_the_variable() {
    isolated(&[("ACCEL_DEVICE", "abacus")], || {
        let (first, mut values) = (&accel::devices()[0], [1.0; 8]);
        assert!(accel::select_device(first));
        on_gpu("scale", || scale(&mut values, &[2.0; 8]));
        assert_eq!(values, [2.0; 8]);
        assert!(!accel::select_device(first));
    });
}
