//! Planted races, unpaired flags and deadlocks, each beside its correct form.

use ascend_aot_sys::*;

use crate::host::{Host, Kernel, Outcome, program_of};
use crate::{assert_says, checked, line, variant};

fn is_flag(line: &str, from: &str, to: &str) -> bool {
    line.contains(&format!("set_pipe = #hivm.pipe<PIPE_{from}>"))
        && line.contains(&format!("wait_pipe = #hivm.pipe<PIPE_{to}>"))
}

fn add_one_without(dropped: impl Fn(&str) -> bool) -> Outcome {
    let host = checked();
    let (x, y) = (host.upload(&[0f32; 100]), host.allocate(400));
    host.run(
        &host.load_without("add_one", dropped),
        2,
        values![x, y, 100],
    )
}

fn product(host: &Host, kernel: &Kernel) -> Outcome {
    let x = host.upload(&[1f32; 32 * 32]);
    host.run(kernel, 1, values![x, x, host.allocate(4096), 32, 32])
}

#[test]
fn a_store_that_does_not_wait_for_its_data_races() {
    add_one_without(|_| false).unwrap();
    assert_says(
        add_one_without(|line| is_flag(line, "V", "MTE3")),
        &[
            &line("add_one: store"),
            "race between pipes at byte",
            "MTE3 of vector core 0 for argument 1 (`Y`)",
        ],
    );
}

#[test]
fn dependent_vector_calls_need_a_barrier() {
    let host = checked();
    let kernel = host.load_without("sum_of_positives", |line| line.contains("pipe_barrier"));
    let outcome = host.run(
        &kernel,
        1,
        values![host.upload(&[0f32; 64]), host.allocate(4), 64],
    );
    assert_says(
        outcome,
        &[
            "race between pipes",
            "by pipe V of vector core 0 is not ordered after",
        ],
    );
}

#[test]
fn a_loop_of_one_call_may_keep_its_scratch_space() {
    let host = checked();
    let (x, indices) = (host.upload(&[1f32; 29]), host.allocate(4 * 29));
    host.run(&host.load("row_argmin"), 1, values![x, indices])
        .unwrap();
    assert_eq!(host.download::<[i32; 29]>(indices), [0; 29]);
}

#[test]
fn a_vector_core_that_does_not_wait_for_the_cube_races() {
    let host = checked();
    product(&host, &host.load("product_corner")).unwrap();
    let kernel = host.load_without("product_corner", |line| {
        line.contains("hivm.hir.sync_block_")
    });
    assert_says(
        product(&host, &kernel),
        &[
            "planted.py:",
            "race between cores on the workspace at byte offset 0",
        ],
    );
}

#[test]
fn a_vector_core_that_stores_nothing_may_read_what_the_other_overwrites() {
    let host = checked();
    let (x, y) = (host.upload(&[1f32; 17 * 17]), host.upload(&[1f32; 17 * 17]));
    host.run(&host.load("add_product"), 1, values![x, y])
        .unwrap();
    assert_eq!(host.count(y), 35.0);
}

#[test]
fn a_flag_that_nobody_waits_for_is_reported() {
    let host = checked();
    let variant = variant("add_one");
    let program = program_of(variant);
    let set = program
        .lines()
        .find(|line| line.contains("set_flag") && is_flag(line, "V", "MTE3"))
        .unwrap();
    let spare = set.replace("EVENT_ID0", "EVENT_ID5");
    for (copies, expected) in [(1, "still set when the block ends"), (2, "is set again")] {
        let program = program.replacen(
            set,
            &format!("{set}{}", format!("\n{spare}").repeat(copies)),
            1,
        );
        let kernel = host.load_as(
            variant,
            program.as_bytes(),
            ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE,
        );
        let x = host.upload(&[0f32]);
        assert_says(
            host.run(&kernel, 1, values![x, x, 1]),
            &["planted.py:", "flag 5 from V to MTE3", expected],
        );
    }
}

#[test]
fn a_wait_with_no_set_is_a_deadlock() {
    let outcome = add_one_without(|line| line.contains("set_flag") && is_flag(line, "V", "MTE3"));
    assert_says(
        outcome,
        &[&line("add_one: store"), "deadlock", "from V to MTE3"],
    );

    let host = checked();
    let outcome = product(
        &host,
        &host.load_without("product_corner", |line| line.contains("sync_block_set")),
    );
    assert_eq!(
        outcome.as_ref().unwrap_err().code,
        ACL_ERROR_RT_AICORE_TIMEOUT
    );
    assert_says(outcome, &["planted.py:", "deadlock", "cross-core flag"]);
}

#[test]
fn blocks_that_write_the_same_place_race() {
    let host = checked();
    let (kernel, y) = (host.load("last_block_wins"), host.allocate(96));
    host.run(&kernel, 1, values![y]).unwrap();
    assert_says(
        host.run(&kernel, 2, values![y]),
        &[
            &line("last_block_wins: store"),
            "race between blocks on argument 0 (`Y`) at byte offset 64",
        ],
    );
}

#[test]
fn a_block_that_reads_what_another_wrote_races() {
    let host = checked();
    assert_says(
        host.run(
            &host.load("read_previous_block"),
            2,
            values![host.upload(&[0f32; 24])],
        ),
        &[
            &line("read_previous_block: load"),
            "(`Y`) at byte offset 32: a read",
            "a write by block 0",
        ],
    );
}

#[test]
fn atomics_and_locks_do_not_race() {
    let host = checked();
    let (x, y) = (host.upload(&[1f32; 8]), host.upload(&[0f32; 8]));
    host.run(&host.load("add_atomically"), 3, values![x, y])
        .unwrap();
    assert_eq!(host.download::<[f32; 8]>(y), [3f32; 8]);
    assert_says(
        host.run(&host.load("add_atomically"), 2, values![y, y]),
        &["after an atomic update"],
    );

    let (x, y) = (host.upload(&[5; 8]), host.upload(&[1; 8]));
    host.run(&host.load("xor_under_lock"), 3, values![x, y])
        .unwrap();
    assert_eq!(host.download::<[i32; 8]>(y), [4; 8]);
}

#[test]
fn streams_race_whichever_the_emulator_runs_first() {
    for first_synced in [0, 1] {
        let host = checked();
        let (stream, counter) = host.pending_increment();
        let streams = [stream, host.stream()];
        host.increment(streams[1], counter);
        host.sync(streams[first_synced]).unwrap();
        assert_says(
            host.sync(streams[1 - first_synced]),
            &[
                "race between streams",
                "(`Y`) at byte offset 0",
                &line("add_one: store"),
            ],
        );
    }
}

#[test]
fn an_event_a_sync_or_a_query_orders_streams() {
    let host = checked();
    let ((mut stream, counter), mut other) = (host.pending_increment(), host.stream());
    for way in 0..4 {
        let event = host.recorded_event(ACL_EVENT_SYNC, stream);
        match way {
            0 => acl!(host, aclrtStreamWaitEvent(other, event)).unwrap(),
            1 => acl!(host, aclrtSynchronizeEvent(event)).unwrap(),
            2 => while acl!(host, aclrtQueryEventStatus(event; OUT)) == Ok(0) {},
            _ => while acl!(host, aclrtStreamQuery(stream; OUT)) == Ok(1) {},
        }
        host.increment(other, counter);
        (stream, other) = (other, stream);
    }
    acl!(host, aclrtSynchronizeDevice()).unwrap();
    assert_eq!(host.count(counter), 5.0);
}

#[test]
fn streams_may_share_inputs_and_split_an_output() {
    let host = checked();
    let (kernel, x, y) = (
        host.load("add_one"),
        host.upload(&[0f32; 3]),
        host.allocate(24),
    );
    for half in [y, y.wrapping_byte_add(12)] {
        host.launch(&kernel, 1, host.stream(), values![x, half, 3])
            .unwrap();
    }
    acl!(host, aclrtSynchronizeDevice()).unwrap();
}

#[test]
fn a_blocking_copy_races_with_queued_work() {
    let host = checked();
    let (stream, counter) = host.pending_increment();
    host.count(counter);
    assert_says(
        host.sync(stream),
        &["race between a stream and the host", "(`Y`)"],
    );
}
