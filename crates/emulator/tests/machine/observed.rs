//! What an observer is told.

use ascend_aot_emulator::machine::{CLEAN, Event, Observer, Program, Site, Taint, View};

use crate::builder::{Function, memref};
use crate::device::Device;
use crate::{cube, transfers};

/// Writes each event down, and taints every load with its offset.
#[derive(Default)]
pub struct Log(Vec<String>);

impl Observer for Log {
    fn begin_block(&mut self, block: u32) {
        self.0.push(format!("block {block}"));
    }

    fn event(&mut self, _: Site, event: &Event<'_>) {
        self.0.push(match event {
            Event::Transfer(transfer) => {
                let moved: u64 = transfer.moves.iter().map(|(source, _)| source.len()).sum();
                let padded: u64 = transfer.padding.iter().map(View::len).sum();
                let (kind, bursts, bytes) = (transfer.kind, transfer.bursts, transfer.burst_bytes);
                format!("{kind:?} {moved}+{padded} in {bursts}x{bytes}")
            }
            Event::Stage(stage) => format!(
                "{:?} {}x{}",
                stage.factor, stage.tile.rows, stage.tile.columns
            ),
            Event::Multiply(multiply) => format!("Multiply {} {}", multiply.k, multiply.accumulate),
            Event::ScalarStore(_, taint) => format!("store {taint}"),
            Event::TaintedControl(_) | Event::Barrier(None) | Event::End => format!("{event:?}"),
            _ => return,
        });
    }

    fn loaded_taint(&mut self, _: Site, element: &View) -> Taint {
        element.offset as Taint
    }

    fn end_block(&mut self, _: u32) {
        self.0.push("block ended".into());
    }
}

pub fn log(device: &Device, text: &str) -> Vec<String> {
    let mut log = Log::default();
    device
        .launch(&Program::load(text).unwrap(), Some(&mut log))
        .unwrap();
    log.0
}

#[test]
fn transfers_come_with_their_bursts_and_padding() {
    let device = Device::new().blocks(2).with(&[0; 8]).with(&[0; 8]);
    let block = [
        "GmToUb 8+8 in 2x16",
        "UbToGm 8+0 in 2x16",
        "End",
        "block ended",
    ];
    assert_eq!(
        log(&device, &transfers::row_copy(0, 0, 4, 0)),
        [&["block 0"][..], &block, &["block 1"], &block].concat()
    );
}

#[test]
fn a_product_comes_as_stages_and_multiplications() {
    let expected = [
        "block 0",
        "GmToL1Fractal 2849+111 in 37x308",
        "GmToL1Fractal 3157+539 in 77x164",
        "Left 48x77",
        "Right 77x48",
        "Multiply 77 false",
        "Left 48x77",
        "Right 77x48",
        "Multiply 77 true",
        "L0cToGm 1517+0 in 37x164",
        "End",
        "block ended",
    ];
    assert_eq!(
        log(&cube::PLAIN.device().0, &cube::PLAIN.program()),
        expected
    );
}

#[test]
fn taint_follows_scalars_but_not_a_discarded_alternative() {
    let mut f = Function::default();
    let x = f.pointer("i64");
    let [zero, two, yes] = [0, 2, 1].map(|value| f.int(value));
    let tainted = f.load(&x, &two, "i64");
    let sum = f.binary("arith.addi", &zero, &tainted);
    let chosen = f.value("arith.select", &[&yes, &zero, &sum], "", "i64");
    f.store(&sum, &x, &zero);
    f.store(&chosen, &x, &sum);
    let clean = format!("store {CLEAN}");
    let expected = [
        "block 0",
        "store 2",
        "TaintedControl(2)",
        &clean,
        "End",
        "block ended",
    ];
    assert_eq!(
        log(&Device::new().with(&[0_i64; 3]), &f.on_vector_core()),
        expected
    );
}

#[test]
fn taint_reaches_chosen_and_carried_values_branches_and_views() {
    let mut f = Function::default();
    let x = f.pointer("i64");
    let [zero, yes] = [0, 1].map(|value| f.int(value));
    let [first, second, third, fourth] = [1, 2, 3, 4].map(|offset| {
        let offset = f.int(offset);
        f.load(&x, &offset, "i64")
    });
    let chosen = f.value("arith.select", &[&yes, &first, &zero], "", "i64");
    f.store(&chosen, &x, &zero);
    let carried = f.repeat(1, &[&zero], |_, _| vec![second]);
    f.store(&carried[0], &x, &zero);
    let nothing = f.region(&[], "scf.yield", |_, _| vec![]);
    f.operation("scf.if", &[&third], &format!("({nothing}, {{}})"), &[]);
    f.value(
        "hivm.hir.pointer_cast",
        &[&fourth],
        "",
        &memref("i64", 0, "ub"),
    );
    let events = log(&Device::new().with(&[0_i64; 5]), &f.on_vector_core());
    assert_eq!(
        events[1..5],
        [
            "store 1",
            "store 2",
            "TaintedControl(3)",
            "TaintedControl(4)"
        ]
    );
}
