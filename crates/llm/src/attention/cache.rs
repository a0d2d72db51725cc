//! The shape of a paged cache.

use ascend_aot::extend::{axes, check_contiguous, check_shape, length, misshapen};
use ascend_aot::{Result, TensorRef};

/// The axes that the caches of keys and of values share.
#[derive(Clone, Copy)]
pub(super) struct CacheShape {
    pub(super) pages: usize,
    pub(super) page: usize,
    pub(super) kv_heads: usize,
}

impl CacheShape {
    /// Checks two caches for heads of `size` elements.
    #[inline]
    pub(super) fn of<T>(keys: &TensorRef<T>, values: &TensorRef<T>, size: usize) -> Result<Self> {
        let [pages, page, kv_heads, stored_size] = axes("k_cache", keys)?;
        if stored_size != size || page == 0 || kv_heads == 0 {
            let expected =
                format_args!("[pages, page, Hkv, {size}], with a row and a head at least");
            return Err(misshapen("k_cache", expected, keys));
        }
        check_shape("v_cache", values, keys.shape())?;
        check_contiguous("k_cache", keys)?;
        check_contiguous("v_cache", values)?;
        length("the cache's rows", pages * page)?;
        length("a cache row's elements", kv_heads.saturating_mul(size))?;
        Ok(Self {
            pages,
            page,
            kv_heads,
        })
    }
}
