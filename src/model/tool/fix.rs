//! What to change, and what that risks.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Patch;
use crate::model::text::{escaped_json, is_unprintable};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fix {
    /// A sentence without its full stop, since a setting may follow.
    pub(crate) action: String,
    /// A fragment of the resource that `action` names, in which null marks a removal.
    pub(crate) setting: Option<Value>,
    /// What the setting is made from.
    #[serde(default)]
    pub(crate) patch: Option<Box<Patch>>,
    /// The one shell command that `action` names, ready to run. It is kept apart because text from
    /// the cluster can look like a command in a sentence.
    pub(crate) command: Option<String>,
    /// The same for another command, which only reads. The cause's evidence may name it too.
    #[serde(default)]
    pub(crate) check: Option<String>,
    pub(crate) risk: String,
}

impl Fix {
    pub(crate) fn new(action: impl Into<String>, risk: impl Into<String>) -> Self {
        let (action, risk) = (action.into(), risk.into());
        Self { action, setting: None, patch: None, command: None, check: None, risk }
    }

    /// The patch in words, after `lead`, which may be empty.
    pub(crate) fn patching(lead: &str, patch: Patch, risk: impl Into<String>) -> Self {
        let mut action = format!("{lead}{}", patch.instruction());
        action.get_mut(..1).map(str::make_ascii_uppercase);
        Self::new(action, risk).with(patch)
    }

    /// Adds to the risk.
    pub(crate) fn risking(self, more: &str) -> Self {
        Self { risk: format!("{}; {more}", self.risk), ..self }
    }

    /// The action names what is to be removed.
    fn to_paste(&self) -> Option<Value> {
        let additions = self.patch.as_deref().map(Patch::additions);
        additions.or_else(|| self.setting.clone()).filter(|it| *it != json!({}))
    }

    /// The action as a sentence, or as the introduction to the setting.
    pub(crate) fn instruction(&self) -> String {
        format!("{}{}", self.action, if self.to_paste().is_some() { ':' } else { '.' })
    }

    /// The setting as a block of YAML, or nothing.
    pub(crate) fn yaml(&self) -> String {
        let Some(setting) = &self.to_paste() else { return String::new() };
        let needs_escape = |c: char| c != '\n' && is_unprintable(c);
        match serde_saphyr::to_string(setting) {
            Ok(yaml) if !yaml.contains(needs_escape) => yaml,
            // An output would escape it in a way that YAML lacks. JSON is YAML with every text quoted.
            _ => escaped_json(&format!("{setting:#}\n")),
        }
    }

    pub(crate) fn with(self, patch: impl Into<Option<Patch>>) -> Self {
        let patch = patch.into();
        Self {
            setting: patch.as_ref().map(Patch::fragment).filter(|it| *it != json!({})),
            patch: patch.map(Box::new),
            ..self
        }
    }

    /// Each word from the cluster must have gone through `shell_word`.
    pub(crate) fn with_command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    pub(crate) fn with_check(self, command: impl Into<String>) -> Self {
        Self { check: Some(command.into()), ..self }
    }

    /// What to do, on one line. The setting is written as JSON, which is valid YAML.
    pub(crate) fn in_brief(&self) -> String {
        match self.to_paste() {
            Some(setting) => format!("{}: {setting}", self.action),
            None => format!("{}.", self.action),
        }
    }
}

impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Risk: {}.", self.in_brief(), self.risk)
    }
}

/// A step that stops a loop for the night, and can be taken back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stopgap {
    /// A sentence without its full stop.
    pub(crate) action: String,
    /// Each word from the cluster must have gone through `shell_word`, as in `undo`.
    pub(crate) command: String,
    pub(crate) undo: String,
    pub(crate) risk: String,
}
