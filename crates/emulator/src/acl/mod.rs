//! ACL's entry points: C arguments in, status codes and error text out.

mod arguments;
mod functions;
mod hccl;
mod interception;

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::ptr;
use std::thread::{self, ThreadId};

use ascend_aot_sys::{self as sys, aclError};
use parking_lot::Mutex;

use crate::runtime::{Outcome, Runtime, Settings, catch_panic};
use interception::Interception;

/// Unread error text piles up to about this many bytes.
const UNREAD_LIMIT: usize = 64 << 10;

/// One emulator behind [`sys::AclCalls`].
pub struct EntryPoints {
    pub runtime: Runtime,
    pub interception: Mutex<Interception>,
    soc_name: CString,
    error_texts: Mutex<HashMap<ThreadId, ErrorText>>,
}

impl sys::Sealed for EntryPoints {}

#[derive(Default)]
struct ErrorText {
    unread: String,
    /// What the thread's last `aclGetRecentErrMsg` points to.
    lent: CString,
}

impl EntryPoints {
    pub fn new(settings: Settings) -> Self {
        Self {
            soc_name: c_string(settings.soc.name()),
            runtime: Runtime::new(settings),
            interception: Mutex::default(),
            error_texts: Mutex::default(),
        }
    }

    fn call(&self, name: &'static str, body: impl FnOnce(&Runtime) -> Outcome) -> aclError {
        let admitted = self.interception.lock().admit(name);
        let Err(failure) = admitted.and_then(|()| catch_panic(|| body(&self.runtime))) else {
            return sys::ACL_SUCCESS;
        };
        self.runtime.note(&failure);
        let mut texts = self.error_texts.lock();
        let unread = &mut texts.entry(thread::current().id()).or_default().unread;
        if unread.len() > UNREAD_LIMIT {
            unread.clear();
        }
        unread.extend([&failure.message, "\n"]);
        failure.code
    }

    fn lend_error_text(&self) -> *const c_char {
        let mut texts = self.error_texts.lock();
        match texts.get_mut(&thread::current().id()) {
            Some(text) if !text.unread.is_empty() => {
                text.lent = c_string(&text.unread);
                text.unread.clear();
                text.lent.as_ptr()
            }
            _ => ptr::null(),
        }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
