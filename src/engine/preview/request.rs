//! One thing that is given to the API server: a manifest, or a line of an operation log.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::api::{ControlPlane, Part, Rejection};
use crate::input::for_each_document;
use crate::manifest::{Manifest, Object, group_of};
use crate::{Error, Name, Place, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verb {
    Create,
    Patch(Part),
    Delete,
}

/// A manifest to create or update, or a call of the API.
#[derive(Clone, Debug)]
pub struct Request(Form);

#[derive(Clone, Debug)]
enum Form {
    Manifest(Manifest),
    Operation(Verb, Value),
}

/// The API server's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The HTTP status.
    pub code: u16,
    /// The server's message for a refusal, and else the line that kubectl would print.
    pub message: String,
}

impl Response {
    /// Whether the answer is no.
    pub fn is_refusal(&self) -> bool {
        self.code >= 400
    }
}

impl Request {
    /// Reads every object and operation in a file. Those that name no namespace get `namespace`.
    pub fn read_all(path: &Path, namespace: &str) -> Result<Vec<Self>> {
        let mut requests = Vec::new();
        for_each_document(path, |place, document| {
            requests.push(Self::from_value(&place, document, namespace).map_err(|error| error.at(&place))?);
            Ok(())
        })?;
        Ok(requests)
    }

    fn from_value(place: &Place, mut document: Value, namespace: &str) -> Result<Self> {
        let Some(verb) = document["verb"].as_str() else {
            let mut manifest = Manifest::from_value(place.clone(), document)?;
            if manifest.object.metadata.namespace.is_empty() {
                Arc::make_mut(&mut manifest.object).metadata.namespace = namespace.into();
            }
            return Ok(manifest.into());
        };
        let verb = match (verb, document["subresource"].as_str().unwrap_or_default()) {
            ("create", "") => Verb::Create,
            ("delete", "") => Verb::Delete,
            ("patch", "") => Verb::Patch(Part::Spec),
            ("patch", "status") => Verb::Patch(Part::Status),
            ("patch", "resize") => Verb::Patch(Part::Resize),
            (_, "") => return Err(Error::unknown("verb", verb, ["create", "patch", "delete"])),
            (_, other) => {
                return Err(
                    Error::new(format!("cannot {verb} the subresource `{other}`")).remedy("patch `status` or `resize`")
                );
            }
        };
        let mut object = document["object"].take();
        if !(object["apiVersion"].is_string() && object["kind"].is_string() && object["metadata"].is_object()) {
            return Err(
                Error::new("this operation has no whole `object`").remedy("give it an apiVersion, a kind and metadata")
            );
        }
        if object["metadata"]["namespace"].is_null() {
            object["metadata"]["namespace"] = namespace.into();
        }
        Ok(Self(Form::Operation(verb, object)))
    }

    /// The manifest, unless this is an operation.
    pub fn manifest(&self) -> Option<&Manifest> {
        if let Form::Manifest(manifest) = &self.0 { Some(manifest) } else { None }
    }

    /// Whether it is an object that exists already, as in the output of `kubectl get`.
    pub fn is_export(&self) -> bool {
        self.manifest().is_some_and(|manifest| manifest.object.exists())
    }

    /// Whether it is the manifest of a Pod or a workload.
    pub fn makes_pods(&self) -> bool {
        self.manifest().is_some_and(|manifest| super::pod_of(&manifest.object).is_some())
    }

    pub(super) fn perform(&self, plane: &mut ControlPlane) -> Result<Response, Rejection> {
        plane.is_strict = self.manifest().is_none();
        let (verb, value) = match &self.0 {
            Form::Manifest(Manifest { object, .. }) => {
                let (code, done) = plane.apply(object)?.answer();
                return Ok(line(code, &object.api_version, &object.kind, &object.metadata.name, done));
            }
            Form::Operation(verb, value) => (*verb, value),
        };
        let [version, kind, namespace, name] = ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"]
            .map(|field| Name::from(value.pointer(field).and_then(Value::as_str).unwrap_or_default()));
        let key = plane.key(group_of(&version), &kind, &namespace, &name)?;
        let (code, done) = match verb {
            Verb::Create => plane.create(&Arc::new(Object::from_value(value.clone())?)).map(|_| (201, "created")),
            Verb::Patch(part) => plane.patch(&key, value, part).map(|()| (200, "patched")),
            Verb::Delete => plane.delete(&key).map(|()| (200, "deleted")),
        }?;
        Ok(line(code, &version, &kind, &name, done))
    }
}

impl From<Manifest> for Request {
    fn from(manifest: Manifest) -> Self {
        Self(Form::Manifest(manifest))
    }
}

/// A success as kubectl prints it: `deployment.apps/web created`.
pub(super) fn line(code: u16, api_version: &str, kind: &str, name: &str, done: &str) -> Response {
    let group = group_of(api_version);
    Response {
        code,
        message: format!("{}{}{group}/{name} {done}", kind.to_lowercase(), if group.is_empty() { "" } else { "." }),
    }
}
