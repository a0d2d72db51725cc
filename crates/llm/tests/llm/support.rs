//! Devices and tensors for the tests.

use ascend_aot::testing::{Case, Expected, Op};
use ascend_aot::{DType, Device, DeviceChoice};

/// With the checker, where it is the emulator.
pub fn device() -> Device {
    Device::options().check(true).open().unwrap()
}

pub fn op(name: &str) -> &'static Op {
    let mut ops = ascend_aot_llm::FAMILIES
        .iter()
        .flat_map(|family| family.ops);
    ops.find(|op| op.name == name).unwrap()
}

/// With the profiler.
pub fn emulator() -> Device {
    let options = Device::options().choice(DeviceChoice::Emulator);
    options.soc("Ascend910B4").profile(true).open().unwrap()
}

/// Runs the case, and returns these of its tensors.
pub fn run<const N: usize>(
    name: &str,
    case: &Case,
    dtype: DType,
    tensors: [&str; N],
) -> [Vec<f64>; N] {
    let stream = device().stream().unwrap();
    let operands = op(name).trial(case, dtype).unwrap().stage(&stream).unwrap();
    operands.launch(&stream).unwrap();
    tensors.map(|tensor| operands.download(&stream, tensor).unwrap())
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let expected: Expected = expected
        .iter()
        .map(|&exact| (exact, tolerance * (1.0 + exact.abs())))
        .collect();
    let comparison = expected.compare("the result", found);
    assert!(comparison.passed(), "{comparison}");
}
