//! Plays a program that calls ACL itself, and owns its context, stream and memory.

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

use ascend_aot::engine::Context;
use ascend_aot::{Element, Result, TensorViewMut};
use ascend_aot_emulator::Emulator;
use ascend_aot_sys::*;

macro_rules! acl {
    ($acl:expr, $function:ident $arguments:tt) => {
        // SAFETY: the emulator checks handles and device addresses, and host pointers are valid.
        assert_eq!(unsafe { $acl.$function $arguments }, 0, "{:?}", $acl.take_error_message())
    };
}

pub struct Host {
    acl: Acl,
    device: i32,
    pub stream: aclrtStream,
    allocations: RefCell<Vec<*mut c_void>>,
}

pub struct Buffer<T> {
    pub pointer: *mut c_void,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub fn view(&self, shape: &[usize]) -> TensorViewMut<'_, T> {
        assert!(shape.iter().product::<usize>() <= self.len);
        // SAFETY: the host frees its memory only after its stream is idle.
        unsafe { TensorViewMut::from_raw(self.pointer, shape, shape[shape.len() - 1]) }.unwrap()
    }
}

/// The calling thread's context in `emulator`.
pub fn context(emulator: &Emulator) -> Result<Context> {
    // SAFETY: each test has one emulator, and all its handles come from there.
    unsafe { Context::with_table(emulator.acl()) }.map(|context| context.sync_launches(false))
}

impl Host {
    pub fn new(emulator: &Emulator, device: i32) -> Self {
        let (acl, mut stream) = (emulator.acl(), null_mut());
        // SAFETY: a null path means no configuration.
        assert!([0, ACL_ERROR_REPEAT_INITIALIZE].contains(&unsafe { acl.aclInit(null()) }));
        acl!(acl, aclrtSetDevice(device));
        acl!(acl, aclrtCreateStream(&mut stream));
        Self {
            acl,
            device,
            stream,
            allocations: RefCell::default(),
        }
    }

    pub fn upload<T: Element>(&self, data: &[T]) -> Buffer<T> {
        let mut pointer = null_mut();
        acl!(
            self.acl,
            aclrtMalloc(&mut pointer, size_of_val(data), ACL_MEM_MALLOC_HUGE_FIRST)
        );
        self.allocations.borrow_mut().push(pointer);
        let buffer = Buffer {
            pointer,
            len: data.len(),
            element: PhantomData,
        };
        self.write(data, &buffer);
        buffer
    }

    pub fn write<T: Element>(&self, data: &[T], to: &Buffer<T>) {
        let (from, size) = (data.as_ptr().cast(), size_of_val(data));
        acl!(
            self.acl,
            aclrtMemcpy(to.pointer, size, from, size, ACL_MEMCPY_HOST_TO_DEVICE)
        );
    }

    pub fn download<T: Element>(&self, from: &Buffer<T>) -> Vec<T> {
        let mut data = vec![bytemuck::Zeroable::zeroed(); from.len];
        let (size, to) = (size_of::<T>() * from.len, data.as_mut_ptr());
        acl!(self.acl, aclrtSynchronizeStream(self.stream));
        acl!(
            self.acl,
            aclrtMemcpy(to as _, size, from.pointer, size, ACL_MEMCPY_DEVICE_TO_HOST)
        );
        data
    }

    /// Captures `record` in global mode, the strictest, then gives `test` a way to replay it.
    pub fn with_graph(&self, record: impl FnOnce(), test: impl FnOnce(&dyn Fn())) {
        let mut graph = null_mut();
        acl!(
            self.acl,
            aclmdlRICaptureBegin(self.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL)
        );
        record();
        acl!(self.acl, aclmdlRICaptureEnd(self.stream, &mut graph));
        test(&|| acl!(self.acl, aclmdlRIExecuteAsync(graph, self.stream)));
        acl!(self.acl, aclrtSynchronizeStream(self.stream));
        acl!(self.acl, aclmdlRIDestroy(graph));
    }

    /// Makes this host's device the calling thread's again.
    pub fn make_current(&self) {
        acl!(self.acl, aclrtSetDevice(self.device));
        acl!(self.acl, aclrtResetDevice(self.device));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        self.make_current();
        acl!(self.acl, aclrtSynchronizeStream(self.stream));
        for pointer in self.allocations.take() {
            acl!(self.acl, aclrtFree(pointer));
        }
        acl!(self.acl, aclrtDestroyStream(self.stream));
        acl!(self.acl, aclrtResetDevice(self.device));
        acl!(self.acl, aclFinalizeReference(&mut 0));
    }
}
