use std::fs;

use crate::project::*;
use crate::user_crate::UserCrate;

fn with_helper(name: &str) -> UserCrate {
    UserCrate::new(name, Project::with_helper())
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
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
#[ignore = "needs the toolchain: run scripts/check toolchain"]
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
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_build_installs_the_toolchain_once_and_only_when_told_to() {
    let mut user = with_helper("installs");
    user.use_stand_in_python();
    let toolchain = user.project.path("toolchain");
    user.set("ASCEND_AOT_TOOLCHAIN", &toolchain);
    for (value, refusal) in [("0", "is not installed"), ("false", "must be 0 or 1")] {
        user.set("ASCEND_AOT_INSTALL_TOOLCHAIN", value);
        assert_says(user.failure(), &[refusal]);
        assert!(!toolchain.exists());
    }

    user.set("ASCEND_AOT_INSTALL_TOOLCHAIN", "1");
    assert_eq!(selectors(&user.build().bundle), ["N=64"]);
    user.project.edit("helper.py", "x * 2", "x + 2");
    assert!(user.build().script_ran);
    let pip_calls = fs::read_to_string(user.project.path("pip.log")).unwrap();
    assert_eq!(pip_calls.lines().count(), 1);
    assert_says(pip_calls, &["triton-ascend==3.2.0", "ascendnpu-ir==1.2.0"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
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
