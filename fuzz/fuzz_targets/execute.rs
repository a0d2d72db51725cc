//! Whatever loads runs to its end or faults. An input is the choices of arguments, then a program.
#![no_main]

use ascend_aot_emulator::machine::Program;
use ascend_aot_fuzz::device::{self, MOST_PARAMETERS};
use ascend_aot_fuzz::{mutate, seeds};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

fn split(data: &[u8]) -> Option<(&[u8], &str)> {
    let (choices, text) = data.split_at_checked(MOST_PARAMETERS)?;
    Some((choices, str::from_utf8(text).ok()?))
}

fuzz_target!(init: seeds::programs("execute", &[0; MOST_PARAMETERS]), |data: &[u8]| -> Corpus {
    let Some((choices, text)) = split(data) else {
        return Corpus::Reject;
    };
    let Ok(program) = Program::load(text) else {
        return Corpus::Reject;
    };
    let observed = choices[MOST_PARAMETERS - 1] % 2 == 0;
    device::launch(text, &program.kernels()[0], choices, observed);
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let Some((_, text)) = split(&data[..size]).filter(|_| random.u8(..16) != 0) else {
        return fuzzer_mutate(data, size, max_size);
    };
    if random.u8(..4) == 0 {
        data[random.usize(..MOST_PARAMETERS)] = random.u8(..);
        return size;
    }
    let mut text = text.to_owned();
    mutate::edit(&mut text, &mut random);
    let end = MOST_PARAMETERS + text.len();
    if end > max_size {
        return size;
    }
    data[MOST_PARAMETERS..end].copy_from_slice(text.as_bytes());
    end
});
