//! What repeats. Signals, verdicts and findings are all kept by scope.

use serde::{Deserialize, Serialize};

use super::object::ObjectId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Scope {
    /// Everything that happens under one name.
    Object(ObjectId),
    /// The objects that come and go under one owner, or under one prefix of a name.
    Family(ObjectId),
}

impl Scope {
    pub(crate) fn of(object: &ObjectId) -> Self {
        Self::Object(object.clone())
    }

    /// For a family, its owner, or else its kind and prefix.
    pub(crate) fn object(&self) -> &ObjectId {
        match self {
            Self::Object(object) | Self::Family(object) => object,
        }
    }
}
