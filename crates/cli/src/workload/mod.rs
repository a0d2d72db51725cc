//! The built-in ops with their operands: from the user's files, or generated.

mod call;
mod case;
mod float_type;
mod generated;
mod verdict;

pub use call::{Call, LayerNormCall, MatmulCall, ReorderCall, RowChoice};
pub use case::{Case, IndexSource, Op};
pub(crate) use float_type::with_float;
pub use float_type::{FloatType, Real};
pub use generated::stage;
pub use verdict::Verdict;
