//! The observer of one launch.

use std::sync::Arc;

use super::access::{Finding, Names};
use super::allocations::Checker;
use super::races::RaceCheck;
use super::scene::Scene;
use super::streams::Stamp;
use super::undefined::DataCheck;
use crate::machine::{Event, Kernel, Memory, Observer, Site, Taint, View};

/// Checks a launch as it runs.
pub struct LaunchCheck<'a> {
    scene: Scene<'a>,
    races: RaceCheck,
    data: DataCheck,
}

impl<'a> LaunchCheck<'a> {
    pub fn new(
        checker: &'a Checker,
        kernel: &Arc<Kernel>,
        arguments: &[u8],
        memory: &'a Memory,
    ) -> Self {
        let names = Names {
            kernel: Arc::clone(kernel),
            pointers: kernel.pointers(arguments).collect(),
        };
        Self {
            scene: Scene::new(checker, names, memory),
            races: RaceCheck::default(),
            data: DataCheck::new(kernel),
        }
    }

    /// Takes in the check of other blocks of the launch. False if either has met anything, even
    /// something waived, or if their accesses conflict.
    pub fn absorb(&mut self, other: Self) -> bool {
        self.scene.is_quiet()
            && other.scene.is_quiet()
            && self
                .races
                .absorb(&mut self.scene, other.races, &other.scene)
    }

    /// Compares the launch with other streams' work, and fails with every distinct finding.
    pub fn finish(mut self, stamp: &Stamp) -> Result<(), Finding> {
        self.races.judge_stores(&mut self.scene);
        let between_streams = self.races.finish(&self.scene, stamp);
        self.scene.verdict(between_streams)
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
