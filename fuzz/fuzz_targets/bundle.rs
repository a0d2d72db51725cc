//! A bundle is refused, or else it unpacks and survives being written again.
#![no_main]

use ascend_aot_bundle::Bundle;
use ascend_aot_fuzz::{container, seeds};

libfuzzer_sys::fuzz_target!(init: seeds::small_bundles("bundle"), |data: &[u8]| {
    for file in [data.to_vec(), container::seal(data)] {
        let Ok(bundle) = Bundle::from_bytes(file) else {
            continue;
        };
        for variant in bundle.variants() {
            let _ = (variant.to_string(), variant.linalg.unpack());
            variant
                .images
                .iter()
                .for_each(|image| drop(image.code.unpack()));
        }
        let written = bundle.to_bytes().expect("what was read can be written");
        let reread = Bundle::from_bytes(written.clone()).expect("what was written can be read");
        assert!(reread.to_bytes().is_ok_and(|again| again == written));
    }
});
