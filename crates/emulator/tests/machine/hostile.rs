//! Damaged programs are refused, fault or run. They never panic or hang.

use ascend_aot_emulator::machine::{FaultKind, Program};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::builder::Function;
use crate::cube::{BiasLoad, Matmul, PLAIN};
use crate::device::Device;
use crate::observed::Log;
use crate::{synchronisation, transfers};

const NUMBERS: [i64; 16] = [
    0,
    1,
    -1,
    2,
    3,
    7,
    8,
    17,
    32,
    4096,
    65536,
    196_600,
    1 << 31,
    1 << 61,
    i64::MAX,
    i64::MIN + 1,
];

fn program() -> impl Strategy<Value = String> {
    select(vec![
        transfers::row_copy(0, 0, 4, 0),
        Matmul {
            bias: Some(BiasLoad::Plain),
            ..PLAIN
        }
        .program(),
        Matmul {
            input: ("f16", "half"),
            transposed: [true; 2],
            ..PLAIN
        }
        .program(),
        synchronisation::ping_pong(3),
        synchronisation::locked_fold(&["sync_block_unlock"]),
    ])
}

/// Returns whether the program loaded.
fn survive(text: &str) -> bool {
    let Ok(program) = Program::load(text) else {
        return false;
    };
    let mut device = (0..4).fold(Device::new().blocks(2), |device, _| {
        device.with(&[0_u8; 16384])
    });
    device.step_budget = 20_000;
    let _ = device.launch(&program, None);
    let _ = device.launch(&program, Some(&mut Log::default()));
    true
}

/// The constants, sizes, strides and offsets of a program.
fn numbers(text: &str) -> Vec<std::ops::Range<usize>> {
    let is_part = |c: char| c == '-' || c.is_ascii_digit();
    (text.match_indices(' ').map(|(space, _)| space + 1))
        .map(|start| start..start + text[start..].find(|c| !is_part(c)).unwrap_or(0))
        .filter(|range| text[range.clone()].parse::<i64>().is_ok())
        .collect()
}

/// The uses and definitions of values.
fn values(text: &str) -> Vec<std::ops::Range<usize>> {
    let end = |start: usize| start + text[start..].find([',', ')', ':']).unwrap();
    text.match_indices('%')
        .map(|(start, _)| start..end(start))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_numbers_load_and_end(
        mut text in program(),
        edits in prop::collection::vec((any::<Index>(), select(&NUMBERS)), 1..4),
    ) {
        for (place, number) in edits {
            text.replace_range(place.get(&numbers(&text)).clone(), &number.to_string());
        }
        prop_assert!(survive(&text));
    }

    #[test]
    fn spliced_text_does_no_harm(mut text in program(), places: [Index; 2], lengths in [0..40_usize, 0..40]) {
        let [cut, copied] = [0, 1].map(|which| {
            let start = places[which].index(text.len());
            start..text.len().min(start + lengths[which])
        });
        let piece = text[copied].to_owned();
        text.replace_range(cut, &piece);
        survive(&text);
    }

    /// Nearly every splice breaks the syntax. This keeps it, and so reaches the decoder.
    #[test]
    fn a_value_in_the_wrong_place_does_no_harm(mut text in program(), places: [Index; 2]) {
        let values = values(&text);
        let [replaced, copied] = places.map(|place| place.get(&values).clone());
        let value = text[copied].to_owned();
        text.replace_range(replaced, &value);
        survive(&text);
    }
}

#[test]
fn a_program_that_is_cut_off_anywhere_is_refused() {
    for text in [
        transfers::row_copy(0, 0, 4, 0),
        synchronisation::ping_pong(3),
    ] {
        for end in 0..text.trim_end().len() {
            assert!(!survive(&text[..end]), "{}", &text[..end]);
        }
    }
}

#[test]
fn what_a_call_overwrites_counts_against_the_budget() {
    let reductions = |padded_rows: i64| {
        let mut f = Function::default();
        let source = f.buffer("ub", "f16", 0, &[(1, 16 * padded_rows), (1, 16), (16, 1)]);
        let target = f.buffer("ub", "f16", 64, &[(1, 2 * padded_rows), (1, 2), (1, 1)]);
        f.repeat(50, &[], |f, _| {
            f.call("reduce_max_aar_half", &[&source, &target], &[0]);
            vec![]
        });
        f.on_vector_core()
    };
    let mut device = Device::new();
    device.step_budget = 10_000;
    let fault = device.run(&reductions(1)).fault(&reductions(49_000));
    assert_eq!(fault.kind, FaultKind::BudgetExhausted(10_000));
}
