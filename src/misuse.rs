//! Misuses that must not compile, as doctests.
//!
//! Stable rustdoc does not check why a test fails to compile. So each has a twin that differs only
//! in the line at fault, and must compile.

macro_rules! misuse {
    ($name:ident, $code:literal, wrong: $wrong:literal, right: $right:literal) => {
        #[doc = concat!("```compile_fail,", $code, "\n", misuse!(@program $wrong), "```")]
        #[doc = concat!("```no_run\n", misuse!(@program $right), "```")]
        mod $name {}
    };
    (@program $line:literal) => {
        concat!(
            "use ascend_aot::{ops::*, *};
            let device = Device::auto()?;
            let (mut stream, other) = (device.stream()?, device.stream()?);
            let (mut x, mut y) = (stream.zeros::<f32>(&[2, 2])?, stream.zeros::<f32>(&[2, 2])?);
            let mut pinned = device.pinned::<f32>(4)?;\n",
            $line,
            "\nOk::<(), Error>(())\n"
        )
    };
}

misuse!(an_output_that_is_also_an_input, "E0502",
    wrong: "Matmul::new().run_into(&stream, &x, &x, &mut x)?;",
    right: "Matmul::new().run_into(&stream, &x, &x, &mut y)?;");

misuse!(operands_of_different_types, "E0308",
    wrong: "Matmul::new().run(&stream, &x, &stream.zeros::<f16>(&[2, 2])?)?;",
    right: "Matmul::new().run(&stream, &x, &stream.zeros::<f32>(&[2, 2])?)?;");

misuse!(a_view_that_outlives_a_hand_over, "E0505",
    wrong: "let view = x.view(); let sent = stream.send(x)?; stream.download(&view)?;",
    right: "let view = y.view(); let sent = stream.send(x)?; stream.download(&view)?;");

misuse!(a_tensor_used_before_it_is_received, "E0308",
    wrong: "other.download::<f32>(&stream.send(x)?)?;",
    right: "other.download::<f32>(&other.receive(stream.send(x)?)?)?;");

misuse!(a_write_to_a_shared_tensor, "E0596",
    wrong: "let mut x = stream.share(x)?; stream.copy(&y, &mut x)?;",
    right: "let mut x = stream.share(x)?; stream.copy(&x, &mut y)?;");

misuse!(a_host_buffer_overwritten_during_its_upload, "E0382",
    wrong: "let upload = stream.upload_async(pinned, &mut x)?; pinned.fill(0.0);",
    right: "let upload = stream.upload_async(pinned, &mut x)?; upload.wait()?.fill(0.0);");

misuse!(a_wait_inside_a_capture, "E0502",
    wrong: "stream.capture(|capture| stream.synchronize())?;",
    right: "stream.capture(|capture| capture.clear(&mut x))?;");

misuse!(an_allocation_inside_a_capture, "E0308",
    wrong: "stream.capture(|capture| LayerNorm::new().run(capture, &x).map(drop))?;",
    right: "stream.capture(|capture| LayerNorm::new().run_into(capture, &x, &mut y))?;");

misuse!(a_capture_on_another_thread, "E0277",
    wrong: "stream.capture(|c| std::thread::scope(|s| s.spawn(|| c.clear(&mut x)).join().unwrap()))?;",
    right: "stream.capture(|c| std::thread::scope(|s| c.clear(&mut x)))?;");

misuse!(a_view_swapped_for_an_owner, "E0277",
    wrong: "std::mem::swap::<TensorRef<f32>>(&mut x.view_mut(), &mut y);",
    right: "std::mem::swap::<Tensor<f32>>(&mut x, &mut y);");

misuse!(a_reinterpretation_to_another_size, "E0080",
    wrong: "x.reinterpret::<i64>();",
    right: "x.reinterpret::<i32>();");

misuse!(a_launch_without_unsafe, "E0133",
    wrong: "let kernel = Bundle::builtin()?.kernel(\"k\", \"\")?; kernel.launch(&stream, 1, &[])?;",
    right: "let kernel = Bundle::builtin()?.kernel(\"k\", \"\")?; unsafe { kernel.launch(&stream, 1, &[]) }?;");

misuse!(a_tensor_given_to_a_queue_as_scratch, "E0061",
    wrong: "fn f(q: &impl Queue, t: &TensorRef<u8>) { q.take_back(t); }",
    right: "fn f(q: &impl Queue, t: &TensorRef<u8>) { q.cores(); }");
