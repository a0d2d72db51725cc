//! Loading programs, as text or wrapped in an ELF file.

use std::sync::Arc;

use ascend_aot_sys as sys;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use super::failure::{Failure, Outcome};
use super::objects::Handle;
use super::state::{Binary, Function};
use super::{Cann, Runtime};
use crate::machine::Program;

/// Where the stand-in for CANN's last compiler step leaves the scheduled program.
const PROGRAM_SECTION: &str = ".emulator.program";

const MAGICS: [u32; 3] = [
    sys::ACL_RT_BINARY_MAGIC_ELF_AICORE,
    sys::ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE,
    sys::ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE,
];

impl Runtime {
    pub fn load_binary(&self, image: &[u8], magic: Option<u32>) -> Outcome<Handle> {
        let context = self.state.lock().context()?.0;
        let magic = match (magic, self.settings.cann) {
            (Some(magic), _) if MAGICS.contains(&magic) => magic,
            (Some(magic), _) => return Err(Failure::invalid(format!("{magic:#x} is not a magic"))),
            (None, Cann::V8_5) => return Err(Failure::invalid("the magic option is missing")),
            (None, Cann::V9) => sys::ACL_RT_BINARY_MAGIC_ELF_AICORE,
        };
        let program = Program::load(program_text(image)?)
            .map_err(|error| Failure::invalid(format!("cannot load the program: {error}")))?;

        let mut state = self.state.lock();
        let binary = state.binaries.add(Binary {
            context,
            magic,
            functions: Vec::new(),
        });
        for kernel in program.kernels() {
            let function = state.functions.add(Function {
                binary,
                kernel: Arc::clone(kernel),
                witness: super::witness::for_this_binary(),
            });
            state.binaries.get_mut(binary)?.functions.push(function);
        }
        Ok(binary)
    }

    /// Unloads at once, as a card does. A launch that is still queued faults when it runs.
    pub fn unload_binary(&self, binary: Handle) -> Outcome {
        let mut state = self.state.lock();
        if state.binaries.get(binary)?.context != state.context()?.0 {
            let message =
                format!("binary {binary} must be unloaded under the context that loaded it");
            return Err(Failure::misuse(sys::ACL_ERROR_RT_PARAM_INVALID, message));
        }
        let functions = state.binaries.remove(binary)?.functions;
        functions
            .into_iter()
            .try_for_each(|function| state.functions.remove(function).map(drop))
    }

    pub fn function(&self, binary: Handle, name: &str) -> Outcome<Handle> {
        let state = self.state.lock();
        let mut names = Vec::new();
        for &function in &state.binaries.get(binary)?.functions {
            match state.functions.get(function)?.kernel.name() {
                found if found == name => return Ok(function),
                other => names.push(other),
            }
        }
        Err(Failure::invalid(format!(
            "the binary has no kernel {name:?}, only {names:?}"
        )))
    }
}

fn program_text(image: &[u8]) -> Outcome<&str> {
    let text = if image.starts_with(b"\x7fELF") {
        unwrap_elf(image)?
    } else {
        image
    };
    str::from_utf8(text).map_err(|_| Failure::invalid("the data is neither ELF nor a program"))
}

fn unwrap_elf(image: &[u8]) -> Outcome<&[u8]> {
    let damaged = |error| Failure::invalid(format!("the ELF file is damaged: {error}"));
    let file = ElfFile64::<LittleEndian>::parse(image).map_err(damaged)?;
    let section = file.section_by_name(PROGRAM_SECTION).ok_or_else(|| {
        Failure::invalid("the emulator cannot run an NPU binary: load the kernel's emulator image")
    })?;
    section.data().map_err(damaged)
}
