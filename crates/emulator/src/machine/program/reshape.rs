//! The operations that make one view from another. They touch no memory and check nothing: a
//! program routinely describes more than it goes on to access.

use super::attributes::DYNAMIC;
use crate::machine::types::Element;
use crate::machine::view::View;

pub struct Reshape {
    /// The view register to start from.
    pub source: u32,
    pub element: Element,
    pub kind: ReshapeKind,
    /// The strides that the result's type states, where `kind` leaves those of unit axes open.
    pub stated_strides: Box<[i64]>,
}

/// Every `u32` is a scalar register.
pub enum ReshapeKind {
    /// The same layout.
    Retype,
    /// A dense view that starts `bytes` after the source.
    Dense {
        bytes: u32,
        sizes: Box<[u32]>,
    },
    /// The same base with a new offset, and a new size and stride for each axis.
    Strided {
        offset: u32,
        axes: Box<[(u32, u32)]>,
    },
    Slice(Box<[SliceAxis]>),
    /// Merges runs of axes of these lengths.
    Collapse(Box<[usize]>),
    /// Splits each axis into axes of these sizes.
    Expand(Box<[Box<[u32]>]>),
}

pub struct SliceAxis {
    pub start: u32,
    pub size: u32,
    pub step: u32,
    /// False for an axis of size 1 that the result lacks.
    pub kept: bool,
}

impl Reshape {
    /// Calls `visit` with each scalar register that the result depends on.
    pub fn for_each_scalar(&self, mut visit: impl FnMut(u32)) {
        match &self.kind {
            ReshapeKind::Retype | ReshapeKind::Collapse(_) => {}
            ReshapeKind::Dense { bytes, sizes } => {
                sizes.iter().chain([bytes]).copied().for_each(visit)
            }
            ReshapeKind::Strided { offset, axes } => {
                visit(*offset);
                axes.iter()
                    .flat_map(|&(size, stride)| [size, stride])
                    .for_each(visit);
            }
            ReshapeKind::Slice(axes) => {
                axes.iter()
                    .flat_map(|axis| [axis.start, axis.size, axis.step])
                    .for_each(visit);
            }
            ReshapeKind::Expand(groups) => groups.iter().flatten().copied().for_each(visit),
        }
    }

    /// Writes the result to the view register `to`, which is not the source.
    #[inline]
    pub fn apply(&self, scalars: &[i64], views: &mut [View], to: u32) {
        let [source, view] = views
            .get_disjoint_mut([self.source as usize, to as usize])
            .expect("a result has a register of its own");
        let value = |register: u32| scalars[register as usize];
        (view.base, view.offset) = (source.base, source.offset);
        (view.element, view.space, view.parameter) = (self.element, source.space, source.parameter);
        view.clear_axes();
        match &self.kind {
            ReshapeKind::Retype => {
                for (&size, &stride) in source.sizes().iter().zip(source.strides()) {
                    view.push_axis(size, stride);
                }
            }
            ReshapeKind::Dense { bytes, sizes } => {
                (view.base, view.offset) = (source.address().wrapping_add_signed(value(*bytes)), 0);
                push_dense(view, sizes, 1, scalars);
            }
            ReshapeKind::Strided { offset, axes } => {
                view.offset = value(*offset);
                for &(size, stride) in axes {
                    view.push_axis(value(size), value(stride));
                }
            }
            ReshapeKind::Slice(axes) => {
                for (axis, &stride) in axes.iter().zip(source.strides()) {
                    view.offset = view
                        .offset
                        .wrapping_add(value(axis.start).wrapping_mul(stride));
                    if axis.kept {
                        view.push_axis(value(axis.size), value(axis.step).wrapping_mul(stride));
                    }
                }
            }
            ReshapeKind::Collapse(lengths) => {
                let mut start = 0;
                for length in lengths {
                    let sizes = &source.sizes()[start..start + length];
                    let inner = sizes
                        .iter()
                        .rposition(|&size| size != 1)
                        .unwrap_or(length - 1);
                    let size = sizes
                        .iter()
                        .fold(1, |all: i64, &size| all.wrapping_mul(size));
                    view.push_axis(size, source.strides()[start + inner]);
                    start += length;
                }
            }
            ReshapeKind::Expand(groups) => {
                for (axis, sizes) in groups.iter().enumerate() {
                    push_dense(
                        view,
                        sizes,
                        source.strides().get(axis).copied().unwrap_or(1),
                        scalars,
                    );
                }
            }
        }
        for (axis, &stride) in self.stated_strides.iter().enumerate() {
            if stride != DYNAMIC {
                view.set_axis(axis, view.sizes()[axis], stride);
            }
        }
    }
}

/// Adds axes that are dense among themselves, the innermost with `stride`.
fn push_dense(view: &mut View, sizes: &[u32], mut stride: i64, scalars: &[i64]) {
    let first = view.rank();
    sizes.iter().for_each(|_| view.push_axis(0, 0));
    for (axis, &size) in sizes.iter().enumerate().rev() {
        view.set_axis(first + axis, scalars[size as usize], stride);
        stride = stride.wrapping_mul(scalars[size as usize]);
    }
}
