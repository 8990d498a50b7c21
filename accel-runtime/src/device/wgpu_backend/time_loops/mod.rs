//! Speeds up launches that repeat, however the program came to make them.
//!
//! Every launch passes through here on its way to the batches. `deferral` may hold back some that nobody waits
//! for, to run several in one dispatch, and `run_ahead` may have made one that is waited for before it came.
//! Any other use of the queue first has both [settle](TimeLoops::settle), and then finds the buffers as if
//! each launch had run in its turn.

mod context;
mod deferral;
mod joined;
mod run_ahead;

pub(super) use context::{Context, Launch};
use deferral::Deferral;
use run_ahead::RunAhead;

use super::bindings::StatusHead;
use crate::device::interface::Dispatch;
use crate::kernel::reason::Reason;

#[derive(Default)]
pub(super) struct TimeLoops {
    deferral: Deferral,
    run_ahead: RunAhead,
}

impl TimeLoops {
    pub fn launch(
        &mut self,
        cx: &mut Context<'_>,
        dispatch: &Dispatch<'_>,
        launch: Launch,
    ) -> Result<(), Reason> {
        let held = |cx: &mut Context<'_>| self.deferral.settle(cx);
        if self.run_ahead.has_made(cx, dispatch, &launch, held)? {
            return Ok(());
        }
        self.deferral.launch(cx, dispatch, launch)
    }

    /// The status after the last launch, if that was made ahead and nothing went wrong in it.
    pub fn status_head(&mut self, cx: &mut Context<'_>) -> Result<Option<StatusHead>, Reason> {
        self.run_ahead.status_head(cx)
    }

    pub fn settle(&mut self, cx: &mut Context<'_>) -> Result<(), Reason> {
        self.run_ahead.settle(cx)?;
        self.deferral.settle(cx)
    }
}
