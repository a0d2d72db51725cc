//! Pinned transfers, events, and tensors that change streams.

use std::thread;

use ascend_aot::ops::LayerNorm;
use ascend_aot::{Device, Error, TensorView};
use ascend_aot_emulator::{Cann, Emulator};

use crate::common::*;

#[test]
fn pinned_copies_return_while_the_stream_is_held() {
    emulated(|emulator, stream| {
        let mut x = stream.zeros::<i32>(&[2, 32]).unwrap();
        let mut buffer = stream.device().pinned(32).unwrap();
        buffer[..16].fill(1);
        buffer[16..].fill(2);

        let hold = emulator.hold_all_streams();
        let upload = stream
            .upload_async(buffer, &mut x.slice_columns_mut(16..).unwrap())
            .unwrap();
        let download = stream
            .download_async(&x, stream.device().pinned(64).unwrap())
            .unwrap();
        drop((x, hold));

        upload.wait().unwrap().fill(-1);
        assert_eq!(
            *download.wait().unwrap(),
            *[[0; 16], [1; 16], [0; 16], [2; 16]].as_flattened()
        );
    });
}

#[test]
fn an_unaligned_copy_is_never_enqueued_but_keeps_its_order() {
    emulated(|emulator, stream| {
        let (mut x, mut y) = (stream.empty(&[4]).unwrap(), stream.zeros(&[3]).unwrap());
        count_to(stream, &mut x, 4).unwrap();
        let tail = x.slice_columns(1..).unwrap();
        emulator.record_calls();
        stream.copy(&tail, &mut y).unwrap();
        let download = stream.download_async(&tail, stream.device().pinned(3).unwrap());
        assert_eq!(*download.unwrap().wait().unwrap(), [1, 2, 3]);
        assert_eq!(stream.download_vec(&y).unwrap(), [1, 2, 3]);
        assert_refused(
            stream.capture(|capture| capture.copy(&tail, &mut y)),
            "64 bytes",
        );
        assert!(!emulator.take_calls().contains(&"aclrtMemcpyAsync"));
    });
}

#[test]
fn a_dropped_transfer_keeps_its_buffer_until_the_copy_is_done() {
    emulated(|emulator, stream| {
        let x = stream.zeros::<i32>(&[4]).unwrap();
        drop(
            stream
                .download_async(&x, stream.device().pinned(4).unwrap())
                .unwrap(),
        );
        assert_eq!(emulator.usage().pinned_buffers, 1);
        stream.synchronize().unwrap();
        assert_eq!(emulator.usage().pinned_buffers, 0);
    });
}

#[test]
fn nothing_is_asked_of_the_runtime_for_no_bytes() {
    for cann in [Cann::V8_5, Cann::V9] {
        on(Emulator::builder().cann(cann).build(), |_, stream| {
            let mut x = stream.zeros::<f32>(&[0, 4]).unwrap();
            stream
                .copy(&stream.upload_slice(&[], &[0, 4]).unwrap(), &mut x)
                .unwrap();
            let buffer = stream.device().pinned(0).unwrap();
            let buffer = stream.upload_async(buffer, &mut x).unwrap().wait().unwrap();
            assert!(
                stream
                    .download_async(&x, buffer)
                    .unwrap()
                    .wait()
                    .unwrap()
                    .is_empty()
            );
            assert!(stream.download_vec(&x).unwrap().is_empty());
        });
    }
}

#[test]
fn a_hand_over_orders_the_streams_and_blocks_neither_thread() {
    on(
        Emulator::builder().check(true).build(),
        |emulator, producer| {
            let consumer = producer.device().stream().unwrap();
            let hold = emulator.hold_all_streams();
            let mut x = producer.empty(&[5]).unwrap();
            count_to(producer, &mut x, 5).unwrap();
            let handover = producer.send(x).unwrap();
            let mut y = thread::scope(|scope| scope.spawn(|| consumer.receive(handover)).join())
                .unwrap()
                .unwrap();
            let mut copy = consumer.empty(&[5]).unwrap();
            consumer.copy(&y, &mut copy).unwrap();
            drop(hold);
            assert_eq!(consumer.download_vec(&copy).unwrap(), [0, 1, 2, 3, 4]);
            assert!(matches!(
                producer.clear(&mut y),
                Err(Error::WrongStream { .. })
            ));
        },
    );
}

#[test]
fn shared_weights_serve_every_stream_of_their_device() {
    let device = Device::auto().unwrap();
    let loader = device.stream().unwrap();
    let row = loader
        .share(loader.upload_slice(&ROW, &[1, 4]).unwrap())
        .unwrap();
    drop(loader);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let stream = device.stream().unwrap();
                assert_normalised(&floats(
                    &stream,
                    &LayerNorm::new().run(&stream, &row).unwrap(),
                ));
            });
        }
    });
}

#[test]
fn what_belongs_elsewhere_is_refused_with_nothing_enqueued() {
    on(
        Emulator::builder().devices(2).build(),
        |emulator, stream| {
            let sibling = stream.device().stream().unwrap();
            let stranger = open(emulator, 1).stream().unwrap();
            let new = || stream.upload_slice(&[1, 2], &[2]).unwrap();
            let (mut x, shared) = (new(), stream.share(new()).unwrap());

            assert_refused(
                count_to(&sibling, &mut x, 2),
                "`Y` belongs to another stream",
            );
            assert_refused(sibling.download(&x), "`tensor` belongs to another stream");
            assert_refused(
                sibling.write(&[0, 0], &mut x),
                "`to` belongs to another stream",
            );
            assert_refused(sibling.send(new()), "`tensor` belongs to another stream");
            assert_refused(
                stranger.download(&shared),
                "`tensor` belongs to another stream",
            );
            let buffer = stranger.device().pinned(2).unwrap();
            assert_refused(
                stream.upload_async(buffer, &mut x),
                "`buffer` must be pinned by this",
            );
            // SAFETY: `x` outlives the view.
            let raw = unsafe { TensorView::<i32>::from_raw(x.as_ptr(), &[2], 2) }.unwrap();
            assert_refused(stream.download(&raw), "only the engine layer");
            assert_eq!(emulator.usage().queued_tasks, 0);

            assert_refused(
                stranger.receive(stream.send(new()).unwrap()),
                "from another device",
            );
            assert_refused(
                stranger.wait(&stream.record().unwrap()),
                "from another device",
            );
            assert_eq!(stream.download_vec(&x).unwrap(), [1, 2]);
        },
    );
}

#[test]
fn events_order_streams_and_time_one() {
    emulated(|emulator, stream| {
        let other = stream.device().stream().unwrap();
        let start = stream.record().unwrap();
        count_to(stream, &mut stream.empty(&[64]).unwrap(), 64).unwrap();
        let end = stream.record().unwrap();
        other.wait(&end).unwrap();
        other.synchronize().unwrap();
        assert_eq!(emulator.usage().queued_tasks, 0);
        assert!(!end.elapsed_since(&start).unwrap().is_zero());
        assert_refused(
            end.elapsed_since(&other.record().unwrap()),
            "of the same stream",
        );
    });
}
