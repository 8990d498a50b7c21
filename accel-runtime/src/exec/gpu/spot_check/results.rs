//! Whether what the GPU made of a sample is as close to rayon's as a sound adapter's would be.

use crate::kernel::descriptor::{Agreement, Kernel};
use crate::memory::value::Type;

/// Far more than the few ulp of a function, and far less than a wrong formula would give.
const DIGITS: f64 = 1.0 / 1024.0;

/// The bytes of each written array, and then of each total.
#[derive(PartialEq)]
pub(super) struct Results(pub Vec<Vec<u8>>);

impl Results {
    pub fn new(mut arrays: Vec<Vec<u8>>, kernel: &Kernel, totals: &[u64]) -> Self {
        let totals = kernel.totals.iter().zip(totals);
        arrays.extend(totals.map(|(total, bits)| bits.to_le_bytes()[..total.ty.size()].to_vec()));
        Self(arrays)
    }
}

/// A written array, or a total.
pub(super) struct Output {
    pub ty: Type,
    pub agreement: Agreement,
    /// At least as many as the roundings that lead to one element.
    pub terms: f32,
    /// What an array held.
    pub before: Option<Vec<u8>>,
    pub is_overwritten: bool,
}

impl Output {
    /// `sizes` are the results for the absolute values of the arguments.
    pub fn agrees(&self, expected: &[u8], found: &[u8], sizes: Option<&[u8]>) -> bool {
        let size = self.ty.size();
        let (epsilon, tiny) = match self.ty {
            Type::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let (mut changed, mut wrong) = (0, 0);
        for at in (0..expected.len()).step_by(size).map(|start| start..start + size) {
            let (expected, found) = (&expected[at.clone()], &found[at.clone()]);
            let before = self.before.as_ref().map(|before| &before[at.clone()]);
            changed += usize::from(before != Some(expected));
            if expected == found {
                continue;
            }
            let floats = self.float(expected).zip(self.float(found));
            let is_off_by = |most: f64| floats.is_some_and(|(a, b)| (a - b).abs() > most + tiny);
            wrong += usize::from(match (self.agreement, sizes) {
                (Agreement::Bits, _) => {
                    floats.is_none_or(|(a, b)| a != b && !(a.is_nan() && b.is_nan()))
                }
                (Agreement::Digits, _) => floats.is_some_and(|(a, b)| {
                    a.is_nan() != b.is_nan() || is_off_by(DIGITS * a.abs().min(b.abs()))
                }),
                (Agreement::Sum, Some(sizes)) => self
                    .float(&sizes[at])
                    .is_some_and(|size| is_off_by(4.0 * f64::from(self.terms) * epsilon * size)),
                // A byte or two may equal the filling by chance.
                _ => self.is_overwritten && size >= 4 && before == Some(found),
            });
        }
        // A bound on an error need not hold where a value overflows or is subnormal on the way.
        wrong <= if self.agreement == Agreement::Bits { 0 } else { changed / 2 }
    }

    fn float(&self, bytes: &[u8]) -> Option<f64> {
        match self.ty {
            Type::F32 => Some(f32::from_le_bytes(bytes.try_into().ok()?).into()),
            Type::F64 => Some(f64::from_le_bytes(bytes.try_into().ok()?)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(floats: &[f32]) -> Vec<u8> {
        floats.iter().flat_map(|float| float.to_le_bytes()).collect()
    }

    fn agrees(agreement: Agreement, expected: [f32; 3], found: [f32; 3]) -> bool {
        let before = Some(bytes(&[9.0; 3]));
        let output =
            Output { ty: Type::F32, agreement, terms: 100.0, before, is_overwritten: true };
        output.agrees(&bytes(&expected), &bytes(&found), Some(&bytes(&[1e3; 3])))
    }

    #[test]
    fn each_kind_of_result_is_held_to_its_own_bound() {
        let (right, ulps) = ([1.0, 2.0, 3.0], [1.0000005, 2.000001, 3.000001]);
        assert!(agrees(Agreement::Bits, [0.0, f32::NAN, 1.0], [-0.0, -f32::NAN, 1.0]));
        assert!(!agrees(Agreement::Bits, right, [1.0, 2.0, ulps[2]]));
        assert!(agrees(Agreement::Digits, right, ulps));
        assert!(!agrees(Agreement::Digits, right, [1.01, f32::NAN, 3.0]));
        assert!(agrees(Agreement::Sum, [1e-4; 3], [-1e-4; 3]));
        assert!(!agrees(Agreement::Sum, right, [2.0, 3.0, 4.0]));
        assert!(agrees(Agreement::None, right, [-5.0; 3]));
        assert!(!agrees(Agreement::None, right, [9.0; 3]));
    }
}
