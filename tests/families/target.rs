//! The compiled kernels, and the device that runs them.

use std::sync::LazyLock;

use ascend_aot::{Bundle, Device, DeviceChoice, Stream};
use ascend_aot_build::Compile;

const MANIFEST: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/families/kernels/kernels.toml"
);

/// The committed bundle. For a card, CANN's compiler adds NPU binaries if it is installed.
pub static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| {
    let device = Device::auto().unwrap();
    if device.is_emulated() {
        return Bundle::from_bytes(include_bytes!("kernels/kernels.bundle")).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernels.bundle");
    let compile = Compile::new(MANIFEST).socs(device.soc());
    compile.write(&path).unwrap();
    Bundle::open(path).unwrap()
});

/// On the card, if there is one and the kernels have binaries for it.
pub fn stream() -> Stream {
    let mut variants = BUNDLE.contents().variants();
    if variants.all(|variant| variant.npu_images().next().is_some()) {
        return Device::auto().unwrap().stream().unwrap();
    }
    emulated_stream()
}

pub fn emulated_stream() -> Stream {
    let options = Device::options().choice(DeviceChoice::Emulator);
    options.check(true).open().unwrap().stream().unwrap()
}
