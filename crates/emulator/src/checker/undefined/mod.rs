//! Following uninitialised data from where it is read to where it matters.
//!
//! Reading and computing with it is allowed, since every ragged tile does so. While no input of an
//! operation is undefined, which is the usual case, the operation only clears its result's shadow.

mod check;
mod cube;
mod flow;
mod lanes;
mod shadow;
mod source;

pub use check::DataCheck;
