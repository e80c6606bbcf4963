//! Starts the watches and keeps the clock, for the commands that watch a cluster.

use std::time::{Duration, Instant};

use tokio::{
    sync::mpsc,
    time::{Interval, MissedTickBehavior, interval},
};

use super::runtime::spawn_essential;
use crate::{
    model::{hpa::Hpa, identity::Inquiry, time::Time, watch::News},
    source::cluster::{
        Cluster, DiscoveryIntervals, ObjectReader, Selection, StartError, Supervisor,
        look_up_writers,
    },
};

/// When the engine falls this far behind, the watches wait for it.
const QUEUE: usize = 128;

/// The channel ends that the watches and the look-up tasks get when they start.
pub(super) struct Channels {
    tell: mpsc::Sender<News>,
    hpas: mpsc::UnboundedReceiver<Box<Hpa>>,
    inquiries: mpsc::UnboundedReceiver<Box<Inquiry>>,
}

/// The look-up queues. They stay bounded, as each HPA and each finding has at most one entry.
pub(super) struct LookUps {
    pub(super) hpas: mpsc::UnboundedSender<Box<Hpa>>,
    pub(super) inquiries: mpsc::UnboundedSender<Box<Inquiry>>,
}

pub(super) fn channels() -> (Channels, mpsc::Receiver<News>, LookUps) {
    let (tell, news) = mpsc::channel(QUEUE);
    let (hpas, inquiries) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let look_ups = LookUps { hpas: hpas.0, inquiries: inquiries.0 };
    (Channels { tell, hpas: hpas.1, inquiries: inquiries.1 }, news, look_ups)
}

impl Channels {
    pub(super) async fn start_watching(
        self,
        cluster: Cluster,
        selection: Selection,
        intervals: DiscoveryIntervals,
    ) -> Result<(), StartError> {
        spawn_essential(ObjectReader::new(cluster.clone()).serve(self.hpas, self.tell.clone()));
        spawn_essential(look_up_writers(
            ObjectReader::new(cluster.clone()),
            self.inquiries,
            self.tell.clone(),
        ));
        spawn_essential(Supervisor::discover(cluster, selection).await?.run(intervals, self.tell));
        Ok(())
    }
}

pub(super) fn ticks() -> Interval {
    let mut ticks = interval(Duration::from_millis(500));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}

/// A monotonic clock: the wall clock at start-up plus the time since.
#[derive(Clone, Copy)]
pub(super) enum Clock {
    Running {
        started_at: Time,
        started: Instant,
    },
    #[cfg(test)]
    Stopped {
        own: Time,
        wall: Time,
    },
}

impl Clock {
    pub(super) fn start() -> Self {
        Self::Running { started_at: jiff::Timestamp::now().into(), started: Instant::now() }
    }

    pub(super) fn now(self) -> Time {
        match self {
            Self::Running { started_at, started } => started_at.plus(started.elapsed()),
            #[cfg(test)]
            Self::Stopped { own, .. } => own,
        }
    }

    /// Reads the system clock, which may have been set since start-up.
    pub(super) fn wall(self) -> Time {
        match self {
            Self::Running { .. } => jiff::Timestamp::now().into(),
            #[cfg(test)]
            Self::Stopped { wall, .. } => wall,
        }
    }
}
