//! Users' own kernels, loaded from a bundle by name.

use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use ascend_aot::engine::{Context, Prepared, Workspace};
use ascend_aot::{Arg, Bundle, DType, Element, Kernel};
use smallvec::SmallVec;

use crate::context::ascend_aot_context;
use crate::failure::{Failure, Result};
use crate::pointer::{array, borrow, destroy, produce, produce_handle, string};
use crate::status::{ascend_aot_status, guard};
use crate::tensor::{ascend_aot_dtype, dtype_of, wrong_dtype};

/// A launch with more arguments than this puts them on the heap.
const INLINE_ARGUMENTS: usize = 64;

/// A file of compiled kernels, from `ascend-aot compile`. A bundle is code: open only one that you
/// would run.
pub struct ascend_aot_bundle(Bundle);

/// One variant of a bundle's kernel, prepared for one ACL context.
pub struct ascend_aot_kernel {
    kernel: Kernel,
    pub(crate) prepared: Prepared,
}

impl ascend_aot_kernel {
    /// # Safety
    ///
    /// Each pointer is null or valid.
    pub(crate) unsafe fn load(
        context: &Context,
        bundle: *const ascend_aot_bundle,
        function: *const c_char,
        select: *const c_char,
    ) -> Result<Self> {
        // SAFETY: the caller's duty is the same.
        let kernel = unsafe {
            let function = string("function", function)?.to_string_lossy();
            let select = if select.is_null() {
                c""
            } else {
                string("select", select)?
            };
            borrow("bundle", bundle)?
                .0
                .kernel(&function, &select.to_string_lossy())?
        };
        let prepared = context.prepare([kernel.clone()])?;
        Ok(Self { kernel, prepared })
    }
}

/// The blocks of a launch. Their product is at most 65535; if it is 0, nothing is launched.
/// So write ASCEND_AOT_GRID(3), never {3}, which C fills up with zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ascend_aot_grid {
    /// Along program_id(0).
    pub x: usize,
    /// Along program_id(1).
    pub y: usize,
    /// Along program_id(2).
    pub z: usize,
}

/// How an argument's `value` is meant.
pub type ascend_aot_arg_kind = u32;

/// `value` is a device address, and `dtype` the type of its elements.
pub const ASCEND_AOT_ARG_POINTER: ascend_aot_arg_kind = 1;
/// `value` points at a number of type `dtype` on the host, which is read during the call.
pub const ASCEND_AOT_ARG_SCALAR: ascend_aot_arg_kind = 2;

/// One argument of a kernel.
#[repr(C)]
pub struct ascend_aot_arg {
    /// A pointer or a scalar.
    pub kind: ascend_aot_arg_kind,
    /// It must match the kernel's signature.
    pub dtype: ascend_aot_dtype,
    /// See `kind`.
    pub value: *const c_void,
}

impl ascend_aot_arg {
    /// # Safety
    ///
    /// `value` is what `kind` and `dtype` say.
    unsafe fn read(&self, position: usize) -> Result<Arg<'static>> {
        let name = || format!("args[{position}]");
        let dtype =
            dtype_of(self.dtype).ok_or_else(|| wrong_dtype(&name(), "typed", self.dtype))?;
        // SAFETY: the caller's duty is the same.
        unsafe {
            match (self.kind, dtype) {
                (ASCEND_AOT_ARG_POINTER, _) => Ok(Arg::raw(self.value.cast_mut(), dtype)),
                (ASCEND_AOT_ARG_SCALAR, _) if self.value.is_null() => {
                    Err(Failure::invalid(name(), "a pointer to the scalar", "null"))
                }
                (ASCEND_AOT_ARG_SCALAR, DType::I32) => Ok(self.scalar::<i32>()),
                (ASCEND_AOT_ARG_SCALAR, DType::U32) => Ok(self.scalar::<u32>()),
                (ASCEND_AOT_ARG_SCALAR, DType::F32) => Ok(self.scalar::<f32>()),
                (ASCEND_AOT_ARG_SCALAR, DType::I64) => Ok(self.scalar::<i64>()),
                (ASCEND_AOT_ARG_SCALAR, DType::U64) => Ok(self.scalar::<u64>()),
                (ASCEND_AOT_ARG_SCALAR, DType::F64) => Ok(self.scalar::<f64>()),
                (ASCEND_AOT_ARG_SCALAR, _) => {
                    Err(Failure::invalid(name(), "a scalar of 4 or 8 bytes", dtype))
                }
                (kind, _) => {
                    let found = format_args!("of the unknown kind {kind}");
                    Err(Failure::invalid(name(), "a pointer or a scalar", found))
                }
            }
        }
    }

    /// # Safety
    ///
    /// `value` points at a `T`.
    unsafe fn scalar<T: Element>(&self) -> Arg<'static> {
        // SAFETY: the caller's duty is the same.
        Arg::scalar(unsafe { self.value.cast::<T>().read_unaligned() })
    }
}

/// Reads a bundle file. It needs no ACL context.
///
/// # Safety
///
/// `path` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_bundle_open(
    path: *const c_char,
    bundle: *mut *mut ascend_aot_bundle,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce_handle("bundle", bundle, || {
            let path = OsStr::from_bytes(string("path", path)?.to_bytes());
            Ok(ascend_aot_bundle(Bundle::open(path)?))
        })
    })
}

/// Reads a bundle from host memory, which it copies.
///
/// # Safety
///
/// `data` has `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_bundle_from_memory(
    data: *const c_void,
    size: usize,
    bundle: *mut *mut ascend_aot_bundle,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce_handle("bundle", bundle, || {
            Ok(ascend_aot_bundle(Bundle::from_bytes(array(
                "data",
                data.cast(),
                size,
            )?)?))
        })
    })
}

/// Frees a bundle. Kernels prepared from it stay usable.
///
/// # Safety
///
/// `bundle` is null, or a live handle that no other thread is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_bundle_destroy(bundle: *mut ascend_aot_bundle) {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe { destroy(bundle, |_| Ok(())) });
}

/// Loads the one variant of `function` that has the types and constants in `select`, such as
/// "T=fp16,BLOCK=1024". `select` may be null if there is only one. Call it outside any capture.
///
/// # Safety
///
/// `context` and `bundle` are live handles, and the texts are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_kernel_prepare(
    context: *const ascend_aot_context,
    bundle: *const ascend_aot_bundle,
    function: *const c_char,
    select: *const c_char,
    kernel: *mut *mut ascend_aot_kernel,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce_handle("kernel", kernel, || {
            ascend_aot_kernel::load(&borrow("context", context)?.0, bundle, function, select)
        })
    })
}

/// Gives the bytes of device workspace that a launch on this grid needs, locks included.
///
/// # Safety
///
/// `kernel` is a live handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_kernel_workspace_size(
    kernel: *const ascend_aot_kernel,
    grid: ascend_aot_grid,
    bytes: *mut usize,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        produce("bytes", bytes, 0, || {
            let ascend_aot_kernel { kernel, prepared } = borrow("kernel", kernel)?;
            Ok(prepared
                .context()
                .workspace_size(kernel, [grid.x, grid.y, grid.z])?)
        })
    })
}

/// Enqueues the kernel on `stream`, an aclrtStream. `args` follows the Python function's order,
/// without its constants, and is checked against the signature.
///
/// # Safety
///
/// `kernel` is a live handle, and `args` has `count` elements. With this grid and these scalars the
/// kernel stays within its tensors, has no race and ends. The tensors and the workspace stay
/// allocated until the work has finished, and no other stream uses the workspace meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_kernel_enqueue(
    kernel: *const ascend_aot_kernel,
    grid: ascend_aot_grid,
    args: *const ascend_aot_arg,
    count: usize,
    workspace: *mut c_void,
    workspace_bytes: usize,
    stream: *mut c_void,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe {
        let ascend_aot_kernel { kernel, prepared } = borrow("kernel", kernel)?;
        let mut values = SmallVec::<[Arg<'_>; INLINE_ARGUMENTS]>::new();
        for (position, arg) in array("args", args, count)?.iter().enumerate() {
            values.push(arg.read(position)?);
        }
        let call = prepared.on(stream, Workspace::new(workspace, workspace_bytes));
        Ok(kernel.launch(&call, [grid.x, grid.y, grid.z], &values)?)
    })
}

/// Unloads a kernel, as ascend_aot_op_destroy does an op.
///
/// # Safety
///
/// As for ascend_aot_op_destroy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ascend_aot_kernel_destroy(
    kernel: *mut ascend_aot_kernel,
) -> ascend_aot_status {
    // SAFETY: the caller's duty is the same.
    guard(|| unsafe { destroy(kernel, |kernel| kernel.prepared.release()) })
}
