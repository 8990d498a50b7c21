//! Fills in the right side of a rule.

use super::matcher::Bindings;
use super::pieces::{Bound, Piece};
use super::tokens::{Kind, Token, skip};

/// Tokens and rounds of repetition together.
const MOST_STEPS: usize = 400_000;

/// Who wrote a token.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Macro,
    Caller,
}

pub type Made<'t> = Vec<(Token<'t>, Author)>;

struct Transcriber<'a, 't> {
    bindings: &'a Bindings<'t>,
    arguments: &'a [Token<'t>],
    /// The round of each repetition that we are in.
    rounds: Vec<usize>,
    made: Made<'t>,
    steps: usize,
}

pub fn transcribe<'t>(
    pieces: &[Piece<'t>],
    bindings: &Bindings<'t>,
    arguments: &[Token<'t>],
) -> Option<Made<'t>> {
    let mut work = Transcriber { bindings, arguments, rounds: vec![], made: vec![], steps: 0 };
    work.write(pieces).map(|()| work.made)
}

impl<'a, 't> Transcriber<'a, 't> {
    fn bound(&self, name: &str) -> Option<&'a Bound> {
        self.rounds.iter().try_fold(self.bindings.get(name)?, |bound, &round| match bound {
            Bound::Many(each) => each.get(round),
            Bound::One(..) => Some(bound),
        })
    }

    fn count(&self, pieces: &[Piece]) -> Option<usize> {
        pieces.iter().find_map(|piece| match piece {
            Piece::Variable(name, _) if let Bound::Many(each) = self.bound(name)? => {
                Some(each.len())
            }
            Piece::Repeat { pieces, .. } => self.count(pieces),
            _ => None,
        })
    }

    fn write(&mut self, pieces: &[Piece<'t>]) -> Option<()> {
        for piece in pieces {
            self.steps += 1;
            (self.steps + self.made.len() < MOST_STEPS).then_some(())?;
            match *piece {
                Piece::Token(token) => self.made.push((token, Author::Macro)),
                // It belongs to a macro that this one defines.
                Piece::Variable(name, _) if !self.bindings.contains_key(name) => {
                    let tokens = [(Kind::Operator, "$"), (Kind::Word, name)];
                    self.made
                        .extend(tokens.map(|(kind, text)| (Token { kind, text }, Author::Macro)));
                }
                Piece::Variable(name, _) => {
                    let Bound::One(fragment, tokens) = self.bound(name)? else { return None };
                    let tokens = &self.arguments[tokens.clone()];
                    let is_wrapped =
                        tokens.first().is_some_and(|it| it.kind == Kind::Begin(*fragment))
                            && skip(tokens, 0) == tokens.len();
                    let edge = |kind| {
                        (fragment.is_opaque() && !is_wrapped).then_some(Token { kind, text: "" })
                    };
                    let all =
                        edge(Kind::Begin(*fragment)).into_iter().chain(tokens.iter().copied());
                    self.made.extend(all.chain(edge(Kind::End)).map(|it| (it, Author::Caller)));
                }
                Piece::Repeat { ref pieces, separator, .. } => {
                    for round in 0..self.count(pieces)? {
                        let separator = separator.filter(|_| round > 0);
                        self.made.extend(separator.map(|token| (token, Author::Macro)));
                        self.rounds.push(round);
                        self.write(pieces)?;
                        self.rounds.pop();
                    }
                }
            }
        }
        Some(())
    }
}
