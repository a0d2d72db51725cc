//! Where undefined data came from, packed into the mark that the machine carries on scalars.

use crate::machine::Taint;

/// On-chip memory that the block has not written.
pub const UNWRITTEN: Taint = 1;

/// Set once the data has been through anything but loads and selects.
const COMPUTED: Taint = 1 << 31;

/// Data that this instruction loaded, or left in its scratch space or beside its results.
pub fn at(instruction: u32) -> Taint {
    UNWRITTEN + 1 + instruction
}

/// The inverse of [`at`].
pub fn instruction(source: Taint) -> Option<u32> {
    (source & !COMPUTED).checked_sub(at(0))
}

pub fn computed(source: Taint) -> Taint {
    source | COMPUTED
}

pub fn is_computed(source: Taint) -> bool {
    source & COMPUTED != 0
}
