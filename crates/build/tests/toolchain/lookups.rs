//! What a kernel's file looks for besides its sources: modules that are missing, and variables.

use ascend_aot_build::Toolchain;
use ascend_aot_bundle::Bundle;

use crate::project::*;
use crate::user_crate::UserCrate;

/// A kernel that adds `STEP`, which `setup` defines.
fn adding_step(setup: &str) -> Project {
    let kernel = COPY.replace("tl.load(X + c)", "tl.load(X + c) + STEP");
    Project::of_size(&format!("{setup}\nSTEP = tl.constexpr(step)\n{kernel}"), 64)
}

fn assert_adds(bundle: &Bundle, step: u32) {
    assert_says(
        program(bundle.variants().next().unwrap()),
        &[&format!("{step}.000000e+00")],
    );
}

fn with_toolchain(user: &mut UserCrate) {
    user.set(
        "ASCEND_AOT_TOOLCHAIN",
        Toolchain::locate().unwrap().directory(),
    );
}

const GUARDED: &str = "try:\n    from tuning import step\nexcept ImportError:\n    step = 3.0";

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn the_cache_is_stale_once_a_missing_module_appears() {
    let unguarded = "import tuning\nstep = tuning.step or 3.0";
    for (setup, file) in [(GUARDED, "tuning.py"), (unguarded, "tuning/__init__.py")] {
        let project = adding_step(setup);
        assert_adds(&project.try_compile(true).unwrap().0, 3);
        assert_eq!(project.try_compile(true).unwrap().1.compiled, 0);
        project.write(file, "step = 7.0\n");
        assert_adds(&project.try_compile(true).unwrap().0, 7);
    }
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_committed_bundle_is_stale_once_a_missing_module_appears() {
    let mut user = UserCrate::new("appearing", adding_step(GUARDED));
    user.commit_bundle();
    assert_adds(&user.build().bundle, 3);
    assert!(!user.build().script_ran);

    user.project.write("tuning.py", "step = 7.0\n");
    assert_says(user.failure(), &["is stale: tuning.py"]);
    with_toolchain(&mut user);
    assert_adds(&user.build().bundle, 7);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_build_follows_a_variable_and_a_committed_bundle_warns_of_it() {
    let setup = "import os\nstep = float(os.getenv('KERNEL_STEP', '3'))";
    let mut user = UserCrate::new("variable", adding_step(setup));
    with_toolchain(&mut user);
    assert_adds(&user.build().bundle, 3);
    user.set("KERNEL_STEP", "7");
    let bundle = user.build().bundle;
    assert_adds(&bundle, 7);
    assert_eq!(Vec::from_iter(&bundle.lookups().variables), ["KERNEL_STEP"]);

    let warning = ["depends on the environment", "(KERNEL_STEP)"];
    assert_says(
        user.project.try_compile(false).unwrap().1.warnings.concat(),
        &warning,
    );
    user.commit_bundle();
    let built = user.build();
    assert_adds(&built.bundle, 3);
    assert_says(built.log, &warning);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn triton_is_real_inside_an_engines_placeholder() {
    let project = Project::new(
        "",
        &format!("{POINTERS}\nconstants = [{{ N = 64, unused = 0 }}]"),
    );
    let kernel = COPY
        .replace("(X, Y,", "(X: torch.Tensor, Y: torch.Tensor | None,")
        .replace("):", ", unused: torch.Tensor | None = None):");
    let imports = "import torch\nfrom engine.triton_utils import HAS_TRITON, tl, triton\n";
    project.write(
        "k.py",
        format!("{imports}assert HAS_TRITON is True\n{kernel}"),
    );
    let (_, report) = project.try_compile(false).unwrap();
    assert_eq!(report.warnings.len(), 1, "{report:?}");
    assert_says(
        &report.warnings[0],
        &["k.py:2", "`engine` was not found", "placeholder"],
    );
}
