//! Manifests that are refused before any compiler is needed.

use std::fs;

use ascend_aot_build::{Compile, Error, ErrorKind};

const GOOD: &str = r#"[[kernel]]
source = "k.py"
function = "k"
signature = { X = "*T", n = "i32" }
types = { T = ["fp16", "fp32"] }
constants = [{ N = 64 }]
"#;

fn refusal(manifest: impl AsRef<[u8]>) -> Error {
    let folder = tempfile::tempdir().unwrap();
    let (path, out) = (
        folder.path().join("kernels.toml"),
        folder.path().join("out.bundle"),
    );
    fs::write(&path, manifest).unwrap();
    let error = Compile::new(&path).socs("none").write(&out).unwrap_err();
    assert!(!out.exists());
    error
}

#[track_caller]
fn assert_refused(manifest: impl AsRef<[u8]>, line: u32, cause: &str) {
    let error = refusal(manifest);
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Manifest, "{message}");
    assert!(
        message.contains(&format!("kernels.toml:{line}: ")),
        "{message}"
    );
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        (
            "[[kernel]]",
            "[[kernels]]",
            1,
            "unknown field `kernels`, expected `kernel`",
        ),
        ("[[kernel]]", "[kernel]", 1, "[[kernel]]"),
        ("constants", "recursion", 6, "unknown field `recursion`"),
        ("constants", "constant", 6, "unknown field `constant`"),
        ("source = \"k.py\"", "", 1, "missing field `source`"),
        ("\"k.py\"", "k.py", 2, "must be quoted"),
        (
            "\"*T\"",
            "\"*f16\"",
            4,
            "unknown type \"*f16\"; the types are",
        ),
        ("\"*T\"", "\"**T\"", 4, "unknown type"),
        ("\"i32\"", "\"constexpr\"", 4, "in `constants` instead"),
        ("\"fp16\", \"fp32\"", "", 5, "`T` lists no type"),
        ("[{ N = 64 }]", "{ N = 64 }", 6, "[{"),
        ("N = 64", "N = { f = 'relu' }", 6, "{ function = \"name\" }"),
        (
            "constants",
            "options = { num_warps = 4 }\nconstants",
            6,
            "unknown option \"num_warps\"; the options are multibuffer",
        ),
        (
            "constants",
            "options = { multibuffer = 1 }\nconstants",
            6,
            "must be true or false",
        ),
        ("source = ", "source =\u{a0}", 2, "the character \\u{a0}"),
        ("N = 64", "N = nan", 6, "NaN"),
        ("N = 64", "n = 64", 6, "both `signature` and `constants`"),
        ("N = 64", "T = 64", 6, "both a constant and a type variable"),
        ("\"k\"", "\"k_mix_aiv2\"", 3, "rename the function"),
    ];
    for (from, to, line, cause) in cases {
        let manifest = GOOD.replace(from, to);
        assert_refused(&manifest, line, cause);
        assert_refused(
            format!("\u{feff}{}", manifest.replace('\n', "\r\n")),
            line,
            cause,
        );
    }
    assert_refused("", 1, "there is no kernel");
    assert_refused(
        format!("{GOOD}{}", GOOD.replace("k.py", "other.py")),
        9,
        "also listed on line 3",
    );
    let twice = |from, to| format!("{GOOD}{}", GOOD.replace(from, to));
    assert_refused(twice("i32", "*i32"), 10, "is *i32 here and i32 on line 4");
    assert_refused(
        twice(", n = \"i32\"", ""),
        10,
        "another signature of `k` has `n`",
    );
}

#[test]
fn scalars_whose_layout_is_disputed_are_refused() {
    for scalar in ["i8", "u8", "i16", "u16", "fp16", "bf16", "T"] {
        assert_refused(
            GOOD.replace("i32", scalar),
            4,
            "`n` cannot be passed by value",
        );
    }
}

#[test]
fn names_are_only_ever_identifiers() {
    let places = [("\"k\"", 3), ("X", 4), ("N", 6)];
    for name in [
        "a(){}",
        "a b",
        "../a",
        "--help",
        "$(a)",
        "a\\n",
        "a\\\"",
        "é",
        "1a",
        "",
        &"a".repeat(300),
    ] {
        for (place, line) in places {
            assert_refused(
                GOOD.replace(place, &format!("\"{name}\"")),
                line,
                "is not a usable name",
            );
        }
    }
    assert_refused(
        GOOD.replace("k.py", "k\\ncargo::rustc-cfg=x"),
        2,
        "is not a file's path",
    );
}

#[test]
fn text_in_another_encoding_is_named_as_such() {
    let utf16: Vec<_> = GOOD.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(refusal(utf16).to_string().contains("is not UTF-8"));
}

#[test]
fn limits_are_checked_before_the_work_is_done() {
    let variables: Vec<_> = (0..60)
        .map(|i| format!("T{i} = [\"i32\", \"i64\"]"))
        .collect();
    let product = GOOD.replace(
        "types = {",
        &format!("types = {{ {},", variables.join(", ")),
    );
    assert_refused(product, 3, "over 4096 variants");
    assert_refused(GOOD.replace("64", &"[".repeat(10_000)), 6, "limit of 80");
    assert!(
        refusal("#".repeat(2 << 20))
            .to_string()
            .contains("over the limit of 1 MiB")
    );
}
