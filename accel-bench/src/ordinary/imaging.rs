//! Imaging.

use std::f32::consts::PI;

use accel::Array;

use super::case::{Kernel, case, integer, tabulate, uniform, zeros};

pub const KERNELS: [Kernel; 20] = [
    Kernel {
        name: "sobel",
        case: |size| {
            let (height, width) = size.pick((5304, 7952), (13, 19));
            let image = uniform(1, 0.0..1.0, height * width);
            case(zeros(image.len()), move |edges| sobel(&image, edges, width, height))
        },
    },
    Kernel {
        name: "resize",
        case: |size| {
            let (from, to) = size.pick(((1920, 1080), (5120, 2880)), ((9, 6), (23, 17)));
            let source = uniform(1, 0.0..1.0, from.0 * from.1 * 3);
            case(zeros(to.0 * to.1 * 3), move |target| resize(&source, from, target, to))
        },
    },
    Kernel {
        name: "bilateral",
        case: |size| {
            let (height, width) = size.pick((4000, 6000), (11, 17));
            let image = uniform(1, 0.0..1.0, height * width);
            case(zeros(image.len()), move |out| bilateral(&image, out, width, 2, 1.5, 0.2))
        },
    },
    Kernel {
        name: "block_dct",
        case: |size| {
            let (height, width) = size.pick((4000, 6000), (16, 24));
            let image = uniform(1, 0.0..256.0, height * width);
            let basis = tabulate(64, |i| {
                let (frequency, x) = ((i / 8) as f32, (i % 8) as f32);
                let norm = if i < 8 { 0.125f32.sqrt() } else { 0.5 };
                norm * ((2.0 * x + 1.0) * frequency * PI / 16.0).cos()
            });
            case(zeros(image.len()), move |out| block_dct(&image, &basis, out, width, height))
        },
    },
    Kernel {
        name: "unsharp_mask",
        case: |size| {
            let (height, width) = size.pick((4480, 6720), (14, 21));
            let image = uniform(1, 0.0..1.0, height * width);
            let taps = tabulate(13, |i| (-(i as f32 - 6.0).powi(2) / 8.0).exp() / 5.0);
            let mut across = zeros(image.len());
            case(zeros(image.len()), move |out| {
                unsharp_mask(&image, &taps, &mut across, out, width, 0.75)
            })
        },
    },
    Kernel {
        name: "backprojection",
        case: |size| {
            let (side, views, detectors) = size.pick((900, 360, 1280), (12, 9, 20));
            let sinogram = uniform(1, 0.0..1.0, views * detectors);
            let cosines =
                tabulate(views, |v| (v as f64 * std::f64::consts::PI / views as f64).cos() as f32);
            let sines =
                tabulate(views, |v| (v as f64 * std::f64::consts::PI / views as f64).sin() as f32);
            case(zeros(side * side), move |image| {
                backprojection(&sinogram, &cosines, &sines, image, side)
            })
        },
    },
    Kernel {
        name: "stereo_match",
        case: |size| {
            let (height, width, disparities) = size.pick((720, 1280, 48), (9, 23, 6));
            let [left, right] =
                [1, 2].map(|seed| tabulate(height * width, |i| integer(seed, 256, i) as f32));
            case(vec![0; height * width].into(), move |out| {
                stereo_match(&left, &right, out, width, height, disparities, 2)
            })
        },
    },
    Kernel {
        name: "equalise",
        case: |size| {
            let pixels = size.pick(6336 * 4752, 1900);
            let image = tabulate(pixels, |i| integer(1, 2048, i) + integer(2, 2048, i));
            let (mut counts, mut table) = (Array::from(vec![0; 4096]), zeros(4096));
            case(zeros(pixels), move |out| equalise(&image, &mut counts, &mut table, out))
        },
    },
    Kernel {
        name: "median_filter",
        case: |size| {
            let (height, width) = size.pick((4000, 6000), (12, 17));
            let image = uniform(1, 0.0..1.0, height * width);
            case(zeros(image.len()), move |out| median_filter(&image, out, width, height))
        },
    },
    Kernel {
        name: "demosaic",
        case: |size| {
            let (height, width) = size.pick((4024, 6048), (10, 14));
            let raw = uniform(1, 0.0..1.0, height * width);
            case(vec![[0.0; 3]; raw.len()].into(), move |rgb| demosaic(&raw, rgb, width))
        },
    },
    Kernel {
        name: "distance_field",
        case: |size| {
            let (height, width, reach) = size.pick((3000, 4000, 12), (29, 37, 7));
            let mask = tabulate(height * width, |i| u32::from(integer(1, 150, i) == 0));
            let mut vertical = zeros(mask.len());
            case(zeros(mask.len()), move |out| {
                distance_field(&mask, &mut vertical, out, width, reach)
            })
        },
    },
    Kernel {
        name: "oriented_gradients",
        case: |size| {
            let (height, width, cell, bins) = size.pick((3024, 4032, 8, 9), (12, 20, 4, 9));
            let image = uniform(1, 0.0..1.0, height * width);
            case(zeros(image.len() / (cell * cell) * bins), move |histograms| {
                oriented_gradients(&image, histograms, width, cell, bins)
            })
        },
    },
    Kernel {
        name: "undistort",
        case: |size| {
            let (height, width) = size.pick((3648, 5472), (14, 19));
            // Mostly smooth, so that the rounding of a coordinate hardly changes a sample.
            let photo = tabulate(height * width, |i| {
                let stripe = ((i % width + 2 * (i / width)) % 256).abs_diff(128) as f32 / 128.0;
                [0, 1, 2].map(|c| stripe + integer(1, 256, i * 3 + c) as f32 / 4096.0)
            });
            let lens = Lens {
                focal: 0.75 * width as f32,
                centre: (0.5 * width as f32, 0.5 * height as f32),
                radial: [-0.25, 0.08],
                tangential: [0.002, -0.001],
            };
            case(vec![[0.0; 3]; photo.len()].into(), move |out| {
                undistort(&photo, out, width, &lens)
            })
        },
    },
    Kernel {
        name: "harris_corners",
        case: |size| {
            let (height, width) = size.pick((3456, 4608), (13, 18));
            let image = uniform(1, 0.0..1.0, height * width);
            let (mut ix, mut iy) = (zeros(image.len()), zeros(image.len()));
            case(zeros(image.len()), move |response| {
                harris_corners(&image, &mut ix, &mut iy, response, width, 2, 0.04)
            })
        },
    },
    Kernel {
        name: "rgb_to_yuv420",
        case: |size| {
            let (height, width) = size.pick((4320, 7680), (10, 14));
            let rgb = uniform(1, 0.0..1.0, height * width * 3);
            case(zeros(height * width * 3 / 2), move |frame| {
                rgb_to_yuv420(&rgb, frame, width, height)
            })
        },
    },
    Kernel {
        name: "top_hat",
        case: |size| {
            let (height, width) = size.pick((4104, 4104), (15, 22));
            let image = uniform(1, 0.0..1.0, height * width);
            let mut eroded = zeros(image.len());
            case(zeros(image.len()), move |out| {
                top_hat(&image, &mut eroded, out, width as i32, height as i32, 3)
            })
        },
    },
    Kernel {
        name: "ssim",
        case: |size| {
            let (frames, height, width) = size.pick((8, 1080, 1920), (3, 12, 17));
            let reference = uniform(1, 0.0..1.0, frames * height * width);
            let decoded = tabulate(reference.len(), |i| {
                0.5 * reference[i] + integer(2, 256, i) as f32 / 512.0
            });
            case(zeros(frames), move |scores| ssim(&reference, &decoded, scores, width, height, 7))
        },
    },
    Kernel {
        name: "colour_grade",
        case: |size| {
            let (pixels, side) = size.pick((4096 * 2160, 33usize), (203, 5));
            let colours = |seed, length| {
                tabulate(length, |i| {
                    [0, 1, 2].map(|c| integer(seed, 1024, i * 3 + c) as f32 / 1023.0)
                })
            };
            let (frame, table) = (colours(1, pixels), colours(2, side.pow(3)));
            case(vec![[0.0; 3]; pixels].into(), move |out| colour_grade(&frame, &table, out, side))
        },
    },
    Kernel {
        name: "canny",
        case: |size| {
            let (height, width) = size.pick((4000, 6000), (15, 21));
            let image = tabulate(height * width, |i| integer(1, 256, i) as i32);
            let [mut strengths, mut sectors] =
                [0; 2].map(|zero| Array::from(vec![zero; image.len()]));
            case(vec![0; image.len()].into(), move |edges| {
                canny(&image, &mut strengths, &mut sectors, edges, width, 300, 600)
            })
        },
    },
    Kernel {
        name: "optical_flow",
        case: |size| {
            let (height, width, iterations) = size.pick((1080, 1920, 40), (11, 16, 4));
            let [first, second] = [1, 2].map(|seed| uniform(seed, 0.0..1.0, height * width));
            let mut solver = HornSchunck {
                gradients: vec![[0.0; 3]; first.len()].into(),
                next_u: zeros(first.len()),
                next_v: zeros(first.len()),
                width,
                smoothness: 0.25,
                iterations,
            };
            let mut v = zeros(first.len());
            case(zeros(first.len()), move |u| solver.flow(&first, &second, u, &mut v))
        },
    },
];

/// The gradient's magnitude, with the edge pixels repeated outwards.
#[accel::kernels]
fn sobel(image: &Array<f32>, edges: &mut Array<f32>, width: usize, height: usize) {
    for y in 0..height {
        let (up, down) = (y.saturating_sub(1), (y + 1).min(height - 1));
        for x in 0..width {
            let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
            let at = |row: usize, column: usize| image[row * width + column];
            let gx = at(up, right) + 2.0 * at(y, right) + at(down, right)
                - (at(up, left) + 2.0 * at(y, left) + at(down, left));
            let gy = at(down, left) + 2.0 * at(down, x) + at(down, right)
                - (at(up, left) + 2.0 * at(up, x) + at(up, right));
            edges[y * width + x] = (gx * gx + gy * gy).sqrt();
        }
    }
}

/// The two source pixels around a target pixel's centre, and the weight of the second.
fn straddle(index: usize, from: usize, to: usize) -> (usize, usize, f32) {
    let centre = ((index as f32 + 0.5) * (from as f32 / to as f32) - 0.5).max(0.0);
    let first = centre as usize;
    (first, (first + 1).min(from - 1), centre - first as f32)
}

fn lerp(a: f32, b: f32, weight: f32) -> f32 {
    a + (b - a) * weight
}

/// Bilinear scaling of interleaved RGB. Sizes are width and height.
#[accel::kernels]
fn resize(source: &Array<f32>, from: (usize, usize), target: &mut Array<f32>, to: (usize, usize)) {
    for (y, row) in target.chunks_exact_mut(to.0 * 3).enumerate() {
        let (y0, y1, wy) = straddle(y, from.1, to.1);
        for (x, pixel) in row.chunks_exact_mut(3).enumerate() {
            let (x0, x1, wx) = straddle(x, from.0, to.0);
            for (c, value) in pixel.iter_mut().enumerate() {
                let (above, below) = (y0 * from.0 * 3 + c, y1 * from.0 * 3 + c);
                let top = lerp(source[above + x0 * 3], source[above + x1 * 3], wx);
                let bottom = lerp(source[below + x0 * 3], source[below + x1 * 3], wx);
                *value = lerp(top, bottom, wy);
            }
        }
    }
}

/// Smooths without blurring edges: a neighbour counts for less the more it differs.
#[accel::kernels]
fn bilateral(
    image: &Array<f32>,
    out: &mut Array<f32>,
    width: usize,
    radius: i32,
    sigma_space: f32,
    sigma_range: f32,
) {
    let height = image.len() / width;
    let space = -0.5 / (sigma_space * sigma_space);
    let range = -0.5 / (sigma_range * sigma_range);
    for (i, pixel) in out.iter_mut().enumerate() {
        let (x, y) = ((i % width) as i32, (i / width) as i32);
        let (mut sum, mut weights) = (0.0, 0.0);
        for dy in -radius..=radius {
            for dx in -radius..=radius {
                let row = (y + dy).clamp(0, height as i32 - 1) as usize;
                let column = (x + dx).clamp(0, width as i32 - 1) as usize;
                let value = image[row * width + column];
                let distance = (dx * dx + dy * dy) as f32;
                let weight = (space * distance + range * (value - image[i]).powi(2)).exp();
                sum += weight * value;
                weights += weight;
            }
        }
        *pixel = sum / weights;
    }
}

/// JPEG's cosine transform of each block of 8 by 8, along its rows and then its columns.
#[accel::kernels]
fn block_dct(
    image: &Array<f32>,
    basis: &Array<f32>,
    out: &mut Array<f32>,
    width: usize,
    height: usize,
) {
    for top in (0..height).step_by(8) {
        for left in (0..width).step_by(8) {
            let mut rows = [0.0f32; 64];
            for y in 0..8 {
                for u in 0..8 {
                    for x in 0..8 {
                        let level = image[(top + y) * width + left + x] - 128.0;
                        rows[y * 8 + u] += level * basis[u * 8 + x];
                    }
                }
            }
            for v in 0..8 {
                for u in 0..8 {
                    out[(top + v) * width + left + u] =
                        (0..8).map(|y| basis[v * 8 + y] * rows[y * 8 + u]).sum();
                }
            }
        }
    }
}

/// A separable Gaussian blur with repeated edges, and the image's distance from it added back.
#[accel::kernels]
fn unsharp_mask(
    image: &Array<f32>,
    taps: &Array<f32>,
    across: &mut Array<f32>,
    out: &mut Array<f32>,
    width: usize,
    amount: f32,
) {
    let (height, radius) = (image.len() / width, taps.len() / 2);
    for (row, blurred) in image.chunks(width).zip(across.chunks_mut(width)) {
        for (x, pixel) in blurred.iter_mut().enumerate() {
            *pixel = taps
                .iter()
                .enumerate()
                .map(|(t, tap)| tap * row[(x + t).saturating_sub(radius).min(width - 1)])
                .sum();
        }
    }
    for y in 0..height {
        for x in 0..width {
            let mut blurred = 0.0;
            for (t, tap) in taps.iter().enumerate() {
                let row = (y + t).saturating_sub(radius).min(height - 1);
                blurred += tap * across[row * width + x];
            }
            let sharp = image[y * width + x];
            out[y * width + x] = sharp + amount * (sharp - blurred);
        }
    }
}

/// Parallel-beam tomography: smears each view back over the image.
#[accel::kernels]
fn backprojection(
    sinogram: &Array<f32>,
    cosines: &Array<f32>,
    sines: &Array<f32>,
    image: &mut Array<f32>,
    side: usize,
) {
    let views = cosines.len();
    let detectors = sinogram.len() / views;
    let (centre, middle) = (side as f32 / 2.0, detectors as f32 / 2.0);
    for y in 0..side {
        for x in 0..side {
            let mut sum = 0.0;
            for view in 0..views {
                let t = (x as f32 - centre) * cosines[view]
                    + (y as f32 - centre) * sines[view]
                    + middle;
                let (bin, part) = (t.floor() as usize, t - t.floor());
                let at = view * detectors + bin;
                sum += (1.0 - part) * sinogram[at] + part * sinogram[at + 1];
            }
            image[y * side + x] = sum * PI / views as f32;
        }
    }
}

/// The disparity whose window has the least sum of absolute differences.
#[accel::kernels]
fn stereo_match(
    left: &Array<f32>,
    right: &Array<f32>,
    out: &mut Array<i32>,
    width: usize,
    height: usize,
    disparities: usize,
    radius: usize,
) {
    for y in radius..height - radius {
        for x in radius + disparities - 1..width - radius {
            let (mut least, mut best) = (f32::MAX, 0);
            for d in 0..disparities {
                let mut cost = 0.0;
                for row in y - radius..=y + radius {
                    for column in x - radius..=x + radius {
                        cost +=
                            (left[row * width + column] - right[row * width + column - d]).abs();
                    }
                }
                if cost < least {
                    least = cost;
                    best = d;
                }
            }
            out[y * width + x] = best as i32;
        }
    }
}

/// Histogram equalisation of a 12-bit image.
#[accel::kernels]
fn equalise(
    image: &Array<u32>,
    counts: &mut Array<u32>,
    table: &mut Array<f32>,
    out: &mut Array<f32>,
) {
    counts.fill(0);
    for &level in image.iter() {
        counts[level as usize] += 1;
    }
    let mut below = 0;
    for level in 0..counts.len() {
        below += counts[level];
        table[level] = below as f32 / image.len() as f32;
    }
    out.iter_mut().zip(image.iter()).for_each(|(pixel, &level)| *pixel = table[level as usize]);
}

/// The median of each 3 by 3 window, with the edge pixels repeated outwards.
#[accel::kernels]
fn median_filter(image: &Array<f32>, out: &mut Array<f32>, width: usize, height: usize) {
    for y in 0..height {
        for x in 0..width {
            let mut window = [0.0f32; 9];
            for dy in 0..3 {
                for dx in 0..3 {
                    let row = (y + dy).clamp(1, height) - 1;
                    let column = (x + dx).clamp(1, width) - 1;
                    window[dy * 3 + dx] = image[row * width + column];
                }
            }
            window.sort_unstable_by(f32::total_cmp);
            out[y * width + x] = window[4];
        }
    }
}

/// The indices on either side of `i`, mirrored at the ends.
fn beside(i: usize, length: usize) -> (usize, usize) {
    (if i == 0 { 1 } else { i - 1 }, if i + 1 == length { i - 1 } else { i + 1 })
}

/// Bilinear interpolation of an RGGB Bayer mosaic.
#[accel::kernels]
fn demosaic(raw: &Array<f32>, rgb: &mut Array<[f32; 3]>, width: usize) {
    let height = raw.len() / width;
    for (y, line) in rgb.chunks_exact_mut(width).enumerate() {
        let (up, down) = beside(y, height);
        let above = &raw[up * width..(up + 1) * width];
        let here = &raw[y * width..(y + 1) * width];
        let below = &raw[down * width..(down + 1) * width];
        for (x, pixel) in line.iter_mut().enumerate() {
            let (left, right) = beside(x, width);
            let horizontal = 0.5 * (here[left] + here[right]);
            let vertical = 0.5 * (above[x] + below[x]);
            let cross = 0.5 * (horizontal + vertical);
            let diagonal = 0.25 * (above[left] + above[right] + below[left] + below[right]);
            *pixel = match (y % 2, x % 2) {
                (0, 0) => [here[x], cross, diagonal],
                (0, _) => [horizontal, here[x], vertical],
                (_, 0) => [vertical, here[x], horizontal],
                _ => [diagonal, cross, here[x]],
            };
        }
    }
}

/// The Euclidean distance to the nearest set pixel, up to `reach`.
#[accel::kernels]
fn distance_field(
    mask: &Array<u32>,
    vertical: &mut Array<f32>,
    out: &mut Array<f32>,
    width: usize,
    reach: usize,
) {
    let height = mask.len() / width;
    let far = reach as f32;
    for x in 0..width {
        let mut run = far;
        for y in 0..height {
            run = if mask[y * width + x] != 0 { 0.0 } else { far.min(run + 1.0) };
            vertical[y * width + x] = run;
        }
        for y in (0..height - 1).rev() {
            run = vertical[y * width + x].min(run + 1.0);
            vertical[y * width + x] = run;
        }
    }
    for (gaps, distances) in vertical.chunks(width).zip(out.chunks_mut(width)) {
        for (x, distance) in distances.iter_mut().enumerate() {
            *distance = (x.saturating_sub(reach)..width.min(x + reach + 1))
                .map(|other| (x.abs_diff(other) as f32).powi(2) + gaps[other].powi(2))
                .fold(f32::INFINITY, f32::min)
                .sqrt();
        }
    }
}

/// HOG features: a unit histogram of unsigned gradient directions for each cell. A pixel shares its vote between two bins.
#[accel::kernels]
fn oriented_gradients(
    image: &Array<f32>,
    histograms: &mut Array<f32>,
    width: usize,
    cell: usize,
    bins: usize,
) {
    let height = image.len() / width;
    histograms.fill(0.0);
    for y in 0..height {
        let (up, down) = beside(y, height);
        for x in 0..width {
            let (left, right) = beside(x, width);
            let gx = image[y * width + right] - image[y * width + left];
            let gy = image[down * width + x] - image[up * width + x];
            let magnitude = gx.hypot(gy);
            let place = (gy.atan2(gx) / PI + 1.0) * bins as f32;
            let (bin, part) = (place as usize, place.fract());
            let first = (y / cell * (width / cell) + x / cell) * bins;
            histograms[first + bin % bins] += magnitude * (1.0 - part);
            histograms[first + (bin + 1) % bins] += magnitude * part;
        }
    }
    for histogram in histograms.chunks_exact_mut(bins) {
        let norm = (histogram.iter().map(|v| v * v).sum::<f32>() + 1e-6).sqrt();
        histogram.iter_mut().for_each(|v| *v /= norm);
    }
}

/// The Brown-Conrady model. `focal` and `centre` are in pixels.
struct Lens {
    focal: f32,
    centre: (f32, f32),
    radial: [f32; 2],
    tangential: [f32; 2],
}

impl Lens {
    /// Where the lens puts a pixel of the ideal image.
    fn distort(&self, column: f32, row: f32) -> (f32, f32) {
        let ([k1, k2], [p1, p2]) = (self.radial, self.tangential);
        let (x, y) = ((column - self.centre.0) / self.focal, (row - self.centre.1) / self.focal);
        let r2 = x * x + y * y;
        let gain = 1.0 + r2 * (k1 + r2 * k2);
        let u = x * gain + 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x);
        let v = y * gain + 2.0 * p2 * x * y + p1 * (r2 + 2.0 * y * y);
        (u * self.focal + self.centre.0, v * self.focal + self.centre.1)
    }
}

/// Removes a lens's distortion by bilinear sampling, with the edge pixels repeated outwards.
#[accel::kernels]
fn undistort(photo: &Array<[f32; 3]>, out: &mut Array<[f32; 3]>, width: usize, lens: &Lens) {
    let height = photo.len() / width;
    for row in 0..height {
        for column in 0..width {
            let (u, v) = lens.distort(column as f32, row as f32);
            let (u, v) = (u.clamp(0.0, (width - 1) as f32), v.clamp(0.0, (height - 1) as f32));
            let (x0, y0) = (u as usize, v as usize);
            let (x1, y1) = ((x0 + 1).min(width - 1), (y0 + 1).min(height - 1));
            for c in 0..3 {
                let top = lerp(photo[y0 * width + x0][c], photo[y0 * width + x1][c], u.fract());
                let bottom = lerp(photo[y1 * width + x0][c], photo[y1 * width + x1][c], u.fract());
                out[row * width + column][c] = lerp(top, bottom, v.fract());
            }
        }
    }
}

/// Harris's corner response, from the structure tensor of a square window. The margin is left alone.
#[accel::kernels]
fn harris_corners(
    image: &Array<f32>,
    ix: &mut Array<f32>,
    iy: &mut Array<f32>,
    response: &mut Array<f32>,
    width: usize,
    radius: usize,
    k: f32,
) {
    let height = image.len() / width;
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let i = y * width + x;
            ix[i] = 0.5 * (image[i + 1] - image[i - 1]);
            iy[i] = 0.5 * (image[i + width] - image[i - width]);
        }
    }
    let margin = radius + 1;
    for y in margin..height - margin {
        for x in margin..width - margin {
            let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
            for row in y - radius..=y + radius {
                let span = row * width + x - radius..row * width + x + radius + 1;
                for (gx, gy) in ix[span.clone()].iter().zip(&iy[span]) {
                    xx += gx * gx;
                    xy += gx * gy;
                    yy += gy * gy;
                }
            }
            response[y * width + x] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy);
        }
    }
}

fn luminance(r: f32, g: f32, b: f32) -> f32 {
    0.2126 * r + 0.7152 * g + 0.0722 * b
}

/// Interleaved RGB to a planar BT.709 video frame: luma, then the two chroma planes at half the resolution.
#[accel::kernels]
fn rgb_to_yuv420(rgb: &Array<f32>, frame: &mut Array<f32>, width: usize, height: usize) {
    let (luma, chroma) = frame.split_at_mut(width * height);
    let (cb, cr) = chroma.split_at_mut(width * height / 4);
    for (value, pixel) in luma.iter_mut().zip(rgb.chunks_exact(3)) {
        *value = luminance(pixel[0], pixel[1], pixel[2]);
    }
    for y in 0..height / 2 {
        for x in 0..width / 2 {
            let top = (2 * y * width + 2 * x) * 3;
            let bottom = top + width * 3;
            let mean = |c: usize| {
                0.25 * (rgb[top + c] + rgb[top + 3 + c] + rgb[bottom + c] + rgb[bottom + 3 + c])
            };
            let (r, g, b) = (mean(0), mean(1), mean(2));
            let grey = luminance(r, g, b);
            cb[y * (width / 2) + x] = 0.5 + (b - grey) / 1.8556;
            cr[y * (width / 2) + x] = 0.5 + (r - grey) / 1.5748;
        }
    }
}

/// Subtracts a micrograph's background, which is its morphological opening by a disc.
#[accel::kernels]
fn top_hat(
    image: &Array<f32>,
    eroded: &mut Array<f32>,
    out: &mut Array<f32>,
    width: i32,
    height: i32,
    radius: i32,
) {
    let index = |x: i32, y: i32| (y * width + x) as usize;
    let is_inside = |x: i32, y: i32| (0..width).contains(&x) && (0..height).contains(&y);
    for y in 0..height {
        for x in 0..width {
            let mut darkest = f32::INFINITY;
            for dy in -radius..=radius {
                for dx in -radius..=radius {
                    if dx * dx + dy * dy <= radius * radius && is_inside(x + dx, y + dy) {
                        darkest = darkest.min(image[index(x + dx, y + dy)]);
                    }
                }
            }
            eroded[index(x, y)] = darkest;
        }
    }
    for y in 0..height {
        for x in 0..width {
            let mut background = f32::NEG_INFINITY;
            for dy in -radius..=radius {
                for dx in -radius..=radius {
                    if dx * dx + dy * dy <= radius * radius && is_inside(x + dx, y + dy) {
                        background = background.max(eroded[index(x + dx, y + dy)]);
                    }
                }
            }
            out[index(x, y)] = image[index(x, y)] - background;
        }
    }
}

/// The mean structural similarity of each pair of frames, over all square windows that fit.
#[accel::kernels]
fn ssim(
    reference: &Array<f32>,
    decoded: &Array<f32>,
    scores: &mut Array<f32>,
    width: usize,
    height: usize,
    window: usize,
) {
    const C1: f32 = 0.01 * 0.01;
    const C2: f32 = 0.03 * 0.03;
    let (rows, columns) = (height - window + 1, width - window + 1);
    let area = (window * window) as f32;
    for (frame, score) in scores.iter_mut().enumerate() {
        let mut total = 0.0;
        for y in 0..rows {
            let mut row_total = 0.0;
            for x in 0..columns {
                let (mut sa, mut sb, mut saa, mut sbb, mut sab) = (0.0, 0.0, 0.0, 0.0, 0.0);
                for dy in 0..window {
                    for dx in 0..window {
                        let i = (frame * height + y + dy) * width + x + dx;
                        let (a, b) = (reference[i], decoded[i]);
                        sa += a;
                        sb += b;
                        saa += a * a;
                        sbb += b * b;
                        sab += a * b;
                    }
                }
                let (mean_a, mean_b) = (sa / area, sb / area);
                let squares = mean_a * mean_a + mean_b * mean_b;
                let variances = (saa + sbb) / area - squares;
                let covariance = sab / area - mean_a * mean_b;
                row_total += (2.0 * mean_a * mean_b + C1) * (2.0 * covariance + C2)
                    / ((squares + C1) * (variances + C2));
            }
            total += row_total;
        }
        *score = total / (rows * columns) as f32;
    }
}

fn mix(a: [f32; 3], b: [f32; 3], weight: f32) -> [f32; 3] {
    [lerp(a[0], b[0], weight), lerp(a[1], b[1], weight), lerp(a[2], b[2], weight)]
}

/// Maps each pixel through a cubic look-up table, by trilinear interpolation. Red varies fastest in the table.
#[accel::kernels]
fn colour_grade(
    frame: &Array<[f32; 3]>,
    table: &Array<[f32; 3]>,
    out: &mut Array<[f32; 3]>,
    side: usize,
) {
    let locate = |level: f32| {
        let place = level.clamp(0.0, 1.0) * (side - 1) as f32;
        let cell = (place as usize).min(side - 2);
        (cell, place - cell as f32)
    };
    for (graded, pixel) in out.iter_mut().zip(frame.iter()) {
        let ((r, wr), (g, wg), (b, wb)) = (locate(pixel[0]), locate(pixel[1]), locate(pixel[2]));
        let along_red = |g: usize, b: usize| {
            let i = (b * side + g) * side + r;
            mix(table[i], table[i + 1], wr)
        };
        let near = mix(along_red(g, b), along_red(g + 1, b), wg);
        let far = mix(along_red(g, b + 1), along_red(g + 1, b + 1), wg);
        *graded = mix(near, far, wb);
    }
}

/// Canny's detector up to hysteresis: 2 for a strong edge, 1 for a weak one and 0 elsewhere. The border is left alone.
#[accel::kernels]
fn canny(
    image: &Array<i32>,
    strengths: &mut Array<i32>,
    sectors: &mut Array<i32>,
    edges: &mut Array<i32>,
    width: usize,
    low: i32,
    high: i32,
) {
    let height = image.len() / width;
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let i = y * width + x;
            let (up, down) = (i - width, i + width);
            let gx =
                image[up + 1] - image[up - 1] + 2 * (image[i + 1] - image[i - 1]) + image[down + 1]
                    - image[down - 1];
            let gy =
                image[down - 1] - image[up - 1] + 2 * (image[down] - image[up]) + image[down + 1]
                    - image[up + 1];
            strengths[i] = gx.abs() + gy.abs();
            // 53 / 128 is the tangent of 22.5 degrees.
            sectors[i] = if 128 * gy.abs() <= 53 * gx.abs() {
                0
            } else if 128 * gx.abs() <= 53 * gy.abs() {
                1
            } else if gx * gy > 0 {
                2
            } else {
                3
            };
        }
    }
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let i = y * width + x;
            let step = match sectors[i] {
                0 => 1,
                1 => width,
                2 => width + 1,
                _ => width - 1,
            };
            let strength = strengths[i];
            let is_ridge = strength > strengths[i - step] && strength >= strengths[i + step];
            edges[i] = if !is_ridge || strength < low {
                0
            } else if strength < high {
                1
            } else {
                2
            };
        }
    }
}

/// `gradients` holds each pixel's derivatives along x, y and time.
struct HornSchunck {
    gradients: Array<[f32; 3]>,
    next_u: Array<f32>,
    next_v: Array<f32>,
    width: usize,
    smoothness: f32,
    iterations: usize,
}

impl HornSchunck {
    /// The dense optical flow between two frames by Jacobi's method, with mirrored edges.
    #[accel::kernels]
    fn flow(
        &mut self,
        first: &Array<f32>,
        second: &Array<f32>,
        u: &mut Array<f32>,
        v: &mut Array<f32>,
    ) {
        let (width, height) = (self.width, first.len() / self.width);
        for y in 0..height {
            let (up, down) = beside(y, height);
            for x in 0..width {
                let (left, right) = beside(x, width);
                self.gradients[y * width + x] = [
                    0.5 * (first[y * width + right] - first[y * width + left]),
                    0.5 * (first[down * width + x] - first[up * width + x]),
                    second[y * width + x] - first[y * width + x],
                ];
            }
        }
        u.fill(0.0);
        v.fill(0.0);
        for _ in 0..self.iterations {
            for y in 0..height {
                for x in 0..width {
                    let i = y * width + x;
                    let [ix, iy, it] = self.gradients[i];
                    let mean_u = mean_around(u, x, y, width, height);
                    let mean_v = mean_around(v, x, y, width, height);
                    let error =
                        (ix * mean_u + iy * mean_v + it) / (self.smoothness + ix * ix + iy * iy);
                    self.next_u[i] = mean_u - ix * error;
                    self.next_v[i] = mean_v - iy * error;
                }
            }
            std::mem::swap(u, &mut self.next_u);
            std::mem::swap(v, &mut self.next_v);
        }
    }
}

fn mean_around(field: &[f32], x: usize, y: usize, width: usize, height: usize) -> f32 {
    let ((left, right), (up, down)) = (beside(x, width), beside(y, height));
    let across = field[y * width + left] + field[y * width + right];
    0.25 * (across + field[up * width + x] + field[down * width + x])
}
