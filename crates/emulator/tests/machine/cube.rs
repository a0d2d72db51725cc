//! Matrix products, from global memory and back.

use ascend_aot_emulator::machine::FaultKind;
use half::{bf16, f16};

use crate::builder::{Function, Value};
use crate::device::Device;

/// The extent along K of every tile here.
const DEPTH: i64 = 96;

#[derive(Clone, Copy)]
pub struct Matmul {
    /// MLIR's and C's names for the factors, and for the output.
    pub input: (&'static str, &'static str),
    pub output: (&'static str, &'static str),
    pub sizes: [i64; 3],
    pub transposed: [bool; 2],
    pub bias: Option<BiasLoad>,
    pub strides: Option<[i64; 2]>,
}

#[derive(Clone, Copy)]
pub enum BiasLoad {
    Plain,
    Fractal,
}

const HALF: (&str, &str) = ("f16", "half");
const BFLOAT: (&str, &str) = ("bf16", "bfloat16_t");
const FLOAT: (&str, &str) = ("f32", "float");

pub const PLAIN: Matmul = Matmul {
    input: FLOAT,
    output: FLOAT,
    sizes: [37, 77, 41],
    transposed: [false; 2],
    bias: None,
    strides: None,
};

fn fractal(
    f: &mut Function,
    space: &str,
    ty: &str,
    address: i64,
    [rows, columns]: [i64; 2],
) -> Value {
    let width = match (space, ty) {
        ("cbuf", "f32") => 8,
        ("cbuf", "i8") => 32,
        _ => 16,
    };
    let axes = [
        (columns / width, rows * width),
        (rows / 16, 16 * width),
        (16, width),
        (width, 1),
    ];
    f.buffer(space, ty, address, &axes)
}

impl Matmul {
    /// Computes `bias + a b + a b`, the first product initialising the accumulator.
    pub fn program(self) -> String {
        let (
            Self {
                input: (ty, c_type),
                sizes: [m, k, n],
                ..
            },
            mut f,
        ) = (self, Function::default());
        let (side, sum, c_sum) = if ty == "i8" {
            (64, "i32", "int32_t")
        } else {
            (48, "f32", "float")
        };
        let pointers = [ty, ty, sum, self.output.0].map(|ty| f.pointer(ty));
        let [a, b] = [0, 1].map(|factor| {
            let (mut sizes, mut tile) = ([[m, n][factor], k], [side, DEPTH]);
            if self.transposed[factor] != (factor == 1) {
                sizes.reverse();
                tile.reverse();
            }
            let stride = self.strides.map_or(sizes[1], |strides| strides[0]);
            let source = f.view(&pointers[factor], 0, &[(sizes[0], stride), (sizes[1], 1)]);
            let target = fractal(&mut f, "cbuf", ty, 32768 * factor as i64, tile);
            f.call(&format!("nd2nz_{c_type}"), &[&source, &target], &[]);
            target
        });
        let c = fractal(&mut f, "cc", sum, 0, [side, side]);
        let suffix = [["", "_ta"], ["", "_tb"]];
        let suffix = [0, 1]
            .map(|factor| suffix[factor][usize::from(self.transposed[factor])])
            .concat();
        let bias = f.buffer("cbuf", sum, 65536, &[(1, n), (1, n), (1, n), (n, 1)]);
        match self.bias {
            Some(BiasLoad::Plain) => {
                let (source, target) = (
                    f.view(&pointers[2], 0, &[(n, 1)]),
                    f.view(&bias, 0, &[(n, 1)]),
                );
                f.call(
                    &format!("load_gm_to_cbuf_1d_{c_sum}"),
                    &[&source, &target],
                    &[0],
                );
            }
            Some(BiasLoad::Fractal) => {
                let source = f.view(&pointers[2], 0, &[(1, n), (n, 1)]);
                f.call(&format!("nd2nz_forbias_{c_sum}"), &[&source, &bias], &[]);
            }
            None => {}
        }
        for init in [1, 0] {
            let [init, m, k, n] = [init, m, k, n].map(|value| f.int(value));
            let mut operands = vec![&a, &b, &init, &m, &k, &n, &c];
            let mut form = String::new();
            if self.bias.is_some() {
                operands.insert(6, &bias);
                form = format!("with_{c_sum}_bias_");
            }
            let symbol = format!("mma_tile_{form}{c_type}_to_{c_sum}{suffix}");
            f.call(&symbol, &operands, &[-1, -1, -1, -1, -1, -1, -1, 0]);
        }
        let out = f.view(
            &pointers[3],
            0,
            &[(m, self.strides.map_or(n, |strides| strides[1])), (n, 1)],
        );
        let quantisation = match self.output {
            HALF => 1,
            BFLOAT => 16,
            _ => 0,
        };
        let symbol = format!("fixpipe_nz2nd_{c_sum}_to_{}_4d_to_2d", self.output.1);
        f.call(&symbol, &[&c, &out], &[quantisation, 0, 0, 0]);
        f.on_cube_core()
    }

    /// The arguments, and the exact result. Small integers keep every sum exact in f32.
    pub fn device(self) -> (Device, Vec<u8>) {
        let [m, k, n] = self.sizes.map(|size| size as usize);
        let numbers = |len: usize, seed: usize| -> Vec<i32> {
            (0..len)
                .map(|index| ((index * index / 3 + seed * index) % 13) as i32 - 6)
                .collect()
        };
        let (a, b, bias) = (numbers(m * k, 5), numbers(k * n, 7), numbers(n, 2));
        let product = |row: usize, column: usize| -> i32 {
            let left = |i: usize| {
                a[if self.transposed[0] {
                    i * m + row
                } else {
                    row * k + i
                }]
            };
            let right = |i: usize| {
                b[if self.transposed[1] {
                    column * k + i
                } else {
                    i * n + column
                }]
            };
            2 * (0..k).map(|i| left(i) * right(i)).sum::<i32>()
                + i32::from(self.bias.is_some()) * bias[column]
        };
        let result: Vec<_> = (0..m * n)
            .map(|index| product(index / n, index % n))
            .collect();
        let expected = encode(self.output.0, &result);
        let device = (Device::new()
            .with(&encode(self.input.0, &a))
            .with(&encode(self.input.0, &b)))
        .with(&encode(
            if self.input.0 == "i8" { "i32" } else { "f32" },
            &bias,
        ))
        .with_fresh(expected.len());
        (device, expected)
    }

    fn check(self) {
        let (device, expected) = self.device();
        let matches = device.run(&self.program()).read::<u8>(3) == expected;
        assert!(
            matches,
            "{:?} {:?} {:?}",
            self.input, self.sizes, self.transposed
        );
    }
}

fn encode(ty: &str, values: &[i32]) -> Vec<u8> {
    let bytes = |&value: &i32| match ty {
        "f16" => f16::from_f32(value as f32).to_le_bytes().to_vec(),
        "bf16" => bf16::from_f32(value as f32).to_le_bytes().to_vec(),
        "f32" => (value as f32).to_le_bytes().to_vec(),
        "i8" => vec![value as u8],
        _ => value.to_le_bytes().to_vec(),
    };
    values.iter().flat_map(bytes).collect()
}

#[test]
fn every_type_and_layout_gives_the_exact_product() {
    let integers = (("i8", "int8_t"), ("i32", "int32_t"));
    for (input, output) in [
        (FLOAT, FLOAT),
        (HALF, HALF),
        (BFLOAT, BFLOAT),
        (HALF, FLOAT),
        integers,
    ] {
        for transposed in [[false, false], [true, false], [false, true], [true, true]] {
            for sizes in [[48, 96, 48], [37, 77, 41], [1, 1, 1], [16, 9, 17]] {
                Matmul {
                    input,
                    output,
                    transposed,
                    sizes,
                    ..PLAIN
                }
                .check();
            }
        }
    }
}

#[test]
fn the_bias_is_added_once() {
    Matmul {
        bias: Some(BiasLoad::Plain),
        ..PLAIN
    }
    .check();
    Matmul {
        input: HALF,
        bias: Some(BiasLoad::Fractal),
        ..PLAIN
    }
    .check();
}

#[test]
fn transfers_that_the_hardware_would_mangle_fault() {
    let limit = |matmul: Matmul| match PLAIN.device().0.fault(&matmul.program()).kind {
        FaultKind::Limit { what, value, .. } => (what, value),
        other => panic!("{other}"),
    };
    for stride in [0, -77] {
        let matmul = Matmul {
            strides: Some([stride, 41]),
            ..PLAIN
        };
        assert_eq!(limit(matmul), ("the row stride of a cube load", stride));
    }
    let matmul = Matmul {
        strides: Some([1, 1 << 32]),
        ..PLAIN
    };
    assert_eq!(limit(matmul), ("the row stride of a cube store", 1 << 32));
    let matmul = Matmul {
        sizes: [0, 77, 41],
        ..PLAIN
    };
    assert_eq!(limit(matmul), ("the number of rows in a cube transfer", 0));
}

#[test]
fn a_partial_transposed_tile_that_would_overrun_the_cube_faults() {
    let program = |n| {
        let mut f = Function::default();
        let a = fractal(&mut f, "cbuf", "f16", 0, [16, 128]);
        let b = fractal(&mut f, "cbuf", "f16", 4096, [256, 128]);
        let c = fractal(&mut f, "cc", "f32", 0, [16, 256]);
        let [init, m, k, n] = [1, 16, 128, n].map(|value| f.int(value));
        let operands = [&a, &b, &init, &m, &k, &n, &c];
        f.call(
            "mma_tile_half_to_float_tb",
            &operands,
            &[-1, -1, -1, -1, -1, -1, -1, 0],
        );
        f.on_cube_core()
    };
    Device::new().run(&program(256)).run(&program(128));
    let fault = Device::new().fault(&program(200));
    assert!(fault.to_string().contains("overruns"), "{fault}");
}
