//! The library calls of the vector pipe, for every element type and rank.
//!
//! [`symbol`] turns a call's name into an [`Operation`]. [`limits`] refuses the layouts that the
//! library gets wrong, and finds what it writes besides its results. [`general`] defines what each
//! operation computes, an element at a time. [`fast`] gives the same results with the host's SIMD
//! instructions for the types and layouts in which kernels spend their time.

mod alignment;
mod arithmetic;
mod call;
mod convert;
mod fallback;
mod fast;
mod general;
mod grid;
mod half_rows;
mod limits;
mod operation;
mod overrun;
mod simd;
mod symbol;
#[cfg(test)]
mod tests;

use super::operands::Operands;
use crate::machine::fault::FaultKind;
use crate::machine::observer::{Flow, Role, Work};
use crate::machine::types::{Element, Type};
use call::Call;
pub use call::VectorMemory;
use operation::Operation;
use overrun::Footprint;
pub use overrun::{Overrun, set_bits};
use symbol::Symbol;

/// A symbol and its declared operand types, resolved once when a program is loaded.
///
/// Its methods take operands of those types. Every view is in UB and has no negative size; unless
/// it is empty, it is aligned for its element type, lies inside UB, and has at most as many
/// elements as UB has bits. Views can overlap, and their sizes need not agree.
pub struct VectorCall {
    pub work: Work,
    pub flow: Flow,
    /// One for each view among the operands, in order.
    pub roles: Vec<Role>,
    symbol: Box<str>,
    operation: Operation,
    element: Element,
    types: Box<[Type]>,
    inputs: usize,
}

impl VectorCall {
    /// The call that `symbol` names, if it is one of the vector pipe's and takes these `types`.
    pub fn resolve(symbol: &str, types: &[Type]) -> Option<Self> {
        let Symbol {
            operation,
            element,
            rank,
        } = symbol::parse(symbol)?;
        let signature = operation.signature(element);
        Some(Self {
            roles: signature.check(types, rank)?,
            work: operation.work(types, rank),
            flow: operation.flow(element, types, rank),
            symbol: symbol.into(),
            operation,
            element,
            types: types.into(),
            inputs: signature.inputs(),
        })
    }

    /// Refuses operands that the library gets wrong, or returns what it spoils beside its results.
    #[inline]
    pub fn check(&self, operands: &Operands<'_>) -> Result<Overrun, FaultKind> {
        let (call, mut footprint) = (self.with(operands), Footprint::default());
        limits::check(&call, &mut footprint).map_err(|reason| FaultKind::Mishandled {
            symbol: self.symbol.clone(),
            reason,
        })?;
        footprint.without(call.results(&self.roles))
    }

    /// Computes a call for which [`VectorCall::check`] gave `overrun`.
    #[inline]
    pub fn run(
        &self,
        memory: &mut VectorMemory<'_>,
        operands: &Operands<'_>,
        overrun: &Overrun,
    ) -> Result<(), FaultKind> {
        let call = self.with(operands);
        if fast::run(&call, memory).is_none() {
            general::run(&call, memory)?;
        }
        overrun.poison(memory.ub);
        Ok(())
    }

    fn with<'a>(&'a self, operands: &'a Operands<'a>) -> Call<'a> {
        Call {
            operation: self.operation,
            element: self.element,
            types: &self.types,
            inputs: self.inputs,
            operands,
        }
    }
}
