//! A Triton kernel for each family of the compiler's library calls, against plain Rust.
//!
//! Inputs are small numbers that every type holds, so most results must be exact. On a card with
//! CANN's compiler, the same tests show whether the emulator's reading of each call is the hardware's.

mod cube;
mod element_wise;
mod global_memory;
mod harness;
mod movement;
mod odd_shapes;
#[cfg(feature = "emulator")]
mod reach;
mod reductions;
mod target;
#[cfg(feature = "emulator")]
mod traps;
