//! ResourceQuotas: what each object uses, which quotas it falls under, and whether they have room.

mod keys;
mod ledger;
mod scope;
mod usage;
mod verdict;

pub(crate) use ledger::{Ledger, LineId, Quota, QuotaId};
pub(crate) use usage::Usage;
pub(crate) use verdict::Denial;
