//! Running a trial on guarded memory, in each way that a program can, against the reference.

use std::collections::BTreeSet;

use super::Rng;
use super::expected::Comparison;
use super::guarded::{Guarded, guard};
use super::numbers::decode;
use super::op::{Family, Op};
use super::operands::Operands;
use super::trial::Trial;
use crate::engine::{Context, DryRun, Workspace};
use crate::{Device, Kernel, Result, Stream};

/// Odd, so that rows start at every alignment.
const GAP: usize = 3;

/// A trial's operands, in guarded memory.
struct Staged {
    memory: Vec<Guarded>,
    operands: Operands,
}

impl Staged {
    fn new(trial: &Trial, stream: &Stream, gap: usize) -> Result<Self> {
        let mut memory = Vec::new();
        let operands = trial.place(|slot| -> Result<_> {
            let mut guarded = Guarded::new(stream, slot, gap)?;
            guarded.write(stream, &trial.bytes(slot))?;
            let tensor = guarded.tensor.clone();
            memory.push(guarded);
            Ok(tensor)
        })?;
        let operands = operands.completed(stream)?;
        Ok(Self { memory, operands })
    }

    /// Gives the inputs the values of `trial`, which has the same shapes.
    fn rewrite(&mut self, trial: &Trial, stream: &Stream) -> Result<()> {
        let mut pairs = self.memory.iter_mut().zip(trial.tensors());
        pairs.try_for_each(|(memory, slot)| memory.write(stream, &trial.bytes(slot)))
    }

    fn compare(&self, trial: &Trial, stream: &Stream) -> Result<Comparison> {
        stream.synchronize()?;
        let (expected, mut total) = (trial.expected()?, Comparison::default());
        for (memory, slot) in self.memory.iter().zip(trial.tensors()) {
            let name = slot.parameter.name;
            let expected = expected.iter().find(|(known, _)| *known == name);
            total = total.and(match (memory.read(stream)?, expected) {
                (None, _) => Comparison::failed(format!("memory beside `{name}` was written")),
                (Some(bytes), Some((_, expected))) => {
                    let mut found = decode(slot.dtype, &bytes);
                    let unwritten = decode(slot.dtype, guard(slot.dtype))[0];
                    for (found, expected) in found.iter_mut().zip(&expected.values) {
                        if expected.is_nan() && *found == unwritten {
                            *found = f64::NAN;
                        }
                    }
                    expected.compare(name, &found)
                }
                (Some(_), None) if slot.parameter.is_written() => {
                    Comparison::failed(format!("the reference lacks `{name}`"))
                }
                (Some(bytes), None) if bytes != trial.bytes(slot) => {
                    Comparison::failed(format!("the input `{name}` was written"))
                }
                _ => Comparison::default(),
            });
        }
        Ok(total)
    }
}

impl Trial {
    /// Launches it on `stream`, and compares every tensor that it writes with the reference.
    ///
    /// # Errors
    ///
    /// The op's own, or a fault on the device.
    pub fn verify(&self, stream: &Stream) -> Result<Comparison> {
        self.verify_with_gaps(stream, 0)
    }

    /// The same, with `gap` elements after each row of every operand that may have gaps.
    ///
    /// # Errors
    ///
    /// The same.
    pub fn verify_with_gaps(&self, stream: &Stream, gap: usize) -> Result<Comparison> {
        let staged = Staged::new(self, stream, gap)?;
        staged.operands.launch(stream)?;
        staged.compare(self, stream)
    }

    /// Captures this trial, and replays the graph on the values of `later`.
    fn verify_replayed(&self, later: &Self, stream: &mut Stream) -> Result<Comparison> {
        let mut staged = Staged::new(self, stream, GAP)?;
        let graph = stream.capture(|capture| staged.operands.launch(capture))?;
        // An operand that the host has replaced is no longer the one in the graph.
        let is_in_place = (staged.memory.iter().zip(self.tensors())).all(|(memory, slot)| {
            let used = staged.operands.at(slot.position);
            used.is_some_and(|used| used.region.address == memory.tensor.region.address)
        });
        let trial = if is_in_place { later } else { self };
        staged.rewrite(trial, stream)?;
        stream.replay(&graph)?;
        staged.compare(trial, stream)
    }

    /// Runs as an engine would, with exactly the workspace that a dry run asks for.
    fn verify_as_engine(&self, stream: &Stream) -> Result<Comparison> {
        let staged = Staged::new(self, stream, GAP)?;
        let dry_run = DryRun::new(&Context::of(stream.device()));
        staged.operands.launch(&dry_run)?;
        // Using the stream makes its context the thread's.
        let memory = stream.empty::<u8>(&[dry_run.workspace_size()])?;
        stream.synchronize()?;
        let prepared = dry_run.prepare()?;
        let workspace = Workspace::new(memory.as_ptr(), memory.len());
        // SAFETY: all of it belongs to the stream's context, and stays until the wait below.
        let launched =
            (staged.operands).launch(&unsafe { prepared.on(stream.as_raw(), workspace) });
        stream.synchronize().and(launched)?;
        staged.compare(self, stream)
    }
}

impl Op {
    /// Tests every sample against the reference: in each of its types, on a stream, in a graph
    /// whose inputs change after its capture, and on an engine's queue. Open `device` with the
    /// [checker](crate::DeviceOptions::check).
    ///
    /// # Panics
    ///
    /// At the first sample that fails.
    pub fn assert_right(&'static self, device: &Device) {
        let cases = |seed| (self.samples)(&mut Rng::with_seed(seed), device.cores());
        let mut stream = device.stream().expect("a stream");
        for (number, pair) in cases(0).into_iter().zip(cases(1)).enumerate() {
            let [trials, later] = <[_; 2]>::from(pair).map(|case| {
                (self.trials([case]))
                    .unwrap_or_else(|error| panic!("sample {number} of {}: {error}", self.name))
            });
            // The types take turns at the three ways, which costs a third of all pairs.
            for turn in 0..3 {
                let at = (number + turn) % trials.len();
                let (trial, later) = (&trials[at], later[at].clone().reseeded(1));
                let (way, outcome) = match turn {
                    0 => ("on a stream", trial.verify(&stream)),
                    1 => ("replayed", trial.verify_replayed(&later, &mut stream)),
                    _ => ("as an engine", trial.verify_as_engine(&stream)),
                };
                assert_passed(outcome, format_args!("sample {number}, {trial}, {way}"));
            }
            for trial in trials.iter().filter_map(|trial| trial.on_baseline(device)) {
                assert_passed(
                    trial.verify(&stream),
                    format_args!("the baseline of {trial}"),
                );
            }
        }
    }
}

fn assert_passed(outcome: Result<Comparison>, what: std::fmt::Arguments<'_>) {
    match outcome {
        Ok(comparison) => assert!(comparison.passed(), "{what}: {comparison}"),
        Err(error) => panic!("{what}: {error}"),
    }
}

impl Family {
    /// Each sample of its ops, on the baseline too where that can run it, with its variants.
    ///
    /// # Errors
    ///
    /// If an op refuses one of its samples.
    pub fn samples(&self, device: &Device) -> Result<Vec<(Trial, Vec<Kernel>)>> {
        let mut samples = Vec::new();
        for op in self.ops {
            for tuned in op.samples(device.cores())? {
                for trial in [tuned.on_baseline(device), Some(tuned)]
                    .into_iter()
                    .flatten()
                {
                    let kernels = trial.kernels(device)?;
                    samples.push((trial, kernels));
                }
            }
        }
        Ok(samples)
    }

    /// The variants in the bundles of `families` that none of their samples launches.
    ///
    /// # Errors
    ///
    /// As for [`samples`](Self::samples).
    pub fn unreached(families: &[Self], device: &Device) -> Result<Vec<Kernel>> {
        let (mut shipped, mut reached) = (Vec::new(), BTreeSet::new());
        for family in families {
            shipped.extend((family.bundle)()?.kernels());
            for (_, kernels) in family.samples(device)? {
                reached.extend(kernels.iter().map(Kernel::key));
            }
        }
        shipped.retain(|kernel| !reached.contains(&kernel.key()));
        Ok(shipped)
    }
}
