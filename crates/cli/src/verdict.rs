//! A comparison with the reference, as cells of a table.

use ascend_aot::testing::Comparison;

pub const HEADINGS: [&str; 3] = [">max error", ">of tolerance", "result"];

pub fn cells(comparison: &Comparison) -> [String; 3] {
    [
        if comparison.max_error == 0.0 {
            "0".into()
        } else {
            format!("{:.1e}", comparison.max_error)
        },
        format!("{:.0}%", 100.0 * comparison.tolerance_used),
        if comparison.passed() { "ok" } else { "FAILED" }.into(),
    ]
}
