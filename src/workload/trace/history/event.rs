//! One line of an audit log. Its bodies stay text, since most are never looked at.

use std::borrow::Cow;

use jiff::Timestamp;
use memchr::memmem;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Key, Kind};
use crate::input::Log;
use crate::{Name, Result};

/// How the API server begins a line, whose fields then come in a known order.
const AS_WRITTEN: &str = r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event<'a> {
    pub(super) stage: Name,
    pub(super) verb: Name,
    #[serde(rename = "requestURI", borrow, default)]
    pub(super) uri: Cow<'a, str>,
    #[serde(default)]
    pub(super) object_ref: Target,
    #[serde(borrow, default)]
    pub(super) response_status: Answer<'a>,
    #[serde(borrow, default, deserialize_with = "json")]
    pub(super) request_object: Option<&'a str>,
    #[serde(borrow, default, deserialize_with = "json")]
    pub(super) response_object: Option<&'a str>,
    pub(super) request_received_timestamp: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Target {
    pub(super) api_group: Name,
    pub(super) resource: Name,
    pub(super) subresource: Name,
    pub(super) namespace: Name,
    pub(super) name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Answer<'a> {
    pub(super) code: u16,
    #[serde(borrow)]
    pub(super) message: Cow<'a, str>,
}

impl Target {
    pub(super) fn key(&self, kind: Kind) -> Key {
        Key { kind, namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

fn json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de str>, D::Error> {
    Option::<&RawValue>::deserialize(deserializer).map(|body| body.map(RawValue::get))
}

impl<'a> Event<'a> {
    /// The event that a log stands at. `envelope` is room to work in.
    pub(super) fn read(log: &'a Log, envelope: &'a mut String) -> Result<Self> {
        log.text().and_then(|line| Self::without_scanning_bodies(line, envelope)).map_or_else(|| log.parse(), Ok)
    }

    /// Bodies are most of a log, and in a line as the server wrote it they can be cut out by their keys.
    fn without_scanning_bodies(line: &'a str, envelope: &'a mut String) -> Option<Self> {
        let split = |text: &'a str, key: &str| match memmem::find(text.as_bytes(), key.as_bytes()) {
            Some(at) => (&text[..at], Some(&text[at + key.len()..])),
            None => (text, None),
        };
        let end = line.starts_with(AS_WRITTEN).then(|| line.rfind(r#","requestReceivedTimestamp":"#))??;
        let (before, response_object) = split(&line[..end], r#","responseObject":"#);
        let (before, request_object) = split(before, r#","requestObject":"#);
        envelope.clear();
        envelope.extend([before, &line[end..]]);
        let event: Self = serde_json::from_str(envelope).ok()?;
        Some(Self {
            request_object: request_object.or(event.request_object),
            response_object: response_object.or(event.response_object),
            ..event
        })
    }
}
