//! An `Option` or an enum from outside that the loop assigns, such as the best so far.
//!
//! Its tag and fields have no places on the host that outlast a change of variant. So the loop works on a
//! copy in variables, from which the host builds the whole value again. A raw pointer that the loop moves
//! is such a copy too, of which only the offset changes.

use super::{Flow, Lower, Place, Val};
use crate::ir::capture::Shape;

fn is_in_variables(place: &Place) -> bool {
    match place {
        Place::Record(parts) => parts.iter().all(is_in_variables),
        _ => matches!(place, Place::Variable(_)),
    }
}

impl Lower<'_> {
    pub(super) fn copy_choices(&mut self) -> Flow<()> {
        self.choices.copies.clear();
        for (path, ty) in self.choices.assigned.clone() {
            let name = path.name(&self.host);
            if self.program.is_raw_pointer(&ty) {
                let val = self.read_outer(&path, &ty)?;
                let copy = self.settle(&name, &ty, val)?;
                self.choices.copies.push(copy);
                continue;
            }
            let copy = self.is_plain(&ty, 0).then(|| self.allocate(&name, &ty)).transpose()?;
            let Some(copy) = copy.filter(is_in_variables) else { return self.unusable(&path, &ty) };
            let val = self.read_outer(&path, &ty)?;
            self.write(&copy, &val)?;
            self.choices.copies.push(copy);
        }
        Ok(())
    }

    pub(super) fn export_choices(&mut self) -> Flow<()> {
        self.captures.rebuilt.clear();
        for ((path, ty), copy) in
            self.choices.assigned.clone().into_iter().zip(self.choices.copies.clone())
        {
            let val = self.read(&copy)?;
            let shape = match &val {
                Val::Record(parts) if self.program.is_raw_pointer(&ty) => {
                    let offset = self.as_scalar(&parts[1])?;
                    Shape::Advanced(path.clone(), self.result(offset))
                }
                _ => self.export(&val, &ty)?,
            };
            self.captures.rebuilt.push((path, shape));
        }
        Ok(())
    }
}
