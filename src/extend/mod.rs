//! What an op is written with. The built-in ops and `ascend-aot-llm` use nothing else.
//!
//! An op is one function from a [`Queue`](crate::Queue) and its arguments to launches: it checks,
//! plans, asks for [`Scratch`] memory and [`Constant`]s, and launches once or several times. That
//! function then runs on a stream, in a capture and on an engine's queue, and a
//! [dry run](crate::engine::DryRun) of it tells an engine whether a call is supported, what
//! workspace it needs and what to load. Keep an op's kernels in one Python file, since a dry run
//! prepares them by file. `CONTRIBUTING.md` has a whole op.
//!
//! ```
//! use ascend_aot::extend::{Scratch, axes};
//! use ascend_aot::ops::Matmul;
//! use ascend_aot::{Queue, Result, TensorRef};
//!
//! /// `x @ a @ b`
//! fn low_rank(
//!     queue: &impl Queue,
//!     [x, a, b]: [&TensorRef<f32>; 3],
//!     out: &mut TensorRef<f32>,
//! ) -> Result<()> {
//!     let ([tokens, _], [_, rank]) = (axes("x", x)?, axes("a", a)?);
//!     let mut narrow = Scratch::new(queue, &[tokens, rank])?;
//!     Matmul::new().run_into(queue, x, a, &mut narrow)?;
//!     Matmul::new().run_into(queue, &narrow, b, out)
//! }
//!
//! let stream = ascend_aot::Device::auto()?.stream()?;
//! let x = stream.upload_slice(&[1.0, 2.0], &[1, 2])?;
//! let a = stream.upload_slice(&[10.0, 1.0], &[2, 1])?;
//! let mut out = stream.empty(&[1, 2])?;
//! low_rank(&stream, [&x, &a, &x], &mut out)?;
//! assert_eq!(stream.download_vec(&out)?, [12.0, 24.0]);
//! # Ok::<(), ascend_aot::Error>(())
//! ```

mod constant;
mod operand;
mod scratch;
mod split;

pub use constant::Constant;
pub(crate) use operand::{MAX_LENGTH, length_within};
pub use operand::{
    Operand, axes, check_apart, check_contiguous, check_shape, length, misshapen, stride,
};
pub use scratch::Scratch;
pub use split::RowSplit;
