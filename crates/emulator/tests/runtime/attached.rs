//! Host memory as an allocation, and launches that are profiled apart.

use std::ptr::NonNull;

use ascend_aot_emulator::{Attached, Emulator};

use crate::host::Host;
use crate::{assert_says, checked};

const FILLER: [u8; 4] = [0xa5, 0xff, 0xf9, 0xff];

#[test]
fn kernels_and_the_checker_see_what_the_host_writes_in_place() {
    let host = checked();
    let mut values = vec![f32::from_le_bytes(FILLER); Attached::room_for(32) / 4];
    let start = NonNull::from(values.as_mut_slice()).cast::<f32>();
    // SAFETY: `values` has the room, and is reached only through `start` while it is attached.
    let mut attached = unsafe { host.emulator.attach(start.cast(), 32) }.unwrap();
    let (kernel, x) = (host.load("add_one"), attached.as_ptr());
    for index in 0..5 {
        // SAFETY: it is one of the 8 elements.
        unsafe { start.add(index).write(index as f32) };
    }
    attached.written_except(FILLER);

    host.run(&kernel, 1, values![x, x, 5]).unwrap();
    let y = host.allocate(64);
    let hole = "source is argument 0 (`X`) at byte offset 20";
    assert_says(host.run(&kernel, 1, values![x, y, 6]), &[hole]);
    assert_says(host.run(&kernel, 1, values![y, x, 9]), &["out-of-bounds"]);
    let live = host.emulator.usage().allocations;
    drop(attached);
    assert_eq!(host.emulator.usage().allocations, live - 1);
    assert_eq!(values[..5], [1.0, 2.0, 3.0, 4.0, 5.0]);
}

#[test]
fn a_launch_that_is_profiled_apart_stays_out_of_the_profile() {
    for profiled in [false, true] {
        let host = Host::open(Emulator::builder().profile(profiled));
        let (kernel, x) = (host.load("add_one"), host.upload(&[0f32; 8]));
        let run = |count| host.run(&kernel, 1, values![x, x, count]).unwrap();
        let apart = host.emulator.profile_apart(|| run(8));
        run(2);
        assert_eq!(apart.counts.gm_bytes_written, 32);
        let written = host.emulator.take_profile().counts.gm_bytes_written;
        assert_eq!(written, if profiled { 8 } else { 0 });
    }
}
