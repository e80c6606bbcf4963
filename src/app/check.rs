//! `loopwatch check`: finds out which resources a login can watch.

use super::{live_error::LiveError, runtime::block_on};
use crate::{
    model::watch::AccessReport,
    source::cluster::{Cluster, Login, Selection, check_access},
};

pub(crate) fn check(login: &Login, selection: &Selection) -> Result<AccessReport, LiveError> {
    block_on(async { Ok(check_access(&Cluster::connect(login).await?, selection).await?) })?
}
