//! Launches a kernel through ACL, so that the checker and the profiler are fuzzed with the machine.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use ascend_aot_emulator::Emulator;
use ascend_aot_emulator::machine::{Core, Element, Kernel, Purpose, Type};
use ascend_aot_sys as sys;

const BUFFER_BYTES: usize = 64 << 10;
const WORKSPACE_BYTES: usize = 1 << 20;
pub const MOST_PARAMETERS: usize = 32;
const STEP_BUDGET: u64 = 4000;
const INTEGERS: [i64; 16] = [
    33,
    1,
    2,
    3,
    8,
    16,
    17,
    64,
    100,
    128,
    0,
    -1,
    1000,
    65536,
    1 << 31,
    1 << 62,
];

/// Runs `kernel`, which `text` holds. Each byte of `choices` picks the value of one parameter.
pub fn launch(text: &str, kernel: &Kernel, choices: &[u8], observed: bool) {
    let Ok(name) = CString::new(kernel.name()) else {
        return;
    };
    if kernel.parameters().len() > MOST_PARAMETERS {
        return;
    }
    let emulator = Emulator::builder()
        .budget(STEP_BUDGET)
        .check(observed)
        .profile(observed)
        .build();
    let acl = emulator.acl();
    let magic = match kernel.cores() {
        [Core::Vector0] => sys::ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE,
        _ => sys::ACL_RT_BINARY_MAGIC_ELF_AICORE,
    };
    let value = sys::aclrtBinaryLoadOptionValue {
        rsv: [magic, 0, 0, 0],
    };
    let mut option = sys::aclrtBinaryLoadOption {
        type_: sys::ACL_RT_BINARY_LOAD_OPT_MAGIC,
        value,
    };
    let options = sys::aclrtBinaryLoadOptions {
        options: &mut option,
        numOpt: 1,
    };
    let (mut binary, mut function, mut stream) = (null_mut(), null_mut(), null_mut());
    let succeed = |status| assert_eq!(status, sys::ACL_SUCCESS);

    // SAFETY: every host pointer is valid for the call, with the size given beside it.
    unsafe {
        succeed(acl.aclInit(null()));
        succeed(acl.aclrtSetDevice(0));
        succeed(acl.aclrtCreateStream(&mut stream));
        succeed(acl.aclrtBinaryLoadFromData(
            text.as_ptr().cast(),
            text.len(),
            &options,
            &mut binary,
        ));
        succeed(acl.aclrtBinaryGetFunction(binary, name.as_ptr(), &mut function));

        let mut arguments = vec![0_u8; kernel.argument_bytes() + 8];
        for (index, parameter) in kernel.parameters().iter().enumerate() {
            let choice = usize::from(choices.get(index).copied().unwrap_or_default());
            let mut address: *mut c_void = null_mut();
            let value = match (parameter.ty, parameter.purpose) {
                (_, Purpose::SyncAddress) => {
                    succeed(acl.aclrtGetHardwareSyncAddr(&mut address));
                    address.addr() as i64
                }
                (Type::View { .. }, purpose) => {
                    let size = if purpose == Purpose::Workspace {
                        WORKSPACE_BYTES
                    } else {
                        BUFFER_BYTES
                    };
                    succeed(acl.aclrtMalloc(&mut address, size, sys::ACL_MEM_MALLOC_HUGE_FIRST));
                    // Now and then a buffer stays uninitialised.
                    if choice % 8 != 7 {
                        succeed(acl.aclrtMemsetAsync(address, size, 0, size, stream));
                    }
                    address.addr() as i64
                }
                (Type::Scalar(Element::F32), _) => (choice as f32).to_bits().into(),
                (Type::Scalar(_), _) => INTEGERS[choice % INTEGERS.len()],
            };
            arguments[parameter.offset..][..8].copy_from_slice(&value.to_le_bytes());
        }
        let (start, size) = (arguments.as_mut_ptr().cast(), arguments.len());
        succeed(acl.aclrtLaunchKernelWithHostArgs(
            function,
            2,
            stream,
            null_mut(),
            start,
            size,
            null_mut(),
            0,
        ));
        // Any fault is a fine answer.
        acl.aclrtSynchronizeStream(stream);
    }
    drop(emulator.take_profile());
}
