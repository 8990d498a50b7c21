//! Collects the panics of a call, on whichever thread they happen.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

/// Absent outside a call, where a panic is the harness's own.
static PANICS: Mutex<Option<Vec<Panic>>> = Mutex::new(None);

#[derive(Debug, PartialEq)]
pub struct Panic {
    message: String,
    /// Without its folder, in which the plain and the annotated copy differ.
    file: String,
    line: u32,
}

pub fn record_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let place = info.location().expect("a panic has a location");
        match &mut *PANICS.lock().unwrap() {
            Some(panics) => panics.push(Panic {
                message: info.payload_as_str().unwrap_or_default().to_owned(),
                file: place.file().rsplit(['/', '\\']).next().unwrap_or_default().to_owned(),
                line: place.line(),
            }),
            None => print(info),
        }
    }));
}

/// Whether the call unwound, and each panic that it printed.
#[derive(Debug, PartialEq)]
pub struct Ending {
    pub unwound: bool,
    panics: Vec<Panic>,
}

impl Ending {
    pub fn of(call: impl FnOnce()) -> Self {
        *PANICS.lock().unwrap() = Some(Vec::new());
        let unwound = panic::catch_unwind(AssertUnwindSafe(call)).is_err();
        Self { unwound, panics: PANICS.lock().unwrap().take().unwrap_or_default() }
    }

    pub fn expect(&self, plain: &Self) -> Result<(), String> {
        if self == plain { Ok(()) } else { Err(format!("{self:?}, but plain Rust has {plain:?}")) }
    }
}
