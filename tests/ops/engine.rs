//! The ops on an engine's raw stream and pointers, where operands can overlap.

use std::ffi::c_void;

use ascend_aot::engine::{Call, Context, Prepared, Workspace};
use ascend_aot::ops::{
    BiasShape, LayerNorm, LayerNormShape, Matmul, MatmulShape, Reorder, ReorderShape, Shape,
};
use ascend_aot::{Element, Error, Stream, Tensor, TensorViewMut};

use crate::support::{assert_invalid, assert_rounds_to, emulator};

/// Plays the engine with a safe stream and one buffer, whose raw handles it lends out.
struct Engine {
    stream: Stream,
    context: Context,
    memory: Tensor<f32>,
}

impl Engine {
    /// The memory starts with `values`, and has zeros after them.
    fn new(values: &[f32]) -> Self {
        let device = emulator().check(true).open().unwrap();
        let stream = device.stream().unwrap();
        let mut padded = values.to_vec();
        padded.resize(64, 0.0);
        let memory = stream.upload_slice(&padded, &[64]).unwrap();
        // SAFETY: the stream and the memory come from this emulator.
        let context =
            unsafe { Context::with_table(device.emulator_control().unwrap().acl()) }.unwrap();
        Self {
            stream,
            context,
            memory,
        }
    }

    /// A view from word `offset` of the memory.
    fn strided<T: Element>(
        &self,
        offset: usize,
        shape: &[usize],
        stride: usize,
    ) -> TensorViewMut<'_, T> {
        let pointer = self.memory.as_ptr().wrapping_byte_add(4 * offset);
        // SAFETY: the tests stay within the memory, and read it back before they drop it.
        unsafe { TensorViewMut::from_raw(pointer, shape, stride) }.unwrap()
    }

    fn at<T: Element>(&self, offset: usize, shape: &[usize]) -> TensorViewMut<'_, T> {
        self.strided(offset, shape, *shape.last().unwrap())
    }

    fn call<'a>(&self, prepared: &'a Prepared, workspace: Workspace) -> Call<'a> {
        // SAFETY: everything is of this context, and the tests wait before they drop any of it.
        unsafe { prepared.on(self.stream.as_raw(), workspace) }
    }

    fn read(&self) -> Vec<f32> {
        self.stream.download_vec(&self.memory).unwrap()
    }

    /// The ACL calls that `work` makes.
    fn calls_of(&self, work: impl FnOnce()) -> Vec<&'static str> {
        let emulator = self.stream.device().emulator_control().unwrap();
        emulator.record_calls();
        work();
        emulator.take_calls()
    }
}

#[test]
fn each_op_is_one_enqueue() {
    let engine = Engine::new(&[1., 3., 8., 2., f32::from_bits(1), f32::from_bits(2)]);
    let context = &engine.context;
    let [layer_norm, matmul, reorder] = [
        LayerNorm::<f32>::prepare,
        Matmul::<f32>::prepare,
        Reorder::prepare,
    ]
    .map(|prepare| prepare(context).unwrap());

    let calls = engine.calls_of(|| {
        let x = engine.at::<f32>(0, &[2, 2]);
        let call = engine.call(&matmul, Workspace::NONE);
        Matmul::new()
            .run_into(&call, &x, &x, &mut engine.at(8, &[2, 2]))
            .unwrap();

        let (call, indices) = (
            engine.call(&reorder, Workspace::NONE),
            engine.at::<u32>(4, &[2]),
        );
        let mut flag = engine.at(16, &[1]);
        Reorder::on_device(&indices)
            .flag(&mut flag)
            .run_into(&call, &x, &mut engine.at(12, &[2, 2]))
            .unwrap();

        let call = engine.call(&layer_norm, Workspace::NONE);
        LayerNorm::new()
            .eps(0.)
            .run_into(&call, &x, &mut engine.at(0, &[2, 2]))
            .unwrap();
    });
    assert_eq!(calls, ["aclrtLaunchKernelWithHostArgs"; 3]);

    let memory = engine.read();
    assert_rounds_to(&memory[..4], &[-1., 1., 1., -1.]);
    assert_eq!(memory[8..16], [25., 9., 24., 28., 8., 2., 0., 0.]);
    assert_eq!(memory[16].to_bits(), 1);
}

#[test]
fn a_handle_holds_the_kernel_of_every_shape() {
    let engine = Engine::new(&[]);
    let (stream, context) = (&engine.stream, &engine.context);
    let (layer_norm, reorder) = (
        LayerNorm::<f32>::prepare(context).unwrap(),
        Reorder::prepare(context).unwrap(),
    );
    let index = engine.at::<i64>(0, &[1]);
    for columns in [100, 400, 1000, 2000, 4000, 8000, 9000] {
        let mut x = stream
            .upload_slice(&[0., 2.].repeat(columns / 2), &[1, columns])
            .unwrap();
        let mut out = stream.empty::<f32>(&[1, columns]).unwrap();
        LayerNorm::new()
            .run_in_place(&engine.call(&layer_norm, Workspace::NONE), &mut x)
            .unwrap();
        Reorder::on_device(&index)
            .run_into(&engine.call(&reorder, Workspace::NONE), &x, &mut out)
            .unwrap();
        assert_rounds_to(
            &stream.download_vec(&out).unwrap(),
            &[-0.999_995, 0.999_995].repeat(columns / 2),
        );
    }
    let other_op = LayerNorm::<f32>::new().run_in_place(
        &engine.call(&reorder, Workspace::NONE),
        &mut engine.at(0, &[4]),
    );
    assert!(
        matches!(other_op, Err(Error::NotPrepared { .. })),
        "{other_op:?}"
    );
}

#[test]
fn only_a_full_bias_needs_a_workspace_and_the_query_gives_its_size() {
    let engine = Engine::new(&[1., 2., 3., 4.]);
    let (context, shape) = (&engine.context, MatmulShape::<f32>::new(2, 2, 2));
    let without: [&dyn Shape; 4] = [
        &LayerNormShape::<f32>::new(4096, 4096),
        &ReorderShape::<f32, u32>::new(9, 4096, 4096),
        &shape,
        &shape.bias(BiasShape::Row),
    ];
    let calls = engine.calls_of(|| {
        for shape in without {
            shape.check(context).unwrap();
            assert_eq!(shape.workspace_size(context).unwrap(), 0);
        }
        assert_invalid(shape.out_stride(1 << 32).check(context), "out");
    });
    assert!(calls.is_empty(), "{calls:?}");

    let bytes = shape.bias(BiasShape::Full).workspace_size(context).unwrap();
    let (prepared, scratch) = (
        Matmul::<f32>::prepare(context).unwrap(),
        engine.stream.empty::<u8>(&[bytes]).unwrap(),
    );
    let x = engine.at::<f32>(0, &[2, 2]);
    let run = |bytes| {
        let call = engine.call(&prepared, Workspace::new(scratch.as_ptr(), bytes));
        Matmul::new()
            .bias(&x)
            .run_into(&call, &x, &x, &mut engine.at(4, &[2, 2]))
    };
    assert!(matches!(
        run(bytes - 1),
        Err(Error::WorkspaceTooSmall { .. })
    ));
    run(bytes).unwrap();
    assert_eq!(engine.read()[4..8], [8., 12., 18., 26.]);
}

#[test]
fn an_output_may_not_overlap_another_operand() {
    let engine = Engine::new(&[]);
    let prepared = engine.context.prepare([]).unwrap();
    let call = engine.call(&prepared, Workspace::NONE);
    let square = |offset| engine.at::<f32>(offset, &[2, 2]);
    let pair = |offset| engine.at::<f32>(offset, &[2]);

    // `x` is at 0, `weight` at 8 and `bias` at 12.
    let layer_norm = |[out, mean, rstd]: [usize; 3]| {
        let (weight, bias, mut mean, mut rstd) = (pair(8), pair(12), pair(mean), pair(rstd));
        let op = LayerNorm::new()
            .weight(&weight)
            .bias(&bias)
            .mean(&mut mean)
            .rstd(&mut rstd);
        op.run_into(&call, &square(0), &mut square(out))
    };
    for offset in [1, 2, 3, 5, 13] {
        assert_invalid(layer_norm([offset, 30, 40]), "out");
    }
    for offset in [3, 9, 13, 23] {
        assert_invalid(layer_norm([20, offset, 40]), "mean");
        assert_invalid(layer_norm([20, 30, offset]), "rstd");
    }
    assert_invalid(layer_norm([20, 30, 31]), "rstd");
    let mut other_stride = engine.strided(0, &[2, 2], 4);
    assert_invalid(
        LayerNorm::new().run_into(&call, &square(0), &mut other_stride),
        "out",
    );

    for offset in [0, 3, 10, 21] {
        let result = Matmul::new().bias(&square(20)).run_into(
            &call,
            &square(0),
            &square(10),
            &mut square(offset),
        );
        assert_invalid(result, "out");
    }

    // `x` is at 0 and `indices` at 8.
    let reorder = |out, flag| {
        let (indices, mut flag) = (engine.at::<i32>(8, &[2]), engine.at(flag, &[1]));
        Reorder::on_device(&indices)
            .flag(&mut flag)
            .run_into(&call, &square(0), &mut square(out))
    };
    for offset in [0, 3, 9] {
        assert_invalid(reorder(offset, 30), "out");
        assert_invalid(reorder(20, offset), "flag");
    }
    assert_invalid(reorder(20, 23), "flag");
}

#[test]
fn column_slices_of_one_buffer_do_not_overlap() {
    let engine = Engine::new(&[1., 3., 0., 0., 8., 2., 0., 0.]);
    let prepared = LayerNorm::<f32>::prepare(&engine.context).unwrap();
    let (x, mut out) = (
        engine.strided::<f32>(0, &[2, 2], 4),
        engine.strided(2, &[2, 2], 4),
    );
    LayerNorm::new()
        .eps(0.)
        .run_into(&engine.call(&prepared, Workspace::NONE), &x, &mut out)
        .unwrap();
    assert_rounds_to(&engine.read()[..8], &[1., 3., -1., 1., 8., 2., 1., -1.]);
}

#[test]
fn empty_tensors_may_have_null_pointers() {
    fn null<T: Element>(shape: &[usize]) -> TensorViewMut<'static, T> {
        // SAFETY: there are no elements.
        unsafe { TensorViewMut::from_raw(std::ptr::null_mut::<c_void>(), shape, 0) }.unwrap()
    }
    let engine = Engine::new(&[1., 2.]);
    let prepared = Matmul::<f32>::prepare(&engine.context).unwrap();
    let (call, x) = (
        engine.call(&prepared, Workspace::NONE),
        engine.at::<f32>(0, &[4, 4]),
    );

    let calls = engine.calls_of(|| {
        LayerNorm::<f32>::new()
            .run_into(&call, &null(&[0, 128]), &mut null(&[0, 128]))
            .unwrap();
        Reorder::on_device(&null::<i32>(&[0]))
            .run_into(&call, &x, &mut null(&[0, 4]))
            .unwrap();
        Matmul::new()
            .run_into(&call, &null(&[0, 4]), &x, &mut null(&[0, 4]))
            .unwrap();
    });
    assert!(calls.is_empty(), "{calls:?}");

    let (bias, mut out) = (engine.at::<f32>(0, &[2]), engine.at(4, &[2, 2]));
    Matmul::new()
        .bias(&bias)
        .run_into(&call, &null(&[2, 0]), &null(&[0, 2]), &mut out)
        .unwrap();
    assert_eq!(engine.read()[4..8], [1., 2., 1., 2.]);
}
