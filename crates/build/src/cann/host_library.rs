//! The `libkernel.so` that CANN's compiler leaves beside a binary, whose functions tell how to
//! launch it.

use std::path::Path;

use libloading::Library;
use serde::{Deserialize, Serialize};

use crate::back_end;

/// What the functions returned. A kernel with no workspace or lock has no function for it.
#[derive(Serialize, Deserialize)]
pub(super) struct HostAnswers {
    pub(super) task_type: i64,
    pub(super) workspace_bytes: i64,
    pub(super) lock_slots: i64,
    pub(super) lock_fill: i64,
}

/// Every release of the compiler writes the library and its task type whenever it succeeds.
#[derive(Debug, thiserror::Error)]
pub(super) enum Defect {
    #[error("has no libkernel.so beside it, so the compiler did not finish")]
    Missing,
    #[error("has a libkernel.so that does not load: {0:?}")]
    Unloadable(libloading::Error),
    #[error("has a libkernel.so that states no task type")]
    NoTaskType,
}

pub(super) fn ask(library: &Path, symbol: &str) -> Result<HostAnswers, Defect> {
    if !library.is_file() {
        return Err(Defect::Missing);
    }
    // SAFETY: the compiler that we have just run, and so already trust, made this library.
    let library = unsafe { Library::new(library) }.map_err(Defect::Unloadable)?;
    let name = |suffix| format!("{symbol}{suffix}");
    // SAFETY: the compiler defines these functions with no parameters and these result types.
    unsafe {
        Ok(HostAnswers {
            task_type: call::<i8>(&library, &name(back_end::TASK_TYPE))
                .ok_or(Defect::NoTaskType)?
                .into(),
            workspace_bytes: call(&library, &name(back_end::WORKSPACE_BYTES)).unwrap_or(0),
            lock_slots: call(&library, &name(back_end::LOCK_SLOTS)).unwrap_or(0),
            lock_fill: call(&library, &name(back_end::LOCK_FILL)).unwrap_or(0),
        })
    }
}

/// # Safety
///
/// If the library has the function, it must take nothing and return a `T`.
unsafe fn call<T>(library: &Library, name: &str) -> Option<T> {
    // SAFETY: the caller vouches for the function's type.
    unsafe {
        library
            .get::<unsafe extern "C" fn() -> T>(name)
            .ok()
            .map(|function| function())
    }
}
