//! A kernel that is ready to launch.

use std::sync::Arc;

use super::code::{Code, Instruction};
use crate::machine::scalar;
use crate::machine::source::{Location, Parameter};
use crate::machine::types::{Core, Element, Type};

/// The code of each core that runs a block, and the parameters that they share.
pub struct Kernel {
    pub(super) name: String,
    pub(super) cores: &'static [Core],
    pub(super) parameters: Vec<Parameter>,
    /// Empty if the kernel has no such core.
    pub(super) cube: Code,
    pub(super) vector: Code,
    pub(super) strings: Arc<[String]>,
}

impl Kernel {
    /// The name, without the suffixes that the two halves of a mixed kernel have.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cores that run each block.
    pub fn cores(&self) -> &'static [Core] {
        self.cores
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// How many bytes of the argument block the kernel reads.
    pub fn argument_bytes(&self) -> usize {
        self.parameters
            .last()
            .map_or(0, |last| last.offset + stored_element(last.ty).bytes())
    }

    /// The index and value of each pointer that an argument block holds.
    pub fn pointers<'a>(&'a self, arguments: &'a [u8]) -> impl Iterator<Item = (usize, u64)> + 'a {
        let parameters = self.parameters.iter().enumerate();
        parameters
            .filter(|(_, parameter)| matches!(parameter.ty, Type::View { .. }))
            .filter_map(|(index, _)| Some((index, self.argument(index, arguments)? as u64)))
    }

    /// The bytes that an argument block gives a parameter, as a number.
    pub fn argument_bits(&self, index: usize, arguments: &[u8]) -> Option<u64> {
        let Parameter { ty, offset, .. } = self.parameters[index];
        let bytes = arguments.get(offset..offset + stored_element(ty).bytes())?;
        Some((bytes.iter().rev()).fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The Python line of the instruction that an event names.
    pub fn location(&self, instruction: u32) -> Option<&Location> {
        let mut locations = self.cube.locations.iter().chain(&self.vector.locations);
        locations.nth(instruction as usize)?.as_ref()
    }

    /// Whether putting back what its stores overwrote leaves no trace of a launch.
    pub(crate) fn can_be_undone(&self) -> bool {
        let mut instructions = self
            .cube
            .instructions
            .iter()
            .chain(&self.vector.instructions);
        !instructions
            .any(|it| matches!(it, Instruction::Call(call) if call.routine.has_unseen_effect()))
    }

    /// A core's code, and the number by which events name its first instruction.
    pub(in crate::machine) fn code(&self, core: Core) -> (&Code, u32) {
        match core {
            Core::Cube => (&self.cube, 0),
            Core::Vector0 | Core::Vector1 => (&self.vector, self.cube.instructions.len() as u32),
        }
    }

    pub(in crate::machine) fn strings(&self) -> &[String] {
        &self.strings
    }

    /// The register contents or address that an argument block gives a parameter.
    pub(in crate::machine) fn argument(&self, index: usize, arguments: &[u8]) -> Option<i64> {
        let Parameter { ty, offset, .. } = self.parameters[index];
        let element = stored_element(ty);
        Some(scalar::from_bytes(
            element,
            arguments.get(offset..offset + element.bytes())?,
        ))
    }
}

/// The type that a parameter has in the argument block, where a view is a bare address.
pub(super) fn stored_element(ty: Type) -> Element {
    match ty {
        Type::Scalar(element) => element,
        Type::View { .. } => Element::I64,
    }
}
