use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use ascend_aot_build::{Toolchain, argument_mismatches};
use ascend_aot_bundle::Bundle;

use crate::project::*;
use crate::user_crate::UserCrate;

const MIXED_WITH_LOCK: &str = "@triton.jit
def k(X, Y, Bits, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    x = tl.load(X + at)
    tl.store(Y + at, tl.exp(tl.dot(x, x)))
    tl.atomic_xor(Bits + tl.arange(0, N), tl.arange(0, N))
";

fn on_fake_cann(name: &str, socs: &str) -> UserCrate {
    let keys =
        "signature = { X = \"*fp32\", Y = \"*fp32\", Bits = \"*i32\" }\nconstants = [{ N = 32 }]";
    let mut user = UserCrate::new(name, Project::new(MIXED_WITH_LOCK, keys));
    user.commit_bundle();
    user.use_fake_cann(socs);
    user
}

fn socs(bundle: &Bundle) -> Vec<String> {
    bundle
        .variants()
        .flat_map(|variant| variant.npu_images())
        .map(|image| image.soc.clone())
        .collect()
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn binaries_are_made_for_the_chosen_chips_with_their_launch_metadata() {
    let mut user = on_fake_cann("chips", "");
    let built = user.build();
    assert!(!built.log.contains("warning: chips"), "{}", built.log);
    assert_eq!(socs(&built.bundle), ["Ascend910B4", "Ascend910_9382"]);
    let variant = built.bundle.variants().next().unwrap();
    let (binary, program) = (
        variant.npu_images().next().unwrap(),
        variant.emulator_image().unwrap(),
    );
    assert!(binary.code.unpack().unwrap().starts_with(b"\x7fELF"));
    assert!(binary.launch.workspace_bytes_per_block > 0 && binary.launch.lock_slots > 0);
    assert_eq!(binary.launch, program.launch);
    assert!(!user.build().script_ran);

    user.set("ASCEND_AOT_SOC", "Ascend910B1, Ascend910B3");
    assert_eq!(socs(&user.build().bundle), ["Ascend910B1", "Ascend910B3"]);
    user.set("ASCEND_AOT_SOC", "Ascend910_9363");
    assert_eq!(socs(&user.build().bundle), ["Ascend910_9363"]);
    user.set("ASCEND_AOT_SOC", "none");
    assert_eq!(socs(&user.build().bundle), [""; 0]);
    user.set("ASCEND_AOT_SOC", "Ascend910B");
    assert_says(
        user.failure(),
        &["\"Ascend910B\" is not supported", "ASCEND_AOT_SOC"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn what_the_compiler_makes_is_checked() {
    let user = on_fake_cann("defects", "Ascend910B4");
    let sound = fs::read(user.project.path("cann/bin/hivmc")).unwrap();
    let damage = |from, to| {
        user.project.write("cann/bin/hivmc", &sound);
        user.project.edit("cann/bin/hivmc", from, to);
    };
    let errors = [
        (r"\x29\x10", r"\x3e\x00", "is for machine 0x3e"),
        (
            "seek=16",
            "seek=3",
            "is not a 64-bit little-endian ELF file",
        ),
        (r".globl %s\n", r".local %s\n", "exports neither"),
        (r"\x02\x00", r"\x01\x00", "is not linked"),
        (
            "\"lib$name.so\"",
            "other.so",
            "has no libkernel.so beside it",
        ),
        (
            "cc -shared",
            "sed -i /task_type/d host.c; cc -shared",
            "states no task type",
        ),
        (
            "cc -shared",
            "sed -i /workspace/d host.c; cc -shared",
            "states no workspace",
        ),
        (
            "scheduled=$1",
            "echo out of licences >&2; exit 3",
            "out of licences",
        ),
    ];
    for (from, to, expected) in errors {
        damage(from, to);
        assert_says(user.failure(), &["k[N=32] for Ascend910B4", expected]);
    }

    damage("(bytes + 7)", "(bytes + 39)");
    let mismatch = "argument size of 96 bytes, but its signature gives 64";
    let built = user.build();
    assert_says(built.log, &["warning", mismatch]);
    assert_says(
        argument_mismatches(&built.bundle).concat(),
        &["k[N=32] for Ascend910B4", mismatch],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_late_failure_of_the_last_step_fails_under_every_compiler() {
    let user = on_fake_cann("late", "Ascend910B4");
    let compiler = user.project.path("cann/bin/bishengir-compile");
    let sound = fs::read_to_string(user.project.path("cann/bin/hivmc")).unwrap();
    for release in Toolchain::COMPILERS {
        fs::remove_file(&compiler).unwrap();
        symlink(
            Toolchain::locate()
                .unwrap()
                .compiler(release, |_| {})
                .unwrap(),
            &compiler,
        )
        .unwrap();
        user.project
            .write("cann/bin/hivmc", format!("{sound}exit 1\n"));
        assert_says(user.failure(), &["failed on k[N=32] for Ascend910B4"]);

        user.project.write("cann/bin/hivmc", &sound);
        let built = user.build();
        assert!(!built.log.contains("untested"), "{}", built.log);
        assert_eq!(socs(&built.bundle), ["Ascend910B4"]);
    }
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_missing_or_untested_compiler_is_a_warning() {
    let user = on_fake_cann("compilers", "Ascend910B4");
    let compiler = user.project.path("cann/bin/bishengir-compile");
    let real = fs::read_link(&compiler).unwrap();
    fs::remove_file(&compiler).unwrap();
    let built = user.build();
    assert_says(built.log, &["warning", "CANN has no bishengir-compile"]);
    assert_eq!(socs(&built.bundle), [""; 0]);

    let wrapper = format!(
        "#!/bin/sh\n[ $1 = --version ] && echo 'bishengir-compile 1.2.0 (7b16f3c124ac)' && exit\nexec {real:?} \"$@\"\n"
    );
    fs::write(&compiler, wrapper).unwrap();
    fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755)).unwrap();
    let built = user.build();
    assert_says(
        built.log,
        &["warning", "untested version (1.2.0 at commit 7b16f3c124ac"],
    );
    assert_eq!(socs(&built.bundle), ["Ascend910B4"]);
}
