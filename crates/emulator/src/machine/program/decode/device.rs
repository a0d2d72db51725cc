//! Library calls, and the `hivm` operations that remain after they were lowered.

use std::sync::Arc;

use super::{Decoder, Value, attribute, exactly, result_element, unknown};
use crate::machine::library::{AtomicKind, Routine};
use crate::machine::program::attributes::{self, keyword};
use crate::machine::program::code::{Call, Identity, Instruction, Register};
use crate::machine::program::error::{Problem, require};
use crate::machine::program::syntax::Operation;
use crate::machine::types::{Element, Pipe, Type};

impl<'a> Decoder<'_, 'a> {
    pub(super) fn device(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Vec<Value>, Problem> {
        let result = match operation.name {
            "hivm.hir.pointer_cast" => self.view_at(operation, operands)?,
            "hivm.hir.bitcast" | "builtin.unrealized_conversion_cast" => {
                self.retype(operation, operands)?
            }
            "hivm.hir.get_block_idx" => self.identify(Identity::Block),
            "hivm.hir.get_block_num" => self.identify(Identity::Blocks),
            "hivm.hir.get_sub_block_idx" => self.identify(Identity::SubBlock),
            "hivm.hir.get_sub_block_num" => self.identify(Identity::SubBlocks),
            "llvm.mlir.constant" => self.literal(operation, result_element(operation)?)?,
            "llvm.mlir.addressof" => {
                let strings = &self.module.strings;
                let number = |name| strings.get(attributes::symbol(name)).copied();
                let number = attribute(operation, "global_name", number)?;
                Value::scalar(Element::I64, self.constant(number as i64))
            }
            "llvm.getelementptr"
                if operation.attribute("rawConstantIndices") == Some("array<i32: 0, 0>") =>
            {
                exactly::<1>(operands)?[0]
            }
            // Hints, cache control, and hardware state that the emulator does not have.
            "llvm.intr.assume"
            | "annotation.mark"
            | "hivm.hir.dcci"
            | "hivm.hir.set_mask_norm"
            | "hivm.hir.set_ffts_base_addr" => return Ok(vec![]),
            _ => {
                let instruction = self.statement(operation, operands)?;
                self.emit(instruction);
                return Ok(vec![]);
            }
        };
        Ok(vec![result])
    }

    fn statement(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Instruction, Problem> {
        let pipe = |name| attribute(operation, name, pipe);
        Ok(match operation.name {
            "func.call" => self.call(operation, operands)?,
            "hivm.hir.set_flag" => {
                let (from, to, id) = self.flag(operation, operands)?;
                Instruction::SetFlag { from, to, id }
            }
            "hivm.hir.wait_flag" => {
                let (from, to, id) = self.flag(operation, operands)?;
                Instruction::WaitFlag { from, to, id }
            }
            "hivm.hir.pipe_barrier" => match attribute(operation, "pipe", keyword)? {
                "PIPE_ALL" => Instruction::Barrier(None),
                _ => Instruction::Barrier(Some(pipe("pipe")?)),
            },
            "hivm.hir.sync_block_set" => {
                let id = self.core_flag_id(operation, operands)?;
                Instruction::SetCoreFlag {
                    pipe: pipe("tpipe")?,
                    id,
                }
            }
            "hivm.hir.sync_block_wait" => {
                let id = self.core_flag_id(operation, operands)?;
                Instruction::WaitCoreFlag { id }
            }
            "hivm.hir.set_atomic" => Instruction::SetAtomic(attribute(operation, "kind", atomic)?),
            _ => return Err(unknown(operation)),
        })
    }

    fn call(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Instruction, Problem> {
        let routine = self.routine(attribute(operation, "callee", |name| {
            Some(attributes::symbol(name))
        })?)?;
        let as_declared = operands.iter().map(|value| &value.ty).eq(routine.types());
        require(as_declared, "operands of the declared types")?;
        let operands = operands.iter().map(|value| value.register).collect();
        Ok(Instruction::Call(Box::new(Call { routine, operands })))
    }

    fn routine(&mut self, symbol: &'a str) -> Result<Arc<Routine>, Problem> {
        if let Some(routine) = self.module.routines.get(symbol) {
            return Ok(Arc::clone(routine));
        }
        let unknown = || Problem::unsupported("library call", symbol);
        let declaration = self.module.declarations.get(symbol).ok_or_else(unknown)?;
        let types = attributes::items(declaration, "(", ")").ok_or_else(unknown)?;
        let types = types
            .into_iter()
            .map(|ty| Ok(attributes::full_type(ty)?.ty));
        let types = types.collect::<Result<_, Problem>>()?;
        let routine = Arc::new(Routine::resolve(symbol, types).ok_or_else(unknown)?);
        self.module.routines.insert(symbol, Arc::clone(&routine));
        Ok(routine)
    }

    fn identify(&mut self, identity: Identity) -> Value {
        let result = self.fresh(Type::Scalar(Element::I64));
        self.emit(Instruction::Identify {
            to: result.register,
            identity,
        });
        result
    }

    /// The pipe that sets a flag, the pipe that waits for it, and its id.
    fn flag(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<(Pipe, Pipe, Register), Problem> {
        let number = |text| keyword(text)?.strip_prefix("EVENT_ID")?.parse().ok();
        let id = match operands.first() {
            Some(id) => id.scalar_register()?,
            None => self.constant(attribute(operation, "static_event_id", number)?),
        };
        let pipe = |name| attribute(operation, name, pipe);
        Ok((pipe("set_pipe")?, pipe("wait_pipe")?, id))
    }

    fn core_flag_id(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Register, Problem> {
        match operation.attribute("tsync_instr_mode").and_then(keyword) {
            None | Some("INTRA_BLOCK_SYNCHRONIZATION") => {}
            Some(mode) => return Err(Problem::unsupported("synchronisation mode", mode)),
        }
        match (operation.attribute("static_flag_id"), operands.first()) {
            (None, Some(id)) => id.scalar_register(),
            _ => {
                let number = |text| attributes::constant(text, Element::I64);
                Ok(self.constant(attribute(operation, "static_flag_id", number)?))
            }
        }
    }
}

fn pipe(text: &str) -> Option<Pipe> {
    let name = keyword(text)?.strip_prefix("PIPE_")?;
    Pipe::ALL.into_iter().find(|pipe| pipe.name() == name)
}

fn atomic(text: &str) -> Option<Option<AtomicKind>> {
    Some(match keyword(text)? {
        "none" => None,
        "add" => Some(AtomicKind::Add),
        "max" => Some(AtomicKind::Max),
        "min" => Some(AtomicKind::Min),
        _ => return None,
    })
}
