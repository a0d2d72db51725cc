//! Launchers generated from `kernels/samples.py`, whose names and text are as awkward as may be.

use ascend_aot::{Element, Error, Float, Stream, TensorView, bf16, f16};
use ascend_aot_emulator::Emulator;

use crate::common::*;
use crate::samples::{count, flip, r#match, shift};

fn affine<T: Float + Element>(stream: &Stream, kernel: r#match::Kernel<T, f32>) -> Vec<f32> {
    let input: Vec<_> = (0..48).map(|i| T::from_f32(i as f32)).collect();
    let input = stream.upload_slice(&input, &[24, 2]).unwrap();
    let mut out = stream.zeros(&[24]).unwrap();
    let args = r#match::Args {
        r#ref: &input.slice_columns(1..).unwrap(),
        self_: &mut out,
        m_: 100,
        m: 1000 << 32,
        __: 0.5,
        stride_x: 2,
    };
    // SAFETY: each of the 24 blocks reads its own row and writes its own element.
    unsafe { kernel.launch(stream, [2, 3, 4], args) }.unwrap();
    floats(stream, &out)
}

#[test]
fn every_kind_of_argument_and_axis_reaches_the_kernel() {
    on(Emulator::builder().check(true).build(), |_, stream| {
        let from = |first: f32| {
            (0..24)
                .map(|block| first + block as f32)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            affine::<f16>(stream, r#match::Kernel::new().unwrap()),
            from(1100.5)
        );
        let negative = r#match::Kernel::select(|constants| constants.r#loop < 0).unwrap();
        assert_eq!(affine::<f32>(stream, negative), from(1093.5));
    });
}

#[test]
fn text_from_the_manifest_stays_text() {
    let modes: Vec<_> = r#match::Kernel::<f16, f32>::variants()
        .map(|kernel| kernel.constants().mode)
        .collect();
    assert_eq!(modes, ["plain", r#"" }; panic!(); // \"#]);
}

#[test]
fn selection_takes_the_first_fit_or_lists_the_variants() {
    let fitting = |n| count::Kernel::select(|constants| constants.block >= n);
    assert_eq!(fitting(8).unwrap().constants().block, 8);
    assert_eq!(
        fitting(9).unwrap().untyped().unwrap().to_string(),
        "count[BLOCK=64]"
    );
    assert_refused(
        fitting(65),
        "wanted constants; choose among count[BLOCK=8], count[BLOCK=64]",
    );
    assert_refused(
        r#match::Kernel::<bf16, f32>::new(),
        "match is not compiled for bf16, fp32",
    );
}

#[test]
fn locks_are_provided_and_reset_for_every_launch() {
    for check in [false, true] {
        on(
            Emulator::builder().check(check).build(),
            |emulator, stream| {
                let mut bits = stream.upload_slice(&[0; 8], &[8]).unwrap();
                emulator.record_calls();
                for mask in [1, 2, 4] {
                    let args = flip::Args {
                        bits: &mut bits,
                        mask,
                    };
                    // SAFETY: the kernel touches 8 elements, by atomics.
                    unsafe { flip::Kernel::new().unwrap().launch(stream, 5, args) }.unwrap();
                }
                let resets = emulator
                    .take_calls()
                    .into_iter()
                    .filter(|&call| call == "aclrtMemsetAsync");
                assert_eq!(resets.count(), 3);
                assert_eq!(stream.download_vec(&bits).unwrap(), [7; 8]);
            },
        );
    }
}

#[test]
fn the_limit_is_on_the_grids_product() {
    emulated(|emulator, stream| {
        let mut y = stream.empty(&[1]).unwrap();
        let mut launch = |grid: [usize; 2]| {
            // SAFETY: with `n` of 0 the kernel touches nothing.
            unsafe { count::Kernel::new()?.launch(stream, grid, count::Args { y: &mut y, n: 0 }) }
        };
        for grid in [[8192, 8], [65536, 65536], [1 << 32, 1 << 32], [65536, 1]] {
            let error = launch(grid).unwrap_err();
            assert!(
                matches!(error, Error::GridTooLarge { .. }) && error.to_string().contains("65535")
            );
        }
        launch([usize::MAX, 0]).unwrap();
        assert_eq!(emulator.usage().launches, 0);
        launch([257, 255]).unwrap();
        stream.synchronize().unwrap();
        assert_eq!(emulator.usage().launches, 1);
    });
}

#[test]
fn one_launcher_takes_a_boolean_and_a_pointer_that_may_be_absent() {
    on(Emulator::builder().check(true).build(), |_, stream| {
        let (given, absent) = (
            stream.upload_slice(&[5.0], &[1]).unwrap(),
            TensorView::absent(),
        );
        for (variant, bias, keep, expected) in [
            ("any", &*given, true, 21.0),
            ("None", &*absent, false, -16.0),
        ] {
            let kernel =
                shift::Kernel::select(|c| (c.bias, c.shape) == (variant, "(2,8)")).unwrap();
            let mut y = stream.zeros(&[1]).unwrap();
            // SAFETY: it touches the first element of each tensor that its variant has.
            unsafe {
                kernel.launch(
                    stream,
                    1,
                    shift::Args {
                        y: &mut y,
                        bias,
                        keep,
                    },
                )
            }
            .unwrap();
            assert_eq!(floats(stream, &y), [expected]);
        }
    });
}
