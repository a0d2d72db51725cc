//! The ops that the command knows.

use ascend_aot::Bundle;
use ascend_aot::testing::{BUILTIN, Family, Op};

pub fn families() -> impl Iterator<Item = &'static Family> {
    [&BUILTIN].into_iter().chain(ascend_aot_llm::FAMILIES)
}

pub fn ops() -> impl Iterator<Item = &'static Op> {
    families().flat_map(|family| family.ops)
}

pub fn bundles() -> ascend_aot::Result<Vec<&'static Bundle>> {
    families().map(|family| (family.bundle)()).collect()
}
