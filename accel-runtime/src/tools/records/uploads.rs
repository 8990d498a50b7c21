//! Notices arrays that go to the device again and again, for the HTML profile's advice.

use std::backtrace::Backtrace;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};

use std::sync::Mutex;

use crate::kernel::descriptor::Function;
use crate::kernel::job::Job;
use crate::memory::layout::Scalars;
use crate::memory::write_only::WriteOnly;
use crate::support::lock;

/// One parameter may stand for several arrays in turn, such as the layers of a network.
const MOST_CONTENTS: usize = 256;
const CHUNK: usize = 1 << 20;

pub(crate) static UPLOADS: Mutex<Vec<Uploads>> = Mutex::new(Vec::new());

/// Of one array of one function.
pub(crate) struct Uploads {
    pub function: &'static Function,
    pub name: &'static str,
    pub count: u64,
    pub bytes: u64,
    /// How many had the same contents as an earlier one.
    pub repeats: u64,
    hashes: VecDeque<u64>,
    /// Of the second. It is slow to read, so that waits for the page.
    stack: Option<Backtrace>,
}

/// Before the device is given all that the job touches of an array.
///
/// # Safety
/// The column's memory is live, and nothing is writing it.
pub(super) unsafe fn note(job: &Job, position: usize, host: &Scalars) {
    let range = job.touched(position);
    let (function, param) = (job.function, &job.kernel.arrays[position]);
    let bytes = range.start * param.element.size()..range.end * param.element.size();
    let (mut hasher, mut buffer) = (DefaultHasher::new(), vec![0; bytes.len().min(CHUNK)]);
    for offset in bytes.clone().step_by(CHUNK) {
        let chunk = &mut buffer[..CHUNK.min(bytes.end - offset)];
        // SAFETY: as the caller vouches.
        unsafe { host.read(offset, WriteOnly::from_mut(chunk)) };
        hasher.write(chunk);
    }
    let (mut all, name, hash) = (lock(&UPLOADS), param.name, hasher.finish());
    let known = all.iter().position(|own| std::ptr::eq(own.function, function) && own.name == name);
    let position = known.unwrap_or_else(|| {
        let hashes = VecDeque::new();
        all.push(Uploads { function, name, count: 0, bytes: 0, repeats: 0, hashes, stack: None });
        all.len() - 1
    });
    let own = &mut all[position];
    (own.count, own.bytes) = (own.count + 1, own.bytes + bytes.len() as u64);
    if own.hashes.contains(&hash) {
        own.repeats += 1;
    } else {
        own.hashes.truncate(MOST_CONTENTS - 1);
        own.hashes.push_front(hash);
    }
    if own.count == 2 {
        own.stack = Some(Backtrace::force_capture());
    }
}

impl Uploads {
    /// The nearest function on the stack that is the user's and has no attribute.
    pub fn caller(&self, annotated: &[&Function]) -> Option<String> {
        let is_annotated = |name: &str| annotated.iter().any(|function| function.name == name);
        first_caller(&self.stack.as_ref()?.to_string(), is_annotated)
    }
}

fn first_caller(stack: &str, is_annotated: impl Fn(&str) -> bool) -> Option<String> {
    let lines: Vec<_> = stack.lines().map(str::trim).chain([""]).collect();
    let mut names = lines.windows(2).filter_map(|pair| {
        let (_, path) =
            pair[0].split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok())?;
        // An inlined frame may have a bare name and its type arguments.
        let bare =
            path.split_once('<').filter(|(name, _)| !name.is_empty() && !name.contains("::"));
        let path = bare.map_or(path, |(name, _)| name);
        let is_name = |part: &&str| part.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_users(path, pair[1].strip_prefix("at ")).then(|| path.rsplit("::").find(is_name))?
    });
    names.find(|name| !is_annotated(name)).map(str::to_owned)
}

fn is_users(path: &str, file: Option<&str>) -> bool {
    let crates = ["accel_runtime", "std", "core", "alloc", "rayon", "rayon_core"];
    let folders = ["/rustc/", "accel-runtime", "rayon-"];
    match path.trim_start_matches(['<', '&']).split_once("::") {
        Some((krate, _)) => !crates.contains(&krate) && !path.contains(" as core::iter"),
        None => file.is_some_and(|file| !folders.iter().any(|folder| file.contains(folder))),
    }
}

#[test]
fn the_caller_is_the_first_frame_of_the_users_without_the_attribute() {
    let stack = "   0: accel_runtime::launch::launch
   1: map<accel_runtime::gpu::dispatch::Binding>
             at /rustc/0/library/core/src/option.rs:1:1
   2: app::Layer<T>::apply
   3: <core::slice::iter::Iter<T> as core::iter::traits::iterator::Iterator>::for_each
   4: <app::Net as app::Model>::decode::{{closure}}
   5: serve<f32>
             at ./src/main.rs:1:1
   6: main";
    assert_eq!(first_caller(stack, |name| name == "apply").as_deref(), Some("decode"));
    assert_eq!(first_caller(stack, |name| name != "serve").as_deref(), Some("serve"));
    assert_eq!(first_caller(stack, |name| name != "main"), None);
}
