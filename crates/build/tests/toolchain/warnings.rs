use crate::project::*;

/// The warnings of a kernel that stores `expression`, on line 7.
fn warnings(expression: &str) -> Vec<String> {
    let python = format!(
        "@triton.jit
def k(X, Y, n):
    c = tl.arange(0, 64)
    x = tl.load(X + c)
    tl.store(Y + c, {expression})
"
    );
    let project = Project::new(
        &python,
        r#"signature = { X = "*i32", Y = "*i32", n = "i32" }"#,
    );
    project.try_compile(false).unwrap().1.warnings
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn scalar_loops_are_reported_at_their_line() {
    for expression in [
        "x % n",
        "tl.cumsum(x, 0)",
        "tl.load(X + x)",
        "x << x",
        "(x.to(tl.int64) * x) >> 32",
    ] {
        assert_says(
            warnings(expression).concat(),
            &["k.py:7: this runs as a scalar loop"],
        );
    }
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn only_division_of_a_tensor_is_reported() {
    assert_says(
        warnings("x // n").concat(),
        &["k.py:7: integer division", "2^24"],
    );
    assert_eq!(warnings("x + n // 3"), [""; 0]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn dropped_double_buffering_is_reported_for_the_variant_that_lost_it() {
    let python = "@triton.jit
def k(X, Y, N: tl.constexpr):
    for i in range(100):
        c = i * N + tl.arange(0, N)
        tl.store(Y + c, tl.exp(tl.load(X + c)) / tl.load(X + i))
";
    let project = Project::new(
        python,
        &format!("{POINTERS}\nconstants = [{{ N = 1024 }}, {{ N = 32768 }}]"),
    );
    let (_, report) = project.try_compile(false).unwrap();
    assert_eq!(report.warnings.len(), 1, "{report:?}");
    assert_says(
        &report.warnings[0],
        &["k.py:4:", "dropped double buffering", "(in k[N=32768])"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_mask_that_does_not_limit_the_access_is_reported() {
    for expression in [
        "tl.load(Y + c, mask=x > 0)",
        "tl.load(X + x, mask=c < n)",
        "x, mask=x > 0",
    ] {
        assert_says(
            warnings(expression).concat(),
            &["k.py:7: the mask does not limit"],
        );
    }
    assert_eq!(
        warnings("tl.where(x > 0, x, tl.load(X + c, mask=c < n, other=1)), mask=c < n"),
        [""; 0]
    );
}
