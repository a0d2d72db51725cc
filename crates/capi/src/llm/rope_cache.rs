//! `ascend_aot_rope_cache_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::RopeCache;

use super::views::{Views, cache_shape};
use crate::failure::{Failure, Result};
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{ASCEND_AOT_DTYPE_I64, Operand, ascend_aot_dtype, ascend_aot_tensor};

/// Rotates each head of `q` and `k`, and writes `k` and `v` to the caches.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_rope_cache_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// D.
    pub head_size: usize,
    /// The rows of a cache's page.
    pub page: usize,
    /// Non-zero to pair elements 2i and 2i + 1, rather than i and i + R / 2.
    pub interleaved: u32,
    /// For the norm of `q_weight` and `k_weight`.
    pub eps: f32,
    /// T rows of Hq * D.
    pub q: ascend_aot_tensor,
    /// T rows of Hkv * D.
    pub k: ascend_aot_tensor,
    /// As `k`.
    pub v: ascend_aot_tensor,
    /// One row of T, in i32 or i64.
    pub positions: ascend_aot_tensor,
    /// As `positions`, in either type. -1 leaves the caches alone.
    pub slots: ascend_aot_tensor,
    /// P rows of R in f32: R / 2 cosines, then the sines.
    pub cos_sin: ascend_aot_tensor,
    /// Optional: one row of D, for RMSNorm on each head first.
    pub q_weight: ascend_aot_tensor,
    /// With `q_weight`: the same for `k`.
    pub k_weight: ascend_aot_tensor,
    /// As `q`, and may be `q` itself.
    pub q_out: ascend_aot_tensor,
    /// A row of Hkv * D for each slot, page after page.
    pub k_cache: ascend_aot_tensor,
    /// As `k_cache`.
    pub v_cache: ascend_aot_tensor,
    /// Optional: one i32, which a bad index or count raises to 1.
    pub flag: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_rope_cache_args {
    const RELEASED_SIZES: &[usize] = &[512];
}

impl OpArgs for ascend_aot_rope_cache_args {
    const TYPED: &str = "q";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.q,
            &mut self.k,
            &mut self.v,
            &mut self.positions,
            &mut self.slots,
            &mut self.cos_sin,
            &mut self.q_weight,
            &mut self.k_weight,
            &mut self.q_out,
            &mut self.k_cache,
            &mut self.v_cache,
            &mut self.flag,
        ]
    }

    fn dtype(&self) -> ascend_aot_dtype {
        self.q.dtype
    }

    #[inline]
    unsafe fn enqueue<T: Float>(&self, queue: &impl Queue) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let views = unsafe { Views::new() };
        let q = views.input::<T>(Operand::matrix("q", self.q))?;
        let k = views.input(Operand::matrix("k", self.k))?;
        let v = views.input(Operand::matrix("v", self.v))?;
        let cos_sin = views.input(Operand::matrix("cos_sin", self.cos_sin))?;
        let q_weight = views.optional_input(Operand::vector("q_weight", self.q_weight))?;
        let k_weight = views.optional_input(Operand::vector("k_weight", self.k_weight))?;
        let mut q_out = views.output(Operand::matrix("q_out", self.q_out))?;
        let mut k_cache = views.output(Operand::matrix("k_cache", self.k_cache))?;
        let mut v_cache = views.output(Operand::matrix("v_cache", self.v_cache))?;
        let mut flag = views.optional_output(Operand::vector("flag", self.flag))?;
        let (positions, slots) = (
            Operand::vector("positions", self.positions),
            Operand::vector("slots", self.slots),
        );
        let (narrow, wide);
        let (mut narrow_slots, mut wide_slots) = (None, None);
        macro_rules! with_slots {
            ($positions:expr) => {
                match self.slots.dtype {
                    ASCEND_AOT_DTYPE_I64 => RopeCache::new(
                        &cos_sin,
                        $positions,
                        wide_slots.insert(views.input::<i64>(slots)?),
                    ),
                    _ => RopeCache::new(
                        &cos_sin,
                        $positions,
                        narrow_slots.insert(views.input::<i32>(slots)?),
                    ),
                }
            };
        }
        let op = if self.positions.dtype == ASCEND_AOT_DTYPE_I64 {
            wide = views.input::<i64>(positions)?;
            with_slots!(&wide)
        } else {
            narrow = views.input::<i32>(positions)?;
            with_slots!(&narrow)
        };
        let mut op = op.interleaved(self.interleaved != 0);
        match (&q_weight, &k_weight) {
            (Some(q_weight), Some(k_weight)) => op = op.norm(q_weight, k_weight, self.eps),
            (None, None) => {}
            _ => {
                return Err(Failure::invalid(
                    "k_weight",
                    "given exactly if `q_weight` is",
                    "not",
                ));
            }
        }
        if let Some(flag) = &mut flag {
            op = op.flag(flag);
        }
        let (size, page) = (self.head_size, self.page);
        let caches = [
            &mut *k_cache.reshaped_mut(&cache_shape(self.k_cache, page, size)?)?,
            &mut *v_cache.reshaped_mut(&cache_shape(self.v_cache, page, size)?)?,
        ];
        let heads = [&q.heads(size)?, &k.heads(size)?, &v.heads(size)?];
        Ok(op.run_into(queue, heads, &mut q_out.heads_mut(size)?, caches)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_rope_cache_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_rope_cache_args,
    workspace_bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { super::prepare(op, args, workspace_bytes) }
}

/// Enqueues this op on `stream`, an aclrtStream.
///
/// # Safety
///
/// The tensors and the workspace stay allocated until the work has finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_rope_cache_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_rope_cache_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
