//! The fields of Kubernetes objects that bear on capacity. Every other field is dropped on reading.
//!
//! Types and fields carry Kubernetes' own names, and its API reference describes them.
#![allow(missing_docs)]

mod controller;
mod kinds;
mod meta;
mod node;
mod object;
mod placement;
mod pod;
mod policy;
mod quota_key;
mod resources;
mod service;
mod storage;

pub use controller::*;
pub(crate) use kinds::*;
pub use meta::*;
pub use node::*;
pub use object::*;
pub use placement::*;
pub use pod::*;
pub use policy::*;
pub(crate) use quota_key::*;
pub use resources::*;
pub use service::*;
pub use storage::*;

/// Declares structs that read as the API server reads them: camel-case fields, each of which may be left out.
macro_rules! fields {
    ($($(#[$attribute:meta])* pub struct $name:ident { $($(#[$note:meta])* pub $field:ident: $kind:ty,)* })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$note])* #[serde(skip_serializing_if = "crate::manifest::is_default")] pub $field: $kind,)*
        }
    )*};
}
use fields;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
