//! Works out how a client's requests end, from a counter that has other clients' too.

use super::Flow;
use crate::model::traffic::{Counter, Rates};

/// An address that is read less often than this, per second, is not known to be read again.
const REREAD: f64 = 0.1;

/// How a request can be in vain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Waste {
    Unstored,
    /// With the status code.
    Refused(u16),
}

/// One way in which a flow's requests may be wasted. Rates are per second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wasted {
    pub(crate) waste: Waste,
    /// The counter's requests that end so, whoever sends them.
    pub(crate) counted: f64,
    /// The flow's that do so even if it has all the requests that end otherwise.
    pub(crate) proven: f64,
    /// The most that it can have stored.
    pub(crate) stored: f64,
}

impl Flow {
    /// `changes` is how often its objects change, where a watch shows that.
    pub(crate) fn wastes(&self, changes: Option<f64>, is_unserved: bool) -> Vec<Wasted> {
        if self.counter == Counter::Other {
            let (waste, rate) = (Waste::Refused(404), self.rate);
            let missing = Wasted { waste, counted: rate, proven: rate, stored: 0.0 };
            return Vec::from_iter(is_unserved.then_some(missing));
        }
        let Rates { accepted, dry_runs, ref refused, etcd_updates, unstored, .. } = self.counted;
        let edits = self.route.verb.edits();
        let bounds = [etcd_updates, changes].into_iter().flatten().filter(|_| edits);
        let stored = bounds.fold(accepted, f64::min);
        let unstored = if edits { unstored.min(accepted) } else { 0.0 };
        let all_refused = self.counted.all_refused();
        let unexplained = self.rate - stored - dry_runs - all_refused;
        let of = |waste, counted: f64, proven: f64| {
            let proven = proven.max(0.0);
            Wasted { waste, counted: counted.max(proven), proven, stored }
        };
        let refusals = refused
            .iter()
            .map(|(code, rate)| of(Waste::Refused(*code), *rate, unexplained - unstored + rate));
        let not_stored = edits.then(|| of(Waste::Unstored, unstored, unexplained));
        refusals.chain(not_stored).filter(|it| it.counted > 0.0).collect()
    }
}

/// The share of a flow that is wasted, if its requests end as the counter's do on the whole.
pub(super) fn share_of(flow: &Flow) -> Option<f64> {
    let Flow { counted, route, rate, rate_each, .. } = flow;
    let accepted = match route.verb {
        _ if *rate == 0.0 => return None,
        verb if verb.edits() => counted.etcd_updates.map(|it| (counted.accepted - it).max(0.0))?,
        verb if !verb.is_read() => 0.0,
        _ if !(route.is_content() || route.is_discovery()) => 0.0,
        _ if *rate_each >= REREAD => counted.accepted * (1.0 - counted.changes / rate).max(0.0),
        _ if counted.all_refused() > counted.accepted => 0.0,
        _ => return None,
    };
    Some((accepted + counted.all_refused()) / counted.total())
}
