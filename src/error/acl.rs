//! Failures that ACL reports.

use std::fmt;

use ascend_aot_sys::{self as sys, Status};

/// A failed ACL call, with its status and CANN's message.
#[derive(Clone, Debug, thiserror::Error)]
pub struct AclError {
    call: &'static str,
    status: Status,
    message: Option<String>,
}

impl AclError {
    pub(crate) fn new(call: &'static str, status: Status, message: Option<String>) -> Self {
        Self {
            call,
            status,
            message,
        }
    }

    /// The function, such as `aclrtMalloc`.
    pub fn call(&self) -> &'static str {
        self.call
    }

    /// What it returned, such as 207001.
    pub fn code(&self) -> i32 {
        self.status.0
    }

    /// The code's name in CANN's headers, such as `ACL_ERROR_RT_MEMORY_ALLOCATION`.
    pub fn code_name(&self) -> Option<&'static str> {
        self.status.name()
    }

    /// The runtime's own text. The emulator's names the Python line at fault.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// Whether the device had no room for an allocation.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(
            self.code(),
            sys::ACL_ERROR_RT_MEMORY_ALLOCATION | sys::ACL_ERROR_RT_DEVICE_OOM
        )
    }

    fn meaning(&self) -> Option<&'static str> {
        match self.code() {
            sys::ACL_ERROR_RT_CONTEXT_NULL => Some("this thread has no ACL context"),
            sys::ACL_ERROR_RT_STREAM_CONTEXT => Some("the stream is of another context"),
            sys::ACL_ERROR_RT_NO_DEVICE => {
                Some("no card is visible; check ASCEND_RT_VISIBLE_DEVICES and the driver")
            }
            _ => self.is_out_of_memory().then_some("memory is exhausted"),
        }
    }
}

impl fmt::Display for AclError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with {}", self.call, self.status)?;
        if let Some(meaning) = self.meaning() {
            write!(f, ", since {meaning}")?;
        }
        self.message().map_or(Ok(()), |text| write!(f, ": {text}"))
    }
}

/// A failed wait for a stream, and the kernels that it had been given since the last good one.
#[derive(Clone, Debug)]
pub struct Fault {
    kernels: Vec<String>,
    cause: AclError,
    /// The launch's number in a replayed graph, and that of the last.
    in_graph: Option<(usize, usize)>,
}

impl Fault {
    pub(crate) fn new(kernels: Vec<String>, cause: AclError) -> Box<Self> {
        Box::new(Self {
            kernels,
            cause,
            in_graph: None,
        })
    }

    pub(crate) fn in_graph(mut self: Box<Self>, launch: Option<(usize, usize)>) -> Box<Self> {
        self.in_graph = launch;
        self
    }

    /// Each kernel in flight, once, such as `softmax[T=fp16,BLOCK=1024]`.
    pub fn kernels(&self) -> &[String] {
        &self.kernels
    }

    /// The wait that reported the fault.
    pub fn cause(&self) -> &AclError {
        &self.cause
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        match self.kernels.as_slice() {
            [] => Ok(()),
            [kernel] => {
                write!(f, "\nThe kernel in flight was {kernel}")?;
                self.in_graph.map_or(Ok(()), |(number, last)| {
                    write!(f, ", launch {number} of {last} in a replayed graph")
                })
            }
            kernels => write!(
                f,
                "\nThe kernels in flight were {}; set ASCEND_AOT_SYNC_LAUNCHES=1 to find the one",
                kernels.join(", ")
            ),
        }
    }
}
