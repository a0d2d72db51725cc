//! `Build` on committed bundles, which needs no toolchain.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ascend_aot_build::Build;
use ascend_aot_bundle::Bundle;
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const FOLDERS: [(&str, &str); 2] = [("seed", "kernels"), ("samples", "tests/runtime/kernels")];

fn committed(folder: &str) -> PathBuf {
    Path::new(ROOT).join(folder).join("kernels.bundle")
}

/// A build script takes its settings from the environment, so it runs in a process of its own.
#[test]
#[ignore = "the build script that the other tests run"]
fn script() {
    let excluded = env::var("EXCLUDED").expect("only `build` runs this");
    for (module, folder) in FOLDERS {
        let build = Build::new(committed(folder).with_extension("toml")).module(module);
        let build = excluded.split_whitespace().fold(build, Build::exclude);
        build.prebuilt_from_env("PREBUILT").run().unwrap();
    }
}

struct Output {
    folder: TempDir,
    log: String,
}

impl Output {
    fn bundle(&self, module: &str) -> Bundle {
        Bundle::open(self.folder.path().join(format!("{module}.bundle"))).expect(&self.log)
    }

    fn launchers(&self, module: &str) -> String {
        fs::read_to_string(self.folder.path().join(format!("{module}.rs"))).expect(&self.log)
    }

    #[track_caller]
    fn assert_says(&self, text: &str) {
        assert!(self.log.contains(text), "{}", self.log);
    }
}

fn build(excluded: &str, prebuilt: &Path) -> Output {
    let folder = TempDir::new().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "--exact", "script"])
        .envs([("EXCLUDED", excluded), ("ASCEND_AOT_SOC", "none")])
        .envs([("OUT_DIR", folder.path()), ("PREBUILT", prebuilt)])
        .output()
        .unwrap();
    let log = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Output { folder, log }
}

/// The committed bundle without its first kernel, to tell the two apart.
fn marked(folder: &str) -> Bundle {
    let bundle = Bundle::open(committed(folder)).unwrap();
    bundle.with_kernels(bundle.kernels()[1..].to_vec()).unwrap()
}

#[test]
fn manifests_of_one_name_get_a_module_each() {
    let output = build("", "".as_ref());
    for (module, folder) in FOLDERS {
        assert!(output.bundle(module) == Bundle::open(committed(folder)).unwrap());
        assert!(
            output
                .launchers(module)
                .contains(&format!("{module}.bundle"))
        );
    }
}

#[test]
fn excluded_variants_are_left_out_and_the_launchers_keep_their_items() {
    let (whole, part) = (build("", "".as_ref()), build("T=fp32 T=bf16", "".as_ref()));
    let names = |output: &Output| -> Vec<_> {
        let bundle = output.bundle("seed");
        bundle.variants().map(ToString::to_string).collect()
    };
    let mut expected = names(&whole);
    expected.retain(|name| !name.contains("T=fp32") && !name.contains("T=bf16"));
    assert!(expected.len() < names(&whole).len());
    assert_eq!(names(&part), expected);

    let items = |output: &Output| -> Vec<_> {
        let source = output.launchers("seed");
        let public = source.lines().filter(|line| line.contains("pub "));
        public.map(str::to_owned).collect()
    };
    let empty = build("T=fp32 T=bf16 T=fp16", "".as_ref());
    assert!(empty.bundle("seed").kernels().len() < whole.bundle("seed").kernels().len());
    assert_eq!(items(&empty), items(&whole));

    // Each launcher counts from its first variant in the bundle that is embedded.
    let mut firsts = BTreeMap::new();
    for (index, variant) in part.bundle("seed").variants().enumerate() {
        firsts.entry(variant.function.clone()).or_insert(index);
    }
    let source = part.launchers("seed");
    for (function, first) in firsts {
        let (_, module) = source.split_once(&format!("pub mod {function} ")).unwrap();
        let (_, index) = module.split_once("EMBEDDED.kernel(").unwrap();
        assert!(index.starts_with(&format!("{first} + ")), "{function}");
    }
}

#[test]
fn an_exclusion_that_is_misspelt_is_refused() {
    build("fp32", "".as_ref()).assert_says("expected a list such as");
    build("T=f32", "".as_ref()).assert_says("T takes one of");
}

#[test]
fn a_folder_serves_every_manifest() {
    let prebuilt = TempDir::new().unwrap();
    let save = |name: &str, folder| {
        let bytes = marked(folder).to_bytes().unwrap();
        fs::write(prebuilt.path().join(name), bytes).unwrap();
    };
    save("a.bundle", FOLDERS[0].1);
    build("", prebuilt.path()).assert_says("no bundle there was compiled from this manifest");

    save("b.bundle", FOLDERS[1].1);
    fs::write(prebuilt.path().join("._b.bundle"), "not a bundle").unwrap();
    let output = build("", prebuilt.path());
    for (module, folder) in FOLDERS {
        assert!(output.bundle(module) == marked(folder));
    }

    let output = build("", &prebuilt.path().join("a.bundle"));
    output.assert_says("it holds other kernels");
    assert!(output.bundle("seed") == marked(FOLDERS[0].1));
    assert!(output.bundle("samples") == Bundle::open(committed(FOLDERS[1].1)).unwrap());

    save("c.bundle", FOLDERS[1].1);
    build("", prebuilt.path()).assert_says("b.bundle and c.bundle are both compiled from");
}
