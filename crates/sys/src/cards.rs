//! Finding cards without loading CANN.

use std::fs;
use std::path::Path;

/// The N of each `/dev/davinciN` that the driver has made, in order.
pub fn card_nodes() -> Vec<u32> {
    card_nodes_in(Path::new("/dev"))
}

/// The driver also makes `davinci_manager`, which is no card.
fn card_nodes_in(folder: &Path) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut numbers: Vec<_> = entries
        .filter_map(|entry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix("davinci")?
                .parse()
                .ok()
        })
        .collect();
    numbers.sort_unstable();
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_numbered_node_is_a_card() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["davinci_manager", "davinci10", "davinci5", "null"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        assert_eq!(card_nodes_in(folder.path()), [5, 10]);
        assert!(card_nodes_in(&folder.path().join("missing")).is_empty());
    }
}
