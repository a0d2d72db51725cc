use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use ascend_aot_build::{Compile, Error, Event};
use ascend_aot_bundle::{Bundle, Variant};
use tempfile::TempDir;

/// Two lines, so that a kernel written after it has `@triton.jit` on line 3.
pub const IMPORTS: &str = "import triton\nimport triton.language as tl\n";

pub const COPY: &str = "@triton.jit
def k(X, Y, N: tl.constexpr):
    c = tl.arange(0, N)
    tl.store(Y + c, tl.load(X + c))
";
pub const POINTERS: &str = r#"signature = { X = "*fp32", Y = "*fp32" }"#;

/// A folder with a manifest for the function `k` in `k.py`.
pub struct Project(TempDir);

#[derive(Debug, Default)]
pub struct Report {
    pub warnings: Vec<String>,
    pub compiled: usize,
    pub cached: usize,
}

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::with_prefix("kérnels: a b ").unwrap())
    }

    /// `keys` start on line 4 of the manifest.
    pub fn new(python: &str, keys: &str) -> Self {
        let project = Self::empty();
        project.write("k.py", format!("{IMPORTS}{python}"));
        project.write(
            "kernels.toml",
            format!("[[kernel]]\nsource = \"k.py\"\nfunction = \"k\"\n{keys}\n"),
        );
        project
    }

    /// For a kernel with the parameters of `COPY`.
    pub fn of_size(python: &str, n: u32) -> Self {
        Self::new(python, &format!("{POINTERS}\nconstants = [{{ N = {n} }}]"))
    }

    /// `COPY` through a function in `helper.py`, which returns `x * 2`.
    pub fn with_helper() -> Self {
        let kernel = COPY.replace("tl.load(X + c)", "change(tl.load(X + c))");
        let project = Self::of_size(&format!("from helper import change\n{kernel}"), 64);
        project.write(
            "helper.py",
            format!("{IMPORTS}@triton.jit\ndef change(x):\n    return x * 2\n"),
        );
        project
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.path(file)).unwrap();
        assert!(text.contains(from), "{file} has no {from}");
        self.write(file, text.replace(from, to));
    }

    pub fn try_compile(&self, cache: bool) -> Result<(Bundle, Report), Error> {
        let report = Mutex::new(Report::default());
        let record = |event: Event<'_>| {
            let mut report = report.lock().unwrap();
            match event {
                Event::Warning(warning) => report.warnings.push(warning.to_owned()),
                Event::Progress(step) if step.cached => report.cached += 1,
                Event::Progress(_) => report.compiled += 1,
            }
        };
        let compile = Compile::new(self.path("kernels.toml"))
            .socs("none")
            .cache(cache);
        let bundle = compile.on_event(record).write(self.path("out.bundle"))?;
        Ok((bundle, report.into_inner().unwrap()))
    }

    pub fn compile(&self) -> Bundle {
        self.try_compile(false).unwrap().0
    }

    pub fn variant(&self) -> Variant {
        self.compile().variants().next().unwrap().clone()
    }

    pub fn error(&self) -> Error {
        self.try_compile(false).unwrap_err()
    }
}

pub fn program(variant: &Variant) -> String {
    String::from_utf8(variant.emulator_image().unwrap().code.unpack().unwrap()).unwrap()
}

pub fn selectors(bundle: &Bundle) -> Vec<String> {
    bundle.variants().map(Variant::selector).collect()
}

#[track_caller]
pub fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in:\n{message}");
    }
}
