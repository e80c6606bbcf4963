//! Polls `/status` of a few objects whose kind may not be watched. It returns the whole object.

use std::{sync::Arc, time::Duration};

use http::Request;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep},
};

use super::{
    Cluster,
    backoff::Backoff,
    object_reader::{is_path_step, path},
};
use crate::model::{
    failure::Failure,
    object::{ObjectId, ObjectText},
    watch::{News, Resource},
};

const TIMEOUT: Duration = Duration::from_secs(5);
/// Under a second, so that a writer which is faster than that shows as such.
const ROUND: Duration = Duration::from_millis(700);
/// The wait is at least this many times as long as the last answer took.
const BACK_OFF: u32 = 3;

pub(crate) type Polled = Vec<(Arc<Resource>, ObjectId)>;

pub(crate) async fn poll_statuses(
    cluster: Cluster,
    mut wanted: watch::Receiver<Polled>,
    news: mpsc::Sender<News>,
) {
    let mut backoff = Backoff::new();
    while let Ok(objects) = wanted.wait_for(|it| !it.is_empty()).await.map(|it| it.clone()) {
        for (resource, id) in &objects {
            let began = Instant::now();
            let answer = status_of(&cluster, resource, id).await;
            // Even gaps could meet the same side of a fight each time.
            let gap = ROUND.mul_f64(0.6 + 0.8 * fastrand::f64()) / objects.len() as u32;
            let mut wait = gap.saturating_sub(began.elapsed()).max(BACK_OFF * began.elapsed());
            match answer {
                Ok(_) | Err(Failure::NotFound | Failure::Forbidden | Failure::Garbled) => {
                    backoff = Backoff::new();
                    news.send(News::Polled(resource.clone(), id.clone(), answer.ok())).await.ok();
                }
                Err(failure) => wait = wait.max(backoff.after(&failure)),
            }
            sleep(wait).await;
        }
    }
}

async fn status_of(
    cluster: &Cluster,
    resource: &Resource,
    ObjectId { namespace, name, .. }: &ObjectId,
) -> Result<ObjectText, Failure> {
    // The names are whatever a client put into its request.
    if !is_path_step(name) || (resource.namespaced && !is_path_step(namespace)) {
        return Err(Failure::NotFound);
    }
    let namespace = resource.namespaced.then_some(&**namespace);
    let url = format!("{}/{name}/status", path(&resource.api_version, namespace, &resource.plural));
    let request = Request::get(url).body(Vec::new()).map_err(kube::Error::HttpError)?;
    let text = Failure::within(TIMEOUT, cluster.client.request_text(request)).await?;
    ObjectText::new(&text).ok_or(Failure::Garbled)
}
