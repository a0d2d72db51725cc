//! Runs a program on buffers.

use ascend_aot_emulator::machine::{Fault, Launch, Memory, Observer, Program};
use bytemuck::Pod;

pub struct Device {
    pub memory: Memory,
    /// The address and size of each buffer. They are the kernel's arguments, in order.
    buffers: Vec<(u64, usize)>,
    pub blocks: u32,
    pub step_budget: u64,
}

impl Device {
    pub fn new() -> Self {
        Self {
            memory: Memory::new(1 << 40),
            buffers: vec![],
            blocks: 1,
            step_budget: 1 << 24,
        }
    }

    pub fn blocks(self, blocks: u32) -> Self {
        Self { blocks, ..self }
    }

    pub fn with<T: Pod>(self, values: &[T]) -> Self {
        let device = self.with_fresh(size_of_val(values));
        let (address, _) = device.buffers[device.buffers.len() - 1];
        device
            .memory
            .write(address, bytemuck::cast_slice(values))
            .unwrap();
        device
    }

    pub fn with_fresh(mut self, bytes: usize) -> Self {
        self.buffers
            .push((self.memory.allocate(bytes as u64).unwrap(), bytes));
        self
    }

    pub fn address(&self, buffer: usize) -> u64 {
        self.buffers[buffer].0
    }

    pub fn read<T: Pod>(&self, buffer: usize) -> Vec<T> {
        let (address, bytes) = self.buffers[buffer];
        let mut values = vec![T::zeroed(); bytes / size_of::<T>()];
        self.memory
            .read(address, bytemuck::cast_slice_mut(&mut values))
            .unwrap();
        values
    }

    pub fn launch(
        &self,
        program: &Program,
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), Fault> {
        let addresses: Vec<u64> = self.buffers.iter().map(|buffer| buffer.0).collect();
        program.kernels()[0].launch(Launch {
            blocks: self.blocks,
            arguments: bytemuck::cast_slice(&addresses),
            memory: &self.memory,
            step_budget: self.step_budget,
            observer: observer.map(|observer| observer as _),
        })
    }

    pub fn run(self, text: &str) -> Self {
        self.launch(&Program::load(text).unwrap(), None).unwrap();
        self
    }

    pub fn fault(&self, text: &str) -> Fault {
        self.launch(&Program::load(text).unwrap(), None)
            .unwrap_err()
    }
}
