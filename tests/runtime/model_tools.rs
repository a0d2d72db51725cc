//! Labels in a profile, and stopping at the first NaN.

use ascend_aot::ops::{LayerNorm, Matmul};
use ascend_aot::{Device, DeviceChoice, Label, f16};

use crate::common::*;

#[test]
fn a_profile_sums_any_number_of_replayed_launches_by_label_and_variant() {
    let options = Device::options()
        .choice(DeviceChoice::Emulator)
        .sync_launches(false);
    let mut stream = options.profile(true).open().unwrap().stream().unwrap();
    let mut y = stream.empty(&[8]).unwrap();
    let graph = stream.capture(|capture| {
        let _model = Label::new("model");
        for layer in 0..2 {
            let _layer = Label::new(layer);
            (0..=layer).try_for_each(|_| count_to(capture, &mut y, 8))?;
        }
        Ok(())
    });
    let graph = graph.unwrap();
    (0..1400).for_each(|_| stream.replay(&graph).unwrap());
    count_to(&stream, &mut y, 8).unwrap();
    stream.synchronize().unwrap();

    let profile = stream.device().take_profile().unwrap();
    let groups = profile
        .groups
        .iter()
        .map(|group| (group.label.as_deref(), group.launches));
    assert_eq!(
        Vec::from_iter(groups),
        [(Some("model/0"), 1400), (Some("model/1"), 2800), (None, 1)]
    );
    assert!(
        profile.groups[0].name().starts_with("count[BLOCK="),
        "{profile}"
    );
    assert_eq!(profile.groups[1].counts.gm_bytes_written, 2800 * 32);
}

/// On whichever device the environment chooses, since a card has its own way of finding it.
#[test]
fn the_launch_that_overflows_is_named_and_one_that_passes_a_nan_on_is_not() {
    let stream = Device::options()
        .stop_on_nan(true)
        .open()
        .unwrap()
        .stream()
        .unwrap();
    let mut spoilt = stream.upload_slice(&[1.0, f32::NAN], &[1, 2]).unwrap();
    LayerNorm::new().run_in_place(&stream, &mut spoilt).unwrap();
    stream.synchronize().unwrap();

    // A NaN that an earlier tensor left just past an input must not pass for a part of it.
    drop([(); 8].map(|()| stream.upload_slice(&[-1; 128], &[128]).unwrap()));
    stream.synchronize().unwrap();
    let [mut x, mut y] = [(); 2].map(|()| stream.zeros::<f16>(&[15, 16]).unwrap());
    stream
        .write(&halves(&[300.0; 16]), &mut x.at_mut(2).unwrap())
        .unwrap();
    stream
        .write(&halves(&[300.0; 16]), &mut y.at_mut(5).unwrap())
        .unwrap();
    let launched = Matmul::new()
        .transpose_y(true)
        .run(&stream, &x, &y)
        .map(drop);
    let message = launched
        .and_then(|()| stream.synchronize())
        .unwrap_err()
        .to_string();
    for part in ["matmul_", "inf", "element 35 of `Out`"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(
        message.contains("matmul.py:"),
        stream.device().is_emulated(),
        "{message}"
    );
}
