//! Embeds the shipped kernels, with NPU binaries where CANN's compiler is present.

fn main() -> Result<(), ascend_aot_build::Error> {
    ascend_aot_build::Build::new("kernels/kernels.toml")
        .prebuilt_from_env("ASCEND_AOT_BUNDLE")
        .run()
}
