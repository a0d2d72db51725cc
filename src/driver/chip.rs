//! What we know of the device behind a context.

use std::env;
use std::ffi::CStr;

use ascend_aot_bundle::{Image, ImageKind, Variant};
use ascend_aot_sys::{self as sys, Acl, Soc};

use super::call::{Handle, call, create};
use crate::error::{AclError, Error, Result};

/// The numbers of a device's cores. A grid no larger than these runs in one wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Cores {
    /// The matrix cores: one runs each block of a kernel that has a `tl.dot`.
    pub cube: u32,
    /// The vector cores: one runs each block of any other kernel.
    pub vector: u32,
}

impl Cores {
    pub(crate) const fn new(cube: u32, vector: u32) -> Self {
        Self { cube, vector }
    }
}

/// A context, which this does not own, and the facts about its device that never change.
#[derive(Clone, Debug)]
pub(crate) struct Chip {
    pub(crate) acl: Acl,
    pub(crate) context: Handle,
    pub(crate) soc: Soc,
    pub(crate) cores: Cores,
    pub(crate) images: ImageKind,
    pub(crate) sync_address: u64,
}

impl Chip {
    /// Describes the calling thread's context, by queries alone.
    pub(crate) fn current(acl: Acl, images: ImageKind) -> Result<Self> {
        // This comes first, since without a context `aclrtGetDevice` may answer 0.
        let context = current_context(&acl)?;
        let mut device = 0;
        // SAFETY: `device` is valid for the write.
        unsafe { call!(&acl, aclrtGetDevice(&mut device)) }?;
        let soc = soc(&acl)?;
        let count = |attribute| -> Result<u32> {
            let mut count = 0;
            // SAFETY: `count` is valid for the write.
            unsafe {
                call!(
                    &acl,
                    aclrtGetDeviceInfo(device as u32, attribute, &mut count)
                )
            }?;
            let valid = u32::try_from(count).ok().filter(|&count| count > 0);
            valid.ok_or_else(|| {
                let what = format_args!("the runtime says that the device has {count} cores");
                Error::unsupported(what, "check the card with `npu-smi info`")
            })
        };
        let cores = Cores::new(
            count(sys::ACL_DEV_ATTR_AICORE_CORE_NUM)?,
            count(sys::ACL_DEV_ATTR_VECTOR_CORE_NUM)?,
        );
        // SAFETY: `create` gives a pointer that is valid for the write.
        let address = create(|out| unsafe { call!(&acl, aclrtGetHardwareSyncAddr(out)) })?;
        Ok(Self {
            acl,
            context,
            soc,
            cores,
            images,
            sync_address: address.0 as u64,
        })
    }

    /// The code of `variant` that this device runs.
    pub(crate) fn image<'a>(&self, variant: &'a Variant) -> Result<&'a Image> {
        if self.images == ImageKind::Emulator {
            return variant.emulator_image().ok_or_else(|| {
                Error::unsupported(
                    format_args!("{variant} has no program for the emulator"),
                    "compile the bundle again with `ascend-aot compile`",
                )
            });
        }
        let image = variant.npu_image(self.soc.name(), self.soc.family().name());
        image.ok_or_else(|| Error::NoBinary {
            kernel: variant.to_string(),
            soc: self.soc.name(),
        })
    }
}

/// The calling thread's context. Without one, CANN 9 fails and 8.5 gives a null handle.
pub(crate) fn current_context(acl: &Acl) -> Result<Handle> {
    // SAFETY: `create` gives a pointer that is valid for the write.
    match create(|out| unsafe { call!(acl, aclrtGetCurrentContext(out)) }) {
        Ok(context) if context.0.is_null() => Err(Error::NoContext),
        Err(error) if error.code() == sys::ACL_ERROR_RT_CONTEXT_NULL => Err(Error::NoContext),
        result => Ok(result?),
    }
}

fn soc(acl: &Acl) -> Result<Soc> {
    // SAFETY: the call has no precondition.
    let name = unsafe { acl.aclrtGetSocName() };
    if name.is_null() {
        return Err(AclError::take(acl, "aclrtGetSocName", sys::ACL_ERROR_INTERNAL_ERROR).into());
    }
    // SAFETY: the runtime keeps the name, which ends in a NUL.
    Ok(unsafe { CStr::from_ptr(name) }.to_string_lossy().parse()?)
}

/// Whether the user asks for a wait after every launch.
pub(crate) fn sync_launches_from_env() -> Result<bool> {
    switch_from_env("ASCEND_AOT_SYNC_LAUNCHES")
}

pub(crate) fn switch_from_env(name: &str) -> Result<bool> {
    match env::var_os(name)
        .unwrap_or_default()
        .to_string_lossy()
        .as_ref()
    {
        "" | "0" => Ok(false),
        "1" => Ok(true),
        other => Err(Error::invalid(name, "0 or 1", format_args!("{other:?}"))),
    }
}
