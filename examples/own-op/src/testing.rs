//! The op's description, which is all that its tests need.

use ascend_aot::testing::Kind::{Input, Number, Output};
use ascend_aot::testing::{
    Case, Describe, Expected, Family, Op, Operands, Parameter, Request, Rng, Type, Values, rounding,
};
use ascend_aot::{Cores, Device, Float, Queue, Result};

struct SoftCap;

impl Describe for SoftCap {
    const NAME: &str = "soft-cap";
    const ABOUT: &str = "out = cap * tanh(x / cap)";
    const EXAMPLES: &[&str] = &["--x logits.npy --out capped.npy"];
    const PARAMETERS: &[Parameter] = &[
        Parameter::new("x", Input(Type::Float), "The input"),
        Parameter::new("cap", Number(0.0), "The limit").default("30"),
        Parameter::new("out", Output(Type::Float), "The result"),
    ];

    fn output_shape(request: &Request, _: &str) -> Result<Vec<usize>> {
        Ok(request.shape("x")?.to_vec())
    }

    fn launch<T: Float>(queue: &impl Queue, operands: &Operands) -> Result<()> {
        let (x, mut out) = (operands.input::<T>("x")?, operands.output("out")?);
        crate::soft_cap(queue, x, operands.number("cap")?, &mut out)
    }

    fn reference(values: &Values) -> Result<Vec<(&'static str, Expected)>> {
        let cap = f64::from(values.number("cap")?);
        let exact = values.input("x")?.iter().map(|x| cap * (x / cap).tanh());
        let out = exact.map(|y| (y, rounding(values.float(), y) + cap * 1e-6));
        Ok(vec![("out", out.collect())])
    }

    fn samples(_: &mut Rng, _: Cores) -> Vec<Case> {
        [0, 1, 2048, 2049, 100_000].map(case).into()
    }

    fn benchmarks(_: &mut Rng) -> Vec<Case> {
        vec![case(256_000)]
    }
}

fn case(count: usize) -> Case {
    Case::new().uniform("x", &[count], -100.0..100.0)
}

const FAMILY: Family = Family {
    name: "own",
    bundle: crate::kernels::bundle,
    ops: &[Op::of::<SoftCap>()],
};

#[test]
fn it_is_right_on_every_kind_of_queue_and_in_every_variant() -> Result<()> {
    let device = Device::options().check(true).open()?;
    FAMILY.op("soft-cap")?.assert_right(&device);
    assert!(Family::unreached(&[FAMILY], &device)?.is_empty());
    Ok(())
}
