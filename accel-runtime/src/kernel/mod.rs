//! A kernel and one launch of it, as the data that every layer above reads.

pub(crate) mod chain;
pub(crate) mod descriptor;
pub(crate) mod job;
pub(crate) mod model;
pub(crate) mod outcomes;
pub(crate) mod proof;
pub(crate) mod reason;
pub(crate) mod split;
pub(crate) mod state;
pub(crate) mod stop;
pub(crate) mod tally;
pub(crate) mod vectors;
pub(crate) mod words;
