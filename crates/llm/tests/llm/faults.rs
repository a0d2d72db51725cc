//! Faults that other engines have shipped in these ops. The results were worked out in f64.

use ascend_aot::DType::{Bf16, F16, F32};
use ascend_aot::testing::Case;
use ascend_aot::{Device, bf16};
use ascend_aot_llm::{Attention, RmsNorm, RopeCache};

use crate::support::*;

const NAN: f64 = f64::NAN;

#[test]
fn a_norm_on_heads_follows_both_strides() {
    let stream = device().stream().unwrap();
    let gap = [f32::NAN; 4];
    let rows = [[3.0, 4.0, 1.0, 1.0], gap, [1.0, 1.0, 3.0, 4.0], gap].concat();
    let mut fused = stream.upload_slice(&rows, &[2, 8]).unwrap();
    let weight = stream.upload_slice(&[1.0, 1.0], &[2]).unwrap();
    let mut q = fused.slice_columns_mut(..4).unwrap();
    RmsNorm::new(&weight)
        .run_on_heads(&stream, &mut q.heads_mut(2).unwrap())
        .unwrap();
    let found: Vec<_> = stream
        .download_vec(&q)
        .unwrap()
        .into_iter()
        .map(f64::from)
        .collect();
    assert_near(
        &found,
        &[0.848528, 1.131371, 1.0, 1.0, 1.0, 1.0, 0.848528, 1.131371],
        1e-6,
    );
}

#[test]
fn a_norm_rounds_once() {
    let case = Case::new()
        .values("x", &[2], [3, 4])
        .values("weight", &[2], [3]);
    assert_eq!(
        run("rms-norm", &case, Bf16, ["out"]),
        [[2.546875, 3.390625]]
    );
}

/// One head of `q`, `k` and `v` for each position, with a table for a base of 10,000.
fn rope(head: &[f64], rotated: usize, positions: &[i32], slots: &[i32]) -> Case {
    let rows = *positions.iter().max().unwrap() as usize + 1;
    let table = (0..rows * rotated).map(|at| {
        let (column, half) = (at % rotated, rotated / 2);
        let angle = (at / rotated) as f64 * 1e4_f64.powf(-((column % half) as f64) / half as f64);
        if column < half {
            angle.cos()
        } else {
            angle.sin()
        }
    });
    let mut case = Case::new().values("cos-sin", &[rows, rotated], table);
    for name in ["q", "k", "v"] {
        case = case.values(name, &[positions.len(), 1, head.len()], head.to_vec());
    }
    case.values("positions", &[positions.len()], positions.to_vec())
        .values("slots", &[slots.len()], slots.to_vec())
        .values("k-cache", &[1, 16, 1, head.len()], [9])
        .values("v-cache", &[1, 16, 1, head.len()], [9])
}

#[test]
fn angles_are_not_rounded_to_the_type() {
    let [q] = run(
        "rope-cache",
        &rope(&[1.0, 0.0], 2, &[257, 15962], &[0, 1]),
        Bf16,
        ["q-out"],
    );
    assert_near(&q, &[0.819306, -0.573357, -0.908016, 0.418936], 2e-3);
}

#[test]
fn sines_start_at_half_of_a_size_that_is_no_power_of_two() {
    for (size, rotated) in [(128, 96), (192, 192)] {
        let mut head = vec![0.0; size];
        head[rotated..].fill(7.0);
        let mut expected = head.clone();
        (head[0], expected[0], expected[rotated / 2]) = (1.0, 0.540302, 0.841471);
        let [q] = run(
            "rope-cache",
            &rope(&head, rotated, &[1], &[0]),
            F32,
            ["q-out"],
        );
        assert_near(&q, &expected, 1e-6);
    }
}

#[test]
fn padding_slots_change_no_row() {
    let case = rope(&[1.0, 2.0], 2, &[0; 3], &[5, -1, -1]);
    let mut expected = vec![9.0; 32];
    expected[10..12].copy_from_slice(&[1.0, 2.0]);
    assert_eq!(
        run("rope-cache", &case, F16, ["k-cache", "v-cache"]),
        [expected.clone(), expected]
    );
}

/// One head, whose every element is `q`, over rows whose every element is as in `keys` and `values`.
fn attention(q: f64, queries: usize, keys: &[f64], values: &[f64]) -> Case {
    let cache = |rows: &[f64]| {
        let row = |row| [rows.get(row).copied().unwrap_or(NAN); 64];
        (0..16).flat_map(row).collect::<Vec<_>>()
    };
    Case::new()
        .values("q", &[queries, 1, 64], [q])
        .values("k-cache", &[1, 16, 1, 64], cache(keys))
        .values("v-cache", &[1, 16, 1, 64], cache(values))
        .values("block-tables", &[1, 1], [0])
        .values("kv-lengths", &[1], [keys.len() as i32])
}

/// In both kernels, where it has one query.
#[track_caller]
fn assert_attends(case: Case, expected: &[f64]) {
    let prefill = case
        .clone()
        .values("q-starts", &[2], [0, expected.len() as i32]);
    let decode = (expected.len() == 1).then_some(case);
    let expected: Vec<_> = expected.iter().flat_map(|&value| [value; 64]).collect();
    for case in decode.into_iter().chain([prefill]) {
        let [out] = run("attention", &case, F16, ["out"]);
        assert_near(&out, &expected, 1e-3);
    }
}

#[test]
fn unused_rows_of_the_cache_are_not_read() {
    assert_attends(attention(1.0, 1, &[0.0; 2], &[1.0, 3.0]), &[2.0]);
}

#[test]
fn a_window_is_exactly_as_wide_as_it_says() {
    let case = attention(0.0, 1, &[0.0; 5], &[0.0, 1.0, 2.0, 3.0, 4.0]);
    assert_attends(case.option("window", 2), &[3.5]);
    let case = attention(
        0.0,
        1,
        &[NAN, NAN, NAN, 0.0, 0.0],
        &[NAN, NAN, NAN, 3.0, 4.0],
    );
    assert_attends(case.option("window", 2), &[3.5]);
}

#[test]
fn a_chunks_mask_is_aligned_at_its_end() {
    assert_attends(
        attention(0.0, 2, &[0.0; 4], &[0.0, 1.0, 2.0, 3.0]),
        &[1.0, 1.5],
    );
}

#[test]
fn very_low_scores_still_weigh_and_an_empty_sequence_gives_zeros() {
    assert_attends(
        attention(32.0, 1, &[-32.0; 2], &[1.0, 3.0]).option("scale", 1),
        &[2.0],
    );
    assert_attends(attention(1.0, 1, &[], &[]), &[0.0]);
}

#[test]
fn an_offset_of_two_to_the_31_elements_does_not_wrap() {
    let stream = Device::auto().unwrap().stream().unwrap();
    let [mut keys, mut values] = [(); 2].map(|()| stream.empty(&[16385, 128, 8, 128]).unwrap());
    let token: Vec<_> = (0..1024)
        .map(|at| bf16::from_f32((at % 200) as f32))
        .collect();
    let (x, mut out) = (
        stream.upload_slice(&token, &[1, 1024]).unwrap(),
        stream.empty(&[1, 1024]).unwrap(),
    );
    let [first, slot, length] =
        [0, 16384 * 128, 1].map(|value| stream.upload_slice(&[value], &[1]).unwrap());
    let table = stream.upload_slice(&[16384], &[1, 1]).unwrap();
    let angles = stream.upload_slice(&[1.0, 0.0], &[1, 2]).unwrap();

    let (x, mut heads) = (x.heads(128).unwrap(), out.heads_mut(128).unwrap());
    RopeCache::new(&angles, &first, &slot)
        .run_into(&stream, [&x; 3], &mut heads, [&mut keys, &mut values])
        .unwrap();
    assert_eq!(
        stream
            .download_vec(&values.at(16384).unwrap().at(0).unwrap())
            .unwrap(),
        token
    );
    stream
        .write(&[bf16::NAN; 1024], heads.matrix_mut())
        .unwrap();
    Attention::new(&table, &length)
        .run_into(&stream, &x, [&keys, &values], &mut heads)
        .unwrap();
    assert_eq!(stream.download_vec(&out).unwrap(), token);
}

#[test]
fn logits_that_are_no_numbers_still_give_distinct_experts() {
    let sound = [0.0, 1.0, 2.0, 3.0, 9.0, 5.0, 9.0, 7.0];
    let logits = [[NAN; 8], [f64::NEG_INFINITY; 8], [0.0; 8], sound].concat();
    let case = Case::new()
        .values("logits", &[4, 8], logits)
        .option("top-k", 2);
    let [experts, weights] = run("moe-route", &case, Bf16, ["experts", "weights"]);
    assert_eq!(experts, [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 4.0, 6.0]);
    assert_eq!(weights[4..], [0.5; 4]);
}

#[test]
fn groups_rank_by_their_two_best_and_the_bias_stays_out_of_the_weights() {
    let case = Case::new()
        .values("logits", &[1, 8], [0, 0, 0, 0, 0, 1, 0, 0])
        .values(
            "bias",
            &[8],
            [-0.6, -2.0, -2.0, -2.0, -0.8, -1.1, -2.0, -2.0],
        )
        .option("scoring", "sigmoid")
        .option("top-k", 2)
        .option("groups", 2)
        .option("top-groups", 1)
        .option("scale", 2.5);
    let [experts, weights] = run("moe-route", &case, F32, ["experts", "weights"]);
    assert_eq!(experts, [4.0, 5.0]);
    assert_near(&weights, &[1.015386, 1.484614], 1e-6);
}

#[test]
fn an_empty_group_shifts_no_row() {
    let case = Case::new()
        .values("x", &[5, 1], [1])
        .values("weights", &[3, 1, 1], [1, 2, 3])
        .values("offsets", &[4], [0, 2, 2, 5]);
    assert_eq!(
        run("grouped-matmul", &case, F16, ["out"]),
        [[1.0, 1.0, 3.0, 3.0, 3.0]]
    );
}

#[test]
fn rows_of_zeros_and_of_huge_values_quantise() {
    let case = Case::new().values("x", &[2, 3], [0, 0, 0, 1 << 24, -(1 << 22), 0]);
    let [out, scales] = run("quantize", &case, Bf16, ["out", "scales"]);
    assert_eq!(out, [0.0, 0.0, 0.0, 127.0, -32.0, 0.0]);
    assert_near(&scales, &[0.0, 132_104.06], 1e-7);
    let (stream, trial) = (
        device().stream().unwrap(),
        op("quantize").trial(&case, Bf16).unwrap(),
    );
    assert!(trial.verify_with_gaps(&stream, 5).unwrap().passed());
}

#[test]
fn ties_at_the_edge_of_top_k_stay_and_nothing_else_does() {
    let case = Case::new()
        .values("logits", &[4, 4], [0.4, 0.3, 0.3, 0.0].map(f64::ln))
        .values("temperature", &[4], [1])
        .values("top-k", &[4], [2])
        .values("uniform", &[4], [0.39, 0.41, 0.71, 0.999_999_9]);
    assert_eq!(run("sample", &case, F32, ["out"]), [[0.0, 1.0, 2.0, 2.0]]);
}
