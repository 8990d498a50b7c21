//! The float functions of `std` that the IR keeps whole.

macro_rules! functions {
    ($($variant:ident $name:literal,)*) => {
        /// A method of `f32` and `f64`. Operands and result have one type, but for the `i32`
        /// exponent of `powi`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Math {
            $($variant,)*
        }

        impl Math {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The method's name in Rust.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

functions! {
    Abs "abs",
    Signum "signum",
    Copysign "copysign",
    Floor "floor",
    Ceil "ceil",
    Trunc "trunc",
    Round "round",
    RoundTiesEven "round_ties_even",
    Sqrt "sqrt",
    Cbrt "cbrt",
    Hypot "hypot",
    MulAdd "mul_add",
    Powi "powi",
    Powf "powf",
    Exp "exp",
    Exp2 "exp2",
    ExpM1 "exp_m1",
    Ln "ln",
    Log2 "log2",
    Log10 "log10",
    Ln1p "ln_1p",
    Sin "sin",
    Cos "cos",
    Tan "tan",
    Asin "asin",
    Acos "acos",
    Atan "atan",
    Atan2 "atan2",
    Sinh "sinh",
    Cosh "cosh",
    Tanh "tanh",
    Asinh "asinh",
    Acosh "acosh",
    Atanh "atanh",
}

impl Math {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|function| function.name() == name)
    }

    /// Whether the GPU gives Rust's bits for all operands that are not tiny.
    pub fn keeps_bits(self) -> bool {
        use Math::*;
        matches!(
            self,
            Abs | Signum | Copysign | Floor | Ceil | Trunc | Round | RoundTiesEven | Sqrt | MulAdd
        )
    }

    /// The number of operands, the receiver included.
    pub fn arity(self) -> usize {
        match self {
            Self::MulAdd => 3,
            Self::Copysign | Self::Hypot | Self::Powi | Self::Powf | Self::Atan2 => 2,
            _ => 1,
        }
    }
}
