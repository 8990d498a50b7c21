//! Joins the launches of a time loop in one shader, which keeps the steps between them on the chip.
//!
//! The method is that of AN5D (Matsumura et al., 2020). A workgroup takes a tile of a plane, with a margin
//! that each step eats into, and walks through the planes. Each step follows a few planes behind the last.
//! Every cell is computed by the kernel's own code from the same operands, so its bits stay.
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

mod affine;
mod cycle;
mod dataflow;
mod geometry;
mod placement;
mod tiling;
mod wgsl;

pub(crate) use cycle::{Cycle, Operand, Sweep};
pub(crate) use geometry::Role;
pub(crate) use tiling::{Capacity, Tiling};
pub(crate) use wgsl::{TiledShader, shader};
