//! Blurs a PNG or JPEG with a Gaussian, in one pass along the rows and one down the columns.
//!
//! ```sh
//! cargo run --release --example blur -- photo.jpg --radius 20
//! ```

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: blur INPUT [OUTPUT] [--radius PIXELS]
  INPUT     a PNG or JPEG file
  OUTPUT    a name that ends in .png, .jpg or .jpeg (default: INPUT's name + -blurred.png, here)
  --radius  how far a pixel spreads, from 0 to 1000 (default: 12)";
const DEFAULT_RADIUS: usize = 12;
const MAX_RADIUS: usize = 1000;

/// What the weights add up to. Integers make every target give the same picture.
const WHOLE: u32 = 1 << 16;
const OPAQUE: u32 = 255;

/// Blurs interleaved samples. With an even number of channels, the last is alpha.
#[accel::kernels]
fn blur(samples: &mut [u8], width: usize, height: usize, channels: usize, weights: &[u32]) {
    let (radius, row) = (weights.len() / 2, width * channels);
    let colours = if channels.is_multiple_of(2) { channels - 1 } else { channels };
    let mut wide = vec![0u16; samples.len()];
    let mut across = vec![0u16; samples.len()];

    // Weighting colours by alpha keeps invisible ones from bleeding into their neighbours.
    for pixel in 0..width * height {
        for c in 0..channels {
            let has_alpha = c < colours && colours < channels;
            let alpha = if has_alpha { samples[pixel * channels + colours] as u32 } else { OPAQUE };
            wide[pixel * channels + c] = (samples[pixel * channels + c] as u32 * alpha) as u16;
        }
    }
    for y in 0..height {
        for i in 0..row {
            let (x, c) = (i / channels, i % channels);
            let mut sum = 0;
            for (tap, &weight) in weights.iter().enumerate() {
                let from = clamped(x + tap, radius, width);
                sum += weight * wide[y * row + from * channels + c] as u32;
            }
            across[y * row + i] = divide(sum, WHOLE) as u16;
        }
    }
    for y in 0..height {
        for i in 0..row {
            let mut sum = 0;
            for (tap, &weight) in weights.iter().enumerate() {
                sum += weight * across[clamped(y + tap, radius, height) * row + i] as u32;
            }
            wide[y * row + i] = divide(sum, WHOLE) as u16;
        }
    }
    for pixel in 0..width * height {
        for c in 0..channels {
            let has_alpha = c < colours && colours < channels;
            let alpha =
                if has_alpha { wide[pixel * channels + colours] as u32 } else { OPAQUE * OPAQUE };
            let colour = wide[pixel * channels + c] as u32;
            samples[pixel * channels + c] = divide(colour * OPAQUE, alpha.max(1)) as u8;
        }
    }
}

/// `position - radius`, or the nearest edge.
fn clamped(position: usize, radius: usize, length: usize) -> usize {
    position.saturating_sub(radius).min(length - 1)
}

/// Rounds to the nearest.
fn divide(dividend: u32, divisor: u32) -> u32 {
    (dividend + divisor / 2) / divisor
}

/// A bell of `2 * radius + 1` weights that ends at three standard deviations.
fn gaussian(radius: usize) -> Vec<u32> {
    let bell = |tap| (-4.5 * ((tap as f64 - radius as f64) / (radius as f64 + 0.5)).powi(2)).exp();
    let total: f64 = (0..=2 * radius).map(bell).sum();
    // Rounding the running sum, not each weight, makes them add up to exactly `WHOLE`.
    let (mut exact, mut given) = (0.0, 0);
    let weight = |tap| {
        exact += bell(tap) / total * f64::from(WHOLE);
        let weight = exact.round() as u32 - given;
        given += weight;
        weight
    };
    (0..=2 * radius).map(weight).collect()
}

/// An upright picture with 8 bits a sample.
struct Picture {
    samples: Vec<u8>,
    width: u32,
    height: u32,
    colour: ColorType,
    icc_profile: Option<Vec<u8>>,
}

impl Picture {
    fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        // The contents tell the format, since names often lie.
        let mut reader = ImageReader::new(std::io::Cursor::new(&bytes)).with_guessed_format()?;
        match reader.format() {
            Some(ImageFormat::Jpeg) if is_cut_short(&bytes) => return Err("it is cut short".into()),
            Some(ImageFormat::Png | ImageFormat::Jpeg) => {}
            _ => return Err("it is not a PNG or JPEG file".into()),
        }
        reader.no_limits();
        let mut decoder = reader.into_decoder()?;
        let (width, height) = decoder.dimensions();
        // The samples and `blur`'s two wider copies. Failing to allocate them later would abort.
        let needed = usize::try_from(decoder.total_bytes().saturating_mul(5))?;
        if Vec::<u8>::new().try_reserve_exact(needed).is_err() {
            return Err(format!("{width} x {height} pixels do not fit in memory").into());
        }

        // Damaged metadata is no reason to refuse the pixels.
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let icc_profile = decoder.icc_profile().unwrap_or(None);
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        let (width, height, original) = (image.width(), image.height(), image.color());
        let (colour, samples) = match original.channel_count() {
            1 => (ColorType::L8, image.into_luma8().into_raw()),
            2 => (ColorType::La8, image.into_luma_alpha8().into_raw()),
            3 => (ColorType::Rgb8, image.into_rgb8().into_raw()),
            _ => (ColorType::Rgba8, image.into_rgba8().into_raw()),
        };
        if colour != original {
            eprintln!("blur: note: the input has 16 bits a sample, and the output will have 8");
        }
        // A CMYK file is decoded to RGB, which its profile does not describe.
        let space: &[u8] = if colour.has_color() { b"RGB " } else { b"GRAY" };
        let icc_profile = icc_profile.filter(|profile| profile.get(16..20) == Some(space));
        Ok(Self { samples, width, height, colour, icc_profile })
    }

    fn write(&self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        match ImageFormat::from_path(path)? {
            ImageFormat::Jpeg if self.colour.has_alpha() => {
                return Err("JPEG cannot hold transparency; end the name in .png".into());
            }
            ImageFormat::Jpeg => self.encode(JpegEncoder::new_with_quality(&mut bytes, 92))?,
            _ => self.encode(PngEncoder::new(&mut bytes))?,
        }
        Ok(std::fs::write(path, bytes)?)
    }

    fn encode(&self, mut encoder: impl ImageEncoder) -> Result<()> {
        if let Some(profile) = &self.icc_profile {
            encoder.set_icc_profile(profile.clone()).map_err(image::ImageError::Unsupported)?;
        }
        Ok(encoder.write_image(&self.samples, self.width, self.height, self.colour.into())?)
    }
}

/// Whether a JPEG lacks its end marker. The decoder would silently make up the missing rows.
fn is_cut_short(jpeg: &[u8]) -> bool {
    // Skip the metadata and the tables, since a thumbnail among them has an end marker too.
    let mut rest = &jpeg[2..];
    while let [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}

struct Options {
    input: PathBuf,
    output: PathBuf,
    radius: usize,
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        let (mut paths, mut radius) = (Vec::new(), DEFAULT_RADIUS);
        while let Some(argument) = arguments.next() {
            match argument.to_str() {
                Some("--radius") => {
                    radius = parse_radius(&arguments.next().unwrap_or_default().to_string_lossy())?;
                }
                Some(option) if option.starts_with('-') => match option.strip_prefix("--radius=") {
                    Some(value) => radius = parse_radius(value)?,
                    None => return Err(format!("there is no option {option}\n{USAGE}").into()),
                },
                _ => paths.push(PathBuf::from(argument)),
            }
        }
        let (input, output) = match &paths[..] {
            [input, output] => (input.clone(), output.clone()),
            [input] => {
                let mut name = input.file_stem().unwrap_or_default().to_owned();
                name.push("-blurred.png");
                (input.clone(), name.into())
            }
            _ => return Err(format!("give one input, and at most one output\n{USAGE}").into()),
        };
        if !matches!(ImageFormat::from_path(&output), Ok(ImageFormat::Png | ImageFormat::Jpeg)) {
            return Err(format!("{} must end in .png, .jpg or .jpeg", output.display()).into());
        }
        Ok(Self { input, output, radius })
    }
}

fn parse_radius(text: &str) -> Result<usize> {
    let radius = text.parse().ok().filter(|&radius| radius <= MAX_RADIUS);
    radius.ok_or_else(|| {
        format!("--radius is {text:?}, but must be a whole number from 0 to {MAX_RADIUS}").into()
    })
}

fn run() -> Result<()> {
    if std::env::args_os().any(|argument| argument == "--help" || argument == "-h") {
        println!("{USAGE}");
        return Ok(());
    }
    let Options { input, output, radius } = Options::parse(std::env::args_os().skip(1))?;
    let mut picture =
        Picture::read(&input).map_err(|e| format!("cannot read {}: {e}", input.display()))?;
    let (width, height) = (picture.width as usize, picture.height as usize);
    let channels = picture.colour.channel_count().into();

    let start = Instant::now();
    blur(&mut picture.samples, width, height, channels, &gaussian(radius));
    let seconds = start.elapsed().as_secs_f64();

    picture.write(&output).map_err(|e| format!("cannot write {}: {e}", output.display()))?;
    println!("Blurred {width} x {height} pixels in {seconds:.3} s. Wrote {}.", output.display());
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("blur: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flat_picture_stays_flat_up_to_its_edges() {
        for (width, height, radius) in [(1, 1, 0), (1, 1, 12), (7, 3, 2), (2, 5, MAX_RADIUS)] {
            for channels in 1..=4 {
                let flat = [255, 1, 128, 77][..channels].repeat(width * height);
                let mut samples = flat.clone();
                blur(&mut samples, width, height, channels, &gaussian(radius));
                assert_eq!(samples, flat, "{width} x {height} x {channels}, radius {radius}");
            }
        }
    }

    #[test]
    fn a_point_spreads_by_the_weights_both_ways() {
        let mut samples = [0, 0, 0, 0, 0, 160, 0, 0, 0, 0, 0, 0];
        blur(&mut samples, 4, 3, 1, &[WHOLE / 4, WHOLE / 2, WHOLE / 4]);
        assert_eq!(samples, [10, 20, 10, 0, 20, 40, 20, 0, 10, 20, 10, 0]);
    }

    #[test]
    fn the_end_of_a_thumbnail_is_not_the_end_of_a_jpeg() {
        let jpeg = b"\xff\xd8\xff\xe1\x00\x04\xff\xd9\xff\xda\x00\x02scan\xff\xd9trailer";
        assert!(!is_cut_short(jpeg));
        assert!(is_cut_short(&jpeg[..16]));
    }

    #[test]
    fn an_invisible_colour_does_not_bleed() {
        let mut samples = [255, 0, 0, 255, 0, 255, 0, 0];
        blur(&mut samples, 2, 1, 4, &[WHOLE / 4, WHOLE / 2, WHOLE / 4]);
        assert_eq!(samples, [255, 0, 0, 191, 255, 0, 0, 64]);
    }
}
