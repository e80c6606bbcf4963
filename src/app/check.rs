//! `loopwatch check`: finds out which resources a login can watch.

use super::{live_error::LiveError, runtime::block_on};
use crate::{
    model::watch::Census,
    source::cluster::{Cluster, Login, Selection, take_census},
};

pub(crate) fn check(login: &Login, selection: &Selection) -> Result<Census, LiveError> {
    block_on(async { Ok(take_census(&Cluster::connect(login).await?, selection).await?) })?
}
