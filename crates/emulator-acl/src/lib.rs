//! The emulator as a shared library that exports the ACL functions.
