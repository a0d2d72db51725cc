//! The program's embeddings against those of `transformers`. The first run downloads the model.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
struct Expected {
    sentence: String,
    tokens: usize,
    embedding: Vec<f64>,
}

/// Written by `regenerate_expected.py`.
static EXPECTED: LazyLock<Vec<Expected>> =
    LazyLock::new(|| serde_json::from_str(include_str!("expected.json")).unwrap());

const CACHE: &str = env!("CARGO_TARGET_TMPDIR");

/// The hub's files, downloaded by the program itself before any test uses them.
static MODEL: LazyLock<PathBuf> = LazyLock::new(|| {
    stdout(embed().arg("download"));
    Path::new(CACHE).join("ascend-aot-embed/sentence-transformers/all-MiniLM-L6-v2")
});

fn embed() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_embed"));
    command.env("XDG_CACHE_HOME", CACHE).env("PATH", "");
    command
}

fn from_hub() -> Command {
    LazyLock::force(&MODEL);
    embed()
}

fn stdout(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn assert_matches<'a>(
    command: &mut Command,
    expected: impl IntoIterator<Item = &'a Expected>,
    least_cosine: f64,
) {
    let expected: Vec<_> = expected.into_iter().collect();
    command
        .arg("--json")
        .args(expected.iter().map(|expected| &expected.sentence));
    let found: Vec<Vec<f64>> = serde_json::from_str(&stdout(command)).unwrap();
    assert_eq!(found.len(), expected.len());
    for (
        found,
        Expected {
            tokens, embedding, ..
        },
    ) in found.iter().zip(expected)
    {
        let length = dot(found, found).sqrt();
        let cosine = dot(found, embedding) / length / dot(embedding, embedding).sqrt();
        println!("{tokens} tokens: cosine {cosine:.9}");
        assert!(
            (length - 1.0).abs() < 1e-5,
            "{tokens} tokens: length {length}"
        );
        assert!(cosine >= least_cosine, "{tokens} tokens: cosine {cosine}");
    }
}

#[test]
fn f32_matches_in_a_batch_of_mixed_lengths() {
    assert_eq!(
        EXPECTED.iter().map(|expected| expected.tokens).max(),
        Some(256)
    );
    assert_matches(&mut from_hub(), &*EXPECTED, 0.99999);
}

#[test]
fn f16_matches_in_a_batch_of_mixed_lengths() {
    assert_matches(from_hub().args(["--dtype", "f16"]), &*EXPECTED, 0.999);
}

#[test]
fn a_folder_serves_several_batches_of_short_sentences() {
    let short = EXPECTED.iter().filter(|expected| expected.tokens <= 64);
    assert_matches(
        embed().arg("--model").arg(&*MODEL),
        short.cycle().take(35),
        0.99999,
    );
}

#[test]
fn the_checker_finds_nothing_in_either_attention_kernel() {
    for (dtype, tokens) in [("f32", 3), ("f16", 65)] {
        let sentences = EXPECTED
            .iter()
            .filter(|expected| [2, tokens].contains(&expected.tokens));
        assert_matches(
            from_hub().args(["--check", "--dtype", dtype]),
            sentences,
            0.999,
        );
    }
}

#[test]
fn the_table_holds_each_pair_s_cosine() {
    let expected = &EXPECTED[..3];
    let table = stdout(from_hub().args(expected.iter().map(|expected| &expected.sentence)));
    assert_eq!(table.lines().count(), 4, "{table}");
    for (line, row) in table.lines().skip(1).zip(expected) {
        for (cell, column) in line.split_whitespace().skip(1).zip(expected) {
            let cosine = dot(&row.embedding, &column.embedding);
            assert!(
                (cell.parse::<f64>().unwrap() - cosine).abs() < 1e-3,
                "{table}"
            );
        }
    }
}

#[test]
fn a_missing_folder_is_not_taken_for_a_hub_name() {
    let output = embed()
        .args(["--model", "../nowhere", "text"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("neither a folder nor a hub name"));
}
