// Methods of numbers that are not built in.

pub mod num {
    // Bounds for models: any scalar, an integer, a float.
    pub trait Number {}
    pub trait Integer {}
    pub trait Real {}

    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Wrapping<T>(pub T);

    macro_rules! wrapping {
        ($($Op:ident $op:ident $Update:ident $update:ident $Right:ty, |$a:ident, $b:ident| $value:expr;)*) => {$(
            impl<T> std::ops::$Op<$Right> for Wrapping<T> {
                type Output = Self;
                fn $op(self, $b: $Right) -> Self { let $a = self.0; Wrapping($value) }
            }
            impl<T> std::ops::$Update<$Right> for Wrapping<T> {
                fn $update(&mut self, $b: $Right) { let $a = self.0; self.0 = $value; }
            }
        )*};
    }
    wrapping! {
        Add add AddAssign add_assign Wrapping<T>, |a, b| a.wrapping_add(b.0);
        Sub sub SubAssign sub_assign Wrapping<T>, |a, b| a.wrapping_sub(b.0);
        Mul mul MulAssign mul_assign Wrapping<T>, |a, b| a.wrapping_mul(b.0);
        Div div DivAssign div_assign Wrapping<T>, |a, b| a.wrapping_div(b.0);
        Rem rem RemAssign rem_assign Wrapping<T>, |a, b| a.wrapping_rem(b.0);
        BitAnd bitand BitAndAssign bitand_assign Wrapping<T>, |a, b| a & b.0;
        BitOr bitor BitOrAssign bitor_assign Wrapping<T>, |a, b| a | b.0;
        BitXor bitxor BitXorAssign bitxor_assign Wrapping<T>, |a, b| a ^ b.0;
        Shl shl ShlAssign shl_assign usize, |a, b| a.wrapping_shl(b as u32);
        Shr shr ShrAssign shr_assign usize, |a, b| a.wrapping_shr(b as u32);
    }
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
bytes!(u8 u8 1, i8 u8 1, usize u64 8, isize u64 8, u16 u16 2, i16 u16 2, u32 u32 4, i32 u32 4, u64 u64 8, i64 u64 8);

macro_rules! floats {
    ($($T:ident $Bits:ident $Signed:ident $size:literal),*) => {$(
        impl $T {
            pub fn from_le_bytes(bytes: [u8; $size]) -> $T { $T::from_bits($Bits::from_le_bytes(bytes)) }
            pub fn from_be_bytes(bytes: [u8; $size]) -> $T { $T::from_bits($Bits::from_be_bytes(bytes)) }
            pub fn to_le_bytes(self) -> [u8; $size] { self.to_bits().to_le_bytes() }
            pub fn to_be_bytes(self) -> [u8; $size] { self.to_bits().to_be_bytes() }
            pub fn is_normal(self) -> bool { self.is_finite() && self.abs().to_bits() >= $T::MIN_POSITIVE.to_bits() }
            pub fn is_subnormal(self) -> bool { self.abs().to_bits().wrapping_sub(1) < $T::MIN_POSITIVE.to_bits() - 1 }
            pub fn next_up(self) -> $T {
                let bits = self.to_bits();
                if self.is_nan() || bits == $T::INFINITY.to_bits() { return self; }
                $T::from_bits(if bits << 1 == 0 { 1 } else if self.is_sign_positive() { bits.wrapping_add(1) } else { bits.wrapping_sub(1) })
            }
            pub fn next_down(self) -> $T { let sign = !($Bits::MAX >> 1); $T::from_bits($T::from_bits(self.to_bits() ^ sign).next_up().to_bits() ^ sign) }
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
    pub fn is_ascii_hexdigit(&self) -> bool { matches!(*self, b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F') }
    pub fn is_ascii_graphic(&self) -> bool { matches!(*self, b'!'..=b'~') }
    pub fn is_ascii_control(&self) -> bool { *self < 32 || *self == 127 }
    pub fn is_ascii_punctuation(&self) -> bool { self.is_ascii_graphic() & !self.is_ascii_alphanumeric() }
    pub fn eq_ignore_ascii_case(&self, other: &u8) -> bool { self.to_ascii_lowercase() == other.to_ascii_lowercase() }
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

impl<T: num::Integer> T {
    pub fn checked_ilog(self, base: T) -> Option<u32> {
        if self <= 0 || base < 2 { return None; }
        let (mut rest, mut count) = (self, 0u32);
        while rest >= base { rest = rest / base; count = count.wrapping_add(1); }
        Some(count)
    }
    pub fn checked_ilog10(self) -> Option<u32> { self.checked_ilog(10) }
    pub fn checked_ilog2(self) -> Option<u32> { (self > 0).then(|| self.ilog2()) }
    pub fn ilog(self, base: T) -> u32 { self.checked_ilog(base).unwrap() }
    pub fn ilog10(self) -> u32 { self.checked_ilog10().unwrap() }
    pub fn checked_isqrt(self) -> Option<T> { (self >= 0).then(|| self.isqrt()) }
    pub fn checked_next_power_of_two(self) -> Option<T> {
        if self <= 1 { Some(1) } else { (self.wrapping_sub(1).leading_zeros() > 0).then(|| self.next_power_of_two()) }
    }
    pub fn checked_next_multiple_of(self, step: T) -> Option<T> {
        let rest = self.checked_rem(step)?;
        if rest == 0 { Some(self) } else { self.checked_add(step.wrapping_sub(rest)) }
    }
    pub fn unbounded_shl(self, count: u32) -> T { self.checked_shl(count).unwrap_or(0) }
    pub fn unbounded_shr(self, count: u32) -> T { self.checked_shr(count).unwrap_or(if self < 0 { !0 } else { 0 }) }
    pub fn strict_add(self, other: T) -> T { self.checked_add(other).unwrap() }
    pub fn strict_sub(self, other: T) -> T { self.checked_sub(other).unwrap() }
    pub fn strict_mul(self, other: T) -> T { self.checked_mul(other).unwrap() }
    pub fn carrying_add(self, other: T, carry: bool) -> (T, bool) {
        let (sum, first) = self.overflowing_add(other);
        (sum.wrapping_add(carry as T), first | sum.overflowing_add(carry as T).1)
    }
    pub fn borrowing_sub(self, other: T, borrow: bool) -> (T, bool) {
        let (rest, first) = self.overflowing_sub(other);
        (rest.wrapping_sub(borrow as T), first | rest.overflowing_sub(borrow as T).1)
    }
}

#[cfg(target_endian = "little")]
impl<T: num::Integer> T {
    pub fn to_le(self) -> T { self }
    pub fn to_be(self) -> T { self.swap_bytes() }
    pub fn from_le(value: T) -> T { value }
    pub fn from_be(value: T) -> T { value.swap_bytes() }
}

macro_rules! mixed_signs {
    ($($U:ident $S:ident),*) => {$(
        impl $U {
            pub fn cast_signed(self) -> $S { self as $S }
            pub fn wrapping_add_signed(self, other: $S) -> $U { self.wrapping_add(other as $U) }
            pub fn overflowing_add_signed(self, other: $S) -> ($U, bool) { let sum = self.wrapping_add(other as $U); (sum, (sum < self) ^ (other < 0)) }
            pub fn checked_add_signed(self, other: $S) -> Option<$U> { let (sum, fails) = self.overflowing_add_signed(other); (!fails).then_some(sum) }
            pub fn saturating_add_signed(self, other: $S) -> $U { self.checked_add_signed(other).unwrap_or(if other < 0 { 0 } else { $U::MAX }) }
        }
        impl $S {
            pub fn cast_unsigned(self) -> $U { self as $U }
            pub fn wrapping_add_unsigned(self, other: $U) -> $S { self.wrapping_add(other as $S) }
            pub fn wrapping_sub_unsigned(self, other: $U) -> $S { self.wrapping_sub(other as $S) }
            pub fn checked_add_unsigned(self, other: $U) -> Option<$S> { let sum = self.wrapping_add_unsigned(other); (sum >= self).then_some(sum) }
            pub fn checked_sub_unsigned(self, other: $U) -> Option<$S> { let rest = self.wrapping_sub_unsigned(other); (rest <= self).then_some(rest) }
            pub fn saturating_add_unsigned(self, other: $U) -> $S { self.checked_add_unsigned(other).unwrap_or($S::MAX) }
            pub fn saturating_sub_unsigned(self, other: $U) -> $S { self.checked_sub_unsigned(other).unwrap_or($S::MIN) }
        }
    )*};
}
mixed_signs!(u8 i8, u16 i16, u32 i32, u64 i64, usize isize);
