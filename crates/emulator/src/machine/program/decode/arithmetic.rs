//! The `arith` and `math` dialects.

use super::{Decoder, Value, attribute, exactly, result_element, unknown};
use crate::machine::program::attributes;
use crate::machine::program::code::{Instruction, Register};
use crate::machine::program::error::{Problem, require};
use crate::machine::program::syntax::Operation;
use crate::machine::scalar::{self, Accept, Operator};
use crate::machine::types::{Element, Type};

/// The optional attribute of `arith.truncf`.
const ROUNDING_MODE: &str = "roundingmode";

impl<'a> Decoder<'_, 'a> {
    pub(super) fn arithmetic(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Vec<Value>, Problem> {
        let name = operation.name;
        if name == "arith.select" {
            return Ok(vec![self.select(exactly(operands)?)?]);
        }
        let to = result_element(operation)?;
        if name == "arith.constant" {
            return Ok(vec![self.literal(operation, to)?]);
        }
        if operation.attribute(ROUNDING_MODE).is_some() {
            attribute(operation, ROUNDING_MODE, to_nearest_even)?;
        }
        let operators = match name {
            "arith.mulsi_extended" => vec![Operator::Multiply, Operator::MultiplyHigh],
            "arith.mului_extended" => vec![Operator::Multiply, Operator::MultiplyHighUnsigned],
            "arith.cmpi" => vec![attribute(operation, "predicate", integer_comparison)?],
            "arith.cmpf" => vec![attribute(operation, "predicate", float_comparison)?],
            _ => vec![operator(name, to).ok_or_else(|| unknown(operation))?],
        };
        let ((a, element), b) = match *operands {
            [a] => (a.as_scalar()?, a.register),
            [a, b] if a.ty == b.ty => (a.as_scalar()?, b.register),
            _ => return Err(Problem::Expected("one or two operands of one type")),
        };
        let result = |operator| Value::scalar(to, self.compute(operator, element, a, b));
        Ok(operators.into_iter().map(result).collect())
    }

    pub(super) fn literal(
        &mut self,
        operation: &Operation<'a>,
        element: Element,
    ) -> Result<Value, Problem> {
        let value = attribute(operation, "value", |text| {
            attributes::constant(text, element)
        })?;
        Ok(Value::scalar(element, self.constant(value)))
    }

    /// The register that holds the result of `operator`.
    pub(super) fn compute(
        &mut self,
        operator: Operator,
        element: Element,
        a: Register,
        b: Register,
    ) -> Register {
        // Registers are already sign-extended.
        if matches!(operator, Operator::Resize(to) if to.bits() >= element.bits()) {
            return a;
        }
        let to = self.fresh(Type::Scalar(element)).register;
        self.emit(Instruction::Scalar {
            operator,
            element,
            to,
            a,
            b,
        });
        to
    }

    fn select(&mut self, [condition, set, clear]: [Value; 3]) -> Result<Value, Problem> {
        require(set.ty == clear.ty, "alternatives of one type")?;
        let (condition, result) = (condition.scalar_register()?, self.fresh(set.ty));
        let (to, set, clear) = (result.register, set.register, clear.register);
        self.emit(match result.ty {
            Type::Scalar(_) => Instruction::Select {
                to,
                condition,
                set,
                clear,
            },
            Type::View { .. } => Instruction::SelectView {
                to,
                condition,
                set,
                clear,
            },
        });
        Ok(result)
    }
}

fn operator(name: &str, to: Element) -> Option<Operator> {
    use Operator::*;
    Some(match name {
        "arith.addi" => Add,
        "arith.subi" => Subtract,
        "arith.muli" => Multiply,
        "arith.divsi" => Divide,
        "arith.floordivsi" => DivideFloor,
        "arith.ceildivsi" => DivideCeil,
        "arith.divui" => DivideUnsigned,
        "arith.remsi" => Remainder,
        "arith.remui" => RemainderUnsigned,
        "arith.andi" => And,
        "arith.ori" => Or,
        "arith.xori" => Xor,
        "arith.shli" => ShiftLeft,
        "arith.shrsi" => ShiftRight,
        "arith.shrui" => ShiftRightUnsigned,
        "arith.minsi" => Min,
        "arith.maxsi" => Max,
        "arith.minui" => MinUnsigned,
        "arith.maxui" => MaxUnsigned,
        "math.absi" => Abs,
        "arith.extsi" | "arith.trunci" | "arith.index_cast" | "arith.bitcast" => Resize(to),
        "arith.extui" | "arith.index_castui" => ZeroExtend(to),
        "arith.sitofp" => ToFloat(to),
        "arith.uitofp" => UnsignedToFloat(to),
        "arith.extf" | "arith.truncf" => FloatToFloat(to),
        "arith.fptosi" => FloatToSigned(to),
        "arith.fptoui" => FloatToUnsigned(to),
        _ => Float(float_function(name)?),
    })
}

fn float_function(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "arith.addf" => |a, b| a + b,
        "arith.subf" => |a, b| a - b,
        "arith.mulf" => |a, b| a * b,
        "arith.divf" => |a, b| a / b,
        "arith.remf" => |a, b| a % b,
        "arith.negf" => |a, _| -a,
        "arith.maxnumf" => f64::max,
        "arith.minnumf" => f64::min,
        "arith.maximumf" => scalar::maximum,
        "arith.minimumf" => scalar::minimum,
        "math.absf" => |a, _| a.abs(),
        "math.sqrt" => |a, _| a.sqrt(),
        "math.rsqrt" => |a, _| a.sqrt().recip(),
        "math.floor" => |a, _| a.floor(),
        "math.ceil" => |a, _| a.ceil(),
        "math.round" => |a, _| a.round(),
        "math.roundeven" => |a, _| a.round_ties_even(),
        "math.trunc" => |a, _| a.trunc(),
        "math.exp" => |a, _| a.exp(),
        "math.log" => |a, _| a.ln(),
        _ => return None,
    })
}

const LESS: u8 = Accept::LESS;
const EQUAL: u8 = Accept::EQUAL;
const GREATER: u8 = Accept::GREATER;

/// The number of an enumeration's case, such as a predicate.
fn case(text: &str) -> Option<usize> {
    attributes::constant(text, Element::I64)?.try_into().ok()
}

/// The only rounding that scalars have here.
fn to_nearest_even(text: &str) -> Option<()> {
    (case(text)? == 0).then_some(())
}

/// `eq, ne`, then `lt, le, gt, ge` signed and unsigned.
fn integer_comparison(text: &str) -> Option<Operator> {
    let ordered = |index: usize| Accept([LESS, LESS | EQUAL, GREATER, GREATER | EQUAL][index]);
    Some(match case(text)? {
        0 => Operator::Compare(Accept(EQUAL)),
        1 => Operator::Compare(Accept(LESS | GREATER)),
        index @ 2..=5 => Operator::Compare(ordered(index - 2)),
        index @ 6..=9 => Operator::CompareUnsigned(ordered(index - 6)),
        _ => return None,
    })
}

/// `false`, then `eq, gt, ge, lt, le, ne` ordered, `ord`, the same six unordered, `uno` and `true`.
fn float_comparison(text: &str) -> Option<Operator> {
    let relations = [
        EQUAL,
        GREATER,
        GREATER | EQUAL,
        LESS,
        LESS | EQUAL,
        LESS | GREATER,
    ];
    Some(Operator::CompareFloat(Accept(match case(text)? {
        0 => 0,
        index @ 1..=6 => relations[index - 1],
        7 => LESS | EQUAL | GREATER,
        index @ 8..=13 => relations[index - 8] | Accept::UNORDERED,
        14 => Accept::UNORDERED,
        15 => u8::MAX,
        _ => return None,
    })))
}
