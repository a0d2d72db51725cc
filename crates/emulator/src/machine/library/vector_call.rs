//! The interface of library calls that work within UB.

use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;
use crate::machine::observer::{Flow, Role, Work};
use crate::machine::types::Pipe;

use super::operands::Operands;

/// A symbol and its declared operand types, resolved once when a program is loaded.
pub struct VectorCall {
    pub pipe: Pipe,
    pub work: Work,
    pub flow: Flow,
    /// One for each view among the operands, in order.
    pub roles: Vec<Role>,
    pub run: Box<VectorFn>,
}

/// Computes a call. Its operands have the declared types. Every view is in UB and has no negative
/// size; unless it is empty, it is aligned for its element type, lies inside `ub`, and has at most
/// as many elements as UB has bits. Views can overlap, and their sizes need not agree.
pub type VectorFn =
    dyn Fn(&mut VectorMemory<'_>, &Operands<'_>) -> Result<(), FaultKind> + Send + Sync;

/// The memory that a call works on.
pub struct VectorMemory<'a> {
    /// The whole unified buffer, aligned to 64 bytes.
    pub ub: &'a mut [u8],
    /// Host memory for the call's own use, kept between calls.
    pub scratch: &'a mut Buffer,
}
