//! The user's name for the work that a thread enqueues.

use std::cell::RefCell;
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) type Text = Option<Arc<str>>;

thread_local! {
    static CURRENT: RefCell<Text> = const { RefCell::new(None) };
}

pub(crate) fn current() -> Text {
    CURRENT
        .try_with(|current| current.borrow().clone())
        .ok()
        .flatten()
}

/// While it lives, it names the launches and collectives that this thread enqueues or captures on
/// any emulator. A label made meanwhile is joined to it with a slash.
#[derive(Debug)]
#[must_use = "the label ends when this is dropped"]
pub struct Label {
    outer: Text,
    one_thread: PhantomData<*const ()>,
}

impl Label {
    /// Starts a label.
    pub fn new(name: impl Display) -> Self {
        let outer = current();
        let text = outer
            .as_ref()
            .map_or_else(|| name.to_string(), |outer| format!("{outer}/{name}"));
        let _ = CURRENT.try_with(|current| current.replace(Some(text.into())));
        Self {
            outer,
            one_thread: PhantomData,
        }
    }
}

impl Drop for Label {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| current.replace(self.outer.take()));
    }
}
