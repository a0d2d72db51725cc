//! Calls on hand-made operands. The kernels in the root crate's `tests/families` check the calls
//! as the compiler makes them; these check what a Triton kernel cannot ask for.

mod alignment;
mod broadcasts;
mod conversions;
mod layouts;
mod limits;
mod overruns;
mod values;

use bytemuck::{Pod, cast_slice};

use super::{VectorCall, VectorMemory};
use crate::machine::buffer::Buffer;
use crate::machine::fault::FaultKind;
use crate::machine::library::operands::Operands;
use crate::machine::types::{Element, Space, Type};
use crate::machine::view::View;

/// The part of UB that the tests look at.
const UB_BYTES: usize = 8192;

#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "a call has few operands")]
enum Operand {
    View(View),
    Scalar(Element, i64),
}

impl Operand {
    fn shifted(self, elements: i64) -> Self {
        match self {
            Self::View(view) => Self::View(view.shifted(elements)),
            Self::Scalar(..) => self,
        }
    }
}

fn strided(element: Element, address: u64, axes: &[(i64, i64)]) -> Operand {
    Operand::View(View::new(Space::Ub, element, address).with_axes(axes))
}

fn row(element: Element, address: u64, len: i64) -> Operand {
    strided(element, address, &[(len, 1)])
}

/// Contiguous rows that lie `stride` apart.
fn matrix(element: Element, address: u64, [rows, columns]: [i64; 2], stride: i64) -> Operand {
    strided(element, address, &[(rows, stride), (columns, 1)])
}

/// Planes of contiguous rows.
fn planes(element: Element, address: u64, sizes: [i64; 3], strides: [i64; 2]) -> Operand {
    let [planes, rows, columns] = sizes;
    strided(
        element,
        address,
        &[(planes, strides[0]), (rows, strides[1]), (columns, 1)],
    )
}

fn resolve(symbol: &str, operands: &[Operand]) -> Option<VectorCall> {
    let type_of = |operand: &Operand| match *operand {
        Operand::View(view) => Type::View {
            element: view.element,
            space: view.space,
            rank: view.rank(),
        },
        Operand::Scalar(element, _) => Type::Scalar(element),
    };
    VectorCall::resolve(symbol, &operands.iter().map(type_of).collect::<Vec<_>>())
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
                ub: self.ub.slice(Space::Ub.capacity()),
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
        let call = resolve(symbol, operands).expect(symbol);
        self.with(operands, |memory, operands| {
            call.run(memory, operands, &call.check(operands)?)
        })
    }
}

/// Whether a call runs. If not, it must be refused by name as one that the library gets wrong.
fn runs(symbol: &str, operands: &[Operand]) -> bool {
    match Bench::default().call(symbol, operands) {
        Ok(()) => true,
        Err(FaultKind::Mishandled { symbol: named, .. }) if *named == *symbol => false,
        Err(other) => panic!("{symbol} {operands:?}: {other}"),
    }
}

/// Asserts, for each call, whether it runs.
#[track_caller]
fn assert_verdicts(cases: &[(&str, &[Operand], bool)]) {
    let mut wrong = Vec::new();
    for (index, &(symbol, operands, expected)) in cases.iter().enumerate() {
        if runs(symbol, operands) != expected {
            wrong.push((index, symbol));
        }
    }
    assert_eq!(wrong, [], "these cases got the other verdict");
}
