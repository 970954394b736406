//! Bad input, described so that its author can mend it: where, why, and what to do.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The result of anything that reads what a user wrote.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where something was written: a file or a command-line flag, and the line if it has lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    source: Arc<str>,
    line: Option<u64>,
}

impl Place {
    /// A whole file.
    pub fn file(path: &Path) -> Self {
        Self::named(&path.display().to_string())
    }

    /// A source that is no file, such as `--set nodes.general.count=6`.
    pub fn named(source: &str) -> Self {
        Self { source: source.into(), line: None }
    }

    /// A line of the same source, counted from 1.
    #[must_use]
    pub fn line(&self, line: u64) -> Self {
        Self { source: self.source.clone(), line: Some(line) }
    }

    /// An error at this place.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::new(cause).at(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// Input that cannot be used, or a file that cannot be read or written.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    place: Option<Place>,
    cause: String,
    remedy: Option<String>,
}

impl Error {
    /// An error whose place is not known yet.
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { place: None, cause: cause.to_string(), remedy: None }))
    }

    /// An error for a `name` that is none of the `known` ones, which suggests the nearest.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MOST_LISTED: usize = 30;
        let known: Vec<S> = known.into_iter().collect();
        let names: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let error = Self::new(format!("unknown {what} `{name}`"));
        match nearest(name, &names) {
            Some(near) => error.remedy(format!("did you mean `{near}`?")),
            None if names.is_empty() => error.remedy(format!("there is no {what} to choose from; add it first")),
            None => {
                let rest = if names.len() > MOST_LISTED { ", ..." } else { "" };
                error.remedy(format!("use one of: {}{rest}", names[..names.len().min(MOST_LISTED)].join(", ")))
            }
        }
    }

    /// Gives the error a place, unless it already has a closer one.
    #[must_use]
    pub fn at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Says what was being read, ahead of the cause.
    #[must_use]
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.cause = format!("{context}: {}", self.0.cause);
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn remedy(mut self, remedy: impl fmt::Display) -> Self {
        self.0.remedy = Some(remedy.to_string());
        self
    }

    /// What is wrong, without the place or the remedy.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.cause)?;
        self.0.remedy.as_ref().map_or(Ok(()), |remedy| write!(f, "\n  help: {remedy}"))
    }
}

impl std::error::Error for Error {}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let distances = candidates.iter().map(|&known| (strsim::damerau_levenshtein(&name, &known.to_lowercase()), known));
    let (distance, best) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= (name.len().max(best.len()) / 3).max(1)).then_some(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_gets_the_nearest_or_the_list() {
        let place = Place::named("a.yaml").line(3);
        let near = Error::unknown("key", "tema", ["team", "pod"]).at(&place);
        assert_eq!(near.to_string(), "a.yaml:3: unknown key `tema`\n  help: did you mean `team`?");
        let far = Error::unknown("key", "colour", ["team", "pod"]);
        assert_eq!(far.to_string(), "unknown key `colour`\n  help: use one of: team, pod");
    }
}
