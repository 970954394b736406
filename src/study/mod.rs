//! Many runs turned into answers: seeds, statistics, comparisons, expectations, sizing and shards.

mod answers;
mod results;
mod statistics;

pub use answers::{Drift, Recommendation, Sizing, Verdict};
pub use results::{
    Axis, BASELINE, Band, Comparison, Course, Denial, Figure, Input, Results, Runway, Seeds, Variant, WHOLE_CLUSTER,
};
pub use statistics::{Statistic, Statistics};
