//! Finds what a library symbol means, and runs it.

use super::context::Context;
use super::cube::{self, Mma};
use super::families::family;
use super::lock::LockCall;
use super::on_chip::check_view;
use super::operands::Operands;
use super::vector::{Overrun, VectorCall, VectorMemory};
use super::{copy, debug};
use crate::machine::fault::{Awaited, FaultKind};
use crate::machine::observer::{Event, Role, VectorOperation};
use crate::machine::types::{Element, Pipe, Space, Type};
use crate::machine::view::{MAX_RANK, View};

/// The most views that a vector call has.
const MAX_VIEWS: usize = 8;

/// A library function as one program declares it.
pub struct Routine {
    symbol: Box<str>,
    types: Box<[Type]>,
    kind: Kind,
}

type TransferFn = fn(&mut Context<'_, '_>, &str, &Operands<'_>) -> Result<(), FaultKind>;

enum Kind {
    /// With the positions of the views among its operands.
    Vector(VectorCall, Box<[usize]>),
    Transfer(TransferFn),
    Mma(Mma),
    Lock(LockCall),
    Print,
    Assert,
    Nothing,
}

impl Routine {
    /// `None` if the symbol is unknown, or is declared with operands that it does not take.
    pub fn resolve(symbol: &str, types: Box<[Type]>) -> Option<Self> {
        family(symbol)?;
        let kind = (transfer(symbol, &types).map(Kind::Transfer))
            .or_else(|| Mma::resolve(symbol, &types).map(Kind::Mma))
            .or_else(|| support(symbol, &types))
            .or_else(|| vector(symbol, &types))?;
        Some(Self {
            symbol: symbol.into(),
            types,
            kind,
        })
    }

    pub fn types(&self) -> &[Type] {
        &self.types
    }

    /// Whether it changes anything that no event describes: a lock's word, or the host's output.
    pub fn has_unseen_effect(&self) -> bool {
        matches!(self.kind, Kind::Lock(_) | Kind::Print)
    }

    /// Runs the call, or returns what the core must wait for before it tries again.
    #[inline]
    pub fn run(
        &self,
        context: &mut Context<'_, '_>,
        operands: &Operands<'_>,
    ) -> Result<Option<Awaited>, FaultKind> {
        match &self.kind {
            Kind::Vector(call, views) => self.run_vector(call, views, context, operands)?,
            Kind::Transfer(run) => run(context, &self.symbol, operands)?,
            Kind::Mma(mma) => mma.run(context, &self.symbol, operands)?,
            Kind::Lock(call) => return call.run(context, operands.view(0)),
            Kind::Print => debug::print(context, operands, self.types[debug::VALUE])?,
            Kind::Assert => debug::assert(context, operands, self.types[debug::VALUE])?,
            Kind::Nothing => {}
        }
        Ok(None)
    }

    fn run_vector(
        &self,
        call: &VectorCall,
        views: &[usize],
        context: &mut Context<'_, '_>,
        operands: &Operands<'_>,
    ) -> Result<(), FaultKind> {
        let mut largest = 0;
        for &position in views {
            largest = largest.max(check_view(operands.view(position))?);
        }
        let overrun = call.check(operands)?;
        context.charge(largest.max(overrun.elements) * size_of::<f32>() as u64);
        if context.is_observed() {
            self.announce_vector(call, views, &overrun, context, operands);
        }
        let chip = &mut *context.chip;
        call.run(
            &mut VectorMemory {
                ub: chip.ub.bytes(),
                scratch: &mut chip.scratch,
            },
            operands,
            &overrun,
        )
    }

    #[inline(never)]
    fn announce_vector(
        &self,
        call: &VectorCall,
        positions: &[usize],
        overrun: &Overrun,
        context: &mut Context<'_, '_>,
        operands: &Operands<'_>,
    ) {
        let Some(observer) = &mut context.observer else {
            return;
        };
        let mut views = [(Role::Read, View::new(Space::Ub, Element::I8, 0)); MAX_VIEWS];
        for ((slot, &role), &position) in views.iter_mut().zip(&call.roles).zip(positions) {
            *slot = (role, *operands.view(position));
        }
        let operation = VectorOperation {
            symbol: &self.symbol,
            pipe: Pipe::V,
            work: call.work,
            flow: call.flow,
            views: &views[..positions.len()],
            overrun: overrun.bits(),
            taint: context.state.taint,
            ub: context.chip.ub.bytes(),
        };
        context.state.report(*observer, &Event::Vector(operation));
    }
}

fn vector(symbol: &str, types: &[Type]) -> Option<Kind> {
    let mut views = Vec::new();
    for (position, ty) in types.iter().enumerate() {
        match ty {
            Type::View {
                space: Space::Ub, ..
            } => views.push(position),
            Type::View { .. } => return None,
            Type::Scalar(_) => {}
        }
    }
    let call = VectorCall::resolve(symbol, types)?;
    (views.len() <= MAX_VIEWS).then(|| Kind::Vector(call, views.into()))
}

fn transfer(symbol: &str, types: &[Type]) -> Option<TransferFn> {
    use Space::{Gm, L0c, L1, Ub};
    let is = |prefix| symbol.starts_with(prefix);
    let (source, target, scalars) = match *types {
        [
            Type::Scalar(_),
            Type::View {
                space: L1,
                rank: 1,
                element,
            },
        ] if is("set_l1_2d_") => {
            let is_known = matches!(
                element,
                Element::I8 | Element::F16 | Element::Bf16 | Element::F32
            );
            return is_known.then_some(cube::fill_l1);
        }
        [
            Type::View {
                element: from,
                space: from_space,
                rank: from_rank,
            },
            Type::View {
                element: to,
                space: to_space,
                rank: to_rank,
            },
            ref scalars @ ..,
        ] if scalars.iter().all(|ty| matches!(ty, Type::Scalar(_))) => (
            (from, from_space, from_rank),
            (to, to_space, to_rank),
            scalars.len(),
        ),
        _ => return None,
    };
    if let ((from, L0c, 4), (to, Gm, 2), 4) = (source, target, scalars) {
        return (is("fixpipe_nz2nd_") && cube::converts(from, to)).then_some(cube::fixpipe);
    }
    if source.0 != target.0 || source.0 == Element::I1 {
        return None;
    }
    let same_rank = source.2 == target.2 && (1..MAX_RANK).contains(&source.2);
    Some(match (source.1, target.1, scalars) {
        (Gm, Ub, 3) if same_rank && is("load_gm_to_ubuf_") => copy::load_ub,
        (Ub, Gm, 1) if same_rank && is("store_ubuf_to_gm_") => copy::store_ub,
        (Gm, L1, 0 | 1) if same_rank && is("load_gm_to_cbuf_") => copy::load_l1,
        (Gm, L1, 0) if (source.2, target.2) != (2, 4) => return None,
        (Gm, L1, 0) if is("nd2nz_forbias_") => cube::load_bias,
        (Gm, L1, 0) if is("nd2nz_") => cube::load_fractal,
        _ => return None,
    })
}

/// Locks and debugging.
fn support(symbol: &str, types: &[Type]) -> Option<Kind> {
    match types {
        [] if symbol.ends_with("init_debug") || symbol.ends_with("finish_debug") => {
            Some(Kind::Nothing)
        }
        [
            Type::View {
                element: Element::I64,
                space: Space::Gm,
                ..
            },
        ] => LockCall::resolve(symbol).map(Kind::Lock),
        [Type::Scalar(_), Type::Scalar(_), _, ..] => match family(symbol)? {
            "print" => Some(Kind::Print),
            "assert" => Some(Kind::Assert),
            _ => None,
        },
        _ => None,
    }
}
