//! Runs the watchdog on its own thread. Watches and HTTP run on another, so a slow write and a long
//! response never hold each other up.

use std::{io, sync::Arc, thread};

use futures::executor::block_on;
use tokio::sync::{mpsc, oneshot};

use super::watchdog::Watchdog;
use crate::{model::watch::News, source::feed::Delivery};

const BATCH: usize = 64;
const WAITING_JOBS: usize = 64;

type Job = Box<dyn FnOnce(&mut Watchdog) + Send>;

#[derive(Debug, thiserror::Error)]
#[error("the engine has stopped after an internal error. Please report it with the log")]
pub(crate) struct EngineGone;

/// A handle to the engine's thread, which ends when the last handle is dropped.
#[derive(Clone)]
pub(super) struct EngineThread(mpsc::Sender<Job>);

impl EngineThread {
    pub(super) fn start(watchdog: Watchdog, news: mpsc::Receiver<News>) -> io::Result<Self> {
        let (handle, jobs) = mpsc::channel(WAITING_JOBS);
        thread::Builder::new()
            .name("engine".into())
            .spawn(move || block_on(work(watchdog, news, jobs)))?;
        Ok(Self(handle))
    }

    /// Runs `job` on the engine's thread, between two watch events.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Watchdog) -> T + Send + 'static,
    ) -> Result<T, EngineGone> {
        let (reply, answer) = oneshot::channel();
        // The caller may have hung up, so a failed reply is ignored.
        self.0
            .send(Box::new(|watchdog| drop(reply.send(job(watchdog)))))
            .await
            .map_err(|_| EngineGone)?;
        answer.await.map_err(|_| EngineGone)
    }

    /// Returns a feed's callback. It blocks on each delivery, so a flood takes turns with the watches.
    pub(super) fn deliverer(&self) -> Arc<dyn Fn(Delivery) + Send + Sync> {
        let engine = self.clone();
        // The next tick finds that the engine is gone.
        Arc::new(move |delivery| drop(block_on(engine.ask(|watchdog| watchdog.take(delivery)))))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        app::{driver::Driver, live::channels, runtime::block_on, watchdog::Outputs},
        model::{config::Config, namespaces::Namespaces},
    };

    fn start() -> (EngineThread, mpsc::Sender<News>) {
        let ((tell, news), (.., look_up)) = (mpsc::channel(2 * BATCH), channels());
        let watchdog = Watchdog::new(
            Driver::live(Config::default(), Default::default(), 0),
            Namespaces::default(),
            Outputs::default(),
            look_up,
        );
        (EngineThread::start(watchdog, news).unwrap(), tell)
    }

    #[test]
    fn news_is_heard_in_order_on_a_thread_of_its_own_whether_it_trickles_or_floods() {
        let (engine, tell) = start();
        let heard = block_on(async {
            let mut heard = vec![0];
            for last in [1, 2, 10 * BATCH, 10 * BATCH + 1] {
                for n in heard[heard.len() - 1] + 1..=last {
                    tell.send(News::Missing(vec![n.to_string()])).await.unwrap();
                }
                while heard[heard.len() - 1] != last {
                    let latest =
                        engine.ask(|watchdog| watchdog.coverage.missing.concat()).await.unwrap();
                    heard.push(latest.parse().unwrap_or(0));
                }
            }
            assert_eq!(
                engine.ask(|_| thread::current().name() == Some("engine")).await.ok(),
                Some(true)
            );
            heard
        });
        assert!(heard.unwrap().is_sorted());
    }

    #[test]
    fn an_engine_that_has_failed_says_so_to_whoever_asks() {
        let (engine, _tell) = start();
        let answers = block_on(async {
            [engine.ask(|_| panic!("on purpose")).await, engine.ask(|_| ()).await]
        });
        assert!(answers.unwrap().iter().all(Result::is_err));
    }
}
