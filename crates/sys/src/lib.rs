//! Raw bindings to CANN's ACL runtime, loaded at run time.
