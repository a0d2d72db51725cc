//! The settings that the library takes from the environment.

use std::ffi::OsString;

use ascend_aot_emulator::{Cann, Emulator, EmulatorBuilder};

/// Applies a variable's value, or says what was expected.
type Apply = fn(EmulatorBuilder, &str) -> Result<EmulatorBuilder, String>;

const VARIABLES: [(&str, Apply); 8] = [
    ("ASCEND_AOT_EMULATOR_SOC", |builder, value| {
        Ok(builder.soc(value.parse().map_err(|error| format!("{error}"))?))
    }),
    (
        "ASCEND_AOT_EMULATOR_DEVICES",
        |builder, value| match value.parse() {
            Ok(count @ 1..=64) => Ok(builder.devices(count)),
            _ => Err("expected a number from 1 to 64".into()),
        },
    ),
    ("ASCEND_AOT_EMULATOR_CANN", |builder, value| match value {
        "8.5" => Ok(builder.cann(Cann::V8_5)),
        "9" => Ok(builder.cann(Cann::V9)),
        _ => Err("expected 8.5 or 9".into()),
    }),
    ("ASCEND_AOT_EMULATOR_CHECK", |builder, value| match value {
        "0" | "1" => Ok(builder.check(value == "1")),
        _ => Err("expected 0 or 1".into()),
    }),
    ("ASCEND_AOT_EMULATOR_WAIVE", |builder, value| {
        value.split(',').try_fold(builder, |builder, waiver| {
            Ok(builder.waive(waiver.parse().map_err(|form| format!("expected {form}"))?))
        })
    }),
    ("ASCEND_AOT_STOP_ON_NAN", |builder, value| match value {
        "0" | "1" => Ok(builder.stop_on_nan(value == "1")),
        _ => Err("expected 0 or 1".into()),
    }),
    (
        "ASCEND_AOT_EMULATOR_COLLECTIVE_TIMEOUT",
        |builder, value| {
            let seconds = value
                .parse()
                .map_err(|_| "expected a whole number of seconds")?;
            Ok(builder.collective_timeout(std::time::Duration::from_secs(seconds)))
        },
    ),
    ("ASCEND_AOT_EMULATOR_BUDGET", |builder, value| {
        Ok(builder.budget(value.parse().map_err(|_| "expected a number of steps")?))
    }),
];

/// An empty variable counts as unset.
pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Emulator, String> {
    let mut builder = Emulator::builder();
    for (name, apply) in VARIABLES {
        if let Some(value) = lookup(name).filter(|value| !value.is_empty()) {
            builder = apply(builder, &value.to_string_lossy())
                .map_err(|expected| format!("{name} is {value:?}: {expected}"))?;
        }
    }
    Ok(builder.build())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(suffix: &str, value: &str) -> Result<Emulator, String> {
        from_variables(|name| name.ends_with(suffix).then(|| value.into()))
    }

    #[test]
    fn variables_choose_the_settings() {
        assert_eq!(with("SOC", "Ascend910B1").unwrap().soc().cube_cores(), 24);
        assert!(with("CHECK", "1").unwrap().checks());
        assert!(with("WAIVE", "race@k.py:3,equal-stores").is_ok());
        assert!(
            with("WAIVE", "race@k.py")
                .unwrap_err()
                .contains("KIND@FILE:LINE")
        );
        assert!(!with("CHECK", "").unwrap().checks());
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for suffix in ["SOC", "DEVICES", "CANN", "CHECK", "BUDGET"] {
            let message = with(suffix, "-3").unwrap_err();
            assert!(message.starts_with(&format!("ASCEND_AOT_EMULATOR_{suffix} is \"-3\": ")));
        }
    }
}
