//! What only the typed tree can say of a captured place.

use super::tree::{Body, Declared};
use super::types::{Head, Ty};
use crate::ir::capture::{BindingId, Borrows, Local, Path, Pointer, Root, Step};
use crate::location::snippet;

impl Pointer {
    pub fn of(ty: &Ty) -> Option<Self> {
        match ty.head {
            Head::Ref { mutable: true } => Some(Self::Mutable),
            Head::Ref { mutable: false } => Some(Self::Shared),
            Head::Box => Some(Self::Box),
            _ => None,
        }
    }
}

impl Path {
    /// About as the user would write it.
    pub fn name(&self, body: &Body) -> String {
        let root = match &self.root {
            Root::Variable(variable) => body.bindings[*variable].name.to_string(),
            Root::Constant(path) => snippet(path),
            Root::Operand(_) => "operand".to_owned(),
            Root::Output(_) | Root::Result => "result".to_owned(),
        };
        let mut is_item = false;
        self.steps.iter().fold(root, |name, step| {
            let suffix = match step {
                Step::Field(field) => snippet(&field.member),
                Step::Variant(path) => path.rsplit(':').next().unwrap_or_default().to_owned(),
                Step::Tag(_) => "tag".to_owned(),
                Step::Length | Step::Widest | Step::Narrowest => "len()".to_owned(),
                _ => {
                    is_item |= step.is_sequence();
                    return name;
                }
            };
            format!("{name}{}.{suffix}", if std::mem::take(&mut is_item) { "[..]" } else { "" })
        })
    }
}

impl Body {
    /// What decides whether loops that capture this variable can be fused.
    pub fn local(&self, id: BindingId) -> Local {
        let binding = &self.bindings[id];
        let borrows = match self.lenders(id) {
            _ if binding.is_owned => Borrows::Only(Vec::new()),
            Some(lenders) if self.keeps_its_borrows(id) => Borrows::Only(lenders),
            _ => Borrows::Anything,
        };
        Local { is_parameter: binding.declared == Declared::Parameter, borrows }
    }
}
