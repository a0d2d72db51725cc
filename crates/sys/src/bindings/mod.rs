//! bindgen's output for the ACL headers.
#![allow(missing_docs, non_camel_case_types, non_snake_case)]

pub mod codes;
// Never linked: these declarations only check the signatures in `calls.rs`.
pub(crate) mod functions;
pub mod types;
