//! Letting the checker and the profiler follow one launch together.

use crate::machine::{Event, Observer, Site, Taint, View};

/// Passes everything on to each observer.
pub struct Observers<'a>(pub Vec<&'a mut dyn Observer>);

impl Observer for Observers<'_> {
    fn begin_block(&mut self, block: u32) {
        self.0
            .iter_mut()
            .for_each(|observer| observer.begin_block(block));
    }

    fn event(&mut self, site: Site, event: &Event<'_>) {
        self.0
            .iter_mut()
            .for_each(|observer| observer.event(site, event));
    }

    fn loaded_taint(&mut self, site: Site, element: &View) -> Taint {
        let taints = self
            .0
            .iter_mut()
            .map(|observer| observer.loaded_taint(site, element));
        taints.max().unwrap_or_default()
    }

    fn end_block(&mut self, block: u32) {
        self.0
            .iter_mut()
            .for_each(|observer| observer.end_block(block));
    }
}
