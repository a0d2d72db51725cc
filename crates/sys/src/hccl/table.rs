//! The second function table, which is filled only when a program spans cards.

use super::calls::HcclCalls;
use crate::bindings::{hccl_types::*, types::aclrtStream};
use crate::library::{self, EMULATOR_MARKER, c_functions};
use crate::search::library_candidates;
use crate::table::{Acl, LoadError};
use libloading::os::unix::Library;
use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Arc;

/// It links `libhcomm.so`, which has the communicators, so one handle finds every function.
const LIBRARY_NAMES: &[&str] = &["libhccl.so"];

/// The HCCL function table, from [`Acl::hccl`]. It dereferences to [`HcclCalls`], and clones share
/// one table. Its library is never unloaded.
#[derive(Clone)]
pub struct Hccl {
    calls: Arc<dyn HcclCalls>,
    origin: Arc<str>,
}

impl Hccl {
    pub(crate) fn new(calls: Arc<dyn HcclCalls>, origin: &str) -> Self {
        let origin = origin.into();
        Self { calls, origin }
    }

    pub(crate) fn find(acl: &Acl) -> Result<Self, LoadError> {
        let loaded = library::loaded("HCCL", c"HcclAllReduce", LIBRARY_NAMES);
        let (library, origin) =
            loaded.map_or_else(|| open_first(library_candidates(LIBRARY_NAMES)), Ok)?;
        let mut library = ManuallyDrop::new(library);
        // A second copy of the emulator's library is a second emulator, without `acl`'s devices.
        if acl.is_emulator() && library::symbol(&library, EMULATOR_MARKER).is_some() {
            // SAFETY: it is loaded already.
            if let Ok(same) = unsafe { library::open(Path::new(acl.origin())) } {
                *library = same;
            }
        }
        let lookup = &mut |name: &CStr| library::symbol(&library, name);
        // SAFETY: the HCCL names in CANN's library are HCCL's functions, and it stays loaded.
        let functions = unsafe { CFunctions::resolve(&origin, &[], lookup) }?;
        Ok(Self::new(Arc::new(functions), &origin))
    }

    /// Where the functions came from, for messages: a library's path or a description.
    pub fn origin(&self) -> &str {
        &self.origin
    }
}

fn open_first(candidates: Vec<PathBuf>) -> Result<(Library, String), LoadError> {
    let mut attempts = Vec::new();
    for path in candidates {
        // SAFETY: whoever installed a library under this name vouches that it is CANN's.
        match unsafe { library::open(&path) } {
            Ok(library) => return Ok((library, path.to_string_lossy().into_owned())),
            Err(attempt) => attempts.push(attempt),
        }
    }
    Err(LoadError::NoHccl { attempts })
}

impl Deref for Hccl {
    type Target = dyn HcclCalls;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &*self.calls
    }
}

impl fmt::Debug for Hccl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hccl").field(&self.origin).finish()
    }
}

macro_rules! define_c_functions {
    ($($functions:tt)*) => { c_functions!(HcclCalls; $($functions)*); };
}

crate::with_hccl_functions!(define_c_functions);

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_library_names_the_place_and_the_fix() {
        let error = super::open_first(vec!["/no/such/libhccl.so".into()]).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("\n  /no/such/libhccl.so: "), "{message}");
        assert!(message.contains("set_env.sh"), "{message}");
    }
}
