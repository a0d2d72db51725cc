//! The compiler's library: what each call in a scheduled program does.

mod operands;
mod vector;
mod vector_call;

pub use operands::Operands;
pub use vector_call::{VectorCall, VectorMemory};
