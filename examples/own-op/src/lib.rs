//! An op is one function from its arguments to launches: check, plan, launch.

use ascend_aot::extend::{Operand, check_apart, check_contiguous, check_shape, length};
use ascend_aot::{Error, Float, Queue, Result, TensorRef};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

#[cfg(test)]
mod testing;

/// `out = cap * tanh(x / cap)`, as Gemma limits its logits.
///
/// # Errors
///
/// If the tensors differ in shape, have gaps or overlap, or `cap` is not positive and finite.
pub fn soft_cap<T: Float>(
    queue: &impl Queue,
    x: &TensorRef<T>,
    cap: f32,
    out: &mut TensorRef<T>,
) -> Result<()> {
    if !(cap > 0.0 && cap.is_finite()) {
        return Err(Error::invalid("cap", "positive and finite", cap));
    }
    check_shape("out", out, x.shape())?;
    check_contiguous("x", x)?;
    check_contiguous("out", out)?;
    check_apart([Operand::new("out", out)], [Operand::new("x", x)])?;
    let count = length("x", x.len())?;

    let kernel = kernels::soft_cap::Kernel::new()?;
    let blocks = x
        .len()
        .div_ceil(kernel.constants().block)
        .min(queue.cores().vector as usize);
    // SAFETY: `count` masks every access, and each block of elements has one program.
    unsafe {
        kernel.launch(
            queue,
            blocks,
            kernels::soft_cap::Args { x, out, count, cap },
        )
    }
}
