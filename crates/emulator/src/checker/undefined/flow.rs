//! How undefined lanes pass through a vector call.

use super::lanes::Lanes;
use super::shadow::Shadow;
use super::source;
use crate::machine::{CLEAN, Element, Flow, Role, Taint, VectorOperation, View};

/// Updates UB's shadow for a call. Its scratch space and its overrun become undefined, from
/// `leftovers`.
pub fn follow(ub: &mut Shadow, call: &VectorOperation<'_>, leftovers: Taint) {
    let with = |wanted| {
        call.views
            .iter()
            .filter(move |(role, _)| *role == wanted)
            .map(|(_, view)| view)
    };
    // A call that picks from nothing does not write even its count.
    if call.flow == Flow::Whole && with(Role::Read).all(View::is_empty) {
        return;
    }
    let mut sources = with(Role::Read).filter_map(|view| ub.source_in(view));
    let source = match call.flow {
        // In a masked store, the last operand holds what the target had.
        Flow::Select { .. } => sources.next_back(),
        _ => sources.next().map(source::computed),
    };
    let source = source.or((call.taint != CLEAN).then_some(call.taint));
    // Results can lie on top of the inputs, so those are read first.
    let undefined = source.map(|source| {
        let inputs: Vec<_> = with(Role::Read)
            .map(|view| (view, ub.lanes(view)))
            .collect();
        (source, inputs)
    });
    with(Role::Scratch).for_each(|view| ub.set_all(view, Some(leftovers)));
    for bits in call.overrun {
        ub.spoil(bits, leftovers);
    }
    for view in with(Role::Written).filter(|view| !view.is_empty()) {
        match &undefined {
            Some((source, inputs)) => {
                ub.set_lanes(view, &result(call, inputs, view.sizes()), *source)
            }
            None => ub.set_all(view, None),
        }
    }
}

type Input<'a> = (&'a View, Lanes);

fn result(call: &VectorOperation<'_>, inputs: &[Input<'_>], sizes: &[i64]) -> Lanes {
    let scalar = call.taint != CLEAN;
    if let (
        Flow::Select {
            set_is_view,
            clear_is_view,
        },
        [mask, operands @ ..],
    ) = (call.flow, inputs)
    {
        let mut operands = operands.iter();
        let mut side = |is_view: bool| match is_view.then(|| operands.next()).flatten() {
            Some((_, lanes)) => lanes.resized(sizes),
            None => Lanes::filled(sizes, scalar),
        };
        return select(call.ub, mask, [side(set_is_view), side(clear_is_view)]);
    }

    let mut result = Lanes::filled(sizes, scalar);
    let whole = result.layout;
    for (position, (_, input)) in inputs.iter().enumerate() {
        let from = input.layout;
        match call.flow {
            Flow::Aligned | Flow::Select { .. } => result.absorb(input),
            Flow::Along(axis) => {
                let mut gathered = from.sizes().to_vec();
                gathered
                    .iter_mut()
                    .skip(axis)
                    .take(1)
                    .for_each(|size| *size = 1);
                result.absorb(&input.resized(&gathered));
            }
            Flow::Permute { order } => {
                let axes = axes_of(&from);
                let axes: Vec<_> = order[..axes.len()]
                    .iter()
                    .map(|&axis| axes[usize::from(axis)])
                    .collect();
                result.merge(&whole, input, &from.with_axes(&axes));
            }
            Flow::Interleave => result.merge(&every(&whole, position, inputs.len()), input, &from),
            Flow::Deinterleave { first } => {
                let step = (from.inner_axis().0 / whole.inner_axis().0).max(1);
                result.merge(&whole, input, &every(&from, first, step as usize));
            }
            Flow::Whole => result.absorb(&Lanes::filled(&[], input.any())),
        }
    }
    if let [a, b] = inputs {
        for deciding in [a, b]
            .into_iter()
            .filter_map(|input| deciding_lanes(call, input))
        {
            let deciding = deciding.resized(sizes).marks;
            result
                .marks
                .iter_mut()
                .zip(deciding)
                .for_each(|(mark, decides)| *mark &= !decides);
        }
    }
    result
}

fn select(ub: &[u8], (view, undefined): &Input<'_>, [set, mut result]: [Lanes; 2]) -> Lanes {
    let picks_set = Lanes::gather(ub, view).resized(result.layout.sizes());
    for ((mark, set), pick) in result.marks.iter_mut().zip(set.marks).zip(picks_set.marks) {
        *mark = set & pick | *mark & !pick;
    }
    result.absorb(undefined);
    result
}

/// The lanes of an operand that fix the result whatever the other is: false in `and`, and true in
/// `or`. That is how a bounds mask hides a comparison of lanes that were not loaded.
fn deciding_lanes(call: &VectorOperation<'_>, (view, undefined): &Input<'_>) -> Option<Lanes> {
    let deciding = match call.symbol.split('_').next()? {
        "vand" => 0,
        "vor" if view.element == Element::I1 => 1,
        _ => return None,
    };
    let mut lanes = Lanes::gather(call.ub, view);
    for (value, undefined) in lanes.marks.iter_mut().zip(&undefined.marks) {
        *value = u8::from(*value == deciding) & !undefined;
    }
    Some(lanes)
}

fn axes_of(view: &View) -> Vec<(i64, i64)> {
    view.sizes()
        .iter()
        .copied()
        .zip(view.strides().iter().copied())
        .collect()
}

/// The lanes `first`, `first + step` and so on, along the last axis.
fn every(layout: &View, first: usize, step: usize) -> View {
    let mut axes = axes_of(layout);
    if let Some((size, stride)) = axes.last_mut() {
        (*size, *stride) = (
            (*size as usize).saturating_sub(first).div_ceil(step) as i64,
            step as i64,
        );
    }
    layout.shifted(first as i64).with_axes(&axes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Pipe, Space, Work};

    const LEFTOVERS: Taint = 7;

    fn call<'a>(flow: Flow, views: &'a [(Role, View)]) -> VectorOperation<'a> {
        VectorOperation {
            symbol: "",
            pipe: Pipe::V,
            work: Work::Shuffle,
            flow,
            views,
            overrun: &[],
            taint: CLEAN,
            ub: &[],
        }
    }

    fn bits(len: i64) -> View {
        View::new(Space::Ub, Element::I1, 0).with_axes(&[(len, 1)])
    }

    #[test]
    fn an_overrun_is_undefined_to_the_bit() {
        let mut ub = Shadow::new(64);
        ub.set_all(&bits(32), None);
        let (views, overrun) = ([(Role::Written, bits(3))], [3..5, 7..18]);
        let call = VectorOperation {
            overrun: &overrun,
            ..call(Flow::Aligned, &views)
        };
        follow(&mut ub, &call, LEFTOVERS);
        let expected = (0..32).map(|bit| u8::from(matches!(bit, 3..5 | 7..18)));
        assert_eq!(ub.lanes(&bits(32)).marks, expected.collect::<Vec<_>>());
        assert_eq!(ub.source_in(&bits(32)), Some(LEFTOVERS));
    }

    #[test]
    fn picking_from_nothing_defines_nothing() {
        let mut ub = Shadow::new(64);
        let views = [(Role::Read, bits(0)), (Role::Written, bits(64))];
        follow(&mut ub, &call(Flow::Whole, &views), LEFTOVERS);
        assert_eq!(ub.lanes(&bits(64)).marks, [1; 64]);
    }
}
