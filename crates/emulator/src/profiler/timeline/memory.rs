//! The bandwidth that all cores share: L2, and HBM behind it.

use std::collections::HashMap;
use std::ops::Range;

use crate::profiler::chip::Chip;
use crate::profiler::runs::by_page;
use crate::profiler::step::Traffic;

const LINE_BYTES: u64 = 512;
const PAGE_LINES: usize = 64;
/// Transfers take turns in pieces of at most this size, so that a short one does not wait for the
/// whole of every long one.
const PIECE_BYTES: u64 = 4096;

/// What L2 holds when a launch starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Nothing.
    Cold,
    /// Everything that the launch touches.
    Warm,
}

/// What is left of a transfer.
#[derive(Clone, Copy)]
pub struct Flight {
    pub pieces: u64,
    /// What it would take on a chip that it had to itself.
    cycles: u64,
    l2_bytes: u64,
    hbm_bytes: u64,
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

    /// Starts a transfer that takes its core at least `cycles`.
    pub fn begin(&mut self, address: u64, traffic: &Traffic, cycles: u64) -> Flight {
        let mut hbm_lines = 0;
        if let Some(cache) = &mut self.cache {
            for (distance, runs) in &traffic.parts {
                let start = address.wrapping_add(*distance);
                runs.for_each(start, |run| hbm_lines += cache.touch(run, traffic.writes));
            }
        }
        let l2_bytes = traffic.bytes();
        Flight {
            pieces: l2_bytes.div_ceil(PIECE_BYTES),
            cycles,
            l2_bytes,
            hbm_bytes: hbm_lines * LINE_BYTES,
        }
    }

    /// Moves a piece that asks at `now`, after all that asked before. Returns when it is through.
    pub fn move_piece(&mut self, now: u64, flight: &mut Flight) -> u64 {
        let shares = [
            &mut flight.cycles,
            &mut flight.l2_bytes,
            &mut flight.hbm_bytes,
        ];
        let [cycles, l2_bytes, hbm_bytes] = shares.map(|left| {
            let share = *left / flight.pieces;
            *left -= share;
            share
        });
        flight.pieces -= 1;
        (now + cycles)
            .max(self.l2.carry(now, l2_bytes))
            .max(self.hbm.carry(now, hbm_bytes))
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
