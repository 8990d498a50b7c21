//! The control flow of host code, and fixed points over it.
//!
//! Each statement has three points: its start, where its own operation acts, and its end. The graph has
//! every path that can be taken and some more, since a jump is taken to reach every loop around it.

use crate::ir::host::{Op, Phase, Stmt};
use std::ops::BitOr;

pub struct Flow<'h> {
    /// In the order of [`Stmt::all`].
    pub statements: Vec<&'h Stmt>,
    edges: Vec<(Point, Point)>,
    /// Where a jump may go from the statement that is being added.
    targets: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forwards,
    Backwards,
}

type Point = usize;

#[derive(Clone, Copy)]
struct Points {
    start: Point,
    act: Point,
    end: Point,
}

impl<'h> Flow<'h> {
    pub fn new(body: &'h Stmt) -> Self {
        let mut flow = Self { statements: Vec::new(), edges: Vec::new(), targets: Vec::new() };
        flow.add(body, &[]);
        flow
    }

    /// For each statement, the least fact that reaches its operation. `act` gives the fact beyond it.
    pub fn solve<F>(&self, direction: Direction, act: impl Fn(&Stmt, F) -> F) -> Vec<F>
    where
        F: Copy + Default + PartialEq + BitOr<Output = F>,
    {
        let (mut edges, mut facts) =
            (self.edges.clone(), vec![F::default(); 3 * self.statements.len()]);
        if direction == Direction::Backwards {
            edges = edges.into_iter().rev().map(|(from, to)| (to, from)).collect();
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(from, to) in &edges {
                let fact = facts[from];
                let fact = if from % 3 == 1 { act(self.statements[from / 3], fact) } else { fact };
                has_changed |= facts[to] | fact != facts[to];
                facts[to] = facts[to] | fact;
            }
        }
        facts.into_iter().skip(1).step_by(3).collect()
    }

    /// Adds a statement that comes after one of these points.
    fn add(&mut self, statement: &'h Stmt, after: &[Point]) -> Points {
        let first = 3 * self.statements.len();
        let (own, parts) =
            (Points { start: first, act: first + 1, end: first + 2 }, &statement.parts);
        self.statements.push(statement);
        self.join(after, own.start);
        let ends = match &statement.op {
            Op::Block | Op::Region(_) => {
                self.join(&[own.start], own.act);
                vec![self.in_order(parts, own.act)]
            }
            Op::Cfg(_) => {
                self.join(&[own.start], own.act);
                vec![own.act, self.in_order(parts, own.act)]
            }
            Op::Launch(_) => {
                let (before, outcomes) = parts.split_at(Phase::Done as usize);
                let ready = self.in_order(before, own.start);
                self.join(&[ready], own.act);
                outcomes.iter().map(|outcome| self.add(outcome, &[own.act]).end).collect()
            }
            Op::Loop(_) => self.add_loop(parts, own),
            Op::VersionedLoop { .. } => {
                let watched = self.add(&parts[0], &[own.start]);
                let plain = self.in_order(&parts[1..], watched.act);
                self.join(&[plain], watched.act);
                vec![watched.end]
            }
            Op::VersionedCall(_) => parts.iter().map(|it| self.add(it, &[own.start]).end).collect(),
            Op::If => self.add_branches(parts, own),
            op => {
                let outer = self.targets.len();
                self.targets.extend(matches!(op, Op::Labelled).then_some(own.end));
                self.in_any_order(parts, own);
                self.targets.truncate(outer);
                vec![own.act]
            }
        };
        self.join(&ends, own.end);
        let targets = self.targets.iter().filter(|_| statement.jumps);
        self.edges.extend(targets.map(|&target| (own.act, target)));
        own
    }

    /// It acts before each turn.
    fn add_loop(&mut self, parts: &'h [Stmt], own: Points) -> Vec<Point> {
        let (header, turn) = parts.split_at(usize::from(!parts[0].is_block()));
        let ready = self.in_order(header, own.start);
        self.join(&[ready], own.act);
        self.targets.extend([own.act, own.end]);
        let (test, body) = turn.split_at(turn.len() - 1);
        let tested = self.in_order(test, own.act);
        let turned = self.in_order(body, tested);
        self.join(&[turned], own.act);
        self.targets.truncate(self.targets.len() - 2);
        vec![tested]
    }

    fn add_branches(&mut self, parts: &'h [Stmt], own: Points) -> Vec<Point> {
        self.join(&[own.start], own.act);
        let mut ends = Vec::new();
        for part in parts {
            let end = self.add(part, &[own.act]).end;
            if part.is_block() { ends.push(end) } else { self.join(&[end], own.act) }
        }
        // Only an `if` with no `else` can do without an arm.
        ends.extend((ends.len() < 2).then_some(own.act));
        ends
    }

    fn in_order(&mut self, parts: &'h [Stmt], after: Point) -> Point {
        parts.iter().fold(after, |last, part| self.add(part, &[last]).end)
    }

    fn in_any_order(&mut self, parts: &'h [Stmt], own: Points) {
        for part in parts {
            let end = self.add(part, &[own.start]).end;
            self.join(&[end], if parts.len() == 1 { own.act } else { own.start });
        }
        self.join(&[own.start], own.act);
    }

    fn join(&mut self, from: &[Point], to: Point) {
        self.edges.extend(from.iter().map(|&from| (from, to)));
    }
}
