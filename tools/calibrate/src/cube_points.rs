//! Published timings of matmuls whose schedule is public.

use crate::points::{Point, Series, point};

/// pto-isa's page says only that it is an A3 of 24 cores.
const PTO_SOC: &str = "Ascend910_9382";
/// CATLASS's pages give only the cores. Its thin matmul reads 0.8 TB/s, as the 910B4 does.
const CATLASS_20_CORES: &str = "Ascend910B4";
const CATLASS_24_CORES: &str = "Ascend910B2";

macro_rules! matmul {
    ($title:literal, $soc:expr, $function:literal, [$m:expr, $k:expr, $n:expr], $($point:expr),+) => {
        Series {
            title: $title,
            soc: $soc,
            function: $function,
            tensors: &[$m * $k, $k * $n, $m * $n],
            scalars: &[$m, $n, $k],
            points: &[$($point),+],
        }
    };
}

const PTO_TILE: &str = "O=fp32,ROWS=128,COLS=256,DEPTH=256";

/// The cube's constants were chosen with these in view.
#[rustfmt::skip]
pub const FITTED: &[Series] = &[
    matmul!("pto-isa 1536^3", PTO_SOC, "matmul_in_parts", [1536, 1536, 1536], point(PTO_TILE, 24, 38.8)),
    matmul!("pto-isa 3072^3", PTO_SOC, "matmul_in_parts", [3072, 3072, 3072], point(PTO_TILE, 24, 206.7)),
    matmul!(
        "CATLASS 1024x6144x576", CATLASS_20_CORES, "matmul_in_turn", [1024, 6144, 576],
        point("T=fp16,ROWS=128,COLS=256,DEPTH=256,TRANSPOSED=1", 20, 72.5),
        point("T=fp16,ROWS=256,COLS=128,DEPTH=256,TRANSPOSED=1", 20, 48.6)
    ),
];

/// These were run only once the constants stood.
#[rustfmt::skip]
pub const HELD_OUT: &[Series] = &[
    matmul!("pto-isa 6144^3", PTO_SOC, "matmul_in_parts", [6144, 6144, 6144], point(PTO_TILE, 24, 1506.0)),
    matmul!("pto-isa 7680^3", PTO_SOC, "matmul_in_parts", [7680, 7680, 7680], point(PTO_TILE, 24, 3168.0)),
    matmul!(
        "Ascend C 8192^3", "Ascend910B1", "matmul_in_parts", [8192, 8192, 8192],
        point("O=fp16,ROWS=128,COLS=256,DEPTH=128", 24, 5039.86),
        point("O=fp16,ROWS=128,COLS=256,DEPTH=256", 24, 4156.76)
    ),
    matmul!(
        "CATLASS 20x16384x6144", CATLASS_20_CORES, "matmul_in_turn", [20, 16384, 6144],
        point("T=fp16,ROWS=128,COLS=256,DEPTH=256,TRANSPOSED=0", 20, 238.8),
        point("T=fp16,ROWS=32,COLS=320,DEPTH=128,TRANSPOSED=0", 20, 252.4)
    ),
    matmul!(
        "CATLASS 1x5120x768, f32", CATLASS_24_CORES, "matmul_in_turn", [1, 5120, 768],
        point("T=fp32,ROWS=128,COLS=128,DEPTH=256,TRANSPOSED=1", 6, 36.3),
        Point { caveat: Some("perhaps cold"), ..point("T=fp32,ROWS=16,COLS=32,DEPTH=1024,TRANSPOSED=1", 24, 15.5) }
    ),
];
