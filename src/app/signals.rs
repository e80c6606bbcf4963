//! Handles SIGTERM and SIGINT on a thread that nothing else can block.

use std::{io, process, thread, time::Duration};

use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    time::sleep,
};

/// The exit code of an error.
const FAILED: i32 = 2;

/// Resolves to the name of the signal. A reader or a disk may be stuck, so the process is ended
/// `grace` after SIGTERM. After Ctrl-C someone may be paging through a report, and can press it again.
pub(super) fn stop_signal(grace: Duration) -> io::Result<impl Future<Output = &'static str>> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let (mut terminate, mut interrupt) = {
        let _context = runtime.enter();
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    let (tell, told) = oneshot::channel();
    let listen = async move {
        let is_sigterm = tokio::select! {
            _ = terminate.recv() => true,
            _ = interrupt.recv() => false,
        };
        tell.send(if is_sigterm { "SIGTERM" } else { "SIGINT" }).ok();
        if !is_sigterm {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        }
        sleep(grace).await;
        process::exit(FAILED)
    };
    thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(listen))?;
    Ok(async { told.await.unwrap_or_default() })
}
