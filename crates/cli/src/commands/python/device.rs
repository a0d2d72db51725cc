//! The emulated device, driven as an engine drives a card.

use std::ptr;

use anyhow::{Result, ensure};
use ascend_aot::engine::{Context, Prepared, Workspace};
use ascend_aot::{Arg, Kernel};
use ascend_aot_emulator::Emulator;
use ascend_aot_sys::{ACL_MEM_MALLOC_HUGE_FIRST, ACL_SUCCESS, Acl};
use parking_lot::{Mutex, MutexGuard};

use super::arena::OutOfMemory;

pub struct Device {
    pub emulator: Emulator,
    acl: Acl,
    /// Launches take turns, since a trial's profile covers whatever runs meanwhile.
    turn: Mutex<()>,
}

/// A kernel that is ready to launch.
pub struct Program {
    pub kernel: Kernel,
    prepared: Prepared,
}

impl Device {
    pub fn new(emulator: Emulator) -> Result<Self> {
        let acl = emulator.acl();
        // SAFETY: a null path means no configuration.
        let status = unsafe { acl.aclInit(ptr::null()) };
        ensure!(status == ACL_SUCCESS, "aclInit failed with {status}");
        Ok(Self {
            emulator,
            acl,
            turn: Mutex::default(),
        })
    }

    /// Makes the device's default context the calling thread's.
    pub fn enter(&self) -> Result<Context> {
        // SAFETY: it takes no pointer.
        let status = unsafe { self.acl.aclrtSetDevice(0) };
        ensure!(status == ACL_SUCCESS, "aclrtSetDevice failed with {status}");
        // SAFETY: every handle comes from this table.
        Ok(unsafe { Context::with_table(self.acl.clone()) }?.sync_launches(true))
    }

    /// No launch runs while the result is held.
    pub fn pause(&self) -> MutexGuard<'_, ()> {
        self.turn.lock()
    }

    /// Runs a kernel to its end. A trial stays out of the profile, and gives its estimated time.
    pub fn launch(
        &self,
        program: &Program,
        grid: [usize; 3],
        args: &[Arg<'_>],
        is_trial: bool,
    ) -> Result<Option<f64>> {
        let _turn = self.turn.lock();
        if !is_trial {
            return self.run(program, grid, args).map(|()| None);
        }
        let mut ran = Ok(());
        let profile = (self.emulator).profile_apart(|| ran = self.run(program, grid, args));
        ran.map(|()| Some(profile.estimate.estimated_us))
    }

    fn run(&self, program: &Program, grid: [usize; 3], args: &[Arg<'_>]) -> Result<()> {
        let Program { kernel, prepared } = program;
        let bytes = prepared.context().workspace_size(kernel, grid)?;
        let mut start = ptr::null_mut();
        if bytes > 0 {
            // SAFETY: the pointer is valid for the write.
            let status =
                unsafe { (self.acl).aclrtMalloc(&mut start, bytes, ACL_MEM_MALLOC_HUGE_FIRST) };
            ensure!(status == ACL_SUCCESS, OutOfMemory(bytes));
        }
        // SAFETY: a program stays on the thread that entered the context, and the launch is waited
        // for. The emulator stops a kernel that leaves its memory.
        let ran = unsafe {
            let queue = prepared.on(ptr::null_mut(), Workspace::new(start, bytes));
            kernel.launch(&queue, grid, args)
        };
        if bytes > 0 {
            // SAFETY: it was allocated above, and the launch has ended.
            unsafe { self.acl.aclrtFree(start) };
        }
        Ok(ran?)
    }
}

impl Program {
    pub fn load(context: &Context, kernel: Kernel) -> Result<Self> {
        Ok(Self {
            prepared: context.prepare([kernel.clone()])?,
            kernel,
        })
    }
}
