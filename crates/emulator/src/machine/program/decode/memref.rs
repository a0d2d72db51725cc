//! The `memref` dialect, and the other operations that make views.

use super::{Decoder, Value, attribute, exactly, result_type, unknown, view_parts};
use crate::machine::program::attributes::{self, DYNAMIC, FullType};
use crate::machine::program::code::{Instruction, Property, Register};
use crate::machine::program::error::{Problem, require};
use crate::machine::program::reshape::{Reshape, ReshapeKind, SliceAxis};
use crate::machine::program::syntax::Operation;
use crate::machine::types::{Element, Type};

type Operands<'v> = std::slice::Iter<'v, Value>;

const RANKS_AGREE: &str = "operands and attributes that agree with the ranks";

impl<'a> Decoder<'_, 'a> {
    pub(super) fn memref(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Vec<Value>, Problem> {
        Ok(match (operation.name, operands) {
            ("memref.load", [view, indices @ ..]) => {
                let (element, indices) = element_at(*view, indices)?;
                let result = self.fresh(Type::Scalar(element));
                self.emit(Instruction::Load {
                    to: result.register,
                    view: view.register,
                    indices,
                });
                vec![result]
            }
            ("memref.store", [value, view, indices @ ..]) => {
                let (from, (_, indices)) = (value.scalar_register()?, element_at(*view, indices)?);
                self.emit(Instruction::Store {
                    from,
                    view: view.register,
                    indices,
                });
                vec![]
            }
            ("memref.cast", [source]) => {
                require(
                    result_type(operation)?.ty == source.ty,
                    "the same elements and rank",
                )?;
                vec![*source]
            }
            ("memref.dim", [view, axis]) => {
                let rank = view.as_view()?.2 as i64;
                let axis = (self.constant_value(axis.scalar_register()?))
                    .filter(|axis| (0..rank).contains(axis))
                    .ok_or(Problem::Expected("a constant axis"))?;
                vec![self.query(*view, Property::Size(axis as u8))]
            }
            ("memref.extract_aligned_pointer_as_index", [view]) => {
                view.as_view()?;
                vec![self.query(*view, Property::Base)]
            }
            ("memref.extract_strided_metadata", [view]) => self.metadata(*view)?,
            (_, [source, rest @ ..]) => vec![self.derived_view(operation, *source, rest.iter())?],
            _ => return Err(unknown(operation)),
        })
    }

    fn derived_view(
        &mut self,
        operation: &Operation<'a>,
        source: Value,
        mut rest: Operands<'_>,
    ) -> Result<Value, Problem> {
        let (mut result, source_rank) = (result_type(operation)?, source.as_view()?.2);
        let rank = result.sizes.len();
        let array = |name| attribute(operation, name, attributes::integer_array);
        let groups = || attribute(operation, "reassociation", attributes::group_lengths);
        let stated_strides = std::mem::take(&mut result.strides);
        let kind = match operation.name {
            "memref.view" => {
                let bytes = self.registers(&[DYNAMIC], &mut rest)?[0];
                ReshapeKind::Dense {
                    bytes,
                    sizes: self.registers(&result.sizes, &mut rest)?,
                }
            }
            "memref.reinterpret_cast" | "memref.subview" => {
                let static_sizes = array("static_sizes")?;
                let offsets = self.registers(&array("static_offsets")?, &mut rest)?;
                let sizes = self.registers(&static_sizes, &mut rest)?;
                let strides = self.registers(&array("static_strides")?, &mut rest)?;
                let lengths = [offsets.len(), sizes.len(), strides.len()];
                if operation.name == "memref.reinterpret_cast" {
                    require(lengths == [1, rank, rank], RANKS_AGREE)?;
                    let axes = sizes.into_iter().zip(strides).collect();
                    ReshapeKind::Strided {
                        offset: offsets[0],
                        axes,
                    }
                } else {
                    require(lengths == [source_rank; 3], RANKS_AGREE)?;
                    let kept = kept_axes(&static_sizes, &result.sizes)?;
                    if rank < source_rank {
                        result.strides = stated_strides;
                    }
                    let axis = |axis: usize| SliceAxis {
                        start: offsets[axis],
                        size: sizes[axis],
                        step: strides[axis],
                        kept: kept[axis],
                    };
                    ReshapeKind::Slice((0..source_rank).map(axis).collect())
                }
            }
            "memref.collapse_shape" => {
                let lengths = groups()?;
                require_groups(&lengths, rank, source_rank)?;
                result.strides = stated_strides;
                ReshapeKind::Collapse(lengths.into())
            }
            "memref.expand_shape" => {
                let mut lengths = groups()?;
                require_groups(&lengths, source_rank, rank)?;
                if lengths.is_empty() {
                    lengths.push(rank);
                }
                let sizes = self.registers(&array("static_output_shape")?, &mut rest)?;
                require(sizes.len() == rank, RANKS_AGREE)?;
                let mut sizes = sizes.into_iter();
                let group = |length| sizes.by_ref().take(length).collect();
                ReshapeKind::Expand(lengths.into_iter().map(group).collect())
            }
            _ => return Err(unknown(operation)),
        };
        self.reshape(source, kind, &result)
    }

    /// A dense view at an address that the program computes.
    pub(super) fn view_at(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Value, Problem> {
        let result = result_type(operation)?;
        let (element, space, _) = view_parts(result.ty)?;
        // Addresses come first. There are several if the compiler planned to alternate between
        // buffers and then found no counted loop to do it in.
        let dynamic_sizes = result.sizes.iter().filter(|&&size| size == DYNAMIC).count();
        let (addresses, sizes) = operands.split_at(operands.len().saturating_sub(dynamic_sizes));
        let bytes = self.registers(&[DYNAMIC], &mut addresses.iter())?[0];
        let sizes = self.registers(&result.sizes, &mut sizes.iter())?;
        let origin = self.fresh(Type::View {
            element,
            space,
            rank: 0,
        });
        self.constant_views[origin.register as usize] = true;
        let value = self.reshape(origin, ReshapeKind::Dense { bytes, sizes }, &result)?;

        let view = &self.code.views[value.register as usize];
        if let Some(extent) = view.extent().filter(|_| !view.is_empty()) {
            let footprint = &mut self.code.footprint[space as usize];
            *footprint = (*footprint).max(extent.end.clamp(0, space.capacity() as i64) as usize);
        }
        Ok(value)
    }

    /// The same value as another type of the same width.
    pub(super) fn retype(
        &mut self,
        operation: &Operation<'a>,
        operands: &[Value],
    ) -> Result<Value, Problem> {
        let ([source], result) = (exactly(operands)?, result_type(operation)?);
        match (source.ty, result.ty) {
            (Type::Scalar(from), Type::Scalar(to)) if from.bits() == to.bits() => {
                Ok(Value::scalar(to, source.register))
            }
            (
                Type::View {
                    element: from,
                    rank,
                    ..
                },
                Type::View { element: to, .. },
            ) if from.bits() == to.bits() && rank == result.sizes.len() => {
                self.reshape(source, ReshapeKind::Retype, &result)
            }
            _ => Err(Problem::Expected("types of the same width and rank")),
        }
    }

    fn metadata(&mut self, view: Value) -> Result<Vec<Value>, Problem> {
        let (element, space, rank) = view.as_view()?;
        let kind = ReshapeKind::Strided {
            offset: self.constant(0),
            axes: Box::default(),
        };
        let ty = Type::View {
            element,
            space,
            rank: 0,
        };
        let base = self.reshape(
            view,
            kind,
            &FullType {
                ty,
                sizes: vec![],
                strides: vec![],
            },
        )?;
        let properties = [Property::Offset]
            .into_iter()
            .chain((0..rank as u8).map(Property::Size))
            .chain((0..rank as u8).map(Property::Stride));
        Ok([base]
            .into_iter()
            .chain(properties.map(|property| self.query(view, property)))
            .collect())
    }

    fn query(&mut self, view: Value, property: Property) -> Value {
        let result = self.fresh(Type::Scalar(Element::I64));
        self.emit(Instruction::Query {
            to: result.register,
            view: view.register,
            property,
        });
        result
    }

    /// Emits a reshape, or does it now if all that it depends on is constant.
    fn reshape(
        &mut self,
        source: Value,
        kind: ReshapeKind,
        result: &FullType,
    ) -> Result<Value, Problem> {
        let (element, space, rank) = view_parts(result.ty)?;
        require(
            space == source.as_view()?.1,
            "a result in the memory of the source",
        )?;
        require(result.strides.len() <= rank, RANKS_AGREE)?;
        let stated_strides = result.strides.as_slice().into();
        let reshape = Reshape {
            source: source.register,
            element,
            kind,
            stated_strides,
        };
        let mut constant = self.constant_views[source.register as usize];
        reshape.for_each_scalar(|register| constant &= self.constant_scalars[register as usize]);
        let value = self.fresh(result.ty);
        if constant {
            reshape.apply(&self.code.scalars, &mut self.code.views, value.register);
            self.constant_views[value.register as usize] = true;
        } else {
            self.emit(Instruction::Reshape {
                to: value.register,
                reshape: Box::new(reshape),
            });
        }
        Ok(value)
    }

    /// Registers for a list of constants in which each dynamic entry takes the next operand.
    fn registers(
        &mut self,
        entries: &[i64],
        operands: &mut Operands<'_>,
    ) -> Result<Box<[Register]>, Problem> {
        let register = |&entry| match entry {
            DYNAMIC => operands
                .next()
                .ok_or(Problem::Expected("more operands"))?
                .scalar_register(),
            _ => Ok(self.constant(entry)),
        };
        entries.iter().map(register).collect()
    }
}

fn element_at(view: Value, indices: &[Value]) -> Result<(Element, Box<[Register]>), Problem> {
    let (element, _, rank) = view.as_view()?;
    require(indices.len() == rank, "an index for each axis")?;
    Ok((
        element,
        indices
            .iter()
            .map(|index| index.scalar_register())
            .collect::<Result<_, _>>()?,
    ))
}

/// Which axes of a slice remain in a result that may lack some of size 1.
fn kept_axes(sizes: &[i64], result_sizes: &[i64]) -> Result<Vec<bool>, Problem> {
    let mut remaining = result_sizes.iter().peekable();
    let keep = |&size: &i64| remaining.next_if(|&&next| size != 1 || next == 1).is_some();
    let kept: Vec<bool> = sizes.iter().map(keep).collect();
    require(remaining.next().is_none(), RANKS_AGREE)?;
    Ok(kept)
}

/// Checks that groups of these lengths turn `many` axes into `few`. No groups stand for rank 0.
fn require_groups(lengths: &[usize], few: usize, many: usize) -> Result<(), Problem> {
    let covers = few == 0 || lengths.iter().sum::<usize>() == many;
    require(
        lengths.len() == few && covers && !lengths.contains(&0),
        RANKS_AGREE,
    )
}
