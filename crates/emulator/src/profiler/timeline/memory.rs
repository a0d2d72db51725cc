//! The bandwidth that all cores share: L2, and HBM behind it.

use std::collections::HashMap;
use std::ops::Range;

use crate::profiler::chip::Chip;
use crate::profiler::runs::by_page;
use crate::profiler::step::Traffic;

const LINE_BYTES: u64 = 512;
const PAGE_LINES: usize = 64;

/// What L2 holds when a launch starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Nothing.
    Cold,
    /// Everything that the launch touches.
    Warm,
}

pub struct SharedMemory {
    l2: Link,
    hbm: Link,
    /// `None` if every access hits.
    cache: Option<Cache>,
}

impl SharedMemory {
    pub fn new(chip: &Chip, start: Start) -> Self {
        let capacity = (chip.l2_bytes / LINE_BYTES) as u32;
        Self {
            l2: Link {
                bytes_per_cycle: chip.l2_bytes_per_cycle,
                free_at: 0.0,
            },
            hbm: Link {
                bytes_per_cycle: chip.hbm_bytes_per_cycle,
                free_at: 0.0,
            },
            cache: (start == Start::Cold).then(|| Cache {
                capacity,
                ..Cache::default()
            }),
        }
    }

    /// The cycle by which traffic that asks at `now` has moved, after all that asked before.
    pub fn serve(&mut self, now: u64, address: u64, traffic: &Traffic) -> u64 {
        let mut hbm_lines = 0;
        if let Some(cache) = &mut self.cache {
            for (distance, runs) in &traffic.parts {
                let start = address.wrapping_add(*distance);
                runs.for_each(start, |run| hbm_lines += cache.touch(run, traffic.writes));
            }
        }
        self.l2
            .carry(now, traffic.bytes())
            .max(self.hbm.carry(now, hbm_lines * LINE_BYTES))
    }

    /// Whether L2 can hold all that was touched.
    pub fn everything_fits(&self) -> bool {
        self.cache
            .as_ref()
            .is_none_or(|cache| cache.fills <= cache.capacity)
    }
}

/// Carries one request at a time, at its full rate.
struct Link {
    bytes_per_cycle: f64,
    free_at: f64,
}

impl Link {
    fn carry(&mut self, now: u64, bytes: u64) -> u64 {
        if bytes == 0 {
            return now;
        }
        self.free_at = self.free_at.max(now as f64) + bytes as f64 / self.bytes_per_cycle;
        self.free_at.ceil() as u64
    }
}

/// A line stays until `capacity` others have been brought in since its last use.
#[derive(Default)]
struct Cache {
    capacity: u32,
    fills: u32,
    pages: HashMap<u64, Box<[Line; PAGE_LINES]>>,
}

#[derive(Clone, Copy, Default)]
struct Line {
    /// The number of fills at the last use; 0 if there was none.
    used_at: u32,
    dirty: bool,
}

impl Cache {
    /// Returns how many lines this moves over HBM. A line's write-back is paid for when it becomes
    /// dirty, so that a launch pays for its own outputs.
    fn touch(&mut self, bytes: Range<u64>, writes: bool) -> u64 {
        let lines = bytes.start / LINE_BYTES..bytes.end.div_ceil(LINE_BYTES);
        let mut moved = 0;
        for (number, part) in by_page(lines, PAGE_LINES as u64) {
            let page = self.pages.entry(number);
            for line in &mut page.or_insert_with(|| Box::new([Line::default(); PAGE_LINES]))[part] {
                let missed = line.used_at == 0 || self.fills - line.used_at >= self.capacity;
                if missed {
                    self.fills = self.fills.saturating_add(1);
                    line.dirty = false;
                }
                moved += u64::from(if writes { !line.dirty } else { missed });
                *line = Line {
                    used_at: self.fills,
                    dirty: line.dirty || writes,
                };
            }
        }
        moved
    }
}
