//! What a running core can reach.

use super::atomic::AtomicKind;
use super::global::{Global, Intent};
use super::on_chip::{OnChip, check_view};
use crate::machine::fault::{Awaited, FaultKind};
use crate::machine::observer::{CLEAN, Event, Observer, Site, Taint};
use crate::machine::scalar;
use crate::machine::types::{Element, Flag, Pipe, Space};
use crate::machine::view::View;

/// How many bytes a call handles for one step of the budget.
const BYTES_PER_STEP: u64 = 256;

pub struct Context<'a, 'o> {
    pub chip: &'a mut OnChip,
    pub global: &'a Global<'a>,
    pub strings: &'a [String],
    pub observer: Option<&'a mut (dyn Observer + 'o)>,
    pub state: &'a mut CoreState,
}

/// What a core remembers within a block, besides its registers and memories.
pub struct CoreState {
    pub block: u32,
    /// The core's index among the block's cores of its kind, and their number.
    pub sub_block: (u32, u32),
    pub steps: u64,
    /// How the fixpipe combines its results with global memory.
    pub atomic: Option<AtomicKind>,
    /// Kept up to date only for an observer.
    pub site: Site,
    /// For an observer: the largest taint of the current instruction's scalar operands.
    pub taint: Taint,
}

impl Context<'_, '_> {
    #[inline]
    pub fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    #[inline]
    pub fn emit(&mut self, event: Event<'_>) {
        if let Some(observer) = &mut self.observer {
            self.state.report(*observer, &event);
        }
    }

    /// Counts the handling of `bytes` against the budget.
    #[inline]
    pub fn charge(&mut self, bytes: u64) {
        self.state.steps += bytes / BYTES_PER_STEP;
    }

    #[inline]
    pub fn set_flag(&mut self, from: Pipe, to: Pipe, id: i64) -> Result<(), FaultKind> {
        let flag = flag(from, to, id)?;
        self.emit(Event::SetFlag(flag));
        let count = &mut self.chip.flags[flag.index()];
        *count = count.saturating_add(1);
        Ok(())
    }

    /// Pipes run in program order here, so a flag that is not set by now never will be.
    #[inline]
    pub fn wait_flag(&mut self, from: Pipe, to: Pipe, id: i64) -> Result<(), FaultKind> {
        let flag = flag(from, to, id)?;
        let count = &mut self.chip.flags[flag.index()];
        match count.checked_sub(1) {
            Some(rest) => *count = rest,
            None => return Err(FaultKind::Deadlock(Awaited::Flag(flag))),
        }
        self.emit(Event::WaitFlag(flag));
        Ok(())
    }

    /// Reads the element of a view of rank 0, with its taint.
    pub fn load(&mut self, element: &View) -> Result<(i64, Taint), FaultKind> {
        let mut bytes = [0; 8];
        let bytes = &mut bytes[..element.element.bytes()];
        self.read(element, Intent::Read, bytes)?;
        if element.element == Element::I1 {
            bytes[0] >>= element.offset & 7;
        }
        self.emit(Event::ScalarLoad(element));
        let taint = match &mut self.observer {
            Some(observer) => observer.loaded_taint(self.state.site, element),
            None => CLEAN,
        };
        Ok((scalar::from_bytes(element.element, bytes), taint))
    }

    /// Writes the element of a view of rank 0.
    pub fn store(&mut self, element: &View, value: i64, taint: Taint) -> Result<(), FaultKind> {
        let mut bytes = value.to_le_bytes();
        let bytes = &mut bytes[..element.element.bytes()];
        if element.element == Element::I1 {
            let bit = 1 << (element.offset & 7);
            self.read(element, Intent::Write, bytes)?;
            bytes[0] = if value & 1 == 0 {
                bytes[0] & !bit
            } else {
                bytes[0] | bit
            };
        }
        if element.space == Space::Gm {
            let window = self.global.open(element, Intent::Write)?;
            self.emit(Event::ScalarStore(element, taint));
            window.write(element.address(), bytes);
        } else {
            check_view(element)?;
            self.emit(Event::ScalarStore(element, taint));
            let buffer = self.chip.bytes(element.space);
            buffer[element.address() as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn read(&mut self, element: &View, intent: Intent, bytes: &mut [u8]) -> Result<(), FaultKind> {
        if element.space == Space::Gm {
            self.global
                .open(element, intent)?
                .read(element.address(), bytes);
        } else {
            check_view(element)?;
            let buffer = self.chip.bytes(element.space);
            bytes.copy_from_slice(&buffer[element.address() as usize..][..bytes.len()]);
        }
        Ok(())
    }
}

impl CoreState {
    pub(super) fn report(&mut self, observer: &mut dyn Observer, event: &Event<'_>) {
        observer.event(self.site, event);
        self.site.scalar_ops = 0;
    }
}

#[inline]
fn flag(from: Pipe, to: Pipe, id: i64) -> Result<Flag, FaultKind> {
    Ok(Flag {
        from,
        to,
        id: FaultKind::limit("a flag's id", id, 0, Flag::IDS as i64 - 1)? as u8,
    })
}
