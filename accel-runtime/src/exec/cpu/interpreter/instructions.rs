//! What the interpreter runs, and how that is read from text.

use super::scalars::{Math, Unary};
use crate::kernel::proof::Binary;
use crate::kernel::words::{Words, misprint};
use crate::memory::value::Type;

/// It holds an integer as `value as u64`, and a float as its bits.
pub(super) type Register = u32;
/// A place to jump to.
pub(super) type Mark = u32;

/// The first register gets the result, if there is one. A type is that of the operands.
#[derive(Clone, Copy)]
pub(super) enum Instruction {
    Set(Register, u64),
    Copy(Register, Register),
    Scalar(Register, usize, Type),
    /// The box's first index and its extent, in this dimension.
    Side(Register, Register, usize),
    /// Gives the task's result at this position.
    Total(usize, Register),
    Load(Register, Element),
    Store(Element, Register),
    Unary(Register, Unary, Register, Type),
    Binary(Register, Binary, Register, Register, Type),
    Overflows(Register, Binary, Register, Register, Type),
    Less(Register, Register, Register, Type),
    LessEqual(Register, Register, Register, Type),
    Equal(Register, Register, Register, Type),
    /// From the first type to the second.
    Cast(Register, Register, Type, Type),
    Select(Register, Register, Register, Register),
    Math(Register, Math, [Register; 3], Type),
    /// The length of a range, inclusive or not.
    Trips(Register, Register, Register, bool, Type),
    /// Raises a counter, and lowers the number of trips that are left.
    Next(Register, Register, Type),
    /// Faults if it is zero.
    Check(Register),
    Jump(Mark),
    JumpIfZero(Register, Mark),
}

/// Each ends with the register that has its index.
#[derive(Clone, Copy)]
pub(super) enum Element {
    /// Of the task's array at this position, which is a plain slice.
    InSlice(usize, Type, Register),
    /// The same where it has a placement.
    Placed(usize, Type, Register),
    /// Of an array in so many registers from this one.
    Private(Register, u32, Register),
}

pub(super) struct Listing {
    pub registers: usize,
    pub instructions: Vec<Instruction>,
    /// The position of each mark's instruction.
    pub marks: Vec<usize>,
}

impl Listing {
    /// The text starts with the numbers of registers and of marks.
    pub fn read(text: &'static str) -> Self {
        let words = &mut Words::of(text);
        let (registers, mut marks) = (words.literal(), vec![0; words.literal()]);
        let mut instructions = Vec::new();
        while let Some(name) = words.next() {
            match name {
                "Mark" => marks[words.literal::<usize>()] = instructions.len(),
                _ => instructions.push(instruction(name, words)),
            }
        }
        Self { registers, instructions, marks }
    }
}

fn instruction(name: &str, it: &mut Words) -> Instruction {
    use Instruction as Is;
    match name {
        "Set" => Is::Set(it.at(), it.literal()),
        "Copy" => Is::Copy(it.at(), it.at()),
        "Scalar" => Is::Scalar(it.at(), it.literal(), it.ty()),
        "Side" => Is::Side(it.at(), it.at(), it.literal()),
        "Total" => Is::Total(it.literal(), it.at()),
        "Load" => Is::Load(it.at(), element(it)),
        "Store" => Is::Store(element(it), it.at()),
        "Unary" => Is::Unary(it.at(), Unary::read(it), it.at(), it.ty()),
        "Binary" => Is::Binary(it.at(), Binary::read(it), it.at(), it.at(), it.ty()),
        "Overflows" => Is::Overflows(it.at(), Binary::read(it), it.at(), it.at(), it.ty()),
        "Less" => Is::Less(it.at(), it.at(), it.at(), it.ty()),
        "LessEqual" => Is::LessEqual(it.at(), it.at(), it.at(), it.ty()),
        "Equal" => Is::Equal(it.at(), it.at(), it.at(), it.ty()),
        "Cast" => Is::Cast(it.at(), it.at(), it.ty(), it.ty()),
        "Select" => Is::Select(it.at(), it.at(), it.at(), it.at()),
        "Math" => Is::Math(it.at(), Math::read(it), [it.at(), it.at(), it.at()], it.ty()),
        "Trips" => Is::Trips(it.at(), it.at(), it.at(), it.literal(), it.ty()),
        "Next" => Is::Next(it.at(), it.at(), it.ty()),
        "Check" => Is::Check(it.at()),
        "Jump" => Is::Jump(it.at()),
        "JumpIfZero" => Is::JumpIfZero(it.at(), it.at()),
        _ => misprint(),
    }
}

fn element(it: &mut Words) -> Element {
    match it.next() {
        Some("InSlice") => Element::InSlice(it.literal(), it.ty(), it.at()),
        Some("Placed") => Element::Placed(it.literal(), it.ty(), it.at()),
        Some("Private") => Element::Private(it.at(), it.at(), it.at()),
        _ => misprint(),
    }
}
