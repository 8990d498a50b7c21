//! Runs any number of turns of a tiny cycle in one workgroup, whose memory holds all that the cycle writes.
//!
//! ```text
//! load; for turn in 0..turns { first launch; barrier; second launch; barrier }; store
//! ```
//!
//! A barrier stands where a dispatch would end. So it does not matter where an iteration loads and stores.

use super::cycle::{Cycle, LIGHT_ITEMS, LIGHT_WORK, Sweep, THREADS};
use super::placement::field_of;
use super::shader::{Capacity, Elements, JoinedShader, Method, Role, Word};
use crate::kernel::descriptor::Access;

/// The device is idle while the host gathers the first so many.
const MOST_LAUNCHES: usize = 2048;
/// Every adapter can bind so many bytes of parameters.
const LARGEST_PARAMS: usize = 16 << 10;
/// In bytes, of the parameters before the table, and of each of its entries.
const ENTRY: usize = 16;

struct Buffer {
    elements: Elements,
    /// In elements, or in words of packed ones.
    length: u64,
    role: Role,
}

impl Buffer {
    fn is_resident(&self) -> bool {
        self.role == Role::Resident
    }
}

/// `None` unless one workgroup can run the cycle.
fn buffers(cycle: &Cycle, capacity: Capacity) -> Option<Vec<Buffer>> {
    (THREADS <= capacity.threads && cycle.sweeps.iter().all(|it| it.is_light)).then_some(())?;
    let mut room = u64::from(capacity.workgroup_memory);
    let buffer = |number: usize| {
        let (element, length) = cycle.elements(number)?;
        let (size, bytes) = (element.size() as u64, element.size() as u64 * length);
        let mut uses = cycle.sweeps.iter().flat_map(|it| it.arrays.iter().zip(it.kernel.arrays));
        let is_written =
            uses.any(|(it, own)| it.buffer == number as u64 && own.access == Access::Write);
        room = room.checked_sub(if is_written { bytes.next_multiple_of(16) } else { 0 })?;
        let role = if is_written { Role::Resident } else { Role::Remote };
        Some(Buffer { elements: Elements(element), length: bytes / size.max(4), role })
    };
    (0..cycle.sources.len()).map(buffer).collect()
}

pub(crate) fn fits_a_workgroup(cycle: &Cycle, capacity: Capacity) -> bool {
    buffers(cycle, capacity).is_some()
}

/// `None` unless the cycle fits, and a dispatch may take two turns or more.
pub(crate) fn in_one_workgroup(cycle: &Cycle, capacity: Capacity) -> Option<JoinedShader> {
    let (buffers, mut words) = (buffers(cycle, capacity)?, Vec::new());
    let sweeps = || cycle.sweeps.iter().enumerate();
    let launches: String = sweeps().map(|(at, sweep)| launch(at, sweep, &mut words)).collect();
    let row = words.len().div_ceil(4);
    let turns = most_turns(cycle.sweeps.len(), row, capacity).filter(|&turns| turns > 1)?;
    let table = match row {
        0 => String::new(),
        _ => format!("@align(16) table: array<vec4<u32>, {}>", turns * row),
    };
    let mut wgsl =
        format!("struct Params {{ zero: u32, turns: u32, {table} }}\n{}\n", cycle.preamble());
    wgsl.extend(buffers.iter().enumerate().map(declaration));
    wgsl.extend(sweeps().map(|(at, sweep)| iteration(at, sweep, &buffers)));
    let [loads, stores] = copies(&buffers);
    wgsl += &format!(
        "@compute @workgroup_size({THREADS}) fn main(@builtin(local_invocation_index) lane: u32) {{
        {loads}workgroupBarrier();
        for (var turn = 0u; turn < params.turns; turn += 1u) {{
        let row = turn * {row}u;
        {launches}}}
        {stores}}}"
    );
    Some(JoinedShader {
        wgsl,
        method: Method::OneWorkgroup,
        workgroup_size: THREADS,
        workgroups: 1,
        launches: turns * cycle.sweeps.len(),
        roles: buffers.iter().map(|it| it.role).collect(),
        words,
        params_size: (ENTRY * (1 + turns * row)) as u64,
    })
}

/// With so many entries of the table for each.
fn most_turns(period: usize, row: usize, capacity: Capacity) -> Option<usize> {
    // A loop's last test counts as a trip. Half are left for the copies, and for what a driver adds.
    let by_trips = capacity.thread_trips / 2 / (LIGHT_ITEMS + 2);
    let by_work = (capacity.thread_work / LIGHT_WORK) as usize;
    let launches = MOST_LAUNCHES.min(by_work).min(by_trips as usize);
    (LARGEST_PARAMS / ENTRY - 1).checked_div(row).into_iter().chain([launches / period]).min()
}

fn declaration((number, it): (usize, &Buffer)) -> String {
    let (elements, length, binding) = (it.elements, it.length, number + 1);
    let access = if it.is_resident() { "read_write" } else { "read" };
    let mut text = format!(
        "@group(0) @binding({binding}) var<storage, {access}> buffer{number}: array<{}>;\n",
        elements.ty()
    );
    if it.is_resident() {
        let stored = elements.stored(true);
        text += &format!("var<workgroup> near{number}: array<{stored}, {length}>;\n");
    }
    text
}

/// To workgroup memory, and back.
fn copies(buffers: &[Buffer]) -> [String; 2] {
    let mut both = [String::new(), String::new()];
    for (number, it) in buffers.iter().enumerate().filter(|it| it.1.is_resident()) {
        let (far, near) = (format!("buffer{number}[at]"), format!("near{number}[at]"));
        let ways = match it.elements.is_atomic(true) {
            true => {
                [format!("atomicStore(&{near}, {far})"), format!("{far} = atomicLoad(&{near})")]
            }
            false => [format!("{near} = {far}"), format!("{far} = {near}")],
        };
        for (text, copy) in both.iter_mut().zip(ways) {
            let length = it.length;
            *text +=
                &format!("for (var at = lane; at < {length}u; at += {THREADS}u) {{ {copy}; }}\n");
        }
    }
    both
}

/// With the functions that it calls.
fn iteration(number: usize, sweep: &Sweep, buffers: &[Buffer]) -> String {
    let mut text = sweep.stencil.wgsl.replace('#', &format!("step{number}_"));
    for (load, tap) in sweep.stencil.loads.iter().enumerate() {
        let field = field_of(sweep, tap);
        let own @ Buffer { elements, .. } = &buffers[field];
        let array = format!("{}{field}", if own.is_resident() { "near" } else { "buffer" });
        let trips: String = (0..tap.loops).map(|depth| format!(", trip{depth}: u32")).collect();
        text += &format!(
            "fn step{number}_load{load}(position: u32{trips}) -> {} {{ return {}; }}\n",
            elements.ty(),
            elements.load(&array, own.is_resident())
        );
    }
    for (store, tap) in sweep.stencil.stores.iter().enumerate() {
        let field = field_of(sweep, tap);
        let elements = buffers[field].elements;
        text += &format!(
            "fn step{number}_store{store}(position: u32, value: {}) {{ {} }}\n",
            elements.ty(),
            elements.store(&format!("near{field}"), "value")
        );
    }
    text
}

/// The threads take its iterations in turn, with the last dimension running fastest.
fn launch(number: usize, sweep: &Sweep, words: &mut Vec<Word>) -> String {
    let mut varying = |argument, shift| {
        let at = words.len();
        words.push((number, argument, shift));
        format!("params.table[row + {}u][{}]", at / 4, at % 4)
    };
    let mut text = format!("{{ let own = step{number}_Params({});\n", sweep.params(&mut varying));
    let (mut stride, mut offsets) = ("1u".to_owned(), String::new());
    for d in (0..sweep.space.len()).rev() {
        text += &format!("let extent{d} = {};\n", sweep.extent(d, &mut varying));
        let wrap = if d == 0 { String::new() } else { format!(" % extent{d}") };
        offsets.insert_str(0, &format!(", item / ({stride}){wrap}"));
        stride += &format!(" * extent{d}");
    }
    text + &format!(
        "for (var item = lane; item < {stride}; item += {THREADS}u) {{ step{number}_iteration(own{offsets}); }} }}
        workgroupBarrier();\n"
    )
}
