//! Prints the profiler's estimates beside published timings, as Markdown tables. It fails if a
//! point without a caveat is off by more than a factor of 2. `scripts/bench calibration` runs it.

mod cube_points;
mod points;
mod vector_points;

use std::error::Error;
use std::process::ExitCode;

use ascend_aot::profile::Estimate;
use ascend_aot::{Arg, Bundle, Device, DeviceChoice};

use points::{Point, Series};

const USAGE: &str = "usage: calibrate BUNDLE [--quick]";
/// `--quick` leaves out the series with a tensor of more elements than this.
const QUICK_ELEMENTS: usize = 16 << 20;
const TOLERATED_FACTOR: f64 = 2.0;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (bundle, most_elements) = match arguments.as_slice() {
        [bundle] => (bundle, usize::MAX),
        [bundle, quick] if quick == "--quick" => (bundle, QUICK_ELEMENTS),
        _ => return Err(USAGE.into()),
    };
    let bundle = Bundle::open(bundle)?;
    let (mut pipe_rows, mut misses) = (Vec::new(), 0);

    for (heading, table) in [
        ("Vector, fitted", vector_points::SERIES),
        ("Cube, fitted", cube_points::FITTED),
        ("Cube, held out", cube_points::HELD_OUT),
    ] {
        println!("\n| {heading} | Tile | Blocks | Published us | Estimated us | Ratio |");
        println!("|---|---|--:|--:|--:|--:|");
        let is_small = |series: &&Series| series.tensors.iter().all(|&n| n <= most_elements);
        for series in table.iter().filter(is_small) {
            for point in series.points {
                let estimate = estimate(&bundle, series, point)?;
                // The published figures come from repeated launches, where the source says.
                let ratio = estimate.warm_us / point.published_us;
                let is_off = ratio.max(ratio.recip()) > TOLERATED_FACTOR;
                misses += usize::from(point.caveat.is_none() && is_off);
                println!(
                    "| {} | {} | {} | {:.1} | {:.1} | {ratio:.2} |",
                    series.title,
                    tile(point),
                    point.blocks,
                    point.published_us,
                    estimate.warm_us,
                );
                pipe_rows.extend(
                    point
                        .pipes_us
                        .map(|pipes| pipe_row(series, pipes, &estimate)),
                );
            }
        }
    }
    println!("\n| Busy us, estimated / published | Scalar | Vector | MTE2 | MTE3 |");
    println!("|---|--:|--:|--:|--:|\n{}", pipe_rows.join("\n"));

    if misses > 0 {
        eprintln!("error: {misses} points are off by more than {TOLERATED_FACTOR}x");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

fn estimate(bundle: &Bundle, series: &Series, point: &Point) -> ascend_aot::Result<Estimate> {
    let options = Device::options()
        .choice(DeviceChoice::Emulator)
        .soc(series.soc);
    let device = options.profile(true).open()?;
    let stream = device.stream()?;
    let kernel = bundle.kernel(series.function, point.constants)?;
    let dtypes = || {
        kernel
            .parameters()
            .iter()
            .map(|parameter| parameter.dtype())
    };

    // No schedule here depends on the data, so the tensors keep whatever fresh memory holds.
    let mut tensors = (series.tensors.iter().zip(dtypes()))
        .map(|(elements, dtype)| stream.empty::<u8>(&[elements * dtype.size()]))
        .collect::<Result<Vec<_>, _>>()?;
    let (output, inputs) = tensors
        .split_last_mut()
        .expect("every series has an output");
    let pointers = inputs
        .iter()
        .map(|input| Arg::input(input))
        .chain([Arg::output(output)]);
    let scalars = series.scalars.iter().map(|&scalar| Arg::scalar(scalar));
    let arguments: Vec<_> = pointers
        .zip(dtypes())
        .map(|(arg, dtype)| arg.with_dtype(dtype))
        .chain(scalars)
        .collect();

    // SAFETY: the sizes are those of the tensors, and the emulator checks every access.
    unsafe { kernel.launch(&stream, point.blocks, &arguments) }?;
    stream.synchronize()?;
    Ok(device.take_profile().expect("the device profiles").estimate)
}

/// For instance `25x512`.
fn tile(point: &Point) -> String {
    let constants = point
        .constants
        .split(',')
        .filter_map(|constant| constant.split_once('='));
    let sides: Vec<_> = constants
        .filter(|&(name, _)| ["ROWS", "COLS", "DEPTH"].contains(&name))
        .map(|(_, n)| n)
        .collect();
    let caveat = point.caveat.map(|caveat| format!(", {caveat}"));
    sides.join("x") + &caveat.unwrap_or_default()
}

fn pipe_row(series: &Series, published: [f64; 4], estimate: &Estimate) -> String {
    let busy = estimate.busy_us;
    let pairs = [busy.scalar, busy.vector, busy.mte2, busy.mte3]
        .into_iter()
        .zip(published);
    let cells: Vec<_> = pairs
        .map(|(ours, theirs)| format!("{ours:.0} / {theirs:.0}"))
        .collect();
    format!("| {} | {} |", series.title, cells.join(" | "))
}
