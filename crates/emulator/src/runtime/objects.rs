//! Handles, and the tables of objects behind them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use ascend_aot_sys as sys;

use super::failure::{Failure, Outcome};

/// What ACL's callers hold for an object. Handles are never reused, by any emulator in the process,
/// so a stale or foreign one is always caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub u64);

impl Handle {
    /// As a stream, this stands for the context's default one.
    pub const NULL: Self = Self(0);

    pub(super) fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0x1000);
        Self(NEXT.fetch_add(0x10, Ordering::Relaxed))
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Something that a handle stands for.
pub trait Object {
    /// Its name in messages.
    const KIND: &'static str;
}

/// The live objects of one kind.
pub struct Table<T>(BTreeMap<Handle, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Object> Table<T> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = Handle::fresh();
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&self, handle: Handle) -> Outcome<&T> {
        self.0.get(&handle).ok_or_else(|| Self::stale(handle))
    }

    pub fn get_mut(&mut self, handle: Handle) -> Outcome<&mut T> {
        self.0.get_mut(&handle).ok_or_else(|| Self::stale(handle))
    }

    pub fn remove(&mut self, handle: Handle) -> Outcome<T> {
        self.0.remove(&handle).ok_or_else(|| Self::stale(handle))
    }

    pub fn find(&self, handle: Handle) -> Option<&T> {
        self.0.get(&handle)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle, &T)> {
        self.0.iter().map(|(handle, object)| (*handle, object))
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.values()
    }

    fn stale(handle: Handle) -> Failure {
        let kind = T::KIND;
        if handle == Handle::NULL {
            return Failure::new(sys::ACL_ERROR_INVALID_PARAM, format!("the {kind} is null"));
        }
        let message = format!("{handle} is not a live {kind} of this emulator");
        Failure::misuse(sys::ACL_ERROR_RT_INVALID_HANDLE, message)
    }
}
