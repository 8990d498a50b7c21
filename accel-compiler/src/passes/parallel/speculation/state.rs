//! What lasts from one round to the next.

use super::claimed::Claimed;
use super::clock::Scale;
use super::owned::Owned;
use crate::ir::InputId;

/// The scratch arrays and the slots that the stages share.
pub struct Rounds {
    pub owned: Vec<Owned>,
    pub claimed: Vec<Claimed>,
    pub scale: Option<Scale>,
    pub iterations: InputId,
    /// False in the first round.
    pub has_guess: InputId,
    /// Whether the last round has differed from its guess.
    pub differs: InputId,
}
