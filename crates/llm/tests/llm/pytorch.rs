//! Every op against results that PyTorch computed.

use std::collections::BTreeSet;

use ascend_aot::DType;
use ascend_aot::testing::{Case, Kind};
use ascend_aot_llm::FAMILIES;
use safetensors::SafeTensors;

use crate::support::*;

#[test]
fn every_op_agrees_with_pytorch() {
    let file = SafeTensors::deserialize(include_bytes!("fixtures/pytorch.safetensors")).unwrap();
    let names = file.names();
    let calls: BTreeSet<_> = names
        .iter()
        .map(|name| name.split('/').next().unwrap())
        .collect();
    let mut untested: BTreeSet<_> = FAMILIES
        .iter()
        .flat_map(|family| family.ops)
        .map(|op| op.name)
        .collect();
    for call in calls {
        let mut words = call.split(' ');
        let op = op(words.next().unwrap());
        untested.remove(op.name);
        let options: Vec<_> = words.map(|word| word.split_once('=').unwrap()).collect();
        let tensor = |role, name| {
            let view = file.tensor(&format!("{call}/{role}/{name}")).ok()?;
            let values = view
                .data()
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f32::from_le_bytes(bytes).into());
            Some((view.shape().to_vec(), values.collect::<Vec<f64>>()))
        };

        let (mut case, mut results) = (Case::new(), Vec::new());
        for parameter in op.parameters {
            let name = parameter.name;
            if let Some((_, value)) = options.iter().find(|(option, _)| *option == name) {
                case = case.option(name, value);
            }
            if let Some((shape, values)) = tensor("in", name) {
                case = case.values(name, &shape, values);
            }
            if let Some((_, values)) = tensor("out", name) {
                results.push((name, values));
                if matches!(parameter.kind, Kind::Output(_)) {
                    case = case.output(name);
                }
            }
        }
        for (dtype, tolerance) in [
            (DType::F16, 2e-3),
            (DType::Bf16, 1.6e-2),
            (DType::F32, 1e-5),
        ] {
            for (name, expected) in &results {
                println!("`{name}` of {call} in {dtype}");
                let is_whole = expected.iter().all(|value| value.fract() == 0.0);
                let [found] = run(op.name, &case, dtype, [name]);
                assert_near(&found, expected, if is_whole { 0.0 } else { tolerance });
            }
        }
    }
    assert_eq!(untested, BTreeSet::new());
}
