//! Converting between C arguments and the runtime's types.

use std::ffi::c_void;
use std::{ptr, slice};

use ascend_aot_sys::{
    self as sys, aclmdlRICaptureMode, aclrtBinaryLoadOptions, aclrtMemcpyKind, aclrtStream,
};

use crate::runtime::{CaptureMode, Direction, Failure, Handle, Outcome, Source, Transfer};

pub fn address(pointer: *const c_void) -> u64 {
    pointer.expose_provenance() as u64
}

pub fn handle(pointer: *mut c_void) -> Handle {
    Handle(address(pointer))
}

pub fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}

pub fn require<T>(pointer: *const T) -> Outcome {
    if pointer.is_null() {
        return Err(Failure::new(
            sys::ACL_ERROR_INVALID_PARAM,
            "a required pointer is null",
        ));
    }
    Ok(())
}

/// Stores what `make` gives, which does not run if `out` is null.
///
/// # Safety
///
/// `out` is null or valid for a write.
pub unsafe fn store<T>(out: *mut T, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    require(out)?;
    let value = make()?;
    // SAFETY: the caller vouches for it.
    unsafe { out.write(value) };
    Ok(())
}

/// # Safety
///
/// As for [`store`].
pub unsafe fn store_handle(
    out: *mut *mut c_void,
    make: impl FnOnce() -> Outcome<Handle>,
) -> Outcome {
    // SAFETY: the caller vouches for it.
    unsafe { store(out, || Ok(pointer(make()?.0))) }
}

/// # Safety
///
/// `out` is null or valid for a write.
pub unsafe fn store_if_wanted<T>(out: *mut T, value: T) {
    if !out.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { out.write(value) };
    }
}

/// # Safety
///
/// `first` is null or valid for `count` elements, for as long as the result is used.
pub unsafe fn elements<'a, T>(first: *const T, count: usize) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    require(first)?;
    // SAFETY: the caller vouches for it.
    Ok(unsafe { slice::from_raw_parts(first, count) })
}

/// The magic among a binary's load options.
///
/// # Safety
///
/// `options` is null or valid, with its array.
pub unsafe fn magic(options: *const aclrtBinaryLoadOptions) -> Outcome<Option<u32>> {
    // SAFETY: the caller vouches for it.
    let Some(options) = (unsafe { options.as_ref() }) else {
        return Ok(None);
    };
    let mut magic = None;
    // SAFETY: as above.
    for option in unsafe { elements(options.options, options.numOpt) }? {
        match option.type_ {
            sys::ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD => {}
            // SAFETY: the type says which field is set.
            sys::ACL_RT_BINARY_LOAD_OPT_MAGIC => magic = Some(unsafe { option.value.magic }),
            other => return Err(Failure::unsupported(&format!("load option {other}"))),
        }
    }
    Ok(magic)
}

/// A copy or a memset, which blocks unless it has a stream.
pub fn transfer(
    to: *mut c_void,
    capacity: usize,
    source: Source,
    size: usize,
    stream: Option<aclrtStream>,
) -> Transfer {
    Transfer {
        to: address(to),
        capacity: capacity as u64,
        source,
        size: size as u64,
        stream: stream.map(handle),
    }
}

/// As with `memset`, only the low byte counts.
pub fn fill_with(value: i32) -> Source {
    Source::Value(value as u8)
}

pub fn copy_of(from: *const c_void, kind: aclrtMemcpyKind) -> Outcome<Source> {
    Ok(Source::Memory(address(from), direction(kind)?))
}

fn direction(kind: aclrtMemcpyKind) -> Outcome<Option<Direction>> {
    let (from_device, to_device) = match kind {
        sys::ACL_MEMCPY_HOST_TO_HOST => (false, false),
        sys::ACL_MEMCPY_HOST_TO_DEVICE => (false, true),
        sys::ACL_MEMCPY_DEVICE_TO_HOST => (true, false),
        sys::ACL_MEMCPY_DEVICE_TO_DEVICE => (true, true),
        sys::ACL_MEMCPY_DEFAULT => return Ok(None),
        other => return Err(Failure::unsupported(&format!("copy kind {other}"))),
    };
    Ok(Some(Direction {
        from_device,
        to_device,
    }))
}

pub fn capture_mode(code: aclmdlRICaptureMode) -> Outcome<CaptureMode> {
    let modes = [
        CaptureMode::Global,
        CaptureMode::ThreadLocal,
        CaptureMode::Relaxed,
    ];
    let mode = modes
        .into_iter()
        .find(|&mode| capture_mode_code(mode) == code);
    mode.ok_or_else(|| Failure::invalid(format!("{code} is not a capture mode")))
}

pub fn capture_mode_code(mode: CaptureMode) -> aclmdlRICaptureMode {
    match mode {
        CaptureMode::Global => sys::ACL_MODEL_RI_CAPTURE_MODE_GLOBAL,
        CaptureMode::ThreadLocal => sys::ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL,
        CaptureMode::Relaxed => sys::ACL_MODEL_RI_CAPTURE_MODE_RELAXED,
    }
}
