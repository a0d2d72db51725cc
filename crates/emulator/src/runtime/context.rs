//! Initialisation, devices and contexts.

use ascend_aot_sys::{self as sys, aclrtDevAttr};

use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::state::{Context, Locked, State};
use super::{Cann, Runtime};

impl Runtime {
    pub fn init(&self) -> Outcome {
        let mut state = self.state.lock();
        state.init_count += 1;
        if state.init_count > 1 {
            let message = "ACL was initialised before; this call still counts";
            return Err(Failure::new(sys::ACL_ERROR_REPEAT_INITIALIZE, message));
        }
        Ok(())
    }

    /// Undoes up to `count` initialisations, and returns how many remain.
    pub fn finalize(&self, count: u64) -> Outcome<u64> {
        let mut state = self.state.lock();
        if state.init_count == 0 {
            let message = "ACL is finalised already";
            return Err(Failure::misuse(sys::ACL_ERROR_REPEAT_FINALIZE, message));
        }
        state.init_count = state.init_count.saturating_sub(count);
        Ok(state.init_count)
    }

    pub fn device_info(&self, device: i64, attribute: aclrtDevAttr) -> Outcome<i64> {
        self.check_device(device)?;
        let soc = self.settings.soc;
        Ok(match attribute {
            sys::ACL_DEV_ATTR_AICORE_CORE_NUM | sys::ACL_DEV_ATTR_CUBE_CORE_NUM => {
                soc.cube_cores().into()
            }
            sys::ACL_DEV_ATTR_VECTOR_CORE_NUM => soc.vector_cores().into(),
            sys::ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE => self.settings.memory_bytes() as i64,
            sys::ACL_DEV_ATTR_L2_CACHE_SIZE => soc.l2_bytes() as i64,
            _ => {
                return Err(Failure::unsupported(&format!(
                    "device attribute {attribute}"
                )));
            }
        })
    }

    pub fn set_device(&self, device: i64) -> Outcome {
        let device = self.check_device(device)?;
        let mut state = self.state.lock();
        state.require_init()?;
        let context = default_context(&state, device).map(|(context, _)| context);
        let context = context.map_or_else(|| add_context(&mut state, device), Ok)?;
        *state.contexts.get_mut(context)?.set_count.get_or_insert(0) += 1;
        state.thread_mut().context = Some(context);
        Ok(())
    }

    pub fn reset_device(&self, device: i64) -> Outcome {
        let device = self.check_device(device)?;
        let mut state = self.state.lock();
        let (context, count) = default_context(&state, device).ok_or_else(|| {
            let message = format!("device {device} was reset more often than it was set");
            Failure::misuse(sys::ACL_ERROR_RT_CONTEXT_RELEASE_ERROR, message)
        })?;
        if count == 1 {
            return self.remove_context(&mut state, context);
        }
        state.contexts.get_mut(context)?.set_count = Some(count - 1);
        Ok(())
    }

    pub fn current_device(&self) -> Outcome<usize> {
        self.state.lock().device()
    }

    pub fn create_context(&self, device: i64) -> Outcome<Handle> {
        let device = self.check_device(device)?;
        let mut state = self.state.lock();
        state.require_init()?;
        let context = add_context(&mut state, device)?;
        state.thread_mut().context = Some(context);
        Ok(context)
    }

    pub fn destroy_context(&self, context: Handle) -> Outcome {
        let mut state = self.state.lock();
        if state.contexts.get(context)?.set_count.is_some() {
            let message = "a device's default context is released by aclrtResetDevice";
            return Err(Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message));
        }
        self.remove_context(&mut state, context)
    }

    pub fn set_context(&self, context: Handle) -> Outcome {
        let mut state = self.state.lock();
        if context != Handle::NULL && state.contexts.find(context).is_none() {
            let message = format!("{context} is not a live context of this emulator");
            return Err(Failure::new(sys::ACL_ERROR_RT_CONTEXT_NULL, message));
        }
        state.contexts.get(context)?;
        state.thread_mut().context = Some(context);
        Ok(())
    }

    pub fn current_context(&self) -> Outcome<Handle> {
        let state = self.state.lock();
        if self.settings.cann == Cann::V8_5 && state.bound_context().is_none() {
            return Ok(Handle::NULL);
        }
        Ok(state.context()?.0)
    }

    fn check_device(&self, device: i64) -> Outcome<usize> {
        let count = self.memories.len();
        usize::try_from(device)
            .ok()
            .filter(|&index| index < count)
            .ok_or_else(|| {
                let message = format!("there is no device {device}: the emulator has {count}");
                Failure::new(sys::ACL_ERROR_RT_INVALID_DEVICEID, message)
            })
    }

    /// Takes the context's streams with it, and the device's memory if it is the last one there.
    fn remove_context(&self, state: &mut Locked<'_>, handle: Handle) -> Outcome {
        // The context goes first: waiting unlocks, and no other thread may pick it up meanwhile.
        let device = state.contexts.remove(handle)?.device;
        let streams: Vec<_> = state.streams_of(handle).map(|(stream, _)| stream).collect();
        state.abandoned_streams += streams.len().saturating_sub(1);
        for stream in streams {
            self.remove_stream(state, stream)?;
        }
        if state
            .contexts
            .values()
            .all(|context| context.device != device)
        {
            self.abandon_allocations(state, device)?;
        }
        Ok(())
    }
}

/// The context that `aclrtSetDevice` shares out, with its count.
fn default_context(state: &State, device: usize) -> Option<(Handle, u64)> {
    let mut on_device = state
        .contexts
        .iter()
        .filter(|(_, context)| context.device == device);
    on_device.find_map(|(handle, context)| Some((handle, context.set_count?)))
}

fn add_context(state: &mut State, device: usize) -> Outcome<Handle> {
    let context = Context {
        device,
        default_stream: Handle::NULL,
        set_count: None,
    };
    let context = state.contexts.add(context);
    state.contexts.get_mut(context)?.default_stream = state.add_stream(context);
    Ok(context)
}
