//! What an arrival asks for, and for how long.

use super::Distribution;
use crate::Time;
use crate::random::Stream;
use crate::size::Size;
use crate::workload::{Arrival, Life};

const MILLICORE: f64 = 1e-3;
const MEBIBYTE: f64 = (1 << 20) as f64;

/// One kind of request among a workload's. It has the blueprint of the same index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    /// Its share of the batches; a workload's shares add up to 1.
    pub share: f64,
    /// Seconds. With none it stays to the end of the run.
    pub duration: Option<Distribution>,
    pub cpu: Option<Drawn>,
    pub memory: Option<Drawn>,
    pub storage: Option<Drawn>,
}

/// A request that differs from one arrival to the next.
#[derive(Clone, Debug)]
pub(crate) struct Drawn {
    /// Cores or bytes.
    pub request: Distribution,
    /// The limit over the request, unless the template has the limit.
    pub limit_ratio: Option<f64>,
}

impl Drawn {
    /// The request and the limit in thousandths, as whole `step`s.
    #[inline]
    fn draw(&self, step: f64, stream: &mut Stream) -> (i64, i64) {
        // About a million cores, or a pebibyte.
        const MOST_STEPS: i64 = 1 << 30;
        let whole = |steps: f64| ((steps + 0.5) as i64).clamp(1, MOST_STEPS);
        let milli = |steps: i64| steps * (step * 1000.0) as i64;
        let steps = whole(self.request.draw(stream) * (1.0 / step));
        // Rounding must not carry a request past its bound, which may be the template's limit.
        let request = milli(steps).min((self.request.max * 1000.0 + 0.5) as i64);
        (request, self.limit_ratio.map_or(0, |ratio| milli(whole(steps as f64 * ratio))))
    }
}

/// The streams that a workload's requests are drawn from.
#[derive(Clone, Debug)]
pub(super) struct Draws {
    pub duration: Stream,
    shape: Stream,
    cpu: Stream,
    memory: Stream,
    storage: Stream,
}

impl Draws {
    pub(super) fn new(stream: impl Fn(&str) -> Stream) -> Self {
        let [duration, shape, cpu, memory, storage] = ["duration", "shape", "cpu", "memory", "storage"].map(stream);
        Self { duration, shape, cpu, memory, storage }
    }

    /// The index of a shape, given the running sum of their shares.
    #[inline]
    pub(super) fn shape(&mut self, cumulative: &[f64]) -> usize {
        let [before_last @ .., _] = cumulative else { return 0 };
        let point = if before_last.is_empty() { 0.0 } else { self.shape.unit() };
        before_last.partition_point(|&sum| sum < point)
    }

    /// A counted arrival of `shapes[index]`, with no serial yet.
    #[inline]
    pub(super) fn arrival(&mut self, shapes: &[Shape], index: usize, time: Time, life: Life) -> Arrival {
        let draw =
            |drawn: &Option<Drawn>, step, stream| drawn.as_ref().map_or((0, 0), |drawn| drawn.draw(step, stream));
        let (shape, mut size) = (&shapes[index], Size::AS_TEMPLATE);
        (size.0[Size::CPU], size.0[Size::CPU_LIMIT]) = draw(&shape.cpu, MILLICORE, &mut self.cpu);
        (size.0[Size::MEMORY], size.0[Size::MEMORY_LIMIT]) = draw(&shape.memory, MEBIBYTE, &mut self.memory);
        let (storage, _) = draw(&shape.storage, MEBIBYTE, &mut self.storage);
        Arrival { time, blueprint: index as u32, serial: 0, size, storage, life, counted: true }
    }
}

impl Shape {
    pub(super) fn is_random(&self) -> bool {
        self.duration.as_ref().is_some_and(|duration| !duration.is_constant())
            || [&self.cpu, &self.memory, &self.storage].iter().any(|drawn| drawn.is_some())
    }
}
