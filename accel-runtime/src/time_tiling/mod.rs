//! Joins the launches of a time loop in one shader, which keeps the steps between them on the chip.
//!
//! The method is that of AN5D (Matsumura et al., 2020). A workgroup takes a tile of a plane, with a margin
//! that each step eats into, and walks through the planes. Each step follows a few planes behind the last.
//! Every cell is computed by the kernel's own code from the same operands, so its bits stay.
//!
//! Where all that the cycle writes fits one workgroup, `workgroup` needs no margins, and so none of that analysis.
//!
//! | Module | Finds |
//! |---|---|
//! | `cycle` | The launches that repeat |
//! | `affine` | The boxes of a grid in which an index is linear |
//! | `placement` | The cell of each iteration, and the neighbours that it reads |
//! | `geometry` | The grid, and what becomes of each array on it |
//! | `dataflow` | The versions of those arrays, and how long a thread keeps each |
//! | `tiling` | The number of steps, and the tile |
//! | `wgsl` | The shader |
//! | `shader` | What that has in common with `workgroup`'s |

mod affine;
mod cycle;
mod dataflow;
mod geometry;
mod placement;
mod shader;
mod tiling;
mod wgsl;
mod workgroup;

pub(crate) use cycle::{Cycle, Operand, Sweep, arguments};
pub(crate) use shader::{Capacity, JoinedShader, Method, Role, Word};
pub(crate) use wgsl::tiled;
pub(crate) use workgroup::{fits_a_workgroup, in_one_workgroup};
