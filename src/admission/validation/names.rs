//! Kubernetes' rules for names.

use crate::admission::Refusal;

fn is_made_of(text: &str, longest: usize, edge: impl Fn(u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= longest
        && bytes.first().zip(bytes.last()).is_some_and(|(&first, &last)| edge(first) && edge(last))
        && bytes.iter().all(|byte| edge(*byte) || inner.contains(byte))
}

fn is_label(text: &str, longest: usize) -> bool {
    is_made_of(text, longest, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_label(part, 253))
}

/// A name with an optional domain before it, such as `cpu` or `nvidia.com/gpu`.
pub(super) fn is_qualified(text: &str) -> bool {
    let (domain, name) = text.split_once('/').map_or((None, text), |(domain, name)| (Some(domain), name));
    domain.is_none_or(is_subdomain) && is_made_of(name, 63, |byte| byte.is_ascii_alphanumeric(), b"-_.")
}

/// Checks the name of an object of this API group and kind.
pub(crate) fn object_name(group: &str, kind: &str, name: &str) -> Result<(), Refusal> {
    let rule = match (group, kind) {
        _ if name.is_empty() => {
            return Err(Refusal::invalid("metadata.name: Required value: name or generateName is required"));
        }
        ("", "Namespace" | "Service") if !is_label(name, 63) => {
            "label of at most 63 lower case letters, digits and '-'"
        }
        ("rbac.authorization.k8s.io", _) => return Ok(()),
        _ if !is_subdomain(name) => "subdomain of at most 253 lower case letters, digits, '-' and '.'",
        _ => return Ok(()),
    };
    Err(Refusal::invalid(format_args!(
        "metadata.name: Invalid value: \"{name}\": must be an RFC 1123 {rule}, and start and end with a letter or digit"
    )))
}
