//! Which chips to make binaries for.

use std::ffi::CStr;

use ascend_aot_sys::{Acl, Soc};

use crate::environment;
use crate::error::{Error, ErrorKind, Result};

pub(crate) const SOC_VARIABLE: &str = "ASCEND_AOT_SOC";

/// The user's choice of chips.
pub(crate) enum Socs {
    /// The local card's, or else one of each family.
    Default,
    /// These, which may be none.
    Listed(Vec<Soc>),
}

impl Socs {
    /// The chips that the `--soc` option lists, or else those in the environment.
    pub(crate) fn chosen(option: Option<&str>) -> Result<Self> {
        match option {
            Some(list) => Self::parse(list, "--soc"),
            None => {
                let list = environment::variable(SOC_VARIABLE).unwrap_or_default();
                Self::parse(&list.to_string_lossy(), SOC_VARIABLE)
            }
        }
    }

    /// Reads names separated by commas, semicolons or spaces, or `none`.
    fn parse(list: &str, setting: &str) -> Result<Self> {
        let names: Vec<_> = list
            .split([',', ';', ' '])
            .filter(|name| !name.is_empty())
            .collect();
        match names[..] {
            [] => return Ok(Self::Default),
            [name] if name.eq_ignore_ascii_case("none") => return Ok(Self::Listed(Vec::new())),
            _ => {}
        }
        let mut socs = Vec::new();
        for name in names {
            let soc = soc_named(name, setting)?;
            if !socs.contains(&soc) {
                socs.push(soc);
            }
        }
        Ok(Self::Listed(socs))
    }

    pub(crate) fn resolve(self) -> Result<Vec<Soc>> {
        match self {
            Self::Listed(socs) => Ok(socs),
            Self::Default => match local_card() {
                Some(name) => Ok(vec![soc_named(&name, SOC_VARIABLE)?]),
                None => Ok(vec![Soc::DEFAULT_A2, Soc::DEFAULT_A3]),
            },
        }
    }
}

fn soc_named(name: &str, setting: &str) -> Result<Soc> {
    name.parse().map_err(|cause| {
        Error::new(
            ErrorKind::Setting,
            format_args!("{cause}; set {setting} to a list of those, or to `none`"),
        )
    })
}

/// The chip of this machine's cards. Asking for it initialises nothing.
fn local_card() -> Option<String> {
    ascend_aot_sys::card_nodes().first()?;
    let acl = Acl::find().ok()?;
    // SAFETY: the call has no preconditions.
    let name = unsafe { acl.aclrtGetSocName() };
    if name.is_null() {
        return None;
    }
    // SAFETY: a name that is not null is a C string that lives as long as the library.
    let name = unsafe { CStr::from_ptr(name) };
    Some(name.to_string_lossy().into_owned())
}
