//! The safe layer's hold on a device.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use ascend_aot_bundle::ImageKind;
use ascend_aot_sys::{self as sys, Acl};
use parking_lot::Mutex;

use super::call::call;
use super::chip::Chip;
use crate::error::{AclError, Error, Result};

/// Keeps one thread's last release apart from another's first open.
static OPENING: Mutex<()> = Mutex::new(());

/// One count each on ACL's initialisation and on a device's default context. A host program that
/// uses ACL beside us has counts of its own, so closing never disturbs it.
#[derive(Debug)]
pub(crate) struct Session {
    chip: Chip,
    counts: Counts,
    /// HCCL takes only one thread at a time for a device.
    pub(crate) hccl_turn: parking_lot::Mutex<()>,
}

#[derive(Debug)]
struct Counts {
    acl: Acl,
    device: Option<i32>,
    failure: Arc<OnceLock<AclError>>,
}

impl Session {
    pub(crate) fn open(acl: Acl, index: u32, images: ImageKind) -> Result<Self> {
        let counts = Counts::take(acl.clone(), index)?;
        let chip = Chip::current(acl, images)?;
        Ok(Self {
            chip,
            counts,
            hccl_turn: parking_lot::Mutex::default(),
        })
    }

    pub(crate) fn index(&self) -> i32 {
        self.counts.device.unwrap_or_default()
    }

    /// Makes the device's context the calling thread's, and gives the table to call it with.
    pub(crate) fn bind(&self) -> Result<&Acl, AclError> {
        // SAFETY: our count keeps the context alive.
        unsafe { call!(&self.acl, aclrtSetCurrentContext(self.context.0)) }?;
        Ok(&self.acl)
    }

    /// Frees something from a `Drop`, which can only note a failure. Binding is tried twice, but
    /// `free` only once: a release that fails may still have taken effect.
    pub(crate) fn release(&self, free: impl FnOnce(&Acl) -> Result<(), AclError>) {
        if self.note(self.bind().map(drop)) || self.note(self.bind().map(drop)) {
            self.note(free(&self.acl));
        }
    }

    /// Keeps a `Drop`'s failure for whoever closes the device, and says whether it succeeded.
    pub(crate) fn note(&self, result: Result<(), AclError>) -> bool {
        self.counts.note(result)
    }

    /// The first failure that was noted. It outlives the session, whose own drop may fail too.
    pub(crate) fn noted_failure(&self) -> Arc<OnceLock<AclError>> {
        Arc::clone(&self.counts.failure)
    }
}

impl Deref for Session {
    type Target = Chip;

    fn deref(&self) -> &Chip {
        &self.chip
    }
}

impl Counts {
    fn take(acl: Acl, index: u32) -> Result<Self> {
        // Declared before the guard, so that on an error it is dropped after it.
        let mut counts;
        let _opening = OPENING.lock();
        // SAFETY: a null path means no configuration.
        match unsafe { acl.aclInit(std::ptr::null()) } {
            // A repeat still raises the count. The thread's error text is then not ours to take.
            sys::ACL_SUCCESS | sys::ACL_ERROR_REPEAT_INITIALIZE => {}
            status => return Err(AclError::take(&acl, "aclInit", status).into()),
        }
        counts = Self {
            acl,
            device: None,
            failure: Arc::default(),
        };
        let mut devices = 0;
        // SAFETY: `devices` is valid for the write.
        unsafe { call!(&counts.acl, aclrtGetDeviceCount(&mut devices)) }?;
        if index >= devices {
            let expected = format_args!("below {devices}, the number of cards");
            return Err(Error::invalid("index", expected, index));
        }
        // SAFETY: the call has no precondition.
        unsafe { call!(&counts.acl, aclrtSetDevice(index as i32)) }?;
        counts.device = Some(index as i32);
        Ok(counts)
    }

    fn note(&self, result: Result<(), AclError>) -> bool {
        result
            .map_err(|error| self.failure.get_or_init(|| error))
            .is_ok()
    }
}

impl Drop for Counts {
    fn drop(&mut self) {
        let _closing = OPENING.lock();
        if let Some(device) = self.device {
            // SAFETY: this gives back our own count, and all that we made under it is gone.
            self.note(unsafe { call!(&self.acl, aclrtResetDevice(device)) });
        }
        let mut remaining = 0;
        // SAFETY: as above, and `remaining` is valid for the write.
        self.note(unsafe { call!(&self.acl, aclFinalizeReference(&mut remaining)) });
    }
}
