//! A profile as a few lines of text.

use std::collections::BTreeMap;
use std::fmt;

use super::profile::Profile;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (counts, estimate) = (&self.counts, &self.estimate);
        let on_chip = [
            ("UB", counts.ub_bytes),
            ("L1", counts.l1_bytes),
            ("L0C", counts.l0c_bytes),
        ];
        let on_chip = on_chip.map(|(buffer, bytes)| format!("{buffer} {}", size(bytes)));
        let busy = estimate.busy_us.iter().filter(|&(_, us)| us > 0.0);
        let busy: Vec<_> = busy
            .map(|(pipe, us)| format!("{pipe} {us:.1} us"))
            .collect();

        writeln!(f, "Counted on the emulated {}", self.soc)?;
        writeln!(
            f,
            "  launches, blocks  {}, {}",
            self.launches, counts.blocks
        )?;
        writeln!(
            f,
            "  cores at work     {} cube, {} vector",
            counts.cube_cores, counts.vector_cores
        )?;
        writeln!(
            f,
            "  global memory     {} read, {} written{}",
            size(counts.gm_bytes_read),
            size(counts.gm_bytes_written),
            over_floor(counts.traffic_over_floor()),
        )?;
        writeln!(f, "  DMA transfers     {}", counts.dma_transfers)?;
        writeln!(f, "  scalar accesses   {}", counts.scalar_accesses)?;
        writeln!(f, "  barriers          {}", counts.barriers)?;
        writeln!(f, "  on-chip memory    {}", on_chip.join(", "))?;
        writeln!(f, "Estimated by a model, not measured")?;
        writeln!(
            f,
            "  time              {:.1} us{}; {:.1} us when repeated",
            estimate.estimated_us,
            over_floor(estimate.time_over_floor()),
            estimate.warm_us,
        )?;
        writeln!(f, "  busy pipes        {}", busy.join(", "))?;
        write!(f, "  bottleneck        {}", estimate.bottleneck())?;
        if counts.link_bytes > 0 {
            write!(
                f,
                "\n  collectives       {} sent; their time is uncalibrated",
                size(counts.link_bytes)
            )?;
        }
        if self.groups.len() > 1 {
            self.write_variants(f)?;
        }
        Ok(())
    }
}

impl Profile {
    fn write_variants(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut totals = BTreeMap::<_, (f64, u64)>::new();
        for group in &self.groups {
            let (time, launches) = totals.entry(group.name()).or_default();
            (*time, *launches) = (
                *time + group.estimate.estimated_us,
                *launches + group.launches,
            );
        }
        let mut totals = Vec::from_iter(totals);
        totals.sort_by(|(_, left), (_, right)| right.0.total_cmp(&left.0));
        write!(f, "\nEstimated time, launches and variant")?;
        for (name, (time, launches)) in totals {
            write!(f, "\n  {time:>10.1} us {launches:>6}  {name}")?;
        }
        Ok(())
    }
}

fn over_floor(ratio: f64) -> String {
    if ratio.is_finite() {
        format!(" ({ratio:.2}x the floor)")
    } else {
        String::new()
    }
}

fn size(bytes: u64) -> String {
    let units = [("GiB", 1u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|&(_, scale)| bytes >= scale) {
        Some((unit, scale)) => format!("{:.1} {unit}", bytes as f64 / scale as f64),
        None => format!("{bytes} B"),
    }
}
