//! Timelines on a chip with round figures, so that each expected time is plain arithmetic.

use crate::machine::{Core, Pipe};
use crate::profiler::cost::Cost;
use crate::profiler::runs::Runs;
use crate::profiler::step::{Action, Channel, Step, Traffic};

use super::*;

/// A line of 512 B takes 8 cycles on L2 and 64 on HBM. L2 holds four lines.
const CHIP: Chip = Chip {
    cycles_per_us: 1000.0,
    launch_cycles: 0,
    block_cycles: 0,
    hbm_bytes_per_cycle: 8.0,
    l2_bytes_per_cycle: 64.0,
    l2_bytes: 2048,
};

/// A step, and the address of its traffic.
type Line = (Step, Option<u64>);

fn step(pipe: Pipe, action: Action) -> Line {
    (
        Step {
            scalar_cycles: 0,
            pipe,
            action,
        },
        None,
    )
}

fn work(pipe: Pipe, occupancy: u64, latency: u64) -> Line {
    step(
        pipe,
        Action::Work {
            instruction: 0,
            cost: Cost { occupancy, latency },
            traffic: None,
        },
    )
}

fn after(scalar_cycles: u64, (step, address): Line) -> Line {
    (
        Step {
            scalar_cycles,
            ..step
        },
        address,
    )
}

/// Moves `count` lines from the one numbered `first`. Each would take the core 4 cycles.
fn transfer(pipe: Pipe, first: u64, count: u64) -> Line {
    let (writes, parts) = (pipe == Pipe::Mte3, vec![(0, Runs::single(count * 512))]);
    let (cost, traffic) = (Cost::blocking(count * 4), Some(Traffic { writes, parts }));
    (
        step(
            pipe,
            Action::Work {
                instruction: 0,
                cost,
                traffic,
            },
        )
        .0,
        Some(first * 512),
    )
}

fn load(line: u64) -> Line {
    transfer(Pipe::Mte2, line, 1)
}

fn store(line: u64) -> Line {
    transfer(Pipe::Mte3, line, 1)
}

fn set(pipe: Pipe, flag: u16) -> Line {
    step(
        pipe,
        Action::Signal {
            channel: Channel::Pipes {
                core: Core::Vector0,
                flag,
            },
            delay: 0,
        },
    )
}

fn wait(pipe: Pipe, flag: u16) -> Line {
    step(
        pipe,
        Action::Wait(Channel::Pipes {
            core: Core::Vector0,
            flag,
        }),
    )
}

fn record(steps: &mut Steps, cores: [&[Line]; 3]) -> Recording {
    let mut recording = Recording::default();
    for (core, lines) in recording.cores.iter_mut().zip(cores) {
        for (step, address) in lines {
            core.steps.push(steps.intern(step.clone(), ""));
            core.addresses.extend(address);
        }
    }
    recording
}

fn play_with(mut timeline: Timeline, blocks: &[&[Line]]) -> Outcome {
    let mut steps = Steps::default();
    for block in blocks {
        let recording = record(&mut steps, [&[], block, &[]]);
        timeline.submit(Rc::new(recording), &steps);
    }
    timeline.finish(&steps)
}

/// Plays vector blocks, each on a core of its own.
fn play(blocks: &[&[Line]]) -> Outcome {
    play_with(
        Timeline::new(&CHIP, blocks.len(), Start::Cold, 10_000),
        blocks,
    )
}

fn spans(outcome: &Outcome, slot: usize, pipe: Pipe) -> Vec<(u64, u64)> {
    let spans = outcome.slots[slot]
        .spans
        .iter()
        .filter(|span| span.pipe == pipe);
    spans.map(|span| (span.start, span.end)).collect()
}

#[test]
fn pipes_run_side_by_side_unless_a_flag_orders_them() {
    let (fetch, compute) = (work(Pipe::Mte2, 100, 20), work(Pipe::V, 50, 5));
    assert_eq!(play(&[&[fetch.clone(), compute.clone()]]).end, 120);
    let ordered = play(&[&[fetch, set(Pipe::Mte2, 0), wait(Pipe::V, 0), compute]]);
    assert_eq!(spans(&ordered, 0, Pipe::V), [(120, 175)]);
}

#[test]
fn a_barrier_exposes_the_latency_that_back_to_back_work_hides() {
    let add = work(Pipe::V, 10, 35);
    let hidden = play(&[&[add.clone(), add.clone()]]);
    assert_eq!(spans(&hidden, 0, Pipe::V), [(0, 45), (45, 55)]);
    assert_eq!(
        hidden.slots[0].busy[Core::Vector0 as usize][Pipe::V as usize],
        55
    );
    assert_eq!(
        play(&[&[add.clone(), step(Pipe::V, Action::Barrier), add]]).end,
        90
    );
}

#[test]
fn nothing_starts_before_the_scalar_pipe_has_issued_it() {
    let outcome = play(&[&[
        after(10, work(Pipe::V, 100, 0)),
        after(10, set(Pipe::V, 0)),
        after(10, wait(Pipe::S, 0)),
        after(10, work(Pipe::Mte3, 7, 0)),
    ]]);
    assert_eq!(spans(&outcome, 0, Pipe::S), [(0, 30), (110, 120)]);
    assert_eq!(spans(&outcome, 0, Pipe::Mte3), [(120, 127)]);
}

#[test]
fn a_join_waits_for_one_pipe_or_for_all() {
    let joined_at = |pipe| {
        let join = step(Pipe::S, Action::Join(pipe));
        let outcome = play(&[&[load(0), work(Pipe::V, 30, 5), join, work(Pipe::Mte3, 1, 0)]]);
        spans(&outcome, 0, Pipe::Mte3)[0].0
    };
    assert_eq!((joined_at(Some(Pipe::V)), joined_at(None)), (35, 64));
}

#[test]
fn a_second_buffer_overlaps_loading_with_computing() {
    // Long enough that the scalar pipe runs into its lookahead.
    let end = |buffers: u16| {
        let mut lines: Vec<_> = (0..buffers).map(|buffer| set(Pipe::V, buffer)).collect();
        for round in 0..1000 {
            lines.extend([
                wait(Pipe::Mte2, round % buffers),
                load(round.into()),
                set(Pipe::Mte2, 9),
            ]);
            lines.extend([
                wait(Pipe::V, 9),
                work(Pipe::V, 100, 0),
                set(Pipe::V, round % buffers),
            ]);
        }
        play(&[&lines]).end
    };
    assert_eq!((end(1), end(2)), (1000 * (64 + 100), 64 + 1000 * 100));
}

#[test]
fn signals_between_cores_queue_up_and_take_time() {
    let channel = Channel::Cores {
        from: Core::Cube,
        to: Core::Vector0,
        id: 0,
    };
    let produce = [
        work(Pipe::Fix, 100, 0),
        step(Pipe::Fix, Action::Signal { channel, delay: 30 }),
    ];
    let consume = [step(Pipe::V, Action::Wait(channel)), work(Pipe::V, 10, 0)];
    let (cube, vector) = (
        [produce.clone(), produce].concat(),
        [consume.clone(), consume].concat(),
    );
    let (mut steps, mut timeline) = (Steps::default(), Timeline::new(&CHIP, 1, Start::Cold, 99));
    timeline.submit(Rc::new(record(&mut steps, [&cube, &vector, &[]])), &steps);
    assert_eq!(
        spans(&timeline.finish(&steps), 0, Pipe::V),
        [(130, 140), (230, 240)]
    );
}

#[test]
fn cores_share_hbm_in_the_order_of_time() {
    // The second block asks first, although it is recorded last.
    let outcome = play(&[&[after(10, load(0))], &[load(1), load(2)]]);
    assert_eq!(spans(&outcome, 0, Pipe::Mte2), [(10, 128)]);
    assert_eq!(spans(&outcome, 1, Pipe::Mte2), [(0, 64), (64, 192)]);
}

#[test]
fn a_short_transfer_waits_for_one_piece_of_a_long_one() {
    let outcome = play(&[&[transfer(Pipe::Mte2, 0, 24)], &[after(10, load(99))]]);
    assert_eq!(spans(&outcome, 0, Pipe::Mte2), [(0, 25 * 64)]);
    assert_eq!(spans(&outcome, 1, Pipe::Mte2), [(10, 9 * 64)]);
}

#[test]
fn a_core_is_no_faster_than_its_own_rate() {
    let chip = Chip {
        hbm_bytes_per_cycle: 1e6,
        l2_bytes_per_cycle: 1e6,
        ..CHIP
    };
    let timeline = Timeline::new(&chip, 1, Start::Cold, 0);
    assert_eq!(
        play_with(timeline, &[&[transfer(Pipe::Mte2, 0, 25)]]).end,
        25 * 4
    );
}

#[test]
fn a_line_that_another_core_has_read_comes_from_l2() {
    let outcome = play(&[&[after(100, load(0))], &[load(0)]]);
    assert_eq!(spans(&outcome, 0, Pipe::Mte2), [(100, 108)]);
    assert_eq!(spans(&outcome, 1, Pipe::Mte2), [(0, 64)]);
}

#[test]
fn l2_forgets_what_does_not_fit() {
    let twice = |lines: u64| play(&[&(0..lines).chain(0..lines).map(load).collect::<Vec<_>>()]);
    assert_eq!((twice(4).end, twice(4).fits_l2), (4 * 64 + 4 * 8, true));
    assert_eq!((twice(5).end, twice(5).fits_l2), (10 * 64, false));
}

#[test]
fn a_written_line_goes_to_hbm_once_even_if_it_was_read_before() {
    let outcome = play(&[&[load(0), after(100, store(0)), store(0)]]);
    assert_eq!(spans(&outcome, 0, Pipe::Mte3), [(100, 164), (164, 172)]);
}

#[test]
fn a_warm_launch_shares_only_l2() {
    let timeline = Timeline::new(&CHIP, 2, Start::Warm, 0);
    assert_eq!(
        play_with(timeline, &[&[load(0), load(1)], &[store(2)]]).end,
        3 * 8
    );
}

#[test]
fn each_block_pays_its_start_and_goes_to_the_core_that_is_free_first() {
    let chip = Chip {
        launch_cycles: 1000,
        block_cycles: 50,
        ..CHIP
    };
    let (long, short) = ([work(Pipe::V, 200, 0)], [work(Pipe::V, 10, 0)]);
    let outcome = play_with(
        Timeline::new(&chip, 2, Start::Cold, 99),
        &[&long, &short, &short],
    );
    let run = |block, start, end| BlockRun {
        block,
        start,
        end: Some(end),
    };
    assert_eq!(outcome.slots[0].blocks, [run(0, 1000, 1250)]);
    assert_eq!(
        outcome.slots[1].blocks,
        [run(1, 1000, 1060), run(2, 1060, 1120)]
    );
    assert_eq!(
        outcome.slots[1].busy[Core::Vector0 as usize][Pipe::S as usize],
        100
    );
    assert_eq!((outcome.end, outcome.cut), (1250, false));
}

#[test]
fn running_out_of_room_cuts_the_listing_but_not_the_time() {
    let lines = vec![work(Pipe::V, 10, 0); 100];
    let outcome = play_with(Timeline::new(&CHIP, 1, Start::Cold, 8), &[&lines, &lines]);
    assert_eq!(
        (outcome.slots[0].blocks.len(), outcome.slots[0].spans.len()),
        (1, 7)
    );
    assert_eq!((outcome.end, outcome.cut), (2000, true));
}

#[test]
fn a_block_that_was_cut_short_is_scaled_up() {
    let (mut steps, mut timeline) = (Steps::default(), Timeline::new(&CHIP, 1, Start::Cold, 0));
    let recording = record(&mut steps, [&[], &vec![work(Pipe::V, 10, 0); 4], &[]]);
    timeline.submit(
        Rc::new(Recording {
            dropped: 6,
            ..recording
        }),
        &steps,
    );
    assert_eq!(timeline.finish(&steps).end, 100);
}
