//! Opening a shared library, and turning its symbols into a table of functions.

use crate::bindings::{codes, hccl_types, hccl_types::HcclResult, types::aclError};
use crate::search::library_candidates;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};

/// Makes `dlopen` fail rather than load. libloading has no name for it.
const RTLD_NOLOAD: c_int = if cfg!(target_vendor = "apple") {
    0x10
} else {
    0x4
};

/// A symbol that only the emulator's shared library has.
pub(crate) const EMULATOR_MARKER: &CStr = c"aclIsAscendAotEmulator";

/// The library that the process has loaded under one of `names`, or in which its own calls of
/// `function` resolve, and where that is.
pub(crate) fn loaded(what: &str, function: &CStr, names: &[&str]) -> Option<(Library, String)> {
    let process = Library::this();
    if symbol(&process, function).is_some() {
        return Some((process, format!("the process's {what} library")));
    }
    library_candidates(names).into_iter().find_map(|path| {
        // SAFETY: nothing is loaded, so no initialiser runs.
        let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_NOLOAD) }.ok()?;
        Some((library, path.to_string_lossy().into_owned()))
    })
}

/// Fails with the path and the loader's reason.
///
/// # Safety
///
/// Loading runs the library's initialisers.
pub(crate) unsafe fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: the caller vouches for the library.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
        let place = format!("{}: ", path.display());
        let reason = error.source().unwrap_or(&error).to_string();
        format!("{place}{}", reason.strip_prefix(&place).unwrap_or(&reason))
    })
}

pub(crate) fn symbol(library: &Library, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: any symbol's address is a valid untyped pointer.
    let symbol = unsafe { library.get::<*mut c_void>(name.to_bytes_with_nul()) };
    NonNull::new(symbol.ok()?.into_raw())
}

/// What an optional function returns when the library lacks it.
pub(crate) trait Absent {
    const RESULT: Self;
}

impl Absent for aclError {
    const RESULT: Self = codes::ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
}

impl Absent for HcclResult {
    const RESULT: Self = hccl_types::HCCL_E_NOT_SUPPORT;
}

impl Absent for *const c_char {
    const RESULT: Self = ptr::null();
}

/// Defines `CFunctions`, which implements a trait by calling through pointers.
macro_rules! c_functions {
    ($calls:ident; $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct CFunctions {
            $($name: unsafe extern "C" fn($($type),*) -> $result,)*
        }

        impl CFunctions {
            /// Fails for the first function that is missing and not `optional`.
            ///
            /// # Safety
            ///
            /// As for [`Acl::from_symbols`](crate::Acl::from_symbols).
            unsafe fn resolve(
                origin: &str,
                optional: &[&str],
                lookup: &mut dyn FnMut(&CStr) -> Option<NonNull<c_void>>,
            ) -> Result<Self, LoadError> {
                Ok(Self {
                    $($name: {
                        type Function = unsafe extern "C" fn($($type),*) -> $result;
                        extern "C" fn absent($(_: $type),*) -> $result {
                            $crate::library::Absent::RESULT
                        }
                        let symbol = stringify!($name);
                        let name = concat!(stringify!($name), "\0").as_bytes();
                        match CStr::from_bytes_with_nul(name).ok().and_then(&mut *lookup) {
                            // SAFETY: the caller vouches for the signature.
                            Some(address) => unsafe {
                                std::mem::transmute::<NonNull<c_void>, Function>(address)
                            },
                            None if optional.contains(&symbol) => absent,
                            None => {
                                let origin = origin.to_owned();
                                return Err(LoadError::NoSymbol { symbol, origin });
                            }
                        }
                    },)*
                })
            }
        }

        impl $crate::calls::Sealed for CFunctions {}

        impl $calls for CFunctions {
            $(unsafe fn $name(&self, $($argument: $type),*) -> $result {
                // SAFETY: the caller meets the C function's contract.
                unsafe { (self.$name)($($argument),*) }
            })*
        }
    };
}
pub(crate) use c_functions;
