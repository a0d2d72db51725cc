# Sourced by the scripts that need a fixed compiler: it selects the Rust that Cargo.toml declares as
# the oldest supported, with aarch64 as the $triple to build for.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

triple=aarch64-unknown-linux-gnu
version=$(sed -n 's/^rust-version = "\(.*\)"$/\1.0/p' Cargo.toml)
rust=$(conda_prefix "rust-${version%.0}" "rust=$version" "rust-std-$triple=$version")

export PATH=$rust/bin:$PATH CARGO_TARGET_DIR=$root/target/oldest-rust
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
[[ $(rustc --version) == "rustc $version "* ]] || fail "rustc is not $version"
