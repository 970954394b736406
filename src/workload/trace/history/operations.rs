//! An operation log whose lines have a `time`.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::History;
use super::declared::{Declared, Identity, identity};
use crate::input::{Log, Moment};
use crate::manifest::drop_nulls;
use crate::workload::trace::ALREADY_THERE;
use crate::{Error, Name, Place, Result, Time};

#[derive(Deserialize)]
struct Operation {
    #[serde(default, alias = "at")]
    time: Value,
    verb: Name,
    object: Value,
}

#[derive(Default)]
struct Reader {
    /// What exists now, for patches to apply to.
    objects: FxHashMap<Identity, Value>,
    declared: Declared,
    /// The latest time given, which a line without one has too.
    now: Option<Moment>,
}

pub(super) fn read(log: &mut Log, history: &mut History) -> Result<()> {
    let (first, mut reader) = (log.place(), Reader::default());
    loop {
        let place = log.place();
        reader.take(history, log.parse()?, &place).map_err(|error| error.at(&place))?;
        if !log.advance()? {
            break;
        }
    }
    let remedy = "give each line a `time`, in seconds or as a date; `quotasim apply` takes a log without times";
    let last = reader.now.ok_or_else(|| first.error("this operation log has no times").remedy(remedy))?;
    history.trace.is_dated = last.is_date;
    Ok(())
}

impl Reader {
    fn take(&mut self, history: &mut History, operation: Operation, place: &Place) -> Result<()> {
        let Operation { time, verb, mut object } = operation;
        self.advance_to(&time)?;
        let (time, key) = (self.now.map_or(ALREADY_THERE, |now| now.time), identity(&object));
        match (verb.as_str(), self.objects.get_mut(&key)) {
            ("delete", _) => {
                if key.0 == "Namespace" {
                    self.objects.retain(|(_, namespace, _), _| *namespace != key.2);
                }
                self.objects.remove(&key);
                self.declared.delete(history, &object, time);
            }
            ("patch", Some(stored)) => {
                json_patch::merge(stored, &object);
                self.declared.apply(history, place, stored, time)?;
            }
            ("patch", None) => history.caveat("patches to objects that a recording never created, not replayed"),
            ("create" | "update" | "apply", _) => {
                drop_nulls(&mut object);
                self.declared.apply(history, place, &object, time)?;
                self.objects.insert(key, object);
            }
            (verb, _) => return Err(Error::unknown("verb", verb, ["create", "update", "apply", "patch", "delete"])),
        }
        Ok(())
    }

    fn advance_to(&mut self, time: &Value) -> Result<()> {
        let moment: Moment = match time {
            Value::Null => return Ok(()),
            Value::String(text) => text.parse()?,
            number => number.to_string().parse::<Time>()?.into(),
        };
        if self.now.replace(moment).is_some_and(|before| before.is_date != moment.is_date || before.time > moment.time)
        {
            return Err(Error::new("this `time` is before the one above, or is written in another way")
                .remedy("put the operations in order, with dates on all of them or on none"));
        }
        Ok(())
    }
}
