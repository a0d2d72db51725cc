//! Published timings of Triton kernels on the vector cores.

use crate::points::{Point, Series, point};

const fn profiled(blocks: usize, published_us: f64, pipes_us: [f64; 4]) -> Point {
    Point {
        pipes_us: Some(pipes_us),
        ..point("COLS=2048", blocks, published_us)
    }
}

/// A time that includes the host's launch and sync, which alone never took under 143 us.
const fn host_timed(constants: &'static str, published_us: f64) -> Point {
    Point {
        caveat: Some("host clock"),
        ..point(constants, 48, published_us)
    }
}

const VTRITON_SOC: &str = "Ascend910B3";
/// AKG's pages give only the 40 vector cores. A page beside them names this chip.
const AKG_SOC: &str = "Ascend910B4";
const MI: usize = 1 << 20;

pub const SERIES: &[Series] = &[
    Series {
        title: "LayerNorm 8192x2048",
        soc: VTRITON_SOC,
        function: "layer_norm",
        tensors: &[16 * MI, 2048, 2048, 16 * MI],
        scalars: &[2048],
        points: &[profiled(8192, 612.3, [293.2, 111.0, 216.5, 65.5])],
    },
    Series {
        title: "RMSNorm 8192x2048",
        soc: VTRITON_SOC,
        function: "rms_norm",
        tensors: &[16 * MI, 2048, 16 * MI],
        scalars: &[2048],
        points: &[profiled(8192, 603.6, [391.9, 52.8, 124.9, 58.2])],
    },
    Series {
        title: "Softmax 8192x2048",
        soc: VTRITON_SOC,
        function: "softmax",
        tensors: &[16 * MI, 16 * MI],
        scalars: &[2048],
        points: &[profiled(8192, 307.0, [146.7, 79.7, 72.2, 34.2])],
    },
    Series {
        title: "Add 16 Mi",
        soc: VTRITON_SOC,
        function: "add",
        tensors: &[16 * MI; 3],
        scalars: &[16 << 20],
        points: &[profiled(8192, 307.0, [151.1, 11.5, 102.2, 46.8])],
    },
    Series {
        title: "Add 32 Mi",
        soc: VTRITON_SOC,
        function: "add",
        tensors: &[32 * MI; 3],
        scalars: &[32 << 20],
        points: &[profiled(16384, 605.3, [293.3, 23.0, 203.5, 91.5])],
    },
    Series {
        title: "Copy 24 Mi",
        soc: VTRITON_SOC,
        function: "copy",
        tensors: &[24 * MI; 2],
        scalars: &[],
        points: &[
            host_timed("COLS=32", 4430.5),
            host_timed("COLS=64", 2324.7),
            host_timed("COLS=128", 1253.7),
            host_timed("COLS=256", 715.5),
            host_timed("COLS=512", 442.8),
            host_timed("COLS=1024", 295.7),
            host_timed("COLS=2048", 226.6),
            host_timed("COLS=4096", 182.6),
            host_timed("COLS=8192", 174.3),
            host_timed("COLS=16384", 172.5),
        ],
    },
    Series {
        title: "Row mean 1000x8192",
        soc: AKG_SOC,
        function: "row_mean",
        tensors: &[1000 * 8192, 1000],
        scalars: &[1000, 8192],
        points: &[
            point("SHARE=50,ROWS=25,COLS=512", 20, 28.64),
            point("SHARE=25,ROWS=4,COLS=4096", 40, 16.54),
            point("SHARE=25,ROWS=25,COLS=512", 40, 16.00),
            point("SHARE=20,ROWS=20,COLS=512", 50, 25.86),
        ],
    },
    Series {
        title: "Sigmoid sum 1000x8192",
        soc: AKG_SOC,
        function: "sigmoid_sum",
        tensors: &[1000 * 8192, 8192, 1000],
        scalars: &[1000, 8192],
        points: &[
            point("SHARE=50,ROWS=25,COLS=256", 20, 91.69),
            point("SHARE=25,ROWS=4,COLS=2048", 40, 53.30),
            point("SHARE=25,ROWS=25,COLS=256", 40, 47.58),
            point("SHARE=20,ROWS=20,COLS=256", 50, 79.00),
        ],
    },
    Series {
        title: "Column mean 1024x4096",
        soc: AKG_SOC,
        function: "column_mean",
        tensors: &[1024 * 4096, 4096],
        scalars: &[1024, 4096],
        points: &[
            point("ROWS=64,COLS=256", 16, 13.32),
            point("ROWS=128,COLS=128", 32, 9.98),
            point("ROWS=256,COLS=64", 64, 13.33),
            point("ROWS=512,COLS=32", 128, 22.22),
            Point {
                caveat: Some("unaligned"),
                ..point("ROWS=128,COLS=103", 40, 35.12)
            },
        ],
    },
    Series {
        title: "Row max 16x16",
        soc: AKG_SOC,
        function: "row_max",
        tensors: &[16 * 16, 16],
        scalars: &[16, 16],
        points: &[
            point("ROWS=16,COLS=16", 1, 2.16),
            point("ROWS=1,COLS=16", 16, 3.51),
        ],
    },
    Series {
        title: "Row max 2048x8192",
        soc: AKG_SOC,
        function: "row_max",
        tensors: &[2048 * 8192, 2048],
        scalars: &[2048, 8192],
        points: &[
            point("ROWS=64,COLS=256", 32, 29.05),
            point("ROWS=32,COLS=512", 64, 29.09),
            point("ROWS=52,COLS=256", 40, 25.73),
        ],
    },
    // Published as a minimum, which takes the same instructions.
    Series {
        title: "Row max 2048x262144",
        soc: AKG_SOC,
        function: "row_max",
        tensors: &[512 * MI, 2048],
        scalars: &[2048, 262_144],
        points: &[
            point("ROWS=8,COLS=2048", 256, 2864.90),
            point("ROWS=4,COLS=4096", 512, 2840.48),
            point("ROWS=2,COLS=8192", 1024, 2801.20),
            point("ROWS=1,COLS=16384", 2048, 2779.78),
        ],
    },
    Series {
        title: "Subtract, f16, 2048x131072",
        soc: AKG_SOC,
        function: "subtract_column",
        tensors: &[256 * MI, 2048, 256 * MI],
        scalars: &[2048, 131_072],
        points: &[
            point("ROWS=1,COLS=16384", 40, 1695.11),
            point("ROWS=2,COLS=2048", 64, 2001.41),
            point("ROWS=1,COLS=16384", 256, 1709.26),
        ],
    },
];
