//! What loads, and what is refused.

use ascend_aot_emulator::machine::{
    Core, FaultKind, LoadError, MAX_NESTING, MAX_PROGRAM_BYTES, MAX_PROGRAM_ITEMS, Program,
};

use crate::builder::{Function, with_global};
use crate::device::Device;
use crate::{synchronisation, transfers};

fn refusal(text: &str) -> LoadError {
    Program::load(text).err().expect("the program is refused")
}

#[test]
fn parameters_are_laid_out_from_the_signature() {
    let mut f = Function::default();
    f.parameter("i32");
    f.pointer("f16");
    f.parameter("f32");
    f.parameter("i8");
    f.parameter("i16");
    f.parameter("i32");
    f.parameter("i32");
    f.parameter("i64");
    let text = f.on_vector_core();
    let program = Program::load(&text).unwrap();
    let offsets: Vec<_> = program.kernels()[0]
        .parameters()
        .iter()
        .map(|parameter| parameter.offset)
        .collect();
    assert_eq!(offsets, [0, 8, 16, 20, 24, 28, 32, 40]);
    let fault = Device::new().with_fresh(1).fault(&text);
    assert_eq!(
        fault.kind,
        FaultKind::ShortArguments {
            given: 8,
            needed: 48
        }
    );
}

#[test]
fn the_halves_of_a_mixed_kernel_are_one_kernel() {
    let program = Program::load(&synchronisation::ping_pong(3)).unwrap();
    let kernels: Vec<_> = program
        .kernels()
        .iter()
        .map(|kernel| (kernel.name(), kernel.cores()))
        .collect();
    assert_eq!(kernels, [("kernel", &Core::ALL[..])]);
}

#[test]
fn the_task_type_can_leave_a_mixed_kernel_one_vector_core() {
    let task_type = r#""func.func"() <{sym_name = "kernel_infer_task_type_function"}> ({
        %0 = "arith.constant"() <{value = 31 : i8}> : () -> i8
        "func.return"(%0) : (i8) -> ()
    }) : () -> ()"#;
    let program = Program::load(&with_global(&synchronisation::ping_pong(3), task_type)).unwrap();
    assert_eq!(program.kernels()[0].cores(), [Core::Cube, Core::Vector0]);
}

#[test]
fn a_launch_finds_its_buffers_poisoned_up_to_the_highest() {
    let mut f = Function::default();
    let (x, zero, seven) = (f.pointer("i64"), f.int(0), f.int(7));
    let highest = f.buffer("ub", "i64", 4096, &[(1, 1)]);
    f.buffer("ub", "i64", 0, &[(1, 1)]);
    let found = f.load(&highest, &zero, "i64");
    f.store(&found, &x, &zero);
    f.store(&seven, &highest, &zero);
    let text = f.on_vector_core();
    let device = Device::new().with(&[0_i64]).run(&text).run(&text);
    assert_eq!(device.read::<i64>(0), [-1]);
}

#[test]
fn a_rounding_mode_that_the_emulator_lacks_is_refused() {
    let program = |mode: u8| {
        let mut f = Function::default();
        let (value, mode) = (
            f.constant("1.0", "f32"),
            format!("roundingmode = {mode} : i32"),
        );
        f.value("arith.truncf", &[&value], &mode, "f16");
        f.on_vector_core()
    };
    let (to_nearest_even, toward_zero) = (0, 3);
    Device::new().run(&program(to_nearest_even));
    assert!(matches!(
        refusal(&program(toward_zero)),
        LoadError::Unsupported { .. }
    ));
}

#[test]
fn unknown_operations_and_calls_are_refused_by_name() {
    let mut f = Function::default();
    f.line = 3;
    f.statement("llvm.inline_asm", &[], "");
    assert_eq!(
        refusal(&f.on_vector_core()).to_string(),
        "kernel.py:3: the emulator does not implement the operation `llvm.inline_asm` (program line 4)"
    );
    let text = transfers::row_copy(0, 0, 4, 0).replace("store_ubuf", "scatter_ubuf");
    assert!(
        refusal(&text)
            .to_string()
            .contains("library call `scatter_ubuf_to_gm_2d_int32_t`")
    );
}

#[test]
fn a_call_must_match_what_the_library_takes() {
    let mut f = Function::default();
    let x = f.pointer("f32");
    f.call("load_gm_to_ubuf_1d_float", &[&x, &x], &[0, 0, 0]);
    assert!(matches!(
        refusal(&f.on_vector_core()),
        LoadError::Unsupported { .. }
    ));
}

#[test]
fn a_call_must_match_its_declaration() {
    let mut f = Function::default();
    let (lock, scalar) = (f.pointer("i64"), f.int(0));
    f.call("sync_block_lock", &[&scalar], &[]);
    f.call("sync_block_lock", &[&lock], &[]);
    let message = refusal(&f.on_vector_core()).to_string();
    assert!(
        message.ends_with("operands of the declared types"),
        "{message}"
    );
}

#[test]
fn a_value_is_not_visible_outside_its_region() {
    let (mut f, mut escaped) = (Function::default(), None);
    f.repeat(1, &[], |f, _| {
        escaped = Some(f.block_index());
        vec![]
    });
    f.binary(
        "arith.addi",
        escaped.as_ref().unwrap(),
        escaped.as_ref().unwrap(),
    );
    assert!(matches!(
        refusal(&f.on_vector_core()),
        LoadError::Malformed { .. }
    ));
}

#[test]
fn faults_name_the_users_line_inside_tritons_helpers() {
    let helper = r#"loc(callsite("triton/language/standard.py":267:36 at "caf\C3\A9.py":8:2))"#;
    let text = transfers::row_copy(100, 0, 4, 0).replace(r#"loc("kernel.py":5:0)"#, helper);
    let fault = Device::new().with(&[0]).with(&[0]).fault(&text);
    assert_eq!(fault.location.unwrap().to_string(), "café.py:8");
}

#[test]
fn text_that_is_not_a_program_is_refused_with_its_line() {
    assert_eq!(
        refusal("\nmodule {\n}"),
        LoadError::Syntax {
            line: 2,
            found: "module {".into()
        }
    );
    assert_eq!(
        refusal("\"builtin.module\"() ({}) : () -> ()"),
        LoadError::NoKernel
    );
    let followed = Function::default().on_vector_core() + "more";
    assert!(matches!(refusal(&followed), LoadError::Syntax { found, .. } if found == "more"));
}

#[test]
fn limits_hold() {
    let limit = |text: String| match refusal(&text) {
        LoadError::TooLarge { limit, .. } => limit,
        other => panic!("{other}"),
    };
    assert_eq!(limit(" ".repeat(MAX_PROGRAM_BYTES + 1)), MAX_PROGRAM_BYTES);
    assert_eq!(limit("\"a\"() ({".repeat(1_000_000)), MAX_NESTING);
    assert_eq!(
        limit(format!(
            "\"a\"({}%0) : () -> ()",
            "%0,".repeat(MAX_PROGRAM_ITEMS)
        )),
        MAX_PROGRAM_ITEMS
    );
    let brackets = format!("\"a\"() {{b = {}", "[".repeat(1_000_000));
    assert!(matches!(refusal(&brackets), LoadError::Syntax { .. }));
}

#[test]
fn the_deepest_nesting_allowed_runs() {
    fn nest(f: &mut Function, levels: usize) {
        if levels > 0 {
            f.repeat(1, &[], |f, _| {
                nest(f, levels - 1);
                vec![]
            });
        }
    }
    let program = |loops| {
        let mut f = Function::default();
        nest(&mut f, loops);
        f.on_vector_core()
    };
    Device::new().run(&program(MAX_NESTING - 2));
    assert!(matches!(
        refusal(&program(MAX_NESTING - 1)),
        LoadError::TooLarge { .. }
    ));
}
