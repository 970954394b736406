//! Small typed indexes, which stand in for names wherever speed matters.

/// An index into a table of one kind of thing.
pub(crate) trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$note:meta])* $name:ident,)*) => {$(
        $(#[$note])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u32);

        impl $crate::cluster::Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
pub(crate) use ids;

ids! {
    TeamId,
    ResourceId,
    NodeId,
    PoolId,
    ZoneId,
    PodId,
    ClaimId,
    /// A Pod as it is asked for.
    TemplateId,
    /// A Pod as it is admitted.
    ProfileId,
    /// What an object costs in quota.
    TariffId,
    /// A group of waiting Pods that the same nodes would suit.
    QueueId,
    OwnerId,
    WorkloadId,
}

impl ResourceId {
    pub const CPU: Self = Self(0);
    pub const MEMORY: Self = Self(1);
    pub const PODS: Self = Self(2);
    pub const STORAGE: Self = Self(3);
    pub const VOLUMES: Self = Self(4);
}

impl OwnerId {
    /// The owner of objects that are given whole, in manifests.
    pub const NOBODY: Self = Self(0);
}
