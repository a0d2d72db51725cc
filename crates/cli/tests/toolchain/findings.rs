//! What the checker and the debugging calls say of a user's kernel.

use crate::support::*;

const SOURCE: &str = "\
import triton
import triton.language as tl
@triton.jit
def faulty(Same, Differs, Unwritten, Y):
    i = tl.arange(0, 8)
    tl.store(Same + i, tl.full([8], 3.0, tl.float32))
    tl.store(Differs + i, (i // 7 * tl.program_id(0)).to(tl.float32))
    tl.store(Y + tl.program_id(0) * 8 + i, tl.load(Unwritten + i))
@triton.jit
def printing(X):
    x = tl.load(X + tl.arange(0, 8))
    tl.device_print('x', x)
    tl.device_print('blocks', tl.num_programs(0))
    tl.store(X + tl.arange(0, 8), x + 1)
@triton.jit
def asserting(X):
    tl.device_assert(tl.load(X + tl.arange(0, 8)) < 40, 'too large')
    tl.store(X, 0.0)
@triton.jit
def decaying(X, G, Y):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    h = tl.zeros([16, 16], tl.float32)
    for step in range(3):
        x = tl.load(X + step * 256 + at)
        v = x - tl.dot(x, h)
        h = h * tl.exp(tl.load(G + step))
        h += tl.dot(x, v)
    tl.store(Y + at, h)
";

fn compiled(function: &str, pointers: &[&str]) -> Folder {
    let folder = Folder::new();
    let signature: Vec<_> = pointers
        .iter()
        .map(|name| format!("{name} = '*fp32'"))
        .collect();
    let signature = signature.join(", ");
    folder.write("k.py", SOURCE);
    folder.write(
        "k.toml",
        format!(
            "[[kernel]]\nsource = 'k.py'\nfunction = '{function}'\nsignature = {{ {signature} }}\noptions = {{ debug = true }}"
        ),
    );
    folder
        .run("compile k.toml --out k.bundle --soc none")
        .succeeds();
    folder
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn each_distinct_finding_is_reported_once_unless_it_is_waived() {
    let folder = compiled("faulty", &["Same", "Differs", "Unwritten", "Y"]);
    let launch = |waivers: &str| {
        folder.run(&format!(
            "launch k.bundle faulty --grid 4 Same=zeros:8 Differs=zeros:8 Unwritten=empty:8 \
             Y=zeros:32 --device emulator --check {waivers}"
        ))
    };
    let findings = [
        "k.py:6: equal stores",
        "k.py:7: race between blocks",
        "k.py:8: uninitialised data",
    ];
    let found = |ran: Ran| findings.map(|finding| ran.stderr.matches(finding).count());
    assert_eq!(found(launch("").fails(&[])), [1, 1, 1]);
    assert_eq!(found(launch("--waive race@k.py:7").fails(&[])), [1, 0, 1]);
    let others = "--waive race@k.py:6 --waive race@.py:7 --waive equal-stores";
    assert_eq!(found(launch(others).fails(&[])), [0, 1, 1]);
    launch("--waive race --waive equal-stores --waive uninitialised@k.py:8").succeeds();
    let unchecked = "launch k.bundle faulty --grid 4 --waive race";
    folder.run(unchecked).exits_as_bad_usage(&["--check"]);
    launch("--waive race@7").exits_as_bad_usage(&["KIND@FILE:LINE", "equal-stores"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn tiles_and_scalars_are_printed_under_the_checker() {
    let folder = compiled("printing", &["X"]);
    folder
        .run("launch k.bundle printing --grid 1 X=x.npy --save X=y.npy --device emulator --check")
        .succeeds()
        .notes(&["x: [1, 2, 3, 4, 10, 30, 20, 40]", "blocks: [1]"]);
    assert_eq!(
        folder.npy::<f32>("y.npy", "<f4", "(2, 4)"),
        X.map(|x| x + 1.0)
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn an_assertion_stops_a_kernel_that_has_the_option_debug() {
    let folder = compiled("asserting", &["X"]);
    let launch = |x| {
        folder.run(&format!(
            "launch k.bundle asserting --grid 1 X={x} --device emulator --check"
        ))
    };
    launch("zeros:8").succeeds();
    launch("x.npy").fails(&["k.py:17: device assertion failed: too large"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_scalar_that_both_vector_cores_hand_to_the_cube_is_no_finding() {
    compiled("decaying", &["X", "G", "Y"])
        .run("launch k.bundle decaying --grid 1 X=zeros:768 G=x.npy Y=zeros:256 --device emulator --check")
        .succeeds()
        .notes(&["no faults found"]);
}
