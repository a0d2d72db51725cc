fn main() -> Result<(), ascend_aot_build::Error> {
    ascend_aot_build::Build::new("kernels/kernels.toml").run()
}
