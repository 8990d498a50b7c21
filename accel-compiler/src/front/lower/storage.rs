//! Variables, private arrays and constant tables for what is declared inside the loop.

use super::values::{Collected, Layout, Run};
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::{Head, Ty};
use crate::ir::{
    Access, Array, ArrayId, Binary, Builder, Compare, Const, Scalar, Site, Storage, Value,
};
use std::rc::Rc;

/// Each GPU thread has its own copy of a local array.
pub const LONGEST_LOCAL_ARRAY: u32 = 4096;
/// A longer `Vec`, or one whose length only the launch knows, lies in scratch memory.
const LONGEST_VEC_IN_A_THREAD: i128 = 256;
/// Keeps its size in bytes from wrapping.
const LONGEST_LOCAL_VEC: i128 = 1 << 31;
/// No type is this deep unless it holds itself.
const DEEPEST_TYPE: usize = 16;

/// Makes an array of one element of a `Vec` that of so many, and gives its length.
pub(super) fn resize(ir: &mut Builder, array: ArrayId, elements: Value) -> Option<Value> {
    let Storage::Private { length: each } = ir.nest.arrays[array].storage else { return None };
    ir.guard(Compare::Less, elements, LONGEST_LOCAL_VEC);
    let length = ir.binary(Binary::Mul, elements, i128::from(each));
    ir.nest.arrays[array].storage = match ir.nest.integer(length) {
        Some(short @ 1..=LONGEST_VEC_IN_A_THREAD) => Storage::Private { length: short as u32 },
        _ => Storage::Heap { length },
    };
    Some(length)
}

impl Lower<'_> {
    pub(super) fn too_long<T>(&self) -> Flow<T> {
        let cause = format!("a local array may have over {LONGEST_LOCAL_ARRAY} elements");
        self.obstacle(cause, "give it a small, constant length")
    }

    /// Whether a value of this type consists of scalars alone.
    pub(super) fn is_plain(&self, ty: &Ty, depth: usize) -> bool {
        match ty.head {
            Head::Scalar(_) => true,
            Head::Range { .. } => false,
            _ if depth > DEEPEST_TYPE || self.program.is_exhausted() => false,
            Head::Array => self.is_plain(ty.inner(), depth + 1),
            _ => self
                .program
                .parts(ty)
                .is_some_and(|all| all.iter().all(|ty| self.is_plain(ty, depth + 1))),
        }
    }

    pub(super) fn zero(&mut self, ty: &Ty) -> Option<Val> {
        self.is_plain(ty, 0).then_some(())?;
        Some(match (&ty.head, ty.arguments.get(1).map(|count| &count.head)) {
            (&Head::Scalar(scalar), _) => Val::Scalar(self.ir.constant(Const::small(scalar, 0))),
            (Head::Array, Some(&Head::Count(count))) if count <= LONGEST_LOCAL_ARRAY.into() => {
                Val::Array(vec![self.zero(ty.inner())?; count as usize].into())
            }
            _ => Val::Record(
                self.program
                    .parts(ty)?
                    .iter()
                    .map(|part| self.zero(part))
                    .collect::<Option<_>>()?,
            ),
        })
    }

    /// Room for a mutable value of a plain type.
    pub(super) fn allocate(&mut self, name: &str, ty: &Ty) -> Flow<Place> {
        self.count_expression()?;
        if let Some(scalar) = ty.scalar() {
            return Ok(Place::Variable(self.ir.variable(name, scalar, self.at.clone())));
        }
        if let Some(parts) = self.program.parts(ty) {
            return parts
                .iter()
                .map(|ty| self.allocate(name, ty))
                .collect::<Flow<_>>()
                .map(Place::Record);
        }
        let Layout::Array(count, inner) = self.private_layout(name, ty, 1)? else {
            return self.misread();
        };
        Ok(Place::Run(self.whole((*inner).clone(), count as usize)))
    }

    /// A place for a value whose numbers may change. References, iterators and the like stay fixed.
    pub(super) fn settle(&mut self, name: &str, ty: &Ty, val: Val) -> Flow<Place> {
        if self.is_plain(ty, 0) {
            let place = self.allocate(name, ty)?;
            return self.write(&place, &val).map(|()| place);
        }
        match (&val, self.program.parts(ty)) {
            (Val::Record(vals), Some(parts)) if vals.len() == parts.len() => {
                let parts = parts.iter().zip(&**vals);
                let places = parts.map(|(ty, val)| self.settle(name, ty, val.clone()));
                places.collect::<Flow<_>>().map(Place::Record)
            }
            _ => Ok(Place::Value(val)),
        }
    }

    /// A `Vec` that an iteration makes, and that keeps its length.
    pub(super) fn local_vec(&mut self, name: &str, ty: &Ty, vec: &Collected) -> Flow<Place> {
        let is_simple = ty.head == Head::Vec
            && self.is_plain(ty.inner(), 0)
            && self.ir.innermost_loop().is_some()
            && vec.items.has_positions();
        let is_late = vec.reads != self.reads;
        let length = if is_simple { self.length(&vec.items)? } else { None };
        let Some(length) = length.filter(|&length| self.ir.nest.is_uniform(length)) else {
            return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
        };
        let layout = self.private_layout(name, ty.inner(), 1)?;
        for array in layout.arrays() {
            resize(&mut self.ir, array, length).map_or_else(|| self.misread(), Ok)?;
        }
        self.outputs.loose -= 1;
        let run = Run { layout, offset: self.size(0), length };
        // No other `Vec` that waits for its elements can see these.
        let effects = self.ir.effects;
        if self.fill(&run, vec, is_late)? {
            self.ir.effects = effects;
        }
        Ok(Place::Value(Val::Moved(Place::Run(run).into())))
    }

    /// Two such `Vec`s change places element by element.
    pub(super) fn swap_runs(&mut self, runs: [&Run; 2]) -> Flow<()> {
        let [one, other] = runs.map(|run| run.length);
        if one != other {
            return self.obstacle("it swaps `Vec`s of different lengths", advice::NO_HEAP);
        }
        let (label, range) = (self.ir.region(None, self.at.clone()), self.up_to(one));
        let position = self.ir.open_for(label, range);
        let [a, b] = runs.map(|run| self.element(run, position, None));
        let swapped = self.swap(&a, &b);
        self.ir.close_for(label, position, range);
        swapped.map(drop)
    }

    pub(super) fn private_layout(&mut self, name: &str, ty: &Ty, copies: u32) -> Flow<Layout> {
        if let Some(scalar) = ty.scalar() {
            return Ok(Layout::Scalar(self.ir.private_array(name, scalar, copies)));
        }
        if let Some(parts) = self.program.parts(ty) {
            let parts = parts.iter().map(|ty| self.private_layout(name, ty, copies));
            return parts.collect::<Flow<_>>().map(Layout::Record);
        }
        let limit = 1..=LONGEST_LOCAL_ARRAY.into();
        match ty.arguments.get(1).map(|count| &count.head) {
            Some(&Head::Count(count)) if limit.contains(&count.saturating_mul(copies.into())) => {
                let inner = self.private_layout(name, ty.inner(), copies * count as u32)?;
                Ok(Layout::Array(count as u32, inner.into()))
            }
            _ => self.too_long(),
        }
    }

    fn whole(&mut self, layout: Layout, length: usize) -> Run {
        let offset = self.ir.integer(Scalar::Usize, 0);
        Run { layout, offset, length: self.ir.integer(Scalar::Usize, length as i128) }
    }

    /// Puts an array's value in memory, so that it can be indexed by what is not constant.
    pub(super) fn lay_out(&mut self, elements: &[Val]) -> Flow<Run> {
        let layout = self.layout_holding(&elements.iter().collect::<Vec<_>>())?;
        self.snapshots.extend(layout.arrays());
        Ok(self.whole(layout, elements.len()))
    }

    fn layout_holding(&mut self, elements: &[&Val]) -> Flow<Layout> {
        if elements.len() > LONGEST_LOCAL_ARRAY as usize {
            return self.too_long();
        }
        let parts_of = |val: &Val| match val {
            Val::Record(parts) | Val::Array(parts) => Rc::clone(parts),
            _ => [].into(),
        };
        // The fields of a variant that an element is not may be anything.
        let Some(&present) = elements.iter().find(|val| ***val != Val::Absent).or(elements.first())
        else {
            return self.obstacle("a local array is empty", advice::PLAIN_DATA);
        };
        let elements: Vec<_> =
            elements.iter().map(|&val| if *val == Val::Absent { present } else { val }).collect();
        let rows: Vec<_> = elements.iter().map(|val| parts_of(val)).collect();
        let is_regular = rows.iter().all(|row| row.len() == rows[0].len());
        match elements.first() {
            Some(Val::Scalar(_)) => {
                let values: Flow<Vec<_>> = elements.iter().map(|val| self.as_scalar(val)).collect();
                self.array_holding(&values?).map(Layout::Scalar)
            }
            Some(Val::Record(first)) if is_regular => {
                let column = |field: usize| rows.iter().map(|row| &row[field]).collect::<Vec<_>>();
                let fields = (0..first.len()).map(|field| self.layout_holding(&column(field)));
                fields.collect::<Flow<_>>().map(Layout::Record)
            }
            Some(Val::Array(first)) if is_regular => {
                let flat: Vec<_> = rows.iter().flat_map(|row| row.iter()).collect();
                Ok(Layout::Array(first.len() as u32, self.layout_holding(&flat)?.into()))
            }
            Some(Val::Absent) => Ok(Layout::Absent),
            _ => self.obstacle("a local array holds references", advice::PLAIN_DATA),
        }
    }

    fn array_holding(&mut self, values: &[Value]) -> Flow<ArrayId> {
        values.iter().try_for_each(|&value| self.same_type(value, values[0]).map(drop))?;
        let element = self.ir.ty(values[0]);
        if let Some(table) = values.iter().map(|&value| self.ir.nest.constant(value)).collect() {
            let (storage, arrays) = (Storage::Table(table), &mut self.ir.nest.arrays);
            let known = arrays.iter().find(|(_, array)| array.storage == storage).map(|(id, _)| id);
            let name = "table".to_owned();
            return Ok(known.unwrap_or_else(|| arrays.alloc(Array { name, element, storage })));
        }
        let array = self.ir.private_array("list", element, values.len() as u32);
        let site = Site { text: "[..]".into(), at: self.at.clone() };
        for (position, &value) in values.iter().enumerate() {
            self.count_expression()?;
            let index = self.ir.integer(Scalar::Usize, position as i128);
            self.ir.store(Access { array, index, site: site.clone() }, value);
        }
        Ok(array)
    }
}
