//! A kernel that is loaded on a device, and its launch.

use std::ffi::CString;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::Arc;

use ascend_aot_bundle::{Launch, MixMode, Source, Variant, limits};
use ascend_aot_sys::{self as sys, Acl};

use super::call::{Handle, call, create};
use super::chip::Chip;
use crate::dump::{self, Subject};
use crate::error::{AclError, Error, Result};

/// The memory that a launch needs besides its arguments: the workspace, then the locks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchMemory {
    workspace_bytes: usize,
    lock_bytes: usize,
}

impl LaunchMemory {
    /// What `aclrtMalloc` guarantees, and what parts of an allocation must keep.
    pub(crate) const ALIGNMENT: usize = 64;

    /// A crafted bundle's sizes saturate, and so fail as any oversized request does.
    #[inline]
    pub(crate) fn of(launch: &Launch, blocks: u32) -> Self {
        let bytes = |size: u64, count: u64| {
            usize::try_from(size.saturating_mul(count))
                .map_or(usize::MAX / 4, |bytes| bytes.min(usize::MAX / 4))
        };
        Self {
            workspace_bytes: bytes(launch.workspace_bytes_per_block, blocks.into()),
            lock_bytes: bytes(launch.lock_slots, if blocks == 0 { 0 } else { 8 }),
        }
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        match self.lock_bytes {
            0 => self.workspace_bytes,
            locks => self.lock_offset() + locks,
        }
    }

    /// What a part of `bytes` takes. The runtime leaves 32 spare bytes after each allocation, and
    /// so must we.
    #[inline]
    pub(crate) fn padded(bytes: usize) -> usize {
        (bytes + 32).next_multiple_of(Self::ALIGNMENT)
    }

    #[inline]
    fn lock_offset(self) -> usize {
        match self.workspace_bytes {
            0 => 0,
            bytes => Self::padded(bytes),
        }
    }
}

/// A loaded binary. Its owner calls [`unload`](Self::unload), or else it is leaked.
#[derive(Debug)]
pub(crate) struct Module {
    name: String,
    binary: Handle,
    function: Handle,
    launch: Launch,
    dump: Option<Arc<Subject>>,
    /// The runtime keeps our pointer when it cannot copy the code, so only an unload frees this.
    code: mem::ManuallyDrop<Vec<u8>>,
}

impl Module {
    /// Loads `variant` under the chip's context, which must be current.
    pub(crate) fn load(chip: &Chip, variant: &Variant, sources: &[Source]) -> Result<Self> {
        let image = chip.image(variant)?;
        let symbol = CString::new(variant.symbol.as_str())
            .map_err(|_| Error::invalid("symbol", "a name", &variant.symbol))?;
        let code = image.code.unpack()?;
        let load = || load_binary(&chip.acl, &code, variant.mix_mode);
        let (binary, dump) = dump::watch(variant, sources, chip.images, load)?;
        let mut module = Self {
            name: variant.to_string(),
            binary: binary?,
            dump,
            function: Handle(ptr::null_mut()),
            launch: image.launch,
            code: mem::ManuallyDrop::new(code),
        };
        let (acl, binary) = (&chip.acl, module.binary.0);
        // SAFETY: the binary is loaded, and the name ends in a NUL.
        match create(|out| unsafe {
            call!(acl, aclrtBinaryGetFunction(binary, symbol.as_ptr(), out))
        }) {
            Ok(function) => module.function = function,
            Err(error) => {
                // SAFETY: nothing has been launched from it.
                let _ = unsafe { module.unload(acl) };
                return Err(error.into());
            }
        }
        Ok(module)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// What saves its launches, if they are dumped and this is a card.
    #[inline]
    pub(crate) fn dump(&self) -> Option<&Subject> {
        self.dump.as_deref()
    }

    #[inline]
    pub(crate) fn scratch(&self, blocks: u32) -> LaunchMemory {
        LaunchMemory::of(&self.launch, blocks)
    }

    /// Enqueues the kernel, after a reset of its locks if it has any. Each argument is its bits
    /// and whether it takes 8 bytes rather than 4.
    ///
    /// # Safety
    ///
    /// The chip's context is current, and `stream` is one of its streams. The grid has 1 to 65535
    /// blocks. The arguments fit the kernel, and `scratch` is the address of as many bytes as
    /// [`scratch`](Self::scratch) asks for. All of that memory outlives the work.
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        chip: &Chip,
        stream: Handle,
        grid: [u32; 3],
        scratch: u64,
        arguments: impl Iterator<Item = (u64, bool)>,
    ) -> Result<(), AclError> {
        let blocks = grid.iter().product();
        let needs = self.scratch(blocks);
        let workspace = if needs.workspace_bytes > 0 {
            scratch
        } else {
            0
        };
        let mut locks = 0;
        if needs.lock_bytes > 0 {
            locks = scratch + needs.lock_offset() as u64;
            let (to, bytes) = (locks as *mut _, needs.lock_bytes);
            // SAFETY: the locks lie within the caller's scratch memory.
            unsafe { call!(&chip.acl, aclrtMemsetAsync(to, bytes, 0, bytes, stream.0)) }?;
        }

        let mut words = Words([MaybeUninit::uninit(); WORDS]);
        let mut block = ArgumentBlock {
            words: &mut words,
            length: 0,
        };
        if self.launch.sync_address {
            block.push(chip.sync_address, true);
        }
        block.push(locks, true);
        block.push(workspace, true);
        for (bits, wide) in arguments.take(limits::ARGUMENTS) {
            block.push(bits, wide);
        }
        grid.into_iter()
            .for_each(|side| block.push(side.into(), false));
        // Some compilers expect a pointer for debug printing here, and the rest ignore it.
        block.push(0, true);

        let bytes = 4 * block.length;
        // SAFETY: the first `bytes` of `words` are written, and are copied before the call
        // returns. The rest is the caller's duty.
        unsafe {
            call!(
                &chip.acl,
                aclrtLaunchKernelWithHostArgs(
                    self.function.0,
                    blocks,
                    stream.0,
                    ptr::null_mut(),
                    words.0.as_mut_ptr().cast(),
                    bytes,
                    ptr::null_mut(),
                    0,
                )
            )
        }
    }

    /// # Safety
    ///
    /// The loading context is current, no queued work or graph uses the kernel, and the module is
    /// not used again.
    pub(crate) unsafe fn unload(&mut self, acl: &Acl) -> Result<(), AclError> {
        // SAFETY: the caller's duty.
        unsafe { call!(acl, aclrtBinaryUnLoad(self.binary.0)) }?;
        drop(mem::take(&mut *self.code));
        Ok(())
    }
}

fn load_binary(acl: &Acl, code: &[u8], mode: MixMode) -> Result<Handle, AclError> {
    // A wrong magic would silently queue the kernel to the wrong cores.
    let magic = match mode {
        MixMode::Aiv => sys::ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE,
        MixMode::Mix => sys::ACL_RT_BINARY_MAGIC_ELF_AICORE,
    };
    let mut options = [
        (sys::ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD, 0),
        (sys::ACL_RT_BINARY_LOAD_OPT_MAGIC, magic),
    ]
    .map(|(type_, value)| sys::aclrtBinaryLoadOption {
        type_,
        // Each member of the union starts at the first word.
        value: sys::aclrtBinaryLoadOptionValue {
            rsv: [value, 0, 0, 0],
        },
    });
    let options = sys::aclrtBinaryLoadOptions {
        options: options.as_mut_ptr(),
        numOpt: options.len(),
    };
    let (data, size) = (code.as_ptr().cast(), code.len());
    // SAFETY: the options outlive the call, and the module keeps the code until it is unloaded.
    create(|out| unsafe { call!(acl, aclrtBinaryLoadFromData(data, size, &options, out)) })
}

/// Room for the most arguments that a bundle allows, and for the hidden ones around them.
const WORDS: usize = 2 * (limits::ARGUMENTS + 6);

#[repr(align(8))]
struct Words([MaybeUninit<u32>; WORDS]);

/// Lays out fields as a C struct would, each aligned to its size.
struct ArgumentBlock<'a> {
    words: &'a mut Words,
    length: usize,
}

impl ArgumentBlock<'_> {
    /// Always writes 8 bytes, which spares a branch. The upper half of a narrow field is zero, and
    /// becomes either padding or the next field.
    #[inline]
    fn push(&mut self, bits: u64, wide: bool) {
        let extra = usize::from(wide);
        let start = (self.length + extra) & !extra;
        let words = [bits as u32, (bits >> 32) as u32].map(|word| MaybeUninit::new(word.to_le()));
        self.words.0[start..start + 2].copy_from_slice(&words);
        self.length = start + 1 + extra;
    }
}
