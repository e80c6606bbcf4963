//! What to change, and what that risks.

use std::fmt;

use serde_json::Value;

use super::Source;
use crate::model::object::{Document, Path};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fix {
    /// A sentence without its full stop, since a setting may follow.
    pub(crate) action: String,
    /// A fragment of the resource that `action` names, ready to paste.
    pub(crate) setting: Option<Value>,
    pub(crate) risk: String,
}

impl Fix {
    pub(crate) fn new(action: impl Into<String>, risk: impl Into<String>) -> Self {
        Self { action: action.into(), setting: None, risk: risk.into() }
    }

    /// The action as a sentence, or as the introduction to the setting.
    pub(crate) fn instruction(&self) -> String {
        format!("{}{}", self.action, if self.setting.is_some() { ':' } else { '.' })
    }

    /// The setting as a block of YAML, or nothing.
    pub(crate) fn yaml(&self) -> String {
        self.setting
            .as_ref()
            .and_then(|setting| serde_saphyr::to_string(setting).ok())
            .unwrap_or_default()
    }

    pub(crate) fn with(self, setting: Value) -> Self {
        Self { setting: Some(setting), ..self }
    }
}

/// On one line. The setting is written as JSON, which is valid YAML.
impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.setting {
            Some(setting) => write!(f, "{}: {setting} Risk: {}.", self.action, self.risk),
            None => write!(f, "{}. Risk: {}.", self.action, self.risk),
        }
    }
}

/// A field that a source declares and should leave alone.
pub(crate) struct Field<'a> {
    pub(super) source: &'a Source,
    pub(super) object: &'a Document<'a>,
    pub(super) path: &'a Path,
}
