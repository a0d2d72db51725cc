//! Assertions on the device.

use ascend_aot_emulator::machine::FaultKind;

use crate::builder::{Function, with_global};
use crate::device::Device;

/// Asserts that none of the four bytes of X is zero.
fn assertion() -> String {
    let mut f = Function::default();
    let x = f.pointer("i8");
    let message = f.value(
        "llvm.mlir.addressof",
        &[],
        "global_name = @message",
        "!llvm.ptr",
    );
    let (length, conditions) = (f.int(9), f.view(&x, 0, &[(4, 1)]));
    f.call(
        "assert_1d_int8_t_gm",
        &[&message, &length, &conditions],
        &[],
    );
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
