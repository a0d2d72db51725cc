//! One description an op, from which the tools and the generic tests work. **Unstable:** this
//! module needs the `testing` feature, and any release may change it.
//!
//! An op implements [`Describe`] and joins a [`Family`]. `ascend-aot run`, `selftest` and `bench`
//! then know it, and [`Op::assert_right`] tests it. `CONTRIBUTING.md` has a whole op.
//!
//! ```
//! use ascend_aot::testing::{BUILTIN, Case};
//! use ascend_aot::{DType, Device};
//!
//! let case = Case::new().random("x", &[3, 100]).option("eps", 1e-3).output("mean");
//! let trial = BUILTIN.op("layer-norm")?.trial(&case, DType::F16)?;
//! assert!(trial.verify(&Device::auto()?.stream()?)?.passed());
//! # Ok::<(), ascend_aot::Error>(())
//! ```

mod case;
mod check;
mod expected;
mod guarded;
mod numbers;
mod op;
mod operands;
mod parameter;
mod request;
mod trial;

pub use case::Case;
pub use expected::{Comparison, Expected, dot, rounding};
pub use fastrand::Rng;
pub use op::{Describe, Family, Op};
pub use operands::{Operands, Untyped};
pub use parameter::{Kind, Parameter, Type};
pub use request::Request;
pub use trial::{Trial, Values};

/// The ops of this crate.
pub const BUILTIN: Family = crate::ops::FAMILY;
