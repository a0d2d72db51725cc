//! The checker and the profiler cope with programs that make no sense.

use ascend_aot_emulator::Emulator;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::host::{Host, Value, magic_of, program_of};
use crate::variant;

const KERNELS: &[&str] = &[
    "add_one",
    "gpu_style_gather",
    "sum_of_positives",
    "transposed_row_sums",
    "product_corner",
    "row_argmin",
];
const NUMBERS: &[i64] = &[
    0,
    1,
    2,
    3,
    7,
    8,
    16,
    31,
    32,
    64,
    255,
    4096,
    196_576,
    -1,
    -32,
    1 << 31,
    i64::MAX,
];

/// Where the program has a constant, a size, a stride or an offset.
fn numbers_in(program: &str) -> Vec<std::ops::Range<usize>> {
    let starts = ["value = ", "array<i64: "]
        .iter()
        .flat_map(|before| program.match_indices(before));
    let range = |(at, before): (usize, &str)| {
        let start = at + before.len();
        start..start + program[start..].find([' ', ',', '>']).unwrap()
    };
    starts
        .map(range)
        .filter(|range| program[range.clone()].parse::<i64>().is_ok())
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn changed_numbers_give_findings_and_never_a_panic(
        function in select(KERNELS),
        edits in prop::collection::vec((any::<Index>(), select(NUMBERS)), 1..3),
    ) {
        let (variant, mut program) = (variant(function), program_of(variant(function)));
        for (place, number) in edits {
            program.replace_range(place.get(&numbers_in(&program)).clone(), &number.to_string());
        }
        let host = Host::open(Emulator::builder().check(true).profile(true).budget(100_000));
        let outcome = host.load_image(program.as_bytes(), Some(magic_of(variant))).and_then(|_| {
            let half_written = || {
                let buffer = host.allocate(8192);
                host.write(buffer, &[0u8; 100]).unwrap();
                Value::from(buffer)
            };
            let arguments = variant.arguments.iter();
            let values: Vec<_> = arguments.map(|a| if a.is_pointer() { half_written() } else { 5.into() }).collect();
            host.run(&host.load_as(variant, program.as_bytes(), magic_of(variant)), 2, &values)
        });
        let text = outcome.err().map(|refusal| refusal.text).unwrap_or_default();
        prop_assert!(!text.contains("a bug in the emulator"), "{}", text);
    }
}
