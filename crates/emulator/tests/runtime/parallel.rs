//! Checked launches that are long enough to spread over the host's threads.

use crate::{assert_says, checked};

const BLOCKS: usize = 2000;
const LEN: usize = 64 * BLOCKS;

#[test]
fn a_race_between_the_first_block_and_the_last_is_always_told_alike() {
    for _ in 0..12 {
        let host = checked();
        let x = host.upload(&vec![0f32; 2 * LEN]);
        let y = x.wrapping_byte_add(4 * (LEN - 64));
        let outcome = host.run(
            &host.load("add_one"),
            BLOCKS as u32,
            values![x, y, LEN as i32],
        );
        assert_says(outcome, &["after a write by block 0", "block 1999"]);
    }
}

#[test]
fn a_launch_that_starts_again_finds_its_inputs_as_they_were() {
    let waivers = ascend_aot_emulator::Emulator::builder().check(true);
    let host = crate::Host::open(waivers.waive("uninitialised".parse().unwrap()));
    let x = host.allocate(4 * LEN);
    host.write(x, &vec![5f32; LEN - 1]).unwrap();
    host.run(
        &host.load("add_one"),
        BLOCKS as u32,
        values![x, x, LEN as i32],
    )
    .unwrap();
    for block in 0..BLOCKS {
        assert_eq!(host.count(x.wrapping_byte_add(256 * block)), 6.0);
    }
}

#[test]
fn what_every_thread_wrote_counts_as_written() {
    let (host, zeros) = (checked(), vec![0f32; LEN]);
    let (x, y, kernel) = (
        host.upload(&zeros),
        host.allocate(4 * LEN),
        host.load("add_one"),
    );
    for [from, to] in [[x, y], [y, x]] {
        host.run(&kernel, BLOCKS as u32, values![from, to, LEN as i32])
            .unwrap();
    }
    assert_eq!(host.count(x.wrapping_byte_add(4 * (LEN - 1))), 2.0);
}
