//! Values on one line of YAML, with quotes only where they are needed.

use serde_json::Value;

/// Text that reads back as the same text.
pub(super) fn text(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let stays_text = || serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == text);
    if is_plain && stays_text() { text.to_owned() } else { Value::from(text).to_string() }
}

/// `{cpu: 500m, labels: {app: web}}`
pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::String(string) => text(string),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entries: Vec<_> = map.iter().map(|(key, value)| format!("{}: {}", text(key), flow(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

/// To three significant digits.
pub(super) fn rounded(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::Place;
    use crate::input::Node;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_reads_back_unchanged(name in "[ -~é\n]{1,6}|null|true|[0-9.ex_]{1,4}") {
            let value = json!({&name: [&name]});
            prop_assert_eq!(Node::parse(&flow(&value), Place::named("test")).unwrap().to_json(), value);
        }
    }
}
