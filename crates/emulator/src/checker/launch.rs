//! The observer of one launch.

use std::sync::Arc;

use super::access::{Finding, Names};
use super::allocations::Checker;
use super::races::RaceCheck;
use super::scene::Scene;
use super::streams::Stamp;
use super::undefined::DataCheck;
use crate::machine::{Event, Kernel, Observer, Site, Taint, View};

/// Checks a launch as it runs.
pub struct LaunchCheck<'a> {
    scene: Scene<'a>,
    races: RaceCheck,
    data: DataCheck,
}

impl<'a> LaunchCheck<'a> {
    pub fn new(checker: &'a Checker, kernel: &Arc<Kernel>, arguments: &[u8]) -> Self {
        let names = Names {
            kernel: Arc::clone(kernel),
            pointers: kernel.pointers(arguments).collect(),
        };
        Self {
            scene: Scene::new(checker, names),
            races: RaceCheck::default(),
            data: DataCheck::new(kernel),
        }
    }

    /// Compares the launch with other streams' work, and fails with the first finding.
    pub fn finish(self, stamp: &Stamp) -> Result<(), Finding> {
        let between_streams = self.races.finish(&self.scene, stamp);
        self.scene.finding.map_or(between_streams, Err)
    }
}

impl Observer for LaunchCheck<'_> {
    fn begin_block(&mut self, block: u32) {
        self.scene.block = block;
        self.races.begin_block();
        self.data.begin_block();
    }

    fn event(&mut self, site: Site, event: &Event<'_>) {
        self.races.event(&mut self.scene, site, event);
        self.data.event(&mut self.scene, site, event);
    }

    fn loaded_taint(&mut self, site: Site, element: &View) -> Taint {
        self.data.loaded_taint(&mut self.scene, site, element)
    }

    fn end_block(&mut self, _block: u32) {
        self.races.end_block(&mut self.scene);
    }
}
