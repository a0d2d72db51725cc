//! What a kernel takes, and what a launch gives it.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use ascend_aot_bundle::Argument;

use crate::element::{DType, Element};
use crate::error::{Error, Result};
use crate::memory::Block;
use crate::tensor::{Region, TensorRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Scalar,
    Input,
    Output,
}

/// One run-time parameter of a [`Kernel`](crate::Kernel). It is displayed as `X: *fp16`.
#[derive(Clone, Debug)]
pub struct Parameter {
    name: String,
    dtype: DType,
    role: Role,
}

impl Parameter {
    pub(super) fn new(argument: &Argument) -> Self {
        Self {
            name: argument.name.clone(),
            dtype: DType::holding(argument.scalar),
            role: match (argument.is_pointer(), argument.is_written()) {
                (false, _) => Role::Scalar,
                (true, false) => Role::Input,
                (true, true) => Role::Output,
            },
        }
    }

    /// The name in the Python function.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of the scalar, or of the elements pointed at.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Whether it is a tensor rather than a scalar.
    pub fn is_pointer(&self) -> bool {
        self.role != Role::Scalar
    }

    /// Whether the kernel may write through it.
    pub fn is_written(&self) -> bool {
        self.role == Role::Output
    }

    #[inline]
    pub(super) fn check(&self, arg: &Arg<'_>) -> Result<()> {
        let role_fits =
            self.role == arg.role || (self.role, arg.role) == (Role::Input, Role::Output);
        if role_fits && self.dtype == arg.dtype && arg.aligned {
            return Ok(());
        }
        Err(self.mismatch(arg))
    }

    #[cold]
    fn mismatch(&self, arg: &Arg<'_>) -> Error {
        let describe = |role, dtype| match role {
            Role::Scalar => format!("a scalar of type {dtype}"),
            Role::Output if self.is_written() => format!("a writable tensor of {dtype}"),
            Role::Input if self.is_written() => format!("a read-only tensor of {dtype}"),
            _ => format!("a tensor of {dtype}"),
        };
        if arg.aligned {
            Error::invalid(
                &self.name,
                describe(self.role, self.dtype),
                describe(arg.role, arg.dtype),
            )
        } else {
            let expected = format_args!("aligned to {} bytes", arg.dtype.size());
            Error::invalid(&self.name, expected, format_args!("at {:#x}", arg.bits))
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = if self.is_pointer() { "*" } else { "" };
        write!(f, "{}: {star}{}", self.name, self.dtype)
    }
}

/// Whose memory an argument points at.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Memory<'a> {
    /// A scalar, or a tensor without elements.
    None,
    Engine,
    Ours(&'a Arc<Block>),
}

impl<'a> Memory<'a> {
    #[inline]
    pub(crate) fn of(region: &'a Region) -> Self {
        match &region.block {
            Some(block) => Self::Ours(block),
            None if region.address == 0 => Self::None,
            None => Self::Engine,
        }
    }
}

/// One argument of [`Kernel::launch`](crate::Kernel::launch). A kernel receives only a tensor's
/// address, so sizes and strides are scalars of their own.
#[derive(Debug)]
pub struct Arg<'a> {
    bits: u64,
    memory: Memory<'a>,
    dtype: DType,
    role: Role,
    aligned: bool,
    wide: bool,
}

impl<'a> Arg<'a> {
    /// A tensor that the kernel only reads.
    #[inline]
    pub fn input<T: Element>(tensor: &'a TensorRef<T>) -> Self {
        Self {
            bits: tensor.region().address,
            memory: Memory::of(tensor.region()),
            dtype: T::DTYPE,
            role: Role::Input,
            aligned: true,
            wide: true,
        }
    }

    /// A tensor that the kernel may write as well as read.
    #[inline]
    pub fn output<T: Element>(tensor: &'a mut TensorRef<T>) -> Self {
        Self {
            role: Role::Output,
            ..Self::input(tensor)
        }
    }

    /// A number, which must have the parameter's own type.
    #[inline]
    pub fn scalar<T: Element>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self {
            bits: u64::from_le_bytes(bytes),
            memory: Memory::None,
            dtype: T::DTYPE,
            role: Role::Scalar,
            aligned: true,
            wide: size_of::<T>() == 8,
        }
    }

    /// An engine's device memory, which the kernel may read and write. It may be null if the
    /// kernel will not touch it. Only the [`engine`](crate::engine) layer accepts any other.
    ///
    /// # Safety
    ///
    /// The memory stays allocated until the work that is given it has finished.
    #[inline]
    pub unsafe fn raw(pointer: *mut c_void, dtype: DType) -> Self {
        let bytes = Self {
            bits: pointer as u64,
            memory: if pointer.is_null() {
                Memory::None
            } else {
                Memory::Engine
            },
            dtype: DType::U8,
            role: Role::Output,
            aligned: true,
            wide: true,
        };
        bytes.with_dtype(dtype)
    }

    /// Says what a tensor's bytes are, for a caller that learns the type only at run time and so
    /// holds a `Tensor<u8>`. A scalar is left as it is.
    #[inline]
    #[must_use]
    pub fn with_dtype(self, dtype: DType) -> Self {
        if self.role == Role::Scalar {
            return self;
        }
        Self {
            dtype,
            aligned: self.bits & (dtype.size() as u64 - 1) == 0,
            ..self
        }
    }

    #[inline]
    pub(crate) fn memory(&self) -> Memory<'a> {
        self.memory
    }

    /// The bits, and whether they take 8 bytes in the argument block rather than 4.
    #[inline]
    pub(crate) fn field(&self) -> (u64, bool) {
        (self.bits, self.wide)
    }
}
