//! The operands of one library call.

use crate::machine::view::View;

/// The operands of a call, by their position in its declaration. Asking for a view where a scalar
/// was declared, or the reverse, is a bug in the caller.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub(in crate::machine) registers: &'a [u32],
    pub(in crate::machine) scalars: &'a [i64],
    pub(in crate::machine) views: &'a [View],
}

impl<'a> Operands<'a> {
    pub fn view(&self, position: usize) -> &'a View {
        &self.views[self.registers[position] as usize]
    }

    /// An integer, sign-extended from its declared width: a true `i1` is -1.
    pub fn int(&self, position: usize) -> i64 {
        self.scalars[self.registers[position] as usize]
    }

    /// A scalar of any type, as its own bit pattern in the low bits. The other bits mean nothing.
    pub fn bits(&self, position: usize) -> u64 {
        self.int(position) as u64
    }
}
