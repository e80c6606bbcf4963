//! The upgrades of one Helm release since it last got something new.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Series, SeriesLimits, Trace};
use crate::model::{helm::Progress, time::Time, writer::Writer};

/// Samples show only some revisions. No more than this many of the others are filled in.
const MAX_SKIPPED: u64 = 512;
/// After a longer gap, nothing says that they came evenly.
const LONGEST_GAP: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Upgrades {
    pub(crate) series: Series<Writer>,
    /// The last that was seen, and when.
    pub(crate) revision: Option<(u64, Time)>,
    pub(crate) is_upgrading: bool,
    pub(crate) inputs: u64,
}

impl Upgrades {
    /// Returns the series if there has been an upgrade. It starts over with other `inputs`.
    pub(crate) fn note(
        &mut self,
        at: Time,
        writer: &Writer,
        (progress, inputs): (Progress, u64),
        limits: SeriesLimits,
    ) -> Option<Trace> {
        if std::mem::replace(&mut self.inputs, inputs) != inputs {
            self.series.clear();
        }
        let (count, since) = match progress {
            Progress::IsUpgrading(now) => {
                (u64::from(!std::mem::replace(&mut self.is_upgrading, now) && now), at)
            }
            Progress::Revision(new) => {
                let (last, since) = self.revision.unwrap_or((new, at));
                // An upgrade also writes the revision before. An earlier one is a new install.
                if self.revision.is_none() || new > last || new == 1 {
                    self.revision = Some((new, at));
                }
                let most = if at.since(since) <= LONGEST_GAP { MAX_SKIPPED } else { 1 };
                (new.saturating_sub(last).min(most), since)
            }
        };
        for left in (0..count as u32).rev() {
            let earlier = at.since(since) / count as u32 * left;
            self.series.push(at.minus(earlier), writer.clone(), limits);
        }
        (count > 0).then(|| self.series.trace(limits, |writer| (writer, None)))
    }
}
