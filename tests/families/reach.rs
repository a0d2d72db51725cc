use std::collections::BTreeSet;

use ascend_aot_emulator::machine::{FAMILIES, family};

use crate::target::BUNDLE;

/// Families of the compiler's library that no Triton source is known to produce with the pinned
/// toolchain. The emulator's own tests call them directly.
const NEVER_EMITTED: [&str; 8] = [
    "assert",
    "free_lock_var",
    "mul_extended",
    "nd2nz_forbias",
    "sort_with_index",
    "vgathermask",
    "vrec",
    "vrsqrt",
];

#[test]
fn every_family_is_called_by_a_kernel() {
    let mut unreached: BTreeSet<_> = FAMILIES.iter().copied().collect();
    for variant in BUNDLE.contents().variants() {
        let program = variant.emulator_image().unwrap().code.unpack().unwrap();
        for call in str::from_utf8(&program)
            .unwrap()
            .split("callee = @")
            .skip(1)
        {
            let symbol = call.split('}').next().unwrap();
            unreached.remove(family(symbol).expect(symbol));
        }
    }
    assert_eq!(unreached, NEVER_EMITTED.into());
}
