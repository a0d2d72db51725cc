//! Failures and warnings that name their cause. Each cure that they give is tried too.

use std::fs;

use crate::project::{COPY, POINTERS, Project, assert_says};

fn kernel(parameters: &str, body: &str, keys: &str) -> Project {
    let body = body.replace('\n', "\n    ");
    Project::new(
        &format!("@triton.jit\ndef k({parameters}):\n    {body}\n"),
        keys,
    )
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn an_overflow_names_what_inflates_the_kernel() {
    let with_stride = "signature = { X = '*fp32', Y = '*fp32', s = 'i32' }";
    let copy = |offsets| format!("i = {offsets}\ntl.store(Y + i, tl.load(X + i) + 1)");
    let strided = kernel("X, Y, s", &copy("tl.arange(0, 8192) * s"), with_stride);
    assert_says(
        strided.error(),
        &["the access at k.py:6 has a run-time stride"],
    );
    strided.edit(
        "kernels.toml",
        ", s = 'i32' }",
        " }\nconstants = [{ s = 1 }]",
    );
    strided.compile();

    let pairs = copy("tl.arange(0, 8192)[:, None] * s + tl.arange(0, 2)[None, :]");
    assert_says(
        kernel("X, Y, s", &pairs, with_stride).error(),
        &["the tile at k.py:6 has rows of under 32 bytes"],
    );

    let body = "i = tl.arange(0, 16384)\ntl.store(Y + i, tl.load(X + i).to(tl.int8))";
    let cast = kernel("X, Y", body, "signature = { X = '*fp32', Y = '*i8' }");
    assert_says(
        cast.error(),
        &["the cast to int8 at k.py:6 wraps", "saturate"],
    );
    cast.edit(
        "k.py",
        "tl.load(X + i).to(tl.int8)",
        "tl.cast(tl.load(X + i), tl.int8, overflow_mode='saturate')",
    );
    cast.compile();

    assert_says(
        Project::of_size(COPY, 1 << 16).error(),
        &["use smaller tiles"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn the_verifiers_cause_and_line_are_kept() {
    let body = "i = tl.arange(0, 32)\ntl.store(Y + i, tl.load(Y + i, mask=tl.load(Keep + i), other=0.0) + 1)";
    let project = kernel("Keep, Y", body, "signature = { Keep = '*i1', Y = '*fp32' }");
    assert_says(
        project.error(),
        &["k.py:6: ", "must be 1-bit", ".to(tl.int1)"],
    );
    project.edit("k.py", "(Keep + i)", "(Keep + i).to(tl.int1)");
    project.compile();
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_crash_is_a_short_message_and_a_log() {
    let body = "m, n = tl.arange(0, 16), tl.arange(0, 32)
tile = m[:, None] * 16 + m[None, :]
acc = tl.zeros([16, 32], tl.float32)
for step in range(steps):
    packed = tl.load(W + step * 256 + tile)
    w = tl.interleave(packed & 15, packed >> 4)
    acc += tl.dot(tl.load(X + step * 256 + tile), w.to(tl.float16))
tl.store(Y + m[:, None] * 32 + n[None, :], acc)";
    let keys = "signature = { X = '*fp16', W = '*u8', Y = '*fp32', steps = 'i32' }";
    let message = kernel("X, W, Y, steps", body, keys).error().to_string();
    assert_says(
        &message,
        &["k.py:10: ", "crashed", "LLVM ERROR", "multiply each half"],
    );
    assert!(message.lines().count() <= 4, "{message}");
    let log = message
        .lines()
        .find_map(|line| line.strip_prefix("its whole output is in "));
    assert_says(fs::read_to_string(log.unwrap()).unwrap(), &["Stack dump"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn dropped_assertions_and_contradicted_annotations_get_warnings() {
    let body = "assert N > 0\ntl.device_assert(a > 0, 'negative')\ntl.store(Y, a * b + 1)";
    let keys = "signature = { Y = '*i64', a = 'i32', b = 'i32' }\nconstants = [{ N = 1 }]";
    let project = kernel(
        "Y: tl.pointer_type, a: tl.int32, b: tl.int64, N: tl.constexpr",
        body,
        keys,
    );
    let warnings = project.try_compile(false).unwrap().1.warnings;
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert_says(&warnings[0], &["k.py:4: `b` is annotated", "b = \"i64\""]);
    assert_says(&warnings[1], &["k.py:6: this assertion is dropped"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_constant_that_was_meant_otherwise_gets_its_spelling() {
    let with = |python: &str, value| {
        Project::new(
            python,
            &format!("{POINTERS}\nconstants = [{{ N = {value} }}]"),
        )
    };
    assert_says(
        with(COPY, "[64, 128]").error(),
        &["[{ N = 64 }, { N = 128 }]"],
    );
    let calls = COPY
        .replace("0, N", "0, 8")
        .replace("tl.load(X + c)", "N(tl.load(X + c))");
    assert_says(
        with(&calls, "'tl.exp'").error(),
        &["N = { function = \"tl.exp\" }"],
    );
    assert_says(
        with(&calls, "{ function = 'exp' }").error(),
        &["kernels.toml:5: `exp` is no function"],
    );
    with(&calls, "{ function = 'tl.exp' }").compile();
}
