use super::{Routine, source};
use crate::ir::{Math, Scalar};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Every routine whose types are all among `types`.
fn routines_on(types: &[Scalar]) -> Vec<Routine> {
    use Routine as R;
    let mut routines = Vec::new();
    for &ty in types {
        routines.extend([R::Divide(ty), R::Remainder(ty)]);
        let casts = types.iter().filter(|to| ty.is_float() || to.is_float());
        routines.extend(casts.map(|&to| R::Cast { from: ty, to }));
        if ty.is_float() {
            routines.extend(Math::ALL.iter().map(|&function| R::Math(function, ty)));
            let others = [R::Min, R::Max, R::Fused, R::MulAddLoaded, R::FromBits, R::ToBits];
            routines.extend(others.map(|routine| routine(ty)));
        } else {
            routines.push(R::MulOverflows(ty));
        }
        if ty == Scalar::F32 {
            routines.extend([R::Reciprocal, R::DivideByRoot, R::ReciprocalOfRoot]);
        }
        if ty == ty.unsigned() {
            let on_bits = [R::CountOnes, R::LeadingZeros, R::TrailingZeros, R::ReverseBits];
            routines.extend(on_bits.map(|routine| routine(ty)));
        }
    }
    routines
}

fn assert_valid(routine: Routine, capabilities: Capabilities) {
    let (library, types) = source([routine]);
    let enable = if types.contains(&Scalar::F64) { "enable wgpu_f64;" } else { "" };
    let text = format!(
        "{enable}\nconst is_trusted = false;\nfn opaque_zero() -> u32 {{ return 0; }}\n{library}"
    );
    let module = naga::front::wgsl::parse_str(&text)
        .unwrap_or_else(|error| panic!("{routine:?}: {}", error.emit_to_string(&text)));
    if let Err(error) = Validator::new(ValidationFlags::all(), capabilities).validate(&module) {
        panic!("{routine:?}: {}", error.emit_to_string(&text));
    }
    let name = Some(routine.name());
    assert!(module.functions.iter().any(|(_, function)| function.name == name), "{routine:?}");
}

#[test]
fn every_routine_is_valid_alone() {
    use Scalar::{F32, F64, I32, I64, U32, U64};
    for routine in routines_on(&[I32, U32, F32, I64, U64, F64]) {
        assert_valid(routine, Capabilities::FLOAT64 | Capabilities::SHADER_INT64);
    }
}

#[test]
fn narrow_routines_need_no_wide_type() {
    for routine in routines_on(&[Scalar::I32, Scalar::U32, Scalar::F32]) {
        assert_valid(routine, Capabilities::empty());
        let (text, _) = source([routine]);
        assert!(!["f64", "u64", "i64"].iter().any(|ty| text.contains(ty)), "{text}");
    }
}

#[test]
fn only_powi_and_the_float_remainder_loop() {
    for routine in routines_on(&[Scalar::F32, Scalar::F64]) {
        let (text, _) = source([routine]);
        let loops = ["loop {", "for (", "while "].iter().any(|keyword| text.contains(keyword));
        let may_loop = matches!(routine, Routine::Math(Math::Powi, _) | Routine::Remainder(_));
        assert_eq!(loops, may_loop, "{routine:?}");
    }
}

#[test]
fn source_holds_what_is_needed_once_in_a_fixed_order() {
    let [sin, cos] = [Math::Sin, Math::Cos].map(|function| Routine::Math(function, Scalar::F32));
    let (text, _) = source([sin, cos, sin]);
    assert_eq!(text, source([cos, sin]).0);
    assert_eq!(text.matches("fn rs_reduce_angle_f32(").count(), 1);
    assert!(!text.contains("rs_exp"));
    assert_eq!(source([]).0, "");
}
