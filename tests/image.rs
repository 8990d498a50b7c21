//! The model of `image`, against the crate.

mod support;

use accel::Target;
use image::{GrayImage, ImageBuffer, Luma, LumaA, Pixel, Rgb, RgbImage, Rgba, RgbaImage};
use std::panic::catch_unwind;
use support::{as_written, observe, same_on_all_targets};

/// Its container has samples to spare, and ends within a pixel.
fn picture(width: u32, height: u32) -> RgbImage {
    let samples = (0..width * height * 3 + 7).map(|k| (k * k / 7) as u8).collect();
    RgbImage::from_raw(width, height, samples).unwrap()
}

#[test]
fn pixels_end_before_the_container_does() {
    #[accel::kernels(strict)]
    fn recolour(picture: &mut RgbImage) -> (u32, u32) {
        for pixel in picture.pixels_mut() {
            let [r, g, b] = pixel.0.map(u32::from);
            pixel[0] = ((r + g + b) / 3) as u8;
            pixel.channels_mut()[2] ^= 0x55;
        }
        picture.pixels_mut().for_each(|pixel| pixel.apply(|sample| sample / 2 + 1));
        let green = picture.pixels().map(|pixel| pixel[1] as u32).sum::<u32>();
        (green, picture.iter().map(|&sample| sample as u32).sum::<u32>())
    }
    same_on_all_targets(&["recolour"], || {
        let mut picture = picture(37, 21);
        (recolour(&mut picture), picture.into_raw())
    });
    for target in [Target::Cpu, Target::Gpu] {
        let run = || recolour(&mut picture(0, 4));
        assert_eq!(observe(target, run).0, as_written(run));
    }
}

#[test]
fn pixels_are_reached_by_their_coordinates() {
    #[accel::kernels(strict)]
    fn edges(picture: &RgbImage) -> RgbaImage {
        let (width, height) = picture.dimensions();
        let mut grey = GrayImage::new(width, height);
        for (x, y, out) in grey.enumerate_pixels_mut() {
            let Rgb([r, g, b]) = *picture.get_pixel(x, y);
            *out = Luma([r / 4 + g / 2 + b / 4]);
        }
        let mut turned = ImageBuffer::from_pixel(height, width, Rgba([9u8; 4]));
        for y in 1..grey.height() {
            for x in 0..grey.width() {
                let step = grey[(x, y)][0].abs_diff(grey[(x, y - 1)][0]);
                let below = picture.get_pixel_checked(x + 1, y + 1).map_or(1, |pixel| pixel[0]);
                turned.put_pixel(y, x, Rgba([step, below, x as u8, y as u8]));
            }
        }
        turned
    }
    same_on_all_targets(&["edges"], || edges(&picture(37, 21)));
}

#[test]
fn rows_hold_their_pixels_in_order() {
    type Deep = ImageBuffer<LumaA<u16>, Vec<u16>>;

    #[accel::kernels(strict)]
    fn accumulate(to: &mut Deep, from: &RgbImage) {
        for (to, from) in to.rows_mut().zip(from.rows()) {
            let mut sum = 0;
            for (to, from) in to.zip(from) {
                sum += from.channels()[1] as u16;
                *to = LumaA([sum, 0]);
            }
        }
        for (y, row) in to.enumerate_rows_mut() {
            for (x, _, pixel) in row {
                pixel.0[1] = (x * 100 + y) as u16;
            }
        }
    }
    same_on_all_targets(&["accumulate"], || {
        let mut sums = Deep::new(40, 19);
        accumulate(&mut sums, &picture(37, 21));
        sums
    });
}

#[test]
fn a_pixel_beyond_its_row_panics() {
    #[accel::kernels(strict)]
    fn shift(to: &mut RgbImage, from: &RgbImage) {
        for (x, y, pixel) in to.enumerate_pixels_mut() {
            *pixel = *from.get_pixel(x + 1, y);
        }
    }
    let message = || {
        let payload = catch_unwind(|| shift(&mut picture(9, 5), &picture(9, 6))).unwrap_err();
        *payload.downcast::<String>().unwrap()
    };
    for target in [Target::Cpu, Target::Gpu] {
        let (found, profile) = observe(target, message);
        assert_eq!(found, as_written(message));
        assert!(profile.of("shift").fell_back_because("may panic"), "{profile:?}");
    }
}
