//! Any text loads, or is refused with a message.
#![no_main]

use ascend_aot_emulator::machine::Program;
use ascend_aot_fuzz::seeds;

libfuzzer_sys::fuzz_target!(init: seeds::programs("program", &[]), |data: &[u8]| {
    if let Err(error) = Program::load(&String::from_utf8_lossy(data)) {
        assert!(!error.to_string().is_empty());
    }
});
