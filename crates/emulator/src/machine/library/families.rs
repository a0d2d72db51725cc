//! The families of library calls that the emulator has.

/// How the symbols of each family start. A symbol of no family is refused, so this list is whole,
/// and the root crate's `tests/families` demands a Triton kernel that reaches each entry.
#[rustfmt::skip]
pub const FAMILIES: &[&str] = &[
    "load_gm_to_ubuf", "store_ubuf_to_gm", "load_gm_to_cbuf", "set_l1",
    "nd2nz", "nd2nz_forbias", "mma_tile", "mma_tile_with", "fixpipe",
    "sync_block_lock", "sync_block_unlock", "free_lock_var",
    "print", "assert", "init_debug", "finish_debug",
    "vadd", "vsub", "vmul", "vdiv", "vmax", "vmin", "vpow", "mul_extended",
    "vadds", "vmuls", "vmaxs", "vmins",
    "vand", "vor", "vxor", "vnot", "vshls", "vshrs",
    "vabs", "vrelu", "vexp", "vln", "vsqrt", "vrsqrt", "vrec",
    "vcmp", "vcmps", "vsel_vv", "vsel_vs", "vsel_sv", "vsel_ss", "vcast",
    "arange", "copy_ubuf_to_ubuf", "broadcast", "broadcast_scalar",
    "broadcast_first_axis", "broadcast_middle_axis", "broadcast_last_axis",
    "transpose", "flip", "interleave", "deinterleave", "gather", "vgathermask",
    "reduce_sum", "reduce_prod", "reduce_max", "reduce_min",
    "reduce_andi", "reduce_ori", "reduce_xori",
    "reduce_max_with_index", "reduce_min_with_index",
    "cumsum", "cumprod", "sort", "sort_with_index",
];

/// The entry of [`FAMILIES`] that has most words in common with the start of `symbol`.
pub fn family(symbol: &str) -> Option<&'static str> {
    let name = ["_mlir_ciface_", "enablevc_"]
        .iter()
        .find_map(|prefix| symbol.strip_prefix(prefix))
        .unwrap_or(symbol);
    let starts_name = |family: &&str| {
        name.strip_prefix(family)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    FAMILIES
        .iter()
        .copied()
        .filter(starts_name)
        .max_by_key(|family| family.len())
}
