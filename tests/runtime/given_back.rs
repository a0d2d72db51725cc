//! A call that consumes a tensor or a buffer loses nothing when it fails.

use ascend_aot::{Error, Pinned, Stream};
use ascend_aot_emulator::Emulator;

use crate::common::*;

fn pinned(stream: &Stream, values: &[i32]) -> Pinned<i32> {
    let mut buffer = stream.device().pinned(values.len()).unwrap();
    buffer.copy_from_slice(values);
    buffer
}

#[test]
fn a_refused_tensor_comes_back_and_still_serves_its_stream() {
    let emulator = Emulator::builder().devices(2).build();
    on(emulator, |emulator, stream| {
        let sibling = stream.device().stream().unwrap();
        let stranger = open(emulator, 1).stream().unwrap();
        let x = stream.upload_slice(&[1, 2], &[2]).unwrap();

        let refused = x.reshape(&[3]).unwrap_err();
        assert!(matches!(refused.error(), Error::InvalidArgument { .. }));
        let x = sibling.send(refused.into_inner()).unwrap_err().into_inner();
        let x = sibling.share(x).unwrap_err().into_inner();
        let sent = stream.send(x).unwrap();
        let sent = stranger.receive(sent).unwrap_err().into_inner();
        let x = sibling.receive(sent).unwrap();
        assert_eq!(x.shape(), [2]);
        assert_eq!(sibling.download_vec(&x).unwrap(), [1, 2]);
    });
}

#[test]
fn a_refused_buffer_comes_back_with_its_contents() {
    emulated(|_, stream| {
        let mut sibling = stream.device().stream().unwrap();
        let mut x = stream.zeros::<i32>(&[3]).unwrap();
        let buffer = pinned(stream, &[1, 2]);

        let too_short = stream.upload_async(buffer, &mut x).unwrap_err();
        let mut tail = x.slice_columns_mut(1..).unwrap();
        let foreign = sibling.download_async(&tail, too_short.into_inner());
        let mut buffer = foreign.unwrap_err().into_inner();
        let graph = sibling.capture(|_| {
            let lent = std::mem::replace(&mut buffer, pinned(stream, &[]));
            let unaligned = stream.upload_async(lent, &mut tail);
            buffer = unaligned.unwrap_err().into_inner();
            Ok(())
        });
        graph.unwrap();
        assert_eq!(*buffer, [1, 2]);
    });
}

#[test]
fn a_wait_that_a_capture_forbids_can_be_repeated_after_it() {
    emulated(|_, stream| {
        let mut sibling = stream.device().stream().unwrap();
        let x = stream.upload_slice(&[1, 2], &[2]).unwrap();
        let mut download = stream.download_async(&x, pinned(stream, &[0, 0])).ok();
        let graph = sibling.capture(|_| {
            let refused = download.take().unwrap().wait().unwrap_err();
            assert!(matches!(refused.error(), Error::Capturing));
            download = Some(refused.into_inner());
            Ok(())
        });
        graph.unwrap();
        assert_eq!(*download.unwrap().wait().unwrap(), [1, 2]);
    });
}

#[test]
fn a_buffer_that_a_copy_may_be_using_does_not_come_back() {
    emulated(|emulator, stream| {
        let mut x = stream.zeros::<i32>(&[2]).unwrap();
        let buffer = pinned(stream, &[1, 2]);
        // Past the binding of the context, and the copy.
        emulator.fail_call(2);
        let refused = stream.upload_async(buffer, &mut x).unwrap_err();
        assert_eq!(emulator.failed_call(), Some("aclrtCreateEventExWithFlag"));
        assert!(refused.into_inner().is_empty());
        assert_eq!(stream.download_vec(&x).unwrap(), [1, 2]);
    });
}
