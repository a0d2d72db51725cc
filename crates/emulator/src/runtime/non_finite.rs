//! Finds the store at which a launch first makes a NaN or an infinity from finite inputs.

use super::task::KernelLaunch;
use super::{Failure, Outcome};
use crate::machine::{Event, Memory, Observer, Purpose, Site, Space, View, scalar};

pub struct Watch<'a> {
    launch: &'a KernelLaunch,
    memory: &'a Memory,
    /// The latest stores, whose data has arrived by the next event.
    stores: Vec<(u32, View)>,
    /// Set by the first value that is not finite: to nothing if it was read, else to the report.
    first: Option<Option<String>>,
}

impl<'a> Watch<'a> {
    pub fn new(launch: &'a KernelLaunch, memory: &'a Memory) -> Self {
        Self {
            launch,
            memory,
            stores: Vec::new(),
            first: None,
        }
    }

    pub fn finish(mut self) -> Outcome {
        self.check_stores();
        let code = self.launch.exception_code();
        self.first
            .flatten()
            .map_or(Ok(()), |report| Err(Failure::new(code, report)))
    }

    /// The workspace is left out, since whole tiles pass through it, with their padding.
    fn is_watched(&self, view: &View) -> bool {
        let parameter = view
            .parameter
            .and_then(|index| self.launch.kernel.parameters().get(usize::from(index)));
        view.space == Space::Gm
            && view.element.is_float()
            && parameter.is_some_and(|each| matches!(each.purpose, Purpose::Argument(_)))
    }

    /// The address and value of the view's first element that is not finite.
    fn find(&self, view: &View) -> Option<(u64, f64)> {
        let (size, (len, stride)) = (view.element.bytes(), view.inner_axis());
        let (runs, run) = if stride == 1 { (1, len) } else { (len, 1) };
        let (mut bytes, mut found) = (vec![0; run as usize * size], None);
        view.for_each_row(|row| {
            for address in (0..runs).map(|index| view.address_of(row + index * stride)) {
                if found.is_none() && self.memory.read(address, &mut bytes).is_ok() {
                    let values = bytes.chunks_exact(size).map(|each| {
                        scalar::to_f64(view.element, scalar::from_bytes(view.element, each))
                    });
                    found = (address..)
                        .step_by(size)
                        .zip(values)
                        .find(|(_, value)| !value.is_finite());
                }
            }
        });
        found
    }

    fn check_stores(&mut self) {
        for (instruction, view) in std::mem::take(&mut self.stores) {
            if self.first.is_none()
                && let Some((address, value)) = self.find(&view)
            {
                self.first = Some(self.report(instruction, &view, address, value));
            }
        }
    }

    fn report(&self, instruction: u32, view: &View, address: u64, value: f64) -> Option<String> {
        let (kernel, index) = (&self.launch.kernel, usize::from(view.parameter?));
        let (_, start) = kernel
            .pointers(&self.launch.arguments)
            .find(|&(each, _)| each == index)?;
        let element = address.wrapping_sub(start).cast_signed() / view.element.bytes() as i64;
        let argument = kernel.parameters()[index].name.as_deref().unwrap_or("?");
        let line = kernel
            .location(instruction)
            .map(|line| format!("{line}: "))
            .unwrap_or_default();
        let label = self
            .launch
            .label
            .as_ref()
            .map(|label| format!(", under the label `{label}`"))
            .unwrap_or_default();
        Some(format!(
            "{line}{value} is stored to element {element} of `{argument}`, though all that was read is finite; in kernel `{}`{label}",
            kernel.name()
        ))
    }

    fn load(&mut self, view: &View) {
        if self.first.is_none() && self.is_watched(view) && self.find(view).is_some() {
            self.first = Some(None);
        }
    }

    fn store(&mut self, site: Site, view: &View) {
        if self.first.is_none() && self.is_watched(view) {
            self.stores.push((site.instruction, *view));
        }
    }
}

impl Observer for Watch<'_> {
    fn begin_block(&mut self, _: u32) {}

    fn event(&mut self, site: Site, event: &Event<'_>) {
        self.check_stores();
        match event {
            Event::ScalarLoad(view) => self.load(view),
            Event::ScalarStore(view, _) => self.store(site, view),
            Event::Transfer(transfer) => {
                for (source, target) in transfer.moves {
                    self.load(source);
                    self.store(site, target);
                }
            }
            _ => {}
        }
    }

    fn end_block(&mut self, _: u32) {}
}
