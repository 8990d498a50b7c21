//! What the code at some point of a program may use.

use crate::ty::Ty;

/// A variable or an element. Its text can be the receiver of a method.
#[derive(Clone)]
pub struct Value {
    pub text: String,
    pub ty: Ty,
    pub is_assignable: bool,
}

/// How a name leads to its elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Shared,
    Exclusive,
    BorrowedVec,
    OwnedVec,
    /// A `Vec` in a struct, which cannot be moved out.
    Field,
}

/// It has at least `n` elements, except in a run that is meant to fail.
#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub ty: Ty,
    pub access: Access,
}

impl Array {
    pub fn new(name: impl Into<String>, ty: Ty, access: Access) -> Self {
        Self { name: name.into(), ty, access }
    }

    /// The `Vec` as a place, if it is one that may be changed.
    pub fn vec(&self) -> Option<String> {
        match self.access {
            Access::Shared | Access::Exclusive => None,
            Access::BorrowedVec => Some(format!("(*{})", self.name)),
            Access::OwnedVec | Access::Field => Some(self.name.clone()),
        }
    }

    pub fn parameter(&self) -> String {
        let Self { name, ty, access } = self;
        match access {
            Access::Shared => format!("{name}: &[{ty}]"),
            Access::Exclusive => format!("{name}: &mut [{ty}]"),
            Access::BorrowedVec => format!("{name}: &mut Vec<{ty}>"),
            Access::OwnedVec | Access::Field => format!("mut {name}: Vec<{ty}>"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    /// The innermost come last.
    pub values: Vec<Value>,
    pub arrays: Vec<Array>,
    /// A counter to compare with `trap`.
    pub counter: Option<String>,
    /// Whether `break` and `continue` would stay within one iteration of the kernel.
    pub is_in_inner_loop: bool,
}

impl Scope {
    /// Adds a value, which shadows any other of that name.
    pub fn bind(&mut self, text: &str, ty: Ty, is_assignable: bool) {
        self.values.retain(|value| value.text != text);
        self.values.push(Value { text: text.to_owned(), ty, is_assignable });
    }

    pub fn with(&self, text: &str, ty: Ty) -> Self {
        let mut scope = self.clone();
        scope.bind(text, ty, false);
        scope
    }

    /// Adds an index below `n`, and the element there of each array.
    pub fn at(&self, index: &str) -> Self {
        let mut scope = self.with(&format!("({index})"), Ty::Usize);
        scope.counter = Some(index.to_owned());
        for array in &self.arrays {
            scope.bind(&format!("{}[{index}]", array.name), array.ty, false);
        }
        scope
    }

    pub fn without(&self, array: &Array) -> Self {
        let mut scope = self.clone();
        scope.arrays.retain(|other| other.name != array.name);
        scope
    }

    pub fn and(&self, array: &Array) -> Self {
        let mut scope = self.clone();
        scope.arrays.push(array.clone());
        scope
    }

    pub fn writable(&self) -> Vec<Array> {
        self.arrays.iter().filter(|array| array.access != Access::Shared).cloned().collect()
    }
}
