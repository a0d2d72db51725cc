//! The calls on which attention is tested and timed.

use ascend_aot::testing::{Case, Rng};

use crate::testing::BF16;

/// A batch of sequences, whose pages are shuffled.
#[derive(Clone, Copy)]
struct Batch<'a> {
    /// `Hq`, `Hkv` and `D`.
    heads: [usize; 3],
    page: usize,
    /// The keys that a block table has room for.
    capacity: usize,
    lengths: &'a [usize],
    /// Empty for decode.
    queries: &'a [usize],
    window: Option<usize>,
}

impl<'a> Batch<'a> {
    fn new(heads: [usize; 3], page: usize, lengths: &'a [usize]) -> Self {
        let capacity = lengths.iter().copied().max().unwrap_or(1);
        Self {
            heads,
            page,
            capacity,
            lengths,
            queries: &[],
            window: None,
        }
    }

    fn queries(self, queries: &'a [usize]) -> Self {
        Self { queries, ..self }
    }

    fn window(self, window: usize) -> Self {
        Self {
            window: Some(window),
            ..self
        }
    }

    /// The case, and whether some query sees each row of the caches.
    fn build(self, rng: &mut Rng) -> (Case, Vec<bool>) {
        let ([q_heads, kv_heads, size], sequences) = (self.heads, self.lengths.len());
        let max_pages = self.capacity.div_ceil(self.page);
        let mut tables: Vec<i32> = (0..).take(sequences * max_pages).collect();
        rng.shuffle(&mut tables);
        let cache = [tables.len() + 1, self.page, kv_heads, size];
        let (mut is_seen, mut starts, mut scores) = (vec![false; cache[0] * self.page], vec![0], 0);
        for (sequence, &length) in self.lengths.iter().enumerate() {
            let queries = self.queries.get(sequence).copied().unwrap_or(1);
            starts.push(starts[sequence] + queries);
            scores += queries * length.saturating_sub(queries / 2);
            let oldest = (length + 1).saturating_sub(queries + self.window.unwrap_or(length));
            let table = &mut tables[sequence * max_pages..][..max_pages];
            (oldest..length).for_each(|key| {
                is_seen[table[key / self.page] as usize * self.page + key % self.page] = true
            });
            table[length.div_ceil(self.page)..].fill(-1);
            table[..oldest / self.page].fill(-1);
        }

        let seen = is_seen.iter().filter(|&&is_seen| is_seen).count() * kv_heads * size;
        let (tokens, page, keys) = (starts[sequences], self.page, self.capacity);
        let mut case = Case::new()
            .uniform("q", &[tokens, q_heads, size], -4.0..4.0)
            .random("k-cache", &cache)
            .random("v-cache", &cache)
            .values("block-tables", &[sequences, max_pages], tables)
            .values(
                "kv-lengths",
                &[sequences],
                self.lengths.iter().map(|&length| length as f64),
            )
            .moves("k-cache", seen)
            .moves("v-cache", seen)
            .flops(4 * scores * q_heads * size)
            .label(format_args!(
                "[{tokens},{q_heads}/{kv_heads},{size}] {sequences}x{keys} keys, pages of {page}"
            ));
        if !self.queries.is_empty() {
            case = case.values(
                "q-starts",
                &[sequences + 1],
                starts.iter().map(|&start| start as f64),
            );
        }
        (
            self.window
                .into_iter()
                .fold(case, |case, window| case.option("window", window)),
            is_seen,
        )
    }

    /// With NaN in every row that no query sees.
    fn sample(self, rng: &mut Rng) -> Case {
        let ((mut case, is_seen), [_, kv_heads, size]) = (self.build(rng), self.heads);
        for name in ["k-cache", "v-cache"] {
            let elements = is_seen
                .iter()
                .flat_map(|is_seen| std::iter::repeat_n(is_seen, kv_heads * size));
            let values = elements.map(|&is_seen| {
                if is_seen {
                    2.0 * rng.f64() - 1.0
                } else {
                    f64::NAN
                }
            });
            case = case.values(
                name,
                &[is_seen.len() / self.page, self.page, kv_heads, size],
                values,
            );
        }
        case
    }
}

pub(super) fn samples(rng: &mut Rng) -> Vec<Case> {
    let (one, small) = ([2, 1, 64], [2, 1, 16]);
    let changing = [rng.usize(1..=1500), rng.usize(0..=40)];
    let many: Vec<_> = (0..23).collect();
    let batches = [
        Batch::new([8, 2, 128], 128, &[127, 128, 129]),
        Batch::new([16, 1, 64], 16, &[1, 15, 16, 17, 0]),
        Batch::new([3, 3, 64], 48, &[239, 241]),
        Batch::new(one, 256, &[255, 256, 257, 513]),
        Batch::new(small, 144, &[1000]),
        Batch::new(small, 16, &many),
        Batch::new(small, 32, &[700, 5, 66]).window(33),
        Batch::new(small, 128, &[2000]).window(1025),
        Batch {
            capacity: 1500,
            ..Batch::new(small, 64, &changing)
        },
        Batch::new(small, 16, &[]),
        Batch::new([2, 1, 128], 128, &[31, 65]).queries(&[31, 65]),
        Batch::new([6, 2, 64], 16, &[40, 300, 7, 0, 9]).queries(&[33, 1, 2, 2, 0]),
        Batch::new([1, 1, 64], 256, &[513]).queries(&[64]),
        Batch::new(small, 80, &[300, 129])
            .queries(&[130, 1])
            .window(100),
        Batch::new(small, 16, &[70]).queries(&[70]).window(1),
    ];
    let mut cases = batches.map(|batch| batch.sample(rng)).to_vec();
    cases.push(
        Batch::new(one, 16, &[20])
            .sample(rng)
            .option("scale", 0.015625),
    );

    let decode = Batch::new(small, 16, &[1500, 1500]);
    for batch in [decode, decode.queries(&[3, 1])] {
        let (sound, _) = batch.build(rng);
        let lengths = [[1505, 9], [-1, 9], [9, -2], [i32::MAX, 9]];
        cases.extend(lengths.map(|lengths| sound.clone().values("kv-lengths", &[2], lengths)));
        cases.extend([189, -1].map(|bad| {
            let pages = (0..188).map(|page| if page == 50 { bad } else { page });
            sound.clone().values("block-tables", &[2, 94], pages)
        }));
    }
    cases
}

pub(super) fn benchmarks(rng: &mut Rng) -> Vec<Case> {
    let qwen = [32, 4, 128];
    let batches = [
        Batch::new(qwen, 256, &[4096]),
        Batch::new(qwen, 256, &[4096; 16]),
        Batch::new(qwen, 128, &[4096; 16]),
        Batch::new([32, 4, 64], 256, &[4096; 16]),
        Batch::new([32, 8, 128], 128, &[1000; 7]),
        Batch::new([9, 3, 64], 128, &[128]),
        Batch::new(qwen, 256, &[2048]).queries(&[2048]),
    ];
    batches.map(|batch| batch.build(rng).0.only(BF16)).into()
}
