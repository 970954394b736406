//! Why the API server says no, and in which words.

use std::fmt::Display;

use crate::Name;
use crate::metrics::Reason;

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
