//! The library calls of the vector pipe, for every element type and rank.
//!
//! [`symbol`] turns a call's name into an [`Operation`](operation::Operation). [`general`] defines
//! what each operation computes, an element at a time. [`fast`] gives the same results with the
//! host's SIMD instructions for the types and layouts in which kernels spend their time.

mod alignment;
mod arithmetic;
mod call;
mod convert;
mod fast;
mod general;
mod grid;
mod half_rows;
mod limits;
mod operation;
mod simd;
mod symbol;
#[cfg(test)]
mod tests;

use super::vector_call::VectorCall;
use crate::machine::types::{Pipe, Type};
use call::Call;
use symbol::Symbol;

/// The call that `symbol` names, if it is one of the vector pipe's and takes operands of `types`.
pub(super) fn resolve(symbol: &str, types: &[Type]) -> Option<VectorCall> {
    let Symbol {
        operation,
        element,
        rank,
    } = symbol::parse(symbol)?;
    let roles = operation.signature(element).check(types, rank)?;
    let types = types.to_vec();
    Some(VectorCall {
        pipe: Pipe::V,
        work: operation.work(&types, rank),
        flow: operation.flow(&types, rank),
        roles,
        run: Box::new(move |memory, operands| {
            let call = Call {
                operation,
                element,
                types: &types,
                operands,
            };
            limits::check(&call)?;
            match fast::run(&call, memory) {
                Some(()) => Ok(()),
                None => general::run(&call, memory),
            }
        }),
    })
}
