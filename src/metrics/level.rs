//! An amount that changes in steps, integrated over time as it changes.

/// The interval of a time series that has just ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub mean: f64,
    pub peak: f64,
    pub limit: f64,
}

/// What a level came to over a span of time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Total {
    pub area: f64,
    pub peak: f64,
    /// The areas under the level and under its limit, while it had one.
    pub limited_area: f64,
    pub limit_area: f64,
    /// Infinite if it never had a limit.
    pub least_room: f64,
}

impl Total {
    const NONE: Self = Self { area: 0.0, peak: 0.0, limited_area: 0.0, limit_area: 0.0, least_room: f64::INFINITY };
}

/// Instants are microseconds. Amounts are whole numbers, which an `f64` adds exactly and cannot overflow on.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    value: f64,
    since: f64,
    /// These two cover only the time since `folded`, which keeps a change to four operations.
    area: f64,
    peak: f64,
    folded: f64,
    /// NaN while there is none.
    limit: f64,
    interval: Total,
    pub(super) run: Total,
    pub(super) history: Vec<Interval>,
}

impl Default for Level {
    fn default() -> Self {
        let (value, since, area, peak, folded, history) = Default::default();
        Self { value, since, area, peak, folded, limit: f64::NAN, interval: Total::NONE, run: Total::NONE, history }
    }
}

impl Level {
    #[inline]
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Zero if there is none.
    #[inline]
    pub fn limit(&self) -> f64 {
        if self.limit.is_nan() { 0.0 } else { self.limit }
    }

    #[inline]
    pub fn add(&mut self, now: f64, change: f64) {
        self.area += self.value * (now - self.since);
        self.since = now;
        self.value += change;
        self.peak = if self.value > self.peak { self.value } else { self.peak };
    }

    /// Takes in the time up to `now` as someone else has followed it, since this level last changed.
    pub(super) fn catch_up(&mut self, now: f64, value: f64, area: f64, peak: f64) {
        (self.value, self.since, self.area, self.peak) = (value, now, self.area + area, self.peak.max(peak));
    }

    pub fn set_limit(&mut self, now: f64, limit: Option<f64>) {
        self.fold(now);
        self.limit = limit.unwrap_or(f64::NAN);
    }

    pub fn raise_limit(&mut self, now: f64, change: f64) {
        self.set_limit(now, Some(self.limit() + change));
    }

    /// Brings the totals up to `now`.
    pub(super) fn fold(&mut self, now: f64) {
        self.add(now, 0.0);
        for total in [&mut self.interval, &mut self.run] {
            total.area += self.area;
            total.peak = total.peak.max(self.peak);
            if !self.limit.is_nan() {
                total.limited_area += self.area;
                total.limit_area += self.limit * (now - self.folded);
                total.least_room = total.least_room.min(self.limit - self.peak);
            }
        }
        (self.area, self.peak, self.folded) = (0.0, self.value, now);
    }

    /// Leaves all before `now` out of the run's total.
    pub(super) fn restart(&mut self, now: f64) {
        self.fold(now);
        self.run = Total::NONE;
    }

    /// Ends the interval with this index, which lasted `span`.
    pub(super) fn cut(&mut self, now: f64, index: usize, span: f64) {
        self.fold(now);
        let Total { area, peak, .. } = std::mem::replace(&mut self.interval, Total::NONE);
        self.history.resize(index, Interval { mean: 0.0, peak: 0.0, limit: f64::NAN });
        self.history.push(Interval { mean: self.mean_of(area, span), peak, limit: self.limit });
    }

    /// The mean over the run, which lasted `span`.
    pub(super) fn mean(&self, span: f64) -> f64 {
        self.mean_of(self.run.area, span)
    }

    fn mean_of(&self, area: f64, span: f64) -> f64 {
        if span > 0.0 { area / span } else { self.value }
    }

    pub(super) fn mean_limit(&self, span: f64) -> f64 {
        if span > 0.0 { self.run.limit_area / span } else { self.limit() }
    }

    /// The mean over the mean limit, if that is above zero.
    pub(super) fn utilisation(&self, span: f64) -> Option<f64> {
        let (used, limit) =
            if span > 0.0 { (self.run.limited_area, self.run.limit_area) } else { (self.value, self.limit()) };
        (limit > 0.0).then(|| used / limit)
    }

    pub(super) fn least_room(&self) -> Option<f64> {
        Some(self.run.least_room).filter(|room| room.is_finite())
    }

    /// The area over the run, in hours.
    pub(super) fn hours(&self) -> f64 {
        self.run.area / 3.6e9
    }
}
