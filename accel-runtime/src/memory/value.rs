//! Scalars whose Rust type is observed, not required, so that user code gains no bound.

use std::fmt;

/// A scalar type that kernels can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is the Rust type of that name")]
pub enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    Usize,
    I8,
    I16,
    I32,
    I64,
    Isize,
    F32,
    F64,
}

impl Type {
    /// Kernels take `usize` to be 64 bits wide, so a narrower one is no known type.
    #[inline]
    pub(crate) fn of<T: ?Sized>() -> Option<Self> {
        let id = typeid::of::<T>();
        macro_rules! recognise {
            ($($rust:ty => $variant:ident),*) => {
                $(if id == std::any::TypeId::of::<$rust>() {
                    return (size_of::<$rust>() == Self::$variant.size()).then_some(Self::$variant);
                })*
            };
        }
        recognise!(f32 => F32, f64 => F64, usize => Usize, u32 => U32, i32 => I32, u8 => U8);
        recognise!(u64 => U64, i64 => I64, bool => Bool, u16 => U16, i16 => I16, i8 => I8);
        recognise!(isize => Isize);
        None
    }

    /// Whether `T` is this type.
    #[inline]
    pub fn is<T: ?Sized>(self) -> bool {
        Self::of::<T>() == Some(self)
    }

    #[inline]
    pub(crate) const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::Usize | Self::Isize | Self::F64 => 8,
        }
    }

    /// The number of bits that carry the value.
    #[inline]
    pub(crate) const fn width(self) -> u32 {
        if matches!(self, Self::Bool) { 1 } else { 8 * self.size() as u32 }
    }

    #[inline]
    pub(crate) const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize)
    }

    #[inline]
    pub(crate) const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Replaces the bits above the width, as `value as u64` would set them.
    #[inline]
    pub(crate) const fn extend(self, bits: u64) -> u64 {
        let spare = 64 - self.width();
        let top = bits << spare;
        if self.is_signed() { (top as i64 >> spare) as u64 } else { top >> spare }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A copy of a variable, if it has one of the scalar types.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    ty: Option<Type>,
    bits: u64,
}

impl Value {
    /// Matches no parameter.
    pub const NONE: Self = Self { ty: None, bits: 0 };

    /// For a kernel to leave a result in.
    #[inline]
    pub fn zero(ty: Type) -> Self {
        Self { ty: Some(ty), bits: 0 }
    }

    /// A copy of the scalar, or the zero of its type.
    #[inline]
    pub fn of_option<T>(value: Option<&T>) -> Self {
        value.map_or(Self { ty: Type::of::<T>(), bits: 0 }, Self::of)
    }

    /// The value as a `T`, if that is its type.
    #[inline]
    pub fn get<T>(self) -> Option<T> {
        Type::of::<T>().filter(|&ty| self.ty == Some(ty))?;
        // SAFETY: zero is a valid value of every scalar type.
        let mut scalar = unsafe { std::mem::zeroed() };
        self.store(&mut scalar);
        Some(scalar)
    }

    /// The `T` with these bits, if `T` is a scalar type.
    #[inline]
    pub fn from_bits<T>(bits: u64) -> Option<T> {
        let ty = Type::of::<T>()?;
        Self { ty: Some(ty), bits: ty.extend(bits) }.get()
    }

    /// Copies `value`. Any other type than a scalar gives a value that matches no parameter.
    #[inline]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        let Some(ty) = Type::of::<T>() else { return Self { ty: None, bits: 0 } };
        let place = std::ptr::from_ref(value).cast::<u8>();
        // SAFETY: `T` is a primitive of this size, so its bytes are all initialised.
        let bits = unsafe {
            match ty.size() {
                1 => place.read().into(),
                2 => place.cast::<u16>().read_unaligned().into(),
                4 => place.cast::<u32>().read_unaligned().into(),
                _ => place.cast::<u64>().read_unaligned(),
            }
        };
        Self { ty: Some(ty), bits: ty.extend(bits) }
    }

    /// An integer as `value as u64`, a float as `to_bits()`, a `bool` as 0 or 1.
    #[inline]
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Writes the value to `place` if that has the value's type, and does nothing otherwise.
    #[inline]
    pub fn store<T>(self, place: &mut T) {
        let Some(ty) = Type::of::<T>().filter(|&ty| self.ty == Some(ty)) else { return };
        let place = std::ptr::from_mut(place).cast::<u8>();
        // SAFETY: `T` is a primitive of this size. Only `bool` has invalid bit patterns, and
        // `Type::extend` has left 0 or 1 for it.
        unsafe {
            match ty.size() {
                1 => place.write(self.bits as u8),
                2 => place.cast::<u16>().write_unaligned(self.bits as u16),
                4 => place.cast::<u32>().write_unaligned(self.bits as u32),
                _ => place.cast::<u64>().write_unaligned(self.bits),
            }
        }
    }

    /// Whether this is the value of type `ty` that has these bits.
    #[inline]
    pub fn is(self, ty: Type, bits: u64) -> bool {
        self.ty == Some(ty) && self.bits == ty.extend(bits)
    }

    pub(crate) fn ty(self) -> Option<Type> {
        self.ty
    }

    pub(crate) fn set_bits(&mut self, bits: u64) {
        self.bits = self.ty.map_or(0, |ty| ty.extend(bits));
    }
}

/// A copy of `value`, if it is a scalar.
#[inline]
pub fn copy<T>(value: &T) -> Option<T> {
    Value::of(value).get()
}
