//! A state file of each format opens whole, and one that cannot be used is set aside.

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    time::{Duration, Instant},
};

use ciborium::Value;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use proptest::prelude::*;
use serde_json::json;

use super::{MAGIC, StateError, StateFile, encode, lock, no_later_than, records};
use crate::{
    core::{
        engine::{Engine, Outcome},
        state::Memory,
    },
    model::{
        config::Config,
        namespaces::Namespaces,
        object::{Document, Kind},
        observation::Observation,
        query::Wishes,
    },
    source::log::{Log, Order, Player, Timeline},
    testing::{
        scene::{
            Children, IMMUTABLE, Object, beats, hpa, lifetime, log_of, recording, refused, request,
        },
        seconds, seeded,
    },
};

/// Each was saved by the release of its format, after the sample recordings and in the middle of
/// proofs. The second also has families, refusals and a closed finding.
const VERSION_1: &[u8] = include_bytes!("../../../tests/state/version-1");
const VERSION_2: &[u8] = include_bytes!("../../../tests/state/version-2");

fn decode(bytes: &[u8]) -> Option<Memory> {
    records::decode(bytes).filter(|(_, left_out)| left_out.is_empty()).map(|(memory, _)| memory)
}

fn content(file: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(&file[MAGIC.len() + 2..]).read_to_end(&mut bytes).unwrap();
    bytes
}

/// What the file held, and the folder's files afterwards, but for the lock.
fn open(content: &[u8]) -> (Option<Memory>, BTreeMap<String, Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    fs::write(&path, content).unwrap();
    let (_, memory) = StateFile::open(path).unwrap();
    let files = fs::read_dir(folder.path()).unwrap().map(Result::unwrap);
    let files = files.filter(|file| file.file_name() != "state.lock");
    let files =
        files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap()));
    (memory, files.collect())
}

fn memory_in(content: &[u8]) -> Memory {
    open(content).0.unwrap()
}

/// How often each text, number and flag is in a file, read without any schema.
fn leaves(file: &[u8], except_under: &[&str]) -> BTreeMap<String, usize> {
    leaves_of_records(&content(file), except_under)
}

fn leaves_of_records(bytes: &[u8], except_under: &[&str]) -> BTreeMap<String, usize> {
    let (mut rest, mut values, mut leaves) = (bytes, Vec::new(), BTreeMap::new());
    while !rest.is_empty() {
        values.push(ciborium::from_reader(&mut rest).unwrap());
    }
    while let Some(value) = values.pop() {
        let is_left_out =
            |key: &Value| key.as_text().is_some_and(|key| except_under.contains(&key));
        match value {
            Value::Array(items) => values.extend(items),
            Value::Map(pairs) => values.extend(
                pairs.into_iter().filter(|(key, _)| !is_left_out(key)).map(|(_, value)| value),
            ),
            Value::Null => {}
            leaf => {
                *leaves.entry(format!("{leaf:?}").to_lowercase().replace('-', "")).or_default() += 1
            }
        }
    }
    leaves
}

#[test]
fn everything_in_a_file_of_format_1_is_saved_again_in_format_2() {
    let (memory, files) = open(VERSION_1);
    assert_eq!((memory.unwrap().findings.len(), files.len()), (21, 1));
    assert!(files["state"].starts_with(b"loopwatch-state 2\n"));
    let after = leaves(&files["state"], &[]);
    // What an HPA says of itself comes back with its list, and whether a creation was prompt
    // follows from its time.
    for left_out in [&["autoscalers", "prompt"][..], &["hpa", "api_version", "prompt"]] {
        let before = leaves(VERSION_1, left_out);
        assert!(before.len() > 50);
        for (leaf, count) in before {
            assert!(after.get(&leaf) >= Some(&count), "{leaf} was there {count} times");
        }
    }
}

#[test]
fn everything_in_a_file_of_format_2_is_saved_again() {
    let (memory, files) = open(VERSION_2);
    let memory = memory.unwrap();
    assert_eq!((memory.findings.len(), memory.closed.len(), files.len()), (24, 1, 1));
    let after = leaves(&files["state"], &[]);
    // Evidence goes by hashes. The values beside them are hidden now unless they are harmless.
    for (leaf, count) in leaves(VERSION_2, &["shown"]) {
        assert!(after.get(&leaf) >= Some(&count), "{leaf} was there {count} times");
    }
}

/// The file with a word that no release knows in place of this one, at most so many times.
fn with_unknown(file: &[u8], word: &str, times: usize) -> Vec<u8> {
    let mut bytes = content(file);
    // CBOR has a short text's length before it.
    let text = [&[0x60 + word.len() as u8], word.as_bytes()].concat();
    for start in Vec::from_iter(memchr::memmem::find_iter(&bytes, &text).take(times)) {
        bytes[start + 1] = b'?';
    }
    let mut out = GzEncoder::new(file[..MAGIC.len() + 2].to_vec(), Compression::fast());
    out.write_all(&bytes).unwrap();
    out.finish().unwrap()
}

#[test]
fn what_a_newer_release_wrote_costs_only_its_record_and_the_file_is_kept() {
    for (file, word, times, lost, told) in [
        (VERSION_2, "evicted-pods", 1, (1, 0), "1 open finding (on Deployment"),
        (VERSION_2, "runaway", 1, (1, 0), "1 open finding (on HorizontalPodAutoscaler"),
        (VERSION_2, "Stopped", 1, (0, 1), "1 closed finding"),
        (VERSION_2, "replicas-in-manifest", 1, (0, 1), "1 closed finding"),
        (VERSION_2, "Sizing", 1, (0, 0), "1 record of evidence"),
        (VERSION_2, "Audit", usize::MAX, (2, 0), "2 open findings (on "),
    ] {
        let (whole, newer) = (memory_in(file), with_unknown(file, word, times));
        let (memory, files) = open(&newer);
        let memory = memory.unwrap();
        let missing = (
            whole.findings.len() - memory.findings.len(),
            whole.closed.len() - memory.closed.len(),
        );
        assert_eq!(missing, lost, "{word}");
        assert!(memory.findings.iter().all(|finding| whole.findings.contains(finding)));
        assert_eq!(files["state.backup-1"], newer);
        let (again, files) = open(&files["state"]);
        assert_eq!((again, files.len()), (Some(memory), 1));

        let left_out = records::decode(&content(&newer)).unwrap().1.to_string();
        assert!(left_out.starts_with(told), "{word}: {left_out}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]

    #[test]
    fn no_finding_is_lost_without_a_word(place in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let mut bytes = content(VERSION_2);
        let (whole, _) = records::decode(&bytes).unwrap();
        *place.get_mut(&mut bytes) = byte;
        if let Some((memory, left_out)) = records::decode(&bytes) {
            prop_assert!(memory.findings.len() == whole.findings.len() || !left_out.is_empty());
        }
    }
}

#[test]
fn a_secret_that_a_release_saved_is_hidden_when_its_file_opens() {
    let file = include_bytes!("../../../tests/state/version-2-with-secrets");
    let (memory, files) = open(file);
    assert_eq!(memory.unwrap().findings.len(), 5);
    let has = |file: &[u8], text: &str| memchr::memmem::find(&content(file), text.as_bytes());
    for secret in ["731904", "DancingOtter", "hunter2"] {
        assert!(has(file, secret).is_some() && has(&files["state"], secret).is_none(), "{secret}");
    }
    assert!(has(&files["state"], r#"to "registry.test/app:1""#).is_some());
}

#[test]
fn what_is_saved_opens_as_it_was() {
    for memory in [memory_in(VERSION_1), memory_in(VERSION_2), Memory::default()] {
        let mut bytes = Vec::new();
        encode(&memory, &mut bytes).unwrap();
        assert_eq!(decode(&bytes), Some(memory));
    }
}

#[test]
fn a_harmful_fix_from_before_the_advice_had_revisions_is_not_shown_again() {
    let mut log = String::new();
    let sample = include_bytes!("../../../tests/field/argo-real-helm-checksum.jsonl.gz");
    GzDecoder::new(&sample[..]).read_to_string(&mut log).unwrap();
    let mut bytes = Vec::new();
    encode(&memory_after(&log), &mut bytes).unwrap();
    let action = |bytes: &[u8]| {
        decode(bytes).unwrap().findings[0].finding.diagnosis.causes[0].fix.action.clone()
    };
    assert!(action(&bytes).starts_with("Leave the checksum"));
    // Under another name, the revision is as good as missing.
    let key = memchr::memmem::find(&bytes, b"hrevision").unwrap();
    bytes[key + 1] = b'_';
    assert!(action(&bytes).starts_with("An earlier version"));
}

/// What an engine knows after this recording or log, but for the measurements that are not saved.
fn memory_after(log: &str) -> Memory {
    let engine = Engine::new(Config::default(), Wishes::default());
    let (mut player, mut engine) = (Player::default(), engine.keeping_closed(10));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    let mut timeline = Timeline::of(Log::open(file.path(), Order::Unknown).unwrap());
    while let Some(cue) = timeline.next() {
        player
            .play(cue.unwrap(), &mut timeline, |at, observation| {
                drop(engine.observe(at, observation))
            })
            .unwrap();
    }
    let mut memory = engine.view().memory();
    memory.findings.iter_mut().for_each(|open| {
        (open.last_trace_count, open.active_writers, open.meter) = Default::default()
    });
    memory
}

#[track_caller]
fn assert_saved_whole(memory: Memory, parts: &[&str]) {
    let mut bytes = Vec::new();
    encode(&memory, &mut bytes).unwrap();
    // Equal writers can differ in their accounts.
    let [before, after] = [Some(memory), decode(&bytes)].map(|memory| format!("{memory:?}"));
    assert_eq!(before, after);
    assert_eq!(parts.iter().find(|part| !after.contains(*part)), None);
    assert_moves_back_whole(decode(&bytes).unwrap());
}

/// It knows a time by its size, so it notices one that is added to the format and not moved.
#[track_caller]
fn assert_moves_back_whole(memory: Memory) {
    const BACK: u64 = 400 * 86_400;
    let leaves = |memory: &Memory, moved_by: u64| {
        let mut bytes = Vec::new();
        encode(memory, &mut bytes).unwrap();
        let moved = |leaf: String| match leaf.trim_matches(|c: char| !c.is_ascii_digit()).parse() {
            Ok(time @ 1_000_000_000_000..2_000_000_000_000_u64) if leaf.starts_with("integer") => {
                (time - 1_000 * moved_by).to_string()
            }
            _ => leaf,
        };
        let leaves = leaves_of_records(&bytes, &[]).into_iter();
        BTreeMap::from_iter(leaves.map(|(leaf, count)| (moved(leaf), count)))
    };
    let of_server = |memory: &mut Memory| {
        let sizings = memory.sizings.iter_mut().map(|(_, sizing)| std::sync::Arc::make_mut(sizing));
        Vec::from_iter(sizings.map(|it| (it.last_scaled_at.take(), std::mem::take(&mut it.events))))
    };
    let mut bytes = Vec::new();
    encode(&memory, &mut bytes).unwrap();
    let mut after = no_later_than(memory.now.minus(seconds(BACK)), memory);
    let mut before = decode(&bytes).unwrap();
    assert_eq!(of_server(&mut before), of_server(&mut after));
    assert_eq!(leaves(&before, BACK), leaves(&after, 0));
}

#[test]
fn a_state_from_the_future_moves_back_whole_and_any_other_stays() {
    for file in [VERSION_1, VERSION_2] {
        assert_moves_back_whole(memory_in(file));
        let later = memory_in(file).now.plus(seconds(1));
        assert_eq!(no_later_than(later, memory_in(file)), memory_in(file));
    }
}

#[test]
fn what_requests_have_shown_is_saved_with_its_accounts() {
    let pass = |(_, at)| {
        [refused(at, "a", "patch/status", 422, IMMUTABLE), request(at, "b", "update", 7, 1)]
    };
    let memory = memory_after(&log_of(beats(20, 10.0).flat_map(pass)));
    assert_saved_whole(memory, &["a-account", "b-account", "Immutable", "Some(Audit)"]);
}

#[test]
fn a_closed_finding_is_saved_with_the_ends_of_its_members() {
    let mut objects = Children::every(20.0, 30).objects(|pod, _, at| pod.fail(at + 5.0, "Evicted"));
    objects.push(Object::made(3_000.0, "v1", "ConfigMap", "later", "helm", json!({})));
    let memory = memory_after(&recording(&Vec::from_iter(&objects)));
    assert_eq!((memory.findings.len(), memory.closed.len()), (0, 1));
    assert_saved_whole(memory, &["Stopped", r#"fate: Some(Failed(Some("Evicted")))"#]);
}

#[test]
fn the_course_of_an_ailing_hpa_is_saved() {
    let sizes = [(2, 2), (2, 4), (4, 8), (8, 16), (16, 32), (32, 64)];
    let runaway = lifetime(sizes.map(|(from, to)| hpa(20, from, to)));
    assert_saved_whole(memory_after(&recording(&[&runaway])), &["size: 64, ratio: Some(0.5)"]);
}

#[test]
fn each_kind_of_evidence_of_format_1_lands_in_its_signal() {
    let memory = memory_in(VERSION_1);
    let of = |name: &str| {
        &memory.signals.iter().find(|(scope, _)| *scope.object().name == *name).unwrap().1
    };
    assert_eq!((of("resent").unstored.events.len(), of("resent").idle.events.len()), (3, 0));
    let scale_downs = &of("shop").scale_downs;
    assert_eq!(
        (scale_downs.undone.events.len(), scale_downs.pending.as_ref().unwrap().from),
        (17, 8)
    );
    assert!(of("gone").lives.deletion.is_some() && of("gone").lives.creations.events.len() == 1);

    let [(_, sizing)] = &memory.sizings[..] else { panic!("{:?}", memory.sizings) };
    assert_eq!((&*sizing.climb, sizing.size, sizing.max), (&[2, 4, 8, 16][..], Some(16), 100));
    assert_eq!(sizing.events[0].reason, "SuccessfulRescale");
    assert!(sizing.oversized_since.is_some() && sizing.failing_since.is_none());
    assert_eq!(sizing.last_scaled_at, Some(sizing.climbed_at));
}

#[test]
fn a_proof_that_format_1_holds_half_of_is_completed() {
    let (memory, mut engine) =
        (memory_in(VERSION_1), Engine::new(Config::default(), Wishes::default()));
    let (saved_at, kind) = (memory.now, Kind::new("", "ConfigMap"));
    engine.restore(memory, &Namespaces::default());
    assert!(engine.view().candidates().iter().any(|candidate| &*candidate.object.name == "half"));
    let opened = [0, 1, 2, 3, 4].map(|n| {
        let now = saved_at.plus(seconds(60 * n));
        let (manager, mode) = [("left", "a"), ("right", "b")][n as usize % 2];
        let entry = json!({"manager": manager, "time": now.to_string(), "fieldsV1": {"f:data": {"f:mode": {}}}});
        let metadata = json!({"namespace": "shop", "name": "half", "managedFields": [entry]});
        let text = json!({"metadata": metadata, "data": {"mode": mode}}).to_string();
        let object = Document::parse(&text, Some((&kind, "v1"))).unwrap();
        let observation = if n == 0 { Observation::Listed(&object) } else { Observation::Written(&object) };
        engine.observe(now, observation).into_iter().find_map(|outcome| match outcome {
            Outcome::Opened(finding, _) => Some((finding.id, finding.repeats)),
            _ => None,
        })
    });
    assert_eq!(opened, [None, None, None, None, Some((22, 5))]);
}

#[test]
fn a_full_disk_does_not_stop_the_start_and_a_missing_folder_does() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    fs::write(&path, VERSION_1).unwrap();
    std::os::unix::fs::symlink("/dev/full", path.with_added_extension("new")).unwrap();
    let (file, memory) = StateFile::open(path.clone()).unwrap();
    assert!(file.is_failing);
    assert_eq!((memory.unwrap().findings.len(), &*fs::read(path).unwrap()), (21, VERSION_1));
    assert!(StateFile::open(folder.path().join("missing/state")).is_err());
}

#[test]
fn a_damaged_or_newer_file_is_set_aside() {
    for whole in [VERSION_1, VERSION_2] {
        let [mut flipped, mut newer, mut mislabelled] = [whole; 3].map(<[u8]>::to_vec);
        flipped[whole.len() / 2] ^= 1;
        newer[MAGIC.len()] = b'9';
        mislabelled[MAGIC.len()] ^= b'1' ^ b'2';
        for content in [&flipped, &newer, &mislabelled, &whole[..whole.len() - 3], b"", b"{}"] {
            let (memory, files) = open(content);
            assert_eq!((memory, &*files["state.unusable-1"], files.len()), (None, content, 2));
        }
    }
}

#[test]
fn the_file_of_a_process_that_saw_nothing_opens_and_is_no_state_to_resume() {
    let (_, files) = open(b"");
    let (memory, files) = open(&files["state"]);
    assert_eq!((memory, files.len()), (None, 1));
}

#[test]
fn a_file_is_for_one_process_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let (mut first, _) = StateFile::open(path.clone()).unwrap();
    first.save_now(Engine::default().view());
    assert!(matches!(lock::take(&path, Duration::ZERO), Err(StateError::InUse(_))));
    assert!(StateFile::open(folder.path().join("other")).is_ok());

    let successor = std::thread::spawn(move || lock::take(&path, Duration::from_mins(10)));
    drop(first);
    assert!(successor.join().unwrap().unwrap().is_some());
}

#[test]
fn a_file_that_cannot_be_locked_is_used_all_the_same() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("state.lock")).unwrap();
    assert!(StateFile::open(folder.path().join("state")).is_ok());
}

#[test]
fn a_failed_save_is_counted_and_tried_again_without_any_news() {
    let (folder, engine) = (tempfile::tempdir().unwrap(), Engine::default());
    let (mut file, _) = StateFile::open(folder.path().join("state")).unwrap();
    let mut try_to_save = |has_news| {
        file.next_save = Instant::now();
        let has_tried = file.save_when_due(engine.view(), has_news);
        file.finish_saving();
        (has_tried, file.failures)
    };
    let draft = folder.path().join("state.new");
    fs::create_dir(&draft).unwrap();
    assert_eq!([false, true, false].map(&mut try_to_save), [(false, 0), (true, 1), (true, 2)]);
    fs::remove_dir(&draft).unwrap();
    assert_eq!([false, false].map(try_to_save), [(true, 2), (false, 2)]);
}
