use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use ascend_aot_build::Toolchain;
use ascend_aot_bundle::Bundle;

use crate::project::Project;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// A crate whose build script builds a project, by a real Cargo.
pub struct UserCrate {
    pub project: Project,
    folder: PathBuf,
    variables: BTreeMap<&'static str, OsString>,
}

pub struct Built {
    pub bundle: Bundle,
    pub log: String,
    pub script_ran: bool,
}

impl UserCrate {
    pub fn new(name: &str, project: Project) -> Self {
        // The folder keeps its name from run to run, so that old builds do not pile up.
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("user-crates")
            .join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("src")).unwrap();
        symlink(project.path(""), folder.join("kernels")).unwrap();
        fs::copy(
            Path::new(HERE).join("../../Cargo.lock"),
            folder.join("Cargo.lock"),
        )
        .unwrap();
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n\
             [build-dependencies]\nascend-aot-build = {{ path = {HERE:?} }}\n"
        );
        let script = r#"fn main() -> Result<(), ascend_aot_build::Error> {
            ascend_aot_build::Build::new("kernels/kernels.toml").prebuilt_from_env("PREBUILT").run()
        }"#;
        let main = r#"fn main() { print!("{}/kernels.bundle", env!("OUT_DIR")); }"#;
        for (file, text) in [
            ("Cargo.toml", &*manifest),
            ("build.rs", script),
            ("src/main.rs", main),
        ] {
            fs::write(folder.join(file), text).unwrap();
        }
        let variables = BTreeMap::from([("ASCEND_AOT_SOC", "none".into())]);
        Self {
            project,
            folder,
            variables,
        }
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.insert(name, value.into());
    }

    /// Puts the bundle where a user would commit it, and hides the toolchain.
    pub fn commit_bundle(&mut self) {
        self.project.compile();
        fs::rename(
            self.project.path("out.bundle"),
            self.project.path("kernels.bundle"),
        )
        .unwrap();
        self.set("ASCEND_AOT_TOOLCHAIN", self.project.path("no-toolchain"));
    }

    /// Lays out the test double of CANN as `cann` in the project.
    pub fn use_fake_cann(&mut self, socs: &str) {
        let mut make = Command::new(Path::new(HERE).join("tests/doubles/make-fake-cann"));
        make.arg(self.project.path("cann"))
            .arg(Toolchain::locate().unwrap().directory());
        assert!(make.status().unwrap().success());
        // A folder on PATH cannot have a colon in its name, and the project's has one.
        self.set("ASCEND_HOME_PATH", self.folder.join("kernels/cann"));
        self.set("ASCEND_AOT_SOC", socs);
    }

    /// Puts the test double of Python first on `PATH`. It logs pip's calls to `pip.log`.
    pub fn use_stand_in_python(&mut self) {
        let programs = self.folder.join("programs");
        fs::create_dir(&programs).unwrap();
        let double = Path::new(HERE).join("tests/doubles/stand-in-python");
        symlink(double, programs.join("python3.11")).unwrap();
        let path = env::var_os("PATH").unwrap();
        let folders = [programs].into_iter().chain(env::split_paths(&path));
        self.set("PATH", env::join_paths(folders).unwrap());
        self.set("REAL_TOOLCHAIN", Toolchain::locate().unwrap().directory());
        self.set("PIP_LOG", self.project.path("pip.log"));
    }

    pub fn try_build(&self) -> Result<Built, String> {
        let output = Command::new(env!("CARGO"))
            .args([
                "run",
                "--offline",
                "--verbose",
                "--color=never",
                "--target-dir=../target",
            ])
            .current_dir(&self.folder)
            .envs(&self.variables)
            .output()
            .unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        if !output.status.success() {
            return Err(log);
        }
        let name = self.folder.file_name().unwrap().to_str().unwrap();
        let is_our_script = |line: &str| {
            line.contains(&format!("/build/{name}-")) && line.ends_with("build-script-build`")
        };
        Ok(Built {
            bundle: Bundle::open(String::from_utf8(output.stdout).unwrap()).unwrap(),
            script_ran: log.lines().any(is_our_script),
            log,
        })
    }

    #[track_caller]
    pub fn build(&self) -> Built {
        self.try_build().unwrap_or_else(|log| panic!("{log}"))
    }

    #[track_caller]
    pub fn failure(&self) -> String {
        self.try_build().err().expect("the build should fail")
    }
}
