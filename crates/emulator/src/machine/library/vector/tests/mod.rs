//! Calls on hand-made operands. The kernels in the root crate's `tests/families` check the calls
//! as the compiler makes them; these check what a Triton kernel cannot ask for.

mod alignment;
mod conversions;
mod layouts;
mod limits;
mod values;

use bytemuck::{Pod, cast_slice};

use super::resolve;
use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;
use crate::machine::library::operands::Operands;
use crate::machine::library::vector_call::VectorMemory;
use crate::machine::types::{Element, Space, Type};
use crate::machine::view::View;

const UB_BYTES: usize = 8192;

#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "a call has few operands")]
enum Operand {
    View(View),
    Scalar(Element, i64),
}

fn strided(element: Element, address: u64, axes: &[(i64, i64)]) -> Operand {
    Operand::View(View::new(Space::Ub, element, address).with_axes(axes))
}

fn row(element: Element, address: u64, len: i64) -> Operand {
    strided(element, address, &[(len, 1)])
}

fn declared(operands: &[Operand]) -> Vec<Type> {
    let type_of = |operand: &Operand| match *operand {
        Operand::View(view) => Type::View {
            element: view.element,
            space: view.space,
            rank: view.rank(),
        },
        Operand::Scalar(element, _) => Type::Scalar(element),
    };
    operands.iter().map(type_of).collect()
}

#[derive(Default)]
struct Bench {
    ub: Buffer,
    scratch: Buffer,
}

impl Bench {
    fn ub(&mut self) -> &mut [u8] {
        self.ub.slice(UB_BYTES)
    }

    fn put<T: Pod>(&mut self, address: usize, values: &[T]) {
        self.ub()[address..][..size_of_val(values)].copy_from_slice(cast_slice(values));
    }

    fn get<T: Pod>(&mut self, address: usize, len: usize) -> Vec<T> {
        cast_slice(&self.ub()[address..])[..len].to_vec()
    }

    fn with<R>(
        &mut self,
        operands: &[Operand],
        run: impl FnOnce(&mut VectorMemory<'_>, &Operands<'_>) -> R,
    ) -> R {
        let (mut registers, mut scalars, mut views) = (Vec::new(), Vec::new(), Vec::new());
        for &operand in operands {
            match operand {
                Operand::View(view) => {
                    registers.push(views.len() as u32);
                    views.push(view);
                }
                Operand::Scalar(_, value) => {
                    registers.push(scalars.len() as u32);
                    scalars.push(value);
                }
            }
        }
        run(
            &mut VectorMemory {
                ub: self.ub.slice(UB_BYTES),
                scratch: &mut self.scratch,
            },
            &Operands {
                registers: &registers,
                scalars: &scalars,
                views: &views,
            },
        )
    }

    fn call(&mut self, symbol: &str, operands: &[Operand]) -> Result<(), FaultKind> {
        let call = resolve(symbol, &declared(operands)).expect(symbol);
        self.with(operands, call.run)
    }
}
