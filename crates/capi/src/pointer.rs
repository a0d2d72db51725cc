//! Reading and writing through the caller's host pointers.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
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
/// `pointer` is null, or valid and ours alone.
pub(crate) unsafe fn borrow_mut<'a, T>(name: &str, pointer: *mut T) -> Result<&'a mut T> {
    check(name, pointer)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { &mut *pointer })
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

/// An argument struct that starts with its own size, and gains fields only at its end. Zero in such
/// a field always means "as before the field existed".
///
/// # Safety
///
/// The struct is `repr(C)`, starts with a `usize`, and is valid with any bytes.
pub(crate) unsafe trait Growable: Copy {
    /// Its size in each release that changed it, on a 64-bit host.
    const RELEASED_SIZES: &[usize];
}

/// Reads an argument struct that may come from an earlier or a later header.
///
/// # Safety
///
/// `args` is null, or points at as many bytes as its first field says.
#[inline]
pub(crate) unsafe fn growable<T: Growable>(args: *const T) -> Result<T> {
    check("args", args)?;
    // SAFETY: every release of the struct starts with its size.
    let size = unsafe { args.cast::<usize>().read() };
    if size == size_of::<T>() {
        // SAFETY: the caller's struct is a whole `T`.
        return Ok(unsafe { args.read() });
    }
    if !T::RELEASED_SIZES.contains(&size) && !(size_of::<T>()..=MAX_STRUCT_SIZE).contains(&size) {
        let expected = format_args!("the struct's sizeof, {}", size_of::<T>());
        return Err(Failure::invalid("args.struct_size", expected, size));
    }
    // SAFETY: the caller's struct has `size` bytes.
    let bytes = unsafe { slice::from_raw_parts(args.cast::<u8>(), size) };
    let (known, newer) = bytes.split_at(size.min(size_of::<T>()));
    if newer.iter().any(|&byte| byte != 0) {
        return Err(Failure::UnknownField);
    }
    let mut whole = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` is no longer than a `T`, which is valid with any bytes.
    unsafe {
        ptr::copy_nonoverlapping(known.as_ptr(), whole.as_mut_ptr().cast(), known.len());
        Ok(whole.assume_init())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown([usize; 4]);

    // SAFETY: it is an array of numbers, whose first is the size.
    unsafe impl Growable for Grown {
        const RELEASED_SIZES: &[usize] = &[16];
    }

    #[test]
    fn a_struct_of_a_released_size_gets_zeros_for_the_fields_that_it_lacks() {
        // SAFETY: no size is more than the array's.
        let read = |words: [usize; 4]| unsafe { growable(words.as_ptr().cast::<Grown>()) }.ok();
        assert_eq!(read([16, 7, 8, 9]), Some(Grown([16, 7, 0, 0])));
        assert_eq!(read([32, 7, 8, 9]), Some(Grown([32, 7, 8, 9])));
        assert_eq!(read([24, 7, 8, 9]), None);
    }
}
