// Methods of numbers that are not built in.

pub mod num {
    // Bounds for models: any scalar, an integer, a float.
    pub trait Number {}
    pub trait Integer {}
    pub trait Real {}
}

macro_rules! bytes {
    ($($T:ident $Bits:ident $size:literal),*) => {$(
        impl $T {
            pub fn from_le_bytes(bytes: [u8; $size]) -> $T {
                bytes.iter().rev().fold(0, |bits: $Bits, &byte| bits.wrapping_shl(8) | byte as $Bits) as $T
            }
            pub fn from_be_bytes(bytes: [u8; $size]) -> $T { $T::from_le_bytes(bytes).swap_bytes() }
            pub fn to_le_bytes(self) -> [u8; $size] { std::array::from_fn(|i| (self >> (8 * i)) as u8) }
            pub fn to_be_bytes(self) -> [u8; $size] { self.swap_bytes().to_le_bytes() }
        }
    )*};
}
bytes!(u16 u16 2, i16 u16 2, u32 u32 4, i32 u32 4, u64 u64 8, i64 u64 8);

macro_rules! floats {
    ($($T:ident $Bits:ident $Signed:ident $size:literal),*) => {$(
        impl $T {
            pub fn from_le_bytes(bytes: [u8; $size]) -> $T { $T::from_bits($Bits::from_le_bytes(bytes)) }
            pub fn from_be_bytes(bytes: [u8; $size]) -> $T { $T::from_bits($Bits::from_be_bytes(bytes)) }
            pub fn to_le_bytes(self) -> [u8; $size] { self.to_bits().to_le_bytes() }
            pub fn to_be_bytes(self) -> [u8; $size] { self.to_bits().to_be_bytes() }
            pub fn total_cmp(&self, other: &$T) -> std::cmp::Ordering { self.total_key().cmp(&other.total_key()) }
            // An integer that sorts as `total_cmp` does.
            pub fn total_key(self) -> $Signed {
                let bits = self.to_bits() as $Signed;
                if bits < 0 { bits ^ $Signed::MAX } else { bits }
            }
        }
    )*};
}
floats!(f32 u32 i32 4, f64 u64 i64 8);

impl bool {
    pub fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    pub fn then<T>(self, make: impl FnOnce() -> T) -> Option<T> { if self { Some(make()) } else { None } }
}

impl u8 {
    pub fn is_ascii(&self) -> bool { *self < 128 }
    pub fn is_ascii_digit(&self) -> bool { matches!(*self, b'0'..=b'9') }
    pub fn is_ascii_lowercase(&self) -> bool { matches!(*self, b'a'..=b'z') }
    pub fn is_ascii_uppercase(&self) -> bool { matches!(*self, b'A'..=b'Z') }
    pub fn is_ascii_alphabetic(&self) -> bool { self.is_ascii_lowercase() | self.is_ascii_uppercase() }
    pub fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() | self.is_ascii_digit() }
    pub fn is_ascii_whitespace(&self) -> bool { matches!(*self, 9 | 10 | 12 | 13 | 32) }
    pub fn to_ascii_lowercase(&self) -> u8 { *self | (self.is_ascii_uppercase() as u8) << 5 }
    pub fn to_ascii_uppercase(&self) -> u8 { *self ^ (self.is_ascii_lowercase() as u8) << 5 }
}

macro_rules! native_bytes {
    ($($T:ident $size:literal),*) => {$(
        #[cfg(target_endian = "little")]
        impl $T {
            pub fn from_ne_bytes(bytes: [u8; $size]) -> $T { $T::from_le_bytes(bytes) }
            pub fn to_ne_bytes(self) -> [u8; $size] { self.to_le_bytes() }
        }
    )*};
}
native_bytes!(u16 2, i16 2, u32 4, i32 4, u64 8, i64 8, f32 4, f64 8);
