//! What is said of each loop.

/// What one loop would become.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The function that has it.
    pub function: String,
    /// Whether that function has the attribute already.
    pub is_annotated: bool,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 0.
    pub column: usize,
    /// Inclusive.
    pub last_line: u32,
    /// How far it is from being a kernel.
    pub status: Status,
    /// As `ACCEL_REPORT` words it: a headline, then details. After a change, it is the new verdict.
    pub verdict: Vec<String>,
    /// What stops it today.
    pub obstacle: Option<Obstacle>,
    /// An estimate of its operations for each byte that crosses the bus.
    pub work_per_byte: Option<f64>,
    /// Its shaders, if it has any and they were asked for.
    pub shaders: Vec<String>,
}

/// How far a loop is from being a kernel.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// The attribute makes it one.
    Ready,
    /// It became one when these changes were tried.
    ReadyAfter(Vec<String>),
    /// It runs as written.
    Sequential,
    /// It runs as written, around kernels or calls of functions that have them.
    Host,
    /// It is part of the kernel that has this position among the file's findings.
    Inside(usize),
}

/// The construct that keeps a loop in order.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// What it is.
    pub cause: String,
    /// What to do about it.
    pub advice: &'static str,
    /// The file that has it.
    pub file: String,
    /// Its line there.
    pub line: u32,
    /// The helpers on the way to it, in words.
    pub calls: Vec<String>,
}

/// How much to say of a kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Its verdict.
    Verdicts,
    /// Its shaders too.
    Shaders,
}
