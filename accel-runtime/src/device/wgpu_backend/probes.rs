//! The questions of the self-test, each in WGSL and in Rust.
//!
//! They ask only what generated shaders rely on. Those never use the signed `%`, a constant float
//! zero or the device's `f32` division as they are.

use naga::Scalar;

use super::source::Operation::{self, Arithmetic, Conversion, Division, Sqrt};
use super::source::UNMARKED;
use crate::memory::value::Type;

pub(super) struct Probe {
    /// Completes "the adapter failed a self-test of".
    pub subject: &'static str,
    /// A shader with any of these depends on the answers.
    pub covers: &'static [Operation],
    pub operand: Type,
    pub result: Type,
    pub range: Range,
    pub questions: &'static [Question],
}

/// Which floats a probe is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Range {
    /// No operand or result is subnormal.
    Normal,
    /// A shader that depends on a failed one still runs, if it can be made to watch for them.
    Subnormal,
}

/// An expression of `a` and `b`. Rust's takes and gives bits.
pub(super) struct Question {
    pub wgsl: &'static str,
    pub rust: fn(u64, u64) -> u64,
}

trait Bits {
    const TYPE: Type;
    fn unpack(bits: u64) -> Self;
    fn pack(self) -> u64;
}

macro_rules! bits {
    ($($ty:ident $name:ident $word:ident,)*) => {$(
        impl Bits for $ty {
            const TYPE: Type = Type::$name;
            fn unpack(bits: u64) -> Self {
                Self::from_le_bytes((bits as $word).to_le_bytes())
            }
            fn pack(self) -> u64 {
                $word::from_le_bytes(self.to_le_bytes()).into()
            }
        }
    )*};
}
bits!(i32 I32 u32, u32 U32 u32, f32 F32 u32, i64 I64 u64, u64 U64 u64, f64 F64 u64,);

macro_rules! probe {
    ($subject:expr, $covers:expr, |$a:ident, $b:ident: $operand:ident| -> $result:ident {
        $($wgsl:expr => $rust:expr),* $(,)?
    }) => {
        Probe {
            subject: $subject,
            covers: &$covers,
            operand: <$operand>::TYPE,
            result: <$result>::TYPE,
            range: Range::Normal,
            questions: &[$(Question {
                wgsl: $wgsl,
                rust: |a, b| {
                    #[allow(unused_variables, reason = "some questions have one operand")]
                    let ($a, $b) = (<$operand>::unpack(a), <$operand>::unpack(b));
                    <$result>::pack($rust)
                },
            }),*],
        }
    };
}

macro_rules! float_arithmetic {
    ($float:ident, $scalar:ident) => {
        probe!(
            concat!("`", stringify!($float), "` arithmetic"),
            [Arithmetic(Scalar::$scalar)],
            |a, b: $float| -> $float {
                "a + b" => a + b,
                "a * b" => a * b,
                "a * a - b" => a * a - b,
                "((a + b) - a) - b" => ((a + b) - a) - b,
                "a * 3.0 * 7.0" => a * 3.0 * 7.0,
                "(a + b) - b" => (a + b) - b,
                "(a + 12582912.0) - 12582912.0" => (a + 12582912.0) - 12582912.0,
                "a * 5.0 + b * 5.0" => a * 5.0 + b * 5.0,
                "a - a" => a - a,
                "select(a, b, a == a)" => if a.is_nan() { a } else { b },
                "select(a, b, !(a < b))" => if a < b { a } else { b },
            }
        )
    };
}

macro_rules! subnormals {
    ($float:ident, $scalar:ident, $($wgsl:expr => $rust:expr),*) => {
        probe!(
            concat!("subnormal `", stringify!($float), "`"),
            [Arithmetic(Scalar::$scalar)],
            |a, b: $float| -> $float {
                "a + b" => a + b,
                "a * b" => a * b,
                "-a" => -a,
                "floor(a)" => a.floor(),
                "abs(min(a, b))" => a.min(b).abs(),
                "select(a, b, a < b)" => if a < b { b } else { a },
                $($wgsl => $rust(a, b)),*
            }
        )
        .of_subnormals()
    };
}

macro_rules! conversion {
    ($from:ident $source:ident, $to:ident $target:ident) => {
        probe!(
            concat!("`", stringify!($from), " as ", stringify!($to), "`"),
            [Conversion(Scalar::$source, Scalar::$target)],
            |a, b: $from| -> $to { concat!(stringify!($to), "(a)") => a as $to }
        )
    };
}

#[allow(clippy::eq_op, reason = "drivers simplify these too")]
pub(super) static PROBES: [Probe; 18] = [
    probe!("signed division", [Division(Scalar::I32)], |a, b: i32| -> i32 {
        "a / b" => a / b,
        "a - a / b * b" => a % b,
        "a - a / 8 * 8" => a % 8,
        "a - a / 7 * 7" => a % 7,
    }),
    probe!(
        "64-bit integers",
        [Arithmetic(Scalar::I64), Arithmetic(Scalar::U64)],
        |a, b: i64| -> i64 {
            "a + b" => a.wrapping_add(b),
            "a * b" => a.wrapping_mul(b),
            "a / b" => a / b,
            "a - a / b * b" => a % b,
            "a << u32(b & 63)" => a << (b & 63),
            "a >> u32(b & 63)" => a >> (b & 63),
            "select(a, b, a < b)" => a.max(b),
            "bitcast<i64>(bitcast<u64>(a) >> u32(b & 63))" => (a as u64 >> (b & 63)) as i64,
            "bitcast<i64>(bitcast<u64>(a) % bitcast<u64>(b))" => (a as u64 % b as u64) as i64,
        }
    ),
    float_arithmetic!(f32, F32),
    float_arithmetic!(f64, F64),
    probe!("`f64` division", [Division(Scalar::F64)], |a, b: f64| -> f64 {
        "a / b" => a / b,
        "a / a" => a / a,
        "a / 3.0" => a / 3.0,
    }),
    probe!("`f64::sqrt`", [Sqrt(Scalar::F64)], |a, b: f64| -> f64 { "sqrt(a)" => a.sqrt() }),
    conversion!(i32 I32, f32 F32),
    conversion!(u32 U32, f32 F32),
    conversion!(i64 I64, f32 F32),
    conversion!(u64 U64, f32 F32),
    conversion!(i64 I64, f64 F64),
    conversion!(u64 U64, f64 F64),
    conversion!(f64 F64, f32 F32),
    probe!("`f32::mul_add`", [Operation::Unmarked], |a, b: f32| -> f32 {
        "fused(a, b, a)" => a.mul_add(b, a),
    }),
    subnormals!(f32, F32, "abs(fused(a, b, a - a))" => |a: f32, b: f32| (a * b).abs()),
    subnormals!(f64, F64, "abs(fma(a, b, a - a))" => |a: f64, b: f64| (a * b).abs(), "a / b" => |a, b| a / b, "sqrt(a)" => |a: f64, _| a.sqrt()),
    conversion!(f64 F64, f32 F32).of_subnormals(),
    conversion!(f32 F32, f64 F64).of_subnormals(),
];

pub(super) const PAIRS: usize = 256;
pub(super) const WORKGROUP_SIZE: u32 = 64;

impl Probe {
    const fn of_subnormals(self) -> Self {
        Self { range: Range::Subnormal, ..self }
    }

    /// Every pair of edge values, then seeded ones. No integer is 0 or -1, so all can divide.
    pub fn operands(&self) -> Vec<[u64; 2]> {
        let width = 8 * self.operand.size() as u32;
        let float = |x: f64| if width == 32 { (x as f32).pack() } else { x.pack() };
        let integer = |n: i64| n as u64 & (u64::MAX >> (64 - width));
        let is_float = matches!(self.operand, Type::F32 | Type::F64);
        let edges = if self.range == Range::Subnormal {
            let is_wide = (self.operand, self.result) == (Type::F64, Type::F64);
            let least = if is_wide { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
            let tiny = [1.0, -1.25, 0.3, -1e-6].map(|share| share * least);
            [tiny[0], tiny[1], tiny[2], tiny[3], 0.0, 0.01, -3.0, 1e9].map(float)
        } else if is_float {
            [0.0, -0.0, 1.0, -3.0, 1e17, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(float)
        } else {
            let (least, top) = (-1 << (width - 1), 1 << (width - 2));
            // The last two are ties of `f32` but for their lowest bit, which rounding twice loses.
            let past_tie = top + (top >> 24) + 1;
            [1, -7, 32, 63, least, !least, past_tie, least + (top >> 23) + 1].map(integer)
        };
        let seeded = |index: usize| {
            let z = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let bits = (z ^ (z >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93) as i64;
            let sized = bits >> (64 - width + (z >> 40) as u32 % (width - 8));
            if is_float { float(bits as f64 / 1e17) } else { integer(sized & !4 | 2) }
        };
        let edges = edges.into_iter().flat_map(|a| edges.map(|b| [a, b]));
        edges
            .chain((1..).map(|pair| [seeded(2 * pair), seeded(2 * pair + 1)]))
            .take(PAIRS)
            .collect()
    }

    /// Each thread answers every question for one pair.
    pub fn wgsl(&self, is_trusted: bool) -> String {
        let Self { operand, result, questions, .. } = self;
        let has_f64 = [operand, result].contains(&&Type::F64);
        let extension = if has_f64 { "enable wgpu_f64;" } else { "" };
        let fma = if is_trusted { UNMARKED } else { "fma" };
        let answer = |(row, question): (usize, &Question)| {
            format!("answers[{}u + id.x] = {};\n", row * PAIRS, question.wgsl)
        };
        let answers: String = questions.iter().enumerate().map(answer).collect();
        format!(
            "{extension}
            @group(0) @binding(0) var<storage, read> operands: array<{operand}>;
            @group(0) @binding(1) var<storage, read_write> answers: array<{result}>;
            fn {UNMARKED}(a: f32, b: f32, c: f32) -> f32 {{ return a * b + c; }}
            fn fused(a: f32, b: f32, c: f32) -> f32 {{ return {fma}(a, b, c); }}
            @compute @workgroup_size({WORKGROUP_SIZE})
            fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
                let a = operands[2u * id.x];
                let b = operands[2u * id.x + 1u];
                {answers}
            }}"
        )
    }

    /// Whether `answers` are Rust's, but for the sign and payload of a NaN.
    pub fn accepts(&self, answers: &[u8]) -> bool {
        let is_nan = |bits| match self.result {
            Type::F32 => f32::unpack(bits).is_nan(),
            Type::F64 => f64::unpack(bits).is_nan(),
            _ => false,
        };
        let operands = self.operands();
        let expected = (self.questions.iter())
            .flat_map(|question| operands.iter().map(|&[a, b]| (question.rust)(a, b)));
        let found = answers
            .chunks(self.result.size())
            .map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        expected.zip(found).all(|(a, b)| a == b || (is_nan(a) && is_nan(b)))
    }

    pub fn is_of_floats(&self) -> bool {
        matches!(self.result, Type::F32 | Type::F64)
    }
}
