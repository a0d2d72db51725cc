//! From the machine's events to counts and cycles, with expected values derived from the model.

use std::rc::Rc;

use ascend_aot_sys::Soc;

use crate::machine::{
    CLEAN, Core, Element, Event, Flag, Pipe, Site, Space, Transfer, TransferKind, View,
};

use super::chip::Chip;
use super::cost::{CALL, ROUND_TRIP, SCALAR_ACCESS, SYNC};
use super::counter::Counter;
use super::metrics::Counts;
use super::recorder::{KEPT_STEPS, Recorder};
use super::timeline::{Start, Timeline};

/// The counts of one block, and its cycles from its first instruction with all data in L2.
fn run<'a>(cores: &[Core], events: impl IntoIterator<Item = (Core, Event<'a>)>) -> (Counts, u64) {
    let (mut counter, mut recorder) = (Counter::default(), Recorder::new(cores));
    for (core, event) in events
        .into_iter()
        .chain(cores.iter().map(|&core| (core, Event::End)))
    {
        counter.event(core, &event);
        recorder.event(
            Site {
                core,
                instruction: 0,
                scalar_ops: 0,
            },
            &event,
        );
    }
    counter.end_block();
    let chip = Chip {
        launch_cycles: 0,
        block_cycles: 0,
        ..Chip::new(Soc::default())
    };
    let mut timeline = Timeline::new(&chip, 1, Start::Warm, 0);
    timeline.submit(Rc::new(recorder.end_block()), recorder.steps());
    (
        counter.finish(Soc::default(), &[]).0,
        timeline.finish(recorder.steps()).end,
    )
}

fn run_vector<'a>(events: impl IntoIterator<Item = Event<'a>>) -> (Counts, u64) {
    run(
        &[Core::Vector0],
        events.into_iter().map(|event| (Core::Vector0, event)),
    )
}

/// Rows of f32 from a wider matrix to UB.
fn rows(rows: i64, columns: i64) -> [(View, View); 1] {
    let view = |space, stride| {
        View::new(space, Element::F32, 0).with_axes(&[(rows, stride), (columns, 1)])
    };
    [(view(Space::Gm, 10_000), view(Space::Ub, columns))]
}

fn load(moves: &[(View, View)], by_scalar: bool) -> Event<'_> {
    let sizes = moves[0].0.sizes();
    Event::Transfer(Transfer {
        symbol: "load",
        kind: TransferKind::GmToUb,
        moves,
        padding: &[],
        padding_taint: CLEAN,
        bursts: sizes[0] as u64,
        burst_bytes: 4 * sizes[1] as u64,
        by_scalar,
    })
}

#[test]
fn a_transfer_takes_its_head_and_its_bytes() {
    let moves = rows(4, 1024);
    let (counts, cycles) = run_vector([load(&moves, false)]);
    assert_eq!(cycles, CALL + 280 + 16_384 / 64);
    assert_eq!((counts.gm_bytes_read, counts.ub_bytes), (16_384, 16_384));
    assert_eq!(counts.dma_sizes, [(16_384, 1)].into());
}

#[test]
fn short_rows_take_as_long_as_those_of_256_bytes() {
    let cycles = |columns| run_vector([load(&rows(100, columns), false)]).1;
    assert_eq!(
        [8, 64, 128].map(cycles),
        [400, 400, 800].map(|moving| CALL + 280 + moving)
    );
}

#[test]
fn an_empty_transfer_is_only_a_call() {
    let (counts, cycles) = run_vector([load(&rows(0, 64), false)]);
    assert_eq!(
        (counts.dma_transfers, counts.vector_cores, cycles),
        (0, 0, CALL + SYNC)
    );
}

#[test]
fn a_transfer_that_the_library_does_by_hand_counts_as_scalar_accesses() {
    let (counts, cycles) = run_vector([load(&rows(10, 3), true)]);
    assert_eq!(
        (
            counts.dma_transfers,
            counts.scalar_accesses,
            counts.gm_bytes_read
        ),
        (0, 60, 120)
    );
    assert_eq!(cycles, SYNC + CALL + ROUND_TRIP + 60 * SCALAR_ACCESS + SYNC);
}

#[test]
fn scalar_loads_miss_once_a_line() {
    let elements: Vec<_> = (0..32)
        .map(|index| View::new(Space::Gm, Element::I32, 4 * index))
        .collect();
    let (counts, cycles) = run_vector(elements.iter().map(Event::ScalarLoad));
    assert_eq!(
        (
            counts.scalar_accesses,
            counts.gm_bytes_read,
            counts.floor_bytes
        ),
        (32, 128, 128)
    );
    assert_eq!(cycles, 32 * SCALAR_ACCESS + 2 * ROUND_TRIP + SYNC);
}

#[test]
fn a_flag_holds_up_the_pipe_that_it_names() {
    let (moves, flag) = (
        rows(1, 64),
        Flag {
            from: Pipe::Mte2,
            to: Pipe::S,
            id: 3,
        },
    );
    let transfer = || load(&moves, false);
    let (counts, cycles) = run_vector([
        transfer(),
        Event::SetFlag(flag),
        Event::WaitFlag(flag),
        transfer(),
    ]);
    assert_eq!((counts.flag_waits, cycles), (1, 2 * (CALL + 280 + 4)));
    let (counts, cycles) = run_vector([transfer(), Event::Barrier(Some(Pipe::Mte2)), transfer()]);
    assert_eq!((counts.barriers, cycles), (1, CALL + 2 * (280 + 4)));
    // With neither, the second transfer starts during the latency of the first.
    assert_eq!(
        run_vector([transfer(), transfer()]).1,
        CALL + (50 + 4) + (280 + 4)
    );
}

#[test]
fn the_cube_waits_for_the_slower_vector_core() {
    let (moves, set) = (rows(1, 1024), || Event::SetCoreFlag {
        id: 2,
        pipe: Pipe::Mte2,
    });
    let events = [
        (Core::Vector0, set()),
        (Core::Vector1, load(&moves, false)),
        (Core::Vector1, set()),
        (Core::Cube, Event::WaitCoreFlag { id: 2 }),
    ];
    assert_eq!(
        run(&Core::ALL, events).1,
        CALL + 280 + 64 + ROUND_TRIP + SYNC
    );
}

#[test]
fn the_cube_signals_both_vector_cores_which_issue_nothing_until_then() {
    let (moves, wait) = (rows(1, 1024), || Event::WaitCoreFlag { id: 2 });
    let events = [
        (
            Core::Cube,
            Event::SetCoreFlag {
                id: 2,
                pipe: Pipe::Fix,
            },
        ),
        (Core::Vector0, wait()),
        (Core::Vector1, wait()),
        (Core::Vector1, load(&moves, false)),
    ];
    assert_eq!(
        run(&Core::ALL, events).1,
        2 * SYNC + ROUND_TRIP + CALL + 280 + 64
    );
}

#[test]
fn a_block_too_long_to_keep_is_still_counted_whole() {
    let barriers = KEPT_STEPS as u64 + 1000;
    let (counts, cycles) = run_vector((0..barriers).map(|_| Event::Barrier(Some(Pipe::V))));
    assert_eq!((counts.barriers, cycles), (barriers, (barriers + 1) * SYNC));
}
