//! Tests of the generated source.
