//! Names for the parts of a model, for the emulator's reports.

use std::fmt::Display;

/// While it lives, it names the work that this thread enqueues or captures, in the emulator's
/// profile and in a report of a NaN. A label made meanwhile is joined to it with a slash. On a card
/// it has no effect.
///
/// ```
/// for layer in 0..2 {
///     let _layer = ascend_aot::Label::new(format_args!("layer {layer}"));
///     // The layer's ops.
/// }
/// ```
#[derive(Debug)]
#[must_use = "the label ends when this is dropped"]
pub struct Label {
    #[cfg(feature = "emulator")]
    _label: ascend_aot_emulator::Label,
    #[cfg(not(feature = "emulator"))]
    _one_thread: std::marker::PhantomData<*const ()>,
}

impl Label {
    /// Starts a label.
    #[cfg_attr(not(feature = "emulator"), expect(unused_variables))]
    pub fn new(name: impl Display) -> Self {
        Self {
            #[cfg(feature = "emulator")]
            _label: ascend_aot_emulator::Label::new(name),
            #[cfg(not(feature = "emulator"))]
            _one_thread: std::marker::PhantomData,
        }
    }
}
