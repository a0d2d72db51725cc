//! The bookkeeping of the cache: segments from the runtime, and the blocks that are cut from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Every block's size, and its offset in its segment, is a multiple of this.
pub(super) const GRAIN: usize = 512;

/// What follows each block. The runtime leaves 32 spare bytes after an allocation, and so must we.
/// Those after a segment are the runtime's, so a segment of `n` bytes can hold a block of `n`.
const GAP: usize = GRAIN;

/// Small blocks have segments of their own, since one of them can keep a segment from being freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Small,
    Large,
}

impl Class {
    pub(super) fn of(bytes: usize) -> Self {
        if bytes <= 64 << 10 {
            Self::Small
        } else {
            Self::Large
        }
    }
}

/// Where a block lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) segment: u64,
    pub(super) offset: usize,
}

#[derive(Debug)]
struct Segment {
    class: Class,
    bytes: usize,
    blocks: usize,
    /// The length of each free stretch, gap included, by its offset. No two of them touch.
    free: BTreeMap<usize, usize>,
}

#[derive(Debug, Default)]
pub(super) struct Segments {
    by_address: HashMap<u64, Segment>,
    /// Every free stretch, shortest first.
    free: BTreeSet<(Class, usize, Place)>,
    /// The size and address of each segment that has no block.
    idle: BTreeSet<(usize, u64)>,
    /// The bytes of all segments, by class.
    reserved: [usize; 2],
    idle_bytes: usize,
    in_use: usize,
    blocks: usize,
}

impl Segments {
    pub(super) fn reserved(&self) -> usize {
        self.reserved.iter().sum()
    }

    pub(super) fn reserved_for(&self, class: Class) -> usize {
        self.reserved[class as usize]
    }

    pub(super) fn in_use(&self) -> usize {
        self.in_use
    }

    /// The bytes in use, with the gap after each block.
    pub(super) fn occupied(&self) -> usize {
        self.in_use + GAP * self.blocks
    }

    /// The free bytes that cannot go back to the runtime, since a block shares their segment.
    pub(super) fn stranded(&self) -> usize {
        self.reserved() - self.idle_bytes - self.in_use
    }

    /// The address, size and class of each segment that has no block, smallest first.
    pub(super) fn idle(&self) -> impl DoubleEndedIterator<Item = (u64, usize, Class)> {
        let describe = |&(bytes, address)| (address, bytes, self.by_address[&address].class);
        self.idle.iter().map(describe)
    }

    /// Adds a segment whose first `block` bytes are in use. Both sizes are multiples of the grain.
    pub(super) fn add(&mut self, address: u64, bytes: usize, block: usize) -> Place {
        let class = Class::of(block);
        let segment = Segment {
            class,
            bytes,
            blocks: 1,
            free: BTreeMap::new(),
        };
        self.by_address.insert(address, segment);
        self.reserved[class as usize] += bytes;
        self.in_use += block;
        self.blocks += 1;
        let place = Place {
            segment: address,
            offset: 0,
        };
        self.list(place.after(block + GAP), bytes - block);
        place
    }

    /// Forgets a segment that has no block.
    pub(super) fn remove(&mut self, address: u64) {
        let place = Place {
            segment: address,
            offset: 0,
        };
        self.unlist(place);
        if let Some(Segment { class, bytes, .. }) = self.by_address.remove(&address) {
            self.idle.remove(&(bytes, address));
            self.idle_bytes -= bytes;
            self.reserved[class as usize] -= bytes;
        }
    }

    /// Cuts a block from the shortest stretch that holds it. An idle segment of more than
    /// `splittable` bytes is given only whole.
    pub(super) fn take(&mut self, bytes: usize, splittable: usize) -> Option<Place> {
        let (class, span) = (Class::of(bytes), bytes + GAP);
        let lowest = Place {
            segment: 0,
            offset: 0,
        };
        let &(_, length, place) = (self.free.range((class, span, lowest)..))
            .take_while(|stretch| stretch.0 == class)
            .find(|&&(_, length, place)| {
                let segment = &self.by_address[&place.segment];
                length == span || segment.blocks > 0 || segment.bytes <= splittable
            })?;
        self.unlist(place);
        self.list(place.after(span), length - span);
        self.in_use += bytes;
        self.blocks += 1;
        let segment = self.by_address.get_mut(&place.segment)?;
        segment.blocks += 1;
        if self.idle.remove(&(segment.bytes, place.segment)) {
            self.idle_bytes -= segment.bytes;
        }
        Some(place)
    }

    /// Frees a block, and merges it with the free stretches on either side.
    pub(super) fn give_back(&mut self, mut place: Place, bytes: usize) {
        let Some(segment) = self.by_address.get_mut(&place.segment) else {
            return;
        };
        self.in_use -= bytes;
        self.blocks -= 1;
        segment.blocks -= 1;
        if segment.blocks == 0 {
            self.idle.insert((segment.bytes, place.segment));
            self.idle_bytes += segment.bytes;
        }
        let earlier = segment.free.range(..place.offset).next_back();
        let touching = earlier.filter(|&(offset, length)| offset + length == place.offset);
        let touching = touching.map(|(&offset, _)| offset);
        let mut length = bytes + GAP + self.unlist(place.after(bytes + GAP));
        if let Some(offset) = touching {
            place.offset = offset;
            length += self.unlist(place);
        }
        self.list(place, length);
    }

    fn list(&mut self, place: Place, length: usize) {
        if let (Some(segment), 1..) = (self.by_address.get_mut(&place.segment), length) {
            segment.free.insert(place.offset, length);
            self.free.insert((segment.class, length, place));
        }
    }

    /// Takes out the free stretch that starts at `place`, and gives its length, or 0 for none.
    fn unlist(&mut self, place: Place) -> usize {
        let Some(segment) = self.by_address.get_mut(&place.segment) else {
            return 0;
        };
        let length = segment.free.remove(&place.offset).unwrap_or(0);
        self.free.remove(&(segment.class, length, place));
        length
    }
}

impl Place {
    pub(super) fn address(self) -> u64 {
        self.segment + self.offset as u64
    }

    fn after(self, bytes: usize) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SEGMENT: usize = 64 * GRAIN;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn blocks_keep_apart_and_merge_into_whole_segments(
            steps in prop::collection::vec((any::<bool>(), 1..40_usize), 1..100),
        ) {
            let (mut segments, mut live) = (Segments::default(), Vec::new());
            for (frees, number) in steps {
                if frees && !live.is_empty() {
                    let (place, bytes) = live.swap_remove(number % live.len());
                    segments.give_back(place, bytes);
                    continue;
                }
                // As close together as the runtime may put them.
                let next = (segments.reserved() / SEGMENT * (SEGMENT + 64)) as u64;
                let bytes = number * GRAIN;
                let taken = segments.take(bytes, usize::MAX);
                let place = taken.unwrap_or_else(|| segments.add(next, SEGMENT, bytes));
                prop_assert!(place.offset + bytes <= SEGMENT);
                live.push((place, bytes));
                live.sort();
                for pair in live.windows(2) {
                    let end = pair[0].0.address() + pair[0].1 as u64;
                    prop_assert!(end + 32 <= pair[1].0.address());
                }
            }
            live.into_iter().for_each(|(place, bytes)| segments.give_back(place, bytes));
            prop_assert_eq!((segments.in_use(), segments.stranded()), (0, 0));
            prop_assert_eq!(segments.free.len(), segments.reserved() / SEGMENT);
        }
    }
}
