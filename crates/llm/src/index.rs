//! The types of positions and slots.

use ascend_aot::Element;

/// A type in which engines hold positions and slots: `i32` or `i64`.
pub trait Index: Element + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for i32 {}
impl sealed::Sealed for i64 {}
impl Index for i32 {}
impl Index for i64 {}
