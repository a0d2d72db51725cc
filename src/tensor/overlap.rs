//! Whether two regions share memory.

use super::region::Region;

/// Addresses that include all of a region. The default includes none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    start: u64,
    end: u64,
}

impl Span {
    #[inline]
    pub(crate) fn meets(self, other: Self) -> bool {
        (self.start < other.end) & (other.start < self.end)
    }
}

impl Region {
    /// Whether a byte may lie in both. It is exact unless both have several rows and their
    /// strides differ; then their spans decide.
    #[inline]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.span().meets(other.span()) && self.overlaps_nearby(other)
    }

    #[inline]
    pub(crate) fn span(&self) -> Span {
        Span {
            start: self.address,
            end: self
                .address
                .saturating_add(self.rows as u64 * self.stride_bytes()),
        }
    }

    #[cold]
    fn overlaps_nearby(&self, other: &Self) -> bool {
        if self.len() == 0 || other.len() == 0 {
            return false;
        }
        let (low, high) = if self.address <= other.address {
            (self, other)
        } else {
            (other, self)
        };
        let (distance, stride) = (high.address - low.address, low.stride_bytes());
        if distance >= (low.rows as u64 - 1) * stride + low.row_bytes() {
            return false;
        }
        if high.rows > 1 && high.stride_bytes() != stride {
            return true;
        }
        // `high` starts within the span of `low`: either in a row, or in the gap before the next.
        let column = distance % stride;
        column < low.row_bytes() || column + high.row_bytes() > stride
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Region;

    fn small_regions() -> Vec<Region> {
        let mut regions = Vec::new();
        for address in 1..10 {
            for (rows, columns) in
                (0..4).flat_map(|rows| (0..4).map(move |columns| (rows, columns)))
            {
                for stride in columns..columns + 3 {
                    regions.push(Region::raw(address, &[rows, columns], stride, 1).unwrap());
                }
            }
        }
        regions
    }

    fn bytes(region: &Region) -> HashSet<u64> {
        let runs = region.runs_to(region);
        runs.flat_map(|(start, _, size)| start..start + size as u64)
            .collect()
    }

    #[test]
    fn overlap_is_never_missed_and_is_exact_for_equal_strides() {
        let regions: Vec<_> = small_regions()
            .into_iter()
            .map(|r| (bytes(&r), r))
            .collect();
        for (in_a, a) in &regions {
            for (in_b, b) in &regions {
                let truly = !in_a.is_disjoint(in_b);
                if truly || a.row_stride == b.row_stride {
                    assert_eq!(a.overlaps(b), truly, "{a:?} and {b:?}");
                }
            }
        }
    }
}
