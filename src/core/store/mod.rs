//! The objects that exist, as far as the core needs them. It turns their versions into facts.

mod delivery;
mod edits;
mod hpas;
mod index;
mod members;
mod objects;
mod record;
mod releases;
mod requests;
mod silences;
mod teams;
mod top_owners;

use delivery::Delivery;
use edits::Edits;
pub(crate) use edits::{Change, Edit};
pub(crate) use hpas::{Hpas, StoredHpa};
pub(crate) use index::{Index, ScaledObject, Scaler, Trigger};
pub(crate) use members::Members;
pub(crate) use objects::Objects;
use releases::Releases;
use requests::Ledger;
pub(crate) use silences::{Silences, silence_of};
use teams::Teams;
pub(crate) use top_owners::{TopOwner, TopOwners};

use super::fact::Circumstances;
use crate::model::{object::ObjectId, time::Time};

#[derive(Debug, Default)]
pub(crate) struct Store {
    pub(crate) objects: Objects,
    pub(crate) delivery: Delivery,
    pub(crate) index: Index,
    pub(crate) hpas: Hpas,
    pub(crate) members: Members,
    pub(crate) top_owners: TopOwners,
    pub(crate) releases: Releases,
    pub(crate) requests: Ledger,
    pub(crate) silences: Silences,
    pub(crate) teams: Teams,
    pub(crate) edits: Edits,
}

impl Store {
    /// What attribution needs to know about a write that a watch shows.
    pub(crate) fn circumstances(&self, object: &ObjectId, now: Time) -> Circumstances {
        Circumstances {
            now,
            autoscaled: self.index.hpas_of(object).next().is_some(),
            tracks_subresources: self.index.server.tracks_subresources(),
            ..Circumstances::default()
        }
    }

    /// Drops what is no longer `is_needed` for an object that last changed at that time.
    pub(crate) fn forget_quiet(&mut self, is_needed: impl Fn(&ObjectId, Time) -> bool) {
        self.objects.forget_text(&is_needed);
        // An audit log does not show every deletion, so its objects are dropped once they are quiet.
        let is_quiet = |id: &ObjectId, last_at| {
            !is_needed(id, last_at) && !id.kind.is_hpa() && !id.kind.is_scaled_object()
        };
        for id in self.requests.forget(is_quiet) {
            self.objects.remove(&id);
            self.silences.remove(&id);
            self.teams.remove(&id);
        }
    }
}
