//! The `scf` dialect: structured control flow becomes jumps.

use std::collections::HashSet;

use super::{Decoder, Value, exactly, unknown};
use crate::machine::program::code::{Instruction, Register};
use crate::machine::program::error::{Problem, require};
use crate::machine::program::syntax::{Operation, Region};
use crate::machine::scalar::{Accept, Operator};
use crate::machine::types::Type;

impl<'a> Decoder<'_, 'a> {
    pub(super) fn control(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Vec<Value>, Problem> {
        match (operation.name, &operation.regions[..]) {
            ("scf.for", [body]) => self.counted_loop(body, operands),
            ("scf.while", [test, body]) => self.conditional_loop(test, body, operands),
            ("scf.if", [then, otherwise]) => {
                let [condition] = exactly(operands)?;
                let results = self.fresh_all(operation.result_types.iter().copied())?;
                self.branch(condition.scalar_register()?, then, otherwise, &results)?;
                Ok(results)
            }
            _ => Err(unknown(operation)),
        }
    }

    fn branch(
        &mut self,
        condition: Register,
        then: &Region<'a>,
        otherwise: &Region<'a>,
        results: &[Value],
    ) -> Result<(), Problem> {
        let mut pending = self.emit(Instruction::JumpUnless {
            condition,
            target: 0,
        });
        self.yielding_region(then, &[], results)?;
        if !otherwise.operations.is_empty() || !results.is_empty() {
            let skip = self.emit(Instruction::Jump { target: 0 });
            self.point_here(std::mem::replace(&mut pending, skip));
            self.yielding_region(otherwise, &[], results)?;
        }
        self.point_here(pending);
        Ok(())
    }

    fn counted_loop(
        &mut self,
        body: &Region<'a>,
        operands: &[Value],
    ) -> Result<Vec<Value>, Problem> {
        let [first, end, step, initial @ ..] = operands else {
            return Err(Problem::Expected("bounds and a step"));
        };
        let (end, step) = (end.scalar_register()?, step.scalar_register()?);
        let mut arguments = self.fresh_arguments(body)?;
        self.assign(&arguments, &[&[*first], initial].concat())?;
        let (counter, element) = arguments[0].as_scalar()?;

        let (top, location) = (self.next_instruction(), self.location.clone());
        let condition = self.compute(
            Operator::Compare(Accept(Accept::LESS)),
            element,
            counter,
            end,
        );
        let exit = self.emit(Instruction::JumpUnless {
            condition,
            target: 0,
        });
        self.yielding_region(body, &arguments, &arguments[1..])?;
        self.location = location;
        let operator = Operator::Add;
        self.emit(Instruction::Scalar {
            operator,
            element,
            to: counter,
            a: counter,
            b: step,
        });
        self.emit(Instruction::Jump { target: top });
        self.point_here(exit);
        arguments.remove(0);
        Ok(arguments)
    }

    fn conditional_loop(
        &mut self,
        test: &Region<'a>,
        body: &Region<'a>,
        initial: &[Value],
    ) -> Result<Vec<Value>, Problem> {
        let (carried, results) = (self.fresh_arguments(test)?, self.fresh_arguments(body)?);
        self.assign(&carried, initial)?;
        let (top, location) = (self.next_instruction(), self.location.clone());
        let tested = self.region(test, &carried, "scf.condition")?;
        let (condition, forwarded) = tested
            .split_first()
            .ok_or(Problem::Expected("a condition"))?;
        let condition = condition.scalar_register()?;
        self.assign(&results, forwarded)?;
        let exit = self.emit(Instruction::JumpUnless {
            condition,
            target: 0,
        });
        self.yielding_region(body, &results, &carried)?;
        self.location = location;
        self.emit(Instruction::Jump { target: top });
        self.point_here(exit);
        Ok(results)
    }

    fn yielding_region(
        &mut self,
        region: &Region<'a>,
        arguments: &[Value],
        targets: &[Value],
    ) -> Result<(), Problem> {
        let yielded = self.region(region, arguments, "scf.yield")?;
        self.assign(targets, &yielded)
    }

    /// Copies all `sources` to their `targets` at once: a loop may swap the values it carries.
    fn assign(&mut self, targets: &[Value], sources: &[Value]) -> Result<(), Problem> {
        let types = |values: &[Value]| values.iter().map(|value| value.ty).collect::<Vec<_>>();
        require(
            types(targets) == types(sources),
            "values of the types that receive them",
        )?;
        let key = |value: &Value| (matches!(value.ty, Type::Scalar(_)), value.register);
        let overwritten: HashSet<_> = targets.iter().map(key).collect();
        let mut moves = Vec::new();
        for (&target, &source) in targets.iter().zip(sources) {
            if target.register == source.register {
                continue;
            }
            let mut saved = source;
            if overwritten.contains(&key(&source)) {
                saved = self.fresh(source.ty);
                self.copy(saved, source);
            }
            moves.push((target, saved));
        }
        for (target, source) in moves {
            self.copy(target, source);
        }
        Ok(())
    }

    fn copy(&mut self, target: Value, source: Value) {
        let (to, from) = (target.register, source.register);
        self.emit(match target.ty {
            Type::Scalar(_) => Instruction::Move { to, from },
            Type::View { .. } => Instruction::MoveView { to, from },
        });
    }

    fn next_instruction(&self) -> u32 {
        self.code.instructions.len() as u32
    }

    /// Points an earlier jump at the next instruction.
    fn point_here(&mut self, jump: usize) {
        let next = self.next_instruction();
        if let Instruction::Jump { target } | Instruction::JumpUnless { target, .. } =
            &mut self.code.instructions[jump]
        {
            *target = next;
        }
    }
}
