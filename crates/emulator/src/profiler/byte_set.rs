//! The number of distinct bytes among many ranges of addresses.

use std::collections::HashMap;
use std::ops::Range;

use super::runs::by_page;

const PAGE_BYTES: usize = 16 << 10;

/// A bit for each byte, but only for the pages that are partly covered.
#[derive(Default)]
pub struct ByteSet {
    pages: HashMap<u64, Page>,
    len: u64,
}

#[derive(Default)]
struct Page {
    covered: usize,
    /// Empty once the whole page is covered.
    bits: Vec<u64>,
}

impl ByteSet {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn insert(&mut self, range: Range<u64>) {
        for (number, part) in by_page(range, PAGE_BYTES as u64) {
            let page = self.pages.entry(number).or_default();
            let before = page.covered;
            page.insert(part);
            self.len += (page.covered - before) as u64;
        }
    }
}

impl Page {
    fn insert(&mut self, part: Range<usize>) {
        if self.covered < PAGE_BYTES && part.len() < PAGE_BYTES {
            self.bits.resize(PAGE_BYTES / 64, 0);
            for (word, bits) in by_page(part.start as u64..part.end as u64, 64) {
                let mask = ((1u128 << bits.end) - (1 << bits.start)) as u64;
                let word = &mut self.bits[word as usize];
                self.covered += (mask & !*word).count_ones() as usize;
                *word |= mask;
            }
            if self.covered < PAGE_BYTES {
                return;
            }
        }
        *self = Self {
            covered: PAGE_BYTES,
            bits: Vec::new(),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_flag_for_each_byte() {
        let (mut set, mut flags) = (ByteSet::default(), vec![false; 200_000]);
        for round in 0..400 {
            let start = round * 7919 % 150_000;
            let end = start + [1, 63, 64, 700, 5000, 0, 129][round % 7] + round / 390 * 40_000;
            set.insert(start as u64..end as u64);
            flags[start..end].fill(true);
            assert_eq!(set.len(), flags.iter().filter(|&&flag| flag).count() as u64);
        }
    }

    #[test]
    fn a_page_that_fills_up_drops_its_bits() {
        let mut set = ByteSet::default();
        (0..1 << 12).for_each(|row| set.insert(row * 256..(row + 1) * 256));
        assert_eq!(set.len(), 1 << 20);
        assert!(set.pages.values().all(|page| page.bits.capacity() == 0));
    }
}
