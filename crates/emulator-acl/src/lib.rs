//! The emulator as a shared library that exports the ACL and HCCL functions.
//!
//! Copy it to `libacl_rt.so`, and a program that was written for CANN runs on the emulator. Never
//! link it into a process that uses a card: its names would displace CANN's.

mod settings;

use std::ffi::{CString, c_char, c_void};
use std::sync::LazyLock;

use ascend_aot_sys::*;

/// The process's one emulator, or what is wrong with its settings.
static ACL: LazyLock<Result<Acl, CString>> = LazyLock::new(|| {
    let emulator = settings::from_variables(|name| std::env::var_os(name));
    emulator
        .map(|emulator| emulator.acl())
        .map_err(|text| CString::new(text).unwrap_or_default())
});

/// What a function returns when the settings are wrong.
trait Refusal {
    fn refusal(function: &str, reason: &'static CString) -> Self;
}

impl Refusal for aclError {
    fn refusal(_function: &str, _reason: &'static CString) -> Self {
        ACL_ERROR_INVALID_PARAM
    }
}

impl Refusal for *const c_char {
    fn refusal(function: &str, reason: &'static CString) -> Self {
        match function {
            "aclGetRecentErrMsg" => reason.as_ptr(),
            _ => std::ptr::null(),
        }
    }
}

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            match &*ACL {
                // SAFETY: the caller meets the C function's contract.
                Ok(acl) => unsafe { acl.$name($($argument),*) },
                Err(reason) => Refusal::refusal(stringify!($name), reason),
            }
        }
    )*};
}

with_acl_functions!(export);

static HCCL: LazyLock<Option<Hccl>> = LazyLock::new(|| ACL.as_ref().ok()?.hccl().ok());

impl Refusal for HcclResult {
    fn refusal(_function: &str, _reason: &'static CString) -> Self {
        HCCL_E_PARA
    }
}

macro_rules! export_hccl {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            static NO_REASON: LazyLock<CString> = LazyLock::new(CString::default);
            match &*HCCL {
                // SAFETY: the caller meets the C function's contract.
                Some(hccl) => unsafe { hccl.$name($($argument),*) },
                None => Refusal::refusal(stringify!($name), &NO_REASON),
            }
        }
    )*};
}

with_hccl_functions!(export_hccl);

/// Lets `Acl::is_emulator` recognise this library.
#[unsafe(no_mangle)]
extern "C" fn aclIsAscendAotEmulator() {}
