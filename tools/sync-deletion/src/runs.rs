//! Launches of the shipped kernels that take each branch, and each loop round both halves of its
//! double buffers. One block is enough, since flags and barriers never order two.

use std::ptr;

use ascend_aot_bundle::{Argument, Constant, Scalar, Variant};
use ascend_aot_emulator::Emulator;

use crate::host::{Host, Value, magic_of};

/// How many tiles a loop covers.
const ROUNDS: [i64; 3] = [4, 1, 0];

/// The row count of reorder's source.
const SOURCE_ROWS: i64 = 4;

/// The sizes of one launch.
struct Shape {
    rows: i64,
    columns: i64,
    depth: i64,
    /// Whether optional operands are there.
    optional: bool,
}

/// The first fault or finding in any of the runs, with `program` in place of the variant's own.
pub fn first_finding(variant: &Variant, program: &str) -> Option<String> {
    let host = Host::open(Emulator::builder().check(true));
    let kernel = host.load_as(variant, program.as_bytes(), magic_of(variant));
    shapes(variant).iter().find_map(|shape| {
        let values: Vec<_> = variant
            .arguments
            .iter()
            .map(|a| value(&host, variant, a, shape))
            .collect();
        host.launch(&kernel, 1, ptr::null_mut(), &values).unwrap();
        host.sync(ptr::null_mut()).err().map(|refusal| refusal.text)
    })
}

fn shapes(variant: &Variant) -> Vec<Shape> {
    let constant = |names: &[&str]| {
        let value = names.iter().find_map(|&name| variant.constants.get(name));
        value.map_or(1, |value| {
            if let Constant::Int(value) = value {
                *value
            } else {
                1
            }
        })
    };
    let tile_rows = constant(&["ROWS", "A", "BLOCK_SIZE"]);
    let tile_columns = constant(&["COLS", "D", "C", "BLOCK_SIZE"]);
    let tile_depth = constant(&["DEPTH_BYTES", "B"]) / variant.arguments[0].scalar.size() as i64;
    // LayerNorm has a loop for each of several widths.
    let step = constant(&["TAIL", "STEP"]);
    let reach = if step > 1 {
        constant(&["REACH", "COLS"])
    } else {
        1
    };
    let widths = (0..=reach / step)
        .map(|less| tile_columns - less * step)
        .filter(|&width| width > 0)
        .take(if step > 1 { usize::MAX } else { 1 });
    let mut shapes = Vec::new();
    for (rounds, tile_columns) in ROUNDS
        .into_iter()
        .flat_map(|n| widths.clone().map(move |w| (n, w)))
    {
        for short in [3, 0] {
            let span = |tile: i64, tiles: i64| (tile * tiles - short).max(1);
            let (rows, columns) = match variant.function.as_str() {
                "matmul_baseline" => (tile_rows, tile_columns),
                "layer_norm_baseline" => (1, span(tile_columns, rounds)),
                "reorder_baseline" => (span(tile_rows, 1), tile_columns),
                "layer_norm_streamed" => (span(tile_rows, 3), span(tile_columns, rounds)),
                "reorder_by_row" if rounds > 1 => (8, span(tile_columns, rounds)),
                "reorder_by_row" => (span(tile_rows, 3 * rounds), 16),
                name if name.starts_with("matmul") => {
                    (span(tile_rows, rounds), span(tile_columns, 1))
                }
                _ => (span(tile_rows, rounds).max(rounds), span(tile_columns, 1)),
            };
            for optional in [true, false] {
                let depth = (tile_depth * rounds.min(3) - short).max(0);
                shapes.push(Shape {
                    rows,
                    columns,
                    depth,
                    optional,
                });
            }
        }
    }
    shapes
}

fn value(host: &Host, variant: &Variant, argument: &Argument, shape: &Shape) -> Value {
    // Every matrix has this row stride.
    let stride = shape.columns.max(shape.depth).max(256);
    let name = argument.name.as_str();
    if name == "Indices" {
        let least = if variant.function.ends_with("baseline") {
            0
        } else {
            -2
        };
        let indices = [1, 2, 3, least, least / 2, 0, least]
            .into_iter()
            .cycle()
            .take(shape.rows as usize);
        return Value::from(match argument.scalar {
            Scalar::I64 => host.upload(&indices.map(i64::from).collect::<Vec<_>>()),
            _ => host.upload(&indices.collect::<Vec<i32>>()),
        });
    }
    if argument.is_pointer() {
        let bytes =
            (stride * shape.rows.max(shape.depth).max(256)) as usize * argument.scalar.size();
        let buffer = host.allocate(bytes);
        acl!(host, aclrtMemset(buffer, bytes, 0, bytes)).unwrap();
        return buffer.into();
    }
    let number = match name {
        "M" | "S" | "rows" | "share" => shape.rows,
        "N" | "width" => shape.columns,
        "K" => shape.depth,
        "source_rows" => SOURCE_ROWS,
        "eps" => 1f32.to_bits().into(),
        _ if name.ends_with("stride") => stride,
        _ if name.starts_with("has_") => shape.optional.into(),
        _ => panic!(
            "give the argument `{name}` of {variant} a value in {}",
            file!()
        ),
    };
    if argument.scalar == Scalar::I64 {
        number.into()
    } else {
        (number as i32).into()
    }
}
