//! Whole op calls as an engine makes them: describe raw pointers, check, plan, pack and enqueue.

use std::ffi::c_void;
use std::hint::black_box;

use ascend_aot::engine::{Call, Context, Prepared, Workspace};
use ascend_aot::ops::{LayerNorm, Matmul, Reorder};
use ascend_aot::{Element, Result, TensorViewMut, f16};

use crate::idle_acl;

type Op = fn(&Ops) -> Result<()>;

pub const ALL: [(&str, Op); 4] = [
    ("LayerNorm, every operand", Ops::layer_norm),
    ("matmul, [N] bias", |ops| ops.matmul(&[4096])),
    ("matmul, [M,N] bias", |ops| ops.matmul(&[64, 4096])),
    ("reorder, with a flag", Ops::reorder),
];

pub struct Ops {
    layer_norm: Prepared,
    matmul: Prepared,
    reorder: Prepared,
}

impl Ops {
    pub fn prepare() -> Result<Self> {
        // SAFETY: the table uses no handle.
        let context = unsafe { Context::with_table(idle_acl::table(true)) }?.sync_launches(false);
        Ok(Self {
            layer_norm: LayerNorm::<f16>::prepare(&context)?,
            matmul: Matmul::<f16>::prepare(&context)?,
            reorder: Reorder::prepare(&context)?,
        })
    }

    fn layer_norm(&self) -> Result<()> {
        let (x, mut y) = (tensor::<f16>(1, &[64, 4096])?, tensor(2, &[64, 4096])?);
        let (weight, bias) = (tensor(3, &[4096])?, tensor(4, &[4096])?);
        let (mut mean, mut rstd) = (tensor(5, &[64])?, tensor(6, &[64])?);
        let op = LayerNorm::new()
            .weight(&weight)
            .bias(&bias)
            .mean(&mut mean)
            .rstd(&mut rstd);
        op.run_into(&queue(&self.layer_norm), &x, &mut y)
    }

    fn matmul(&self, bias: &[usize]) -> Result<()> {
        let (x, weights) = (tensor::<f16>(1, &[64, 1024])?, tensor(2, &[4096, 1024])?);
        let (bias, mut out) = (tensor(3, bias)?, tensor(4, &[64, 4096])?);
        let op = Matmul::new().transpose_y(true).bias(&bias);
        op.run_into(&queue(&self.matmul), &x, &weights, &mut out)
    }

    fn reorder(&self) -> Result<()> {
        let (x, mut out) = (tensor::<f16>(1, &[64, 4096])?, tensor(2, &[128, 4096])?);
        let (indices, mut flag) = (tensor::<i32>(3, &[128])?, tensor(4, &[1])?);
        Reorder::on_device(&indices)
            .flag(&mut flag)
            .run_into(&queue(&self.reorder), &x, &mut out)
    }
}

/// Addresses 4 GiB apart, hidden from the optimiser as an engine's would be.
pub fn address(index: usize) -> *mut c_void {
    black_box(index << 32) as *mut c_void
}

/// Inlined, as if each caller had called `from_raw` itself.
#[inline(always)]
fn tensor<T: Element>(index: usize, shape: &[usize]) -> Result<TensorViewMut<'static, T>> {
    let shape = black_box(shape);
    // SAFETY: the table touches no memory.
    unsafe { TensorViewMut::from_raw(address(index), shape, shape[shape.len() - 1]) }
}

fn queue(prepared: &Prepared) -> Call<'_> {
    // SAFETY: the table runs nothing.
    unsafe { prepared.on(address(8), Workspace::new(address(9), 1 << 30)) }
}
