//! Runs the embedded Python package. The manifest's text reaches it only as JSON.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fmt, fs};

use ascend_aot_bundle::{Lookups, MixMode, Source, Warning};
use ascend_aot_sys::Soc;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cache::{Cache, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::manifest::{Choice, Entry, Manifest};
use crate::options::Options;
use crate::toolchain::Toolchain;
use crate::{files, process, sources};

pub(super) const PACKAGE_NAME: &str = "ascend_aot_front_end";
const PACKAGE: &[(&str, &str)] = &[
    ("__init__.py", include_str!("python/__init__.py")),
    ("__main__.py", include_str!("python/__main__.py")),
    ("adapt.py", include_str!("python/adapt.py")),
    ("binding.py", include_str!("python/binding.py")),
    ("constants.py", include_str!("python/constants.py")),
    ("diagnose.py", include_str!("python/diagnose.py")),
    ("loader.py", include_str!("python/loader.py")),
    ("lower.py", include_str!("python/lower.py")),
    ("mistake.py", include_str!("python/mistake.py")),
    ("parameters.py", include_str!("python/parameters.py")),
    (
        "pitfalls/__init__.py",
        include_str!("python/pitfalls/__init__.py"),
    ),
    ("pitfalls/dots.py", include_str!("python/pitfalls/dots.py")),
    ("pitfalls/flow.py", include_str!("python/pitfalls/flow.py")),
    (
        "pitfalls/loops.py",
        include_str!("python/pitfalls/loops.py"),
    ),
    (
        "pitfalls/lowering.py",
        include_str!("python/pitfalls/lowering.py"),
    ),
    (
        "pitfalls/masks.py",
        include_str!("python/pitfalls/masks.py"),
    ),
    ("pitfalls/mend.py", include_str!("python/pitfalls/mend.py")),
    (
        "pitfalls/oldest.py",
        include_str!("python/pitfalls/oldest.py"),
    ),
    (
        "pitfalls/rewrite.py",
        include_str!("python/pitfalls/rewrite.py"),
    ),
    ("pitfalls/ttir.py", include_str!("python/pitfalls/ttir.py")),
    ("pitfalls/warn.py", include_str!("python/pitfalls/warn.py")),
    ("placeholder.py", include_str!("python/placeholder.py")),
    ("statements.py", include_str!("python/statements.py")),
    ("unsaid.py", include_str!("python/unsaid.py")),
    ("variables.py", include_str!("python/variables.py")),
];

/// Some variants of one kernel, for one Python process.
pub(super) struct Job<'a> {
    pub(super) entry: &'a Entry,
    pub(super) choices: &'a [Choice],
}

impl fmt::Display for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entry.fmt(f)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Output {
    pub(super) source: String,
    pub(super) defined_at: (String, u32),
    pub(super) doc: String,
    /// The names of the run-time arguments, in the function's order.
    pub(super) arguments: Vec<String>,
    pub(super) variants: Vec<LoweredVariant>,
    /// The paths at which an import found no module.
    pub(super) absent: Vec<String>,
    /// By module, the file and line of the import that got a placeholder.
    pub(super) replaced: BTreeMap<String, (String, u32)>,
    /// The variables that the user's files read, each with a digest of its value if it was set.
    pub(super) variables: BTreeMap<String, Option<String>>,
    /// By path, each file's bytes as Python read them, one to a character.
    texts: BTreeMap<String, String>,
}

impl Output {
    fn with_variable_digests(mut self) -> Self {
        self.variables.retain(|name, _| !is_withheld(name));
        for (name, digest) in &mut self.variables {
            *digest = variable_digest(name);
        }
        self
    }

    fn is_current(&self, root: &Path) -> bool {
        self.sources()
            .all(|source| sources::is_unchanged(&source, root))
            && !self.absent.iter().any(|path| root.join(path).exists())
            && (self.variables.iter()).all(|(name, digest)| variable_digest(name) == *digest)
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = Source> {
        self.texts.iter().map(|(path, text)| {
            let bytes: Vec<_> = text.chars().map(|c| c as u8).collect();
            sources::describe(path.clone(), &bytes)
        })
    }
}

/// The same sources must give the same bundle, whatever the shell has set for Triton.
pub(super) fn is_withheld(variable: &str) -> bool {
    ["TRITON_", "MLIR_", "LLVM_"]
        .iter()
        .any(|start| variable.starts_with(start))
}

/// A value may be a secret, so the cache keeps only this.
fn variable_digest(name: &str) -> Option<String> {
    let values: BTreeMap<_, _> = env::vars_os()
        .filter(|(each, _)| name == Lookups::EVERY_VARIABLE || each == name)
        .collect();
    (!values.is_empty()).then(|| sources::sha256(format!("{values:?}").as_bytes()))
}

#[derive(Serialize, Deserialize)]
pub(super) struct LoweredVariant {
    pub(super) choice: Choice,
    pub(super) tuned: bool,
    pub(super) options: Options,
    /// What the front end passes over in silence.
    pub(super) remarks: Vec<Warning>,
    pub(super) mix_mode: MixMode,
    pub(super) linalg: String,
    pub(super) located_linalg: String,
    pub(super) unmended: Option<Alternative>,
    pub(super) with_copies: Option<Alternative>,
}

/// The same variant with other rewrites.
#[derive(Serialize, Deserialize)]
pub(super) struct Alternative {
    pub(super) remarks: Vec<Warning>,
    pub(super) linalg: String,
    pub(super) located_linalg: String,
}

#[derive(Deserialize)]
struct Mistake {
    message: String,
    /// In a Python file. Without it, the mistake is at the manifest's `key`.
    position: Option<(String, u32)>,
    key: String,
    variant: Option<Choice>,
}

pub(crate) fn write_package(folder: &Path) -> Result<()> {
    let package = folder.join(PACKAGE_NAME);
    fs::create_dir_all(package.join("pitfalls")).map_err(Error::io("create", &package))?;
    (PACKAGE.iter()).try_for_each(|(name, code)| files::write(&package.join(name), code))
}

/// Refuses a `source` that Python should not be given.
pub(super) fn check_source(manifest: &Manifest, entry: &Entry) -> Result<()> {
    let path = manifest.path().with_file_name(&entry.source);
    let problem = match fs::metadata(&path) {
        Err(cause) => format!("{cause}; `source` is relative to the manifest"),
        Ok(file) if !file.is_file() => "it is not a file".to_owned(),
        Ok(_) => match files::read_at_most(&path, sources::SOURCE_BYTES).as_deref() {
            Err(cause) => cause.to_string(),
            Ok([0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => "it is UTF-16; save it as UTF-8".to_owned(),
            Ok(_) => return Ok(()),
        },
    };
    Err(manifest.error(
        entry.line("source"),
        format!("cannot read {}: {problem}", path.display()),
    ))
}

impl Job<'_> {
    pub(super) fn run(
        &self,
        manifest: &Manifest,
        toolchain: &Toolchain,
        cache: &Cache,
    ) -> Result<Outcome<Output>> {
        let root = fs::canonicalize(manifest.root()).map_err(Error::io("find", manifest.root()))?;
        let request = json!({
            "source": self.entry.source,
            "function": self.entry.function,
            "signature": self.entry.signature,
            "choices": self.choices,
            "options": self.entry.options,
            "soc": Soc::DEFAULT_A2.name(),
        })
        .to_string();
        let identity = Toolchain::identity();
        let root_name = root.to_string_lossy();
        let mut inputs = vec![&*identity, &root_name, &request];
        inputs.extend(PACKAGE.iter().map(|(_, code)| code));
        let is_current = |output: &Output| output.is_current(&root);
        cache.get_or_compute(&inputs, is_current, || {
            let scratch = files::scratch_folder()?;
            write_package(scratch.path())?;
            files::write(
                &scratch.path().join("__main__.py"),
                format!("import {PACKAGE_NAME}.__main__"),
            )?;
            files::write(&scratch.path().join("job.json"), &request)?;

            let mut python = Command::new(toolchain.python());
            python
                .args(["-I", "-B", "-X", "utf8"])
                .arg(scratch.path())
                .arg(&root)
                .current_dir(scratch.path());
            for (name, _) in env::vars_os() {
                if is_withheld(&name.to_string_lossy()) {
                    python.env_remove(name);
                }
            }
            let finished = process::run(python.env("TRITON_CACHE_DIR", scratch.path()))?;
            let outcome = fs::read(scratch.path().join("outcome.json")).unwrap_or_default();
            match serde_json::from_slice(&outcome) {
                Ok(Ok(output)) => Ok(Output::with_variable_digests(output)),
                Ok(Err(mistake)) => Err(self.explain(mistake, manifest)),
                Err(_) => {
                    let message =
                        format!("Triton-Ascend crashed on `{self}` {}", finished.report());
                    Err(Error::at(
                        ErrorKind::Kernel,
                        manifest.path(),
                        self.entry.line("function"),
                        message,
                    ))
                }
            }
        })
    }

    fn explain(&self, mistake: Mistake, manifest: &Manifest) -> Error {
        let error = match mistake.position {
            Some((file, line)) => {
                manifest.error_in(ErrorKind::Kernel, &file, line, mistake.message)
            }
            None => manifest.error(self.entry.line(&mistake.key), mistake.message),
        };
        match mistake.variant {
            Some(choice) => error.note(format_args!(
                "while compiling {}",
                choice.label(&self.entry.function)
            )),
            None => error,
        }
    }
}
