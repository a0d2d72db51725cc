//! What a bundle may hold. Each limit is checked before the memory for it is taken.

/// The size of a bundle file.
pub const FILE_BYTES: u64 = 256 << 20;

/// The decompressed size of the index.
pub const INDEX_BYTES: u64 = 16 << 20;

/// The decompressed size of one program, binary or IR text.
pub const BLOB_BYTES: u64 = 64 << 20;

/// The variants of all kernels together.
pub const VARIANTS: usize = 4096;

/// The run-time arguments of one kernel.
pub const ARGUMENTS: usize = 256;

/// The length of the name of a function, symbol, argument, type variable or constant.
pub const NAME_BYTES: usize = 255;
