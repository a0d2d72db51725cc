//! The forms that only the library has: results that replace an input, and fused steps.

use ascend_aot::{Stream, Tensor};
use ascend_aot_llm::{MoeCombine, MoeDispatch, MoeRoute, RmsNorm, RopeCache};

use crate::support::*;

fn ramp(stream: &Stream, shape: &[usize], period: usize) -> Tensor<f32> {
    let values = (0..shape.iter().product()).map(|at: usize| (at * 7 % period) as f32 / 8.0 - 1.0);
    stream
        .upload_slice(&values.collect::<Vec<_>>(), shape)
        .unwrap()
}

#[test]
fn results_in_place_are_those_out_of_place() -> ascend_aot::Result<()> {
    let stream = &device().stream()?;
    let same = |left: &Tensor<f32>, right: &Tensor<f32>| {
        assert_eq!(
            stream.download_vec(left).unwrap(),
            stream.download_vec(right).unwrap()
        );
    };
    for columns in [100, 2000, 9000] {
        let shape = [43, columns];
        let (mut x, mut residual) = (ramp(stream, &shape, 19), ramp(stream, &shape, 23));
        let (weight, mut out, mut sum) = (
            ramp(stream, &[columns], 11),
            stream.empty(&shape)?,
            stream.empty(&shape)?,
        );
        RmsNorm::new(&weight)
            .residual(&residual)
            .residual_out(&mut sum)
            .run_into(stream, &x, &mut out)?;
        RmsNorm::new(&weight)
            .residual_in_place(&mut residual)
            .run_in_place(stream, &mut x)?;
        same(&x, &out);
        same(&residual, &sum);

        let rows = stream.upload_slice(&(0..43).rev().collect::<Vec<_>>(), &[43, 1])?;
        let weights = ramp(stream, &[43, 1], 13);
        MoeCombine::new()
            .residual(&sum)
            .run_into(stream, &x, &rows, &weights, &mut out)?;
        MoeCombine::new()
            .accumulate(true)
            .run_into(stream, &x, &rows, &weights, &mut sum)?;
        same(&sum, &out);
    }

    let (mut q, kv, mut out) = (
        ramp(stream, &[2, 64], 19),
        ramp(stream, &[2, 16], 23),
        stream.empty(&[2, 64])?,
    );
    let (angles, indices) = (
        ramp(stream, &[2, 16], 11),
        stream.upload_slice(&[1, 0], &[2])?,
    );
    let (mut keys, mut values) = (
        stream.zeros(&[1, 16, 1, 16])?,
        stream.zeros(&[1, 16, 1, 16])?,
    );
    let (op, kv) = (
        || RopeCache::new(&angles, &indices, &indices),
        kv.heads(16)?,
    );
    op().run_into(
        stream,
        [&q.heads(16)?, &kv, &kv],
        &mut out.heads_mut(16)?,
        [&mut keys, &mut values],
    )?;
    op().run_in_place(
        stream,
        &mut q.heads_mut(16)?,
        [&kv; 2],
        [&mut keys, &mut values],
    )?;
    same(&q, &out);
    Ok(())
}

#[test]
fn routing_with_its_dispatch_is_routing_and_then_dispatch() -> ascend_aot::Result<()> {
    let stream = &device().stream()?;
    for (tokens, first, local) in [(1, 0, 32), (1, 8, 8), (5, 16, 16)] {
        let logits = ramp(stream, &[tokens, 32], 37);
        let (mut weights, mut experts) = (stream.empty(&[tokens, 8])?, stream.empty(&[tokens, 8])?);
        let shapes = [&[local + 1][..], &[tokens * 8], &[tokens, 8]];
        let [mut fused, mut apart] =
            [(); 2].map(|()| shapes.map(|shape| stream.empty(shape).unwrap()));
        let [offsets, sources, positions] = &mut fused;
        MoeRoute::new()
            .dispatch(first, offsets, sources, positions)
            .run_into(stream, &logits, &mut weights, &mut experts)?;
        let [offsets, sources, positions] = &mut apart;
        MoeDispatch::new(32)
            .first_expert(first)
            .run_into(stream, &experts, offsets, sources, positions)?;
        for (fused, apart) in fused.iter().zip(&apart) {
            assert_eq!(stream.download_vec(fused)?, stream.download_vec(apart)?);
        }
    }
    Ok(())
}
