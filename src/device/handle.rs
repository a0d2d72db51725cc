//! The handle to an open device.

use std::fmt;
use std::sync::Arc;

use ascend_aot_bundle::ImageKind;

use super::constants::Constants;
use super::kernels::{Kernels, LoadedKernel};
use crate::driver::{Cores, Session};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::{MemoryUsage, Pinned, Pool};

/// A card, or an emulator of one. Clones share it, and it closes when nothing made from it is left.
///
/// Any thread may use it and what it makes. Each such call, and each drop, makes the device's
/// context the thread's current one; code that must not see that uses the
/// [`engine`](crate::engine) layer.
///
/// ```
/// let device = ascend_aot::Device::auto()?;
/// println!("{device} has {} vector cores", device.cores().vector);
/// let stream = device.stream()?;
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    session: Arc<Session>,
    pool: Arc<Pool>,
    kernels: Kernels,
    constants: Constants,
    settings: Settings,
}

#[derive(Default)]
pub(super) struct Settings {
    pub(super) exact_allocations: bool,
    pub(super) sync_launches: bool,
    pub(super) looks_for_nan: bool,
    #[cfg(feature = "emulator")]
    pub(super) profiles: bool,
    #[cfg(feature = "emulator")]
    pub(super) emulator: Option<ascend_aot_emulator::Emulator>,
}

impl Device {
    pub(super) fn new(session: Session, settings: Settings) -> Self {
        let session = Arc::new(session);
        Self(Arc::new(Shared {
            pool: Pool::new(Arc::clone(&session), !settings.exact_allocations),
            session,
            kernels: Kernels::default(),
            constants: Constants::default(),
            settings,
        }))
    }

    /// The chip's name, such as `Ascend910B4`.
    pub fn soc(&self) -> &'static str {
        self.session().soc.name()
    }

    /// The numbers of its cores.
    pub fn cores(&self) -> Cores {
        self.session().cores
    }

    /// Whether this is the built-in emulator.
    pub fn is_emulated(&self) -> bool {
        self.session().images == ImageKind::Emulator
    }

    /// Allocates `len` zeros in pinned host memory, for asynchronous copies.
    ///
    /// # Errors
    ///
    /// If the runtime has no such memory left.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::zeroed(self.session(), self.pool(), len)
    }

    /// The device memory that this handle's allocator holds.
    pub fn memory_usage(&self) -> MemoryUsage {
        self.pool().usage()
    }

    /// Gives cached memory back to the runtime. This also happens by itself when memory runs out.
    ///
    /// # Errors
    ///
    /// If the runtime refuses.
    pub fn trim(&self) -> Result<()> {
        Ok(self.pool().trim()?)
    }

    /// Closes the device, as dropping it does, and reports what no drop could.
    ///
    /// # Errors
    ///
    /// The first failure of any drop since it was opened, such as a fault in a stream that nobody
    /// waited for. Or else that something made from it is still alive, and keeps it open.
    pub fn close(self) -> Result<()> {
        let (session, failure) = (
            Arc::downgrade(self.session()),
            self.session().noted_failure(),
        );
        drop(self);
        match (failure.get(), session.strong_count()) {
            (Some(error), _) => Err(error.clone().into()),
            (None, 0) => Ok(()),
            (None, _) => Err(Error::unsupported(
                "the device is still in use",
                "drop its clones, streams, events, graphs, tensors and pinned buffers first",
            )),
        }
    }

    pub(crate) fn session(&self) -> &Arc<Session> {
        &self.0.session
    }

    pub(crate) fn pool(&self) -> &Arc<Pool> {
        &self.0.pool
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    #[cfg(feature = "emulator")]
    pub(super) fn variant_of(&self, symbol: &str) -> Option<String> {
        self.0.kernels.variant_of(symbol)
    }

    /// Whether the library must look for a new NaN itself, since the device does not.
    pub(crate) fn looks_for_nan(&self) -> bool {
        self.settings().looks_for_nan
    }

    pub(crate) fn syncs_launches(&self) -> bool {
        self.settings().sync_launches
    }

    pub(crate) fn load(&self, kernel: &Kernel) -> Result<Arc<LoadedKernel>> {
        self.0.kernels.load(self.session(), kernel)
    }

    pub(super) fn constants(&self) -> &Constants {
        &self.0.constants
    }
}

/// As in `npu:0 (Ascend910B4)` or `emulator (Ascend910B4)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_emulated() {
            write!(f, "emulator ({})", self.soc())
        } else {
            write!(f, "npu:{} ({})", self.session().index(), self.soc())
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
