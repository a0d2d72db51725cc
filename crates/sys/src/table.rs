//! The function table, and the ways to fill it.

use crate::bindings::types::*;
use crate::calls::{AclCalls, OPTIONAL};
use crate::hccl::{Hccl, HcclCalls};
use crate::library::{self, EMULATOR_MARKER, c_functions};
use crate::search::library_candidates;
use libloading::os::unix::Library;
use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

/// The recommended library, then the older one with the same functions.
const LIBRARY_NAMES: &[&str] = &["libacl_rt.so", "libascendcl.so"];

/// The ACL function table. It dereferences to [`AclCalls`], and clones share one table.
///
/// A library that fills a table is never unloaded, since CANN leaves threads running in it.
#[derive(Clone)]
pub struct Acl {
    calls: Arc<dyn AclCalls>,
    origin: Arc<str>,
    is_emulator: bool,
    /// The built-in emulator's collectives.
    built_in_hccl: Option<Hccl>,
}

/// Why no function table could be filled.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// No library could be opened.
    #[error(
        "cannot load CANN's runtime library (libacl_rt.so); install CANN 8.5.0 or later and \
         source its set_env.sh. Tried:\n  {}",
        attempts.join("\n  ")
    )]
    #[non_exhaustive]
    NoLibrary {
        /// Each place that was tried, with the loader's reason.
        attempts: Vec<String>,
    },
    /// No HCCL library could be opened.
    #[error(
        "cannot load CANN's collective library (libhccl.so), which only work across cards needs; \
         install CANN 8.5.0 or later with HCCL and source its set_env.sh. Tried:\n  {}",
        attempts.join("\n  ")
    )]
    #[non_exhaustive]
    NoHccl {
        /// Each place that was tried, with the loader's reason.
        attempts: Vec<String>,
    },
    /// The process has not loaded an ACL library.
    #[error(
        "this process has not loaded an ACL library (libacl_rt.so or libascendcl.so); \
         borrowed handles must come from one"
    )]
    NotLoaded,
    /// The library lacks a function.
    #[error("{origin} has no function {symbol}; CANN 8.5.0 or later is needed")]
    #[non_exhaustive]
    NoSymbol {
        /// The missing function.
        symbol: &'static str,
        /// The library that was searched.
        origin: String,
    },
}

impl Acl {
    /// Takes the ACL library that the process has loaded, or else loads CANN's: from the folders
    /// that `set_env.sh` names, the loader's search path or the installer's default folders.
    ///
    /// # Errors
    ///
    /// No library opens, or the first that does lacks a function.
    pub fn find() -> Result<Self, LoadError> {
        match Self::already_loaded() {
            Err(LoadError::NotLoaded) => {}
            loaded => return loaded,
        }
        let mut attempts = Vec::new();
        for path in library_candidates(LIBRARY_NAMES) {
            // SAFETY: whoever installed a library under this name vouches that it is CANN's.
            match unsafe { Self::open(&path) } {
                Err(LoadError::NoLibrary { attempts: failed }) => attempts.extend(failed),
                opened => return opened,
            }
        }
        Err(LoadError::NoLibrary { attempts })
    }

    /// Takes the ACL library that the process has loaded, and never loads one. Handles that
    /// belong to a host program are valid only there.
    ///
    /// # Errors
    ///
    /// There is no such library, or it lacks a function.
    pub fn already_loaded() -> Result<Self, LoadError> {
        let (library, origin) =
            library::loaded("ACL", c"aclInit", LIBRARY_NAMES).ok_or(LoadError::NotLoaded)?;
        // SAFETY: the ACL names in a process are ACL's functions.
        unsafe { Self::from_library(library, &origin) }
    }

    /// Loads the library at `path`.
    ///
    /// # Errors
    ///
    /// It does not open, or it lacks a function.
    ///
    /// # Safety
    ///
    /// Loading runs the library's initialisers. Its `acl*` symbols must be ACL's functions.
    pub unsafe fn open(path: &Path) -> Result<Self, LoadError> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { library::open(path) }.map_err(|attempt| LoadError::NoLibrary {
            attempts: vec![attempt],
        })?;
        // SAFETY: as above.
        unsafe { Self::from_library(library, &path.to_string_lossy()) }
    }

    /// Fills the table from a caller's own: `lookup` gives each function's address by name, and
    /// `None` for any name that it does not know.
    ///
    /// # Errors
    ///
    /// `lookup` has no address for a function. It may lack `aclrtSetStreamFailureMode` and the
    /// `WithTimeout` waits, which only collectives need: they then return "not supported".
    ///
    /// # Safety
    ///
    /// Each address is a C function with the named one's signature, callable from any thread for
    /// as long as the table lives.
    pub unsafe fn from_symbols(
        origin: &str,
        mut lookup: impl FnMut(&CStr) -> Option<NonNull<c_void>>,
    ) -> Result<Self, LoadError> {
        // SAFETY: the caller's duty is the same.
        let functions = unsafe { CFunctions::resolve(origin, OPTIONAL, &mut lookup) }?;
        Ok(Self {
            calls: Arc::new(functions),
            origin: origin.into(),
            is_emulator: lookup(EMULATOR_MARKER).is_some(),
            built_in_hccl: None,
        })
    }

    /// Wraps the built-in emulator.
    #[doc(hidden)]
    pub fn from_emulator(calls: Arc<impl AclCalls + HcclCalls + 'static>) -> Self {
        Self {
            built_in_hccl: Some(Hccl::new(calls.clone(), "the emulator")),
            calls,
            origin: "the emulator".into(),
            is_emulator: true,
        }
    }

    /// The HCCL functions that go with these. It takes the library that the process has loaded, or
    /// else loads CANN's, from the places that [`find`](Self::find) searches.
    ///
    /// # Errors
    ///
    /// No library opens, or the first that does lacks a function.
    pub fn hccl(&self) -> Result<Hccl, LoadError> {
        let built_in = self.built_in_hccl.clone();
        built_in.map_or_else(|| Hccl::find(self), Ok)
    }

    /// Whether the functions are the emulator's, built in or as a shared library.
    pub fn is_emulator(&self) -> bool {
        self.is_emulator
    }

    /// Where the functions came from, for messages: a library's path or a description.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Takes the calling thread's unread error text, which ACL then forgets. Unread messages pile
    /// up, so call this after every failure.
    pub fn take_error_message(&self) -> Option<String> {
        // SAFETY: the call has no precondition.
        let text = NonNull::new(unsafe { self.aclGetRecentErrMsg() }.cast_mut())?;
        // SAFETY: the text ends in a NUL and lives until this thread's next call.
        let text = unsafe { CStr::from_ptr(text.as_ptr()) }.to_string_lossy();
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// # Safety
    ///
    /// The library's `acl*` symbols are ACL's functions.
    unsafe fn from_library(library: Library, origin: &str) -> Result<Self, LoadError> {
        let library = ManuallyDrop::new(library);
        // SAFETY: the caller vouches for the symbols, and the library stays loaded.
        unsafe { Self::from_symbols(origin, |name| library::symbol(&library, name)) }
    }
}

impl Deref for Acl {
    type Target = dyn AclCalls;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &*self.calls
    }
}

impl fmt::Debug for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Acl").field(&self.origin).finish()
    }
}

macro_rules! define_c_functions {
    ($($functions:tt)*) => { c_functions!(AclCalls; $($functions)*); };
}

crate::with_acl_functions!(define_c_functions);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_names_the_place_and_the_fix() {
        // SAFETY: there is no such file.
        let error = unsafe { Acl::open(Path::new("/no/such/libacl_rt.so")) }.unwrap_err();
        let message = error.to_string();
        assert!(message.contains("\n  /no/such/libacl_rt.so: "), "{message}");
        assert!(message.contains("set_env.sh"), "{message}");
    }

    #[test]
    fn a_missing_function_is_named_at_load() {
        let lookup = |name: &CStr| (name != c"aclmdlRIDestroy").then(NonNull::dangling);
        // SAFETY: no table results, so no address is called.
        let error = unsafe { Acl::from_symbols("old.so", lookup) }.unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with("old.so has no function aclmdlRIDestroy")
        );
    }

    #[test]
    fn a_table_without_the_optional_functions_loads_and_says_so_when_they_are_called() {
        let known = |name: &CStr| !OPTIONAL.contains(&name.to_str().unwrap());
        // SAFETY: none of these addresses is called.
        let acl = unsafe { Acl::from_symbols("old.so", |n| known(n).then(NonNull::dangling)) };
        // SAFETY: the function is absent, so nothing reads the handle.
        let status = unsafe {
            acl.unwrap()
                .aclrtSynchronizeStreamWithTimeout(std::ptr::null_mut(), 1)
        };
        assert_eq!(status, crate::ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    }

    #[test]
    fn a_process_without_acl_gets_none_loaded() {
        assert!(matches!(Acl::already_loaded(), Err(LoadError::NotLoaded)));
    }
}
