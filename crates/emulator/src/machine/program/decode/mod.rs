//! Turns a parsed function into [`Code`], checking every type that execution relies on.

mod arithmetic;
mod control;
mod device;
mod memref;

use std::collections::HashMap;
use std::sync::Arc;

use super::attributes::{self, FullType};
use super::code::{Code, Instruction, Register};
use super::error::{LoadError, Problem, excerpt, require};
use super::syntax::{Operation, Region, line_of};
use crate::machine::library::Routine;
use crate::machine::source::Location;
use crate::machine::types::{Element, Space, Type};
use crate::machine::view::View;

/// What the functions of a program share.
#[derive(Default)]
pub(super) struct Module<'a> {
    pub text: &'a str,
    /// The text of each declared function's type.
    pub declarations: HashMap<&'a str, &'a str>,
    /// The number of each global string.
    pub strings: HashMap<&'a str, usize>,
    routines: HashMap<&'a str, Arc<Routine>>,
    files: HashMap<&'a str, Arc<str>>,
}

impl<'a> Module<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    /// Says where a problem with `operation` is.
    pub fn refuse(&mut self, operation: &Operation<'a>, problem: Problem) -> LoadError {
        let line = || line_of(self.text, operation.name);
        match problem {
            Problem::Nested(error) => error,
            Problem::Unsupported(what) => LoadError::Unsupported {
                what,
                line: line(),
                location: self.location(operation),
            },
            Problem::Expected(expected) => LoadError::Malformed {
                operation: excerpt(operation.name),
                line: line(),
                expected,
            },
        }
    }

    fn location(&mut self, operation: &Operation<'a>) -> Option<Location> {
        let (file, line) = attributes::python_line(operation.location)?;
        let file = self
            .files
            .entry(file)
            .or_insert_with(|| attributes::unescape(file).into());
        Some(Location {
            file: Arc::clone(file),
            line,
        })
    }
}

#[derive(Clone, Copy)]
struct Value {
    ty: Type,
    register: Register,
}

/// Decodes the body of a kernel function, and returns it with the types of its parameters.
pub(super) fn function<'a>(
    module: &mut Module<'a>,
    body: &Region<'a>,
) -> Result<(Code, Vec<Type>), Problem> {
    let mut decoder = Decoder {
        module,
        code: Code::default(),
        names: HashMap::new(),
        constants: HashMap::new(),
        constant_scalars: Vec::new(),
        constant_views: Vec::new(),
        location: None,
    };
    let parameters = decoder.fresh_arguments(body)?;
    decoder.region(body, &parameters, "func.return")?;
    decoder.emit(Instruction::Return);
    decoder.code.parameters = parameters.iter().map(|value| value.register).collect();
    Ok((
        decoder.code,
        parameters.iter().map(|value| value.ty).collect(),
    ))
}

struct Decoder<'m, 'a> {
    module: &'m mut Module<'a>,
    code: Code,
    /// The values in scope.
    names: HashMap<&'a str, Vec<Value>>,
    constants: HashMap<i64, Register>,
    constant_scalars: Vec<bool>,
    constant_views: Vec<bool>,
    /// The Python line of the latest operation that had one.
    location: Option<Location>,
}

impl<'a> Decoder<'_, 'a> {
    /// Decodes a region whose arguments are `arguments`, and returns its terminator's operands.
    fn region(
        &mut self,
        region: &Region<'a>,
        arguments: &[Value],
        terminator: &str,
    ) -> Result<Vec<Value>, Problem> {
        require(
            region.arguments.len() == arguments.len(),
            "one argument for each value",
        )?;
        for (&(name, _), &value) in region.arguments.iter().zip(arguments) {
            self.define(name, vec![value])?;
        }
        let (last, body) = (region.operations.split_last())
            .filter(|(last, _)| last.name == terminator)
            .ok_or(Problem::Expected("a terminator at the end of each region"))?;
        for operation in body {
            self.operation(operation)
                .map_err(|problem| Problem::Nested(self.module.refuse(operation, problem)))?;
        }
        let results = self.operands(last)?;
        let defined = body.iter().filter_map(|operation| operation.result_name);
        for name in region
            .arguments
            .iter()
            .map(|&(name, _)| name)
            .chain(defined)
        {
            self.names.remove(name);
        }
        Ok(results)
    }

    fn operation(&mut self, operation: &Operation<'a>) -> Result<(), Problem> {
        if let Some(location) = self.module.location(operation) {
            self.location = Some(location);
        }
        let operands = self.operands(operation)?;
        let results = match operation.name.split_once('.').map(|(dialect, _)| dialect) {
            Some("arith" | "math") => self.arithmetic(operation, &operands)?,
            Some("memref") => self.memref(operation, &operands)?,
            Some("scf") => self.control(operation, &operands)?,
            _ => self.device(operation, &operands)?,
        };
        require(
            results.len() == operation.result_types.len(),
            "another number of results",
        )?;
        match operation.result_name {
            Some(name) => self.define(name, results),
            None => Ok(()),
        }
    }

    fn define(&mut self, name: &'a str, values: Vec<Value>) -> Result<(), Problem> {
        require(
            self.names.insert(name, values).is_none(),
            "names that are not yet defined",
        )
    }

    fn operands(&self, operation: &Operation<'a>) -> Result<Vec<Value>, Problem> {
        (operation.operands.iter())
            .map(|&(name, index)| self.names.get(name)?.get(index as usize).copied())
            .collect::<Option<_>>()
            .ok_or(Problem::Expected("operands that are defined"))
    }

    /// Appends an instruction and returns its number.
    fn emit(&mut self, instruction: Instruction) -> usize {
        self.code.instructions.push(instruction);
        self.code.locations.push(self.location.clone());
        self.code.instructions.len() - 1
    }

    /// A new register.
    fn fresh(&mut self, ty: Type) -> Value {
        let count = match ty {
            Type::Scalar(_) => {
                self.code.scalars.push(0);
                self.constant_scalars.push(false);
                self.code.scalars.len()
            }
            Type::View {
                element,
                space,
                rank,
            } => {
                let mut view = View::new(space, element, 0);
                (0..rank).for_each(|_| view.push_axis(0, 1));
                self.code.views.push(view);
                self.constant_views.push(false);
                self.code.views.len()
            }
        };
        Value {
            ty,
            register: count as Register - 1,
        }
    }

    fn fresh_all<'t>(
        &mut self,
        types: impl IntoIterator<Item = &'t str>,
    ) -> Result<Vec<Value>, Problem> {
        types
            .into_iter()
            .map(|ty| Ok(self.fresh(attributes::full_type(ty)?.ty)))
            .collect()
    }

    fn fresh_arguments(&mut self, region: &Region<'a>) -> Result<Vec<Value>, Problem> {
        self.fresh_all(region.arguments.iter().map(|&(_, ty)| ty))
    }

    /// The register that always holds `value`.
    fn constant(&mut self, value: i64) -> Register {
        if let Some(&register) = self.constants.get(&value) {
            return register;
        }
        let register = self.fresh(Type::Scalar(Element::I64)).register;
        self.code.scalars[register as usize] = value;
        self.constant_scalars[register as usize] = true;
        self.constants.insert(value, register);
        register
    }

    fn constant_value(&self, register: Register) -> Option<i64> {
        self.constant_scalars[register as usize].then(|| self.code.scalars[register as usize])
    }
}

impl Value {
    fn scalar(element: Element, register: Register) -> Self {
        Self {
            ty: Type::Scalar(element),
            register,
        }
    }

    fn as_scalar(self) -> Result<(Register, Element), Problem> {
        match self.ty {
            Type::Scalar(element) => Ok((self.register, element)),
            Type::View { .. } => Err(Problem::Expected("a scalar")),
        }
    }

    fn scalar_register(self) -> Result<Register, Problem> {
        Ok(self.as_scalar()?.0)
    }

    /// The element type, space and rank of a view.
    fn as_view(self) -> Result<(Element, Space, usize), Problem> {
        view_parts(self.ty)
    }
}

fn view_parts(ty: Type) -> Result<(Element, Space, usize), Problem> {
    match ty {
        Type::View {
            element,
            space,
            rank,
        } => Ok((element, space, rank)),
        Type::Scalar(_) => Err(Problem::Expected("a memref")),
    }
}

fn result_type(operation: &Operation<'_>) -> Result<FullType, Problem> {
    attributes::full_type(
        operation
            .result_types
            .first()
            .ok_or(Problem::Expected("a result"))?,
    )
}

fn result_element(operation: &Operation<'_>) -> Result<Element, Problem> {
    match result_type(operation)?.ty {
        Type::Scalar(element) => Ok(element),
        Type::View { .. } => Err(Problem::Expected("a scalar result")),
    }
}

/// The attribute `name`, as `read` understands it.
fn attribute<'a, T>(
    operation: &Operation<'a>,
    name: &'static str,
    read: impl FnOnce(&'a str) -> Option<T>,
) -> Result<T, Problem> {
    let text = operation.attribute(name).ok_or(Problem::Expected(name))?;
    read(text).ok_or_else(|| Problem::unsupported("attribute value", text))
}

fn exactly<const N: usize>(operands: &[Value]) -> Result<[Value; N], Problem> {
    operands
        .try_into()
        .map_err(|_| Problem::Expected("another number of operands"))
}

fn unknown(operation: &Operation<'_>) -> Problem {
    Problem::unsupported("operation", operation.name)
}
