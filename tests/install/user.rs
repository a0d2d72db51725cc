//! A stranger's program. scripts/check install makes it the `main.rs` of a new crate.

use ascend_aot::ndarray::array;
use ascend_aot::ops::{Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{Device, bf16};
use ascend_aot_llm::SwiGlu;

fn main() -> ascend_aot::Result<()> {
    let device = Device::auto()?;
    let stream = device.stream()?;
    let x = stream.upload(&array![[1.0_f32, 3.0], [8.0, 4.0]])?;
    let weights = stream.upload(&array![[1.0], [2.0]])?;
    let bias = stream.upload(&array![10.0])?;

    let x = LayerNorm::new().run(&stream, &x)?;
    let x = Reorder::new(&Indices::new(&stream, &[1, 0, 1], 2)?).run(&stream, &x)?;
    let mut gated = stream.empty(&[1, 1])?;
    SwiGlu::new().run_into(
        &stream,
        &stream.upload(&array![[bf16::ZERO, bf16::ONE]])?,
        &mut gated,
    )?;
    assert_eq!(stream.download_vec(&gated)?, [bf16::ZERO]);
    let y = Matmul::new().bias(&bias).run(&stream, &x, &weights)?;
    println!("{:.3?} on {device}", stream.download_vec(&y)?);
    Ok(())
}
