//! Scalar arithmetic, control flow and views.

use ascend_aot_emulator::machine::FaultKind;

use crate::builder::{Function, Value, memref};
use crate::device::Device;

/// Stores each value that `body` returns, widened to i64.
fn integers(body: impl FnOnce(&mut Function) -> Vec<Value>) -> Vec<i64> {
    let mut f = Function::default();
    let out = f.pointer("i64");
    let values = body(&mut f);
    for (index, value) in values.iter().enumerate() {
        let (wide, index) = (
            f.value("arith.extsi", &[value], "", "i64"),
            f.int(index as i64),
        );
        f.store(&wide, &out, &index);
    }
    Device::new()
        .with_fresh(8 * values.len())
        .run(&f.on_vector_core())
        .read(0)
}

#[test]
fn integers_wrap_at_their_width() {
    let cases = [
        ("addi", "i32", 2147483647, 1, -2147483648),
        ("muli", "i32", 65536, 65537, 65536),
        ("subi", "i8", -128, 1, 127),
        ("divsi", "i32", -7, 2, -3),
        ("divsi", "i64", i64::MIN, -1, i64::MIN),
        ("floordivsi", "i32", -7, 2, -4),
        ("ceildivsi", "i32", 7, 2, 4),
        ("remsi", "i32", -7, 2, -1),
        ("divui", "i8", -2, 2, 127),
        ("remui", "i8", -1, 10, 5),
        ("shrui", "i16", -1, 12, 15),
        ("shrsi", "i16", -32, 4, -2),
        ("shli", "i32", 3, 31, -2147483648),
        ("minui", "i32", -1, 5, 5),
        ("maxsi", "i32", -1, 5, 5),
        ("xori", "i1", 1, 1, 0),
        ("maxui", "i32", -1, 5, -1),
        ("minsi", "i32", -1, 5, -1),
        ("andi", "i32", 12, 10, 8),
        ("ori", "i32", 12, 10, 14),
        ("floordivsi", "i32", -8, 2, -4),
        ("ceildivsi", "i32", -7, 2, -3),
    ];
    for (name, ty, a, b, expected) in cases {
        let result = integers(|f| {
            let (a, b) = (f.constant(a, ty), f.constant(b, ty));
            vec![f.binary(&format!("arith.{name}"), &a, &b)]
        });
        assert_eq!(result, [expected], "{name} {a} {b}");
    }
}

#[test]
fn a_magnitude_wraps_at_its_width_too() {
    let magnitudes = integers(|f| {
        let values = [-5, 5, -128].map(|value| f.constant(value, "i8"));
        values
            .map(|value| f.value("math.absi", &[&value], "", "i8"))
            .into()
    });
    assert_eq!(magnitudes, [5, 5, -128]);
}

#[test]
fn every_integer_division_by_zero_faults() {
    for name in [
        "divsi",
        "divui",
        "floordivsi",
        "ceildivsi",
        "remsi",
        "remui",
    ] {
        let mut f = Function::default();
        let (one, zero) = (f.int(1), f.int(0));
        f.binary(&format!("arith.{name}"), &one, &zero);
        let fault = Device::new().fault(&f.on_vector_core());
        assert_eq!(fault.kind, FaultKind::DivisionByZero, "{name}");
    }
}

#[test]
fn extended_products_have_a_signed_or_unsigned_high_half() {
    for (name, high) in [("arith.mulsi_extended", -1), ("arith.mului_extended", 2)] {
        let halves = integers(|f| {
            let (a, b) = (f.constant(-2, "i32"), f.constant(3, "i32"));
            f.operation(name, &[&a, &b], "", &["i32"; 2])
        });
        assert_eq!(halves, [-6, high], "{name}");
    }
}

#[test]
fn floats_follow_their_operation() {
    let cases: &[(&str, &[f32], f32)] = &[
        ("arith.addf", &[16_777_216.0, 1.0], 16_777_216.0),
        ("arith.subf", &[1.0, 2.5], -1.5),
        ("arith.mulf", &[3.0, 2.5], 7.5),
        ("arith.divf", &[1.0, 3.0], 1.0 / 3.0),
        ("arith.remf", &[-7.0, 2.0], -1.0),
        ("arith.negf", &[0.0], -0.0),
        ("arith.maxnumf", &[f32::NAN, 2.0], 2.0),
        ("arith.maxnumf", &[1.0, 2.0], 2.0),
        ("arith.minnumf", &[2.0, f32::NAN], 2.0),
        ("arith.minnumf", &[1.0, 2.0], 1.0),
        ("arith.maximumf", &[f32::NAN, 2.0], f32::NAN),
        ("arith.maximumf", &[0.0, -0.0], 0.0),
        ("arith.minimumf", &[2.0, f32::NAN], f32::NAN),
        ("arith.minimumf", &[0.0, -0.0], -0.0),
        ("math.absf", &[-2.5], 2.5),
        ("math.sqrt", &[6.25], 2.5),
        ("math.rsqrt", &[16.0], 0.25),
        ("math.floor", &[-2.25], -3.0),
        ("math.ceil", &[2.25], 3.0),
        ("math.round", &[2.5], 3.0),
        ("math.roundeven", &[2.5], 2.0),
        ("math.trunc", &[-2.75], -2.0),
        ("math.exp", &[1.0], std::f32::consts::E),
        ("math.log", &[2.0], std::f32::consts::LN_2),
    ];
    for &(name, operands, expected) in cases {
        let bits = integers(|f| {
            let constant = |value: &f32| f.constant(format!("{:#x}", value.to_bits()), "f32");
            let operands: Vec<_> = operands.iter().map(constant).collect();
            vec![f.value(name, &Vec::from_iter(&operands), "", "f32")]
        });
        // As text, all NaNs are equal and the two zeros differ.
        let result = f32::from_bits(bits[0] as u32);
        assert_eq!(
            result.to_string(),
            expected.to_string(),
            "{name} {operands:?}"
        );
    }
}

#[test]
fn conversions_follow_the_types() {
    let cases = [
        ("index_cast", "6", "index", "i1", 0),
        ("extui", "1", "i1", "i32", 1),
        ("extui", "-1", "i8", "i32", 255),
        ("trunci", "384", "i32", "i8", -128),
        ("fptosi", "-2.900000e+00", "f32", "i32", -2),
        (
            "sitofp",
            "-3",
            "i32",
            "f32",
            (-3_f32).to_bits() as i32 as i64,
        ),
        ("fptosi", "3.000000e+02", "f32", "i8", 127),
        ("fptoui", "2.009000e+02", "f32", "i8", 200 - 256),
        ("uitofp", "-1", "i8", "f32", 255_f32.to_bits().into()),
        ("truncf", "1.500000e+00", "f32", "f16", 0x3e00),
        (
            "extf",
            "0x7F80",
            "bf16",
            "f32",
            f32::INFINITY.to_bits().into(),
        ),
    ];
    for (name, value, from, to, expected) in cases {
        let result = integers(|f| {
            let value = f.constant(value, from);
            vec![f.value(&format!("arith.{name}"), &[&value], "", to)]
        });
        assert_eq!(result, [expected], "{name} {value}");
    }
}

#[test]
fn every_predicate_compares_as_named() {
    let truths = |name: &str, ty, count, a, b| -> String {
        let results = integers(|f| {
            let (a, b) = (f.constant(a, ty), f.constant(b, ty));
            let compare =
                |code| f.value(name, &[&a, &b], &format!("predicate = {code} : i64"), "i1");
            (0..count).map(compare).collect()
        });
        results
            .iter()
            .map(|&truth| if truth == 0 { '0' } else { '1' })
            .collect()
    };
    // eq ne slt sle sgt sge ult ule ugt uge
    assert_eq!(truths("arith.cmpi", "i32", 10, "-1", "1"), "0111000011");
    assert_eq!(truths("arith.cmpi", "i32", 10, "4", "4"), "1001010101");
    // false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true
    assert_eq!(
        truths("arith.cmpf", "f32", 16, "1.0", "2.0"),
        "0000111100011101"
    );
    assert_eq!(
        truths("arith.cmpf", "f32", 16, "2.0", "1.0"),
        "0011001101100101"
    );
    assert_eq!(
        truths("arith.cmpf", "f32", 16, "2.0", "2.0"),
        "0101010110101001"
    );
    assert_eq!(
        truths("arith.cmpf", "f32", 16, "0x7FC00000", "2.0"),
        "0000000011111111"
    );
}

#[test]
fn a_loop_can_swap_the_values_that_it_carries() {
    let results = integers(|f| {
        let (a, b) = (f.int(0), f.int(1));
        f.repeat(10, &[&a, &b], |f, v| {
            vec![f.binary("arith.addi", &v[1], &v[2]), v[1].clone()]
        })
    });
    assert_eq!(results, [55, 34]);
}

#[test]
fn a_loop_takes_its_steps_from_its_start_to_short_of_its_end() {
    let sum = integers(|f| {
        let [start, end, step, zero] = [-2, 10, 3, 0].map(|value| f.int(value));
        let body = f.region(&["i64"; 2], "scf.yield", |f, v| {
            vec![f.binary("arith.addi", &v[0], &v[1])]
        });
        f.operation(
            "scf.for",
            &[&start, &end, &step, &zero],
            &format!("({body})"),
            &["i64"],
        )
    });
    assert_eq!(sum, [-2 + 1 + 4 + 7]);
}

#[test]
fn while_and_if_yield_values() {
    // The Collatz sequence from 27 reaches 1 after 111 steps.
    let results = integers(|f| {
        let [start, zero, one, two, three] = [27, 0, 1, 2, 3].map(|value| f.int(value));
        let test = f.region(&["i64"; 2], "scf.condition", |f, v| {
            let more = f.value("arith.cmpi", &[&v[0], &one], "predicate = 1 : i64", "i1");
            vec![more, v[0].clone(), v[1].clone()]
        });
        let body = f.region(&["i64"; 2], "scf.yield", |f, v| {
            let odd = f.value("arith.trunci", &[&v[0]], "", "i1");
            let up = f.region(&[], "scf.yield", |f, _| {
                let tripled = f.binary("arith.muli", &v[0], &three);
                vec![f.binary("arith.addi", &tripled, &one)]
            });
            let down = f.region(&[], "scf.yield", |f, _| {
                vec![f.binary("arith.divsi", &v[0], &two)]
            });
            let next = f.operation("scf.if", &[&odd], &format!("({up}, {down})"), &["i64"]);
            vec![next[0].clone(), f.binary("arith.addi", &v[1], &one)]
        });
        f.operation(
            "scf.while",
            &[&start, &zero],
            &format!("({test}, {body})"),
            &["i64"; 2],
        )
    });
    assert_eq!(results, [1, 111]);
}

#[test]
fn views_are_sliced_expanded_and_collapsed() {
    let ty = |rank| memref("f32", rank, "ub");
    let layouts = integers(|f| {
        let cube = f.buffer("ub", "f32", 0, &[(4, 48), (6, 8), (8, 1)]);
        let row = f.block_index();
        let slice = "static_offsets = array<i64: 2, -9223372036854775808, 1>, \
                     static_sizes = array<i64: 1, 6, 4>, static_strides = array<i64: 1, 1, 2>";
        let plane = f.value("memref.subview", &[&cube, &row], slice, &ty(2));
        let split = "reassociation = [[0, 1], [2]], static_output_shape = array<i64: 2, 3, 4>";
        let expanded = f.value("memref.expand_shape", &[&plane], split, &ty(3));
        let merged = f.value(
            "memref.collapse_shape",
            &[&expanded],
            "reassociation = [[0], [1, 2]]",
            &ty(2),
        );
        let base = ty(0);
        let types = [&*base, "index", "index", "index", "index", "index"];
        [plane, merged]
            .iter()
            .flat_map(|view| {
                f.operation("memref.extract_strided_metadata", &[view], "", &types)
                    .split_off(1)
            })
            .collect()
    });
    assert_eq!(layouts, [97, 6, 4, 8, 2, 97, 2, 12, 24, 2]);
}

#[test]
fn an_axis_of_size_1_lends_no_stride_to_a_result() {
    let strides = integers(|f| {
        let column = f.buffer("ub", "f32", 0, &[(4, 8), (1, 1)]);
        let ty = memref("f32", 1, "ub");
        let merged = f.value(
            "memref.collapse_shape",
            &[&column],
            "reassociation = [[0, 1]]",
            &ty,
        );
        // Either axis could be the one that remains, so the result's type decides.
        let slice = "static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 1, 1>, \
                     static_strides = array<i64: 1, 1>";
        let stated = "memref<1xf32, strided<[1]>, #hivm.address_space<ub>>";
        let corner = f.value("memref.subview", &[&column], slice, stated);
        let types = [&memref("f32", 0, "ub"), "index", "index", "index"];
        let stride = |view| {
            f.operation("memref.extract_strided_metadata", &[&view], "", &types)
                .remove(3)
        };
        [merged, corner].map(stride).into()
    });
    assert_eq!(strides, [8, 1]);
}

#[test]
fn a_typed_view_starts_its_byte_shift_after_its_source() {
    let address = integers(|f| {
        let bytes = f.buffer("ub", "i8", 64, &[(256, 1)]);
        let (later, shift) = (f.view(&bytes, 32, &[(128, 1)]), f.int(8));
        let ty = "memref<4xf32, #hivm.address_space<ub>>";
        let view = f.value("memref.view", &[&later, &shift], "", ty);
        vec![f.value(
            "memref.extract_aligned_pointer_as_index",
            &[&view],
            "",
            "index",
        )]
    });
    assert_eq!(address, [64 + 32 + 8]);
}

#[test]
fn a_select_picks_a_view_with_its_sizes() {
    let sizes = integers(|f| {
        let [set, clear] = [3, 5].map(|size| f.buffer("ub", "f32", 0, &[(2, 8), (size, 1)]));
        let (ty, axis) = (memref("f32", 2, "ub"), f.int(1));
        let size = |truth| {
            let condition = f.constant(truth, "i1");
            let chosen = f.value("arith.select", &[&condition, &set, &clear], "", &ty);
            f.value("memref.dim", &[&chosen, &axis], "", "index")
        };
        [1, 0].map(size).into()
    });
    assert_eq!(sizes, [3, 5]);
}

#[test]
fn bits_are_packed_lowest_first() {
    let bytes = integers(|f| {
        let (bits, bytes) = (
            f.buffer("ub", "i1", 0, &[(16, 1)]),
            f.buffer("ub", "i8", 0, &[(2, 1)]),
        );
        let [zero, one, ten] = [0, 1, 10].map(|value| f.int(value));
        let (clear, set) = (f.constant(0, "i8"), f.constant(1, "i1"));
        f.store(&clear, &bytes, &one);
        f.store(&set, &bits, &ten);
        f.store(&clear, &bytes, &zero);
        vec![
            f.load(&bytes, &one, "i8"),
            f.load(&bits, &ten, "i1"),
            f.load(&bits, &one, "i1"),
        ]
    });
    assert_eq!(bytes, [4, -1, 0]);
}

#[test]
fn the_first_block_to_fault_is_reported_with_its_line() {
    let mut f = Function::default();
    let (block, seven, hundred) = (f.block_index(), f.int(7), f.int(100));
    f.repeat(2000, &[], |_, _| vec![]);
    let (remainder, one) = (f.binary("arith.remsi", &block, &hundred), f.int(1));
    let divisor = f.binary("arith.subi", &remainder, &seven);
    f.line = 12;
    f.binary("arith.divsi", &one, &divisor);
    let fault = Device::new().blocks(500).fault(&f.on_vector_core());
    assert_eq!(
        fault.to_string(),
        "kernel.py:12: integer division by zero; in kernel `kernel`, block 7, on vector core 0"
    );
}

#[test]
fn the_budget_stops_a_kernel_that_never_ends() {
    let mut f = Function::default();
    f.repeat(i64::MAX, &[], |_, _| vec![]);
    let mut device = Device::new().blocks(65535);
    device.step_budget = 100_000;
    let fault = device.fault(&f.on_vector_core());
    assert_eq!(
        (fault.kind, fault.place.unwrap().0),
        (FaultKind::BudgetExhausted(100_000), 0)
    );
}
