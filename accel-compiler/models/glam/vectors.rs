// The vectors of `glam`. Each formula keeps the crate's order of operations, so the bits are the
// same. For `Vec3A` and `Vec4` that is the order of its SSE2 code.

use std::intrinsics::host_only;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};
use std::ops::{BitAnd, BitOr, BitXor, Index, IndexMut, Not, Shl, Shr};

macro_rules! sum {
    ($first:expr $(, $rest:expr)*) => { $first $(+ $rest)* };
}

macro_rules! records {
    ($($V:ident $T:ident [$($c:ident)*])*) => {
        $(#[derive(Clone, Copy, Default, PartialEq)] pub struct $V { $(pub $c: $T),* })*
    };
}
records! {
    Vec2 f32 [x y] Vec3 f32 [x y z]
    DVec2 f64 [x y] DVec3 f64 [x y z] DVec4 f64 [x y z w]
    IVec2 i32 [x y] IVec3 i32 [x y z] IVec4 i32 [x y z w]
    UVec2 u32 [x y] UVec3 u32 [x y z] UVec4 u32 [x y z w]
    BVec2 bool [x y] BVec3 bool [x y z] BVec4 bool [x y z w]
}
#[host(crate::Vec3A::new(x, y, z))]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Vec3A { pub x: f32, pub y: f32, pub z: f32 }
#[host(crate::Vec4::new(x, y, z, w))]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Vec4 { pub x: f32, pub y: f32, pub z: f32, pub w: f32 }
#[host(crate::BVec3A::new(x, y, z))]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BVec3A { #[host(self.test(0))] x: bool, #[host(self.test(1))] y: bool, #[host(self.test(2))] z: bool }
#[host(crate::BVec4A::new(x, y, z, w))]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BVec4A {
    #[host(self.test(0))] x: bool, #[host(self.test(1))] y: bool, #[host(self.test(2))] z: bool, #[host(self.test(3))] w: bool,
}

macro_rules! masks {
    ($($B:ident [$($c:ident)*])*) => {$(
        impl $B {
            pub const fn new($($c: bool),*) -> Self { Self { $($c),* } }
            pub fn any(self) -> bool { $(self.$c)|* }
            pub fn all(self) -> bool { $(self.$c)&* }
        }
        impl BitAnd for $B { type Output = $B; fn bitand(self, b: $B) -> $B { $B { $($c: self.$c & b.$c),* } } }
        impl BitOr for $B { type Output = $B; fn bitor(self, b: $B) -> $B { $B { $($c: self.$c | b.$c),* } } }
        impl Not for $B { type Output = $B; fn not(self) -> $B { $B { $($c: !self.$c),* } } }
    )*};
}
masks!(BVec2 [x y] BVec3 [x y z] BVec3A [x y z] BVec4 [x y z w] BVec4A [x y z w]);

// Unlike `f32::min` and `f32::max`, these give `b` if either is NaN.
fn lesser<T>(a: T, b: T) -> T { if a < b { a } else { b } }
fn greater<T>(a: T, b: T) -> T { if a > b { a } else { b } }

// By value and by reference, with a scalar on either side.
macro_rules! arithmetic {
    ($V:ident $T:ident $($Op:ident $op:ident $Update:ident $assign:ident $by:ident,)*) => {$(
        impl $Op<$V> for $V { type Output = $V; fn $op(self, b: $V) -> $V { self.$by(b) } }
        impl $Op<&$V> for $V { type Output = $V; fn $op(self, b: &$V) -> $V { self.$by(*b) } }
        impl $Op<$V> for &$V { type Output = $V; fn $op(self, b: $V) -> $V { self.$by(b) } }
        impl $Op<&$V> for &$V { type Output = $V; fn $op(self, b: &$V) -> $V { self.$by(*b) } }
        impl $Op<$T> for $V { type Output = $V; fn $op(self, b: $T) -> $V { self.$by($V::splat(b)) } }
        impl $Op<&$T> for $V { type Output = $V; fn $op(self, b: &$T) -> $V { self.$by($V::splat(*b)) } }
        impl $Op<$T> for &$V { type Output = $V; fn $op(self, b: $T) -> $V { self.$by($V::splat(b)) } }
        impl $Op<&$T> for &$V { type Output = $V; fn $op(self, b: &$T) -> $V { self.$by($V::splat(*b)) } }
        impl $Op<$V> for $T { type Output = $V; fn $op(self, b: $V) -> $V { $V::splat(self).$by(b) } }
        impl $Op<&$V> for $T { type Output = $V; fn $op(self, b: &$V) -> $V { $V::splat(self).$by(*b) } }
        impl $Op<$V> for &$T { type Output = $V; fn $op(self, b: $V) -> $V { $V::splat(*self).$by(b) } }
        impl $Op<&$V> for &$T { type Output = $V; fn $op(self, b: &$V) -> $V { $V::splat(*self).$by(*b) } }
        impl $Update<$V> for $V { fn $assign(&mut self, b: $V) { *self = self.$by(b); } }
        impl $Update<&$V> for $V { fn $assign(&mut self, b: &$V) { *self = self.$by(*b); } }
        impl $Update<$T> for $V { fn $assign(&mut self, b: $T) { *self = self.$by($V::splat(b)); } }
        impl $Update<&$T> for $V { fn $assign(&mut self, b: &$T) { *self = self.$by($V::splat(*b)); } }
    )*};
}

macro_rules! vectors {
    ($($V:ident $make:ident $T:ident $B:ident $N:literal $Tuple:tt [$($c:ident $at:tt)*];)*) => {$(
        pub const fn $make($($c: $T),*) -> $V { $V { $($c),* } }
        impl $V {
            pub const ZERO: Self = Self::splat(0 as $T);
            pub const ONE: Self = Self::splat(1 as $T);
            pub const MIN: Self = Self::splat($T::MIN);
            pub const MAX: Self = Self::splat($T::MAX);
            pub const X: Self = Self::axis(0, 1);
            pub const Y: Self = Self::axis(1, 1);
            pub const Z: Self = Self::axis(2, 1);
            pub const W: Self = Self::axis(3, 1);
            pub const NEG_ONE: Self = Self::splat(-1i32 as $T);
            pub const NEG_X: Self = Self::axis(0, -1);
            pub const NEG_Y: Self = Self::axis(1, -1);
            pub const NEG_Z: Self = Self::axis(2, -1);
            pub const NEG_W: Self = Self::axis(3, -1);
            pub const AXES: [Self; $N] = [$(Self::axis($at, 1)),*];
            const fn axis(lane: i32, sign: i32) -> Self { Self { $($c: ((lane == $at) as i32 * sign) as $T),* } }

            pub const fn new($($c: $T),*) -> Self { Self { $($c),* } }
            pub const fn splat(a: $T) -> Self { Self { $($c: a),* } }
            pub const fn from_array(a: [$T; $N]) -> Self { Self { $($c: a[$at]),* } }
            pub const fn from_slice(a: &[$T]) -> Self { Self { $($c: a[$at]),* } }
            pub const fn to_array(&self) -> [$T; $N] { [$(self.$c),*] }
            pub fn write_to_slice(self, a: &mut [$T]) { assert!(a.len() >= $N); $(a[$at] = self.$c;)* }
            pub fn map(self, f: impl Fn($T) -> $T) -> Self { Self { $($c: f(self.$c)),* } }
            pub fn select(mask: $B, a: Self, b: Self) -> Self { Self { $($c: if mask.$c { a.$c } else { b.$c }),* } }
            pub fn with_x(mut self, a: $T) -> Self { self.x = a; self }
            pub fn with_y(mut self, a: $T) -> Self { self.y = a; self }

            fn plus(self, b: Self) -> Self { Self { $($c: self.$c + b.$c),* } }
            fn minus(self, b: Self) -> Self { Self { $($c: self.$c - b.$c),* } }
            fn times(self, b: Self) -> Self { Self { $($c: self.$c * b.$c),* } }
            fn over(self, b: Self) -> Self { Self { $($c: self.$c / b.$c),* } }
            pub fn min(self, b: Self) -> Self { Self { $($c: lesser(self.$c, b.$c)),* } }
            pub fn max(self, b: Self) -> Self { Self { $($c: greater(self.$c, b.$c)),* } }
            pub fn clamp(self, low: Self, high: Self) -> Self { self.max(low).min(high) }
            pub fn abs(self) -> Self { Self { $($c: self.$c.abs()),* } }
            pub fn signum(self) -> Self { Self { $($c: self.$c.signum()),* } }
            pub fn div_euclid(self, b: Self) -> Self { Self { $($c: self.$c.div_euclid(b.$c)),* } }
            pub fn rem_euclid(self, b: Self) -> Self { Self { $($c: self.$c.rem_euclid(b.$c)),* } }
            pub fn length_squared(self) -> $T { self.dot(self) }
            pub fn distance_squared(self, b: Self) -> $T { self.minus(b).length_squared() }
            pub fn cmpeq(self, b: Self) -> $B { $B { $($c: self.$c == b.$c),* } }
            pub fn cmpne(self, b: Self) -> $B { $B { $($c: self.$c != b.$c),* } }
            pub fn cmplt(self, b: Self) -> $B { $B { $($c: self.$c < b.$c),* } }
            pub fn cmple(self, b: Self) -> $B { $B { $($c: self.$c <= b.$c),* } }
            pub fn cmpgt(self, b: Self) -> $B { b.cmplt(self) }
            pub fn cmpge(self, b: Self) -> $B { b.cmple(self) }
        }
        arithmetic!($V $T
            Add add AddAssign add_assign plus, Sub sub SubAssign sub_assign minus,
            Mul mul MulAssign mul_assign times, Div div DivAssign div_assign over,
        );
        impl Rem<$V> for $V { type Output = $V; fn rem(self, b: $V) -> $V { self.modulo(b) } }
        impl Rem<$T> for $V { type Output = $V; fn rem(self, b: $T) -> $V { self.modulo($V::splat(b)) } }
        impl RemAssign<$V> for $V { fn rem_assign(&mut self, b: $V) { *self = *self % b; } }
        impl RemAssign<$T> for $V { fn rem_assign(&mut self, b: $T) { *self = *self % b; } }
        impl Neg for $V { type Output = $V; fn neg(self) -> $V { $V { $($c: -self.$c),* } } }
        impl Neg for &$V { type Output = $V; fn neg(self) -> $V { -*self } }
        impl Index<usize> for $V {
            type Output = $T;
            fn index(&self, lane: usize) -> &$T { match lane { $($at => &self.$c,)* _ => panic!() } }
        }
        impl IndexMut<usize> for $V {
            fn index_mut(&mut self, lane: usize) -> &mut $T { match lane { $($at => &mut self.$c,)* _ => panic!() } }
        }
        impl Sum<$V> for $V { fn sum<I>(items: I) -> $V { items.fold($V::ZERO, |a, b| a.plus(b)) } }
        impl Sum<&$V> for $V { fn sum<I>(items: I) -> $V { items.fold($V::ZERO, |a, b| a.plus(*b)) } }
        impl Product<$V> for $V { fn product<I>(items: I) -> $V { items.fold($V::ONE, |a, b| a.times(b)) } }
        impl Product<&$V> for $V { fn product<I>(items: I) -> $V { items.fold($V::ONE, |a, b| a.times(*b)) } }
        impl From<[$T; $N]> for $V { fn from(a: [$T; $N]) -> $V { $V::from_array(a) } }
        impl From<$V> for [$T; $N] { fn from(a: $V) -> Self { a.to_array() } }
        impl From<$Tuple> for $V { fn from(a: $Tuple) -> $V { $V { $($c: a.$at),* } } }
        impl From<$V> for $Tuple { fn from(a: $V) -> Self { ($(a.$c),*) } }
    )*};
}
vectors! {
    Vec2 vec2 f32 BVec2 2 (f32, f32) [x 0 y 1];
    Vec3 vec3 f32 BVec3 3 (f32, f32, f32) [x 0 y 1 z 2];
    Vec3A vec3a f32 BVec3A 3 (f32, f32, f32) [x 0 y 1 z 2];
    Vec4 vec4 f32 BVec4A 4 (f32, f32, f32, f32) [x 0 y 1 z 2 w 3];
    DVec2 dvec2 f64 BVec2 2 (f64, f64) [x 0 y 1];
    DVec3 dvec3 f64 BVec3 3 (f64, f64, f64) [x 0 y 1 z 2];
    DVec4 dvec4 f64 BVec4 4 (f64, f64, f64, f64) [x 0 y 1 z 2 w 3];
    IVec2 ivec2 i32 BVec2 2 (i32, i32) [x 0 y 1];
    IVec3 ivec3 i32 BVec3 3 (i32, i32, i32) [x 0 y 1 z 2];
    IVec4 ivec4 i32 BVec4 4 (i32, i32, i32, i32) [x 0 y 1 z 2 w 3];
    UVec2 uvec2 u32 BVec2 2 (u32, u32) [x 0 y 1];
    UVec3 uvec3 u32 BVec3 3 (u32, u32, u32) [x 0 y 1 z 2];
    UVec4 uvec4 u32 BVec4 4 (u32, u32, u32, u32) [x 0 y 1 z 2 w 3];
}

// What the types without SIMD code share.
fn nested2<T>(pick: impl Fn(T, T) -> T, [x, y]: [T; 2]) -> T { pick(x, y) }
fn nested3<T>(pick: impl Fn(T, T) -> T, [x, y, z]: [T; 3]) -> T { pick(x, pick(y, z)) }
fn nested4<T>(pick: impl Fn(T, T) -> T, [x, y, z, w]: [T; 4]) -> T { pick(x, pick(y, pick(z, w))) }
macro_rules! lane_by_lane {
    ($($V:ident $T:ident $nested:ident [$($c:ident)*])*) => {$(
        impl $V {
            fn modulo(self, b: Self) -> Self { Self { $($c: self.$c % b.$c),* } }
            pub fn dot(self, b: Self) -> $T { self.times(b).element_sum() }
            pub fn element_sum(self) -> $T { sum!($(self.$c),*) }
            pub fn element_product(self) -> $T { 1 as $T $(* self.$c)* }
            pub fn min_element(self) -> $T { $nested(|a, b| lesser(a, b), self.to_array()) }
            pub fn max_element(self) -> $T { $nested(|a, b| greater(a, b), self.to_array()) }
        }
    )*};
}
lane_by_lane! {
    Vec2 f32 nested2 [x y] Vec3 f32 nested3 [x y z]
    DVec2 f64 nested2 [x y] DVec3 f64 nested3 [x y z] DVec4 f64 nested4 [x y z w]
    IVec2 i32 nested2 [x y] IVec3 i32 nested3 [x y z] IVec4 i32 nested4 [x y z w]
    UVec2 u32 nested2 [x y] UVec3 u32 nested3 [x y z] UVec4 u32 nested4 [x y z w]
}
macro_rules! plain_floats {
    ($($V:ident)*) => {$(
        impl $V {
            pub fn normalize(self) -> Self { self * self.length_recip() }
            pub fn floor(self) -> Self { self.map(|a| a.floor()) }
            pub fn ceil(self) -> Self { self.map(|a| a.ceil()) }
            pub fn trunc(self) -> Self { self.map(|a| a.trunc()) }
            pub fn round(self) -> Self { self.map(|a| a.round()) }
        }
    )*};
}
plain_floats!(Vec2 Vec3 DVec2 DVec3 DVec4);

// SSE2 code rounds to no `-0.0`, rounds ties to even, and floors the quotient of `%`.
fn unsigned_zero(a: f32) -> f32 { if a == 0.0 { 0.0 } else { a } }
macro_rules! simd_floats {
    ($($V:ident)*) => {$(
        impl $V {
            fn modulo(self, b: Self) -> Self { self - (self / b).floor() * b }
            pub fn normalize(self) -> Self { self / self.length() }
            pub fn floor(self) -> Self { self.map(|a| unsigned_zero(a.floor())) }
            pub fn ceil(self) -> Self { self.map(|a| unsigned_zero(a.ceil())) }
            pub fn trunc(self) -> Self { self.map(|a| unsigned_zero(a.trunc())) }
            pub fn round(self) -> Self { self.map(|a| unsigned_zero(a.round_ties_even())) }
        }
    )*};
}
simd_floats!(Vec3A Vec4);
impl Vec3A {
    pub fn dot(self, b: Self) -> f32 { self.x * b.x + self.y * b.y + self.z * b.z }
    pub fn element_sum(self) -> f32 { self.x + self.y + unsigned_zero(self.z) }
    pub fn element_product(self) -> f32 { self.x * self.y * self.z }
    pub fn min_element(self) -> f32 { lesser(lesser(self.x, self.z), lesser(self.y, self.z)) }
    pub fn max_element(self) -> f32 { greater(greater(self.x, self.z), greater(self.y, self.z)) }
    pub fn from_vec4(a: Vec4) -> Self { Self::new(a.x, a.y, a.z) }
    pub fn to_vec3(self) -> Vec3 { Vec3::new(self.x, self.y, self.z) }
}
impl Vec4 {
    pub fn dot(self, b: Self) -> f32 { (self.x * b.x + self.z * b.z) + (self.y * b.y + self.w * b.w) }
    pub fn element_sum(self) -> f32 { (self.x + self.y) + (self.z + self.w) }
    pub fn element_product(self) -> f32 { (self.x * self.y) * (self.z * self.w) }
    pub fn min_element(self) -> f32 { lesser(lesser(self.x, self.z), lesser(self.y, self.w)) }
    pub fn max_element(self) -> f32 { greater(greater(self.x, self.z), greater(self.y, self.w)) }
}
impl Vec3 {
    pub fn to_vec3a(self) -> Vec3A { Vec3A::new(self.x, self.y, self.z) }
}

macro_rules! floats {
    ($($V:ident $T:ident [$($c:ident)*])*) => {$(
        impl $V {
            pub const NAN: Self = Self::splat($T::NAN);
            pub const INFINITY: Self = Self::splat($T::INFINITY);
            pub const NEG_INFINITY: Self = Self::splat($T::NEG_INFINITY);

            pub fn is_nan(self) -> bool { $(self.$c.is_nan())|* }
            pub fn is_finite(self) -> bool { $(self.$c.is_finite())&* }
            pub fn is_normalized(self) -> bool { (self.length_squared() - 1.0).abs() <= 2e-4 }
            pub fn abs_diff_eq(self, b: Self, most: $T) -> bool { (self - b).abs().cmple(Self::splat(most)).all() }
            pub fn copysign(self, b: Self) -> Self { Self { $($c: self.$c.copysign(b.$c)),* } }
            pub fn mul_add(self, a: Self, b: Self) -> Self { Self { $($c: self.$c.mul_add(a.$c, b.$c)),* } }
            pub fn fract(self) -> Self { self - self.trunc() }
            pub fn fract_gl(self) -> Self { self - self.floor() }
            pub fn recip(self) -> Self { Self::ONE / self }
            pub fn exp(self) -> Self { self.map(|a| a.exp()) }
            pub fn powf(self, b: $T) -> Self { self.map(|a| a.powf(b)) }
            pub fn lerp(self, b: Self, share: $T) -> Self { self * (1.0 - share) + b * share }
            pub fn midpoint(self, b: Self) -> Self { (self + b) * 0.5 }

            pub fn length(self) -> $T { self.length_squared().sqrt() }
            pub fn length_recip(self) -> $T { 1.0 / self.length() }
            pub fn distance(self, b: Self) -> $T { (self - b).length() }
            pub fn try_normalize(self) -> Option<Self> {
                let scale = self.length_recip();
                (scale.is_finite() & (scale > 0.0)).then_some(self * scale)
            }
            pub fn normalize_or(self, b: Self) -> Self { self.try_normalize().unwrap_or(b) }
            pub fn normalize_or_zero(self) -> Self { self.normalize_or(Self::ZERO) }
            pub fn normalize_and_length(self) -> (Self, $T) {
                self.try_normalize().map_or((Self::X, 0.0), |a| (a, self.length()))
            }
            fn resized(self, size: $T) -> Self { self / self.length() * size }
            pub fn clamp_length_min(self, low: $T) -> Self { if self.length_squared() < low * low { self.resized(low) } else { self } }
            pub fn clamp_length_max(self, high: $T) -> Self { if self.length_squared() > high * high { self.resized(high) } else { self } }
            pub fn clamp_length(self, low: $T, high: $T) -> Self {
                if self.length_squared() < low * low { self.resized(low) } else { self.clamp_length_max(high) }
            }
            pub fn move_towards(&self, b: Self, step: $T) -> Self {
                let gap = b.distance(*self);
                if gap <= step || gap <= 1e-4 { b } else { *self + (b - *self).resized(step) }
            }
            pub fn project_onto_normalized(self, b: Self) -> Self { b * self.dot(b) }
            pub fn project_onto(self, b: Self) -> Self { b * self.dot(b) * (1.0 / b.dot(b)) }
            pub fn reject_from_normalized(self, b: Self) -> Self { self - self.project_onto_normalized(b) }
            pub fn reject_from(self, b: Self) -> Self { self - self.project_onto(b) }
            pub fn reflect(self, normal: Self) -> Self { self - normal * (2.0 * self.dot(normal)) }
            pub fn refract(self, normal: Self, ratio: $T) -> Self {
                let cos = normal.dot(self);
                let square = 1.0 - ratio * ratio * (1.0 - cos * cos);
                if square >= 0.0 { self * ratio - normal * (ratio * cos + square.sqrt()) } else { Self::ZERO }
            }
            fn cos_between(self, b: Self) -> $T { self.dot(b) / (self.length_squared() * b.length_squared()).sqrt() }
        }
    )*};
}
floats! {
    Vec2 f32 [x y] Vec3 f32 [x y z] Vec3A f32 [x y z] Vec4 f32 [x y z w]
    DVec2 f64 [x y] DVec3 f64 [x y z] DVec4 f64 [x y z w]
}

macro_rules! integers {
    ($($V:ident $T:ident [$($c:ident)*])*) => {$(
        impl $V {
            pub fn wrapping_add(self, b: Self) -> Self { Self { $($c: self.$c.wrapping_add(b.$c)),* } }
            pub fn wrapping_sub(self, b: Self) -> Self { Self { $($c: self.$c.wrapping_sub(b.$c)),* } }
            pub fn wrapping_mul(self, b: Self) -> Self { Self { $($c: self.$c.wrapping_mul(b.$c)),* } }
            pub fn saturating_add(self, b: Self) -> Self { Self { $($c: self.$c.saturating_add(b.$c)),* } }
            pub fn saturating_sub(self, b: Self) -> Self { Self { $($c: self.$c.saturating_sub(b.$c)),* } }
            pub fn manhattan_distance(self, b: Self) -> u32 { sum!($(self.$c.abs_diff(b.$c)),*) }
            pub fn chebyshev_distance(self, b: Self) -> u32 { 0u32 $(.max(self.$c.abs_diff(b.$c)))* }
        }
        impl BitAnd<$V> for $V { type Output = $V; fn bitand(self, b: $V) -> $V { $V { $($c: self.$c & b.$c),* } } }
        impl BitOr<$V> for $V { type Output = $V; fn bitor(self, b: $V) -> $V { $V { $($c: self.$c | b.$c),* } } }
        impl BitXor<$V> for $V { type Output = $V; fn bitxor(self, b: $V) -> $V { $V { $($c: self.$c ^ b.$c),* } } }
        impl BitAnd<$T> for $V { type Output = $V; fn bitand(self, b: $T) -> $V { self & $V::splat(b) } }
        impl BitOr<$T> for $V { type Output = $V; fn bitor(self, b: $T) -> $V { self | $V::splat(b) } }
        impl BitXor<$T> for $V { type Output = $V; fn bitxor(self, b: $T) -> $V { self ^ $V::splat(b) } }
        impl Not for $V { type Output = $V; fn not(self) -> $V { self.map(|a| !a) } }
        impl<S: std::num::Integer> Shl<S> for $V { type Output = $V; fn shl(self, b: S) -> $V { self.map(|a| a << b) } }
        impl<S: std::num::Integer> Shr<S> for $V { type Output = $V; fn shr(self, b: S) -> $V { self.map(|a| a >> b) } }
    )*};
}
integers!(IVec2 i32 [x y] IVec3 i32 [x y z] IVec4 i32 [x y z w] UVec2 u32 [x y] UVec3 u32 [x y z] UVec4 u32 [x y z w]);

// What depends on the number of lanes.
macro_rules! two_lanes {
    ($($V:ident $T:ident $V3:ident $V4:ident,)*) => {$(
        impl $V {
            pub const fn extend(self, z: $T) -> $V3 { $V3::new(self.x, self.y, z) }
            pub fn perp(self) -> Self { Self::new(-self.y, self.x) }
            pub fn perp_dot(self, b: Self) -> $T { self.x * b.y - self.y * b.x }
            pub fn rotate(self, b: Self) -> Self { Self::new(self.x * b.x - self.y * b.y, self.y * b.x + self.x * b.y) }
            pub fn as_vec2(&self) -> Vec2 { vec2(self.x as f32, self.y as f32) }
            pub fn as_dvec2(&self) -> DVec2 { dvec2(self.x as f64, self.y as f64) }
            pub fn as_ivec2(&self) -> IVec2 { ivec2(self.x as i32, self.y as i32) }
            pub fn as_uvec2(&self) -> UVec2 { uvec2(self.x as u32, self.y as u32) }
        }
        impl Vec2Swizzles for $V { type Vec3 = $V3; type Vec4 = $V4; }
    )*};
}
two_lanes!(Vec2 f32 Vec3 Vec4, DVec2 f64 DVec3 DVec4, IVec2 i32 IVec3 IVec4, UVec2 u32 UVec3 UVec4,);

macro_rules! three_lanes {
    ($($V:ident $T:ident $V2:ident $V4:ident,)*) => {$(
        impl $V {
            pub fn extend(self, w: $T) -> $V4 { $V4::new(self.x, self.y, self.z, w) }
            pub fn truncate(self) -> $V2 { $V2::new(self.x, self.y) }
            pub fn with_z(self, z: $T) -> Self { Self::new(self.x, self.y, z) }
            pub fn cross(self, b: Self) -> Self {
                Self::new(self.y * b.z - self.z * b.y, self.z * b.x - self.x * b.z, self.x * b.y - self.y * b.x)
            }
            pub fn as_vec3(&self) -> Vec3 { vec3(self.x as f32, self.y as f32, self.z as f32) }
            pub fn as_vec3a(&self) -> Vec3A { self.as_vec3().to_vec3a() }
            pub fn as_dvec3(&self) -> DVec3 { dvec3(self.x as f64, self.y as f64, self.z as f64) }
            pub fn as_ivec3(&self) -> IVec3 { ivec3(self.x as i32, self.y as i32, self.z as i32) }
            pub fn as_uvec3(&self) -> UVec3 { uvec3(self.x as u32, self.y as u32, self.z as u32) }
        }
        impl From<($V2, $T)> for $V { fn from((a, z): ($V2, $T)) -> $V { $V::new(a.x, a.y, z) } }
        impl From<($V, $T)> for $V4 { fn from((a, w): ($V, $T)) -> $V4 { a.extend(w) } }
        impl Vec3Swizzles for $V { type Vec2 = $V2; type Vec4 = $V4; }
    )*};
}
three_lanes!(Vec3 f32 Vec2 Vec4, Vec3A f32 Vec2 Vec4, DVec3 f64 DVec2 DVec4, IVec3 i32 IVec2 IVec4, UVec3 u32 UVec2 UVec4,);

macro_rules! four_lanes {
    ($($V:ident $T:ident $V2:ident $V3:ident,)*) => {$(
        impl $V {
            pub fn truncate(self) -> $V3 { $V3::new(self.x, self.y, self.z) }
            pub fn with_z(self, z: $T) -> Self { Self::new(self.x, self.y, z, self.w) }
            pub fn with_w(self, w: $T) -> Self { Self::new(self.x, self.y, self.z, w) }
            pub fn as_vec4(&self) -> Vec4 { vec4(self.x as f32, self.y as f32, self.z as f32, self.w as f32) }
            pub fn as_dvec4(&self) -> DVec4 { dvec4(self.x as f64, self.y as f64, self.z as f64, self.w as f64) }
            pub fn as_ivec4(&self) -> IVec4 { ivec4(self.x as i32, self.y as i32, self.z as i32, self.w as i32) }
            pub fn as_uvec4(&self) -> UVec4 { uvec4(self.x as u32, self.y as u32, self.z as u32, self.w as u32) }
        }
        impl Vec4Swizzles for $V { type Vec2 = $V2; type Vec3 = $V3; }
    )*};
}
four_lanes!(Vec4 f32 Vec2 Vec3, DVec4 f64 DVec2 DVec3, IVec4 i32 IVec2 IVec3, UVec4 u32 UVec2 UVec3,);

macro_rules! conversions {
    ($($A:ident $B:ident $by:ident,)*) => { $(impl From<$A> for $B { fn from(a: $A) -> $B { a.$by() } })* };
}
conversions! {
    Vec3 Vec3A to_vec3a, Vec3A Vec3 to_vec3, Vec2 DVec2 as_dvec2, Vec3 DVec3 as_dvec3, Vec4 DVec4 as_dvec4,
}

// For `f32` the crate has a polynomial of its own.
fn acos_f32(cos: f32) -> f32 {
    let size = cos.abs();
    let terms = [0.006_670_09, -0.017_088_126, 0.030_891_88, -0.050_174_303, 0.088_978_99, -0.214_598_8, 1.570_796_3];
    let mut series: f32 = -0.001_262_491_1;
    for term in terms { series = series * size + term; }
    let acute = series * greater(0.0, 1.0 - size).sqrt();
    if cos >= 0.0 { acute } else { std::f32::consts::PI - acute }
}
fn acos_f64(cos: f64) -> f64 { cos.clamp(-1.0, 1.0).acos() }

macro_rules! plane_angles {
    ($($V:ident $T:ident $acos:ident,)*) => {$(
        impl $V {
            pub fn from_angle(angle: $T) -> Self { Self::new(angle.cos(), angle.sin()) }
            pub fn to_angle(self) -> $T { self.y.atan2(self.x) }
            pub fn angle_to(self, b: Self) -> $T { $acos(self.cos_between(b)) * self.perp_dot(b).signum() }
        }
    )*};
}
plane_angles!(Vec2 f32 acos_f32, DVec2 f64 acos_f64,);

macro_rules! space_angles {
    ($($V:ident $T:ident $acos:ident,)*) => {$(
        impl $V {
            pub fn angle_between(self, b: Self) -> $T { $acos(self.cos_between(b)) }
            pub fn any_orthogonal_vector(&self) -> Self {
                if self.x.abs() > self.y.abs() { Self::new(-self.z, 0.0, self.x) } else { Self::new(0.0, self.z, -self.y) }
            }
            pub fn any_orthonormal_vector(&self) -> Self { self.any_orthonormal_pair().1 }
            pub fn any_orthonormal_pair(&self) -> (Self, Self) {
                let (x, y, sign) = (self.x, self.y, self.z.signum());
                let scale = -1.0 / (sign + self.z);
                let mixed = x * y * scale;
                (Self::new(1.0 + sign * x * x * scale, sign * mixed, -sign * x), Self::new(mixed, sign + y * y * scale, -y))
            }
        }
    )*};
}
space_angles!(Vec3 f32 acos_f32, Vec3A f32 acos_f32, DVec3 f64 acos_f64,);

macro_rules! swizzles {
    ($Trait:ident $A:ident $B:ident $($Out:ty { $($name:ident($($c:ident)*))* })*) => {
        pub trait $Trait {
            type $A;
            type $B;
            $($(fn $name(self) -> $Out { From::from([$(self.$c),*]) })*)*
        }
    };
}
swizzles! { Vec2Swizzles Vec3 Vec4
    Self { xx(x x) xy(x y) yx(y x) yy(y y) }
    Self::Vec3 { xxx(x x x) xxy(x x y) xyx(x y x) xyy(x y y) yxx(y x x) yxy(y x y) yyx(y y x) yyy(y y y) }
    Self::Vec4 { xxyy(x x y y) xyxy(x y x y) }
}
swizzles! { Vec3Swizzles Vec2 Vec4
    Self::Vec2 { xx(x x) xy(x y) xz(x z) yx(y x) yy(y y) yz(y z) zx(z x) zy(z y) zz(z z) }
    Self { xxx(x x x) yyy(y y y) zzz(z z z) xyz(x y z) xzy(x z y) yxz(y x z) yzx(y z x) zxy(z x y) zyx(z y x) }
    Self::Vec4 { xyzx(x y z x) xyzz(x y z z) }
}
swizzles! { Vec4Swizzles Vec2 Vec3
    Self::Vec2 { xy(x y) xz(x z) xw(x w) yx(y x) yz(y z) yw(y w) zw(z w) }
    Self::Vec3 { xyz(x y z) xzy(x z y) yzx(y z x) zxy(z x y) zyx(z y x) xyw(x y w) yzw(y z w) www(w w w) }
    Self {
        xxxx(x x x x) yyyy(y y y y) zzzz(z z z z) wwww(w w w w) wzyx(w z y x) zyxw(z y x w) yzwx(y z w x)
        wxyz(w x y z) zwxy(z w x y) yxxx(y x x x) zzyy(z z y y) wwwz(w w w z)
    }
}
pub mod swizzles { pub use crate::{Vec2Swizzles, Vec3Swizzles, Vec4Swizzles}; }

