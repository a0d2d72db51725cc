//! Which device to open.

use std::env;
use std::str::FromStr;

use crate::error::{Error, Result};

const VARIABLE: &str = "ASCEND_AOT_DEVICE";

/// Which device to open. It parses from `auto`, `npu`, `npu:N` or `emulator`.
///
/// ```
/// use ascend_aot::DeviceChoice;
///
/// assert_eq!("npu:3".parse::<DeviceChoice>()?, DeviceChoice::Npu(3));
/// # Ok::<(), ascend_aot::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// Card 0 if the machine has a card (`/dev/davinciN`), even one that CANN cannot open.
    /// Otherwise the emulator.
    #[default]
    Auto,
    /// The card with this index, never the emulator.
    Npu(u32),
    /// The built-in emulator.
    Emulator,
}

impl DeviceChoice {
    /// The value of `ASCEND_AOT_DEVICE`, or [`Auto`](Self::Auto) if it is unset or empty.
    ///
    /// # Errors
    ///
    /// If it has any other value.
    pub fn from_env() -> Result<Self> {
        match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
            Some(value) => Self::parse(VARIABLE, &value.to_string_lossy()),
            None => Ok(Self::Auto),
        }
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        let choice = match text {
            "auto" => Some(Self::Auto),
            "npu" => Some(Self::Npu(0)),
            "emulator" => Some(Self::Emulator),
            _ => text
                .strip_prefix("npu:")
                .and_then(|index| index.parse().ok())
                .map(Self::Npu),
        };
        choice.ok_or_else(|| {
            Error::invalid(
                name,
                "auto, npu, npu:N or emulator",
                format_args!("{text:?}"),
            )
        })
    }

    /// The card to open, or `None` for the emulator.
    pub(super) fn card(self) -> Option<u32> {
        match self {
            Self::Auto => ascend_aot_sys::card_nodes().first().map(|_| 0),
            Self::Npu(index) => Some(index),
            Self::Emulator => None,
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse("device", text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_choice_lists_the_right_ones() {
        for text in ["", "gpu", "npu:", "npu:-1", "npu:x", "NPU"] {
            let message = text.parse::<DeviceChoice>().unwrap_err().to_string();
            assert!(
                message.contains("auto, npu, npu:N or emulator"),
                "{message}"
            );
        }
    }
}
