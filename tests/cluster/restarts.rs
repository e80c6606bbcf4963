//! With `--state-file`, findings and evidence outlive the process.

use std::{
    fs,
    io::{Read, Write},
    time::Duration,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::json;

use crate::{
    NEWEST, config_map,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{Actor, NAMESPACE},
        loopwatch::Loopwatch,
        wait_until,
    },
};

#[test]
fn findings_and_half_a_proof_survive_a_kill() {
    let plane = ControlPlane::start(NEWEST);
    let api = plane.api.clone();
    api.create_namespace(NAMESPACE);
    let [open, doomed, half] = ["open", "doomed", "half"].map(|name| {
        path_of(&api.create("helm", &config_map(name, json!({"password": "none"}))).unwrap())
    });
    let (state, config) = (plane.file("state"), plane.file("config.yaml"));
    fs::write(&config, "timing: {burst: 0s}").unwrap();
    let args = [
        "--resources",
        "cm",
        "--state-file",
        state.to_str().unwrap(),
        "--config",
        config.to_str().unwrap(),
    ];
    let cycle = move |path: &str| {
        for side in ["left", "right"] {
            api.patch(side, path, &json!({"data": {"password": format!("hunter2-{side}")}}))
                .unwrap();
        }
    };
    let names = |loopwatch: &Loopwatch| {
        Vec::from_iter(
            loopwatch
                .series("loopwatch_finding", &[])
                .iter()
                .map(|series| series.labels["name"].clone()),
        )
    };
    let saved = || {
        let mut content = Vec::new();
        GzDecoder::new(&fs::read(&state).unwrap()[b"loopwatch-state 2\n".len()..])
            .read_to_end(&mut content)
            .unwrap();
        String::from_utf8_lossy(&content).into_owned()
    };

    let first = Loopwatch::start(&plane, &args);
    (0..3).for_each(|_| cycle(&half));
    let (paths, fight) = ([open, doomed.clone()], cycle.clone());
    let fights =
        Actor::every(Duration::from_millis(100), move || paths.iter().for_each(|path| fight(path)));
    wait_until("the findings", || names(&first) == ["doomed", "open"]);
    drop(fights);
    wait_until("the findings to be saved", || saved().matches("contested-field").count() == 2);
    assert!(!saved().contains("hunter2"));
    let before = first.series("loopwatch_finding", &[("name", "open")]).remove(0).labels;
    // Dropping it sends SIGKILL.
    drop(first);
    plane.api.delete(&doomed).unwrap();

    let second = Loopwatch::start(&plane, &args);
    assert_eq!(names(&second), ["open"]);
    assert_eq!(second.series("loopwatch_finding", &[]).remove(0).labels, before);
    assert_eq!(
        second.log_lines("closed fight on ConfigMap shop/doomed: the object is gone").len(),
        1
    );
    (0..2).for_each(|_| cycle(&half));
    wait_until("the fifth cycle to complete the proof", || names(&second) == ["half", "open"]);
    let mut rival = Loopwatch::spawn(&plane.file("admin.kubeconfig"), &args);
    wait_until("a second process to give up", || rival.process.exit_status().is_some());
    assert_eq!(rival.process.exit_status().unwrap().code(), Some(2));
    assert_eq!(rival.log_lines("another loopwatch is using the state file").len(), 1);
    drop(second);

    let as_guest = plane.kubeconfig("guest", json!({"token": "guest"}));
    let refused = Loopwatch::spawn(&as_guest, &args[2..]);
    wait_until("a refusal to show as blindness", || {
        !refused.log_lines("cannot watch configmaps: permission denied").is_empty()
    });
    let up = refused.series("loopwatch_watch_up", &[("resource", "configmaps")]);
    assert_eq!((up[0].value, names(&refused).contains(&"open".into())), (0, true));
    drop(refused);

    fs::write(&config, "timing: {closeAfter: 2s}").unwrap();
    let elsewhere = Loopwatch::start(&plane, &[&["--resources", "hpa"], &args[2..]].concat());
    wait_until("findings about a kind that is no longer watched to close", || {
        names(&elsewhere).is_empty()
    });
    assert_eq!(elsewhere.log_lines("shop/open: its kind is no longer watched").len(), 1);
}

#[test]
fn a_finding_with_an_unknown_cause_is_named_in_the_log_and_the_others_come_back() {
    let plane = ControlPlane::start(NEWEST);
    let released = include_bytes!("../state/version-2");
    let (header, body) = released.split_at(b"loopwatch-state 2\n".len());
    let mut content = Vec::new();
    GzDecoder::new(body).read_to_end(&mut content).unwrap();
    let cause = memchr::memmem::find(&content, b"evicted-pods").unwrap();
    content[cause] = b'?';
    let mut newer = GzEncoder::new(header.to_vec(), Compression::fast());
    newer.write_all(&content).unwrap();
    let (state, newer) = (plane.file("state"), newer.finish().unwrap());
    fs::write(&state, &newer).unwrap();

    let loopwatch = Loopwatch::start(&plane, &["--state-file", state.to_str().unwrap()]);
    let told = [
        "resuming without 1 open finding (on Deployment ",
        "state.backup-1",
        "with 23 open findings",
    ];
    assert_eq!(
        told.map(|words| loopwatch.log_lines(words).len()),
        [1; 3],
        "{}",
        loopwatch.process.log()
    );
    assert_eq!(fs::read(plane.file("state.backup-1")).unwrap(), newer);
}
