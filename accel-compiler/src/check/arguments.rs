//! Makes up a loop's arguments. They go by their place in the user's function, so that all forms of a loop,
//! and a fused kernel and its members, see the same.

use crate::ir::capture::{Captures, Count, Path, Root, Step};
use crate::ir::{Const, InputId, Memory, Nest, Scalar};
use std::collections::BTreeMap;

/// No made-up output is longer.
const LONGEST: usize = 1 << 14;

/// What a run has left in each place that it was given, by position. A scalar is one element.
pub type Contents = BTreeMap<usize, Vec<Const>>;

/// The same path may be read as two types, and all of a loop's results have one path.
#[derive(PartialEq)]
struct Place {
    path: Path,
    ty: Scalar,
    nth: usize,
}

pub struct Arguments {
    random: u64,
    /// Of most slices.
    length: usize,
    /// What an integer scalar may be. Any may turn out to be a bound, a stride or an offset.
    sizes: Vec<usize>,
    /// Of the small elements.
    least: i8,
    has_short_slices: bool,
    /// Whether numbers may lie at the edges of their types.
    pub is_wild: bool,
    /// Each with its name and its first contents.
    places: Vec<(Place, String, Vec<Const>)>,
}

impl Arguments {
    /// Six seeds in a row give six kinds of arguments.
    pub fn new(seed: u64) -> Self {
        let kind = (seed % 6) as usize;
        let (length, sizes) = match kind {
            0 | 3 => (13, vec![1, 1, 2, 2, 3, 6, 12]),
            1 => (80, vec![2, 3, 4, 5, 6, 7, 8]),
            2 => (24, vec![0, 1, 2, 3, 4, 11, 24]),
            _ => (50, vec![1, 2, 3, 4, 5, 6]),
        };
        Self {
            random: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15),
            length,
            sizes,
            least: [1, 0, -2, 0, 1, 0][kind],
            has_short_slices: kind == 5,
            is_wild: kind == 3,
            places: Vec::new(),
        }
    }

    fn below(&mut self, end: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Small ones are whole, so that float sums are exact in any order.
    fn element(&mut self, ty: Scalar) -> Const {
        if !self.is_wild || self.below(4) > 0 {
            let least =
                if ty.is_signed() || ty.is_float() { self.least } else { self.least.max(0) };
            return Const::small(ty, least + self.below(6) as i8);
        }
        let (huge, infinity) =
            (if ty == Scalar::F32 { f32::MAX.into() } else { f64::MAX }, f64::INFINITY);
        match ty.is_float() {
            true => {
                Const::rounding(ty, self.pick(&[f64::NAN, infinity, -infinity, huge, -0.0, 0.5]))
            }
            false => {
                Const::wrapping(ty, self.pick(&[ty.least(), ty.greatest(), ty.greatest() / 2, -1]))
            }
        }
    }

    fn scalar(&mut self, path: &Path, ty: Scalar) -> Const {
        let size = match path.steps.last() {
            _ if path.root == Root::Result => return Const::small(ty, 0),
            Some(Step::Length) if self.has_short_slices && self.below(3) == 0 => self.below(5),
            Some(Step::Length) => self.length,
            Some(Step::Widest) => 8,
            Some(Step::Narrowest) => 8 - 3 * usize::from(self.has_short_slices),
            Some(Step::Tag(cases)) => return cases[self.below(cases.len())].tag,
            _ if ty == Scalar::Usize || ty.is_integer() && !self.is_wild => {
                self.pick(&self.sizes.clone())
            }
            _ => return self.element(ty),
        };
        Const::wrapping(ty, size as i128)
    }

    fn position(
        &mut self,
        place: Place,
        name: &str,
        make: impl FnOnce(&mut Self) -> Vec<Const>,
    ) -> usize {
        self.places.iter().position(|known| known.0 == place).unwrap_or_else(|| {
            let contents = make(self);
            self.places.push((place, name.to_owned(), contents));
            self.places.len() - 1
        })
    }

    fn size(&mut self, path: Path) -> usize {
        let place = Place { path: path.clone(), ty: Scalar::Usize, nth: 0 };
        let position =
            self.position(place, "a length", |this| vec![this.scalar(&path, Scalar::Usize)]);
        self.places[position].2[0].bits as usize
    }

    fn input(&mut self, nest: &Nest, captures: &Captures, input: InputId) -> usize {
        let (path, ty) = (&captures.scalars[input], nest.inputs[input].ty);
        let earlier = captures.scalars.iter().take_while(|&(other, _)| other != input);
        let nth = earlier.filter(|(_, other)| *other == path && path.root == Root::Result).count();
        let place = Place { path: path.clone(), ty, nth };
        let start = |this: &mut Self| {
            captures
                .starts
                .get(input)
                .copied()
                .filter(|_| !this.is_wild)
                .unwrap_or_else(|| this.scalar(path, ty))
        };
        self.position(place, &nest.inputs[input].name, |this| vec![start(this)])
    }

    fn column(&mut self, path: &Path, ty: Scalar, name: &str, length: usize) -> usize {
        self.position(Place { path: path.clone(), ty, nth: 0 }, name, |this| {
            let element = |_| match path.steps.last() {
                _ if matches!(path.root, Root::Output(_)) => Const::small(ty, 0),
                Some(Step::Tag(_)) => this.scalar(path, ty),
                Some(Step::Length) => {
                    let rows = path.first(path.steps.len() - 1).then(Step::Rows);
                    let end = this.pick(&[false, true]);
                    let size =
                        this.size(rows.then(if end { Step::Widest } else { Step::Narrowest }));
                    Const::wrapping(ty, size as i128)
                }
                _ => this.element(ty),
            };
            (0..length).map(element).collect()
        })
    }

    fn length(
        &mut self,
        path: &Path,
        nest: &Nest,
        captures: &Captures,
        memory: &Memory,
    ) -> Option<usize> {
        let known = |value| memory.uniform(nest, value).map(|size| size.bits as usize);
        let mut length = 1usize;
        for (at, step) in path.steps.iter().enumerate() {
            let factor = match (step, &path.root) {
                (Step::Each, &Root::Output(at)) if captures.outputs[at].cursor.is_some() => {
                    return None;
                }
                (Step::Each, &Root::Output(output)) => known(captures.outputs[output].count)?,
                (Step::Each, _) => self.size(path.first(at).then(Step::Length)),
                (Step::Rows, _) => {
                    known(captures.pitches.iter().find(|it| it.0 == path.first(at + 1))?.1)?
                }
                (&Step::Elements(Count::Known(count)), _) => count as usize,
                // These rest on what only the user's types can tell.
                (Step::Elements(Count::Parameter(_)) | Step::Cells, _) => return None,
                _ => 1,
            };
            length = length.checked_mul(factor).filter(|&length| length <= LONGEST)?;
        }
        Some(length)
    }

    /// Runs `work` on the arguments of a nest, as `contents` has them, and puts there what it leaves.
    /// Nothing if they cannot be made up.
    pub fn run<E>(
        &mut self,
        (nest, captures): (&Nest, &Captures),
        contents: &mut Contents,
        work: impl FnOnce(&mut Memory) -> Result<(), E>,
    ) -> Option<Result<(), E>> {
        let (mut memory, mut scalars, mut arrays) = (Memory::default(), Vec::new(), Vec::new());
        for (input, _) in captures.scalars.iter() {
            let position = self.input(nest, captures, input);
            memory.scalars.insert(input, self.get(contents, position)[0]);
            scalars.push((input, position));
        }
        for (array, path) in captures.arrays.iter() {
            let (own, length) = (&nest.arrays[array], self.length(path, nest, captures, &memory)?);
            let position = self.column(path, own.element, &own.name, length);
            memory.arrays.insert(array, self.get(contents, position).to_vec());
            arrays.push((array, position, path));
        }
        let given = memory.clone();
        let outcome = work(&mut memory);
        contents.extend(scalars.into_iter().map(|(input, at)| (at, vec![memory.scalars[input]])));
        for (array, position, path) in arrays {
            let mut elements = memory.arrays[array].clone();
            // The host drops what lies beyond the end of an output.
            if let Root::Output(output) = path.root {
                let output = &captures.outputs[output];
                let most = given.uniform(nest, output.count)?.bits as usize;
                let count = output.kept.map_or(most, |kept| memory.scalars[kept].bits as usize);
                let count = if outcome.is_ok() { count.min(most) } else { 0 };
                let end = elements.len() / most.max(1) * count;
                elements[end..].fill(Const::small(nest.arrays[array].element, 0));
            }
            contents.insert(position, elements);
        }
        Some(outcome)
    }

    fn get<'a>(&'a self, contents: &'a Contents, position: usize) -> &'a [Const] {
        contents.get(&position).unwrap_or(&self.places[position].2)
    }

    /// Describes the first element that is not the same, in the places that `matter`.
    pub fn difference(
        &self,
        [expected, found]: [&Contents; 2],
        matters: impl Fn(&Path) -> bool,
        is_same: impl Fn(Const, Const) -> bool,
    ) -> Option<String> {
        let mut places = self.places.iter().enumerate().filter(|(_, it)| matters(&it.0.path));
        places.find_map(|(position, (_, name, _))| {
            let pairs = self.get(expected, position).iter().zip(self.get(found, position));
            let (at, (expected, found)) =
                pairs.enumerate().find(|(_, it)| !is_same(*it.0, *it.1))?;
            Some(format!("element {at} of `{name}` is {found}, and not {expected}"))
        })
    }

    /// The scalars, and how each array begins.
    pub fn summary(&self) -> String {
        let each = self.places.iter().map(|(_, name, contents)| {
            let first: Vec<_> = contents.iter().take(13).map(Const::to_string).collect();
            format!("{name} = {}", first.join(" "))
        });
        each.collect::<Vec<_>>().join("; ")
    }
}
