//! `ascend_aot_attention_*`

use std::ffi::c_void;

use ascend_aot::engine::Workspace;
use ascend_aot::{Float, Queue};
use ascend_aot_llm::Attention;

use super::views::{Views, cache_shape};
use crate::failure::Result;
use crate::op::ascend_aot_op;
use crate::ops::handle::{self, OpArgs};
use crate::pointer::Growable;
use crate::status::ascend_aot_status;
use crate::tensor::{Operand, ascend_aot_dtype, ascend_aot_tensor};

/// Causal attention over a paged cache.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_attention_args {
    /// The sizeof of this struct.
    pub struct_size: usize,
    /// D.
    pub head_size: usize,
    /// The rows of a cache's page.
    pub page: usize,
    /// If not 0, a query sees only so many positions, its own included.
    pub window: usize,
    /// Multiplies the scores. 0 stands for 1 / sqrt(D).
    pub scale: f32,
    /// T rows of Hq * D.
    pub q: ascend_aot_tensor,
    /// A row of Hkv * D for each slot, page after page.
    pub k_cache: ascend_aot_tensor,
    /// As `k_cache`.
    pub v_cache: ascend_aot_tensor,
    /// B rows of i32: each sequence's pages.
    pub block_tables: ascend_aot_tensor,
    /// One row of B, in i32.
    pub kv_lengths: ascend_aot_tensor,
    /// Optional: one row of B + 1, in i32. Without it, each sequence has one query.
    pub q_starts: ascend_aot_tensor,
    /// As `q`.
    pub out: ascend_aot_tensor,
    /// Optional: one i32, which a bad index or count raises to 1.
    pub flag: ascend_aot_tensor,
}

// SAFETY: it starts with its size, and holds only numbers and pointers.
unsafe impl Growable for ascend_aot_attention_args {
    const RELEASED_SIZES: &[usize] = &[360];
}

impl OpArgs for ascend_aot_attention_args {
    const TYPED: &str = "q";

    fn tensors(&mut self) -> impl IntoIterator<Item = &mut ascend_aot_tensor> {
        [
            &mut self.q,
            &mut self.k_cache,
            &mut self.v_cache,
            &mut self.block_tables,
            &mut self.kv_lengths,
            &mut self.q_starts,
            &mut self.out,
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
        let k_cache = views.input(Operand::matrix("k_cache", self.k_cache))?;
        let v_cache = views.input(Operand::matrix("v_cache", self.v_cache))?;
        let block_tables = views.input(Operand::matrix("block_tables", self.block_tables))?;
        let kv_lengths = views.input(Operand::vector("kv_lengths", self.kv_lengths))?;
        let q_starts = views.optional_input(Operand::vector("q_starts", self.q_starts))?;
        let mut out = views.output(Operand::matrix("out", self.out))?;
        let mut flag = views.optional_output(Operand::vector("flag", self.flag))?;
        let mut op = Attention::new(&block_tables, &kv_lengths);
        if let Some(q_starts) = &q_starts {
            op = op.q_starts(q_starts);
        }
        if let Some(flag) = &mut flag {
            op = op.flag(flag);
        }
        if self.window != 0 {
            op = op.window(self.window);
        }
        if self.scale != 0.0 {
            op = op.scale(self.scale);
        }
        let (size, page) = (self.head_size, self.page);
        let caches = [
            &*k_cache.reshaped(&cache_shape(self.k_cache, page, size)?)?,
            &*v_cache.reshaped(&cache_shape(self.v_cache, page, size)?)?,
        ];
        Ok(op.run_into(queue, &q.heads(size)?, caches, &mut out.heads_mut(size)?)?)
    }
}

/// Adds this op to `op`.
///
/// # Safety
///
/// No other thread is using `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_attention_prepare(
    op: *mut ascend_aot_op,
    args: *const ascend_aot_attention_args,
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
pub unsafe extern "C" fn ascend_aot_attention_enqueue(
    op: *const ascend_aot_op,
    args: *const ascend_aot_attention_args,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    unsafe { handle::enqueue(op, args, Workspace::new(workspace, workspace_bytes), stream) }
}
