//! The compiler's library: what each call in a scheduled program does.

mod atomic;
mod context;
mod copy;
mod cube;
mod debug;
mod families;
mod global;
mod layout;
mod lock;
mod on_chip;
mod operands;
mod routine;
mod vector;

pub use atomic::AtomicKind;
pub use context::{Context, CoreState};
pub use families::{FAMILIES, family};
pub use global::Global;
pub use on_chip::OnChip;
pub use operands::Operands;
pub use routine::Routine;
pub use vector::set_bits;
