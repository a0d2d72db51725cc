//! A program that calls ACL, with the `unsafe` in one place.

use std::ffi::{CString, c_void};
use std::ptr;

use ascend_aot_bundle::{Image, MixMode, Variant};
use ascend_aot_emulator::{Emulator, EmulatorBuilder};
use ascend_aot_sys::*;

pub type Pointer = *mut c_void;

/// Calls an ACL function: `Ok(())`, or the status and the error text. With `OUT` for the last
/// or the first argument, `Ok` holds what the function stores there.
macro_rules! acl {
    ($host:expr, $name:ident(OUT $(, $rest:expr)*)) => {{
        let mut out = Default::default();
        acl!($host, $name(&mut out $(, $rest)*)).map(|()| out)
    }};
    ($host:expr, $name:ident($($rest:expr),*; OUT)) => {{
        let mut out = Default::default();
        acl!($host, $name($($rest,)* &mut out)).map(|()| out)
    }};
    ($host:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: tests pass host pointers that are valid or null, and the emulator checks handles
        // and device addresses.
        $host.outcome(unsafe { $host.acl.$name($($argument),*) })
    };
}

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub code: aclError,
    pub text: String,
}

pub type Outcome<T = ()> = Result<T, Refusal>;

pub struct Host {
    pub emulator: Emulator,
    pub acl: Acl,
}

/// A loaded variant.
pub struct Kernel {
    pub binary: Pointer,
    pub function: Pointer,
    image: Image,
}

#[derive(Clone, Copy)]
pub enum Value {
    Pointer(Pointer),
    Bits32(u32),
    Bits64(u64),
}

impl From<Pointer> for Value {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer)
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        Self::Bits32(value as u32)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Bits64(value as u64)
    }
}

pub fn program_of(variant: &Variant) -> String {
    String::from_utf8(variant.emulator_image().unwrap().code.unpack().unwrap()).unwrap()
}

pub fn magic_of(variant: &Variant) -> u32 {
    match variant.mix_mode {
        MixMode::Aiv => ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE,
        _ => ACL_RT_BINARY_MAGIC_ELF_AICORE,
    }
}

impl Host {
    /// An emulator that has not been called yet.
    pub fn new(builder: EmulatorBuilder) -> Self {
        let emulator = builder.build();
        Self {
            acl: emulator.acl(),
            emulator,
        }
    }

    /// An emulator that is initialised, with this thread on device 0.
    pub fn open(builder: EmulatorBuilder) -> Self {
        let host = Self::new(builder);
        acl!(host, aclInit(ptr::null())).unwrap();
        acl!(host, aclrtSetDevice(0)).unwrap();
        host
    }

    pub fn outcome(&self, code: aclError) -> Outcome {
        match code {
            ACL_SUCCESS => Ok(()),
            _ => Err(Refusal {
                code,
                text: self.acl.take_error_message().unwrap(),
            }),
        }
    }

    pub fn stream(&self) -> Pointer {
        acl!(self, aclrtCreateStream(OUT)).unwrap()
    }

    pub fn sync(&self, stream: Pointer) -> Outcome {
        acl!(self, aclrtSynchronizeStream(stream))
    }

    pub fn allocate(&self, bytes: usize) -> Pointer {
        acl!(self, aclrtMalloc(OUT, bytes, ACL_MEM_MALLOC_HUGE_FIRST)).unwrap()
    }

    pub fn write<T: bytemuck::Pod>(&self, to: Pointer, values: &[T]) -> Outcome {
        let (from, size) = (values.as_ptr().cast(), size_of_val(values));
        acl!(
            self,
            aclrtMemcpy(to, size, from, size, ACL_MEMCPY_HOST_TO_DEVICE)
        )
    }

    pub fn upload<T: bytemuck::Pod>(&self, values: &[T]) -> Pointer {
        let buffer = self.allocate(size_of_val(values));
        self.write(buffer, values).unwrap();
        buffer
    }

    pub fn load_image(&self, image: &[u8], magic: Option<u32>) -> Outcome<Pointer> {
        let mut option = aclrtBinaryLoadOption {
            type_: ACL_RT_BINARY_LOAD_OPT_MAGIC,
            value: aclrtBinaryLoadOptionValue {
                magic: magic.unwrap_or(0),
            },
        };
        let options = aclrtBinaryLoadOptions {
            options: &mut option,
            numOpt: magic.iter().count(),
        };
        acl!(self, aclrtBinaryLoadFromData(image.as_ptr().cast(), image.len(), &options; OUT))
    }

    /// Loads `image` in place of the variant's own.
    pub fn load_as(&self, variant: &Variant, image: &[u8], magic: u32) -> Kernel {
        let binary = self.load_image(image, Some(magic)).unwrap();
        let name = CString::new(variant.symbol.as_str()).unwrap();
        let function = acl!(self, aclrtBinaryGetFunction(binary, name.as_ptr(); OUT)).unwrap();
        Kernel {
            binary,
            function,
            image: variant.emulator_image().unwrap().clone(),
        }
    }

    /// The argument block of a launch. A workspace or locks are allocated if the kernel needs them.
    pub fn pack(&self, kernel: &Kernel, blocks: u32, values: &[Value]) -> Vec<u8> {
        let launch = &kernel.image.launch;
        let lock = match launch.lock_slots {
            0 => ptr::null_mut(),
            slots => self.upload(&vec![0i64; slots as usize]),
        };
        let workspace = match launch.workspace_bytes_per_block * u64::from(blocks) {
            0 => ptr::null_mut(),
            bytes => self.allocate(bytes as usize),
        };
        let sync_address = acl!(self, aclrtGetHardwareSyncAddr(OUT)).unwrap();
        let (hidden, grid) = (
            [sync_address, lock, workspace].map(Value::Pointer),
            [blocks, 1, 1].map(Value::Bits32),
        );

        let mut block = Vec::new();
        for value in hidden.iter().chain(values).chain(&grid) {
            let (bits, size) = match *value {
                Value::Pointer(pointer) => (pointer as u64, 8),
                Value::Bits32(bits) => (bits.into(), 4),
                Value::Bits64(bits) => (bits, 8),
            };
            block.resize(block.len().next_multiple_of(size), 0);
            block.extend(&bits.to_le_bytes()[..size]);
        }
        block.resize(block.len().next_multiple_of(8), 0);
        block
    }

    pub fn launch_packed(
        &self,
        kernel: &Kernel,
        blocks: u32,
        stream: Pointer,
        block: &[u8],
    ) -> Outcome {
        let (function, arguments, size) = (
            kernel.function,
            block.as_ptr().cast_mut().cast(),
            block.len(),
        );
        let (config, placeholders) = (ptr::null_mut(), ptr::null_mut());
        acl!(
            self,
            aclrtLaunchKernelWithHostArgs(
                function,
                blocks,
                stream,
                config,
                arguments,
                size,
                placeholders,
                0
            )
        )
    }

    pub fn launch(
        &self,
        kernel: &Kernel,
        blocks: u32,
        stream: Pointer,
        values: &[Value],
    ) -> Outcome {
        self.launch_packed(kernel, blocks, stream, &self.pack(kernel, blocks, values))
    }
}
