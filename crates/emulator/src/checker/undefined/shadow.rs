//! Which bits of an on-chip buffer are undefined.

use std::ops::Range;

use super::lanes::Lanes;
use super::source::UNWRITTEN;
use crate::checker::region::Region;
use crate::machine::{Element, Taint, View, set_bits};

/// Sources are kept for blocks of this many bytes, the unit in which buffers are placed.
const BLOCK: usize = 32;

pub struct Shadow {
    /// A set bit for each undefined bit of the buffer.
    bits: Vec<u8>,
    /// Where the undefined data in each block came from.
    sources: Vec<Taint>,
    /// Everything from here on is as [`Shadow::reset`] leaves it.
    touched: usize,
}

impl Shadow {
    pub fn new(capacity: usize) -> Self {
        Self {
            bits: vec![0xff; capacity],
            sources: vec![UNWRITTEN; capacity / BLOCK],
            touched: 0,
        }
    }

    pub fn reset(&mut self) {
        self.bits[..self.touched].fill(0xff);
        self.sources[..self.touched.div_ceil(BLOCK)].fill(UNWRITTEN);
        self.touched = 0;
    }

    /// The source of undefined data in a view, if it holds any. A view of `i1` counts by whole
    /// bytes here.
    pub fn source_in(&self, view: &View) -> Option<Taint> {
        let mut source = None;
        Region::for_each(view, |region| {
            source = source.or_else(|| region.runs().find_map(|run| self.source_in_run(run)));
        });
        source
    }

    pub fn lanes(&self, view: &View) -> Lanes {
        Lanes::gather(&self.bits, view)
    }

    /// Makes a whole view defined, or undefined from this source.
    pub fn set_all(&mut self, view: &View, source: Option<Taint>) {
        let whole_bytes = view.element != Element::I1
            || (view.rank() == 1
                && view.inner_axis().1 == 1
                && (view.offset | view.inner_axis().0) % 8 == 0);
        if whole_bytes {
            Region::for_each(view, |region| {
                let value = if source.is_some() { 0xff } else { 0 };
                region
                    .runs()
                    .for_each(|run| self.bits[indices(run)].fill(value));
            });
        } else {
            Lanes::filled(view.sizes(), source.is_some()).scatter(&mut self.bits, view);
        }
        self.touch(view, source);
    }

    pub fn set_lanes(&mut self, view: &View, lanes: &Lanes, source: Taint) {
        lanes.scatter(&mut self.bits, view);
        self.touch(view, Some(source));
    }

    /// Makes a non-empty run of bits undefined, from this source.
    pub fn spoil(&mut self, bits: &Range<usize>, source: Taint) {
        set_bits(&mut self.bits, bits);
        self.sources[bits.start / (8 * BLOCK)..bits.end.div_ceil(8 * BLOCK)].fill(source);
        self.touched = self.touched.max(bits.end.div_ceil(8));
    }

    fn source_in_run(&self, run: Range<u64>) -> Option<Taint> {
        let (start, bits) = (run.start as usize, &self.bits[indices(run)]);
        // A fold over a chunk vectorises, where a search that can stop at any byte does not.
        let chunk = bits
            .chunks(512)
            .position(|chunk| chunk.iter().fold(0, |any, bits| any | bits) != 0)?;
        let within = bits[chunk * 512..].iter().position(|&bits| bits != 0)?;
        Some(self.sources[(start + chunk * 512 + within) / BLOCK])
    }

    fn touch(&mut self, view: &View, source: Option<Taint>) {
        Region::for_each(view, |region| {
            self.touched = self.touched.max(region.end as usize);
            if let Some(source) = source {
                let Range { start, end } = indices(region.extent());
                self.sources[start / BLOCK..end.div_ceil(BLOCK)].fill(source);
            }
        });
    }
}

fn indices(range: Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}
