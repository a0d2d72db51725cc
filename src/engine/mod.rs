//! For programs that own their ACL context, streams and memory.
//!
//! This layer borrows everything. It calls the ACL library that the process has already loaded,
//! and never initialises, finalises or resets it, frees the caller's memory, or changes a thread's
//! device. There are three steps:
//!
//! 1. [`Context::current`] describes the thread's context.
//! 2. A [`DryRun`] of your model code gives the workspace's size, and loads its ops and kernels as
//!    one [`Prepared`]. [`Context::prepare`] loads kernels that you list.
//! 3. [`Prepared::on`] pairs them with a stream and a workspace. A launch there only enqueues: it
//!    does not allocate, lock, wait or query, so it can be captured into the engine's graph.
//!
//! ```no_run
//! use ascend_aot::engine::{Context, Workspace};
//! use ascend_aot::{Arg, Bundle, TensorView, TensorViewMut, f16};
//! # let (stream, x, y) = (std::ptr::null_mut(), std::ptr::null_mut(), std::ptr::null_mut());
//!
//! let softmax = Bundle::open("softmax.bundle")?.kernel("softmax", "T=fp16")?;
//! let prepared = Context::current()?.prepare([softmax.clone()])?;
//!
//! // SAFETY: `x` and `y` hold 8 rows of 512, and they and `prepared` outlive the work.
//! unsafe {
//!     let x = TensorView::<f16>::from_raw(x, &[8, 512], 512)?;
//!     let mut y = TensorViewMut::<f16>::from_raw(y, &[8, 512], 512)?;
//!     let args = [Arg::input(&x), Arg::output(&mut y), Arg::scalar(8), Arg::scalar(512)];
//!     softmax.launch(&prepared.on(stream, Workspace::NONE), 8, &args)?;
//! }
//! # Ok::<(), ascend_aot::Error>(())
//! ```

mod call;
mod context;
mod dry_run;
mod prepared;
mod stack;

pub use call::{Call, Workspace};
pub use context::Context;
pub use dry_run::DryRun;
pub use prepared::Prepared;
