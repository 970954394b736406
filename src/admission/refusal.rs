//! Why the API server says no, and in which words.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::Name;

/// Why admission refused something. More quota cures only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// It would exceed a quota.
    Quota,
    /// It is outside a LimitRange's bounds.
    LimitRange,
    /// A quota counts cpu or memory, and a container does not say how much it needs.
    MustSpecify,
    /// It uses a limited resource or scope that no quota covers.
    NoCoveringQuota,
    /// It is invalid, or names a class that does not exist.
    Invalid,
}

impl Reason {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Quota => "quota",
            Self::LimitRange => "limit_range",
            Self::MustSpecify => "must_specify",
            Self::NoCoveringQuota => "no_covering_quota",
            Self::Invalid => "invalid",
        }
    }
}

/// A refusal, without the name of the object that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    /// The HTTP status.
    pub code: u16,
    pub reason: Reason,
    /// The quota that refused, if one did.
    pub quota: Name,
    text: Name,
}

impl Refusal {
    pub fn new(code: u16, reason: Reason, text: impl Display) -> Self {
        Self { code, reason, quota: Name::default(), text: smol_str::format_smolstr!("{text}") }
    }

    /// Names the quota that refused.
    pub fn by(self, quota: &Name) -> Self {
        Self { quota: quota.clone(), ..self }
    }

    pub fn forbidden(text: impl Display) -> Self {
        Self::new(403, Reason::Invalid, text)
    }

    pub fn invalid(text: impl Display) -> Self {
        Self::new(422, Reason::Invalid, text)
    }

    /// The API server's message about the object `name`, of a `kind` such as `Pod` and a `resource` such as `pods`.
    pub fn message(&self, kind: &str, resource: &str, name: &str) -> String {
        match self.code {
            403 => format!("{resource} \"{name}\" is forbidden: {}", self.text),
            422 => format!("{kind} \"{name}\" is invalid: {}", self.text),
            _ => self.text.to_string(),
        }
    }
}

/// Faults that are reported together, as Kubernetes aggregates errors.
#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<String>);

impl Faults {
    pub fn add(&mut self, fault: impl Display) {
        let fault = fault.to_string();
        if !self.0.contains(&fault) {
            self.0.push(fault);
        }
    }

    /// Notes a field that has a value that it may not have.
    pub fn invalid(&mut self, field: impl Display, value: impl Display, why: impl Display) {
        self.add(format_args!("{field}: Invalid value: \"{value}\": {why}"));
    }

    pub fn forbid(&mut self, field: impl Display, why: impl Display) {
        self.add(format_args!("{field}: Forbidden: {why}"));
    }

    pub fn refuse_with(self, code: u16, reason: Reason) -> Result<(), Refusal> {
        match self.0.as_slice() {
            [] => Ok(()),
            [fault] => Err(Refusal::new(code, reason, fault)),
            faults => Err(Refusal::new(code, reason, format_args!("[{}]", faults.join(", ")))),
        }
    }

    pub fn refuse_as_invalid(self) -> Result<(), Refusal> {
        self.refuse_with(422, Reason::Invalid)
    }
}
