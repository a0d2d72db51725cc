//! Compiler options, from the manifest and from `triton.Config`.

use crate::project::{POINTERS, Project, assert_says};

const LOOP: &str = "@triton.jit
def k(X, Y, N: tl.constexpr):
    for step in range(4):
        c = step * N + tl.arange(0, N)
        tl.store(Y + c, tl.load(X + c))
";

fn ub_bytes(python: &str, keys: &str) -> u64 {
    let variant = Project::new(python, &format!("{POINTERS}\n{keys}")).variant();
    variant.emulator_image().unwrap().memory.unwrap().ub_bytes
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn multibuffer_decides_whether_a_tile_is_kept_twice() {
    let size = "constants = [{ N = 1024 }]";
    assert_eq!(ub_bytes(LOOP, size), 8192);
    assert_eq!(
        ub_bytes(
            LOOP,
            &format!("{size}\noptions = {{ multibuffer = false }}")
        ),
        4096
    );
    let tuned = format!(
        "@triton.autotune([triton.Config({{'N': 1024}}, multibuffer=False)], key=[])\n{LOOP}"
    );
    assert_eq!(ub_bytes(&tuned, ""), 4096);
    assert_eq!(ub_bytes(&tuned, "options = {}"), 8192);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn options_under_which_a_kernel_does_not_fit_are_dropped_with_a_warning() {
    // The tiles fit only if the two vector cores take half each.
    let python =
        "@triton.autotune([triton.Config({'N': 128, 'enable_auto_bind_sub_block': False})], key=[])
@triton.jit
def k(X, Y, N: tl.constexpr):
    m, n, c = tl.arange(0, N)[:, None], tl.arange(0, 2 * N)[None, :], tl.arange(0, 16)
    product = tl.dot(tl.load(X + m * 16 + c[None, :]), tl.load(X + c[:, None] * 2 * N + n))
    tl.store(Y + m * 2 * N + n, tl.exp(product) * product)
";
    let (bundle, report) = Project::new(python, POINTERS).try_compile(false).unwrap();
    assert!(bundle.variants().all(|variant| variant.options.is_empty()));
    assert_says(
        report.warnings.concat(),
        &["does not fit on the chip with enable_auto_bind_sub_block=false"],
    );
}
