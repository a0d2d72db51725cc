//! Tables that an op keeps on the device.

use std::sync::OnceLock;

use crate::element::Element;
use crate::error::Result;
use crate::kernel::{Queue, Table};
use crate::tensor::{Region, TensorView};

/// A vector that an op keeps in device memory, declared as a `static`.
///
/// A [`Device`](crate::Device) uploads it on first use, during a capture too. An engine's
/// [`Prepared`](crate::engine::Prepared) has those that its dry run used.
///
/// ```
/// use ascend_aot::extend::Constant;
///
/// static SQUARES: Constant<i32> = Constant::new("squares", || (0..4).map(|i| i * i).collect());
///
/// let stream = ascend_aot::Device::auto()?.stream()?;
/// assert_eq!(stream.download_vec(&SQUARES.on(&stream)?)?, [0, 1, 4, 9]);
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Debug)]
pub struct Constant<T> {
    name: &'static str,
    make: fn() -> Vec<T>,
    values: OnceLock<Vec<T>>,
}

impl<T: Element> Constant<T> {
    /// `make` runs once in a process. `name` appears in errors.
    pub const fn new(name: &'static str, make: fn() -> Vec<T>) -> Self {
        Self {
            name,
            make,
            values: OnceLock::new(),
        }
    }

    /// The copy on the queue's device.
    ///
    /// # Errors
    ///
    /// If the upload fails, or an engine has not prepared it.
    #[inline]
    pub fn on<'a>(&'static self, queue: &'a impl Queue) -> Result<TensorView<'a, T>> {
        let values = self.values.get_or_init(self.make);
        if values.is_empty() {
            return Ok(TensorView::absent());
        }
        let bytes = queue.constant(Table {
            name: self.name,
            bytes: bytemuck::cast_slice(values),
        })?;
        let region = Region::dense(&[values.len()], size_of::<T>())?;
        Ok(TensorView::new(region.at(bytes.region())))
    }
}
