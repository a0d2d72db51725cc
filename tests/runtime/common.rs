//! Emulated devices, and small inputs whose results are known.

use std::fmt::{Debug, Display};

use ascend_aot::{Device, Float, Queue, Result, Stream, Tensor, TensorRef, f16};
use ascend_aot_emulator::Emulator;

use crate::samples::count;

/// Large values with a small spread, and their LayerNorm as worked out in f64.
pub const ROW: [f32; 4] = [40000.0, 40001.0, 40002.0, 40003.0];
const NORMALISED_ROW: [f32; 4] = [-1.341_635, -0.447_212, 0.447_212, 1.341_635];

/// Three tokens of two elements, and what the indices `ROUTES` pick from them.
pub const TOKENS: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
pub const ROUTES: [i32; 4] = [2, -1, 0, 2];
pub const ROUTED: [f32; 8] = [5.0, 6.0, 0.0, 0.0, 1.0, 2.0, 5.0, 6.0];

/// `TOKENS` as `[2, 3]`, times `WEIGHTS` as `[3, 2]`, plus `BIAS` as `[2, 2]`.
pub const WEIGHTS: [f32; 6] = [1.0, 0.0, 0.0, 1.0, 1.0, 1.0];
pub const BIAS: [f32; 4] = [10.0, 20.0, 30.0, 40.0];
pub const PRODUCT: [f32; 4] = [14.0, 25.0, 40.0, 51.0];

pub fn open(emulator: &Emulator, index: u32) -> Device {
    Device::options()
        .sync_launches(false)
        .open_on(emulator, index)
        .unwrap()
}

/// Runs `test` on a stream of `emulator`, which must end with nothing leaked or misused.
pub fn on(emulator: Emulator, test: impl FnOnce(&Emulator, &mut Stream)) {
    test(&emulator, &mut open(&emulator, 0).stream().unwrap());
    assert_released(&emulator);
}

pub fn emulated(test: impl FnOnce(&Emulator, &mut Stream)) {
    on(Emulator::new(), test);
}

#[track_caller]
pub fn assert_released(emulator: &Emulator) {
    assert_eq!(emulator.misuses(), [""; 0]);
    assert!(emulator.usage().is_idle(), "{:?}", emulator.usage());
}

#[track_caller]
pub fn assert_normalised(row: &[f32]) {
    let close = row
        .iter()
        .zip(NORMALISED_ROW)
        .all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(close && row.len() == ROW.len(), "{row:?}");
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, impl Display>, text: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(text), "{message}");
}

pub fn halves(values: &[f32]) -> Vec<f16> {
    values.iter().copied().map(f16::from_f32).collect()
}

pub fn upload_halves(stream: &Stream, values: &[f32], shape: &[usize]) -> Tensor<f16> {
    stream.upload_slice(&halves(values), shape).unwrap()
}

pub fn floats<T: Float>(stream: &Stream, tensor: &TensorRef<T>) -> Vec<f32> {
    stream
        .download_vec(tensor)
        .unwrap()
        .into_iter()
        .map(T::to_f32)
        .collect()
}

/// Writes 0, 1, ... `n - 1`.
pub fn count_to(queue: &impl Queue, y: &mut TensorRef<i32>, n: i32) -> Result<()> {
    // SAFETY: where a test makes `n` too large, it runs on the emulator, which checks.
    unsafe { count::Kernel::new()?.launch(queue, 1, count::Args { y, n }) }
}
