//! The compiler options that a kernel may set, by Triton-Ascend's names.

use std::collections::BTreeMap;

use ascend_aot_bundle::Constant;

pub(crate) type Options = BTreeMap<String, Constant>;

#[derive(Clone, Copy)]
enum Kind {
    Switch,
    Count,
    OneOf(&'static [&'static str]),
}

/// Each option with its flag for `bishengir-compile`. One with no flag is the front end's.
#[rustfmt::skip]
const KNOWN: [(&str, Kind, &str); 17] = [
    ("multibuffer", Kind::Switch, "enable-auto-multi-buffer"),
    ("enable_auto_bind_sub_block", Kind::Switch, "enable-auto-bind-sub-block"),
    ("enable_hivm_auto_cv_balance", Kind::Switch, "enable-hivm-auto-cv-balance"),
    ("sync_solver", Kind::Switch, "enable-hivm-graph-sync-solver"),
    ("unit_flag", Kind::Switch, "enable-hivm-unit-flag-sync"),
    ("inject_barrier_all", Kind::Switch, "enable-hivm-inject-barrier-all-sync"),
    ("inject_block_all", Kind::Switch, "enable-hivm-inject-block-all-sync"),
    ("disable_auto_inject_block_sync", Kind::Switch, "disable-auto-inject-block-sync"),
    ("limit_auto_multi_buffer_only_for_local_buffer", Kind::Switch, "limit-auto-multi-buffer-only-for-local-buffer"),
    ("limit_auto_multi_buffer_of_local_buffer", Kind::OneOf(&["no-limit", "no-l0c"]), "limit-auto-multi-buffer-of-local-buffer"),
    ("set_workspace_multibuffer", Kind::Count, "set-workspace-multibuffer"),
    ("tile_mix_vector_loop", Kind::Count, "tile-mix-vector-loop"),
    ("tile_mix_cube_loop", Kind::Count, "tile-mix-cube-loop"),
    ("debug", Kind::Switch, ""),
    ("enable_linearize", Kind::Switch, ""),
    ("enable_nd2nz_on_vector", Kind::Switch, ""),
    ("enable_select_analysis", Kind::Switch, ""),
];

/// The option's flag, or what is wrong with it.
pub(crate) fn check(name: &str, value: &Constant) -> Result<&'static str, String> {
    let Some(&(_, kind, flag)) = KNOWN.iter().find(|(known, ..)| *known == name) else {
        let names = KNOWN.map(|(known, ..)| known).join(", ");
        return Err(format!("unknown option {name:?}; the options are {names}"));
    };
    let expected = match (kind, value) {
        (Kind::Switch, Constant::Bool(_)) | (Kind::Count, Constant::Int(0..)) => return Ok(flag),
        (Kind::OneOf(words), Constant::Text(word)) if words.contains(&&**word) => return Ok(flag),
        (Kind::Switch, _) => "true or false".to_owned(),
        (Kind::Count, _) => "a count".to_owned(),
        (Kind::OneOf(words), _) => format!("one of {words:?}"),
    };
    Err(format!("the option `{name}` must be {expected}"))
}

/// Leaves out what Python also accepts and these chips ignore, such as `num_warps`.
pub(crate) fn effective(options: &Options) -> Options {
    let mut options = options.clone();
    options.retain(|name, value| check(name, value).is_ok());
    options
}

/// The arguments for `bishengir-compile`.
pub(crate) fn flags(options: &Options) -> Vec<String> {
    let flag = |(name, value): (&String, &Constant)| {
        let flag = check(name, value).ok().filter(|flag| !flag.is_empty())?;
        Some(format!("--{flag}={value}"))
    };
    options.iter().filter_map(flag).collect()
}

/// The warning for a variant that fits only with the compiler's defaults.
pub(crate) fn dropped(options: &Options) -> String {
    let pairs = options
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    format!(
        "does not fit on the chip with {}, so it is compiled with the default options; use \
         smaller tiles to keep them",
        pairs.collect::<Vec<_>>().join(", ")
    )
}
