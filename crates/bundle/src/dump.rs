//! One launch as `ASCEND_AOT_DUMP` saves it: a safetensors file, described in its metadata.

use std::collections::BTreeMap;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Argument, Constant, Scalar};

/// The key of the metadata that holds the [`Record`] as JSON.
const KEY: &str = "ascend_aot.launch";
const LARGEST_HEADER: u64 = 16 << 20;

/// What was launched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The Python function's name.
    pub function: String,
    /// The variant's name in messages.
    pub variant: String,
    /// The value of each type variable.
    pub types: BTreeMap<String, Scalar>,
    /// The value of each `tl.constexpr` parameter.
    pub constants: BTreeMap<String, Constant>,
    /// The digests of the files that the bundle was compiled from.
    pub sources: Vec<String>,
    /// Whether those include the files that the kernel's own imports.
    pub knows_imports: bool,
    /// The run-time arguments.
    pub arguments: Vec<Argument>,
    /// Each argument's address, or its bits.
    pub values: Vec<u64>,
    /// The number of blocks along each axis.
    pub grid: [u32; 3],
    /// The memory that the arguments point into.
    pub buffers: Vec<Buffer>,
    /// Why the file holds no tensors, if it does not.
    pub missing: Option<String>,
}

/// An allocation. Its tensors are `NAME.before` and, if it is written, `NAME.after`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    /// That of the first argument that points into it.
    pub name: String,
    /// The type of that argument's elements.
    pub scalar: Scalar,
    /// Its start on the device.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
    /// Whether the kernel may write to it.
    pub written: bool,
}

impl Record {
    /// The start of the file. Each buffer's bytes before the launch must follow it, and then
    /// those of the written ones after the launch.
    ///
    /// # Errors
    ///
    /// If the record cannot be spelled as JSON.
    pub fn header(&self) -> io::Result<Vec<u8>> {
        let mut entries = Map::new();
        let metadata = json!({ KEY: serde_json::to_string(self)? });
        entries.insert("__metadata__".into(), metadata);
        let before = self.buffers.iter().map(|buffer| (buffer, "before"));
        let written = self.buffers.iter().filter(|buffer| buffer.written);
        let mut start = 0;
        for (buffer, when) in before.chain(written.map(|buffer| (buffer, "after"))) {
            let whole = buffer.bytes.is_multiple_of(buffer.scalar.size() as u64);
            let scalar = if whole { buffer.scalar } else { Scalar::U8 };
            let dtype = match scalar {
                Scalar::I1 => "U8".to_owned(),
                _ => scalar.name().replace("fp", "f").to_uppercase(),
            };
            let entry = json!({
                "dtype": dtype,
                "shape": [buffer.bytes / scalar.size() as u64],
                "data_offsets": [start, start + buffer.bytes],
            });
            entries.insert(format!("{}.{when}", buffer.name), entry);
            start += buffer.bytes;
        }
        let mut text = serde_json::to_vec(&entries)?;
        text.resize(text.len().next_multiple_of(8), b' ');
        Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
    }

    /// Reads the record from the start of a file.
    ///
    /// # Errors
    ///
    /// If the file is not a dumped launch.
    pub fn read(mut file: impl Read) -> io::Result<Self> {
        let foreign = || io::Error::other("it is not a launch that ASCEND_AOT_DUMP saved");
        let (mut length, mut text) = ([0; 8], Vec::new());
        file.read_exact(&mut length).map_err(|_| foreign())?;
        file.take(u64::from_le_bytes(length).min(LARGEST_HEADER))
            .read_to_end(&mut text)?;
        let header: Value = serde_json::from_slice(&text).map_err(|_| foreign())?;
        let record = header["__metadata__"][KEY].as_str().ok_or_else(foreign)?;
        serde_json::from_str(record).map_err(|_| foreign())
    }
}
