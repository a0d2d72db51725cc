//! Conversion from the types that files hold. Floats pass through f64 and integers through i128,
//! which hold any of them exactly.

use bytemuck::{Pod, cast_slice_mut, pod_read_unaligned};
use half::{bf16, f16};
use safetensors::Dtype;

use crate::DType;

/// How the elements of one stored type are widened.
#[derive(Clone, Copy, Debug)]
pub(super) enum Decoder {
    Float(fn(&[u8], &mut Vec<f64>)),
    Integer(fn(&[u8], &mut Vec<i128>)),
}

impl Decoder {
    pub(super) fn of(stored: Dtype) -> Option<Self> {
        Some(match stored {
            Dtype::F8_E4M3 => Self::Float(|bytes, out| out.extend(bytes.iter().map(e4m3))),
            Dtype::F8_E5M2 => Self::Float(|bytes, out| out.extend(bytes.iter().map(e5m2))),
            Dtype::F16 => Self::Float(widen::<f16, _>),
            Dtype::BF16 => Self::Float(|bytes, out| {
                // Unlike the general conversion, this one has no branches.
                let value = |&pair| f32::from_bits(u32::from(u16::from_ne_bytes(pair)) << 16);
                out.extend(bytes.as_chunks().0.iter().map(value).map(f64::from));
            }),
            Dtype::F32 => Self::Float(widen::<f32, _>),
            Dtype::F64 => Self::Float(widen::<f64, _>),
            Dtype::I8 => Self::Integer(widen::<i8, _>),
            Dtype::I16 => Self::Integer(widen::<i16, _>),
            Dtype::I32 => Self::Integer(widen::<i32, _>),
            Dtype::I64 => Self::Integer(widen::<i64, _>),
            Dtype::U8 | Dtype::BOOL => Self::Integer(widen::<u8, _>),
            Dtype::U16 => Self::Integer(widen::<u16, _>),
            Dtype::U32 => Self::Integer(widen::<u32, _>),
            Dtype::U64 => Self::Integer(widen::<u64, _>),
            _ => return None,
        })
    }

    /// Fills `out`, which is aligned for `target`. The error is the position and the text of the
    /// first value that does not fit.
    pub(super) fn convert(self, stored: &[u8], target: DType, out: &mut [u8]) -> Outcome {
        match self {
            Self::Float(decode) => {
                let mut values = Vec::new();
                decode(stored, &mut values);
                // The 16-bit types go through f32, as in PyTorch, and so round alike on every host.
                match target {
                    DType::F16 => round(&values, out, |x| f16::from_f32(x as f32), f16::is_finite),
                    DType::Bf16 => {
                        round(&values, out, |x| bf16::from_f32(x as f32), bf16::is_finite)
                    }
                    DType::F32 => round(&values, out, |x| x as f32, f32::is_finite),
                    _ => round(&values, out, |x| x, f64::is_finite),
                }
            }
            Self::Integer(decode) => {
                let mut values = Vec::new();
                decode(stored, &mut values);
                match target {
                    DType::I8 => narrow::<i8>(&values, out),
                    DType::I16 => narrow::<i16>(&values, out),
                    DType::I32 => narrow::<i32>(&values, out),
                    DType::I64 => narrow::<i64>(&values, out),
                    DType::U8 => narrow::<u8>(&values, out),
                    DType::U16 => narrow::<u16>(&values, out),
                    DType::U32 => narrow::<u32>(&values, out),
                    _ => narrow::<u64>(&values, out),
                }
            }
        }
    }
}

type Outcome = Result<(), (usize, String)>;

/// The format's name for a type.
pub(super) fn stored_as(dtype: DType) -> Dtype {
    match dtype {
        DType::F16 => Dtype::F16,
        DType::Bf16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
    }
}

/// Values convert only within a kind: across kinds, the wrong tensor was probably given.
pub(super) fn kind(stored: Dtype) -> &'static str {
    match Decoder::of(stored) {
        _ if stored == Dtype::BOOL => "booleans",
        Some(Decoder::Integer(_)) => "integers",
        _ => "floating-point numbers",
    }
}

fn widen<Stored: Pod + Into<Wide>, Wide>(bytes: &[u8], out: &mut Vec<Wide>) {
    let elements = bytes.chunks_exact(size_of::<Stored>());
    out.extend(elements.map(|bytes| pod_read_unaligned::<Stored>(bytes).into()));
}

/// The high byte of an f16.
fn e5m2(&byte: &u8) -> f64 {
    f16::from_bits(u16::from(byte) << 8).into()
}

/// An f16 with the same digits is 256 times smaller. There is no infinity, and one NaN.
fn e4m3(&byte: &u8) -> f64 {
    let (sign, magnitude) = (u16::from(byte & 0x80), u16::from(byte & 0x7f));
    match magnitude {
        0x7f => f64::NAN,
        _ => f64::from(f16::from_bits(sign << 8 | magnitude << 7)) * 256.0,
    }
}

fn round<T: Pod>(
    values: &[f64],
    out: &mut [u8],
    nearest: impl Fn(f64) -> T,
    is_finite: impl Fn(T) -> bool,
) -> Outcome {
    // No early exit, so that the loop is vectorised.
    let mut all_finite = true;
    for (element, &value) in cast_slice_mut(out).iter_mut().zip(values) {
        *element = nearest(value);
        all_finite &= is_finite(*element);
    }
    let overflows = |&value: &f64| value.is_finite() && !is_finite(nearest(value));
    if !all_finite && let Some(position) = values.iter().position(overflows) {
        return Err((position, format!("{:?}", values[position])));
    }
    Ok(())
}

fn narrow<T: Pod + TryFrom<i128>>(values: &[i128], out: &mut [u8]) -> Outcome {
    for (position, (element, &value)) in cast_slice_mut(out).iter_mut().zip(values).enumerate() {
        *element = T::try_from(value).map_err(|_| (position, value.to_string()))?;
    }
    Ok(())
}
