//! Keeps in variables the small arrays that a loop carries, as `fold([0.0; 3], ..)` does.

use super::{ArrayId, Block, Home, Nest, Op, Stmt, Storage, Variable, edit_blocks};

/// Each element becomes a reduction.
const LONGEST: u32 = 16;

impl Nest {
    /// For each private array that is filled before the last loop, changed in it, and indexed by constants.
    pub fn scalarise(&mut self, body: &mut Block) {
        let Some(last) = body.iter().rposition(|statement| matches!(statement, Stmt::For(_)))
        else {
            return;
        };
        for array in &self.arrays_in(&body[..last], true) & &self.arrays_in(&body[last..], true) {
            self.keep_in_variables(array, body);
        }
    }

    /// Whether it could: the array must be private, short and indexed by constants.
    pub fn keep_in_variables(&mut self, array: ArrayId, body: &mut Block) -> bool {
        let Storage::Private { length: length @ ..=LONGEST } = self.arrays[array].storage else {
            return false;
        };
        let accesses = self.accesses_to(array, body);
        let position = |nest: &Self, index| {
            nest.polynomial(index).as_constant().filter(|at| (0..length.into()).contains(at))
        };
        if accesses.iter().any(|(access, _)| position(self, access.index).is_none()) {
            return false;
        }
        let (name, ty) = (self.arrays[array].name.clone(), self.arrays[array].element);
        let like = Variable { name, ty, home: Home::Private, at: accesses[0].0.site.at.clone() };
        let variables: Vec<_> = (0..length).map(|_| self.variables.alloc(like.clone())).collect();
        edit_blocks(body, &mut |block| {
            for statement in block {
                let access = self.access(statement).filter(|found| found.0.array == array);
                let Some(at) = access.and_then(|found| position(self, found.0.index)) else {
                    continue;
                };
                match *statement {
                    Stmt::Store(_, value) => {
                        *statement = Stmt::Assign(variables[at as usize], value)
                    }
                    Stmt::Let(value) => self.values[value].op = Op::Read(variables[at as usize]),
                    _ => unreachable!("nothing else is an access"),
                }
            }
        });
        self.arrays[array].storage = Storage::Unused;
        true
    }
}
