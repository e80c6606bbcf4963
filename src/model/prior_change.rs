//! A change that came shortly before a loop began. It is a lead, and no proof of a cause.

use serde::{Deserialize, Serialize};

use super::{object::ObjectId, time::Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PriorChange {
    pub(crate) at: Time,
    /// The writer's workload, the looping object, or what declares or scales that.
    pub(crate) object: ObjectId,
    /// What happened, as part of a sentence.
    pub(crate) story: String,
    pub(crate) is_writers_rollout: bool,
}
