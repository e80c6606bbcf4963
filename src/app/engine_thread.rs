//! The thread that owns the watchdog. Watches and HTTP run on another, so neither a slow write nor
//! a long answer holds up the other side.

use std::{io, thread};

use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::watchdog::Watchdog;
use crate::model::watch::News;

const BATCH: usize = 64;
const WAITING_JOBS: usize = 64;

type Job = Box<dyn FnOnce(&mut Watchdog) + Send>;

#[derive(Debug, thiserror::Error)]
#[error("the engine has stopped after an internal error. Please report it with the log")]
pub(crate) struct EngineGone;

/// The thread ends with its last handle.
#[derive(Clone)]
pub(super) struct EngineThread(mpsc::Sender<Job>);

impl EngineThread {
    pub(super) fn start(watchdog: Watchdog, news: mpsc::Receiver<News>) -> io::Result<Self> {
        let ((handle, jobs), runtime) = (mpsc::channel(WAITING_JOBS), Handle::current());
        thread::Builder::new()
            .name("engine".into())
            .spawn(move || runtime.block_on(work(watchdog, news, jobs)))?;
        Ok(Self(handle))
    }

    /// Runs `job` between two pieces of news.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Watchdog) -> T + Send + 'static,
    ) -> Result<T, EngineGone> {
        let (reply, answer) = oneshot::channel();
        // Whoever asked may have hung up, so the answer can go unheard.
        self.0
            .send(Box::new(|watchdog| drop(reply.send(job(watchdog)))))
            .await
            .map_err(|_| EngineGone)?;
        answer.await.map_err(|_| EngineGone)
    }
}

async fn work(
    mut watchdog: Watchdog,
    mut news: mpsc::Receiver<News>,
    mut jobs: mpsc::Receiver<Job>,
) {
    let mut batch = Vec::with_capacity(BATCH);
    loop {
        tokio::select! {
            job = jobs.recv() => match job {
                Some(job) => job(&mut watchdog),
                None => return,
            },
            1.. = news.recv_many(&mut batch, BATCH) => {
                for news in batch.drain(..) {
                    watchdog.hear(news);
                    // A probe must not wait for a whole batch of slow writes.
                    if let Ok(job) = jobs.try_recv() {
                        job(&mut watchdog);
                    }
                }
            }
        }
    }
}
