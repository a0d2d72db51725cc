//! Profiles of the baseline kernels, whose traffic follows from their source.

mod counts;
mod files;

use ascend_aot::profile::Profile;
use ascend_aot::{Arg, Bundle, Device, DeviceChoice, Stream, f16};

const COLUMNS: usize = 1500;

fn profile(soc: &str, work: impl FnOnce(&Stream)) -> Profile {
    let options = Device::options().choice(DeviceChoice::Emulator).soc(soc);
    let device = options.trace(true).open().unwrap();
    let stream = device.stream().unwrap();
    work(&stream);
    stream.synchronize().unwrap();
    device.take_profile().unwrap()
}

fn layer_norm(stream: &Stream, rows: usize) {
    let kernel = Bundle::builtin()
        .unwrap()
        .kernel("layer_norm_baseline", "T=fp32")
        .unwrap();
    let zeros = |len| stream.zeros::<f32>(&[len]).unwrap();
    let [x, mut y, weight, bias, mut mean, mut rstd] =
        [rows * COLUMNS, rows * COLUMNS, COLUMNS, COLUMNS, rows, rows].map(zeros);
    let arguments = [
        Arg::input(&x),
        Arg::output(&mut y),
        Arg::input(&weight),
        Arg::input(&bias),
        Arg::output(&mut mean),
        Arg::output(&mut rstd),
        Arg::scalar(COLUMNS as i32),
        Arg::scalar(COLUMNS as i32),
        Arg::scalar(1e-5f32),
    ];
    // SAFETY: the tensors have a row for each program.
    unsafe { kernel.launch(stream, rows, &arguments) }.unwrap();
}

/// A mixed kernel: the cube multiplies, and the vector cores add the bias.
fn matmul(stream: &Stream) {
    let kernel = Bundle::builtin()
        .unwrap()
        .kernel("matmul_baseline", "")
        .unwrap();
    let [mut out, x, y, bias] = [(); 4].map(|()| stream.zeros::<f16>(&[16, 16]).unwrap());
    let arguments = [
        Arg::output(&mut out),
        Arg::input(&x),
        Arg::input(&y),
        Arg::input(&bias),
    ];
    // SAFETY: the kernel's one program takes 16 by 16 matrices.
    unsafe { kernel.launch(stream, 1, &arguments) }.unwrap();
}
