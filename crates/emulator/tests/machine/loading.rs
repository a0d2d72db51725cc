//! What loads, and what is refused.

use ascend_aot_emulator::machine::{
    Core, FaultKind, LoadError, MAX_NESTING, MAX_PROGRAM_BYTES, MAX_PROGRAM_ITEMS, Program, Space,
};

use crate::builder::Function;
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
    f.parameter("i32");
    f.parameter("i32");
    f.parameter("i64");
    let text = f.on_vector_core();
    let kernel = Program::load(&text).unwrap().kernel("kernel").unwrap();
    let offsets: Vec<_> = kernel
        .parameters()
        .iter()
        .map(|parameter| parameter.offset)
        .collect();
    assert_eq!(offsets, [0, 8, 16, 20, 24, 32]);
    let fault = Device::new().with_fresh(1).fault(&text);
    assert_eq!(
        fault.kind,
        FaultKind::ShortArguments {
            given: 8,
            needed: 40
        }
    );
}

#[test]
fn the_halves_of_a_mixed_kernel_are_one_kernel() {
    let program = Program::load(&synchronisation::ping_pong(3)).unwrap();
    assert_eq!(program.kernels().len(), 1);
    assert_eq!(program.kernel("kernel").unwrap().cores(), Core::ALL);
}

#[test]
fn the_footprint_is_the_end_of_the_highest_buffer() {
    let program = Program::load(&transfers::row_copy(0, 0, 4, 4096)).unwrap();
    assert_eq!(
        [Space::Ub, Space::L1].map(|space| program.kernels()[0].footprint(space)),
        [4100, 0]
    );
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
        limit(format!("\"a\"({}", "%0,".repeat(MAX_PROGRAM_ITEMS + 1))),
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
