use ascend_aot_build::ErrorKind;

use crate::project::*;

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_python_mistake_points_at_its_line() {
    let cases = [
        (
            "tl.arange(0, N)",
            "tl.arange(0, N) +",
            &["k.py:5: SyntaxError", "5 |     c = tl.arange"][..],
        ),
        (
            "tl.load",
            "tl.lod",
            &["k.py:6:", "lod", "while compiling k[N=64]"],
        ),
        ("X + c", "X + d", &["k.py:6:", "d is not defined"]),
        (
            "tl.load(X + c)",
            "tl.load(X + c) + tl.arange(0, 8)",
            &["k.py:6:", "64 and 8"],
        ),
        ("tl.constexpr", "tl.constexp", &["k.py:4:", "constexp"]),
    ];
    for (from, to, expected) in cases {
        let error = Project::of_size(&COPY.replace(from, to), 64).error();
        assert_eq!(error.kind(), ErrorKind::Kernel);
        assert_says(error, expected);
    }
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_mistake_in_a_helper_points_into_its_file() {
    let kernel = COPY.replace("tl.load(X + c)", "twice(tl.load(X + c))");
    let project = Project::of_size(
        &format!("import torch\nfrom helper import twice\n{kernel}"),
        64,
    );
    assert_says(
        project.error(),
        &[
            "k.py:8:",
            "`twice` comes from `helper`, which was not found",
        ],
    );

    project.write(
        "helper.py",
        format!("{IMPORTS}@triton.jit\ndef twice(x):\n    return x * two\n"),
    );
    assert_says(project.error(), &["helper.py:5:", "two is not defined"]);

    project.edit("helper.py", "x * two", "x *");
    assert_says(project.error(), &["helper.py:5: SyntaxError"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_kernel_never_sees_a_value_that_failed_to_compute() {
    let kernel = COPY.replace("tl.load(X + c)", "tl.load(X + c) * SCALE");
    let python = format!(
        "import torch\nSCALE = tl.constexpr(1)\nSCALE = tl.constexpr(1 / torch.pi)\n{kernel}"
    );
    assert_says(
        Project::of_size(&python, 64).error(),
        &["k.py:5: TypeError", "k.py:9 needs `SCALE`"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_mismatch_with_the_function_points_at_both_files() {
    let cases = [
        (
            "\"k\"",
            "\"K\"",
            &["kernels.toml:3:", "did you mean `k`?"][..],
        ),
        (
            "X =",
            "x =",
            &[
                "kernels.toml:4:",
                "(k.py:4) has no parameter `x`; did you mean `X`?",
            ],
        ),
        (
            ", Y = \"*fp32\"",
            "",
            &["kernels.toml:4:", "`Y` (k.py:4) has no type"],
        ),
        (
            "N = 64",
            "",
            &["kernels.toml:5:", "`N` (k.py:4) has no value"],
        ),
        (
            " }\nconstants = [{ N = 64 }]",
            ", N = \"i32\" }",
            &["kernels.toml:4:", "`N` is a tl.constexpr"],
        ),
        (
            "{ N = 64 }",
            "{ N = 64 }, { N = 64 }",
            &["kernels.toml:5:", "k[N=64] is listed twice"],
        ),
    ];
    for (from, to, expected) in cases {
        let project = Project::of_size(COPY, 64);
        project.edit("kernels.toml", from, to);
        let error = project.error();
        assert_eq!(error.kind(), ErrorKind::Manifest);
        assert_says(error, expected);
    }
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn an_overflow_gives_sizes_and_variant_and_keeps_the_old_output() {
    let project = Project::of_size(COPY, 65536);
    project.write("out.bundle", "old");
    let error = project.error();
    assert_eq!(error.kind(), ErrorKind::Overflow);
    assert_says(
        error,
        &[
            "k.py:4: k[N=65536]",
            "(UB)",
            "needs 256 KiB",
            "192 KiB are available",
        ],
    );
    assert_eq!(std::fs::read(project.path("out.bundle")).unwrap(), b"old");

    let square = "@triton.jit
def k(X, Y, N: tl.constexpr):
    x = tl.load(X + tl.arange(0, N)[:, None] * 16 + tl.arange(0, 16)[None, :])
    tl.store(Y + tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :], tl.dot(x, tl.trans(x)))
";
    assert_says(
        Project::of_size(square, 256).error(),
        &["(L0C)", "needs 256 KiB", "128 KiB are available"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_bias_that_loses_a_transpose_is_refused() {
    let python = "@triton.jit
def k(X, Y, N: tl.constexpr):
    c = tl.arange(0, N)
    at = c[:, None] * N + c[None, :]
    bias = tl.broadcast_to(tl.load(X + c)[None, :], (N, N))
    a, b = tl.load(X + at), tl.load(X + N * N + at)
    tl.store(Y + at, tl.dot(a, tl.trans(b), bias))
";
    let project = Project::of_size(python, 64);
    assert_says(project.error(), &["k.py:9:", "drops the tl.trans"]);

    project.edit("k.py", ", bias))", ") + bias)");
    assert_says(project.error(), &["k.py:9:", "drops the tl.trans"]);

    project.edit("k.py", "tl.trans(b)", "b");
    assert_says(program(&project.variant()), &["mma_tile_with_float_bias"]);

    project.edit(
        "k.py",
        "tl.dot(a, b)",
        "tl.dot(a, tl.trans(b)) * tl.load(X)",
    );
    assert_says(program(&project.variant()), &["mma_tile_float_to_float_tb"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_product_that_goes_straight_into_an_atomic_is_refused() {
    let python = "@triton.jit
def k(X, Y, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    x = tl.load(X + at)
    tl.atomic_add(Y + at, tl.dot(x, x))
";
    let project = Project::of_size(python, 32);
    assert_says(
        project.error(),
        &["k.py:7:", "never reaches the vector core"],
    );

    project.edit("k.py", "tl.dot(x, x)", "tl.dot(x, x) * tl.load(X)");
    assert_says(program(&project.variant()), &["load_gm_to_ubuf"]);
}
