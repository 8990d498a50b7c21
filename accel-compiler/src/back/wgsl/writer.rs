//! The state of printing one shader. The other files add its methods.

use super::driver_faults::Workarounds;
use super::library::Routine;
use crate::ir::{
    Kernel, Mapping, Meter, Nest, Scalar, Segmented, Shape, Stmt, Value, Variant, number,
};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

pub(super) struct Writer<'k> {
    pub(super) kernel: &'k Kernel,
    pub(super) variant: &'k Variant,
    pub(super) mapping: &'k Mapping,
    pub(super) nest: &'k Nest,
    pub(super) workarounds: Workarounds,
    pub(super) notes: Option<&'k dyn Notes>,
    pub(super) needs: Needs,
    pub(super) routines: RefCell<BTreeSet<Routine>>,
    pub(super) position: RefCell<Position>,
    pub(super) meter: &'k Meter,
    pub(super) predication: RefCell<Option<Predication>>,
}

/// What a listing adds to a shader.
pub trait Notes {
    /// The user's name for a value.
    fn name(&self, value: Value) -> Option<&str>;

    /// A comment for the line before a statement.
    fn comment(&self, statement: &Stmt) -> Option<String>;
}

/// What the code that has been printed depends on.
#[derive(Default)]
pub(super) struct Needs {
    pub types: RefCell<BTreeSet<Scalar>>,
    /// The variable `jump`, in the present function.
    pub jump: Cell<bool>,
    /// The status buffer's flag for floats that may not be Rust's.
    pub float_flag: Cell<bool>,
}

impl<'k> Writer<'k> {
    pub(super) fn new(
        kernel: &'k Kernel,
        (nest, variant): (&'k Nest, &'k Variant),
        mapping: &'k Mapping,
        notes: Option<&'k dyn Notes>,
    ) -> Self {
        let (routines, position, predication, needs) = Default::default();
        let workarounds = Workarounds::of(nest);
        Self {
            kernel,
            variant,
            mapping,
            nest,
            workarounds,
            notes,
            needs,
            routines,
            position,
            meter: &variant.thread.meter,
            predication,
        }
    }

    /// The form that is being printed, under the mapping of that name.
    pub(super) fn segmented(&self) -> Option<&Segmented> {
        self.kernel
            .schedule
            .segmented
            .as_deref()
            .filter(|_| matches!(self.mapping.shape, Shape::Segmented))
    }

    /// Whether it is declared outside the functions, which pass it on.
    pub(super) fn is_global(&self, value: Value) -> bool {
        self.segmented().is_some_and(|form| form.values.contains(&value))
    }

    /// Wherever a value enters the shader: as a constant, a conversion, a parameter or a variable.
    pub(super) fn note_type(&self, ty: Scalar) {
        self.needs.types.borrow_mut().insert(ty);
    }

    /// The number keeps it apart from other names, and from WGSL's reserved words.
    pub(super) fn value_name(&self, value: Value) -> String {
        match self.notes.and_then(|notes| notes.name(value)) {
            Some(name) => format!("{name}_v{}", number(value)),
            None => format!("v{}", number(value)),
        }
    }

    pub(super) fn call(&self, routine: Routine, arguments: &[&str]) -> String {
        self.routines.borrow_mut().insert(routine);
        format!("{}({})", routine.name(), arguments.join(", "))
    }
}

/// Where the statements that are being printed stand.
#[derive(Default)]
pub struct Position {
    pub is_in_round: bool,
    /// In an iteration that the runtime joins with those of other launches.
    pub is_in_stencil: bool,
    /// In a batch, where statements go on after a check has failed or the loop has ended.
    pub is_speculative: bool,
    /// Where an index may be anything, because what is loaded may not be wanted.
    pub clamps_indices: bool,
    /// Where the first term of an index is the same on every trip.
    pub is_in_panel: bool,
    /// The loads that have been made for all of a thread's iterations at once.
    pub loaded: BTreeSet<Value>,
    /// Which of those iterations this is.
    pub item: u32,
}

/// The state of a function that is being printed in this form.
#[derive(Default)]
pub(super) struct Predication {
    /// The values that are variables in the present scope.
    pub(super) hoisted: BTreeSet<Value>,
    /// How many ends of arms have been numbered.
    pub(super) places: u32,
}
