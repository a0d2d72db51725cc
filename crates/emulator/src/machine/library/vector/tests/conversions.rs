use half::{bf16, f16};

use super::super::convert::Rounding::{self, *};
use super::super::convert::convert;
use crate::machine::types::Element::*;

const MODES: [Rounding; 6] = [NearestEven, NearestAway, Floor, Ceiling, Truncate, Odd];

#[test]
fn floats_round_to_whole_numbers_in_every_mode() {
    for (value, wholes) in [
        (2.5_f32, [2, 3, 2, 3, 2, 3]),
        (3.5, [4, 4, 3, 4, 3, 3]),
        (-2.5, [-2, -3, -3, -2, -2, -3]),
        (-1.25, [-1, -1, -2, -1, -1, -1]),
        (4.0, [4; 6]),
    ] {
        let bits = value.to_bits().into();
        assert_eq!(
            MODES.map(|mode| convert(F32, I32, mode, bits) as i32),
            wholes,
            "{value}"
        );
        let floats = MODES.map(|mode| f32::from_bits(convert(F32, F32, mode, bits) as u32));
        assert_eq!(floats, wholes.map(|whole| whole as f32), "{value}");
    }
}

#[test]
fn narrowing_to_f16_rounds_in_every_mode() {
    let tiny = f16::from_bits(1).to_f32();
    for (value, expected) in [
        (2049.0, [0x6800, 0x6801, 0x6800, 0x6801, 0x6800, 0x6801]),
        (-2051.0, [0xe802, 0xe802, 0xe802, 0xe801, 0xe801, 0xe801]),
        (1e6, [0x7c00, 0x7c00, 0x7bff, 0x7c00, 0x7bff, 0x7bff]),
        (-1e6, [0xfc00, 0xfc00, 0xfc00, 0xfbff, 0xfbff, 0xfbff]),
        (tiny / 2.0, [0, 1, 0, 1, 0, 1]),
        (-0.0, [0x8000; 6]),
        (f32::INFINITY, [0x7c00; 6]),
    ] {
        let results = MODES.map(|mode| convert(F32, F16, mode, f32::to_bits(value).into()));
        assert_eq!(results, expected, "{value}");
    }
}

#[test]
fn nearest_even_agrees_with_the_half_crate() {
    // Every sign and exponent, on and next to each tie of both types.
    for bits in (0..=u32::MAX)
        .step_by(1 << 12)
        .flat_map(|bits| [bits, bits | 1])
    {
        let value = f32::from_bits(bits);
        let narrow = |to| convert(F32, to, NearestEven, bits.into()) as u16;
        if value.is_nan() {
            assert!(f16::from_bits(narrow(F16)).is_nan() && bf16::from_bits(narrow(Bf16)).is_nan());
        } else {
            assert_eq!(narrow(F16), f16::from_f32(value).to_bits(), "{value:e}");
            assert_eq!(narrow(Bf16), bf16::from_f32(value).to_bits(), "{value:e}");
        }
    }
}

#[test]
fn large_integers_are_rounded_once() {
    let just_past_a_tie = (1 << 60) + (1 << 36) + 1;
    for value in [
        just_past_a_tie,
        -just_past_a_tie,
        just_past_a_tie - 1,
        i64::MIN,
        i64::MAX,
    ] {
        assert_eq!(
            convert(I64, F32, NearestEven, value as u64),
            u64::from((value as f32).to_bits())
        );
    }
    let above = convert(I64, F32, Ceiling, (1 << 60) + 1);
    assert_eq!(
        f32::from_bits(above as u32),
        ((1_u64 << 60) as f32).next_up()
    );
}

#[test]
fn integer_results_saturate() {
    let half = |value| u64::from(f16::from_f32(value).to_bits());
    assert_eq!(convert(F16, I8, Truncate, half(300.0)) as i8, 127);
    assert_eq!(
        convert(F16, I8, Truncate, half(f32::NEG_INFINITY)) as i8,
        -128
    );
    assert_eq!(convert(F16, U8, Truncate, half(-3.0)), 0);
    assert_eq!(convert(F16, I32, Truncate, half(f32::NAN)), 0);
    assert_eq!(convert(I32, I16, NearestEven, 40_000) as i16, i16::MAX);
    assert_eq!(convert(I32, I64, NearestEven, u32::MAX.into()) as i64, -1);
}
