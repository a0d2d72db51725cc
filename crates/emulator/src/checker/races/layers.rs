//! A map of so few keys that walking a list beats hashing or a tree.

/// Values by key, in the order of their first use.
pub struct Layers<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Layers<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V> Layers<K, V> {
    /// The key's value, which `make` gives if it has none yet.
    #[inline]
    pub fn layer(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let position = self.0.iter().position(|(other, _)| *other == key);
        let position = position.unwrap_or_else(|| {
            self.0.push((key, make()));
            self.0.len() - 1
        });
        &mut self.0[position].1
    }
}
