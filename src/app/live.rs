//! What the commands that watch a cluster share: starting the watches, the clock, and signals.

use std::{
    io,
    time::{Duration, Instant},
};

use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    time::{Interval, MissedTickBehavior, interval},
};

use crate::{
    model::{hpa::Hpa, time::Time, watch::News},
    source::cluster::{Cluster, Selection, StartError, Supervisor, Survey},
};

/// When the engine falls this far behind, the watches wait for it.
const QUEUE: usize = 256;

/// The watches' news, and the requests for look-ups, before there are any watches.
pub(super) struct Channels {
    tell: mpsc::Sender<News>,
    look_ups: mpsc::UnboundedReceiver<Box<Hpa>>,
}

/// Each HPA has at most one look-up under way, which bounds their queue.
pub(super) type LookUp = mpsc::UnboundedSender<Box<Hpa>>;

pub(super) fn channels() -> (Channels, mpsc::Receiver<News>, LookUp) {
    let ((tell, news), (look_up, look_ups)) = (mpsc::channel(QUEUE), mpsc::unbounded_channel());
    (Channels { tell, look_ups }, news, look_up)
}

impl Channels {
    pub(super) async fn start_watching(
        self,
        cluster: Cluster,
        selection: Selection,
    ) -> Result<(), StartError> {
        tokio::spawn(Survey::new(cluster.clone()).serve(self.look_ups, self.tell.clone()));
        tokio::spawn(Supervisor::discover(cluster, selection).await?.run(self.tell));
        Ok(())
    }
}

pub(super) fn ticks() -> Interval {
    let mut ticks = interval(Duration::from_millis(500));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}

/// Resolves to the name of the signal that asks the process to stop.
pub(super) fn stop_signal() -> io::Result<impl Future<Output = &'static str>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        }
    })
}

/// The wall clock at the start plus the time since, so a clock that is set has no effect.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    started_at: Time,
    started: Instant,
}

impl Clock {
    pub(super) fn start() -> Self {
        Self { started_at: jiff::Timestamp::now().into(), started: Instant::now() }
    }

    /// The engine's time cannot run backwards, so it would stand still until the clock caught up.
    pub(super) fn start_no_earlier_than(earliest: Time) -> Self {
        let clock = Self::start();
        Self { started_at: clock.started_at.max(earliest), ..clock }
    }

    pub(super) fn now(self) -> Time {
        self.started_at.plus(self.started.elapsed())
    }
}
