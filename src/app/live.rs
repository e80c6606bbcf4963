//! Starts the watches and keeps the clock, for the commands that watch a cluster.

use std::time::{Duration, Instant};

use tokio::{
    sync::{mpsc, watch},
    time::{Interval, MissedTickBehavior, interval},
};

use super::runtime::spawn_essential;
use crate::{
    model::{hpa::Hpa, identity::Inquiry, object::ObjectId, time::Time, watch::News},
    source::cluster::{
        Cluster, DiscoveryIntervals, ObjectReader, Pace, Polled, Sampler, Selection, StartError,
        Supervisor, look_up_writers, poll_statuses,
    },
};

/// When the engine falls this far behind, the watches wait for it.
const QUEUE: usize = 128;
/// Each takes the API server about a millisecond. The rules count in periods, so a short period
/// needs as many as the usual one.
const DUMPS_PER_PERIOD: f64 = 320.0;
const MOST_DUMPS_PER_SECOND: f64 = 64.0;

/// The channel ends that the watches and the look-up tasks get when they start.
pub(super) struct Channels {
    tell: mpsc::Sender<News>,
    pub(super) hpas: mpsc::UnboundedReceiver<Box<Hpa>>,
    objects: mpsc::UnboundedReceiver<ObjectId>,
    inquiries: mpsc::UnboundedReceiver<Box<Inquiry>>,
    wants_samples: watch::Receiver<bool>,
    polled: watch::Receiver<Polled>,
}

/// The look-up queues. They stay bounded, as each HPA, each object and each finding has at most one entry.
pub(super) struct LookUps {
    pub(super) hpas: mpsc::UnboundedSender<Box<Hpa>>,
    pub(super) objects: mpsc::UnboundedSender<ObjectId>,
    pub(super) inquiries: mpsc::UnboundedSender<Box<Inquiry>>,
    pub(super) wants_samples: watch::Sender<bool>,
    pub(super) polled: watch::Sender<Polled>,
}

pub(super) fn channels() -> (Channels, mpsc::Receiver<News>, LookUps) {
    let (tell, news) = mpsc::channel(QUEUE);
    let (hpas, inquiries) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let objects = mpsc::unbounded_channel();
    let (samples, polled) = (watch::channel(false), watch::channel(Polled::new()));
    (
        Channels {
            tell,
            hpas: hpas.1,
            objects: objects.1,
            inquiries: inquiries.1,
            wants_samples: samples.1,
            polled: polled.1,
        },
        news,
        LookUps {
            hpas: hpas.0,
            objects: objects.0,
            inquiries: inquiries.0,
            wants_samples: samples.0,
            polled: polled.0,
        },
    )
}

impl Channels {
    /// With `scrape_every`, it also reads the API server's metrics.
    pub(super) async fn start_watching(
        self,
        cluster: Cluster,
        selection: Selection,
        intervals: DiscoveryIntervals,
        scrape_every: Option<Duration>,
    ) -> Result<(), StartError> {
        spawn_essential(ObjectReader::new(cluster.clone()).serve(self.hpas, self.tell.clone()));
        spawn_essential(ObjectReader::new(cluster.clone()).fetch(self.objects, self.tell.clone()));
        spawn_essential(look_up_writers(
            ObjectReader::new(cluster.clone()),
            self.inquiries,
            self.tell.clone(),
        ));
        let supervisor = Supervisor::discover(cluster.clone(), selection).await?;
        if let Some(scrape_every) = scrape_every {
            let dumps_per_second =
                (DUMPS_PER_PERIOD / scrape_every.as_secs_f64()).min(MOST_DUMPS_PER_SECOND);
            let pace = Pace { scrape_every, dumps_per_second };
            spawn_essential(
                Sampler::new(&cluster, pace).run(self.wants_samples, self.tell.clone()),
            );
            spawn_essential(poll_statuses(cluster, self.polled, self.tell.clone()));
        }
        spawn_essential(supervisor.run(intervals, self.tell));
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
