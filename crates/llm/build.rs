//! Embeds the kernels of each family that is switched on.

use std::env;

use ascend_aot_build::{Build, Error};

const FAMILIES: [&str; 5] = ["norm", "attention", "moe", "int8", "sampling"];

fn main() -> Result<(), Error> {
    println!("cargo::rerun-if-changed=build.rs");
    for family in FAMILIES.into_iter().filter(|family| has_feature(family)) {
        let mut build = Build::new(format!("src/{family}/kernels.toml"))
            .module(family)
            .prebuilt_from_env("ASCEND_AOT_BUNDLE");
        if !has_feature("f32") {
            build = build.exclude("T=fp32");
        }
        build.run()?;
    }
    Ok(())
}

fn has_feature(name: &str) -> bool {
    env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some()
}
