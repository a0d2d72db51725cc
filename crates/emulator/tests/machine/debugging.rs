//! Assertions on the device.

use ascend_aot_emulator::machine::FaultKind;

use crate::builder::{Function, Value, with_global};
use crate::device::Device;
use crate::observed::log;

/// Asserts that none of the four bytes of X is zero.
fn assertion() -> String {
    assertion_of("assert_1d_int8_t_gm", |f, x| f.view(x, 0, &[(4, 1)]))
}

fn assertion_of(symbol: &str, conditions: impl Fn(&mut Function, &Value) -> Value) -> String {
    let mut f = Function::default();
    let x = f.pointer("i8");
    let message = f.value(
        "llvm.mlir.addressof",
        &[],
        "global_name = @message",
        "!llvm.ptr",
    );
    let (length, conditions) = (f.int(9), conditions(&mut f, &x));
    f.call(symbol, &[&message, &length, &conditions], &[]);
    let global =
        r#""llvm.mlir.global"() <{sym_name = "message", value = "x \22is\22 ok"}> : () -> ()"#;
    with_global(&f.on_vector_core(), global)
}

#[test]
fn an_assertion_faults_with_its_message_if_any_element_is_false() {
    Device::new().with(&[1_u8; 4]).run(&assertion());
    let fault = Device::new().with(&[1_u8, 1, 0, 1]).fault(&assertion());
    assert_eq!(fault.kind, FaultKind::Assertion("x \"is\" ok".into()));
}

#[test]
fn an_assertion_of_a_scalar_waits_for_every_pipe_too() {
    let scalar = assertion_of("assert_scalar_bool_gm", |f, _| f.constant(1, "i1"));
    for program in [scalar, assertion()] {
        let mut events = log(&Device::new().with(&[1_u8; 4]), &program);
        // A call that reads a tile has another barrier after it.
        events.dedup();
        assert_eq!(events, ["block 0", "Barrier(None)", "End", "block ended"]);
    }
}
