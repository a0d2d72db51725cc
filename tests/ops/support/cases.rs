//! One call of each op on seeded data and guarded memory, checked against the reference.

use ascend_aot::ops::{BiasShape, IndexElement, Indices, LayerNorm, Matmul, Reorder};
use ascend_aot::{Float, Stream};

use super::guarded::Guarded;
use super::reference;
use super::{assert_within, random, same_bits, words};

#[derive(Clone, Copy, Debug)]
pub struct LayerNormCase {
    pub rows: usize,
    pub columns: usize,
    /// After each row of `x`, and of `out`.
    pub gaps: [usize; 2],
    /// Whether there is a weight, a bias, a mean and an rstd.
    pub operands: [bool; 4],
    pub in_place: bool,
    pub centre: f32,
    pub eps: f32,
    pub baseline: bool,
}

impl LayerNormCase {
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            gaps: [0; 2],
            operands: [true; 4],
            in_place: false,
            centre: 0.5,
            eps: 1e-5,
            baseline: false,
        }
    }
}

pub fn check_layer_norm<T: Float>(stream: &Stream, case: LayerNormCase) {
    let LayerNormCase {
        rows,
        columns,
        gaps,
        ..
    } = case;
    let [has_weight, has_bias, has_mean, has_rstd] = case.operands;
    let values = random::<T>(1, rows * columns, case.centre);
    let weight = has_weight.then(|| random::<T>(2, columns, 0.0));
    let bias = has_bias.then(|| random::<T>(3, columns, 0.0));
    let expected = reference::layer_norm(
        &values,
        columns,
        weight.as_deref(),
        bias.as_deref(),
        case.eps,
    );

    let upload = |vector: Vec<T>| stream.upload_slice(&vector, &[columns]).unwrap();
    let (weight, bias) = (weight.map(upload), bias.map(upload));
    let mut x = Guarded::input(stream, &values, [rows, columns], gaps[0]);
    let mut out = Guarded::<T>::output(stream, [rows, columns], gaps[1]);
    let mut mean = Guarded::<f32>::output(stream, [rows, 1], 0);
    let mut rstd = Guarded::<f32>::output(stream, [rows, 1], 0);
    {
        borrow!(x = &mut x);
        borrow!(out = &mut out);
        borrow!(mean = &mut mean);
        borrow!(rstd = &mut rstd);
        let mut op = LayerNorm::new().eps(case.eps).baseline(case.baseline);
        if let Some(weight) = &weight {
            op = op.weight(weight);
        }
        if let Some(bias) = &bias {
            op = op.bias(bias);
        }
        if has_mean {
            op = op.mean(mean);
        }
        if has_rstd {
            op = op.rstd(rstd);
        }
        if case.in_place {
            op.run_in_place(stream, x).unwrap();
        } else {
            op.run_into(stream, x, out).unwrap();
        }
    }
    let out = if case.in_place { x } else { out };
    assert_within(&expected.y, &out.read(stream), case);
    if has_mean {
        assert_within(&expected.mean, &mean.read(stream), ("mean", case));
    }
    if has_rstd {
        assert_within(&expected.rstd, &rstd.read(stream), ("rstd", case));
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MatmulCase {
    pub mnk: [usize; 3],
    pub bias: BiasShape,
    pub transpose_y: bool,
    /// After each row of `x`, `y`, a full bias and `out`.
    pub gaps: [usize; 4],
    pub baseline: bool,
}

impl MatmulCase {
    pub const BIASES: [BiasShape; 3] = [BiasShape::None, BiasShape::Row, BiasShape::Full];

    pub fn new(mnk: [usize; 3], bias: BiasShape, transpose_y: bool) -> Self {
        Self {
            mnk,
            bias,
            transpose_y,
            gaps: [0; 4],
            baseline: false,
        }
    }

    /// With each kind of bias, in both layouts.
    pub fn each_form(mnk: [usize; 3]) -> impl Iterator<Item = Self> {
        let layouts =
            move |bias| [false, true].map(|transpose_y| Self::new(mnk, bias, transpose_y));
        Self::BIASES.into_iter().flat_map(layouts)
    }

    pub fn y_shape(&self) -> [usize; 2] {
        let [_, n, k] = self.mnk;
        if self.transpose_y { [n, k] } else { [k, n] }
    }
}

pub fn check_matmul<T: Float>(stream: &Stream, case: MatmulCase) {
    let [m, n, k] = case.mnk;
    let bias_rows = if case.bias == BiasShape::Full { m } else { 1 };
    let (x, y) = (random::<T>(4, m * k, 0.0), random::<T>(5, k * n, 0.0));
    let bias = random::<T>(6, bias_rows * n, 1.0);
    let used_bias = (case.bias != BiasShape::None).then_some(&bias[..]);
    let expected = reference::matmul(&x, &y, used_bias, case.mnk, case.transpose_y);

    let x = Guarded::input(stream, &x, [m, k], case.gaps[0]);
    let y = Guarded::input(stream, &y, case.y_shape(), case.gaps[1]);
    let bias = Guarded::input(stream, &bias, [bias_rows, n], case.gaps[2]);
    let mut out = Guarded::<T>::output(stream, [m, n], case.gaps[3]);
    {
        borrow!(x = &x);
        borrow!(y = &y);
        borrow!(bias = &bias);
        borrow!(out = &mut out);
        let op = Matmul::new()
            .transpose_y(case.transpose_y)
            .baseline(case.baseline);
        match case.bias {
            BiasShape::Row => op
                .bias(&bias.reshaped(&[n]).unwrap())
                .run_into(stream, x, y, out),
            BiasShape::Full => op.bias(bias).run_into(stream, x, y, out),
            _ => op.run_into(stream, x, y, out),
        }
        .unwrap();
    }
    assert_within(&expected, &out.read(stream), case);
}

#[derive(Clone, Debug)]
pub struct ReorderCase {
    pub source_rows: usize,
    pub columns: usize,
    pub indices: Vec<i64>,
    /// After each row of `x`, and of `out`.
    pub gaps: [usize; 2],
}

impl ReorderCase {
    /// With random valid indices, which repeat.
    pub fn new(source_rows: usize, rows: usize, columns: usize) -> Self {
        let indices = words(7)
            .take(rows)
            .map(|word| (word % source_rows as u64) as i64);
        Self {
            source_rows,
            columns,
            indices: indices.collect(),
            gaps: [0; 2],
        }
    }

    /// Runs `op` on random bits, which include NaNs with payloads and subnormals, after a -0.
    fn check<T: Float, I: IndexElement>(&self, stream: &Stream, op: Reorder<I>) {
        let (columns, len) = (self.columns, self.source_rows * self.columns);
        let bits: Vec<u64> = words(8).take(len.div_ceil(2)).collect();
        let mut values = bytemuck::cast_slice::<u64, T>(&bits)[..len].to_vec();
        values
            .iter_mut()
            .step_by(5)
            .for_each(|value| *value = T::from_f32(-0.0));

        let x = Guarded::input(stream, &values, [self.source_rows, columns], self.gaps[0]);
        let mut out = Guarded::<T>::output(stream, [self.indices.len(), columns], self.gaps[1]);
        {
            borrow!(x = &x);
            borrow!(out = &mut out);
            op.run_into(stream, x, out).unwrap();
        }
        let (out, zeros) = (out.read(stream), vec![T::from_f32(0.0); columns]);
        for (row, &index) in self.indices.iter().enumerate() {
            let source = usize::try_from(index)
                .ok()
                .filter(|&index| index < self.source_rows);
            let expected =
                source.map_or(&zeros[..], |source| &values[source * columns..][..columns]);
            let found = &out[row * columns..][..columns];
            assert!(
                same_bits(found, expected),
                "{} row {row} of {self:?}",
                T::DTYPE
            );
        }
    }
}

pub fn check_reorder<T: Float>(stream: &Stream, case: &ReorderCase, baseline: bool) {
    let indices = Indices::new(stream, &case.indices, case.source_rows).unwrap();
    case.check::<T, _>(stream, Reorder::new(&indices).baseline(baseline));
}

/// With the indices on the device, as `i32` if they all fit and again as `i64`.
pub fn check_reorder_on_device<T: Float>(stream: &Stream, case: &ReorderCase) {
    fn check_as<T: Float, I: IndexElement + TryFrom<i64>>(stream: &Stream, case: &ReorderCase) {
        let converted: Result<Vec<I>, _> = case.indices.iter().map(|&i| i.try_into()).collect();
        let Ok(indices) = converted else { return };
        let indices = stream.upload_slice(&indices, &[indices.len()]).unwrap();
        let mut flag = Guarded::input(stream, &[0], [1, 1], 1);
        {
            borrow!(flag = &mut flag);
            case.check::<T, I>(stream, Reorder::on_device(&indices).flag(flag));
        }
        let harmless = -1..case.source_rows as i64;
        let any_bad = case.indices.iter().any(|index| !harmless.contains(index));
        assert_eq!(
            flag.read(stream),
            [i32::from(any_bad)],
            "the flag of {case:?}"
        );
    }
    check_as::<T, i32>(stream, case);
    check_as::<T, i64>(stream, case);
}
