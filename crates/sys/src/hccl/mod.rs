//! HCCL, CANN's library of collectives.

mod calls;
mod table;

pub use calls::HcclCalls;
pub use table::Hccl;
