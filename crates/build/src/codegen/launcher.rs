//! The module for one kernel.

use ascend_aot_bundle::{Argument, Kernel, Scalar, Variant};

use super::constants::FieldType;
use super::syntax;

pub(super) struct Launcher<'a> {
    /// With all of its variants, so that leaving some out changes no type.
    kernel: &'a Kernel,
    /// Those that are embedded, which may be none.
    variants: &'a [Variant],
    /// The index of the kernel's first variant among all those of the bundle.
    first_variant: usize,
    /// Rust names, in the order of a variant's `types`.
    type_parameters: Vec<String>,
    /// Rust names and types, in the order of a variant's `constants`.
    constants: Vec<(String, FieldType)>,
    /// The fields of `Args`, in the order of a variant's `arguments`.
    fields: Vec<Field<'a>>,
}

/// One run-time argument.
struct Field<'a> {
    argument: &'a Argument,
    name: String,
    is_written: bool,
}

impl<'a> Launcher<'a> {
    pub(super) fn new(kernel: &'a Kernel, variants: &'a [Variant], first_variant: usize) -> Self {
        let model = &kernel.variants[0];
        let field_type = |name: &String| {
            let values = kernel
                .variants
                .iter()
                .filter_map(|variant| variant.constants.get(name));
            FieldType::holding(values)
        };
        let types = model.constants.keys().map(field_type);
        let names = syntax::snake_names(model.arguments.iter().map(|argument| &argument.name));
        let fields = kernel
            .arguments()
            .zip(names)
            .map(|((argument, is_written), name)| Field {
                argument,
                name,
                is_written,
            });
        Self {
            kernel,
            variants,
            first_variant,
            type_parameters: syntax::type_names(model.types.keys()),
            constants: syntax::snake_names(model.constants.keys())
                .into_iter()
                .zip(types)
                .collect(),
            fields: fields.collect(),
        }
    }

    /// A bundle's variants agree in all that is read from this one.
    fn model(&self) -> &'a Variant {
        &self.kernel.variants[0]
    }

    pub(super) fn module(&self, name: &str) -> String {
        let Kernel {
            function,
            source,
            doc,
            ..
        } = self.kernel;
        let variants = join(self.variants.iter().map(Variant::to_string), "\n");
        let origin = format!("{source}: {function}");
        let mut about = vec![&origin, doc.trim(), &variants];
        about.retain(|part| !part.is_empty());
        format!(
            "
/// Launches the Triton kernel `{function}`.
///
{doc}
#[allow(dead_code, non_camel_case_types, non_snake_case, unsafe_code, unused_variables, clippy::all, clippy::pedantic)]
pub mod {name} {{
{constants}
{arguments}
{kernel}}}
",
            doc = syntax::verbatim_doc(&about.join("\n\n")),
            constants = self.constants_and_variants(),
            arguments = self.arguments(),
            kernel = self.kernel_type(),
        )
    }

    fn constants_and_variants(&self) -> String {
        let fields =
            self.model()
                .constants
                .keys()
                .zip(&self.constants)
                .map(|(python, (name, kind))| {
                    format!(
                        "        /// `{python}`\n        pub {name}: {},\n",
                        kind.name()
                    )
                });
        let rows = self.variants.iter().map(|variant| {
            let types = variant
                .types
                .values()
                .map(|&scalar| format!("::ascend_aot::DType::{}", spellings(scalar).1));
            let values = variant.constants.values().zip(&self.constants);
            let values =
                values.map(|(value, (name, kind))| format!("{name}: {}", kind.literal(value)));
            format!(
                "        ([{}], Constants {{ {} }}),\n",
                join(types, ", "),
                join(values, ", ")
            )
        });
        format!(
            "    /// The `tl.constexpr` values that a variant is compiled with.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Constants {{
{fields}    }}

    static VARIANTS: [([::ascend_aot::DType; {types}], Constants); {count}] = [
{rows}    ];
",
            fields = join(fields, ""),
            types = self.type_parameters.len(),
            count = self.variants.len(),
            rows = join(rows, ""),
        )
    }

    fn element_type(&self, argument: &Argument) -> &str {
        let mut variables = self.model().types.keys().zip(&self.type_parameters);
        let variable =
            variables.find(|(python, _)| argument.type_variable.as_ref() == Some(python));
        variable.map_or(spellings(argument.scalar).0, |(_, name)| name)
    }

    /// The generic arguments of `Args`, which has only those that its fields use.
    fn argument_generics(&self, lifetime: &str) -> String {
        let arguments = &self.model().arguments;
        let lifetime = arguments
            .iter()
            .any(Argument::is_pointer)
            .then(|| lifetime.to_owned());
        let used = |name: &&String| {
            arguments
                .iter()
                .any(|argument| self.element_type(argument) == *name)
        };
        angled(
            lifetime
                .into_iter()
                .chain(self.type_parameters.iter().filter(used).cloned()),
        )
    }

    fn arguments(&self) -> String {
        let fields = self.fields.iter().map(|field| {
            let Field {
                argument,
                name,
                is_written,
            } = field;
            let element = self.element_type(argument);
            let (role, rust_type) = match (argument.is_pointer(), is_written) {
                (false, _) if argument.is_flag => ("", "bool".to_owned()),
                (false, _) => ("", element.to_owned()),
                (true, false) => (
                    ", which the kernel reads",
                    format!("&'a ::ascend_aot::TensorRef<{element}>"),
                ),
                (true, true) => (
                    ", which the kernel writes",
                    format!("&'a mut ::ascend_aot::TensorRef<{element}>"),
                ),
            };
            format!(
                "        /// `{}`{role}\n        pub {name}: {rust_type},\n",
                argument.name
            )
        });
        format!(
            "    /// The run-time arguments. The kernel receives only a tensor's address.
    pub struct Args{generics} {{
{fields}    }}
",
            generics = self.argument_generics("'a"),
            fields = join(fields, ""),
        )
    }

    fn kernel_type(&self) -> String {
        let each_type = |text: fn(&String) -> String| self.type_parameters.iter().map(text);
        let args = self.fields.iter().map(|field| {
            let constructor = match (field.argument.is_pointer(), field.is_written) {
                (false, _) => "scalar",
                (true, false) => "input",
                (true, true) => "output",
            };
            let cast = if field.argument.is_flag {
                " as i32"
            } else {
                ""
            };
            format!(
                "                ::ascend_aot::Arg::{constructor}(args.{}{cast}),\n",
                field.name
            )
        });
        format!(
            include_str!("kernel.rs.in"),
            function = syntax::string(&self.kernel.function),
            first = self.first_variant,
            generics = angled(each_type(String::clone)),
            bounded_generics = angled(each_type(|name| format!("{name}: ::ascend_aot::Element"))),
            marker = join(each_type(|name| format!("{name},")), " "),
            type_count = self.type_parameters.len(),
            dtypes = join(each_type(|name| format!("{name}::DTYPE")), ", "),
            argument_generics = self.argument_generics("'_"),
            args = join(args, ""),
        )
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

fn angled(parameters: impl Iterator<Item = String>) -> String {
    match join(parameters, ", ") {
        none if none.is_empty() => none,
        list => format!("<{list}>"),
    }
}

/// The Rust type that holds `scalar`, and its variant of `DType`.
fn spellings(scalar: Scalar) -> (&'static str, &'static str) {
    match scalar {
        Scalar::Fp16 => ("::ascend_aot::f16", "F16"),
        Scalar::Bf16 => ("::ascend_aot::bf16", "Bf16"),
        Scalar::Fp32 => ("f32", "F32"),
        Scalar::Fp64 => ("f64", "F64"),
        Scalar::I8 => ("i8", "I8"),
        Scalar::I16 => ("i16", "I16"),
        Scalar::I32 => ("i32", "I32"),
        Scalar::I64 => ("i64", "I64"),
        Scalar::I1 | Scalar::U8 => ("u8", "U8"),
        Scalar::U16 => ("u16", "U16"),
        Scalar::U32 => ("u32", "U32"),
        Scalar::U64 => ("u64", "U64"),
    }
}
