//! How a kernel on rayon reaches an element, in the user's own memory.

use super::cpu::Printer;
use super::scalars::binary;
use crate::ir::capture::{Length, Step};
use crate::ir::{Access, ArrayId, Binary, Op, Storage, TaskMemory, Value, number};

enum Addressing {
    Slice,
    /// Through accessors.
    Coded,
    /// By index, with strides that only the runtime knows.
    View,
    /// The lengths of the arrays inside each item, and the length that rows are padded to.
    Strided {
        counts: Vec<String>,
        pitch: Option<Value>,
    },
}

fn placement(position: usize) -> String {
    format!("__of.placements[{position}].unwrap_unchecked()")
}

impl Printer<'_> {
    /// In elements, as a `u64`.
    pub fn stride(&self, array: ArrayId, axis: usize) -> String {
        let position = self.kernel.nest.host_arrays().position(|it| it == array);
        let element = self.nest.arrays[array].element;
        format!("{}.stride::<{element}>({axis})", placement(position.expect("it is a column")))
    }

    fn addressing(&self, array: ArrayId) -> Addressing {
        let captures = &self.kernel.captures;
        if captures.is_slice(array) {
            return Addressing::Slice;
        }
        let path = &captures.arrays[array];
        let start = path
            .steps
            .iter()
            .rposition(|step| matches!(step, Step::Each | Step::Cells | Step::Rows))
            .expect("a column is in a sequence");
        let counts = captures.inner_lengths(array).into_iter().map(|length| match length {
            Length::Known(count) => format!("{count}usize"),
            Length::Input(input) => format!("__s{}", number(input)),
        });
        let (counts, rows): (Vec<_>, _) = (counts.collect(), path.first(start + 1));
        match path.steps[start] {
            _ if path.first_coded_step().is_some() => Addressing::Coded,
            Step::Cells => Addressing::View,
            _ => Addressing::Strided {
                counts,
                pitch: captures
                    .pitches
                    .iter()
                    .find(|(other, _)| *other == rows)
                    .map(|&(_, pitch)| pitch),
            },
        }
    }

    /// The type that a task has the array as, and how it gets it.
    pub fn parameter(&self, array: ArrayId, position: usize) -> (String, String) {
        let element = self.nest.arrays[array].element;
        let pointer = format!("__first{position} as *mut {element}");
        let axes = match self.addressing(array) {
            _ if self.memory(array) == Some(TaskMemory::Strided) => {
                return (format!("*mut {element}"), placement(position) + ".first().cast()");
            }
            Addressing::Slice if self.kernel.writes(array) => {
                return (format!("*mut {element}"), pointer);
            }
            Addressing::Slice => {
                return (
                    format!("&[{element}]"),
                    format!("::core::slice::from_raw_parts({pointer}, __length{position})"),
                );
            }
            Addressing::Coded | Addressing::View => 0,
            Addressing::Strided { counts, .. } => 1 + counts.len(),
        };
        (
            format!("__rt::Cursor<'_, {element}, {axes}>"),
            format!("__rt::Cursor::new({})", placement(position)),
        )
    }

    pub fn load(&self, access: &Access) -> String {
        self.address(access).map_or_else(
            || format!("__a{}.get({})", number(access.array), self.operand(access.index)),
            |address| format!("*{address}"),
        )
    }

    pub fn store(&self, access: &Access, value: &str) -> String {
        let value = match self.nest.accumulators.get(&access.array) {
            Some(&op) => {
                let (old, ty) = (self.load(access), self.nest.arrays[access.array].element);
                binary(op, &format!("({old})"), value, ty)
            }
            None => value.to_owned(),
        };
        match self.address(access) {
            Some(address) => format!("*{address} = {value};"),
            None => {
                format!("__a{}.set({}, {value});", number(access.array), self.operand(access.index))
            }
        }
    }

    fn address(&self, access: &Access) -> Option<String> {
        let (array, mut index) =
            (format!("__a{}", number(access.array)), self.operand(access.index));
        let (counts, pitch) = match self.nest.arrays[access.array].storage {
            _ if self.memory(access.array).is_some() => {
                return Some(format!("{array}.add({index})"));
            }
            Storage::Private { .. } => {
                return Some(format!("{array}.items.as_mut_ptr().add({index})"));
            }
            Storage::Table(_) | Storage::Heap { .. } | Storage::Unused => {
                return Some(format!("{array}.as_ptr().add({index})"));
            }
            Storage::Host => match self.addressing(access.array) {
                Addressing::Slice if self.kernel.writes(access.array) => {
                    return Some(format!("{array}.add({index})"));
                }
                Addressing::Slice => return Some(format!("{array}.as_ptr().add({index})")),
                Addressing::Coded => return None,
                Addressing::View => return Some(format!("{array}.find({index})")),
                Addressing::Strided { counts, pitch } => (counts, pitch),
            },
        };
        let mut inner = String::new();
        for count in counts.iter().rev() {
            inner = format!(", {index} % {count}{inner}");
            index = format!("({index} / {count})");
        }
        let Some(pitch) = pitch else { return Some(format!("{array}.at([{index}{inner}])")) };
        let split = self.row_and_column(access.index, pitch).filter(|_| counts.is_empty());
        let (row, column) = split.unwrap_or_else(|| {
            let pitch = self.operand(pitch);
            (format!("{index} / {pitch}"), format!("{index} % {pitch}"))
        });
        Some(format!("{array}.in_row({row}, [{column}{inner}])"))
    }

    /// Undoes how lowering made the index, which saves a division.
    fn row_and_column(&self, index: Value, pitch: Value) -> Option<(String, String)> {
        match *self.nest.op(index) {
            Op::Binary(Binary::Mul, row, by) if by == pitch => {
                Some((self.operand(row), "0usize".to_owned()))
            }
            Op::Binary(Binary::Add, start, steps) => {
                let (row, column) = self.row_and_column(start, pitch)?;
                Some((row, format!("usize::wrapping_add({column}, {})", self.operand(steps))))
            }
            _ => None,
        }
    }
}
