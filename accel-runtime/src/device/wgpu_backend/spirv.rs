//! Reads and edits the words of a SPIR-V module.

use std::collections::{HashMap, HashSet};

use spirv::{Op, StorageClass};

pub(super) const HEADER_WORDS: usize = 5;
/// In the header: one more than the greatest id.
const BOUND: usize = 3;

/// Each instruction's opcode and all its words.
pub(super) fn instructions(module: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        Some((Op::from_u32(first & 0xffff), rest.split_off(..(first >> 16).max(1) as usize)?))
    })
}

pub(super) fn emit(module: &mut Vec<u32>, op: Op, operands: &[u32]) {
    module.push((operands.len() as u32 + 1) << 16 | op as u32);
    module.extend(operands);
}

/// The same module, in which each load of one of these immediates gives its value as a constant.
pub(super) fn with_fixed_parameters(module: &[u32], values: &[Option<u32>]) -> Vec<u32> {
    let (mut word_type, mut constants) = (None, HashMap::new());
    // The pointers into the immediates, and for those to one word its position.
    let (mut inside, mut positions) = (HashSet::new(), HashMap::new());
    let (mut fixed, mut bound) = (Vec::with_capacity(module.len()), module[BOUND]);
    let mut ids = None;
    fixed.extend(&module[..HEADER_WORDS]);
    for (op, words) in instructions(module) {
        match (op, &words[1..]) {
            (Some(Op::TypeInt), &[id, 32, 0]) => word_type = Some(id),
            (Some(Op::Constant), &[_, id, value]) => _ = constants.insert(id, value),
            (Some(Op::Variable), &[_, id, class]) if class == StorageClass::PushConstant as u32 => {
                inside.insert(id);
            }
            (Some(Op::AccessChain), &[_, id, base, .., last]) if inside.contains(&base) => {
                inside.insert(id);
                positions.extend(constants.get(&last).map(|&position| (id, position as usize)));
            }
            // Constants come before all functions.
            (Some(Op::Function), _) if ids.is_none() => {
                let define = |value: &Option<u32>| {
                    emit(&mut fixed, Op::Constant, &[word_type?, bound, (*value)?]);
                    bound += 1;
                    Some(bound - 1)
                };
                ids = Some(Vec::from_iter(values.iter().map(define)));
            }
            (Some(Op::Load), &[ty, id, pointer]) if Some(ty) == word_type => {
                let constant = positions.get(&pointer).and_then(|&at| *ids.as_ref()?.get(at)?);
                if let Some(constant) = constant {
                    emit(&mut fixed, Op::CopyObject, &[ty, id, constant]);
                    continue;
                }
            }
            _ => {}
        }
        fixed.extend(words);
    }
    fixed[BOUND] = bound;
    fixed
}
