//! Kernels that a card would get wrong without a word, and that the emulator stops.

use crate::harness::{Case, integers};

#[test]
fn calls_that_the_library_gets_wrong_are_a_fault_that_names_them() {
    let x = integers(1, 128, -99, 99);
    for (function, call) in [
        (
            "broadcast_into_a_slice",
            "`broadcast_first_axis_align_2d_float`",
        ),
        ("scan_of_a_slice", "`cumsum_ra_float`"),
    ] {
        Case::new(function, &[&x]).fails_with(&["traps.py", call, "and slice"]);
    }
}

#[test]
fn data_that_a_call_overwrites_beside_its_result_is_uninitialised() {
    let x = integers(2, 256, -99, 99);
    for (function, first_lost) in [("transpose_into_a_slice", 3), ("sort_of_a_slice", 19)] {
        let place = format!("(`Out`) at byte offset {};", 4 * first_lost);
        Case::new(function, &[&x]).fails_with(&[&place, "beside its result"]);
    }
}
