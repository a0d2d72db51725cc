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
const BYTE: (&str, &str) = ("i8", "int8_t");
const INTEGER: (&str, &str) = ("i32", "int32_t");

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

/// Calls `mma_tile` with no events. `tiles` are the factors, any bias and the accumulator, and
/// `settings` are `[init, m, k, n]`.
fn multiply(f: &mut Function, symbol: &str, tiles: &[&Value], settings: [i64; 4], unit_flag: i64) {
    let settings = settings.map(|value| f.int(value));
    let mut operands = tiles.to_vec();
    operands.splice(2..2, &settings);
    f.call(symbol, &operands, &[-1, -1, -1, -1, -1, -1, -1, unit_flag]);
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
            let (form, tiles) = match self.bias {
                Some(_) => (format!("with_{c_sum}_bias_"), vec![&a, &b, &bias, &c]),
                None => (String::new(), vec![&a, &b, &c]),
            };
            let symbol = format!("mma_tile_{form}{c_type}_to_{c_sum}{suffix}");
            multiply(&mut f, &symbol, &tiles, [init, m, k, n], 0);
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
    for (input, output) in [
        (FLOAT, FLOAT),
        (HALF, HALF),
        (BFLOAT, BFLOAT),
        (HALF, FLOAT),
        (BYTE, INTEGER),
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
        sizes: [-1, 77, 41],
        ..PLAIN
    };
    assert_eq!(limit(matmul), ("the number of rows in a cube transfer", -1));
}

#[test]
fn a_product_that_is_masked_down_to_nothing_writes_nothing() {
    for sizes in [[0, 77, 41], [37, 77, 0]] {
        let device = PLAIN.device().0;
        let before = device.read::<u8>(3);
        let device = device.run(&Matmul { sizes, ..PLAIN }.program());
        assert_eq!(device.read::<u8>(3), before);
    }
}

#[test]
fn a_partial_transposed_tile_that_would_overrun_the_cube_faults() {
    let program = |n| {
        let mut f = Function::default();
        let a = fractal(&mut f, "cbuf", "f16", 0, [16, 128]);
        let b = fractal(&mut f, "cbuf", "f16", 4096, [256, 128]);
        let c = fractal(&mut f, "cc", "f32", 0, [16, 256]);
        multiply(
            &mut f,
            "mma_tile_half_to_float_tb",
            &[&a, &b, &c],
            [1, 16, 128, n],
            0,
        );
        f.on_cube_core()
    };
    Device::new().run(&program(256)).run(&program(128));
    let fault = Device::new().fault(&program(200));
    assert!(fault.to_string().contains("overruns"), "{fault}");
}

/// Stores the 16 by 16 accumulator `c` to `out`, with `fixpipe`'s last two operands.
fn store(f: &mut Function, c_type: &str, c: &Value, out: &Value, [split, unit_flag]: [i64; 2]) {
    let out = f.view(out, 0, &[(16, 16), (16, 1)]);
    let symbol = format!("fixpipe_nz2nd_{c_type}_to_{c_type}_4d_to_2d");
    f.call(&symbol, &[c, &out], &[0, 0, split, unit_flag]);
}

/// A 32 by 32 tile in L1 that `set_l1` fills with `value`.
fn filled(f: &mut Function, (ty, c_type): (&str, &str), address: i64, value: &str) -> Value {
    let (value, all) = (
        f.constant(value, ty),
        f.buffer("cbuf", ty, address, &[(1024, 1)]),
    );
    f.call(&format!("set_l1_2d_{c_type}"), &[&value, &all], &[]);
    fractal(f, "cbuf", ty, address, [32, 32])
}

/// Multiplies one column of `left` by one row of `right`, both fills.
fn product_of_fills(input: (&str, &str), left: &str, right: &str) -> Device {
    let (sum, c_sum) = if input == BYTE { INTEGER } else { FLOAT };
    let mut f = Function::default();
    let out = f.pointer(sum);
    let (a, b) = (
        filled(&mut f, input, 0, left),
        filled(&mut f, input, 4096, right),
    );
    let c = fractal(&mut f, "cc", sum, 0, [32, 32]);
    let symbol = format!("mma_tile_{}_to_{c_sum}", input.1);
    multiply(&mut f, &symbol, &[&a, &b, &c], [1, 32, 1, 32], 0);
    store(&mut f, c_sum, &c, &out, [0, 0]);
    Device::new().with_fresh(1024).run(&f.on_cube_core())
}

#[test]
fn a_fill_of_l1_repeats_the_sixteen_bits_that_the_library_makes_of_its_value() {
    let floats = |input, left, right| product_of_fills(input, left, right).read::<f32>(0);
    assert_eq!(floats(HALF, "1.5", "-2.0"), [-3.0; 256]);
    assert_eq!(floats(BFLOAT, "1.5", "-2.0"), [-3.0; 256]);
    assert_eq!(floats(FLOAT, "0.0", "1.0"), [0.0; 256]);
    // As f16, 1 is 0x3c00 and 2 is 0x4000.
    let garbled = f32::from_bits(0x3c00_3c00) * f32::from_bits(0x4000_4000);
    assert_eq!(floats(FLOAT, "1.0", "2.0"), [garbled; 256]);

    let integers = |right| product_of_fills(BYTE, "1", right).read::<i32>(0);
    assert_eq!(integers("3"), [3; 256]);
    assert_eq!(integers("-3"), [-3, -4].repeat(128));
}

/// Multiplies the first 16 values of X by the next 16, with the unit flag of the product, and the
/// channel split and unit flag of the store.
fn outer_product(symbol: &str, [unit_flag, split, store_flag]: [i64; 3]) -> String {
    let mut f = Function::default();
    let (x, out) = (f.pointer("f32"), f.pointer("f32"));
    let [a, b] = [0, 1].map(|factor| {
        let tile = fractal(&mut f, "cbuf", "f32", 1024 * factor, [16, 16]);
        let axes = [[(16, 1), (1, 1)], [(1, 16), (16, 1)]][factor as usize];
        let source = f.view(&x, 16 * factor, &axes);
        f.call("nd2nz_float", &[&source, &tile], &[]);
        tile
    });
    let c = fractal(&mut f, "cc", "f32", 0, [16, 16]);
    multiply(&mut f, symbol, &[&a, &b, &c], [1, 16, 1, 16], unit_flag);
    store(&mut f, "float", &c, &out, [split, store_flag]);
    f.on_cube_core()
}

#[test]
fn hf32_rounds_both_factors_to_ten_bits_of_fraction() {
    // f16 has as many, so it gives the expected values within its range.
    let quarter = f32::from(f16::EPSILON) / 4.0;
    let x: Vec<_> = (0..32)
        .map(|step| (1.0 + step as f32 * quarter) * [1.0, -2.0][step % 2])
        .collect();
    let exact: fn(f32) -> f32 = |value| value;
    for (suffix, round) in [("", exact), ("_hf32", |value| f16::from_f32(value).into())] {
        let program = outer_product(&format!("mma_tile_float_to_float{suffix}"), [0; 3]);
        let device = Device::new().with(&x).with_fresh(1024).run(&program);
        let expected: Vec<_> = (0..256)
            .map(|at| round(x[at / 16]) * round(x[16 + at % 16]))
            .collect();
        assert_eq!(device.read::<f32>(1), expected, "{suffix}");
    }
}

#[test]
fn unit_flags_and_the_channel_split_fault() {
    for (modes, cause) in [
        ([3, 0, 0], "unit flags"),
        ([0, 1, 0], "channel split"),
        ([0, 0, 2], "unit flags"),
    ] {
        let device = Device::new().with(&[0.0_f32; 32]).with_fresh(1024);
        let fault = device.fault(&outer_product("mma_tile_float_to_float", modes));
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}

#[test]
fn an_i8_product_writes_whole_blocks_of_32_columns_unless_its_right_factor_is_transposed() {
    let neighbour_after = |suffix: &str| {
        let mut f = Function::default();
        let out = f.pointer("i32");
        let [ones, twos] =
            [(0, "1"), (1024, "2")].map(|(at, value)| filled(&mut f, BYTE, at, value));
        let [c, neighbour] = [0, 2048].map(|at| fractal(&mut f, "cc", "i32", at, [32, 16]));
        let symbol = format!("mma_tile_int8_t_to_int32_t{suffix}");
        multiply(
            &mut f,
            &symbol,
            &[&ones, &ones, &neighbour],
            [1, 32, 1, 16],
            0,
        );
        multiply(&mut f, &symbol, &[&ones, &twos, &c], [1, 32, 1, 16], 0);
        store(&mut f, "int32_t", &neighbour, &out, [0, 0]);
        Device::new()
            .with_fresh(1024)
            .run(&f.on_cube_core())
            .read::<i32>(0)
    };
    assert_eq!(neighbour_after("_tb"), [1; 256]);
    assert_eq!(neighbour_after(""), [2; 256]);
}

#[test]
fn a_bias_wider_than_its_table_faults() {
    let program = |n| {
        let mut f = Function::default();
        let a = fractal(&mut f, "cbuf", "f16", 0, [16, 16]);
        let b = fractal(&mut f, "cbuf", "f16", 4096, [16, n]);
        let bias = f.buffer("cbuf", "f32", 1024, &[(n, 1)]);
        let c = fractal(&mut f, "cc", "f32", 0, [16, n]);
        let symbol = "mma_tile_with_float_bias_half_to_float";
        multiply(&mut f, symbol, &[&a, &b, &bias, &c], [1, 16, 16, n], 0);
        f.on_cube_core()
    };
    let fault = Device::new().run(&program(256)).fault(&program(272));
    assert!(fault.to_string().contains("bias table"), "{fault}");
}

/// Multiplies 2 by one row of X, 3 long, in a tile that held ones, and stores 4 columns as i8.
fn narrowed_row(quantisation: i64, relu: i64) -> String {
    let mut f = Function::default();
    let (x, out) = (f.pointer("i8"), f.pointer("i8"));
    let (a, b) = (
        filled(&mut f, BYTE, 0, "2"),
        filled(&mut f, BYTE, 1024, "1"),
    );
    let (row, out) = (
        f.view(&x, 0, &[(1, 3), (3, 1)]),
        f.view(&out, 0, &[(1, 4), (4, 1)]),
    );
    f.call("nd2nz_int8_t", &[&row, &b], &[]);
    let c = fractal(&mut f, "cc", "i32", 0, [32, 32]);
    multiply(
        &mut f,
        "mma_tile_int8_t_to_int32_t",
        &[&a, &b, &c],
        [1, 32, 1, 32],
        0,
    );
    let symbol = "fixpipe_nz2nd_int32_t_to_int8_t_4d_to_2d";
    f.call(symbol, &[&c, &out], &[quantisation, relu, 0, 0]);
    f.on_cube_core()
}

#[test]
fn a_load_zeroes_the_rest_of_its_block_and_a_store_rectifies_and_saturates() {
    let device = || Device::new().with(&[100_i8, -100, 7]).with_fresh(4);
    for (relu, expected) in [(0, [127, -128, 14, 0]), (1, [127, 0, 14, 0])] {
        assert_eq!(device().run(&narrowed_row(9, relu)).read::<i8>(1), expected);
    }
    let fault = device().fault(&narrowed_row(0, 0));
    assert!(fault.to_string().contains("quantisation mode"), "{fault}");
}
