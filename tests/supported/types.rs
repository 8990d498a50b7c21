//! The user's structs, enums, traits and macros.

use crate::support::{observe, same_on_all_targets};
use std::ops::{Add, AddAssign, Deref, Index, IndexMut, Mul, Neg};

crate::same_everywhere! {
    structs operators struct_sums enums written_enums settings wrappers private_fields private_elements
    traits derives macros ragged_rows rectangular_rows deep_rows boxed_and_borrowed tables ranges
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct V2 {
    x: f32,
    y: f32,
}

macro_rules! componentwise {
    ($($Trait:ident $method:ident $op:tt),*) => {$(
        impl $Trait for V2 {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self { x: self.x $op other.x, y: self.y $op other.y }
            }
        }
    )*};
}
componentwise!(Add add +, Mul mul *);

macro_rules! square {
    ($value:expr) => {{
        let once = $value;
        once * once
    }};
}

impl Mul<V2> for f32 {
    type Output = V2;
    fn mul(self, v: V2) -> V2 {
        V2 { x: self, y: self } * v
    }
}

impl Neg for V2 {
    type Output = Self;
    fn neg(self) -> Self {
        -1.0 * self
    }
}

impl AddAssign for V2 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for V2 {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::ZERO, Add::add)
    }
}

impl From<(f32, f32)> for V2 {
    fn from((x, y): (f32, f32)) -> Self {
        Self { x, y }
    }
}

impl V2 {
    const ZERO: Self = Self { x: 0.0, y: 0.0 };
}

#[derive(Debug)]
struct Body {
    name: String,
    place: V2,
    speed: V2,
    trail: [V2; 3],
    hits: u8,
}

fn bodies(count: usize) -> Vec<Body> {
    let body = |(i, x): (usize, f32)| Body {
        name: i.to_string(),
        place: (x, 1.0).into(),
        speed: (2.0, x).into(),
        trail: [V2::ZERO; 3],
        hits: i as u8,
    };
    crate::floats(count, 1).into_iter().enumerate().map(body).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Dot,
    Disc { radius: f32 },
    Box(V2, [u8; 2]),
}

fn shapes() -> Vec<Shape> {
    let shape = |x: i32| {
        [
            Shape::Dot,
            Shape::Disc { radius: x as f32 },
            Shape::Box((1.0, x as f32).into(), [3, x as u8]),
        ][x as usize % 3]
    };
    crate::ints(900, 1).into_iter().map(shape).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(u8)]
enum Cell {
    #[default]
    Dead = 4,
    Alive = 9,
}

struct Grid {
    width: usize,
    cells: Vec<i32>,
}

impl Index<(usize, usize)> for Grid {
    type Output = i32;
    fn index(&self, (x, y): (usize, usize)) -> &i32 {
        &self.cells[y * self.width + x]
    }
}

impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut i32 {
        &mut self.cells[y * self.width + x]
    }
}

struct Samples(Vec<f32>);

impl Deref for Samples {
    type Target = [f32];
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

mod hidden {
    #[derive(Debug, accel::Element)]
    pub struct Tank {
        levels: Vec<i32>,
        flows: Vec<i32>,
        limit: i32,
    }

    impl Tank {
        pub fn new() -> Self {
            Self { levels: crate::ints(900, 1), flows: crate::ints(900, 2), limit: 1200 }
        }

        pub fn count(&self) -> usize {
            self.levels.len()
        }

        pub fn pour(&mut self, i: usize) {
            self.levels[i] = (self.levels[i] + self.flows[i]).min(self.limit);
            self.flows[i] /= 2;
        }
    }

    #[derive(Clone, Copy, Debug, accel::Element)]
    pub struct Fixed(i32, bool);

    impl Fixed {
        pub fn new(value: i32) -> Self {
            Self(value << 8, value > 500)
        }

        pub fn halve(&mut self) {
            self.0 /= 2;
        }
    }
}

trait Measure {
    const UNIT: f32 = 2.0;
    fn size(&self) -> f32;
    fn doubled(&self) -> f32 {
        Self::UNIT * self.size()
    }
}

impl Measure for V2 {
    fn size(&self) -> f32 {
        self.x.abs() + self.y.abs()
    }
}

impl Measure for f32 {
    const UNIT: f32 = 3.0;
    fn size(&self) -> f32 {
        *self
    }
}

fn ragged() -> Vec<Vec<i32>> {
    (0..90).map(|i| crate::ints(i * 7 % 23, i as u64)).collect()
}

#[accel::kernels(strict)]
mod cases {
    use super::hidden::{Fixed, Tank};
    use super::*;
    use crate::{floats, ints};
    use std::fmt::Debug;

    pub fn structs() -> impl Debug {
        let mut all = bodies(900);
        for Body { place, speed, trail, hits, .. } in &mut all {
            trail[*hits as usize % 3] = *place;
            (place.x, place.y) = (place.y, speed.x);
            *speed = V2 { x: 5.0, ..*speed };
        }
        (all[0].name.len(), all)
    }

    pub fn operators() -> impl Debug {
        let mut all = bodies(900);
        for b in all.iter_mut() {
            b.place += 0.5 * -b.speed + V2::ZERO;
        }
        all
    }

    pub fn struct_sums() -> impl Debug {
        let all = bodies(900);
        let centre: V2 = all.iter().map(|b| b.place).sum();
        let mut momentum = V2::default();
        for b in &all {
            momentum += b.speed;
        }
        (centre, momentum, all.iter().max_by_key(|b| b.hits).map(|b| b.name.clone()))
    }

    pub fn enums() -> impl Debug {
        let (all, mut areas) = (shapes(), vec![0.0; 900]);
        for (area, shape) in areas.iter_mut().zip(&all) {
            *area = match *shape {
                Shape::Dot => 0.0,
                Shape::Disc { radius } if radius > 500.0 => 3.0 * radius,
                Shape::Disc { .. } => 1.0,
                Shape::Box(side, [_, depth]) => side.y * f32::from(depth),
            };
            let Shape::Disc { radius } = shape else { continue };
            *area += radius;
        }
        areas
    }

    pub fn written_enums() -> impl Debug {
        let (mut all, mut board) = (shapes(), vec![vec![Cell::Dead; 30]; 20]);
        for shape in &mut all {
            match shape {
                Shape::Dot => *shape = Shape::Disc { radius: 2.0 },
                Shape::Disc { radius } => *radius += 1.0,
                Shape::Box(_, depth) if depth[1] > 99 => *shape = Shape::Dot,
                Shape::Box(_, depth) => depth.swap(0, 1),
            }
        }
        for y in 0..20 {
            for x in 0..30 {
                board[y][x] = if (x + y + board[y][x] as usize) % 3 == 1 {
                    Cell::Alive
                } else {
                    Cell::default()
                };
            }
        }
        (all, board)
    }

    pub fn settings() -> impl Debug {
        let mut a = floats(900, 1);
        #[accel(seq)]
        for round in 0..3 {
            let (bias, shape) = ([Some(2.0f32), None, Some(1.0)][round], shapes()[round]);
            #[accel(parallel)]
            for x in &mut a {
                *x += bias.unwrap_or(0.5)
                    + if let Shape::Box(side, _) = shape { side.y } else { 0.0 };
            }
        }
        a
    }

    pub fn wrappers() -> impl Debug {
        let (mut grid, samples) = (Grid { width: 30, cells: ints(900, 1) }, Samples(floats(30, 2)));
        for y in 0..30 {
            for x in 0..samples.len() {
                grid[(x, y)] += samples[y] as i32;
            }
        }
        grid.cells
    }

    pub fn private_fields() -> impl Debug {
        let mut tank = Tank::new();
        for _ in 0..3 {
            for i in 0..tank.count() {
                tank.pour(i);
            }
        }
        tank
    }

    pub fn private_elements() -> impl Debug {
        let mut all: Vec<Fixed> = ints(900, 1).iter().map(|&x| Fixed::new(x)).collect();
        all.iter_mut().for_each(Fixed::halve);
        all
    }

    pub fn traits() -> impl Debug {
        let sizes: Vec<f32> =
            bodies(900).iter().map(|b| b.speed.doubled() + b.place.x.doubled()).collect();
        sizes
    }

    pub fn derives() -> impl Debug {
        let (all, shapes) = (bodies(900), shapes());
        let same = shapes.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let copies: Vec<V2> = all
            .iter()
            .map(|b| {
                if b.trail[0] != V2::default() { (1.0, 2.0).into() } else { Clone::clone(&b.speed) }
            })
            .collect();
        (same, copies)
    }

    pub fn macros() -> impl Debug {
        let mut all = bodies(900);
        for b in &mut all {
            b.place = square!(b.place + b.speed);
        }
        all
    }

    pub fn ragged_rows() -> impl Debug {
        let mut rows = ragged();
        for (y, row) in rows.iter_mut().enumerate() {
            for x in 0..row.len() {
                row[x] += (x * y) as i32;
            }
        }
        let sums: Vec<i32> = rows.iter().map(|row| row.iter().sum()).collect();
        (rows.iter().flatten().filter(|&&x| x > 600).count(), rows, sums)
    }

    pub fn rectangular_rows() -> impl Debug {
        let (mut u, mut next) = (vec![ints(40, 1); 30], vec![vec![1; 40]; 30]);
        for _ in 0..4 {
            for y in 1..u.len() - 1 {
                for x in 1..39 {
                    next[y][x] = (u[y - 1][x] + u[y + 1][x - 1] + u[0][x + 1]) / 3;
                }
            }
            std::mem::swap(&mut u, &mut next);
        }
        (u, next)
    }

    pub fn deep_rows() -> impl Debug {
        let mut cube = vec![vec![vec![[V2::ZERO; 2]; 5]; 4]; 3];
        cube[1].pop();
        cube[2][0].clear();
        for (z, plane) in cube.iter_mut().enumerate() {
            for (y, row) in plane.iter_mut().enumerate() {
                for (x, pair) in row.iter_mut().enumerate() {
                    pair[x % 2].y = (100 * z + 10 * y + x) as f32;
                }
            }
        }
        cube
    }

    pub fn boxed_and_borrowed() -> impl Debug {
        let (rows, mut boxes) = (ragged(), vec![Box::new(V2::ZERO); 3]);
        let slices: [&[i32]; 3] = [&rows[1], &rows[2], &rows[3]];
        for (point, slice) in boxes.iter_mut().zip(&slices) {
            point.x = slice[2] as f32;
        }
        boxes
    }

    const PALETTE: [Shape; 3] = [Shape::Dot, Shape::Disc { radius: 4.0 }, Shape::Dot];
    static CORNERS: &[V2] = &[V2::ZERO, V2 { x: 1.0, y: 2.0 }];

    pub fn tables() -> impl Debug {
        let picks: Vec<(Shape, V2)> =
            (0..900).map(|i| (PALETTE[i % 3], CORNERS[i / 7 % 2])).collect();
        picks
    }

    pub fn ranges() -> impl Debug {
        let (a, spans, window) = (ints(900, 1), vec![3..9, 100..400, 7..7], 200..700);
        let sums: Vec<i32> = spans
            .iter()
            .map(|span| a[span.clone()].iter().filter(|x| window.contains(*x)).sum())
            .collect();
        sums
    }
}

#[test]
fn only_the_fields_that_a_kernel_touches_move() {
    #[accel::kernels]
    fn fall(all: &mut [Body]) {
        for _ in 0..5 {
            for b in all.iter_mut() {
                let mut place = b.place;
                place.y += b.speed.y;
                b.place = place;
            }
        }
    }
    let counts = observe(accel::Target::Gpu, || fall(&mut bodies(1000))).1.of("fall");
    assert_eq!((counts.runs.gpu, counts.bytes_to_device, counts.bytes_to_host), (5, 8000, 4000));
}

#[test]
fn a_column_longer_than_a_staging_buffer_arrives_whole() {
    #[accel::kernels]
    fn number(pairs: &mut [(u8, u64)]) {
        for (i, pair) in pairs.iter_mut().enumerate() {
            pair.1 += i as u64;
        }
    }
    let mut pairs = vec![(7, 3); 2_200_001];
    crate::support::on_gpu("number", || number(&mut pairs));
    assert!(pairs.into_iter().eq((3..2_200_004).map(|i| (7, i))));
}

#[test]
fn characters_and_bytes() {
    #[accel::kernels(strict)]
    fn characters(text: &[u8], wanted: char) -> Vec<u32> {
        let class = |c: char| match c {
            'a'..='m' | '_' => c.to_ascii_uppercase() as u32,
            _ if c == wanted || c > 'x' => 1,
            _ => b"0123"[c as usize % 4].into(),
        };
        text.iter().map(|&byte| class(byte as char)).collect()
    }
    #[accel::kernels(strict)]
    fn words<T: std::fmt::Debug>(_unused: T, text: &[u8], points: &[[u8; 2]]) -> Vec<(u32, bool)> {
        text.as_chunks::<4>()
            .0
            .iter()
            .zip(points.as_flattened())
            .map(|(word, &x)| {
                let low;
                (low, _) = (x + <&[u8; 2]>::try_from(&word[1..3]).unwrap()[1] % 2, 0);
                (u32::from_ne_bytes(*word), (low, word[0]) < (word[1], 9))
            })
            .collect()
    }
    let text: Vec<u8> = (0..=255).collect();
    crate::support::same_on_all_targets(&["characters", "words"], || {
        (characters(&text, 'Q'), words("", &text, text.as_chunks().0))
    });
}

#[test]
fn rows_inside_structs_are_reached_across_their_padding() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(32))]
    struct Row<const N: usize>([f64; N]);
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Sheet {
        mark: u8,
        cells: [[(u32, f32); 3]; 5],
    }
    #[accel::kernels(strict)]
    fn spread<const N: usize>(to: &mut [Row<N>], from: &[Row<N>], sheets: &[Sheet], reach: usize) {
        for y in 1..to.len() - 1 {
            for x in 1..N - 1 {
                let near =
                    from[y].0[x - 1] + from[y + 1].0[x] + from[0].0[3] + from[y].0[x + reach];
                to[y].0[x] = near + f64::from(sheets[y - 1].cells[x % 5][2].1);
            }
        }
    }
    #[accel::kernels(strict)]
    fn stack(sheets: &mut [Sheet], rows: &[Row<13>]) {
        for (at, sheet) in sheets.iter_mut().enumerate() {
            for k in 0..15 {
                sheet.cells[k / 3][k % 3].0 +=
                    rows[at].0[sheet.mark as usize].to_bits() as u32 >> 9;
            }
        }
    }
    let row = |y: usize| Row::<13>(std::array::from_fn(|x| (y * 100 + x) as f64 / 7.0));
    let sheet = |y: usize| Sheet {
        mark: (y % 13) as u8,
        cells: std::array::from_fn(|a| std::array::from_fn(|b| (1, (y * 31 + a * 3 + b) as f32))),
    };
    same_on_all_targets(&["spread", "stack"], || {
        let (from, mut sheets): (Vec<_>, Vec<_>) = (0..40).map(|y| (row(y), sheet(y))).unzip();
        let mut to = vec![Row([0.0; 13]); 40];
        spread(&mut to, &from, &sheets, 1);
        stack(&mut sheets, &to);
        (to, sheets)
    });
}
