//! The figures of a profile: what is counted, and what is estimated.

use std::collections::BTreeMap;

use serde::Serialize;

/// Exact counts of what the scheduled program did. They do not depend on the timing model.
///
/// In a profile's totals, on-chip memory and cores are the largest of any launch, and the rest
/// are sums.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Blocks run, which Triton calls programs.
    pub blocks: u64,
    /// Bytes read from global memory, by transfers and scalar loads.
    pub gm_bytes_read: u64,
    /// Bytes written to global memory, by transfers and scalar stores.
    pub gm_bytes_written: u64,
    /// The part of those reads and writes that went to the compiler's workspace.
    pub workspace_bytes: u64,
    /// The traffic if each byte of an argument that was read had been read once, and each byte
    /// that was written had been written once.
    pub floor_bytes: u64,
    /// Transfers to or from global memory.
    pub dma_transfers: u64,
    /// How many transfers there were of each size, rounded up to a power of two of bytes.
    pub dma_sizes: BTreeMap<u64, u64>,
    /// Elements loaded or stored one at a time on the scalar pipe, also inside library calls.
    pub scalar_accesses: u64,
    /// Barriers, on one pipe or across all.
    pub barriers: u64,
    /// Waits on a flag of another pipe or core.
    pub flag_waits: u64,
    /// The end of the highest byte touched in a vector core's unified buffer.
    pub ub_bytes: u64,
    /// The same for a cube core's operand buffer.
    pub l1_bytes: u64,
    /// The same for a cube core's accumulator buffer.
    pub l0c_bytes: u64,
    /// Cube cores at work: those that multiplied, up to the number on the chip.
    pub cube_cores: u32,
    /// Vector cores at work: those that moved or computed data, up to the number on the chip.
    pub vector_cores: u32,
    /// The bytes that collectives send to other cards.
    pub link_bytes: u64,
}

impl Counts {
    /// Global-memory traffic as a multiple of the floor; 1 if there is neither.
    pub fn traffic_over_floor(&self) -> f64 {
        match self.gm_bytes_read + self.gm_bytes_written {
            0 => 1.0,
            traffic => traffic as f64 / self.floor_bytes as f64,
        }
    }

    pub(super) fn add(&mut self, launch: &Self) {
        self.blocks += launch.blocks;
        self.link_bytes += launch.link_bytes;
        self.gm_bytes_read += launch.gm_bytes_read;
        self.gm_bytes_written += launch.gm_bytes_written;
        self.workspace_bytes += launch.workspace_bytes;
        self.floor_bytes += launch.floor_bytes;
        self.dma_transfers += launch.dma_transfers;
        for (&size, &transfers) in &launch.dma_sizes {
            *self.dma_sizes.entry(size).or_default() += transfers;
        }
        self.scalar_accesses += launch.scalar_accesses;
        self.barriers += launch.barriers;
        self.flag_waits += launch.flag_waits;
        self.ub_bytes = self.ub_bytes.max(launch.ub_bytes);
        self.l1_bytes = self.l1_bytes.max(launch.l1_bytes);
        self.l0c_bytes = self.l0c_bytes.max(launch.l0c_bytes);
        self.cube_cores = self.cube_cores.max(launch.cube_cores);
        self.vector_cores = self.vector_cores.max(launch.vector_cores);
    }
}

/// The exact global-memory traffic through one pointer of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ArgumentTraffic {
    /// The Python name if the program carries it, or else `argument N`. The buffers that the
    /// compiler adds are `workspace` and `lock`.
    pub name: String,
    /// The position among the Python function's run-time arguments; `None` for the compiler's own.
    pub position: Option<usize>,
    /// Bytes read.
    pub bytes_read: u64,
    /// Bytes written.
    pub bytes_written: u64,
    /// Bytes that were read at least once.
    pub distinct_bytes_read: u64,
    /// Bytes that were written at least once.
    pub distinct_bytes_written: u64,
}

/// Times from a model of the chip, in microseconds. They are good for ranking kernels; they are
/// not measurements. In a profile's totals, launches run one after another.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The time with an empty L2 cache: inputs come from HBM, and outputs go there.
    pub estimated_us: f64,
    /// The time when the launch is repeated, so that its data is in L2 if all of it fits.
    pub warm_us: f64,
    /// The time that HBM needs for [`Counts::floor_bytes`].
    pub floor_us: f64,
    /// How long each pipe is busy, on the core where it is busiest.
    pub busy_us: PipeTimes,
    /// How long the cube is busy, as the mean over all of the chip's cube cores.
    pub mean_cube_busy_us: f64,
    /// A block was too long to follow to its end, so its time was scaled up from its start.
    pub extrapolated: bool,
}

impl Estimate {
    /// The busiest pipe, named as in [`PipeTimes`]; `none` if nothing ran.
    pub fn bottleneck(&self) -> &'static str {
        let busier = |a: (_, f64), b: (_, f64)| if b.1 > a.1 { b } else { a };
        self.busy_us.iter().fold(("none", 0.0), busier).0
    }

    /// The estimated time as a multiple of the floor's; not finite if nothing touched memory.
    pub fn time_over_floor(&self) -> f64 {
        self.estimated_us / self.floor_us
    }

    /// The share of the estimated time for which the chip's cubes are busy, from 0 to 1.
    pub fn cube_utilization(&self) -> f64 {
        if self.estimated_us > 0.0 {
            self.mean_cube_busy_us / self.estimated_us
        } else {
            0.0
        }
    }

    pub(super) fn add(&mut self, launch: &Self) {
        self.estimated_us += launch.estimated_us;
        self.warm_us += launch.warm_us;
        self.floor_us += launch.floor_us;
        let (total, more) = (self.busy_us.to_array(), launch.busy_us.to_array());
        self.busy_us = PipeTimes::from_array(std::array::from_fn(|pipe| total[pipe] + more[pipe]));
        self.mean_cube_busy_us += launch.mean_cube_busy_us;
        self.extrapolated |= launch.extrapolated;
    }
}

/// The pipes' names in a profile and a trace, in the order of the machine's pipes.
pub(super) const PIPE_NAMES: [&str; 7] = [
    "scalar", "vector", "cube", "mte1", "mte2", "mte3", "fixpipe",
];

/// A time for each pipe of a core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PipeTimes {
    /// Scalar arithmetic and accesses, issuing calls, and starting each block.
    pub scalar: f64,
    /// Vector arithmetic.
    pub vector: f64,
    /// Matrix multiplication.
    pub cube: f64,
    /// Transfers from L1 to the cube.
    pub mte1: f64,
    /// Transfers from global memory.
    pub mte2: f64,
    /// Transfers from the unified buffer to global memory.
    pub mte3: f64,
    /// Transfers of the cube's results to global memory.
    pub fixpipe: f64,
}

impl PipeTimes {
    /// Each pipe's name and time.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        PIPE_NAMES.into_iter().zip(self.to_array())
    }

    fn to_array(self) -> [f64; 7] {
        [
            self.scalar,
            self.vector,
            self.cube,
            self.mte1,
            self.mte2,
            self.mte3,
            self.fixpipe,
        ]
    }

    pub(super) fn from_array([scalar, vector, cube, mte1, mte2, mte3, fixpipe]: [f64; 7]) -> Self {
        Self {
            scalar,
            vector,
            cube,
            mte1,
            mte2,
            mte3,
            fixpipe,
        }
    }
}
