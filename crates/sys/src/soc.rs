//! The chips that we support. The figures are those of CANN's platform files.

use std::fmt;
use std::str::FromStr;

/// A generation of chips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Atlas A2: `Ascend910B1` to `Ascend910B4`.
    A2,
    /// Atlas A3: `Ascend910_93xx`.
    A3,
}

impl Family {
    /// The name that bundles record.
    pub const fn name(self) -> &'static str {
        match self {
            Self::A2 => "A2",
            Self::A3 => "A3",
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A supported chip, parsed from the name that `aclrtGetSocName` gives.
///
/// ```
/// use ascend_aot_sys::{Family, Soc};
///
/// let soc: Soc = "Ascend910B4".parse()?;
/// assert_eq!((soc.family(), soc.cube_cores(), soc.vector_cores()), (Family::A2, 20, 40));
/// // Despite its name, this is a first-generation chip.
/// assert!("Ascend910B".parse::<Soc>().is_err());
/// # Ok::<(), ascend_aot_sys::UnsupportedSoc>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Soc {
    name: &'static str,
    family: Family,
    cube_cores: u32,
    megahertz: u32,
    l2_mib: u64,
    memory_gib: u64,
}

impl Soc {
    /// The A2 chip to use when none is named: `Ascend910B4`.
    pub const DEFAULT_A2: Self = Self::row("Ascend910B4", Family::A2, 20, 1500, 96, 32);
    /// The A3 chip to use when none is named: `Ascend910_9382`.
    pub const DEFAULT_A3: Self = Self::row("Ascend910_9382", Family::A3, 24, 1800, 192, 64);

    /// Every supported chip.
    pub const ALL: &'static [Self] = &[
        Self::row("Ascend910B1", Family::A2, 24, 1850, 192, 64),
        Self::row("Ascend910B2", Family::A2, 24, 1800, 192, 64),
        // Its platform file gives no memory size, so this is the 910B2's.
        Self::row("Ascend910B2C", Family::A2, 24, 1800, 192, 64),
        Self::row("Ascend910B3", Family::A2, 20, 1800, 192, 64),
        Self::DEFAULT_A2,
        Self::row("Ascend910B4-1", Family::A2, 20, 1500, 168, 32),
        Self::row("Ascend910_9362", Family::A3, 20, 1500, 168, 64),
        Self::row("Ascend910_9363", Family::A3, 20, 1500, 168, 32),
        Self::row("Ascend910_9372", Family::A3, 20, 1800, 192, 64),
        Self::row("Ascend910_9381", Family::A3, 24, 1800, 192, 64),
        Self::DEFAULT_A3,
        Self::row("Ascend910_9391", Family::A3, 24, 1850, 192, 64),
        Self::row("Ascend910_9392", Family::A3, 24, 1850, 192, 64),
    ];

    const fn row(
        name: &'static str,
        family: Family,
        cube_cores: u32,
        megahertz: u32,
        l2_mib: u64,
        memory_gib: u64,
    ) -> Self {
        Self {
            name,
            family,
            cube_cores,
            megahertz,
            l2_mib,
            memory_gib,
        }
    }

    /// The name that ACL reports.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The chip that the compiler is told of. It does not know every name that ACL does.
    pub fn compiler_target(self) -> &'static str {
        match self.name {
            "Ascend910_9363" => "Ascend910_9362",
            name => name,
        }
    }

    /// The chip's generation.
    pub const fn family(self) -> Family {
        self.family
    }

    /// The number of cube (matrix) cores.
    pub const fn cube_cores(self) -> u32 {
        self.cube_cores
    }

    /// The number of vector cores: two for each cube core.
    pub const fn vector_cores(self) -> u32 {
        2 * self.cube_cores
    }

    /// The cores' clock rate.
    pub const fn megahertz(self) -> u32 {
        self.megahertz
    }

    /// The size of the shared L2 cache.
    pub const fn l2_bytes(self) -> u64 {
        self.l2_mib << 20
    }

    /// The size of global memory.
    pub const fn memory_bytes(self) -> u64 {
        self.memory_gib << 30
    }
}

impl Default for Soc {
    fn default() -> Self {
        Self::DEFAULT_A2
    }
}

impl fmt::Display for Soc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl FromStr for Soc {
    type Err = UnsupportedSoc;

    fn from_str(name: &str) -> Result<Self, UnsupportedSoc> {
        let soc = Self::ALL.iter().find(|soc| soc.name == name);
        soc.copied().ok_or_else(|| UnsupportedSoc {
            name: name.to_owned(),
        })
    }
}

/// A chip name that is not in [`Soc::ALL`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the chip {name:?} is not supported; the supported chips are {}",
    supported_names()
)]
pub struct UnsupportedSoc {
    name: String,
}

impl UnsupportedSoc {
    /// The name that was refused.
    pub fn name(&self) -> &str {
        &self.name
    }
}

fn supported_names() -> String {
    let names: Vec<_> = Soc::ALL.iter().map(|soc| soc.name).collect();
    names.join(", ")
}
