//! bindgen's output for the ACL and HCCL headers.
#![allow(missing_docs, non_camel_case_types, non_snake_case)]

pub mod codes;
pub mod hccl_types;
pub mod types;

// Never linked: these declarations only check the signatures in the two `calls.rs`.
pub(crate) mod functions;
pub(crate) mod hccl_functions;
