//! A test double for CANN's library: C functions that succeed and do nothing.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use ascend_aot_sys::*;

macro_rules! idle_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        fn idle_function(name: &str) -> Option<*mut c_void> {
            $(if name == stringify!($name) {
                extern "C" fn idle($(_: $type),*) -> $result {
                    Default::default()
                }
                return Some(idle as *mut c_void);
            })*
            None
        }
    };
}

with_acl_functions!(idle_functions);

extern "C" fn soc_name() -> *const c_char {
    c"Ascend910B4".as_ptr()
}

extern "C" fn context(out: &mut usize) -> aclError {
    *out = 1;
    0
}

extern "C" fn cores(_: u32, attribute: aclrtDevAttr, out: &mut i64) -> aclError {
    *out = if attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM {
        40
    } else {
        20
    };
    0
}

/// With `takes_emulator_programs`, it accepts kernels from a build that has no NPU binaries.
pub fn table(takes_emulator_programs: bool) -> Acl {
    let lookup = |name: &CStr| {
        let address = match name.to_str().ok()? {
            "aclrtGetSocName" => soc_name as *mut c_void,
            "aclrtGetCurrentContext" => context as *mut c_void,
            "aclrtGetDeviceInfo" => cores as *mut c_void,
            // The one other name that is asked for is the emulator's marker.
            name => idle_function(name).or(takes_emulator_programs.then(std::ptr::dangling_mut))?,
        };
        NonNull::new(address)
    };
    // SAFETY: each function has the signature of the one that it stands for.
    unsafe { Acl::from_symbols("the idle table", lookup) }.unwrap()
}
