//! One function of model code, on every kind of queue.

use ascend_aot::engine::{Context, DryRun, Prepared, Workspace};
use ascend_aot::extend::Scratch;
use ascend_aot::ops::{LayerNorm, Matmul, Reorder};
use ascend_aot::{Error, Queue, Result, TensorRef};
use ascend_aot_emulator::Emulator;

use crate::common::*;
use crate::host::{Host, context};
use crate::samples::count;

/// `PRODUCT`, whose rows the indices 0 and 1 leave in place, normalised.
const EXPECTED: [f32; 4] = [-1.0, 1.0, -1.0, 1.0];

/// Uses a kernel of its own, each seed op, a constant table and scratch memory.
fn model(
    queue: &impl Queue,
    [x, y, bias]: [&TensorRef<f32>; 3],
    out: &mut TensorRef<f32>,
) -> Result<()> {
    let mut indices = Scratch::new(queue, &[2])?;
    let mut product = Scratch::new(queue, &[2, 2])?;
    count_to(queue, &mut indices, 2)?;
    Matmul::new()
        .bias(bias)
        .run_into(queue, x, y, &mut product)?;
    Reorder::on_device(&indices).run_into(queue, &product, out)?;
    LayerNorm::new().run_in_place(queue, out)
}

fn assert_expected(found: &[f32]) {
    let mut errors = found
        .iter()
        .zip(EXPECTED)
        .map(|(found, exact)| (found - exact).abs());
    assert!(errors.all(|error| error < 1e-5), "{found:?}");
}

#[test]
fn it_runs_on_a_stream_and_in_a_capture() {
    emulated(|_, stream| {
        let x = stream.upload_slice(&TOKENS, &[2, 3]).unwrap();
        let y = stream.upload_slice(&WEIGHTS, &[3, 2]).unwrap();
        let bias = stream.upload_slice(&BIAS, &[2, 2]).unwrap();
        let [mut direct, mut replayed] = [(); 2].map(|()| stream.empty(&[2, 2]).unwrap());
        model(&*stream, [&x, &y, &bias], &mut direct).unwrap();
        assert_expected(&stream.download_vec(&direct).unwrap());

        let graph =
            stream.try_capture::<Error>(|capture| model(capture, [&x, &y, &bias], &mut replayed));
        stream.replay(&graph.unwrap()).unwrap();
        assert_expected(&stream.download_vec(&replayed).unwrap());
    });
}

fn merged(context: &Context) -> Result<Prepared> {
    let mut prepared = context.prepare([count::Kernel::new()?.untyped()?])?;
    prepared.merge(&mut Matmul::<f32>::prepare(context)?)?;
    prepared.merge(&mut LayerNorm::<f32>::prepare(context)?)?;
    prepared.merge(&mut LayerNorm::<f32>::prepare(context)?)?;
    prepared.merge(&mut Reorder::prepare(context)?)?;
    Ok(prepared)
}

#[test]
fn it_runs_on_an_engines_queue_from_a_dry_run_or_merged_parts() {
    let emulator = Emulator::builder().check(true).build();
    {
        let host = Host::new(&emulator, 0);
        let context = context(&emulator).unwrap();
        let dry_run = DryRun::new(&context);
        let [x, y, bias, mut out] =
            [[2, 3], [3, 2], [2, 2], [2, 2]].map(|shape| dry_run.tensor(&shape).unwrap());
        model(&dry_run, [&x, &y, &bias], &mut out).unwrap();
        let bytes = dry_run.workspace_size();
        let workspace = Workspace::new(host.upload(&vec![0_u8; bytes]).pointer, bytes);

        for prepared in [dry_run.prepare().unwrap(), merged(&context).unwrap()] {
            let [x, y, bias, out] =
                [&TOKENS[..], &WEIGHTS, &BIAS, &[0.0; 4]].map(|values| host.upload(values));
            // SAFETY: the download waits for the stream before `prepared` is dropped.
            let queue = unsafe { prepared.on(host.stream, workspace) };
            let (x, y, bias) = (x.view(&[2, 3]), y.view(&[3, 2]), bias.view(&[2, 2]));
            model(&queue, [&x, &y, &bias], &mut out.view(&[2, 2])).unwrap();
            assert_expected(&host.download(&out));
        }
    }
    assert_released(&emulator);
}
