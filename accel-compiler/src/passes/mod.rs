//! The middle of the compiler: the [list](list) of passes, and the passes.

mod canonical;
mod context;
mod cpu;
mod elements;
mod expand;
mod float_order;
mod fuse;
mod gpu;
mod host_versioning;
mod launches;
mod list;
mod locality;
mod manager;
mod obstacles;
mod parallel;
mod planner;
mod radix;
mod serial;
mod sort;
mod space;
mod transfers;
mod version;

pub use list::run;
