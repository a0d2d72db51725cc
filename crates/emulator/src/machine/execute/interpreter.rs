//! Runs one core's instructions.

use super::signals::Signals;
use super::taint;
use crate::machine::fault::{Awaited, FaultKind};
use crate::machine::library::{Context, Operands};
use crate::machine::observer::{CLEAN, Event, Taint};
use crate::machine::program::code::{Code, Identity, Instruction, Property, Register};
use crate::machine::view::View;

/// A core's registers and its place in the code.
#[derive(Default)]
pub(super) struct Registers {
    pub next: usize,
    pub scalars: Vec<i64>,
    pub views: Vec<View>,
    /// One for each scalar if the launch is observed, and else none.
    pub taints: Vec<Taint>,
}

/// Why a core stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    Ended,
    /// It has used the steps that it was given.
    Preempted,
    Blocked(Awaited),
}

/// What an instruction can reach beyond its own core.
pub(super) struct Surroundings<'a> {
    pub signals: &'a mut Signals,
    pub blocks: u32,
    /// The number by which events name the code's first instruction.
    pub first_instruction: u32,
}

impl Registers {
    /// Runs until the core's step count reaches `until`. After a fault or a block, `next` is the
    /// instruction concerned.
    pub fn run(
        &mut self,
        code: &Code,
        context: &mut Context<'_, '_>,
        around: &mut Surroundings<'_>,
        until: u64,
    ) -> Result<Pause, FaultKind> {
        let Self {
            next,
            scalars,
            views,
            taints,
        } = self;
        let (scalars, views) = (&mut scalars[..], &mut views[..]);
        let observed = context.is_observed();
        while context.state.steps < until {
            let instruction = &code.instructions[*next];
            if observed {
                context.state.site.instruction = around.first_instruction + *next as u32;
                taint::follow(instruction, scalars, taints, context);
            }
            let value = |register: &Register| scalars[*register as usize];
            let mut following = *next + 1;
            match instruction {
                Instruction::Scalar {
                    operator,
                    element,
                    to,
                    a,
                    b,
                } => {
                    scalars[*to as usize] = operator.apply(*element, value(a), value(b))?;
                }
                Instruction::Move { to, from } => scalars[*to as usize] = value(from),
                Instruction::MoveView { to, from } => views[*to as usize] = views[*from as usize],
                Instruction::Select {
                    to,
                    condition,
                    set,
                    clear,
                } => {
                    scalars[*to as usize] = value(if value(condition) != 0 { set } else { clear });
                }
                Instruction::SelectView {
                    to,
                    condition,
                    set,
                    clear,
                } => {
                    let chosen = if value(condition) != 0 { set } else { clear };
                    views[*to as usize] = views[*chosen as usize];
                }
                Instruction::Reshape { to, reshape } => reshape.apply(scalars, views, *to),
                Instruction::Query { to, view, property } => {
                    scalars[*to as usize] = query(&views[*view as usize], *property);
                }
                Instruction::Identify { to, identity } => {
                    scalars[*to as usize] = i64::from(match identity {
                        Identity::Block => context.state.block,
                        Identity::Blocks => around.blocks,
                        Identity::SubBlock => context.state.sub_block.0,
                        Identity::SubBlocks => context.state.sub_block.1,
                    });
                }
                Instruction::Load { to, view, indices } => {
                    let (loaded, taint) =
                        context.load(&index(&views[*view as usize], indices, scalars))?;
                    scalars[*to as usize] = loaded;
                    if observed {
                        taints[*to as usize] = taint;
                    }
                }
                Instruction::Store {
                    from,
                    view,
                    indices,
                } => {
                    let taint = taints.get(*from as usize).copied().unwrap_or(CLEAN);
                    context.store(
                        &index(&views[*view as usize], indices, scalars),
                        value(from),
                        taint,
                    )?;
                }
                Instruction::Jump { target } => following = *target as usize,
                Instruction::JumpUnless { condition, target } => {
                    if value(condition) == 0 {
                        following = *target as usize;
                    }
                }
                Instruction::Call(call) => {
                    let operands = Operands {
                        registers: &call.operands,
                        scalars,
                        views,
                    };
                    if let Some(awaited) = call.routine.run(context, &operands)? {
                        return Ok(Pause::Blocked(awaited));
                    }
                }
                Instruction::SetFlag { from, to, id } => context.set_flag(*from, *to, value(id))?,
                Instruction::WaitFlag { from, to, id } => {
                    context.wait_flag(*from, *to, value(id))?
                }
                Instruction::Barrier(pipe) => context.emit(Event::Barrier(*pipe)),
                Instruction::SetCoreFlag { pipe, id } => {
                    let id = Signals::id(value(id))?;
                    around.signals.send(context.state.site.core, id);
                    context.emit(Event::SetCoreFlag { id, pipe: *pipe });
                }
                Instruction::WaitCoreFlag { id } => {
                    let id = Signals::id(value(id))?;
                    if !around.signals.receive(context.state.site.core, id) {
                        return Ok(Pause::Blocked(Awaited::CoreFlag(id)));
                    }
                    context.emit(Event::WaitCoreFlag { id });
                }
                Instruction::SetAtomic(kind) => context.state.atomic = *kind,
                Instruction::Return => {
                    context.emit(Event::End);
                    return Ok(Pause::Ended);
                }
            }
            *next = following;
            context.state.steps += 1;
        }
        Ok(Pause::Preempted)
    }
}

fn query(view: &View, property: Property) -> i64 {
    match property {
        Property::Base => view.base as i64,
        Property::Offset => view.offset,
        Property::Size(axis) => view.sizes()[usize::from(axis)],
        Property::Stride(axis) => view.strides()[usize::from(axis)],
    }
}

/// The view of rank 0 that `indices` pick out.
#[inline]
fn index(view: &View, indices: &[Register], scalars: &[i64]) -> View {
    let mut element = View::new(view.space, view.element, view.base);
    element.parameter = view.parameter;
    element.offset = indices
        .iter()
        .zip(view.strides())
        .fold(view.offset, |sum, (&index, &stride)| {
            sum.wrapping_add(scalars[index as usize].wrapping_mul(stride))
        });
    element
}
