//! The user's data on the host: its scalars, where they lie, and copying them with all threads.

pub(crate) mod copy;
pub(crate) mod executor;
pub(crate) mod layout;
pub(crate) mod span;
pub(crate) mod value;
pub(crate) mod write_only;
