//! Timings that others measured on cards, for the rows that have the same chip, shape and type.

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Published {
    pub us: f64,
    pub source: &'static str,
}

const PYTORCH: &str =
    "PyTorch 2.5.1, https://github.com/zzc0721/torch-performance-test-data/issues/109";

/// The chip, the row as `bench` names it, and microseconds, which the source gives as TFLOP/s.
const TIMINGS: [(&str, [&str; 3], f64, &str); 2] = [
    (
        "Ascend910B2",
        ["matmul-bias", "[4096,4096]x[4096,4096]", "f16"],
        437.0,
        PYTORCH,
    ),
    (
        "Ascend910B2",
        ["matmul-bias", "[4096,4096]x[4096,4096]", "bf16"],
        435.8,
        PYTORCH,
    ),
];

/// `row` is the op, the shape and the type.
pub fn find(soc: &str, row: [&str; 3]) -> Option<Published> {
    let &(.., us, source) = TIMINGS
        .iter()
        .find(|timing| (timing.0, timing.1) == (soc, row))?;
    Some(Published { us, source })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_timing_belongs_to_a_row_and_to_one_chip() {
        for (soc, row @ [op, shape, dtype], us, _) in TIMINGS {
            let trials = ascend_aot::testing::BUILTIN
                .op(op)
                .unwrap()
                .benchmarks()
                .unwrap();
            assert!(
                trials
                    .iter()
                    .any(|t| t.label() == shape && t.type_name() == dtype)
            );
            assert_eq!(find(soc, row).map(|timing| timing.us), Some(us));
            assert!(find("Ascend910B4", row).is_none());
        }
    }
}
