//! A constant's bytes, on their way to a device.

use std::ffi::c_void;

use ascend_aot_sys::{ACL_MEMCPY_HOST_TO_DEVICE, Acl};

use crate::driver::call;
use crate::error::Result;

/// The contents of an [`extend::Constant`](crate::extend::Constant), which are never empty.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub(crate) name: &'static str,
    pub(crate) bytes: &'static [u8],
}

impl Table {
    /// No other table has this key.
    #[inline]
    pub(crate) fn key(self) -> usize {
        self.bytes.as_ptr().addr()
    }

    /// Makes a blocking copy, which a thread that is capturing may not.
    ///
    /// # Safety
    ///
    /// `to` is enough idle memory, on the device of the thread's context.
    pub(crate) unsafe fn upload(self, acl: &Acl, to: *mut c_void) -> Result<()> {
        let (from, size) = (self.bytes.as_ptr().cast(), self.bytes.len());
        let kind = ACL_MEMCPY_HOST_TO_DEVICE;
        // SAFETY: the source is `self.bytes`, and the caller vouches for `to`.
        Ok(unsafe { call!(acl, aclrtMemcpy(to, size, from, size, kind)) }?)
    }
}
