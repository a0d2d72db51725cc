//! A map from ranges of addresses to values.

use std::collections::BTreeMap;
use std::ops::Range;

/// Disjoint, non-empty ranges with a value each. Equal neighbours merge, so the size follows the
/// number of boundaries and not the number of bytes.
#[derive(Clone, Debug)]
pub struct Intervals<T> {
    /// The start and the value, by end: the first entry after an address is the one to look at.
    by_end: BTreeMap<u64, (u64, T)>,
}

impl<T> Default for Intervals<T> {
    fn default() -> Self {
        Self {
            by_end: BTreeMap::new(),
        }
    }
}

impl<T: Copy + PartialEq> Intervals<T> {
    pub fn of(range: Range<u64>, value: T) -> Self {
        let mut intervals = Self::default();
        intervals.set(range, value);
        intervals
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<u64>, T)> {
        self.by_end
            .iter()
            .map(|(&end, &(start, value))| (start..end, value))
    }

    /// The entries that meet `range`, cut down to it.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, T)> {
        self.by_end
            .range(range.start.saturating_add(1)..)
            .map_while(move |(&end, &(start, value))| {
                let common = start.max(range.start)..end.min(range.end);
                (!common.is_empty()).then_some((common, value))
            })
    }

    pub fn meets(&self, range: Range<u64>) -> bool {
        self.within(range).next().is_some()
    }

    pub fn covers(&self, range: Range<u64>) -> bool {
        let covered: u64 = self
            .within(range.clone())
            .map(|(part, _)| part.end - part.start)
            .sum();
        covered == range.end - range.start
    }

    pub fn set(&mut self, mut range: Range<u64>, value: T) {
        if range.is_empty() {
            return;
        }
        if let Some((&end, (start, old))) = self.by_end.range_mut(range.start + 1..).next() {
            if (*start..end) == range {
                *old = value;
                return;
            }
            if *start <= range.start && range.end <= end && *old == value {
                return;
            }
            if *start < range.end {
                self.remove(range.clone());
            }
        }
        if let Some(&(start, _)) = self.by_end.get(&range.start).filter(|left| left.1 == value) {
            self.by_end.remove(&range.start);
            range.start = start;
        }
        match self.by_end.range_mut(range.end..).next() {
            Some((_, right)) if *right == (range.end, value) => right.0 = range.start,
            _ => drop(self.by_end.insert(range.end, (range.start, value))),
        }
    }

    pub fn remove(&mut self, range: Range<u64>) {
        while let Some((&end, entry)) = self.by_end.range_mut(range.start + 1..).next() {
            let (start, value) = *entry;
            if start.max(range.start) >= range.end {
                break;
            }
            if end > range.end {
                entry.0 = range.end;
            } else {
                self.by_end.remove(&end);
            }
            if start < range.start {
                self.by_end.insert(range.start, (start, value));
            }
            if end >= range.end {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn behaves_like_an_array(
            edits in prop::collection::vec((0..40u64, 0..12u64, prop::option::of(0..3u8)), 0..30),
            (from, len) in (0..40u64, 0..12u64),
        ) {
            let (mut intervals, mut array) = (Intervals::default(), [None; 52]);
            for (start, len, value) in edits {
                array[start as usize..][..len as usize].fill(value);
                match value {
                    Some(value) => intervals.set(start..start + len, value),
                    None => intervals.remove(start..start + len),
                }
            }
            let expected = &array[from as usize..][..len as usize];
            let mut found = vec![None; len as usize];
            for (range, value) in intervals.within(from..from + len) {
                found[(range.start - from) as usize..(range.end - from) as usize].fill(Some(value));
            }
            prop_assert_eq!(found, expected);
            prop_assert_eq!(intervals.covers(from..from + len), !expected.contains(&None));
        }
    }

    #[test]
    fn equal_neighbours_merge() {
        let mut intervals = Intervals::of(0..10, ());
        intervals.set(20..30, ());
        intervals.set(10..20, ());
        assert_eq!(intervals.iter().collect::<Vec<_>>(), [(0..30, ())]);
    }
}
