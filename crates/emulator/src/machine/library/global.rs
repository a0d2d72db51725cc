//! Global memory as one launch sees it: each pointer may reach its own allocation and no other.

use std::borrow::Cow;
use std::sync::Arc;

use crate::machine::fault::{FaultKind, OutOfBounds};
use crate::machine::memory::{Allocation, Memory};
use crate::machine::source::Parameter;
use crate::machine::types::Space;
use crate::machine::view::View;

pub struct Global<'a> {
    memory: &'a Memory,
    parameters: &'a [Parameter],
    /// For each parameter that is a pointer, its value and allocation.
    pointers: Vec<(u64, Option<Arc<Allocation>>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
}

/// The allocation that holds all of a view.
pub struct Window<'a> {
    allocation: Cow<'a, Arc<Allocation>>,
}

impl<'a> Global<'a> {
    /// `pointers` gives the parameter index and value of each pointer argument.
    pub fn new(
        memory: &'a Memory,
        parameters: &'a [Parameter],
        pointers: impl Iterator<Item = (usize, u64)>,
    ) -> Self {
        let mut table = vec![(0, None); parameters.len()];
        for (index, address) in pointers {
            table[index] = (address, memory.find(address));
        }
        Self {
            memory,
            parameters,
            pointers: table,
        }
    }

    /// Checks a non-empty view. Only a read may reach into an allocation's padding.
    #[inline]
    pub fn open(&self, view: &View, intent: Intent) -> Result<Window<'_>, FaultKind> {
        let own = view
            .parameter
            .and_then(|index| self.pointers[usize::from(index)].1.as_ref());
        let allocation = match own {
            Some(allocation) => Some(Cow::Borrowed(allocation)),
            None => self.memory.find(view.address()).map(Cow::Owned),
        };
        let holds_view = |allocation: &Allocation| {
            let start = allocation.address() as i64;
            let size = match intent {
                Intent::Read => allocation.padded_size(),
                Intent::Write => allocation.size(),
            };
            view.extent()
                .is_some_and(|span| span.start >= start && span.end <= start + size as i64)
        };
        match allocation {
            Some(allocation) if holds_view(&allocation) => {
                require_aligned(Space::Gm, view.address(), view.element.bytes())?;
                Ok(Window { allocation })
            }
            _ => Err(self.out_of_bounds(view, intent, allocation.as_deref())),
        }
    }

    #[cold]
    fn out_of_bounds(
        &self,
        view: &View,
        intent: Intent,
        own: Option<&Arc<Allocation>>,
    ) -> FaultKind {
        let index = view.parameter.map(usize::from);
        let pointer = index.map_or(view.base, |index| self.pointers[index].0);
        let inside = own.map_or(0..0, |own| own.address()..own.address() + own.size());
        let mut first = None;
        if view.extent().is_some() {
            let (columns, step) = view.inner_axis();
            let last_byte = view.element.bytes() as u64 - 1;
            view.for_each_row(|row| {
                let mut addresses = (0..columns).map(|column| view.address_of(row + column * step));
                let outside = |at: &u64| !inside.contains(at) || at + last_byte >= inside.end;
                first = first.or_else(|| addresses.find(outside));
            });
        }
        FaultKind::OutOfBounds(Box::new(OutOfBounds {
            write: intent == Intent::Write,
            parameter: index.map(|index| self.parameters[index].clone()),
            pointer,
            offset: first.unwrap_or(view.address()).wrapping_sub(pointer) as i64,
            element_bytes: view.element.bytes(),
            available: own.map(|_| inside.end.saturating_sub(pointer)),
        }))
    }
}

impl Window<'_> {
    /// Reads from a device address within the view.
    #[inline]
    pub fn read(&self, address: u64, target: &mut [u8]) {
        self.allocation
            .read((address - self.allocation.address()) as usize, target);
    }

    #[inline]
    pub fn write(&self, address: u64, source: &[u8]) {
        self.allocation
            .write((address - self.allocation.address()) as usize, source);
    }

    /// Runs `update` with no other atomic update of this allocation in progress.
    pub fn atomically<T>(&self, update: impl FnOnce() -> T) -> T {
        let _exclusive = self.allocation.lock_atomics();
        update()
    }
}

/// `alignment` is a power of two.
#[inline]
pub fn require_aligned(space: Space, address: u64, alignment: usize) -> Result<(), FaultKind> {
    if address & (alignment as u64 - 1) == 0 {
        Ok(())
    } else {
        Err(FaultKind::Misaligned {
            space,
            address,
            alignment,
        })
    }
}
