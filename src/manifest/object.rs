//! A whole object of any kind, read from and written to JSON.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::*;
use crate::input::for_each_document;
use crate::{Error, Name, Place, Result};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Object {
    pub api_version: Name,
    pub kind: Name,
    pub metadata: Metadata,
    #[serde(flatten)]
    pub body: Body,
}

/// Declares [`Body`], with the API group and kind that each variant is read from.
macro_rules! bodies {
    ($($group:literal $kind:literal => $variant:ident($fields:ty),)*) => {
        /// What follows an object's metadata.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Body {
            $($variant(Box<$fields>),)*
            /// A kind that matters only by its number.
            Other {},
        }

        impl Body {
            fn read(group: &str, kind: &str, object: &Value) -> Result<Self> {
                match (group, kind) {
                    $(($group, $kind) => read_fields(object).map(Self::$variant),)*
                    _ => Ok(Self::Other {}),
                }
            }
        }
    };
}

bodies! {
    "" "Pod" => Pod(Pod),
    "" "PersistentVolumeClaim" => Claim(Claim),
    "" "PersistentVolume" => Volume(PersistentVolume),
    "" "Namespace" => Namespace(Present),
    "" "Node" => Node(Node),
    "" "ResourceQuota" => Quota(ResourceQuota),
    "" "LimitRange" => LimitRange(LimitRange),
    "" "Service" => Service(Service),
    "" "ReplicationController" => ReplicationController(ReplicationController),
    "apps" "Deployment" => Deployment(Replicated),
    "apps" "ReplicaSet" => ReplicaSet(Replicated),
    "apps" "StatefulSet" => StatefulSet(Replicated),
    "apps" "DaemonSet" => DaemonSet(Replicated),
    "batch" "Job" => Job(Job),
    "batch" "CronJob" => CronJob(CronJob),
    "autoscaling" "HorizontalPodAutoscaler" => PodAutoscaler(PodAutoscaler),
    "policy" "PodDisruptionBudget" => Budget(DisruptionBudget),
    "scheduling.k8s.io" "PriorityClass" => PriorityClass(PriorityClass),
    "node.k8s.io" "RuntimeClass" => RuntimeClass(RuntimeClass),
    "storage.k8s.io" "StorageClass" => StorageClass(StorageClass),
    "storage.k8s.io" "CSINode" => CsiNode(CsiNode),
    "resource.k8s.io" "ResourceClaim" => DeviceClaim(DeviceClaim),
    "apiextensions.k8s.io" "CustomResourceDefinition" => Definition(ResourceDefinition),
}

impl Object {
    /// An object with a name and no other metadata.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str, body: Body) -> Self {
        let metadata = Metadata { name: name.into(), namespace: namespace.into(), ..Metadata::default() };
        Self { api_version: api_version.into(), kind: kind.into(), metadata, body }
    }

    pub fn from_value(mut object: Value) -> Result<Self> {
        drop_nulls(&mut object);
        let text = |field: &str| {
            object[field].as_str().map(Name::from).ok_or_else(|| {
                Error::new(format!("this document has no `{field}`"))
                    .remedy("give Kubernetes objects, each with apiVersion, kind and metadata")
            })
        };
        let (api_version, kind) = (text("apiVersion")?, text("kind")?);
        let metadata: Metadata = match object.get("metadata") {
            Some(metadata) => read_fields(metadata).map_err(|error| error.within(format_args!("{kind} metadata")))?,
            None => Metadata::default(),
        };
        let body = Body::read(group_of(&api_version), &kind, &object)
            .map_err(|error| error.within(format_args!("{kind} \"{}\"", metadata.name)))?;
        Ok(Self { api_version, kind, metadata, body })
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Whether the object was exported from a cluster, and so is a fact and not a request.
    pub fn exists(&self) -> bool {
        !self.metadata.uid.is_empty()
    }
}

/// The API group of an `apiVersion`; the core group is empty.
pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Reads part of an object, naming the field that is at fault.
pub(crate) fn read_fields<T: DeserializeOwned>(value: &Value) -> Result<T> {
    // Tracking the path is slow, so it is done only to describe a failure.
    T::deserialize(value).or_else(|_| serde_path_to_error::deserialize(value)).map_err(|error| {
        Error::new(error).remedy("give that field the form that Kubernetes expects; labels need quotes around numbers")
    })
}

/// To Kubernetes, a field that is null is not there.
pub(crate) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// An object, and where it was written.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub place: Place,
    pub object: Arc<Object>,
}

impl Manifest {
    pub fn from_value(place: Place, value: Value) -> Result<Self> {
        let object = Object::from_value(value).map_err(|error| error.at(&place))?;
        if !object.exists() {
            Kind::check_spelling(object.group(), &object.kind).map_err(|error| error.at(&place))?;
        }
        Ok(Self { place, object: Arc::new(object) })
    }

    /// Every object in a file.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let mut manifests = Vec::new();
        for_each_document(path, |place, value| {
            manifests.push(Self::from_value(place, value)?);
            Ok(())
        })?;
        Ok(manifests)
    }
}

/// The `limitedResources` of an AdmissionConfiguration file, or of the ResourceQuota plugin's own file.
pub fn read_limited_resources(path: &Path) -> Result<Vec<LimitedResource>> {
    let mut limited = Vec::new();
    for_each_document(path, |place, document| {
        let settings = match document["kind"].as_str() {
            Some("AdmissionConfiguration") => {
                let mut plugins = document["plugins"].as_array().into_iter().flatten();
                let plugin = plugins.find(|plugin| plugin["name"] == "ResourceQuota").unwrap_or(&Value::Null);
                if let (Some(file), None) = (plugin["path"].as_str(), plugin.get("configuration")) {
                    return for_each_document(&path.with_file_name("").join(file), |place, settings| {
                        add_limited(&mut limited, &settings).map_err(|error| error.at(&place))
                    });
                }
                &plugin["configuration"]
            }
            Some("ResourceQuotaConfiguration" | "Configuration") => &document,
            _ => {
                let remedy = "give the file that kube-apiserver gets as --admission-control-config-file";
                return Err(place.error("this is not an AdmissionConfiguration").remedy(remedy));
            }
        };
        add_limited(&mut limited, settings).map_err(|error| error.at(&place))
    })?;
    Ok(limited)
}

fn add_limited(limited: &mut Vec<LimitedResource>, settings: &Value) -> Result<()> {
    limited.extend(read_fields::<Option<Vec<_>>>(&settings["limitedResources"])?.unwrap_or_default());
    Ok(())
}
