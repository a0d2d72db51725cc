//! The `libkernel.so` that CANN's compiler leaves beside a binary, whose functions tell how to
//! launch it.

use std::path::Path;

use libloading::Library;
use serde::{Deserialize, Serialize};

use crate::back_end;

/// What the functions returned. A missing library or function stands for 0.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct HostAnswers {
    pub(super) task_type: i64,
    pub(super) workspace_bytes: i64,
    pub(super) lock_slots: i64,
    pub(super) lock_fill: i64,
}

pub(super) fn ask(library: &Path, symbol: &str) -> Result<HostAnswers, libloading::Error> {
    if !library.is_file() {
        return Ok(HostAnswers::default());
    }
    // SAFETY: the compiler that we have just run, and so already trust, made this library.
    let library = unsafe { Library::new(library) }?;
    let name = |suffix| format!("{symbol}{suffix}");
    // SAFETY: the compiler defines these functions with no parameters and these result types.
    unsafe {
        Ok(HostAnswers {
            task_type: call::<i8>(&library, &name(back_end::TASK_TYPE)).into(),
            workspace_bytes: call(&library, &name(back_end::WORKSPACE_BYTES)),
            lock_slots: call(&library, &name(back_end::LOCK_SLOTS)),
            lock_fill: call(&library, &name(back_end::LOCK_FILL)),
        })
    }
}

/// # Safety
///
/// If the library has the function, it must take nothing and return a `T`.
unsafe fn call<T: Default>(library: &Library, name: &str) -> T {
    // SAFETY: the caller vouches for the function's type.
    unsafe {
        library
            .get::<unsafe extern "C" fn() -> T>(name)
            .map_or_else(|_| T::default(), |function| function())
    }
}
