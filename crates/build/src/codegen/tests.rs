use std::path::Path;
use std::{env, fs};

use ascend_aot_bundle::{Bundle, Constant};

use super::{CodegenError, syntax};

/// The library's tests compile and run the launchers that are committed here.
const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/runtime/kernels");

fn samples() -> Bundle {
    Bundle::open(Path::new(SAMPLES).join("kernels.bundle")).unwrap()
}

fn launchers(bundle: &Bundle, path: &Path) -> Result<String, CodegenError> {
    super::launchers(bundle, bundle, path)
}

fn with_block_sizes(values: [Constant; 2]) -> Result<String, CodegenError> {
    let mut count = samples().kernel("count").unwrap().clone();
    for (variant, value) in count.variants.iter_mut().zip(values) {
        variant.constants.insert("BLOCK".to_owned(), value);
    }
    launchers(
        &Bundle::new(Vec::new(), vec![count]).unwrap(),
        Path::new("b"),
    )
}

fn owned(names: &str) -> Vec<String> {
    names.split(' ').map(str::to_owned).collect()
}

#[test]
fn the_committed_launchers_are_current() {
    let generated = launchers(&samples(), Path::new("kernels.bundle")).unwrap();
    let path = Path::new(SAMPLES).join("launchers.rs");
    if env::var_os("UPDATE_LAUNCHERS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "run scripts/regenerate test-launchers"
    );
}

#[test]
fn names_become_distinct_identifiers() {
    let names = owned("BLOCK_M strideX M m m_ type Self self _ crate gen");
    let expected = "block_m stride_x m__ m m_ r#type self__ self_ __ crate_ r#gen";
    assert_eq!(syntax::snake_names(names.iter()), owned(expected));

    let names = owned("t T out_type Kernel self _ _1 f32");
    assert_eq!(
        syntax::type_names(names.iter()),
        owned("T_ T OutType Kernel_ Self_ T__ T1 F32")
    );
}

#[test]
fn a_name_that_is_no_identifier_still_gives_one() {
    let names = ["a b", "1x", "x: u8 } fn f() {", "é", ""].map(str::to_owned);
    for name in [
        syntax::snake_names(names.iter()),
        syntax::type_names(names.iter()),
    ]
    .concat()
    {
        assert!(ascend_aot_bundle::is_identifier(&name), "{name:?}");
    }
}

#[test]
fn a_docstring_cannot_leave_its_fence() {
    assert_eq!(
        syntax::verbatim_doc("a\n````\n\"]\r\u{202e}"),
        r#"#[doc = "`````text\na\n````\n\"]\n`````"]"#
    );
}

#[test]
fn a_path_stays_a_string() {
    let source = launchers(&samples(), Path::new("a\"); b\\\n")).unwrap();
    assert!(source.contains(r#"include_bytes!("a\"); b\\\n")"#));
}

#[test]
fn a_constant_gets_the_narrowest_type_that_holds_its_values() {
    use Constant::{Bool, Float, Int};
    for (values, field, last) in [
        ([Int(0), Int(8)], "usize", "8"),
        ([Int(8), Int(-1)], "i64", "-1"),
        ([Float(0.5), Int(2)], "f64", "2.0"),
        (
            [Int(1), Float(f64::NEG_INFINITY)],
            "f64",
            "f64::NEG_INFINITY",
        ),
        ([Bool(false), Bool(true)], "bool", "true"),
        ([Int(1), Bool(true)], "&'static str", "\"true\""),
    ] {
        let source = with_block_sizes(values).unwrap();
        assert!(source.contains(&format!("pub block: {field},")), "{source}");
        assert!(source.contains(&format!("{{ block: {last} }}")), "{source}");
    }
}
