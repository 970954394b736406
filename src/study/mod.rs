//! Many runs turned into answers: seeds, statistics, comparisons, expectations, sizing and shards.

mod answers;
mod caveats;
mod expect;
mod figures;
mod outline;
mod ration;
mod results;
mod runner;
mod shard;
mod sizing;
mod statistics;
mod tally;
mod tolerance;

pub use crate::plan::WHOLE_CLUSTER;
pub use answers::{Drift, Recommendation, Sizing, Verdict};
pub use outline::Options;
pub use results::{Axis, Band, Comparison, Course, Denial, Figure, Input, Results, Runway, Seeds, Variant};
pub use runner::{EventSink, OnEvent, Run, Study, Watch};
pub use shard::{Part, Shard};
pub use sizing::{Vary, size};
pub use statistics::{Statistic, Statistics};
pub use tolerance::{Earlier, Tolerance};
