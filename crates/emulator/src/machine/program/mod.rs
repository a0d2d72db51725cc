//! Loads the compiler's scheduled program: MLIR in generic form, after its conversion to library
//! calls.

mod attributes;
pub(super) mod code;
mod decode;
mod error;
mod kernel;
mod reshape;
mod syntax;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;

use super::source::{Parameter, Purpose};
use super::types::{Core, Element, Space, Type};
use code::Code;
use decode::Module;
pub use error::{LoadError, MAX_NESTING, MAX_PROGRAM_BYTES, MAX_PROGRAM_ITEMS};
use error::{Problem, require};
pub use kernel::Kernel;
use syntax::Operation;

/// The module attribute that lists the Python names of the run-time arguments.
const ARGUMENT_NAMES: &str = "ascend_aot.argument_names";

/// The task type of a mixed kernel with one vector core to a block. Others have two.
const MIXED_ONE_TO_ONE: i64 = 31;

/// The kernels of one program.
pub struct Program {
    kernels: Vec<Arc<Kernel>>,
}

impl Program {
    /// Parses and decodes a program.
    ///
    /// # Errors
    ///
    /// If the text is malformed, exceeds [`MAX_PROGRAM_BYTES`], [`MAX_PROGRAM_ITEMS`] or
    /// [`MAX_NESTING`], or uses an operation or library call that the emulator does not know.
    pub fn load(text: &str) -> Result<Self, LoadError> {
        let root = syntax::parse(text)?;
        let mut loader = Loader::new(text, &root);
        let mut kernels = Vec::new();
        for function in top_level(&root, "func.func") {
            let kernel = loader.kernel(function);
            kernels.extend(kernel.map_err(|problem| loader.module.refuse(function, problem))?);
        }
        if kernels.is_empty() {
            return Err(LoadError::NoKernel);
        }
        Ok(Self {
            kernels: kernels.into_iter().map(Arc::new).collect(),
        })
    }

    /// At least one. The functions `name_mix_aic` and `name_mix_aiv` are the one kernel `name`.
    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }
}

struct Loader<'r, 'a> {
    module: Module<'a>,
    /// The functions that have a body. Each is taken out when it is used.
    functions: HashMap<&'a str, &'r Operation<'a>>,
    strings: Arc<[String]>,
    argument_names: Vec<Arc<str>>,
}

impl<'r, 'a> Loader<'r, 'a> {
    fn new(text: &'a str, root: &'r Operation<'a>) -> Self {
        let (mut module, mut functions, mut strings) = (Module::new(text), HashMap::new(), vec![]);
        for function in top_level(root, "func.func") {
            if function
                .regions
                .iter()
                .any(|body| !body.operations.is_empty())
            {
                functions.insert(name_of(function), function);
            } else if let Some(ty) = function.attribute("function_type") {
                module.declarations.insert(name_of(function), ty);
            }
        }
        let contents = |text| attributes::unescape(attributes::symbol(text));
        for global in top_level(root, "llvm.mlir.global") {
            module.strings.insert(name_of(global), strings.len());
            strings.push(contents(global.attribute("value").unwrap_or_default()));
        }
        let names = root
            .attribute(ARGUMENT_NAMES)
            .and_then(|list| attributes::items(list, "[", "]"));
        let argument_names = names
            .into_iter()
            .flatten()
            .map(|name| contents(name).into())
            .collect();
        Self {
            module,
            functions,
            strings: strings.into(),
            argument_names,
        }
    }

    /// The kernel that `function` is all or the cube half of, if any.
    fn kernel(&mut self, function: &Operation<'a>) -> Result<Option<Kernel>, Problem> {
        let mut name = name_of(function);
        let in_mix = function.attribute("hivm.part_of_mix").is_some();
        let is_cube = match function
            .attribute("hivm.func_core_type")
            .and_then(attributes::keyword)
        {
            _ if function.attribute("hacc.entry").is_none() => return Ok(None),
            Some("AIV") if in_mix => return Ok(None),
            Some("AIV") => false,
            Some("AIC") => true,
            _ => return Err(Problem::Expected("a kernel for a cube or a vector core")),
        };
        let (code, types) = self.decode(function)?;
        let (cores, cube, vector): (&[Core], _, _) = if !is_cube {
            (&[Core::Vector0], Code::default(), code)
        } else if !in_mix {
            (&[Core::Cube], code, Code::default())
        } else {
            let no_half = || Problem::Expected("a `_mix_aic` and a `_mix_aiv` function");
            name = name.strip_suffix("_mix_aic").ok_or_else(no_half)?;
            let half = self
                .functions
                .remove(&*format!("{name}_mix_aiv"))
                .ok_or_else(no_half)?;
            let (vector, vector_types) = self.decode(half)?;
            require(vector_types == types, "the same parameters in both halves")?;
            let one_to_one = self.task_type(name) == Some(MIXED_ONE_TO_ONE);
            (&Core::ALL[..if one_to_one { 2 } else { 3 }], code, vector)
        };
        let parameters = self.parameters(function, types)?;
        let strings = Arc::clone(&self.strings);
        Ok(Some(Kernel {
            name: name.into(),
            cores,
            parameters,
            cube,
            vector,
            strings,
        }))
    }

    fn decode(&mut self, function: &Operation<'a>) -> Result<(Code, Vec<Type>), Problem> {
        let body = function
            .regions
            .first()
            .ok_or(Problem::Expected("a body"))?;
        decode::function(&mut self.module, body)
    }

    fn task_type(&mut self, kernel: &str) -> Option<i64> {
        let function = self
            .functions
            .remove(&*format!("{kernel}_infer_task_type_function"))?;
        let constant = function.regions.first()?.operations.first()?;
        attributes::constant(constant.attribute("value")?, Element::I8)
    }

    /// Lays the parameters out as the fields of a C struct, none aligned to less than 4 bytes.
    fn parameters(
        &self,
        function: &Operation<'a>,
        types: Vec<Type>,
    ) -> Result<Vec<Parameter>, Problem> {
        require(types.len() <= usize::from(u16::MAX), "fewer parameters")?;
        let notes = function
            .attribute("arg_attrs")
            .and_then(|list| attributes::items(list, "[", "]"));
        let mut notes = notes.into_iter().flatten();
        let (mut end, mut position) = (0_usize, 0);
        let parameter = |ty| {
            let on_chip = matches!(ty, Type::View { space, .. } if space != Space::Gm);
            require(!on_chip, "pointers to global memory")?;
            let note = notes.next().unwrap_or_default();
            let (purpose, name) = if note.contains("arg_type<ffts_base_address>") {
                (Purpose::SyncAddress, None)
            } else if note.contains("arg_type<sync_block_lock>") {
                (Purpose::Lock, None)
            } else if note.contains("arg_type<workspace>") {
                (Purpose::Workspace, None)
            } else {
                position += 1;
                (
                    Purpose::Argument(position - 1),
                    self.argument_names.get(position - 1).cloned(),
                )
            };
            let bytes = kernel::stored_element(ty).bytes();
            let offset = end.next_multiple_of(bytes.max(4));
            end = offset + bytes;
            Ok(Parameter {
                purpose,
                name,
                ty,
                offset,
            })
        };
        types.into_iter().map(parameter).collect()
    }
}

fn top_level<'r, 'a>(
    root: &'r Operation<'a>,
    name: &'r str,
) -> impl Iterator<Item = &'r Operation<'a>> {
    let operations = root.regions.iter().flat_map(|region| &region.operations);
    operations.filter(move |operation| operation.name == name)
}

fn name_of<'a>(operation: &Operation<'a>) -> &'a str {
    attributes::symbol(operation.attribute("sym_name").unwrap_or_default())
}
