//! Host memory that one thread owns, aligned for any vector instruction.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A buffer that grows on demand and never shrinks, so that steady use allocates nothing.
#[derive(Default)]
pub struct Buffer(Vec<CacheLine>);

impl Buffer {
    /// The first `len` values, aligned to 64 bytes. They hold whatever was last written there.
    pub fn slice<T: Pod>(&mut self, len: usize) -> &mut [T] {
        let lines = (len * size_of::<T>()).div_ceil(size_of::<CacheLine>());
        if self.0.len() < lines {
            self.0.resize(lines, CacheLine::zeroed());
        }
        &mut bytemuck::cast_slice_mut(&mut self.0[..lines])[..len]
    }
}
