//! What the profiler counts on the benchmarks' shapes, so that tuning is not lost unseen.

use crate::support::*;

/// An op, a part of a benchmark's label, and its most launches, traffic over the floor and scalar
/// accesses. Traffic counts what L2 serves too.
type Bound = (&'static str, &'static str, u64, f64, u64);

const DECODE: [Bound; 10] = [
    ("rms-norm", "[1,2048]", 1, 1.0, 10),
    ("swiglu", "[8,1536]", 1, 1.0, 10),
    ("rope-cache", "[1,", 1, 1.1, 20),
    ("attention", "1x4096", 2, 1.45, 600),
    ("moe-route", "[1,128]", 1, 1.0, 10),
    ("moe-dispatch", "[1,8]", 1, 1.3, 10),
    ("moe-combine", "[1,2048]", 1, 1.02, 140),
    ("quantize", "[1,2048]", 1, 1.0, 10),
    ("matmul-int8", "[1,2048]", 1, 1.11, 0),
    ("sample", "[1,151936]", 2, 1.05, 100),
];

const LARGE: [Bound; 10] = [
    ("rms-norm", "[4096,2048]", 1, 1.01, 0),
    ("swiglu", "[32768,1536]", 1, 1.0, 80),
    ("rope-cache", "[4096,32/4", 1, 1.01, 17_000),
    ("attention", "16x4096 keys, pages of 128", 2, 1.45, 13_000),
    ("moe-route", "[4096,128]", 1, 1.0, 0),
    ("moe-dispatch", "[4096,8]", 2, 4.0, 6500),
    ("grouped-matmul", "[8,2048]", 1, 1.01, 2600),
    ("grouped-matmul", "[128,768]", 1, 1.01, 2600),
    ("moe-combine", "[4096,2048]", 1, 1.0, 66_000),
    ("quantize", "[4096,2048]", 1, 1.0, 80),
];

fn assert_within(bounds: &[Bound]) {
    let stream = emulator().stream().unwrap();
    for &(name, label, launches, traffic, scalar_accesses) in bounds {
        let trials = op(name).benchmarks().unwrap();
        let trial = trials
            .iter()
            .find(|trial| trial.label().contains(label))
            .unwrap();
        trial.stage(&stream).unwrap().launch(&stream).unwrap();
        stream.synchronize().unwrap();
        let profile = stream.device().take_profile().unwrap();
        let moved = profile.counts.gm_bytes_read + profile.counts.gm_bytes_written;
        let found = (
            profile.launches,
            moved as f64 / trial.floor_bytes() as f64,
            profile.counts.scalar_accesses,
        );
        assert!(
            found.0 <= launches && found.1 <= traffic + 1e-3 && found.2 <= scalar_accesses,
            "{trial}: {found:?}"
        );
    }
}

#[test]
fn one_token_moves_little_more_than_it_must() {
    assert_within(&DECODE);
}

#[test]
#[ignore = "large: run scripts/check large"]
fn large_shapes_move_little_more_than_they_must() {
    assert_within(&LARGE);
}
