//! Prefills the prompts together, in chunks, and then replays one graph for each new token.
//!
//! Every card runs this on a thread of its own. The first picks the tokens, and tells the others.

use anyhow::Result;
use ascend_aot::collective::Communicator;
use ascend_aot::safetensors::Checkpoint;
use ascend_aot::{Float, Queue, Stream, Tensor};
use ascend_aot_llm::Sample;

use crate::config::Config;
use crate::model::{Model, Step};
use crate::options::Options;
use crate::report::{Report, progress_bar};
use crate::weights::{Loader, Share};

const PAGE: usize = 128;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub options: &'a Options,
    pub config: &'a Config,
    pub files: &'a Checkpoint,
    pub prompts: &'a [Vec<u32>],
    pub end_tokens: &'a [u32],
}

struct Sequence {
    /// The prompt, and then what is new.
    tokens: Vec<u32>,
    /// How many of them are the prompt.
    prompt: usize,
    /// How many of them are in the cache.
    cached: usize,
    /// The most that it will have.
    limit: usize,
    first_page: usize,
    rng: fastrand::Rng,
}

impl Sequence {
    /// The tokens that are not yet in the cache, of the prompt alone or of all.
    fn waiting(&self, in_prompt: bool) -> usize {
        let end = if in_prompt {
            self.prompt
        } else {
            self.tokens.len()
        };
        if self.tokens.len() < self.limit {
            end.saturating_sub(self.cached)
        } else {
            0
        }
    }
}

/// A step's inputs on the host.
#[derive(Default)]
struct Batch {
    tokens: Vec<i32>,
    positions: Vec<i32>,
    slots: Vec<i32>,
    lengths: Vec<i32>,
    starts: Vec<i32>,
    wanted: Vec<i32>,
    uniform: Vec<f32>,
}

impl Batch {
    /// Takes up to `room` waiting tokens. In decode, a sequence that has none gets a row of padding.
    fn take(sequences: &mut [Sequence], mut room: usize, is_prefill: bool) -> Self {
        let mut batch = Self {
            starts: vec![0],
            ..Self::default()
        };
        for sequence in sequences {
            let count = sequence.waiting(is_prefill).min(room);
            for position in sequence.cached..sequence.cached + count {
                batch.push(
                    [
                        sequence.tokens[position] as usize,
                        position,
                        sequence.first_page * PAGE + position,
                    ]
                    .map(|each| each as i32),
                );
            }
            if count == 0 && !is_prefill {
                batch.push([-1; 3]);
            }
            (sequence.cached, room) = (sequence.cached + count, room - count);
            let (end, is_due) = (
                batch.tokens.len() as i32,
                count > 0 && sequence.waiting(is_prefill) == 0,
            );
            batch
                .lengths
                .push(if count > 0 { sequence.cached as i32 } else { 0 });
            batch.starts.push(end);
            batch.wanted.push(if is_due { end - 1 } else { -1 });
            batch
                .uniform
                .push(if is_due { sequence.rng.f32() } else { 0.0 });
        }
        batch
    }

    fn push(&mut self, [token, position, slot]: [i32; 3]) {
        self.tokens.push(token);
        self.positions.push(position);
        self.slots.push(slot);
    }

    fn upload(&self, stream: &Stream, is_ragged: bool) -> Result<Step> {
        let upload = |values: &[i32]| stream.upload_slice(values, &[values.len()]);
        Ok(Step {
            tokens: upload(&self.tokens)?,
            positions: upload(&self.positions)?,
            slots: upload(&self.slots)?,
            lengths: upload(&self.lengths)?,
            ragged: if is_ragged {
                Some([upload(&self.starts)?, upload(&self.wanted)?])
            } else {
                None
            },
        })
    }

    fn overwrite(&self, stream: &Stream, step: &mut Step) -> Result<()> {
        stream.write(&self.tokens, &mut step.tokens)?;
        stream.write(&self.positions, &mut step.positions)?;
        stream.write(&self.slots, &mut step.slots)?;
        Ok(stream.write(&self.lengths, &mut step.lengths)?)
    }
}

/// What stays on a card from step to step.
struct Engine<'a, T: Float> {
    model: Model<'a, T>,
    caches: Vec<[Tensor<T>; 2]>,
    /// Only on the first card.
    logits: Option<Tensor<f32>>,
    /// Each sequence's temperature, top-k and top-p, unless it is greedy.
    sampling: Option<(Tensor<f32>, Tensor<i32>, Tensor<f32>)>,
    uniform: Tensor<f32>,
    picked: Tensor<i32>,
}

impl<'a, T: Float> Engine<'a, T> {
    fn load(
        stream: &Stream,
        request: &Request<'a>,
        group: Option<&'a Communicator>,
        sequences: &[Sequence],
    ) -> Result<Self> {
        let (
            Request {
                options,
                config,
                files,
                ..
            },
            count,
        ) = (*request, sequences.len());
        let (card, cards) = group.map_or((0, 1), |group| (group.rank(), group.ranks()));
        let share = Share::new(config, card, cards);
        let longest = sequences.iter().map(|each| each.limit).max().unwrap_or(0);
        let pages = |each: &Sequence| each.first_page..each.first_page + each.limit.div_ceil(PAGE);
        let table = |each| {
            pages(each)
                .map(|page| page as i32)
                .chain(std::iter::repeat(-1))
                .take(longest.div_ceil(PAGE))
        };
        let tables: Vec<_> = sequences.iter().flat_map(table).collect();
        let cache = [
            sequences.last().map_or(0, |last| pages(last).end),
            PAGE,
            share.kv_heads.len(),
            config.head_dim,
        ];

        let loader = Loader {
            stream,
            files,
            config,
            share,
            quantize: options.quantize.is_some(),
        };
        let model = Model {
            config,
            weights: loader.load(&progress_bar(
                "loading",
                config.num_hidden_layers,
                card == 0,
            ))?,
            rotary_table: stream.upload_slice(
                &config.rotary_table(longest),
                &[longest, config.head_dim / 2 * 2],
            )?,
            block_tables: stream.upload_slice(&tables, &[count, longest.div_ceil(PAGE)])?,
            group,
        };
        let caches = (0..config.num_hidden_layers)
            .map(|_| Ok([stream.empty(&cache)?, stream.empty(&cache)?]));
        let each = |value: f32| stream.upload_slice(&vec![value; count], &[count]);
        let top_k = stream.upload_slice(&vec![options.top_k; count], &[count])?;
        Ok(Self {
            model,
            caches: caches.collect::<Result<_>>()?,
            logits: (card == 0)
                .then(|| stream.empty(&[count, config.vocab_size]))
                .transpose()?,
            sampling: Some((each(options.temperature)?, top_k, each(options.top_p)?))
                .filter(|_| options.temperature > 0.0),
            uniform: each(0.0)?,
            picked: stream.zeros(&[count])?,
        })
    }

    fn step(&mut self, queue: &impl Queue, step: &Step) -> ascend_aot::Result<()> {
        self.model
            .forward(queue, step, &mut self.caches, self.logits.as_deref_mut())?;
        if let Some(logits) = &self.logits {
            let sample = match &self.sampling {
                Some((temperature, top_k, top_p)) => Sample::new()
                    .temperature(temperature, &self.uniform)
                    .top_k(top_k)
                    .top_p(top_p),
                None => Sample::new(),
            };
            sample.run_into(queue, logits, &mut self.picked)?;
        }
        self.model
            .group
            .map_or(Ok(()), |group| group.broadcast(queue, 0, &mut self.picked))
    }

    /// Gives each sequence that was due its new token.
    fn collect(
        &self,
        stream: &Stream,
        request: &Request<'_>,
        batch: &Batch,
        sequences: &mut [Sequence],
        report: &mut Option<&mut Report>,
    ) -> Result<()> {
        let picked = stream.download_vec(&self.picked)?;
        for (index, sequence) in sequences
            .iter_mut()
            .enumerate()
            .filter(|&(index, _)| batch.wanted[index] >= 0)
        {
            let token = picked[index] as u32;
            sequence.tokens.push(token);
            if request.end_tokens.contains(&token) {
                sequence.limit = 0;
            }
            if let (Some(report), Some(logits)) = (report.as_mut(), &self.logits) {
                report.add(index, token, || {
                    Ok(stream.download_vec(&*logits.at(index)?)?)
                })?;
            }
        }
        Ok(())
    }
}

/// Only the first card has a `report`.
pub fn serve<T: Float>(
    stream: &mut Stream,
    request: &Request<'_>,
    group: Option<&Communicator>,
    mut report: Option<&mut Report>,
) -> Result<()> {
    let (options, mut sequences, mut first_page) = (request.options, Vec::new(), 0);
    let mut seeds = fastrand::Rng::with_seed(options.seed);
    for prompt in request.prompts {
        let limit = prompt.len() + options.max_new_tokens;
        sequences.push(Sequence {
            tokens: prompt.clone(),
            prompt: prompt.len(),
            cached: 0,
            limit,
            first_page,
            rng: seeds.fork(),
        });
        first_page += limit.div_ceil(PAGE);
    }
    let mut engine = Engine::<T>::load(stream, request, group, &sequences)?;

    let total = sequences.iter().map(|each| each.waiting(true)).sum();
    let progress = progress_bar("reading the prompts", total, report.is_some());
    while sequences.iter().any(|each| each.waiting(true) > 0) {
        let batch = Batch::take(&mut sequences, options.chunk, true);
        stream.write(&batch.uniform, &mut engine.uniform)?;
        engine.step(&*stream, &batch.upload(stream, true)?)?;
        stream.synchronize()?;
        progress.inc(batch.tokens.len() as u64);
        progress
            .suspend(|| engine.collect(stream, request, &batch, &mut sequences, &mut report))?;
    }
    drop(progress);

    let mut step = Batch::take(&mut sequences, 0, false).upload(stream, false)?;
    if group.is_some() {
        // HCCL may connect anew for a new size, which it should not do inside a capture.
        engine.step(&*stream, &step)?;
    }
    let graph = stream.capture(|capture| engine.step(capture, &step))?;
    while sequences.iter().any(|each| each.waiting(false) > 0) {
        let batch = Batch::take(&mut sequences, usize::MAX, false);
        batch.overwrite(stream, &mut step)?;
        stream.write(&batch.uniform, &mut engine.uniform)?;
        report
            .iter_mut()
            .try_for_each(|report| report.start_step(stream))?;
        stream.replay(&graph)?;
        engine.collect(stream, request, &batch, &mut sequences, &mut report)?;
    }
    Ok(())
}
