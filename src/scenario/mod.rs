//! A scenario file, turned into a [`Plan`] for each set of overrides.
//!
//! The file and those that it `extends` are merged into one tree. What its tables and manifests hold is imported
//! into that tree, so that a PATH reaches it as if it had been written there. Each section is then read by the file
//! of its name.

mod amounts;
mod clock;
mod controllers;
mod cycle;
mod distribution;
mod files;
mod import;
mod merge;
mod overrides;
mod paths;
mod policies;
mod pool_events;
mod pools;
mod priorities;
mod quotas;
mod recording;
mod sections;
mod shared_quotas;
mod storage;
mod teams;
mod timeline;
mod workloads;

use std::path::{Path, PathBuf};

pub use overrides::Override;

use crate::input::Node;
use crate::plan::Plan;
use crate::{Name, Result};
use files::Files;
use import::Draft;

/// The name of the variant that has no overrides.
pub const BASELINE: &str = "baseline";
/// The most seeds in a study.
pub(crate) const MOST_SEEDS: u32 = 1_000_000;
/// The most variants in a study.
pub(crate) const MOST_VARIANTS: usize = 2500;
/// The seeds of a scenario that gives no number and is random in any variant.
const USUAL_SEEDS: u32 = 20;

/// A scenario with all its files read.
#[derive(Debug)]
pub struct Scenario {
    name: Name,
    seeds: u32,
    first_seed: u64,
    variants: Vec<(Name, Vec<Override>)>,
    /// The tree as written, and the overrides that it was loaded with, for when a variant names other files.
    written: Node,
    overrides: Vec<Override>,
    draft: Draft,
    files: Files,
}

impl Scenario {
    /// Reads a scenario and all that it names, applies `overrides`, and checks the baseline and every variant.
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self> {
        let files = Files::default();
        let written = merge::read_extended(path, &files)?;
        let draft = Draft::new(&written, overrides.iter(), &files)?;
        let (tree, mut is_random) = (&draft.tree, sections::read(&draft, &files)?.is_random());
        let mut scenario = Self {
            name: tree.get("name")?.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into()),
            seeds: 1,
            first_seed: tree.get_within("seed", 0..=u64::MAX / 2)?.unwrap_or(1),
            variants: tree.child("variants").map_or(Ok(Vec::new()), read_variants)?,
            written,
            overrides: overrides.to_vec(),
            draft,
            files,
        };
        for (name, overrides) in &scenario.variants {
            let plan = scenario.plan(overrides).map_err(|error| error.within(format_args!("variant `{name}`")))?;
            is_random |= plan.is_random();
        }
        let seeds = scenario.draft.tree.get_within("seeds", 1..=MOST_SEEDS)?;
        scenario.seeds = seeds.unwrap_or(if is_random { USUAL_SEEDS } else { 1 });
        Ok(scenario)
    }

    /// Its `name`, or else that of its file.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// How many seeds it asks for.
    pub fn seeds(&self) -> u32 {
        self.seeds
    }

    /// The first of its seeds.
    pub fn first_seed(&self) -> u64 {
        self.first_seed
    }

    /// Its variants in the order written, without the baseline.
    pub fn variants(&self) -> &[(Name, Vec<Override>)] {
        &self.variants
    }

    /// The overrides that it was loaded with.
    pub fn overrides(&self) -> &[Override] {
        &self.overrides
    }

    /// Every file that it and the plans made so far have read, its own first.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files.paths()
    }

    /// A top-level section, such as `expect`.
    pub fn section(&self, key: &str) -> Option<&Node> {
        self.draft.tree.child(key)
    }

    /// What a PATH leads to, if it has a value.
    pub fn value(&self, path: &str) -> Option<&Node> {
        paths::value(&self.draft.tree, path)
    }

    /// The PATHs that a PATH with `*` for some names stands for. One without stands for itself.
    pub fn expand(&self, path: &str) -> Result<Vec<String>> {
        paths::expand(&self.draft.tree, path)
    }

    /// What the engine needs, after some more overrides. No file is parsed a second time.
    pub fn plan(&self, overrides: &[Override]) -> Result<Plan> {
        overrides.iter().try_for_each(Override::check_is_for_one_variant)?;
        let draft = if overrides.iter().any(|change| change.precedes_import(&self.draft.sources)) {
            Draft::new(&self.written, self.overrides.iter().chain(overrides), &self.files)?
        } else {
            self.draft.clone().changed(overrides)?
        };
        sections::read(&draft, &self.files)
    }
}

fn read_variants(section: &Node) -> Result<Vec<(Name, Vec<Override>)>> {
    if section.entries()?.count() > MOST_VARIANTS {
        return Err(section.error(format!("there are more than {MOST_VARIANTS}")).remedy("split the study"));
    }
    let variant = |variant: &Node| {
        if variant.key() == BASELINE {
            return Err(variant.error("this is the name of the scenario as written").remedy("choose another name"));
        }
        let changes = variant.entries()?.map(|change| Override::new(change.key(), change.clone()));
        Ok((variant.key().clone(), changes.collect()))
    };
    section.children().map(variant).collect()
}
