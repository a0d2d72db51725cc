//! A bundle that the user names.

use std::path::Path;

use anyhow::{Context, Result};
use ascend_aot::Bundle;

pub fn open(path: &Path) -> Result<Bundle> {
    Bundle::open(path).with_context(|| format!("bundle '{}'", path.display()))
}
