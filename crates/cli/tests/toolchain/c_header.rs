//! `compile --c-header`, judged by the C and C++ compilers. The tutorial also runs such a header.

use std::process::Command;

use crate::support::*;

const SOURCE: &str = "\
import triton
import triton.language as tl
@triton.jit
def k(X, errno, handle, MODE: tl.constexpr):
    tl.store(errno, tl.load(X) + handle)
@triton.jit
def k_fp32_prepare():
    pass
";

const MANIFEST: &str = r"
[[kernel]]
source = 'k.py'
function = 'k'
signature = { X = '*T', errno = '*fp32', handle = 'i64' }
types = { T = ['fp16', 'fp32'] }
constants = [{ MODE = '*/ ??/ \' }]
[[kernel]]
source = 'k.py'
function = 'k_fp32_prepare'
signature = {}
";

const CALLER: &str = r#"
#include <errno.h>
#include "my-ops.h"
int call(HANDLE kernel, const float *x, OUTPUT *y) {
    return my_ops_k_fp32_enqueue(kernel, ASCEND_AOT_GRID(1), x, y, 7, NULL, 0, NULL);
}
"#;

#[test]
#[ignore = "needs the toolchain and a C compiler: run scripts/check toolchain"]
fn the_header_takes_the_right_types_and_no_others() {
    let folder = Folder::new();
    folder.write("k.py", SOURCE);
    folder.write("k.toml", MANIFEST);
    folder.write("caller.c", CALLER);
    let compile = |header| {
        folder.run(&format!(
            "compile k.toml --out k.bundle --soc none --c-header {header}"
        ))
    };
    compile("my-ops.h").succeeds();
    compile("./k.bundle").fails(&["both the bundle and its C header"]);
    compile("k.py").fails(&["one of the bundle's own sources"]);

    let check = |language: &str, handle: &str, output: &str| -> Ran {
        let mut cc = Command::new("cc");
        cc.current_dir(folder.path(""))
            .args(language.split(' '))
            .args([
                "-fsyntax-only",
                "-pedantic",
                "-Wall",
                "-Wextra",
                "-Werror",
                "caller.c",
            ])
            .arg(concat!(
                "-I",
                env!("CARGO_MANIFEST_DIR"),
                "/../capi/include"
            ))
            .args([format!("-DHANDLE={handle}"), format!("-DOUTPUT={output}")]);
        cc.output().unwrap().into()
    };
    check("-std=c99", "my_ops_k_fp32", "float").succeeds();
    check("-xc++ -std=c++11", "my_ops_k_fp32", "float").succeeds();
    for (handle, output) in [
        ("my_ops_k_fp16", "float"),
        ("my_ops_k_fp32", "double"),
        ("my_ops_k_fp32", "const float"),
    ] {
        check("-std=c99", handle, output).fails(&["my_ops_k_fp32_enqueue"]);
    }
}
