//! The bytes by which ranks find each other.

use std::fmt;

use ascend_aot_sys::HcclRootInfo;

use crate::driver::check_hccl;
use crate::{Device, Error, Result};

/// The address at which a group's ranks meet. One rank makes it, and you carry its bytes to the
/// others, by a file, a socket or your launcher. It serves one group, once.
#[derive(Clone, PartialEq, Eq)]
pub struct RootInfo(Box<[u8; Self::BYTES]>);

impl RootInfo {
    /// Its size.
    pub const BYTES: usize = size_of::<HcclRootInfo>();

    /// Starts a group. On a card, HCCL then listens on a port of this host.
    ///
    /// # Errors
    ///
    /// If HCCL is not installed, or refuses.
    pub fn new(device: &Device) -> Result<Self> {
        let acl = device.session().bind()?;
        let mut bytes = Box::new([0; Self::BYTES]);
        let _alone = device.session().hccl_turn.lock();
        // SAFETY: a root info is so many bytes, aligned to 1.
        let status = unsafe { acl.hccl()?.HcclGetRootInfo(bytes.as_mut_ptr().cast()) };
        check_hccl(acl, "HcclGetRootInfo", status)?;
        Ok(Self(bytes))
    }

    /// What to send to the other ranks.
    pub fn as_bytes(&self) -> &[u8] {
        &*self.0
    }

    /// What another rank sent. HCCL connects to the address in it, so take it from a rank you trust.
    ///
    /// # Errors
    ///
    /// If it is not [`BYTES`](Self::BYTES) long.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let whole = bytes.try_into().map_err(|_| {
            let expected = format_args!("the {} bytes of a root info", Self::BYTES);
            Error::invalid("bytes", expected, format_args!("{} bytes", bytes.len()))
        })?;
        Ok(Self(Box::new(whole)))
    }
}

impl fmt::Debug for RootInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RootInfo").finish_non_exhaustive()
    }
}
