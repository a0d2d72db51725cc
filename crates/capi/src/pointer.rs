//! Reading and writing through the caller's host pointers.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::failure::{Failure, Result};

/// More than any argument struct will grow to, so an unset `struct_size` is not followed far.
const MAX_STRUCT_SIZE: usize = 4096;

#[inline]
fn check<T>(name: &str, pointer: *const T) -> Result<()> {
    if pointer.is_null() {
        return Err(Failure::invalid(name, "a pointer", "null"));
    }
    if !pointer.is_aligned() {
        let expected = format_args!("aligned to {} bytes", align_of::<T>());
        return Err(Failure::invalid(
            name,
            expected,
            format_args!("{pointer:p}"),
        ));
    }
    Ok(())
}

/// # Safety
///
/// `pointer` is null, or points at a `T` that does not change during `'a`.
#[inline]
pub(crate) unsafe fn borrow<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    check(name, pointer)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { &*pointer })
}

/// # Safety
///
/// `pointer` is null, or points at `count` values that do not change during `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(name, pointer)?;
    if count > isize::MAX as usize / size_of::<T>() {
        let found = format_args!("{count} elements long");
        return Err(Failure::invalid(name, "small enough to exist", found));
    }
    // SAFETY: it is not null, its size fits, and the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// # Safety
///
/// `pointer` is null, or a C string that does not change during `'a`.
pub(crate) unsafe fn string<'a>(name: &str, pointer: *const c_char) -> Result<&'a CStr> {
    check(name, pointer)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { CStr::from_ptr(pointer) })
}

/// Stores what `make` gives, or `fallback` if it fails, so that the caller never reads junk.
///
/// # Safety
///
/// `out` is null or may be written.
pub(crate) unsafe fn produce<T>(
    name: &str,
    out: *mut T,
    fallback: T,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    check(name, out)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    let store = |value| unsafe { out.write(value) };
    store(fallback);
    make().map(store)
}

/// [`produce`] for a handle, which is null after a failure.
///
/// # Safety
///
/// As for [`produce`].
pub(crate) unsafe fn produce_handle<T>(
    name: &str,
    out: *mut *mut T,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    // SAFETY: the caller's duty is the same.
    unsafe {
        produce(name, out, ptr::null_mut(), || {
            Ok(Box::into_raw(Box::new(make()?)))
        })
    }
}

/// Frees a handle once `release` has succeeded. After a failure it stays valid for another try.
///
/// # Safety
///
/// `handle` is null, or came from [`produce_handle`] and no other thread is using it.
pub(crate) unsafe fn destroy<T>(
    handle: *mut T,
    release: impl FnOnce(&mut T) -> ascend_aot::Result<()>,
) -> Result<()> {
    // SAFETY: the caller vouches that it is ours alone.
    if let Some(value) = unsafe { handle.as_mut() } {
        release(value)?;
        // SAFETY: it came from `Box::into_raw`.
        drop(unsafe { Box::from_raw(handle) });
    }
    Ok(())
}

/// Borrows an argument struct that may come from a later header. Fields past the end of `T` must be
/// zero, which always means "as before the field existed".
///
/// # Safety
///
/// `T` starts with a `usize`. `args` is null, or points at as many bytes as that `usize` says.
#[inline]
pub(crate) unsafe fn growable<'a, T>(args: *const T) -> Result<&'a T> {
    check("args", args)?;
    // SAFETY: every release of the struct starts with its size.
    let size = unsafe { args.cast::<usize>().read() };
    if !(size_of::<T>()..=MAX_STRUCT_SIZE).contains(&size) {
        let expected = format_args!("the struct's sizeof, {}", size_of::<T>());
        return Err(Failure::invalid("args.struct_size", expected, size));
    }
    // SAFETY: the caller's struct has `size` bytes, which include a whole `T`.
    let (known, newer) = unsafe {
        (
            &*args,
            slice::from_raw_parts(args.add(1).cast::<u8>(), size - size_of::<T>()),
        )
    };
    if newer.iter().any(|&byte| byte != 0) {
        return Err(Failure::UnknownField);
    }
    Ok(known)
}
