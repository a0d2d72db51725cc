//! Capture and replay in the safe layer.

use std::panic::{self, AssertUnwindSafe};

use ascend_aot::ops::{LayerNorm, Matmul, Reorder};
use ascend_aot::{Error, f16};
use ascend_aot_emulator::{Cann, Emulator};

use crate::common::*;

#[test]
fn a_graph_keeps_its_operands_workspace_and_kernels() {
    for (cann, check) in [(Cann::V8_5, false), (Cann::V9, true)] {
        on(
            Emulator::builder().cann(cann).check(check).build(),
            |emulator, stream| {
                let row = stream.upload_slice(&ROW, &[1, 4]).unwrap();
                let x = upload_halves(stream, &TOKENS, &[2, 3]);
                let y = upload_halves(stream, &WEIGHTS, &[3, 2]);
                let bias = upload_halves(stream, &BIAS, &[2, 2]);
                let mut normalised = stream.zeros(&[1, 4]).unwrap();
                let mut product = stream.zeros(&[2, 2]).unwrap();
                // These are the ops' first calls, so their kernels load during the capture.
                let graph = stream.capture(|capture| {
                    LayerNorm::new().run_into(capture, &row, &mut normalised)?;
                    Matmul::new()
                        .bias(&bias)
                        .run_into(capture, &x, &y, &mut product)
                });
                let graph = graph.unwrap();
                drop((row, x, y, bias));
                assert_eq!(floats(stream, &product), [0.0; 4], "a capture runs nothing");
                stream.device().trim().unwrap();

                stream.replay(&graph).unwrap();
                assert_eq!(floats(stream, &product), PRODUCT);
                stream.clear(&mut product).unwrap();
                stream.replay(&graph).unwrap();
                drop(graph);
                assert_eq!(emulator.usage().graphs, 1, "the replay has not run yet");
                assert_eq!(floats(stream, &product), PRODUCT);
                assert_normalised(&floats(stream, &normalised));
                assert_eq!(emulator.usage().graphs, 0);
            },
        );
    }
}

macro_rules! stale_index_test {
    ($name:ident: $index:ty = $stale:expr) => {
        #[test]
        fn $name() {
            on(Emulator::builder().check(true).build(), |_, stream| {
                let source = upload_halves(stream, &TOKENS, &[3, 2]);
                let mut indices = stream.upload_slice::<$index>(&[0, 1], &[2]).unwrap();
                let mut flag = stream.zeros(&[1]).unwrap();
                let mut out = stream.upload_slice(&[f16::NAN; 4], &[2, 2]).unwrap();
                let graph = stream.capture(|capture| {
                    Reorder::on_device(&indices)
                        .flag(&mut flag)
                        .run_into(capture, &source, &mut out)
                });
                let graph = graph.unwrap();
                stream.replay(&graph).unwrap();
                assert_eq!(floats(stream, &out), [1.0, 2.0, 3.0, 4.0]);
                assert_eq!(stream.download_vec(&flag).unwrap(), [0]);

                let next = stream.upload_slice(&[1, $stale], &[2]).unwrap();
                stream.copy(&next, &mut indices).unwrap();
                stream.replay(&graph).unwrap();
                assert_eq!(floats(stream, &out), [3.0, 4.0, 0.0, 0.0]);
                assert_eq!(stream.download_vec(&flag).unwrap(), [1]);
            });
        }
    };
}

stale_index_test!(a_replay_flags_an_index_past_the_end: i32 = 3);
stale_index_test!(a_replay_does_not_cut_a_wide_index_to_row_0: i64 = 1 << 32);

#[test]
fn an_error_or_a_panic_in_a_capture_leaves_the_stream_as_it_was() {
    emulated(|emulator, stream| {
        let mut y = stream.zeros(&[3]).unwrap();
        count_to(stream, &mut y, 2).unwrap();
        let failed = stream.capture(|capture| {
            count_to(capture, &mut y, 3)?;
            y.reshaped(&[4]).map(drop)
        });
        assert_refused(failed, "`shape`");
        let panicked = panic::catch_unwind(AssertUnwindSafe(|| {
            stream.capture(|capture| {
                count_to(capture, &mut y, 3)?;
                panic::resume_unwind(Box::new(()))
            })
        }));
        assert!(panicked.is_err());
        assert_eq!(emulator.usage().graphs, 0);
        assert_eq!(stream.download_vec(&y).unwrap(), [0, 1, 0]);
    });
}

#[test]
fn waiting_during_a_capture_is_refused_and_poisons_nothing() {
    emulated(|_, stream| {
        let mut other = stream.device().stream().unwrap();
        let mut y = stream.zeros(&[2]).unwrap();
        let event = stream.record().unwrap();
        let graph = stream.capture(|capture| {
            assert!(matches!(event.synchronize(), Err(Error::Capturing)));
            assert!(matches!(other.synchronize(), Err(Error::Capturing)));
            assert!(matches!(
                other.upload_slice(&[1], &[1]),
                Err(Error::Capturing)
            ));
            assert_refused(other.capture(|_| Ok(())), "already capturing");
            count_to(capture, &mut y, 2)
        });
        stream.replay(&graph.unwrap()).unwrap();
        assert_eq!(stream.download_vec(&y).unwrap(), [0, 1]);
        other.synchronize().unwrap();
    });
}

#[test]
fn a_graph_cannot_reach_a_tensor_that_its_stream_has_given_up() {
    emulated(|_, stream| {
        let other = stream.device().stream().unwrap();
        let (x, mut y) = (
            stream.zeros::<i32>(&[2]).unwrap(),
            stream.zeros(&[2]).unwrap(),
        );
        let graph = stream.capture(|capture| capture.copy(&x, &mut y)).unwrap();
        assert_refused(other.replay(&graph), "captured by this stream");

        let away = other.receive(stream.send(x).unwrap()).unwrap();
        assert_refused(stream.replay(&graph), "sent away");
        let x = stream.receive(other.send(away).unwrap()).unwrap();
        let _input = stream.share(x).unwrap();
        stream.replay(&graph).unwrap();
        let _output = stream.share(y).unwrap();
        assert_refused(stream.replay(&graph), "shared");
    });
}

#[test]
fn other_threads_wait_for_a_streams_earlier_work_while_it_captures() {
    emulated(|_, stream| {
        let pinned = || stream.device().pinned::<i32>(2).unwrap();
        let (mut x, mut y) = (stream.empty(&[2]).unwrap(), stream.empty(&[2]).unwrap());
        let upload = stream.upload_async(pinned(), &mut x).unwrap();
        count_to(stream, &mut y, 2).unwrap();
        let download = stream.download_async(&y, pinned()).unwrap();
        let (start, end) = (stream.record().unwrap(), stream.record().unwrap());
        let graph = stream.capture(|capture| {
            let waiter = std::thread::spawn(move || {
                end.synchronize().unwrap();
                end.elapsed_since(&start).unwrap();
                upload.wait().unwrap();
                assert_eq!(*download.wait().unwrap(), [0, 1]);
            });
            waiter.join().unwrap();
            count_to(capture, &mut x, 2)
        });
        stream.replay(&graph.unwrap()).unwrap();
        assert_eq!(stream.download_vec(&x).unwrap(), [0, 1]);
    });
}

#[test]
fn a_stream_that_is_dropped_during_a_capture_leaks_nothing() {
    emulated(|emulator, stream| {
        let doomed = stream.device().stream().unwrap();
        count_to(&doomed, &mut doomed.empty(&[4]).unwrap(), 4).unwrap();
        let graph = stream.capture(|_| {
            drop(doomed);
            Ok(())
        });
        graph.unwrap();
        assert_eq!(emulator.usage().streams, 1);
        assert_eq!(stream.device().memory_usage().in_use, 0);
    });
}
