use std::fs;

use crate::project::*;
use crate::user_crate::UserCrate;

fn with_helper(name: &str) -> UserCrate {
    let kernel = COPY.replace("tl.load(X + c)", "change(tl.load(X + c))");
    let project = Project::of_size(&format!("from helper import change\n{kernel}"), 64);
    project.write(
        "helper.py",
        format!("{IMPORTS}@triton.jit\ndef change(x):\n    return x * 2\n"),
    );
    UserCrate::new(name, project)
}

#[test]
#[ignore = "needs the toolchain: run scripts/test-toolchain"]
fn an_edit_to_a_helper_rebuilds_and_nothing_else_does() {
    let user = with_helper("helper_edit");
    assert_says(
        program(user.build().bundle.variants().next().unwrap()),
        &["vmuls"],
    );
    assert!(!user.build().script_ran);

    user.project.edit("helper.py", "x * 2", "x + 2");
    let rebuilt = user.build();
    assert!(rebuilt.script_ran);
    assert_says(
        program(rebuilt.bundle.variants().next().unwrap()),
        &["vadds"],
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/test-toolchain"]
fn a_committed_bundle_needs_no_toolchain_until_it_is_stale() {
    let mut user = with_helper("committed");
    user.commit_bundle();
    let committed = fs::read(user.project.path("kernels.bundle")).unwrap();
    user.project.edit("helper.py", "\n", "\r\n");
    assert_eq!(user.build().bundle.to_bytes().unwrap(), committed);

    user.project.edit("helper.py", "x * 2", "x + 2");
    assert_says(
        user.failure(),
        &[
            "is stale: helper.py",
            "`ascend-aot toolchain install`",
            "ASCEND_AOT_INSTALL_TOOLCHAIN=1",
        ],
    );

    user.set(
        "ASCEND_AOT_TOOLCHAIN",
        ascend_aot_build::Toolchain::locate().unwrap().directory(),
    );
    let rebuilt = user.build();
    assert_says(rebuilt.log, &["warning", "is stale"]);
    assert_says(
        program(rebuilt.bundle.variants().next().unwrap()),
        &["vadds"],
    );
    assert_eq!(
        fs::read(user.project.path("kernels.bundle")).unwrap(),
        committed
    );
}

#[test]
#[ignore = "needs the toolchain: run scripts/test-toolchain"]
fn a_prebuilt_bundle_is_embedded_only_if_its_sources_match() {
    let mut user = with_helper("prebuilt");
    user.commit_bundle();
    user.use_fake_cann("Ascend910B1");
    let with_binaries = user.build().bundle;
    user.project
        .write("npu.bundle", with_binaries.to_bytes().unwrap());

    user.set("PREBUILT", user.project.path("npu.bundle"));
    user.set("ASCEND_AOT_SOC", "Ascend910B2");
    assert_eq!(user.build().bundle, with_binaries);

    user.project.edit("helper.py", "x * 2", "x + 2");
    assert_says(
        user.failure(),
        &["PREBUILT=", "other sources: helper.py differs"],
    );
}
