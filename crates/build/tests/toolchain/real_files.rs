use ascend_aot_bundle::{Access, ArgumentKind, CoreType, MixMode};

use crate::project::*;

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn arguments_follow_the_function_and_know_their_access() {
    let python = "@triton.jit
def k(X, Y, Sum, Unused, n, N: tl.constexpr):
    'Copies and adds.'
    c = tl.arange(0, N)
    x = tl.load(X + c, mask=c < n)
    tl.store(Y + c, x)
    tl.atomic_add(Sum + c, x)
";
    let keys = r#"signature = { n = "i64", Unused = "*i8", Sum = "*T", Y = "*T", X = "*T" }
types = { T = ["fp16", "fp32"] }
constants = [{ N = 64 }, { N = 128 }]"#;
    let bundle = Project::new(python, keys).compile();
    assert_eq!(
        selectors(&bundle),
        ["T=fp16,N=64", "T=fp16,N=128", "T=fp32,N=64", "T=fp32,N=128"]
    );
    assert_eq!(bundle.kernels()[0].doc, "Copies and adds.");

    let variant = &bundle.kernels()[0].variants[3];
    let found: Vec<_> = variant
        .arguments
        .iter()
        .map(|a| (a.to_string(), a.kind))
        .collect();
    let expected = [
        ("X: *fp32", ArgumentKind::Pointer(Access::Read)),
        ("Y: *fp32", ArgumentKind::Pointer(Access::Write)),
        ("Sum: *fp32", ArgumentKind::Pointer(Access::ReadWrite)),
        ("Unused: *i8", ArgumentKind::Pointer(Access::Read)),
        ("n: i64", ArgumentKind::Value),
    ];
    assert_eq!(found, expected.map(|(text, kind)| (text.to_owned(), kind)));
    assert_eq!(
        variant.emulator_image().unwrap().memory.unwrap().ub_bytes,
        128 * 4
    );
    assert_says(
        program(variant),
        &[
            r#"argument_names = ["X", "Y", "Sum", "Unused", "n"]"#,
            "\"k.py\":7:",
        ],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_mixed_kernel_gets_its_workspace_and_names_no_folder() {
    let python = "@triton.jit
def k(X, Y, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    for _ in range(tl.program_id(0)):
        x = tl.load(X + at)
        tl.store(Y + at, tl.dot(x, x) - tl.sum(x, 1)[:, None])
";
    let variant = Project::of_size(python, 32).variant();
    let launch = variant.emulator_image().unwrap().launch;
    assert_eq!(
        (variant.mix_mode, launch.core_type),
        (MixMode::Mix, CoreType::MixedOneToTwo)
    );
    assert!(launch.workspace_bytes_per_block >= 32 * 32 * 4);
    assert!(!program(&variant).contains("\"/"));
    assert!(
        !String::from_utf8(variant.linalg.unpack().unwrap())
            .unwrap()
            .contains(" loc(")
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_file_may_use_torch_and_launch_its_kernel_when_imported() {
    let python = format!(
        "import torch, torch_npu, pytest
import torch.nn.functional as F
from torch_npu.contrib import transfer_to_npu
import triton.runtime.driver as driver
try:
    import fast_math
except ImportError:
    fast_math = None
assert fast_math is None
CORES = driver.active.utils.get_device_properties(torch.npu.current_device())['num_aicore']
from triton.runtime.libentry import libentry
@libentry()
{COPY}
class Copy(torch.autograd.Function):
    @staticmethod
    @torch.no_grad()
    def forward(ctx, x: torch.Tensor | None):
        k[(triton.cdiv(x.numel(), 64),)](x, x, N=64)
@pytest.mark.parametrize('dtype', [torch.float16])
def test_copy(dtype): ...
x = torch.rand(64, device='npu') * 2
k[(1,)](x, x, N=64)
assert torch.allclose(x, x)
if __name__ == '__main__':
    raise SystemExit
"
    );
    assert_eq!(
        selectors(&Project::of_size(&python, 64).compile()),
        ["N=64"]
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn helpers_in_other_files_and_packages_are_listed_as_sources() {
    let project = Project::of_size("", 64);
    project.edit("kernels.toml", "k.py", "ops/my-kernel.py");
    let helper = |name| format!("{IMPORTS}@triton.jit\ndef {name}(x):\n    return x * 2\n");
    project.write("shared.py", helper("twice"));
    project.write("ops/__init__.py", "");
    project.write("ops/near.py", helper("again"));
    let kernel = COPY.replace("tl.load(X + c)", "again(shared.twice(tl.load(X + c)))");
    project.write(
        "ops/my-kernel.py",
        format!("{IMPORTS}import shared\nfrom .near import again\n{kernel}"),
    );

    let bundle = project.compile();
    let paths: Vec<_> = bundle
        .sources()
        .iter()
        .map(|source| source.path.as_str())
        .collect();
    assert_eq!(
        paths,
        [
            "kernels.toml",
            "ops/__init__.py",
            "ops/my-kernel.py",
            "ops/near.py",
            "shared.py"
        ]
    );
    assert!(!project.path("ops/__pycache__").exists());
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn both_spellings_of_the_extension_give_one_program() {
    let kernel = "@triton.jit
def k(X, Y, N: tl.constexpr):
    x = tl.load(X + tl.arange(0, N))
    tl.store(Y + tl.arange(0, 8), libdevice.tanh(ext.extract_slice(x, (8,), (8,), (1,))))
";
    let compile = |imports| Project::of_size(&format!("{imports}\n{kernel}"), 64).variant();
    let old = compile(
        "import triton.language as ext; from triton.language.extra.ascend import libdevice",
    );
    let new = compile(
        "import triton.language.extra.cann.extension as ext; from triton.language.extra.cann import libdevice",
    );
    assert_eq!(old, new);
}

const TUNED: &str = "@triton.autotune([triton.Config({'N': n, 'multibuffer': True}) for n in (64, 128, 1 << 17)], key=[])
@triton.heuristics({'EVEN': lambda args: args['N'] % 2 == 0})
@triton.jit
def k(X, Y, N: tl.constexpr, EVEN: tl.constexpr, OUT: tl.constexpr = tl.float32):
    c = tl.arange(0, N)
    tl.store(Y + c, tl.exp(tl.load(X + c)).to(OUT))
";

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn autotune_gives_the_constants_that_the_manifest_does_not() {
    let project = Project::new(
        TUNED,
        &format!("{POINTERS}\nconstants = [{{ EVEN = true }}]"),
    );
    let (bundle, report) = project.try_compile(false).unwrap();
    assert_eq!(
        selectors(&bundle),
        [
            "EVEN=true,N=64,OUT=tl.float32",
            "EVEN=true,N=128,OUT=tl.float32"
        ]
    );
    assert_says(&report.warnings[0], &["N=131072", "left out"]);

    project.edit(
        "kernels.toml",
        "EVEN = true",
        "EVEN = false, N = 32, OUT = \"tl.float16\"",
    );
    assert_eq!(
        selectors(&project.compile()),
        ["EVEN=false,N=32,OUT=tl.float16"]
    );

    project.edit("kernels.toml", "EVEN = false,", "");
    assert_says(
        project.error(),
        &["kernels.toml:5:", "@triton.heuristics computes `EVEN`"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn crlf_and_byte_order_marks_give_the_same_bundle() {
    let project = Project::of_size(&format!("# größe\n{COPY}"), 64);
    let clean = project.compile();
    for file in ["k.py", "kernels.toml"] {
        let text = std::fs::read_to_string(project.path(file)).unwrap();
        project.write(file, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    assert_eq!(project.compile(), clean);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn odd_file_names_and_text_constants_stay_text() {
    let python = "@triton.jit
def k(X, Y, MODE: tl.constexpr):
    tl.static_assert(MODE == '\"; $(exit 1) `x`')
    c = tl.arange(0, 64)
    tl.store(Y + c, (tl.load(X + c).to(tl.int32) // 3).to(tl.float32))
";
    let project = Project::new(
        python,
        &format!("{POINTERS}\nconstants = [{{ MODE = '\"; $(exit 1) `x`' }}]"),
    );
    let name = "--é \"$(exit 1)\\.PY";
    std::fs::rename(project.path("k.py"), project.path(name)).unwrap();
    project.edit("kernels.toml", "\"k.py\"", &format!("'{name}'"));
    assert_eq!(project.variant().warnings[0].file, name);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn every_way_of_writing_counts_although_the_pointer_is_also_read() {
    let python = "@triton.jit
def k(X, Scalar, Scatter, Block, Swap, Max, Looped, n):
    c = tl.arange(0, 64)
    x = tl.load(X + c)
    tl.store(Scalar + n, tl.load(Scalar))
    tl.store(Scatter + x, tl.load(Scatter + c))
    block = tl.make_block_ptr(Block, (n,), (1,), (0,), (64,), (0,))
    tl.store(tl.advance(block, (64,)), tl.load(block))
    tl.atomic_cas(Swap + c, x, tl.load(Swap + 64 + c))
    tl.atomic_max(Max, tl.load(Max + 1))
    first = tl.load(Looped + c)
    looped = Looped + c
    for _ in range(n):
        tl.store(looped, first)
        looped += 64
";
    let written = ["Scalar", "Scatter", "Block", "Swap", "Max", "Looped"];
    let pointers = written.map(|name| format!("{name} = \"*i32\", ")).concat();
    let keys = format!("signature = {{ X = \"*i32\", {pointers}n = \"i32\" }}");
    let arguments = Project::new(python, &keys).variant().arguments;
    let found = arguments.iter().filter(|argument| argument.is_written());
    assert_eq!(
        found.map(|argument| &argument.name).collect::<Vec<_>>(),
        written
    );
}
