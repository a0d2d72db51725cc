//! Summaries of repeated timings.

use std::time::Duration;

/// The middle time, or the mean of the middle two. There must be at least one.
pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_ignores_an_outlier() {
        let of = |seconds: &[u64]| {
            median(seconds.iter().copied().map(Duration::from_secs).collect()).as_secs()
        };
        assert_eq!([of(&[7]), of(&[900, 1, 3]), of(&[4, 900, 1, 2])], [7, 3, 3]);
    }
}
