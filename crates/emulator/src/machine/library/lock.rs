//! Locks in global memory. Blocks take them in the order of their indices: the lock holds the
//! index whose turn it is.

use super::context::Context;
use super::global::Intent;
use crate::machine::fault::{Awaited, FaultKind};
use crate::machine::observer::Event;
use crate::machine::view::View;

#[derive(Clone, Copy)]
pub(super) struct LockCall {
    action: Action,
    /// Each vector core of a block has a turn of its own.
    per_core: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Lock,
    Unlock,
    /// Uses up the turn, unless that has happened.
    Pass,
}

impl LockCall {
    pub(super) fn resolve(symbol: &str) -> Option<Self> {
        let stem = symbol.strip_suffix("_with_subblock");
        let action = match stem.unwrap_or(symbol) {
            "sync_block_lock" => Action::Lock,
            "sync_block_unlock" => Action::Unlock,
            "free_lock_var" => Action::Pass,
            _ => return None,
        };
        Some(Self {
            action,
            per_core: stem.is_some(),
        })
    }

    /// Returns what the core must wait for before it tries again, if anything.
    pub(super) fn run(
        self,
        context: &mut Context<'_, '_>,
        lock: &View,
    ) -> Result<Option<Awaited>, FaultKind> {
        let (index, count) = if self.per_core {
            context.state.sub_block
        } else {
            (0, 1)
        };
        let turn = i64::from(context.state.block) * i64::from(count) + i64::from(index);
        let window = context.global.open(&lock.with_axes(&[]), Intent::Write)?;
        let address = lock.address();
        if self.action != Action::Unlock {
            let mut bytes = [0; 8];
            window.atomically(|| window.read(address, &mut bytes));
            let value = i64::from_le_bytes(bytes);
            if self.action == Action::Pass && value > turn {
                context.emit(Event::Barrier(None));
                return Ok(None);
            }
            if value != turn {
                return Ok(Some(Awaited::Lock { turn, value }));
            }
            context.emit(Event::Lock);
        }
        if self.action != Action::Lock {
            context.emit(Event::Barrier(None));
            context.emit(Event::Unlock);
            window.atomically(|| window.write(address, &(turn + 1).to_le_bytes()));
        }
        Ok(None)
    }
}
