//! The namespaces that a command looks at.

use std::fmt;

use super::text::and_list;

/// Empty means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Namespaces(Vec<String>);

impl Namespaces {
    pub(crate) fn of(names: &[String]) -> Self {
        let mut names = names.to_vec();
        names.sort_unstable();
        names.dedup();
        Self(names)
    }

    pub(crate) fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn named(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn covers(&self, namespace: &str) -> bool {
        self.is_all() || self.0.iter().any(|name| name == namespace)
    }
}

/// "in namespace shop"
impl fmt::Display for Namespaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [] => f.write_str("in all namespaces"),
            [only] => write!(f, "in namespace {only}"),
            several => write!(f, "in namespaces {}", and_list(several)),
        }
    }
}
