//! Embeds the op's kernel.

fn main() -> Result<(), ascend_aot_build::Error> {
    ascend_aot_build::Build::new("src/kernels.toml").run()
}
