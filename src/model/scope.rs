//! What repeats. Signals, verdicts and findings are all kept by scope.

use super::object::ObjectId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    /// Everything that happens under one name.
    Object(ObjectId),
}

impl Scope {
    pub(crate) fn of(object: &ObjectId) -> Self {
        Self::Object(object.clone())
    }

    /// The object under which it is reported.
    pub(crate) fn object(&self) -> &ObjectId {
        match self {
            Self::Object(object) => object,
        }
    }
}
