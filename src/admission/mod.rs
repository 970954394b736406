//! What kube-apiserver does to an object before it stores it: defaults, validation, LimitRanges and quotas.

pub(crate) mod cost;
mod defaults;
pub(crate) mod limit_range;
pub(crate) mod quota;
mod refusal;
mod templates;
pub(crate) mod validation;

pub(crate) use defaults::Rules;
pub use refusal::Reason;
pub(crate) use refusal::Refusal;
pub(crate) use templates::Templates;
