//! Matches a call against one rule as rustc does: all ways at once, and never backing out of a
//! fragment.

use super::pieces::{Bound, Piece, Times};
use super::tokens::{Fragment, Token};
use crate::front::library::Edition;
use crate::front::source::Lookup;
use std::collections::HashMap;
use std::ops::Range;

/// Repetitions in a row can match the same tokens in very many ways.
const MOST_STEPS_A_TOKEN: usize = 1000;

pub type Bindings<'t> = HashMap<&'t str, Bound>;

enum State<'t> {
    Token(Token<'t>),
    Variable {
        index: usize,
        fragment: Fragment,
        depth: usize,
    },
    /// The start of a repetition, with the variables inside and the state that follows it.
    Enter {
        variables: Range<usize>,
        depth: usize,
        times: Times,
        after: usize,
    },
    /// The end of one round of the repetition that `enter` starts.
    Again {
        enter: usize,
        separator: Option<Token<'t>>,
        times: Times,
    },
}

pub struct Matcher<'t> {
    states: Vec<State<'t>>,
    variables: Vec<&'t str>,
    edition: Edition,
}

/// One way of matching the tokens so far.
#[derive(Clone, Copy)]
struct Thread {
    state: usize,
    last_event: Option<usize>,
}

/// A thread passed a variable or the start of a repetition.
struct Event {
    before: Thread,
    tokens: Range<usize>,
}

impl<'t> Matcher<'t> {
    pub fn new(pieces: &[Piece<'t>], edition: Edition) -> Self {
        let mut matcher = Self { states: Vec::new(), variables: Vec::new(), edition };
        matcher.add(pieces, 0);
        matcher
    }

    fn add(&mut self, pieces: &[Piece<'t>], depth: usize) {
        for piece in pieces {
            match *piece {
                Piece::Token(token) => self.states.push(State::Token(token)),
                Piece::Variable(name, fragment) => {
                    let fragment = fragment.unwrap_or(Fragment::Tt).in_edition(self.edition);
                    let index = self.variables.len();
                    self.states.push(State::Variable { index, fragment, depth });
                    self.variables.push(name);
                }
                Piece::Repeat { ref pieces, separator, times } => {
                    let (enter, first) = (self.states.len(), self.variables.len());
                    let entry = |variables, after| State::Enter { variables, depth, times, after };
                    self.states.push(entry(0..0, 0));
                    self.add(pieces, depth + 1);
                    self.states.push(State::Again { enter, separator, times });
                    self.states[enter] = entry(first..self.variables.len(), self.states.len());
                }
            }
        }
    }

    pub fn run(&self, tokens: &[Token]) -> Lookup<Bindings<'t>> {
        let unknown = || Lookup::unknown("the rule may or may not match");
        let mut events = Vec::new();
        let (mut threads, mut at) = (vec![Thread { state: 0, last_event: None }], 0);
        loop {
            let (mut moved, mut parsing, mut ended, mut steps) = (Vec::new(), vec![], vec![], 0);
            let token = tokens.get(at);
            while let Some(thread) = threads.pop() {
                steps += 1;
                if steps > MOST_STEPS_A_TOKEN {
                    return unknown();
                }
                let to = |state| Thread { state, ..thread };
                match self.states.get(thread.state) {
                    None => ended.push(thread),
                    Some(State::Token(wanted)) if token == Some(wanted) => {
                        moved.push(to(thread.state + 1));
                    }
                    Some(&State::Variable { fragment, .. })
                        if fragment.may_start(&tokens[at..]) =>
                    {
                        parsing.push((thread, fragment));
                    }
                    Some(&State::Enter { times, after, .. }) => {
                        let to = |state| Thread { state, last_event: Some(events.len()) };
                        threads.extend((times != Times::AtLeastOnce).then(|| to(after)));
                        threads.push(to(thread.state + 1));
                        events.push(Event { before: thread, tokens: at..at });
                    }
                    Some(&State::Again { enter, separator, times }) => {
                        threads.push(to(thread.state + 1));
                        match separator {
                            None if times != Times::AtMostOnce => threads.push(to(enter + 1)),
                            Some(wanted) if token == Some(&wanted) => moved.push(to(enter + 1)),
                            _ => {}
                        }
                    }
                    Some(_) => {}
                }
            }
            match (token, &*ended, &*parsing) {
                (None, &[only], _) => return Lookup::Found(self.bindings(only, &events)),
                (None, [], _) => return Lookup::Absent,
                (Some(_), _, []) if moved.is_empty() => return Lookup::Absent,
                (Some(_), _, []) => (threads, at) = (moved, at + 1),
                (Some(_), _, &[(thread, fragment)]) if moved.is_empty() => {
                    let Some(length) = fragment.length(&tokens[at..]) else { return unknown() };
                    // An empty fragment in a repetition could go round for ever.
                    if events.len() > MOST_STEPS_A_TOKEN + 32 * tokens.len() {
                        return unknown();
                    }
                    threads
                        .push(Thread { state: thread.state + 1, last_event: Some(events.len()) });
                    events.push(Event { before: thread, tokens: at..at + length });
                    at += length;
                }
                _ => return unknown(),
            }
        }
    }

    fn bindings(&self, thread: Thread, events: &[Event]) -> Bindings<'t> {
        let latest = |thread: Thread| thread.last_event.map(|at| &events[at]);
        let history: Vec<_> =
            std::iter::successors(latest(thread), |it| latest(it.before)).collect();
        let mut all: Vec<Vec<Bound>> = self.variables.iter().map(|_| Vec::new()).collect();
        for event in history.into_iter().rev() {
            match self.states[event.before.state] {
                State::Variable { index, fragment, depth } => {
                    push(&mut all[index], depth, Bound::One(fragment, event.tokens.clone()));
                }
                State::Enter { ref variables, depth, .. } => {
                    for rounds in &mut all[variables.clone()] {
                        push(rounds, depth, Bound::Many(Vec::new()));
                    }
                }
                _ => {}
            }
        }
        let named = self.variables.iter().zip(all);
        named.filter_map(|(&name, mut outermost)| Some((name, outermost.pop()?))).collect()
    }
}

/// Adds to the latest repetition that lies this deep.
fn push(rounds: &mut Vec<Bound>, depth: usize, bound: Bound) {
    match rounds.last_mut() {
        Some(Bound::Many(inner)) if depth > 0 => push(inner, depth - 1, bound),
        _ => rounds.push(bound),
    }
}
