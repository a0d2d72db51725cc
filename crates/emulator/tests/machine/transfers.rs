//! Transfers between global memory and UB.

use ascend_aot_emulator::machine::{FaultKind, Program, Space};

use crate::builder::Function;
use crate::device::Device;

const FRESH: i32 = -1;
const PAD: i32 = 99;

/// Loads `source` from the numbers 1 to 64 into `target`, and returns the first 24 words of UB.
fn loaded(source: &[(i64, i64)], offset: i64, target: &[(i64, i64)], left: i64) -> Vec<i32> {
    let mut f = Function::default();
    let (x, y) = (f.pointer("i32"), f.pointer("i32"));
    let (ub, out) = (
        f.buffer("ub", "i32", 0, &[(24, 1)]),
        f.view(&y, 0, &[(24, 1)]),
    );
    let fresh = f.constant(FRESH, "i32");
    f.call("broadcast_scalar_int32_t_to_1d", &[&fresh, &ub], &[]);
    let (from, to) = (f.view(&x, 0, source), f.view(&ub, offset, target));
    let symbol = format!("load_gm_to_ubuf_{}d_int32_t", source.len());
    f.call(&symbol, &[&from, &to], &[2, PAD.into(), left]);
    f.call("store_ubuf_to_gm_1d_int32_t", &[&ub, &out], &[0]);
    let numbers: Vec<i32> = (1..=64).collect();
    Device::new()
        .with(&numbers)
        .with_fresh(96)
        .run(&f.on_vector_core())
        .read(1)
}

#[test]
fn a_load_pads_each_row_to_a_whole_block() {
    let ub = loaded(&[(2, 10), (3, 1)], 0, &[(2, 16), (3, 1)], 0);
    assert_eq!(ub[..8], [1, 2, 3, PAD, PAD, PAD, PAD, PAD]);
    assert_eq!(ub[8..16], [FRESH; 8]);
    assert_eq!(ub[16..], [11, 12, 13, PAD, PAD, PAD, PAD, PAD]);
}

#[test]
fn left_padding_goes_before_the_view() {
    let ub = loaded(&[(3, 1)], 2, &[(3, 1)], 2);
    assert_eq!(ub[..9], [PAD, PAD, 1, 2, 3, PAD, PAD, PAD, FRESH]);
}

#[test]
fn a_strided_load_gives_each_element_a_block() {
    let ub = loaded(&[(2, 5)], 0, &[(2, 8)], 0);
    assert_eq!(
        [ub[0], ub[7], ub[8], ub[15], ub[16]],
        [1, PAD, 6, PAD, FRESH]
    );
}

#[test]
fn layouts_that_the_library_copies_by_element_are_not_padded() {
    assert_eq!(loaded(&[(3, 2)], 0, &[(3, 1)], 0)[..4], [1, 3, 5, FRESH]);
    assert_eq!(
        loaded(&[(2, 10), (2, 1)], 0, &[(2, 3), (2, 1)], 0)[..6],
        [1, 2, FRESH, 11, 12, FRESH]
    );
    let transposed = loaded(&[(2, 1), (2, 10)], 0, &[(2, 1), (2, 8)], 0);
    assert_eq!(transposed[..3], [1, 2, FRESH]);
    assert_eq!(transposed[8..11], [11, 12, FRESH]);
}

#[test]
fn an_unaligned_row_is_padded_only_if_it_reaches_a_second_block() {
    assert_eq!(
        loaded(&[(2, 1)], 5, &[(2, 1)], 0)[4..9],
        [FRESH, 1, 2, FRESH, FRESH]
    );
    assert_eq!(
        loaded(&[(4, 1)], 5, &[(4, 1)], 0)[4..10],
        [FRESH, 1, 2, 3, 4, PAD]
    );
}

#[test]
fn padding_is_zero_or_the_value_but_a_lone_64_bit_element_gets_its_low_half_twice() {
    for (columns, mode, padding) in [(2, 0, 0), (2, 2, 5), (1, 2, 5 << 32 | 5)] {
        let mut f = Function::default();
        let x = f.pointer("i64");
        let axes = [(1, 4), (columns, 1)];
        let (source, ub) = (f.view(&x, 0, &axes), f.buffer("ub", "i64", 0, &axes));
        f.call("load_gm_to_ubuf_2d_int64_t", &[&source, &ub], &[mode, 5, 0]);
        let [block, out] = [&ub, &x].map(|base| f.view(base, 0, &[(4, 1)]));
        f.call("store_ubuf_to_gm_1d_int64_t", &[&block, &out], &[0]);
        let block = Device::new()
            .with(&[7_i64; 4])
            .run(&f.on_vector_core())
            .read::<i64>(0);
        assert_eq!([block[0], block[3]], [7, padding]);
    }
}

#[test]
fn an_empty_load_does_nothing() {
    assert_eq!(loaded(&[(0, 1)], 0, &[(0, 1)], 0), [FRESH; 24]);
}

/// Copies two rows of four i32 through UB. X is read from `from`, and Y written from `to`.
pub fn row_copy(from: i64, to: i64, stride: i64, ub_address: i64) -> String {
    let mut f = Function::default();
    let (x, y) = (f.pointer("i32"), f.pointer("i32"));
    let rows = [(2, stride), (4, 1)];
    let (source, target) = (f.view(&x, from, &rows), f.view(&y, to, &rows));
    let ub = f.buffer("ub", "i32", ub_address, &[(2, 8), (4, 1)]);
    f.line = 5;
    f.call("load_gm_to_ubuf_2d_int32_t", &[&source, &ub], &[0, 0, 0]);
    f.line = 6;
    f.call("store_ubuf_to_gm_2d_int32_t", &[&ub, &target], &[0]);
    f.on_vector_core()
}

fn eight_and_eight() -> Device {
    Device::new().with(&[7; 8]).with(&[0; 8])
}

#[test]
fn reads_may_reach_into_padding_and_no_further() {
    assert_eq!(
        eight_and_eight().run(&row_copy(6, 0, 4, 0)).read::<i32>(1)[..3],
        [7, 7, FRESH]
    );
    assert_eq!(
        eight_and_eight().fault(&row_copy(9, 0, 4, 0)).to_string(),
        "kernel.py:5: out-of-bounds read of argument 0 (`X`) at byte offset 36 (element 9): its \
         allocation ends at byte offset 32; in kernel `kernel`, block 0, on vector core 0"
    );
}

#[test]
fn a_write_outside_its_allocation_names_the_first_element_and_changes_nothing() {
    for (to, offset) in [(1, 32), (-2, -8)] {
        let device = eight_and_eight();
        let FaultKind::OutOfBounds(access) = device.fault(&row_copy(0, to, 4, 0)).kind else {
            panic!()
        };
        assert_eq!((access.write, access.offset), (true, offset));
        assert_eq!(access.parameter.unwrap().name.as_deref(), Some("Y"));
        assert_eq!(device.read::<i32>(1), [0; 8]);
    }
}

#[test]
fn a_pointer_reaches_no_other_allocation() {
    let device = eight_and_eight();
    let distance = (device.address(1) - device.address(0)) as i64 / 4;
    assert!(matches!(
        device.fault(&row_copy(distance, 0, 4, 0)).kind,
        FaultKind::OutOfBounds(_)
    ));
}

#[test]
fn a_freed_pointer_faults() {
    let device = eight_and_eight();
    device.memory.free(device.address(0)).unwrap();
    assert!(
        device
            .fault(&row_copy(0, 0, 4, 0))
            .to_string()
            .contains("is in no allocation")
    );
}

#[test]
fn ub_has_an_end() {
    let end = Space::Ub.capacity() as i64;
    let fault = eight_and_eight().fault(&row_copy(0, 0, 4, end - 32));
    assert_eq!(
        fault.kind,
        FaultKind::OnChipOutOfBounds {
            space: Space::Ub,
            start: end - 32,
            end: end + 16
        }
    );
}

#[test]
fn rows_can_lie_more_than_four_billion_elements_apart() {
    let stride = 1 << 32;
    let device = Device::new()
        .with_fresh(4 * stride + 16)
        .with_fresh(4 * stride + 16);
    device
        .memory
        .write(device.address(0) + 4 * stride as u64, &[5; 16])
        .unwrap();
    let device = device.run(&row_copy(0, 0, stride as i64, 0));
    let mut row = [0; 16];
    device
        .memory
        .read(device.address(1) + 4 * stride as u64, &mut row)
        .unwrap();
    assert_eq!(row, [5; 16]);
}

/// Every block combines X into Y, `times` times.
fn atomic_stores(c_type: &str, ty: &str, kind: i64, times: i64, ub_address: i64) -> String {
    let mut f = Function::default();
    let (x, y) = (f.pointer(ty), f.pointer(ty));
    let (source, target) = (f.view(&x, 0, &[(2, 1)]), f.view(&y, 0, &[(2, 1)]));
    let ub = f.buffer("ub", ty, ub_address, &[(2, 1)]);
    f.call(
        &format!("load_gm_to_ubuf_1d_{c_type}"),
        &[&source, &ub],
        &[0, 0, 0],
    );
    f.repeat(times, &[], |f, _| {
        f.call(
            &format!("store_ubuf_to_gm_1d_{c_type}"),
            &[&ub, &target],
            &[kind],
        );
        vec![]
    });
    f.on_vector_core()
}

#[test]
fn atomic_stores_lose_no_update() {
    let device = Device::new()
        .blocks(64)
        .with(&[1.0_f32, -0.5])
        .with(&[0.0_f32; 2]);
    let device = device.run(&atomic_stores("float", "f32", 1, 1000, 0));
    assert_eq!(device.read::<f32>(1), [64_000.0, -32_000.0]);
}

#[test]
fn atomic_extremes_respect_the_sign() {
    for (kind, expected) in [(2, [3_i16, 4]), (3, [-5, -6])] {
        let device = Device::new().with(&[-5_i16, 4]).with(&[3_i16, -6]);
        assert_eq!(
            device
                .run(&atomic_stores("int16_t", "i16", kind, 1, 0))
                .read::<i16>(1),
            expected
        );
        let device = Device::new().with(&[-5.0_f32, 4.0]).with(&[3.0_f32, -6.0]);
        let device = device.run(&atomic_stores("float", "f32", kind, 1, 0));
        assert_eq!(device.read::<f32>(1), expected.map(f32::from));
    }
}

#[test]
fn an_atomic_store_that_the_library_would_skip_faults() {
    let fault = eight_and_eight().fault(&atomic_stores("int32_t", "i32", 1, 1, 4));
    assert!(fault.to_string().contains("silently skips"), "{fault}");
    for size in [1, 2] {
        assert!(verdict(STORE, 32, &[(size, 3)], &[(size, 1)], &[1]).contains("silently skips"));
    }
}

#[test]
fn an_atomic_store_of_a_type_that_the_library_lacks_faults() {
    for (c_type, ty) in [("uint32_t", "i32"), ("int64_t", "i64")] {
        let fault = eight_and_eight().fault(&atomic_stores(c_type, ty, 1, 1, 0));
        assert!(fault.to_string().contains("unsigned or 64-bit"), "{fault}");
    }
}

#[test]
fn padding_with_the_first_element_faults() {
    let mut f = Function::default();
    let (x, _) = (f.pointer("i32"), f.pointer("i32"));
    let (source, ub) = (
        f.view(&x, 0, &[(3, 1)]),
        f.buffer("ub", "i32", 0, &[(3, 1)]),
    );
    f.call("load_gm_to_ubuf_1d_int32_t", &[&source, &ub], &[1, 0, 0]);
    let fault = eight_and_eight().fault(&f.on_vector_core());
    assert!(fault.to_string().contains("its first element"), "{fault}");
}

#[test]
fn rows_for_l1_must_lie_whole_blocks_apart_and_are_read_as_whole_blocks() {
    let program = |stride, l1_stride, offset| {
        let mut f = Function::default();
        let x = f.pointer("i32");
        let source = f.view(&x, offset, &[(2, stride), (3, 1)]);
        let l1 = f.buffer("cbuf", "i32", 0, &[(2, l1_stride), (3, 1)]);
        f.call("load_gm_to_cbuf_2d_int32_t", &[&source, &l1], &[0]);
        f.on_cube_core()
    };
    let device = Device::new().with(&[7; 32]).run(&program(8, 8, 0));
    for (stride, l1_stride) in [(10, 8), (8, 10)] {
        let fault = device.fault(&program(stride, l1_stride, 0));
        assert!(fault.to_string().contains("32 bytes apart"), "{fault}");
    }
    // The rows end within the allocation's padding, and the last block does not.
    let fault = device.fault(&program(8, 8, 26));
    assert!(matches!(fault.kind, FaultKind::OutOfBounds(_)), "{fault}");
}

type Axes<'a> = &'a [(i64, i64)];

/// What the library call `name` of one view of UB and one of X faults with, or else `""`.
fn verdict(name: &str, bits: u32, ub: Axes<'_>, global: Axes<'_>, settings: &[i64]) -> String {
    let (mut f, ty) = (Function::default(), format!("i{bits}"));
    let x = f.pointer(&ty);
    let symbol = format!("{name}_{}d_int{bits}_t", ub.len());
    let mut views = [&f.buffer("ub", &ty, 0, ub), &f.view(&x, 0, global)];
    if name.starts_with("load") {
        views.reverse();
    }
    f.call(&symbol, &views, settings);
    let program = Program::load(&f.on_vector_core()).unwrap();
    let outcome = Device::new().with_fresh(1 << 18).launch(&program, None);
    outcome
        .err()
        .map(|fault| fault.to_string())
        .unwrap_or_default()
}

const STORE: &str = "store_ubuf_to_gm";

#[test]
fn bursts_that_do_not_start_blocks_of_ub_fault() {
    // The views of UB and of X, and whether a load and a store go wrong.
    let cases: [(Axes<'_>, Axes<'_>, [bool; 2]); 10] = [
        (&[(4, 1)], &[(4, 3)], [false, true]),
        (&[(1, 1)], &[(1, 3)], [false, false]),
        (&[(4, 8)], &[(4, 3)], [false, false]),
        (&[(4, 1), (1, 1)], &[(4, 9), (1, 1)], [true, true]),
        (&[(2, 8), (4, 1)], &[(2, 20), (4, 2)], [false, true]),
        (&[(2, 8), (4, 1)], &[(2, 20), (4, 0)], [true, true]),
        (&[(2, 8), (4, 1)], &[(2, 1), (4, 2)], [false, false]),
        (&[(2, 3), (3, 1)], &[(2, 3), (3, 1)], [false, true]),
        (&[(2, 3), (3, 1)], &[(2, 4), (3, 1)], [false, false]),
        (&[(1, 8), (3, 2)], &[(1, 8), (3, 1)], [false, true]),
    ];
    for (ub, global, go_wrong) in cases {
        let verdicts = [
            verdict("load_gm_to_ubuf", 32, ub, global, &[0, 0, 0]),
            verdict(STORE, 32, ub, global, &[0]),
        ];
        for (verdict, goes_wrong) in verdicts.iter().zip(go_wrong) {
            let is_expected = match goes_wrong {
                true => verdict.contains("start a 32-byte block"),
                false => verdict.is_empty(),
            };
            assert!(is_expected, "{ub:?} {global:?}: {verdict}");
        }
    }
}

#[test]
fn an_atomic_store_that_the_library_would_make_a_plain_one_faults() {
    let add = |ub| verdict(STORE, 32, ub, &[(2, 1), (4, 2)], &[1]);
    assert_eq!(add(&[(2, 32), (4, 8)]), "");
    assert!(add(&[(2, 8), (4, 1)]).contains("overwrites"));
}

#[test]
fn a_64_bit_store_of_more_bursts_than_one_instruction_takes_faults() {
    let store = |bits: u32, count, stride| {
        verdict(
            STORE,
            bits,
            &[(count, 256 / i64::from(bits))],
            &[(count, stride)],
            &[0],
        )
    };
    assert!(store(64, 4096, 2).contains("first 4095"));
    assert_eq!(
        [store(64, 4095, 2), store(64, 4096, 0), store(32, 4096, 2)],
        [""; 3]
    );
}
