//! Claims, volumes and storage classes.

use super::{LabelSelector, Metadata, NodeSelector, Requirements, ResourceList, STORAGE, fields};
use crate::{Name, Quantity};

fields! {
    /// A PersistentVolumeClaim.
    pub struct Claim {
        pub spec: ClaimSpec,
        pub status: ClaimStatus,
    }

    pub struct ClaimTemplate {
        pub metadata: Metadata,
        pub spec: ClaimSpec,
    }

    pub struct ClaimSpec {
        pub resources: Requirements,
        pub access_modes: Vec<Name>,
        pub selector: Option<LabelSelector>,
        pub storage_class_name: Option<Name>,
        pub volume_attributes_class_name: Option<Name>,
        pub volume_name: Name,
    }

    pub struct ClaimStatus {
        pub phase: Name,
        pub capacity: ResourceList,
        pub allocated_resources: ResourceList,
        pub current_volume_attributes_class_name: Option<Name>,
        pub modify_volume_status: ModifyVolumeStatus,
    }

    pub struct ModifyVolumeStatus {
        pub target_volume_attributes_class_name: Name,
    }

    pub struct PersistentVolume {
        pub spec: VolumeSpec,
    }

    pub struct VolumeSpec {
        pub capacity: ResourceList,
        pub access_modes: Vec<Name>,
        pub storage_class_name: Name,
        pub claim_ref: Option<ClaimKey>,
        pub node_affinity: VolumeNodeAffinity,
    }

    pub struct ClaimKey {
        pub namespace: Name,
        pub name: Name,
    }

    pub struct VolumeNodeAffinity {
        pub required: Option<NodeSelector>,
    }

    pub struct StorageClass {
        pub provisioner: Name,
        pub volume_binding_mode: Name,
        pub allow_volume_expansion: bool,
        pub allowed_topologies: Vec<TopologyTerm>,
    }

    pub struct TopologyTerm {
        pub match_label_expressions: Vec<TopologyRequirement>,
    }

    pub struct TopologyRequirement {
        pub key: Name,
        pub values: Vec<Name>,
    }
}

impl ClaimSpec {
    /// A claim for so much storage, of a class or of the default one.
    pub fn of(storage: Quantity, class: Option<Name>) -> Self {
        let resources =
            Requirements { requests: [(STORAGE, storage)].into_iter().collect(), ..Requirements::default() };
        Self { resources, access_modes: vec!["ReadWriteOnce".into()], storage_class_name: class, ..Self::default() }
    }

    pub fn storage(&self) -> Quantity {
        self.resources.requests.get(STORAGE).unwrap_or_default()
    }
}
