//! Saving launches on the emulator, which knows every allocation's extent.

use std::io;

use ascend_aot_bundle::Scalar;
use ascend_aot_bundle::dump::Buffer;
use ascend_aot_emulator::Witness;
use ascend_aot_emulator::machine::Memory;

use super::{CHUNK, Entry, Subject};

impl Witness for Subject {
    fn attend(
        &self,
        values: &[u64],
        memory: &Memory,
        run: &mut dyn FnMut() -> Option<String>,
    ) -> Result<(), String> {
        let read =
            |address, bytes: &mut [u8]| memory.read(address, bytes).map_err(io::Error::other);
        let mut save = || {
            let (values, grid) = values.split_last_chunk().unwrap_or((&[], &[0; 3]));
            let Some(mut entry) = self.begin(values.to_vec(), grid.map(|side| side as u32))? else {
                run();
                return Ok(());
            };
            for (position, (argument, &value)) in
                self.record.arguments.iter().zip(values).enumerate()
            {
                if let Some(found) = memory.find(value).filter(|_| argument.is_pointer()) {
                    entry.include_argument(position, found.address(), found.size());
                }
            }
            include_addressed(&mut entry, memory)?;
            entry.save_before(&read)?;
            match run() {
                None => entry.save_after(&read),
                Some(fault) => entry.give_up(format!("it stopped with a fault: {fault}")),
            }
        };
        save().map_err(|error: io::Error| error.to_string())
    }
}

/// Adds the allocations that 64-bit arguments and tensors hold addresses of.
fn include_addressed(entry: &mut Entry, memory: &Memory) -> io::Result<()> {
    let is_wide = |scalar| matches!(scalar, Scalar::I64 | Scalar::U64);
    let record = entry.record.clone();
    let mut include = |name: &dyn Fn() -> String, address| {
        if let Some(found) = memory.find(address) {
            entry.include(Buffer {
                name: name(),
                scalar: Scalar::U8,
                address: found.address(),
                bytes: found.size(),
                written: true,
            });
        }
    };
    for (argument, &value) in record.arguments.iter().zip(&record.values) {
        if is_wide(argument.scalar) && !argument.is_pointer() {
            include(&|| argument.name.clone(), value);
        }
    }
    for table in record.buffers.iter().filter(|table| is_wide(table.scalar)) {
        // A longer tensor holds data.
        let mut words = vec![0_u64; (table.bytes.min(CHUNK) / 8) as usize];
        (memory.read(table.address, bytemuck::cast_slice_mut(&mut words)))
            .map_err(io::Error::other)?;
        for (index, word) in words.into_iter().enumerate() {
            include(&|| format!("*{}[{index}]", table.name), word);
        }
    }
    Ok(())
}
