use crate::{COLUMNS, layer_norm, matmul, profile};

const ROW_BYTES: u64 = 4 * COLUMNS as u64;

#[test]
fn three_passes_read_the_input_three_times() {
    let profile = profile("Ascend910B4", |stream| layer_norm(stream, 7));
    let arguments = profile.per_launch[0].arguments.iter();
    let traffic = arguments.map(|a| {
        (
            a.position.unwrap(),
            [
                a.bytes_read,
                a.distinct_bytes_read,
                a.bytes_written,
                a.distinct_bytes_written,
            ],
        )
    });
    let (row, all) = (ROW_BYTES, 7 * ROW_BYTES);
    let expected = [
        (0, [3 * all, all, 0, 0]),
        (1, [0, 0, all, all]),
        (2, [all, row, 0, 0]),
        (3, [all, row, 0, 0]),
        (4, [0, 0, 28, 28]),
        (5, [0, 0, 28, 28]),
    ];
    assert_eq!(traffic.collect::<Vec<_>>(), expected);

    let counts = &profile.counts;
    assert_eq!(
        (counts.gm_bytes_read, counts.gm_bytes_written),
        (5 * all, all + 56)
    );
    assert_eq!(counts.floor_bytes, 2 * all + 2 * row + 56);
    // Six passes over a tile of 4096 bytes and one of 1904, and two statistics.
    assert_eq!(counts.dma_sizes, [(4, 14), (2048, 42), (4096, 42)].into());
    assert_eq!((counts.blocks, counts.dma_transfers), (7, 98));
    assert_eq!((counts.cube_cores, counts.vector_cores), (0, 7));
}

#[test]
fn a_mixed_kernel_passes_its_product_through_the_workspace() {
    let profile = profile("Ascend910B4", matmul);
    let (counts, busy) = (&profile.counts, profile.estimate.busy_us);
    let (f16_tile, f32_tile) = (16 * 16 * 2, 16 * 16 * 4);
    assert_eq!(
        (counts.floor_bytes, counts.workspace_bytes),
        (4 * f16_tile, 2 * f32_tile)
    );
    assert_eq!(
        (counts.cube_cores, counts.vector_cores, counts.l0c_bytes),
        (1, 2, f32_tile)
    );
    assert!(busy.iter().all(|(_, us)| us > 0.0), "{busy:?}");
}

#[test]
fn blocks_beyond_the_chips_cores_take_another_wave() {
    let time = |soc, rows| {
        profile(soc, |stream| layer_norm(stream, rows))
            .estimate
            .estimated_us
    };
    // Both run at 1800 MHz, with 40 and 48 vector cores.
    let (one, fewer_cores, more_cores) = (
        time("Ascend910B3", 1),
        time("Ascend910B3", 48),
        time("Ascend910B2", 48),
    );
    assert!(
        more_cores < 1.3 * one && fewer_cores > 1.7 * one,
        "{one} {fewer_cores} {more_cores}"
    );
}

#[test]
fn totals_are_the_sums_of_launches_that_do_not_affect_each_other() {
    let alone = profile("Ascend910B4", |stream| layer_norm(stream, 50));
    let profile = profile("Ascend910B4", |stream| {
        matmul(stream);
        layer_norm(stream, 50);
    });
    let [first, second] = &profile.per_launch[..] else {
        panic!("{profile:?}")
    };
    assert_eq!(second, &alone.per_launch[0]);
    assert_eq!(
        (
            profile.launches,
            profile.counts.blocks,
            profile.counts.vector_cores
        ),
        (2, 51, 40)
    );
    assert_eq!(
        profile.counts.gm_bytes_read,
        first.counts.gm_bytes_read + second.counts.gm_bytes_read
    );
    assert_eq!(
        profile.estimate.estimated_us,
        first.estimate.estimated_us + second.estimate.estimated_us
    );
    let estimate = &second.estimate;
    assert!(estimate.floor_us < estimate.estimated_us && estimate.warm_us <= estimate.estimated_us);
}
