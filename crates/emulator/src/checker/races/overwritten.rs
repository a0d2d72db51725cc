//! What global memory held where a store races with earlier stores.

use std::ops::Range;

use crate::machine::Memory;

pub struct Overwritten {
    runs: Vec<Range<u64>>,
    bytes: Vec<u8>,
}

impl Overwritten {
    /// Gives nothing if the memory has been freed.
    pub fn read(memory: &Memory, runs: Vec<Range<u64>>) -> Option<Self> {
        let bytes = contents(memory, &runs)?;
        Some(Self { runs, bytes })
    }

    pub fn is_unchanged(&self, memory: &Memory) -> bool {
        contents(memory, &self.runs).is_some_and(|now| now == self.bytes)
    }
}

fn contents(memory: &Memory, runs: &[Range<u64>]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for run in runs {
        let start = bytes.len();
        bytes.resize(start + (run.end - run.start) as usize, 0);
        memory.read(run.start, &mut bytes[start..]).ok()?;
    }
    Some(bytes)
}
