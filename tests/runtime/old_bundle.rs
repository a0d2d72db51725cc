//! The programs in a bundle that a user committed long ago must keep running.

use ascend_aot::{Arg, Bundle, Device};

const VERSION_1: &[u8] = include_bytes!("../../crates/bundle/tests/format/version-1.bundle");

#[test]
fn a_version_1_bundle_still_runs() {
    let kernel = Bundle::from_bytes(VERSION_1)
        .unwrap()
        .kernel("scale", "T=fp32")
        .unwrap();
    let stream = Device::emulator().unwrap().stream().unwrap();
    let x = stream.upload_slice(&[1.0f32, 2.0, 3.0], &[3]).unwrap();
    let mut y = stream.empty::<f32>(&[3]).unwrap();
    let arguments = [
        Arg::input(&x),
        Arg::output(&mut y),
        Arg::scalar(10.0f32),
        Arg::scalar(3i32),
    ];
    // SAFETY: the kernel sets Y[i] = X[i] * factor + i / 2, for i below its last argument.
    unsafe { kernel.launch(&stream, 1, &arguments) }.unwrap();
    assert_eq!(stream.download_vec(&y).unwrap(), [10.0, 20.0, 31.0]);
}
