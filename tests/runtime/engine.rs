//! The engine layer, with the emulator's call log as the witness.

use std::collections::BTreeSet;
use std::thread;

use ascend_aot::engine::{Call, Context, DryRun, Prepared, Workspace};
use ascend_aot::ops::{BiasShape, LayerNorm, Matmul, MatmulShape, Reorder, Shape};
use ascend_aot::{Error, Result, f16};
use ascend_aot_emulator::{Cann, Emulator};

use crate::common::*;
use crate::host::{Host, context};
use crate::samples::{count, flip};

const LAUNCH: &str = "aclrtLaunchKernelWithHostArgs";

fn hosted(emulator: Emulator, test: impl FnOnce(&Emulator, &Host)) {
    test(&emulator, &Host::new(&emulator, 0));
    assert_released(&emulator);
}

fn call<'a>(prepared: &'a Prepared, host: &Host, workspace: Workspace) -> Call<'a> {
    // SAFETY: each test waits for the stream before it drops `prepared`.
    unsafe { prepared.on(host.stream, workspace) }
}

fn prepare_count(context: &Context) -> Result<Prepared> {
    context.prepare([count::Kernel::new()?.untyped()?])
}

#[test]
fn first_calls_only_enqueue_and_replay_from_a_global_capture() {
    for (cann, check) in [(Cann::V8_5, false), (Cann::V9, true)] {
        hosted(
            Emulator::builder().cann(cann).check(check).build(),
            |emulator, host| {
                let context = context(emulator).unwrap();
                let norm = LayerNorm::<f32>::prepare(&context).unwrap();
                let matmul = Matmul::<f16>::prepare(&context).unwrap();
                let reorder = Reorder::prepare(&context).unwrap();
                let bytes = MatmulShape::<f16>::new(2, 2, 3)
                    .bias(BiasShape::Full)
                    .workspace_size(&context)
                    .unwrap();
                let workspace = Workspace::new(host.upload(&vec![0_u8; bytes]).pointer, bytes);

                let (row, normalised) = (host.upload(&ROW), host.upload(&[f32::NAN; 4]));
                let [tokens, weights, bias] =
                    [&TOKENS[..], &WEIGHTS, &BIAS].map(|v| host.upload(&halves(v)));
                let (product, routed) = (host.upload(&[f16::NAN; 4]), host.upload(&[f16::NAN; 8]));
                let indices = host.upload(&ROUTES);

                let record = || {
                    emulator.record_calls();
                    let queue = call(&norm, host, Workspace::NONE);
                    LayerNorm::new()
                        .run_into(&queue, &row.view(&[1, 4]), &mut normalised.view(&[1, 4]))
                        .unwrap();
                    let queue = call(&matmul, host, workspace);
                    let (x, y) = (tokens.view(&[2, 3]), weights.view(&[3, 2]));
                    Matmul::new()
                        .bias(&bias.view(&[2, 2]))
                        .run_into(&queue, &x, &y, &mut product.view(&[2, 2]))
                        .unwrap();
                    let queue = call(&reorder, host, Workspace::NONE);
                    Reorder::on_device(&indices.view(&[4]))
                        .run_into(&queue, &tokens.view(&[3, 2]), &mut routed.view(&[4, 2]))
                        .unwrap();
                    assert_eq!(emulator.take_calls(), [LAUNCH; 3]);
                };
                host.with_graph(record, |replay| {
                    for _ in 0..2 {
                        replay();
                        assert_normalised(&host.download(&normalised));
                        assert_eq!(host.download(&product), halves(&PRODUCT));
                        assert_eq!(host.download(&routed), halves(&ROUTED));
                        host.write(&[f32::NAN; 4], &normalised);
                        host.write(&[f16::NAN; 4], &product);
                        host.write(&[f16::NAN; 8], &routed);
                    }
                });
            },
        );
    }
}

#[test]
fn a_handles_whole_life_touches_nothing_of_the_engines() {
    hosted(Emulator::new(), |emulator, host| {
        let kept = host.upload(&[7]);
        emulator.record_calls();
        let context = context(emulator).unwrap();
        drop(Matmul::<f16>::prepare(&context).unwrap());
        drop(context);
        let calls = emulator.take_calls();
        let expected = [
            "aclrtBinaryGetFunction",
            "aclrtBinaryLoadFromData",
            "aclrtBinaryUnLoad",
            "aclrtFree",
            "aclrtGetCurrentContext",
            "aclrtGetDevice",
            "aclrtGetDeviceInfo",
            "aclrtGetHardwareSyncAddr",
            "aclrtGetSocName",
            "aclrtMalloc",
            "aclrtMemcpy",
        ];
        assert_eq!(BTreeSet::from_iter(calls), expected.into());
        assert_eq!(
            (emulator.usage().allocations, emulator.usage().binaries),
            (1, 0)
        );
        assert_eq!(host.download(&kept), [7]);
    });
}

#[test]
fn a_process_without_acl_does_not_get_the_built_in_emulator() {
    // With a card, other tests of this process load CANN, and this thread still has no context.
    assert!(matches!(
        Context::current(),
        Err(Error::Load(_) | Error::NoContext)
    ));
}

#[test]
fn a_thread_without_a_context_is_told_so_and_is_given_none() {
    for cann in [Cann::V8_5, Cann::V9] {
        let emulator = Emulator::builder().cann(cann).devices(2).build();
        let host = Host::new(&emulator, 1);
        let context_of_host = context(&emulator).unwrap();
        let prepared = prepare_count(&context_of_host).unwrap();
        let buffer = host.upload(&[0; 4]);
        let (mut y, stream) = (buffer.view(&[4]), host.stream as usize);
        thread::scope(|scope| {
            scope.spawn(|| {
                assert!(matches!(
                    prepare_count(&context_of_host),
                    Err(Error::NoContext)
                ));
                // SAFETY: the emulator refuses the launch.
                let queue = unsafe { prepared.on(stream as *mut _, Workspace::NONE) };
                assert_refused(
                    count_to(&queue, &mut y, 4),
                    "this thread has no ACL context",
                );
                assert!(matches!(context(&emulator), Err(Error::NoContext)));
            });
        });
        assert_eq!(emulator.usage().open_devices, [1]);
    }
}

#[test]
fn a_handle_is_released_only_under_its_own_context() {
    hosted(Emulator::builder().devices(2).build(), |emulator, host| {
        let first = context(emulator).unwrap();
        let mut prepared = prepare_count(&first).unwrap();
        let second_host = Host::new(emulator, 1);
        emulator.record_calls();
        assert!(matches!(prepare_count(&first), Err(Error::WrongContext)));
        assert!(matches!(prepared.release(), Err(Error::WrongContext)));
        assert_eq!(emulator.take_calls(), ["aclrtGetCurrentContext"; 2]);
        drop(second_host);

        host.make_current();
        prepared.release().unwrap();
        let y = host.upload(&[0]);
        let late = count_to(
            &call(&prepared, host, Workspace::NONE),
            &mut y.view(&[1]),
            1,
        );
        assert_refused(late, "count[BLOCK=8] is not among this handle's kernels");
    });
}

#[test]
fn locks_live_in_the_workspace_and_are_reset_inside_the_graph() {
    hosted(Emulator::new(), |emulator, host| {
        let (context, kernel) = (context(emulator).unwrap(), flip::Kernel::new().unwrap());
        let prepared = context.prepare([kernel.untyped().unwrap()]).unwrap();
        let bytes = context
            .workspace_size(&kernel.untyped().unwrap(), 3)
            .unwrap();
        let (memory, bits) = (
            host.upload(&vec![0xff_u8; bytes + 64]),
            host.upload(&[1; 8]),
        );
        let launch = |workspace| {
            let args = flip::Args {
                bits: &mut bits.view(&[8]),
                mask: 6,
            };
            // SAFETY: the kernel touches 8 elements, by atomics.
            unsafe { kernel.launch(&call(&prepared, host, workspace), 3, args) }
        };

        emulator.record_calls();
        assert_refused(
            launch(Workspace::new(memory.pointer, bytes - 1)),
            &format!("needs {bytes}"),
        );
        assert_refused(
            launch(Workspace::new(memory.pointer.wrapping_add(8), bytes)),
            "multiple of 64",
        );
        assert_eq!(emulator.take_calls(), [""; 0]);

        let record = || {
            emulator.record_calls();
            launch(Workspace::new(memory.pointer, bytes)).unwrap();
            assert_eq!(emulator.take_calls(), ["aclrtMemsetAsync", LAUNCH]);
        };
        host.with_graph(record, |replay| {
            for expected in [7, 1] {
                replay();
                assert_eq!(host.download(&bits), [expected; 8]);
            }
        });
    });
}

#[test]
fn only_layer_norm_may_write_over_its_input() {
    hosted(Emulator::new(), |emulator, host| {
        let context = context(emulator).unwrap();
        let norm = LayerNorm::<f32>::prepare(&context).unwrap();
        let matmul = Matmul::<f32>::prepare(&context).unwrap();
        let (queue, row) = (call(&norm, host, Workspace::NONE), host.upload(&ROW));
        let (x, mut out) = (row.view(&[1, 4]), row.view(&[1, 4]));

        let mut shifted = out.slice_columns_mut(1..).unwrap();
        assert_refused(
            LayerNorm::new().run_into(&queue, &x.slice_columns(..3).unwrap(), &mut shifted),
            "`out`",
        );
        let square = row.view(&[2, 2]);
        let product = Matmul::new().run_into(
            &call(&matmul, host, Workspace::NONE),
            &square,
            &square,
            &mut row.view(&[2, 2]),
        );
        assert_refused(product, "`out`");
        assert_eq!(emulator.usage().launches, 0);

        LayerNorm::new().run_into(&queue, &x, &mut out).unwrap();
        assert_normalised(&host.download(&row));
    });
}

#[test]
fn the_switch_waits_after_a_launch_but_not_in_a_capture() {
    hosted(Emulator::new(), |emulator, host| {
        let prepared = prepare_count(&context(emulator).unwrap().sync_launches(true)).unwrap();
        let (queue, y) = (call(&prepared, host, Workspace::NONE), host.upload(&[0; 2]));
        host.with_graph(
            || count_to(&queue, &mut y.view(&[2]), 2).unwrap(),
            |replay| replay(),
        );
        assert_eq!(host.download(&y), [0, 1]);
        assert_refused(
            count_to(&queue, &mut y.view(&[2]), 1000),
            "in flight was count[BLOCK=8]",
        );
    });
}

#[test]
fn failing_each_acl_call_in_turn_gives_an_error_and_leaks_nothing_else() {
    for skipped in 0.. {
        let emulator = Emulator::new();
        let host = Host::new(&emulator, 0);
        let [x, y, out] = [&TOKENS[..], &WEIGHTS, &[0.0; 4]].map(|values| host.upload(values));
        emulator.fail_call(skipped);
        let result = context(&emulator).and_then(|context| {
            let mut prepared = Matmul::<f32>::prepare(&context.sync_launches(true))?;
            let queue = call(&prepared, &host, Workspace::NONE);
            let ran = Matmul::new().run_into(
                &queue,
                &x.view(&[2, 3]),
                &y.view(&[3, 2]),
                &mut out.view(&[2, 2]),
            );
            if ran.is_err() {
                host.download(&out);
            }
            ran.and(prepared.release())
        });
        let Some(failed) = emulator.failed_call() else {
            emulator.fail_call(u64::MAX);
            result.unwrap();
            assert_eq!(host.download(&out), [4.0, 5.0, 10.0, 11.0]);
            assert!(skipped > 20);
            break;
        };
        assert_eq!(result.expect_err(failed).acl().unwrap().call(), failed);
        let usage = emulator.usage();
        assert_eq!(usage.binaries, usize::from(failed == "aclrtBinaryUnLoad"));
        assert_eq!(usage.allocations, 3 + usize::from(failed == "aclrtFree"));
        assert_eq!(emulator.misuses(), [""; 0]);
    }
}

#[test]
fn a_dry_run_needs_a_binary_even_for_a_launch_of_no_blocks() {
    // SAFETY: no handle is passed in.
    let card = unsafe { Context::with_table(crate::idle_acl::table(false)) }.unwrap();
    let (dry_run, kernel) = (DryRun::new(&card), count::Kernel::new().unwrap());
    for blocks in [1, 0] {
        let y = &mut ascend_aot::TensorViewMut::absent();
        // SAFETY: a dry run touches no memory.
        let launched = unsafe { kernel.launch(&&dry_run, blocks, count::Args { y, n: 0 }) };
        assert!(matches!(launched, Err(Error::NoBinary { .. })), "{blocks}");
    }
}
