//! The counting flags between the cube core and the vector cores of one block.

use crate::machine::fault::FaultKind;
use crate::machine::types::{CORE_FLAG_IDS, Core};

pub(super) struct Signals {
    vector_cores: usize,
    /// By flag and vector core: the signals that were sent and not yet received.
    to_vector: [[u64; 2]; CORE_FLAG_IDS],
    to_cube: [[u64; 2]; CORE_FLAG_IDS],
}

impl Signals {
    pub fn new(vector_cores: usize) -> Self {
        Self {
            vector_cores,
            to_vector: Default::default(),
            to_cube: Default::default(),
        }
    }

    pub fn id(value: i64) -> Result<u8, FaultKind> {
        Ok(FaultKind::limit("a cross-core flag's id", value, 0, CORE_FLAG_IDS as i64 - 1)? as u8)
    }

    pub fn send(&mut self, from: Core, id: u8) {
        let id = usize::from(id);
        match from {
            Core::Cube => self.to_vector[id].iter_mut().for_each(|count| *count += 1),
            Core::Vector0 => self.to_cube[id][0] += 1,
            Core::Vector1 => self.to_cube[id][1] += 1,
        }
    }

    /// Takes a signal if there is one. The cube needs one from every vector core.
    pub fn receive(&mut self, by: Core, id: u8) -> bool {
        let id = usize::from(id);
        let counts = match by {
            Core::Cube => &mut self.to_cube[id][..self.vector_cores.max(1)],
            Core::Vector0 => &mut self.to_vector[id][..1],
            Core::Vector1 => &mut self.to_vector[id][1..],
        };
        let ready = !counts.contains(&0);
        if ready {
            counts.iter_mut().for_each(|count| *count -= 1);
        }
        ready
    }
}
