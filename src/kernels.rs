//! The built-in kernels' launchers, generated as a user's are.

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

impl crate::Bundle {
    /// The kernels behind the built-in ops.
    ///
    /// # Errors
    ///
    /// If the embedded bytes are damaged.
    pub fn builtin() -> crate::Result<&'static Self> {
        bundle()
    }
}
