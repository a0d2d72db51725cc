//! Each known miscompile is mended or warned of. `pitfalls.py` says which.

use std::collections::BTreeSet;

use half::f16;

use crate::support::*;
use crate::with_path;

const SOURCE: &str = include_str!("pitfalls.py");

/// Each parameter's name, type and value.
const PARAMETERS: [(&str, &str, &str); 7] = [
    ("H", "*fp16", "h.npy"),
    ("F", "*fp32", "f.npy"),
    ("U", "*u32", "u.npy"),
    ("Y", "*fp32", "zeros:4096"),
    ("Z", "*i32", "zeros:4096"),
    ("n", "i32", "5"),
    ("zero", "i32", "0"),
];

struct Case {
    function: &'static str,
    text: &'static str,
}

impl Case {
    fn all() -> Vec<Self> {
        let functions = SOURCE
            .split("\ndef ")
            .filter(|text| text.contains("-> None"));
        let case = |text: &'static str| Self {
            function: text.split_once('(').unwrap().0,
            text,
        };
        functions.map(case).collect()
    }

    fn parameters(&self, spell: fn((&str, &str, &str)) -> String) -> Vec<String> {
        let head = self.text.split_once("-> None").unwrap().0;
        let is_taken = |(name, ..): &(&str, _, _)| head.contains(&format!("{name}: "));
        PARAMETERS.into_iter().filter(is_taken).map(spell).collect()
    }

    fn table(&self) -> String {
        let signature = self.parameters(|(name, kind, _)| format!("{name} = '{kind}'"));
        let (function, signature) = (self.function, signature.join(", "));
        format!(
            "[[kernel]]\nsource = 'k.py'\nfunction = '{function}'\nsignature = {{ {signature} }}\n"
        )
    }

    fn launch(&self) -> String {
        let values = self.parameters(|(name, _, value)| format!("{name}={value}"));
        format!(
            "launch k.bundle {} --grid 1 --device emulator {}",
            self.function,
            values.join(" ")
        )
    }
}

fn with_inputs() -> Folder {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(15));
    let reals: Vec<_> = (0..4096).map(|_| random.f32() * 4.0 - 2.0).collect();
    let halves: Vec<_> = reals.iter().copied().map(f16::from_f32).collect();
    let words: Vec<_> = (0..4096).map(|_| random.u32(..)).collect();
    folder.write("f.npy", npy("<f4", "(4096,)", &reals));
    folder.write("h.npy", npy("<f2", "(4096,)", &halves));
    folder.write("u.npy", npy("<u4", "(4096,)", &words));
    folder
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn each_is_mended_or_warned_of_at_its_line() {
    let (folder, cases) = (with_inputs(), Case::all());
    folder.write("k.py", SOURCE);
    folder.write("k.toml", cases.iter().map(Case::table).collect::<String>());
    let said = with_path(&folder, "compile k.toml --out k.bundle --soc none")
        .succeeds()
        .stderr;
    let mut warnings: BTreeSet<_> = said
        .lines()
        .filter(|line| line.starts_with("warning") && !line.contains("scalar loop"))
        .collect();
    for (number, line) in (1..).zip(SOURCE.lines()) {
        if let Some((_, words)) = line
            .split_once("# warns: ")
            .or(line.split_once("# differs: "))
        {
            let place = format!("k.py:{number}: ");
            let found = warnings
                .iter()
                .find(|each| each.contains(&place) && each.contains(words));
            let found = *found.unwrap_or_else(|| panic!("{place}{words} is not in:\n{said}"));
            warnings.remove(found);
        }
    }
    assert_eq!(warnings, BTreeSet::new());

    // The emulator refuses to load a barrier.
    for case in cases.iter().filter(|case| case.function != "barrier") {
        let mut command = folder.command(&case.launch());
        Ran::from(command.env("ASCEND_AOT_DUMP", "d").output().unwrap()).succeeds();
    }
    let report = folder
        .run("verify k.toml d")
        .fails(&["could not be compared: 0"])
        .stdout;
    for case in &cases {
        let differs = report.contains(&format!(": {} differs", case.function));
        assert_eq!(
            differs,
            case.text.contains("# differs: "),
            "{}:\n{report}",
            case.function
        );
    }

    let case = cases
        .iter()
        .find(|case| case.function == "lower_bound")
        .unwrap();
    let checked = folder.run(&format!("{} --check", case.launch()));
    checked
        .succeeds()
        .notes(&["warning: k.py:", "has a lower bound"]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn a_kernel_that_no_longer_fits_when_mended_builds_with_a_warning() {
    let folder = Folder::new();
    let source = "import triton\nimport triton.language as tl\n@triton.jit\ndef k(Z):\n    \
        at = tl.arange(0, 20000)\n    new = tl.load(Z + at)\n    \
        tl.atomic_xchg(Z + 20000 + at, new)\n    tl.store(Z + at, new)\n";
    folder.write("k.py", source);
    folder.write(
        "k.toml",
        "[[kernel]]\nsource = 'k.py'\nfunction = 'k'\nsignature = { Z = '*i32' }",
    );
    with_path(&folder, "compile k.toml --out k.bundle --soc none")
        .succeeds()
        .notes(&[
            "k.py:7: may give wrong results",
            "does not compile with the rewrite",
        ]);
}

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn the_oldest_compiler_warns_of_what_it_gets_wrong_and_no_more() {
    for (function, is_right) in [
        ("unused_variable", true),
        ("branch_between_loops", true),
        ("variable_unused_afterwards", false),
        ("cast_there_and_back", false),
    ] {
        let (folder, cases) = (with_inputs(), Case::all());
        let case = cases.iter().find(|case| case.function == function).unwrap();
        folder.write("k.py", SOURCE);
        folder.write("k.toml", case.table());
        let compile = "compile k.toml --out k.bundle --soc none --compiler 1.0.0";
        let said = with_path(&folder, compile).succeeds().stderr;
        assert_eq!(
            said.contains("may give wrong results with compiler 1.0.0"),
            !is_right,
            "{said}"
        );
        let mut command = folder.command(&case.launch());
        Ran::from(command.env("ASCEND_AOT_DUMP", "d").output().unwrap()).succeeds();
        let report = folder.run("verify k.toml d").stdout;
        assert_eq!(
            report.contains("1 of 1 launches agree"),
            is_right,
            "{report}"
        );
    }
}
