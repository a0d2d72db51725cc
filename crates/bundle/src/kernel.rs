//! A Triton function and its compiled variants.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::blob::Blob;
use crate::image::{Image, ImageKind};
use crate::signature::{Argument, Scalar};

/// A Triton function and its variants.
///
/// In a [`Bundle`](crate::Bundle) there is at least one variant, and all agree on the names of
/// their types and constants and on their arguments: names, order, which are pointers, type
/// variables, and every type that no variable gives. Only a pointer's access may differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kernel {
    /// The Python function's name. It may be a Rust keyword.
    pub function: String,
    /// The file that the manifest names for it, relative to the manifest.
    pub source: String,
    /// The function's docstring, or nothing. Free text.
    pub doc: String,
    /// In the manifest's order.
    pub variants: Vec<Variant>,
}

impl Kernel {
    /// Each run-time argument, and whether any variant may write through it.
    pub fn arguments(&self) -> impl Iterator<Item = (&Argument, bool)> {
        let arguments = self
            .variants
            .iter()
            .take(1)
            .flat_map(|first| &first.arguments);
        arguments.enumerate().map(|(position, argument)| {
            let mut versions = self
                .variants
                .iter()
                .filter_map(|variant| variant.arguments.get(position));
            (argument, versions.any(Argument::is_written))
        })
    }
}

/// The value of a `tl.constexpr` parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constant {
    /// An integer.
    Int(i64),
    /// A Boolean.
    Bool(bool),
    /// A float, which may be infinite but is never NaN.
    Float(#[serde(with = "float_as_text")] f64),
    /// Free text.
    Text(String),
    /// A tuple.
    Tuple(Vec<Constant>),
    /// A function, by the name that it has in the kernel's file.
    Function(String),
}

impl Constant {
    /// The text of a constant that is also an argument, in a variant that does not fix its value.
    pub const ANY: &str = "any";
}

/// As `--select` spells it: `1024`, `true`, `0.5`, `gelu`, `(2,8)`.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(value) | Self::Function(value) => f.write_str(value),
            Self::Tuple(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "({})", items.join(","))
            }
        }
    }
}

/// JSON's numbers have no infinity, and its readers may round the last digit.
mod float_as_text {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{value:?}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

/// What Triton's front end says of a kernel. This alone decides the magic that it is loaded with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MixMode {
    /// No `tl.dot`: load with `ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE`.
    Aiv,
    /// Anything else: load with `ACL_RT_BINARY_MAGIC_ELF_AICORE`.
    Mix,
}

/// Something that compiled but is slow or may be wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Warning {
    /// The Python file, relative to the manifest.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// What happens, and what to write instead.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

/// A kernel compiled for one choice of types and constants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// The same as [`Kernel::function`].
    pub function: String,
    /// What `aclrtBinaryGetFunction` is given. No other variant in the bundle has it.
    pub symbol: String,
    /// The value of each type variable.
    pub types: BTreeMap<String, Scalar>,
    /// The value of each `tl.constexpr` parameter. An argument that some of the kernel's variants
    /// fix, and then ignore, is here too: as the text of its value, or as [`Constant::ANY`].
    pub constants: BTreeMap<String, Constant>,
    /// The compiler's options, by Triton-Ascend's names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, Constant>,
    /// The run-time arguments, in the order of the argument block, without the hidden ones.
    pub arguments: Vec<Argument>,
    /// Decides the load magic.
    pub mix_mode: MixMode,
    /// The front end's output without line information, from which CANN makes NPU binaries.
    pub linalg: Blob,
    /// At most one emulator program, and at most one NPU binary per chip.
    pub images: Vec<Image>,
    /// What the compile found.
    pub warnings: Vec<Warning>,
}

impl Variant {
    /// The program for the emulator.
    pub fn emulator_image(&self) -> Option<&Image> {
        self.images
            .iter()
            .find(|image| image.kind == ImageKind::Emulator)
    }

    /// The NPU binaries.
    pub fn npu_images(&self) -> impl Iterator<Item = &Image> {
        self.images
            .iter()
            .filter(|image| image.kind == ImageKind::Npu)
    }

    /// The binary compiled for `soc`, or else one for another chip of its `family`.
    pub fn npu_image(&self, soc: &str, family: &str) -> Option<&Image> {
        self.npu_images()
            .find(|image| image.soc == soc)
            .or_else(|| self.npu_images().find(|image| image.family == family))
    }

    /// The types and then the constants as names and values, such as `("T", "fp16")`.
    pub fn choices(&self) -> impl Iterator<Item = (&str, String)> {
        let types = self
            .types
            .iter()
            .map(|(name, scalar)| (name.as_str(), scalar.to_string()));
        let constants = self
            .constants
            .iter()
            .map(|(name, value)| (name.as_str(), value.to_string()));
        types.chain(constants)
    }

    /// What tells this variant from the kernel's others, such as `T=fp16,BLOCK=1024`.
    pub fn selector(&self) -> String {
        let pairs: Vec<_> = self
            .choices()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        pairs.join(",")
    }
}

/// As in `softmax[T=fp16,BLOCK=1024]`.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.selector().as_str() {
            "" => f.pad(&self.function),
            selector => f.pad(&format!("{}[{selector}]", self.function)),
        }
    }
}
