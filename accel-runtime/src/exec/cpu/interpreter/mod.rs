//! Runs tasks on which rustc's work would be wasted.
//!
//! The host runs a stage that is for the GPU alone only on a sample, to check its shader. And most checked variants
//! run only on the way to a panic.

mod instructions;
mod scalars;

use crate::kernel::descriptor::Task;
use crate::memory::value::Type;
use instructions::{Element, Instruction, Listing, Register};
use scalars::{integer, order};
use std::cmp::Ordering;
use std::sync::OnceLock;

/// Between two looks at the clock.
const JUMPS: u32 = 1 << 14;

/// A task's instructions, which are decoded at their first use.
pub struct Interpreted {
    text: &'static str,
    listing: OnceLock<Listing>,
}

impl Interpreted {
    /// The compiler's `back/rust/instructions` prints the text.
    pub const fn new(text: &'static str) -> Self {
        Self { text, listing: OnceLock::new() }
    }

    /// Runs a task as its compiled code would, but gives up once the task is to stop.
    ///
    /// # Safety
    /// As for that code: the task's arrays are live and have the types that the instructions name, and
    /// nothing else uses the elements that it stores to.
    #[inline(never)]
    pub unsafe fn run(&self, task: &Task<'_>, partial: &mut [u64]) -> bool {
        let listing = self.listing.get_or_init(|| Listing::read(self.text));
        Machine { task, registers: vec![0; listing.registers] }.run(listing, partial).is_some()
    }
}

/// Only `Interpreted::run` makes one.
struct Machine<'a> {
    task: &'a Task<'a>,
    registers: Vec<u64>,
}

impl Machine<'_> {
    fn get(&self, register: Register) -> u64 {
        self.registers[register as usize]
    }

    /// `None` is a fault.
    fn run(&mut self, listing: &Listing, partial: &mut [u64]) -> Option<()> {
        let (mut next, mut jumps) = (0, 0u32);
        while let Some(&instruction) = listing.instructions.get(next) {
            next += 1;
            let of = |register| self.get(register);
            let (to, bits) = match instruction {
                Instruction::Set(to, bits) => (to, bits),
                Instruction::Copy(to, from) => (to, of(from)),
                Instruction::Scalar(to, at, ty) => (to, ty.extend(self.task.scalars[at])),
                Instruction::Side(start, extent, dimension) => {
                    self.registers[start as usize] = self.task.starts[dimension];
                    (extent, self.task.extents[dimension])
                }
                Instruction::Load(to, from) => (to, self.exchange(from, None)?),
                Instruction::Unary(to, op, a, ty) => (to, op.apply(of(a), ty)),
                Instruction::Binary(to, op, a, b, ty) => {
                    (to, scalars::binary(op, of(a), of(b), ty))
                }
                Instruction::Overflows(to, op, a, b, ty) => {
                    (to, scalars::overflows(op, of(a), of(b), ty).into())
                }
                Instruction::Less(to, a, b, ty) => {
                    (to, order(of(a), of(b), ty).is_some_and(Ordering::is_lt).into())
                }
                Instruction::LessEqual(to, a, b, ty) => {
                    (to, order(of(a), of(b), ty).is_some_and(Ordering::is_le).into())
                }
                Instruction::Equal(to, a, b, ty) => {
                    (to, order(of(a), of(b), ty).is_some_and(Ordering::is_eq).into())
                }
                Instruction::Cast(to, a, from, ty) => (to, scalars::cast(of(a), from, ty)),
                Instruction::Select(to, test, a, b) => (to, of(if of(test) == 0 { b } else { a })),
                Instruction::Math(to, method, operands, ty) => (to, method.0(operands.map(of), ty)),
                Instruction::Trips(to, start, end, is_inclusive, ty) => {
                    let trips =
                        integer(of(end), ty) + i128::from(is_inclusive) - integer(of(start), ty);
                    (to, trips.clamp(0, u64::MAX.into()) as u64)
                }
                Instruction::Next(counter, left, ty) => {
                    self.registers[left as usize] -= 1;
                    (counter, ty.extend(self.get(counter).wrapping_add(1)))
                }
                Instruction::Total(at, from) => {
                    partial[at] = of(from);
                    continue;
                }
                Instruction::Store(to, from) => {
                    self.exchange(to, Some(self.get(from)))?;
                    continue;
                }
                Instruction::Check(test) | Instruction::JumpIfZero(test, _) if of(test) != 0 => {
                    continue;
                }
                Instruction::Check(_) => return None,
                Instruction::Jump(mark) | Instruction::JumpIfZero(_, mark) => {
                    (next, jumps) = (listing.marks[mark as usize], jumps.wrapping_add(1));
                    if jumps % JUMPS == 0 && self.task.stop.is_due() {
                        return None;
                    }
                    continue;
                }
            };
            self.registers[to as usize] = bits;
        }
        Some(())
    }

    /// Stores these bits, or else loads. `None` if there is no such element.
    fn exchange(&mut self, element: Element, new: Option<u64>) -> Option<u64> {
        let within =
            |index, length| usize::try_from(self.get(index)).ok().filter(|&at| at < length);
        let (address, ty) = match element {
            Element::Private(first, length, index) => {
                let at = first as usize + within(index, length as usize)?;
                self.registers[at] = new.unwrap_or(self.registers[at]);
                return Some(self.registers[at]);
            }
            Element::InSlice(array, ty, index) => {
                let offset = within(index, self.task.lengths[array])? * ty.size();
                (self.task.arrays[array].wrapping_add(offset), ty)
            }
            Element::Placed(array, ty, index) => {
                let index = within(index, self.task.lengths[array])?;
                (self.task.placements[array]?.address(index)?, ty)
            }
        };
        // SAFETY: the element is inside its array, and the caller of `Interpreted::run` vouches for the rest.
        Some(unsafe { exchange_at(address, ty, new) })
    }
}

/// # Safety
/// A scalar of this type lies there, which the caller may load, or store to if it gives bits.
unsafe fn exchange_at(address: *mut u8, ty: Type, new: Option<u64>) -> u64 {
    macro_rules! as_word {
        ($word:ty) => {
            match new {
                // SAFETY: as the caller vouches.
                Some(bits) => unsafe {
                    address.cast::<$word>().write_unaligned(bits as $word);
                    bits
                },
                // SAFETY: likewise.
                None => ty.extend(unsafe { address.cast::<$word>().read_unaligned() }.into()),
            }
        };
    }
    match ty.size() {
        1 => as_word!(u8),
        2 => as_word!(u16),
        4 => as_word!(u32),
        _ => as_word!(u64),
    }
}
