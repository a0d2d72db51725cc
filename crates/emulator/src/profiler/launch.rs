//! The observer of one launch, which adds what it saw to the profile.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::machine::{Core, Event, Kernel, Observer, Pipe, Site};

use super::Profiler;
use super::chip::Chip;
use super::counter::Counter;
use super::metrics::{Estimate, PipeTimes};
use super::profile::LaunchProfile;
use super::recorder::Recorder;
use super::step::{Action, Steps, Traffic};
use super::timeline::{Activity, Outcome, Start, Timeline};
use super::trace::{ChipCore, Label, Slice, Track};

/// Observes a launch. Unless [`Launch::finish`] is called, the profile stays as it was.
pub struct Launch<'a> {
    profiler: &'a mut Profiler,
    kernel: &'a Kernel,
    chip: Chip,
    counter: Counter,
    recorder: Recorder<'a>,
    cold: Timeline,
    warm: Timeline,
    extrapolated: bool,
}

impl<'a> Launch<'a> {
    pub fn new(profiler: &'a mut Profiler, kernel: &'a Kernel) -> Self {
        let (soc, chip) = (profiler.soc, Chip::new(profiler.soc));
        let uses_cube = kernel.cores().contains(&Core::Cube);
        let slots = if uses_cube {
            soc.cube_cores()
        } else {
            soc.vector_cores()
        } as usize;
        let room = if profiler.traced {
            profiler.profile.trace.room()
        } else {
            0
        };
        Self {
            profiler,
            kernel,
            chip,
            counter: Counter::default(),
            recorder: Recorder::new(kernel.cores()),
            cold: Timeline::new(&chip, slots, Start::Cold, room),
            warm: Timeline::new(&chip, slots, Start::Warm, 0),
            extrapolated: false,
        }
    }

    /// Adds the launch, all of whose blocks have ended, to the profile.
    pub fn finish(self, label: &crate::label::Text) {
        let Self {
            profiler,
            kernel,
            chip,
            ..
        } = self;
        let steps = self.recorder.steps();
        let (counts, arguments) = self.counter.finish(profiler.soc, kernel.parameters());
        let cold = self.cold.finish(steps);
        let warm_end = if cold.fits_l2 {
            self.warm.finish(steps).end
        } else {
            cold.end
        };

        let busy = |pipe: Pipe| {
            cold.slots
                .iter()
                .flat_map(|slot| &slot.busy)
                .map(move |core| core[pipe as usize])
        };
        let busiest = Pipe::ALL.map(|pipe| chip.microseconds(busy(pipe).max().unwrap_or(0)));
        let cubes = f64::from(profiler.soc.cube_cores());
        let estimate = Estimate {
            estimated_us: chip.microseconds(cold.end),
            warm_us: chip.microseconds(warm_end),
            floor_us: chip.hbm_microseconds(counts.floor_bytes),
            busy_us: PipeTimes::from_array(busiest),
            mean_cube_busy_us: chip.microseconds(busy(Pipe::M).sum()) / cubes,
            extrapolated: self.extrapolated,
        };

        let profile = &mut profiler.profile;
        if profiler.traced {
            let earlier_us = profile.estimate.estimated_us;
            let time = |cycles| earlier_us + chip.microseconds(cycles);
            profile.trace.cut |= cold.cut || self.extrapolated;
            for_each_slice(&cold, kernel, steps, |track, start, end, label| {
                profile.trace.push(Slice {
                    track,
                    start_us: time(start),
                    end_us: time(end),
                    label,
                });
            });
        }
        profile.add(
            LaunchProfile {
                kernel: kernel.name().to_owned(),
                counts,
                estimate,
                arguments,
            },
            label,
        );
    }
}

impl Observer for Launch<'_> {
    fn begin_block(&mut self, _block: u32) {}

    fn event(&mut self, site: Site, event: &Event<'_>) {
        self.counter.event(site.core, event);
        self.recorder.event(site, event);
    }

    fn end_block(&mut self, _block: u32) {
        self.counter.end_block();
        let recording = Rc::new(self.recorder.end_block());
        self.extrapolated |= recording.dropped > 0;
        self.cold
            .submit(Rc::clone(&recording), self.recorder.steps());
        self.warm.submit(recording, self.recorder.steps());
    }
}

fn for_each_slice(
    outcome: &Outcome,
    kernel: &Kernel,
    steps: &Steps,
    mut visit: impl FnMut(Track, u64, u64, Arc<Label>),
) {
    visit(
        Track::Launches,
        0,
        outcome.end,
        Label::named(kernel.name()).into(),
    );
    let lead = kernel.cores()[0];
    let mut labels = HashMap::new();
    for (index, slot) in outcome.slots.iter().enumerate() {
        let on_chip = |core| match core {
            Core::Cube => ChipCore::Cube(index),
            _ if lead != Core::Cube => ChipCore::Vector(index),
            Core::Vector0 => ChipCore::Vector(2 * index),
            Core::Vector1 => ChipCore::Vector(2 * index + 1),
        };
        for run in &slot.blocks {
            let label = Label::named(format!("block {}", run.block)).into();
            visit(
                Track::Blocks(on_chip(lead)),
                run.start,
                run.end.unwrap_or(run.start),
                label,
            );
        }
        for span in &slot.spans {
            let label = labels.entry(span.activity);
            let label = label.or_insert_with(|| Arc::new(describe(span.activity, kernel, steps)));
            let track = Track::Pipe(on_chip(span.core), span.pipe);
            visit(track, span.start, span.end, Arc::clone(label));
        }
    }
}

fn describe(activity: Activity, kernel: &Kernel, steps: &Steps) -> Label {
    let step = match activity {
        Activity::BlockStart => return Label::named("block start"),
        Activity::Scalar => return Label::named("scalar"),
        Activity::Work(step) => step,
    };
    let mut label = Label::named(steps.name(step));
    if let Action::Work {
        instruction,
        traffic,
        ..
    } = &steps.get(step).action
    {
        label.source = kernel.location(*instruction).map(ToString::to_string);
        label.bytes = traffic.as_ref().map(Traffic::bytes);
    }
    label
}
