//! Has the embedded Python package lower a kernel. The manifest's text reaches it only as JSON.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fmt, fs};

use ascend_aot_bundle::{Lookups, MixMode, Source, Warning};
use ascend_aot_sys::Soc;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::package::{self, Program, is_withheld};
use crate::cache::{Cache, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::manifest::{Choice, Entry, Manifest};
use crate::options::Options;
use crate::toolchain::Toolchain;
use crate::{files, sources};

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
        inputs.extend(package::LOWERING.iter().map(|(_, code)| code));
        let is_current = |output: &Output| output.is_current(&root);
        cache.get_or_compute(&inputs, is_current, || {
            let (outcome, finished) = Program::Lower.run(&request, &root, toolchain)?;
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
