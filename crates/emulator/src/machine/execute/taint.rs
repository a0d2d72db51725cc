//! Carries an observer's marks through scalar arithmetic, and counts that arithmetic.

use crate::machine::library::Context;
use crate::machine::observer::{CLEAN, Event, Taint};
use crate::machine::program::code::{Instruction, Register};
use crate::machine::types::Type;

/// Called before `instruction` runs.
#[inline(never)]
pub(super) fn follow(
    instruction: &Instruction,
    scalars: &[i64],
    taints: &mut [Taint],
    context: &mut Context<'_, '_>,
) {
    let taint = |register: &Register| taints[*register as usize];
    let (mut control, mut is_arithmetic) = (CLEAN, true);
    match instruction {
        Instruction::Scalar { to, a, b, .. } => taints[*to as usize] = taint(a).max(taint(b)),
        Instruction::Move { to, from } => taints[*to as usize] = taint(from),
        Instruction::Select {
            to,
            condition,
            set,
            clear,
        } => {
            let chosen = if scalars[*condition as usize] != 0 {
                set
            } else {
                clear
            };
            taints[*to as usize] = taint(condition).max(taint(chosen));
        }
        Instruction::SelectView { condition, .. } | Instruction::JumpUnless { condition, .. } => {
            control = taint(condition);
        }
        Instruction::Reshape { reshape, .. } => {
            reshape.for_each_scalar(|register| control = control.max(taint(&register)));
        }
        Instruction::MoveView { .. } | Instruction::Identify { .. } | Instruction::Jump { .. } => {}
        Instruction::Load { indices, .. } | Instruction::Store { indices, .. } => {
            (control, is_arithmetic) = (indices.iter().map(taint).max().unwrap_or(CLEAN), false);
        }
        Instruction::Call(call) => {
            let operands = call.operands.iter().zip(call.routine.types());
            let scalars = operands.filter(|(_, ty)| matches!(ty, Type::Scalar(_)));
            context.state.taint = scalars
                .map(|(register, _)| taint(register))
                .max()
                .unwrap_or(CLEAN);
            is_arithmetic = false;
        }
        _ => is_arithmetic = false,
    }
    let count = &mut context.state.site.scalar_ops;
    *count = count.saturating_add(is_arithmetic.into());
    if control != CLEAN {
        context.emit(Event::TaintedControl(control));
    }
}
