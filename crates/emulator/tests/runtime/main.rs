//! The runtime's rules and the checker, through the ACL function table.

#[macro_use]
mod host;

/// The values of a launch's arguments.
macro_rules! values {
    ($($value:expr),*) => { &[$($crate::host::Value::from($value)),*] };
}

mod attached;
mod binaries;
mod capture;
mod contexts;
mod damaged;
mod memory;
mod parallel;
mod races;
mod streams;
mod uninitialised;

use std::fmt::Debug;
use std::sync::LazyLock;

use ascend_aot_bundle::{Bundle, Variant};
use ascend_aot_emulator::Emulator;
use ascend_aot_sys::{ACL_MEMCPY_DEVICE_TO_HOST, aclError};
use host::{Host, Kernel, Outcome, Pointer, Value, magic_of, program_of};

const DEFAULT_STREAM: Pointer = std::ptr::null_mut();

fn variant(function: &str) -> &'static Variant {
    static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| {
        Bundle::from_bytes(&include_bytes!("kernels/kernels.bundle")[..]).unwrap()
    });
    &BUNDLE.kernel(function).unwrap().variants[0]
}

/// `planted.py:LINE`, for the line that ends in this comment.
fn line(comment: &str) -> String {
    let mut lines = include_str!("kernels/planted.py").lines();
    format!(
        "planted.py:{}",
        lines.position(|line| line.ends_with(comment)).unwrap() + 1
    )
}

fn plain() -> Host {
    Host::open(Emulator::builder())
}

fn checked() -> Host {
    Host::open(Emulator::builder().check(true))
}

#[track_caller]
fn code<T: Debug>(outcome: Outcome<T>) -> aclError {
    outcome.unwrap_err().code
}

#[track_caller]
fn assert_says<T: Debug>(outcome: Outcome<T>, parts: &[&str]) {
    let text = outcome.unwrap_err().text;
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "expected {parts:?} in: {text}"
    );
}

impl Host {
    fn load(&self, function: &str) -> Kernel {
        self.load_without(function, |_| false)
    }

    /// Loads a test kernel without some lines of its program.
    fn load_without(&self, function: &str, dropped: impl Fn(&str) -> bool) -> Kernel {
        let (variant, program) = (variant(function), program_of(variant(function)));
        let kept: Vec<_> = program.lines().filter(|line| !dropped(line)).collect();
        self.load_as(variant, kept.join("\n").as_bytes(), magic_of(variant))
    }

    /// Launches on the default stream and waits.
    fn run(&self, kernel: &Kernel, blocks: u32, values: &[Value]) -> Outcome {
        self.launch(kernel, blocks, DEFAULT_STREAM, values).unwrap();
        self.sync(DEFAULT_STREAM)
    }

    fn download<T: bytemuck::Pod>(&self, from: Pointer) -> T {
        let mut values = T::zeroed();
        let (to, size) = ((&raw mut values).cast(), size_of::<T>());
        acl!(
            self,
            aclrtMemcpy(to, size, from, size, ACL_MEMCPY_DEVICE_TO_HOST)
        )
        .unwrap();
        values
    }

    /// A stream with `counter += 1.0` queued on it, and that counter, which starts at 0.
    fn pending_increment(&self) -> (Pointer, Pointer) {
        let (stream, counter) = (self.stream(), self.upload(&[0f32]));
        self.increment(stream, counter);
        (stream, counter)
    }

    fn increment(&self, stream: Pointer, counter: Pointer) {
        self.launch(
            &self.load("add_one"),
            1,
            stream,
            values![counter, counter, 1],
        )
        .unwrap();
    }

    fn count(&self, counter: Pointer) -> f32 {
        self.download(counter)
    }

    fn recorded_event(&self, flags: u32, stream: Pointer) -> Pointer {
        let event = acl!(self, aclrtCreateEventExWithFlag(OUT, flags)).unwrap();
        acl!(self, aclrtRecordEvent(event, stream)).unwrap();
        event
    }
}

/// Runs `work` on a new thread, which has no context. Handles cross as they do in C.
fn on_another_thread(work: impl FnOnce()) {
    struct Anywhere<F>(F);
    // SAFETY: the closures hold only handles and references to what is `Sync`, and this thread
    // waits for the other.
    unsafe impl<F> Send for Anywhere<F> {}
    let work = Anywhere(work);
    std::thread::scope(|scope| {
        scope.spawn(|| ({ work }.0)());
    });
}
