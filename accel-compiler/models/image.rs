use std::intrinsics::{guard, generate, group, host_only};
use std::iter::Iter;
use std::ops::{Deref, DerefMut, Index, IndexMut};

pub trait Pixel {
    type Subpixel;
    const CHANNEL_COUNT: u8;
    fn channels(&self) -> &[Self::Subpixel];
    fn channels_mut(&mut self) -> &mut [Self::Subpixel];
    fn map(&self, f: impl FnMut(Self::Subpixel) -> Self::Subpixel) -> Self;
    fn map2(&self, other: &Self, f: impl FnMut(Self::Subpixel, Self::Subpixel) -> Self::Subpixel) -> Self;
    fn apply(&mut self, f: impl FnMut(Self::Subpixel) -> Self::Subpixel);
    fn apply2(&mut self, other: &Self, f: impl FnMut(Self::Subpixel, Self::Subpixel) -> Self::Subpixel);
}

macro_rules! pixels {
    ($($P:ident $N:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq)]
        pub struct $P<T>(pub [T; $N]);

        impl<T> Pixel for $P<T> {
            type Subpixel = T;
            const CHANNEL_COUNT: u8 = $N;
            fn channels(&self) -> &[T] { &self.0 }
            fn channels_mut(&mut self) -> &mut [T] { &mut self.0 }
            fn map(&self, f: impl FnMut(T) -> T) -> Self { $P(self.0.map(f)) }
            fn map2(&self, other: &Self, f: impl FnMut(T, T) -> T) -> Self {
                $P(std::array::from_fn(|i| f(self.0[i], other.0[i])))
            }
            fn apply(&mut self, f: impl FnMut(T) -> T) { *self = Pixel::map(self, f); }
            fn apply2(&mut self, other: &Self, f: impl FnMut(T, T) -> T) { *self = Pixel::map2(self, other, f); }
        }
        impl<T> Index<usize> for $P<T> {
            type Output = T;
            fn index(&self, channel: usize) -> &T { &self.0[channel] }
        }
        impl<T> IndexMut<usize> for $P<T> {
            fn index_mut(&mut self, channel: usize) -> &mut T { &mut self.0[channel] }
        }
        impl<T> From<[T; $N]> for $P<T> {
            fn from(channels: [T; $N]) -> Self { $P(channels) }
        }
    )*};
}
pixels!(Luma 1, LumaA 2, Rgb 3, Rgba 4);

pub struct ImageBuffer<P, C> {
    #[host(self.width())] width: u32,
    #[host(self.height())] height: u32,
    // There may be more of these than the pixels need.
    #[host(*self)] samples: &[<P as Pixel>::Subpixel],
}

pub type GrayImage = ImageBuffer<Luma<u8>, Vec<u8>>;
pub type GrayAlphaImage = ImageBuffer<LumaA<u8>, Vec<u8>>;
pub type RgbImage = ImageBuffer<Rgb<u8>, Vec<u8>>;
pub type RgbaImage = ImageBuffer<Rgba<u8>, Vec<u8>>;
pub type Rgb32FImage = ImageBuffer<Rgb<f32>, Vec<f32>>;
pub type Rgba32FImage = ImageBuffer<Rgba<f32>, Vec<f32>>;

type Owned<P> = ImageBuffer<P, Vec<<P as Pixel>::Subpixel>>;

impl<P, C> ImageBuffer<P, C> {
    pub fn new(_: u32, _: u32) -> Self { host_only() }
    pub fn from_pixel(_: u32, _: u32, _: P) -> Owned<P> { host_only() }
    pub fn from_fn(_: u32, _: u32, _: impl FnMut(u32, u32) -> P) -> Owned<P> { host_only() }
    pub fn from_raw(_: u32, _: u32, _: C) -> Option<Self> { host_only() }
    pub fn from_vec(_: u32, _: u32, _: C) -> Option<Self> { host_only() }
    pub fn into_raw(self) -> C { host_only() }

    pub fn width(&self) -> u32 { self.width }
    pub fn height(&self) -> u32 { self.height }
    pub fn dimensions(&self) -> (u32, u32) { (self.width, self.height) }
    pub fn as_raw(&self) -> &Vec<<P as Pixel>::Subpixel> { self.samples }

    fn all(&self) -> &mut [P] { group::<_, P>(self.samples) }
    fn at(&self, x: u32, y: u32) -> &mut P {
        &mut self.all()[(y as usize).wrapping_mul(self.width as usize).wrapping_add(x as usize)]
    }

    pub fn get_pixel(&self, x: u32, y: u32) -> &P { self.get_pixel_mut(x, y) }
    pub fn get_pixel_mut(&mut self, x: u32, y: u32) -> &mut P {
        assert!(x < self.width);
        assert!(y < self.height);
        self.at(x, y)
    }
    pub fn get_pixel_checked(&self, x: u32, y: u32) -> Option<&P> {
        // The crate tests `y` against the container, so it may give a pixel below the last row.
        if x >= self.width { return None; }
        let position = (y as usize).wrapping_mul(self.width as usize).wrapping_add(x as usize);
        self.all().get(position)
    }
    pub fn put_pixel(&mut self, x: u32, y: u32, pixel: P) { *self.get_pixel_mut(x, y) = pixel; }

    pub fn pixels(&self) -> Iter<&P> { self.pixels_mut() }
    pub fn pixels_mut(&mut self) -> Iter<&mut P> {
        self.all()[..(self.width as usize).wrapping_mul(self.height as usize)].iter_mut()
    }
    pub fn enumerate_pixels(&self) -> Iter<(u32, u32, &P)> { self.enumerate_pixels_mut() }
    pub fn enumerate_pixels_mut(&mut self) -> Iter<(u32, u32, &mut P)> {
        generate(|emit| for y in 0..self.height { for x in 0..self.width { emit((x, y, self.at(x, y))) } })
    }
    pub fn rows(&self) -> Iter<Iter<&P>> { self.rows_mut() }
    pub fn rows_mut(&mut self) -> Iter<Iter<&mut P>> {
        // An image without columns has no rows either.
        guard(self.width > 0);
        let width = self.width as usize;
        (0..self.height as usize).map(|y| {
            let start = y.wrapping_mul(width);
            self.all()[start..start.wrapping_add(width)].iter_mut()
        })
    }
    pub fn enumerate_rows(&self) -> Iter<(u32, Iter<(u32, u32, &P)>)> { self.enumerate_rows_mut() }
    pub fn enumerate_rows_mut(&mut self) -> Iter<(u32, Iter<(u32, u32, &mut P)>)> {
        guard(self.width > 0);
        (0..self.height).map(|y| (y, (0..self.width).map(|x| (x, y, self.at(x, y)))))
    }

    pub fn par_pixels(&self) -> Iter<&P> { self.pixels() }
    pub fn par_pixels_mut(&mut self) -> Iter<&mut P> { self.pixels_mut() }
    pub fn par_enumerate_pixels(&self) -> Iter<(u32, u32, &P)> { self.enumerate_pixels() }
    pub fn par_enumerate_pixels_mut(&mut self) -> Iter<(u32, u32, &mut P)> { self.enumerate_pixels_mut() }
}

impl<P, C> Clone for ImageBuffer<P, C> {
    fn clone(&self) -> Self { host_only() }
}
impl<P, C> Index<(u32, u32)> for ImageBuffer<P, C> {
    type Output = P;
    fn index(&self, (x, y): (u32, u32)) -> &P { self.get_pixel(x, y) }
}
impl<P, C> IndexMut<(u32, u32)> for ImageBuffer<P, C> {
    fn index_mut(&mut self, (x, y): (u32, u32)) -> &mut P { self.get_pixel_mut(x, y) }
}
impl<P, C> Deref for ImageBuffer<P, C> {
    type Target = [<P as Pixel>::Subpixel];
    fn deref(&self) -> &[<P as Pixel>::Subpixel] { self.samples }
}
impl<P, C> DerefMut for ImageBuffer<P, C> {
    fn deref_mut(&mut self) -> &mut [<P as Pixel>::Subpixel] { self.samples }
}
