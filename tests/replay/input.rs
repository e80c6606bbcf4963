//! Recordings as users really have them, and bad command lines.

use std::fs;

use serde_json::{Value, json};

use crate::{audit::sample, findings_in, loopwatch, recordings, scene::*};

fn replay(bytes: impl AsRef<[u8]>) -> crate::Run {
    loopwatch(&["replay", "-o", "json", "-"], bytes.as_ref())
}

#[test]
fn other_encodings_and_line_endings_give_the_same_report() {
    let clean = recordings::text("keda-hpa-order");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let gzipped = fs::read(recordings::path("keda-hpa-order")).unwrap();
    let twice: String = clean.lines().flat_map(|line| [line, "\n", line, "\n"]).collect();
    for bytes in
        [windows.as_bytes(), &utf16, &gzipped, clean.trim_end().as_bytes(), twice.as_bytes()]
    {
        let run = replay(bytes);
        assert_eq!((run.findings(), &*run.stderr), (findings_in(&clean), ""));
    }
}

#[test]
fn logs_that_were_joined_get_a_warning_and_sorted_give_the_same_report() {
    let check = |clean: String| {
        let lines = Vec::from_iter(clean.split_inclusive('\n'));
        let (older, newer) = lines.split_at(lines.len() / 2);
        let of_server = |server| String::from_iter(lines.iter().copied().skip(server).step_by(2));
        for joined in [[newer, older].concat().concat(), of_server(0) + &of_server(1)] {
            let warning = replay(&joined).stderr;
            assert!(
                warning.contains("time goes back by") && warning.ends_with("--sort\n"),
                "{warning}"
            );
            assert_eq!(warning.lines().count(), 1);
            let sorted = loopwatch(&["replay", "--sort", "-o", "json", "-"], joined.as_bytes());
            assert_eq!((sorted.findings(), &*sorted.stderr), (findings_in(&clean), ""));
        }
    };
    check(recordings::text("flux-hpa-noop"));
    check(lines(&sample("requestresponse")));
}

#[test]
fn sorting_keeps_the_order_of_writes_that_have_one_time() {
    let cycle = |(n, at)| {
        [request(at, "janitor", "delete", n, 1), request(at, "operator", "create", n + 1, 1)]
    };
    let events = Vec::from_iter(beats(8, 180.0).flat_map(cycle));
    let joined = lines(&events[8..]) + &lines(&events[..8]);
    let sorted = loopwatch(&["replay", "--sort", "-o", "json", "-"], joined.as_bytes()).findings();
    assert_eq!((sorted.len(), sorted), (1, findings_in(&lines(&events))));
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_used() {
    let clean = recordings::text("keda-hpa-order");
    let mut lines: Vec<_> = clean.lines().collect();
    lines.insert(2, "Unable to connect to the server");
    lines.push(&clean[..100]);
    let run = replay(lines.join("\n"));
    assert_eq!(run.findings(), findings_in(&clean));
    assert!(
        run.stderr.contains("-:3: the line is not JSON")
            && run.stderr.contains("-:26: the line is cut off"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_cut_off_archive_is_used_as_far_as_it_goes() {
    let gzipped = fs::read(recordings::path("status-timestamp")).unwrap();
    let run = replay(&gzipped[..gzipped.len() - 100]);
    assert_eq!(run.findings().len(), 1);
    assert!(run.stderr.contains("the rest of the file cannot be read"), "{}", run.stderr);
}

#[test]
fn input_that_is_no_recording_is_an_error() {
    for (input, problem) in [
        ("", "no watch events"),
        ("NAME READY\n", "not JSON"),
        (&"x".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        let run = replay(input);
        assert_eq!((run.code, &*run.stdout), (2, ""));
        assert!(run.stderr.contains(problem), "{}", run.stderr);
    }
}

#[test]
fn a_watch_that_starts_over_adds_no_writes() {
    let mut widget = Object::widget(json!({}));
    beats(8, 60.0).for_each(|(_, at)| widget.apply(at, "syncer", json!({})));
    let report = replay(recording(&[&widget]).replace("MODIFIED", "ADDED")).report();
    assert_eq!(report["findings"], json!([]));
    assert!(
        report["notes"][1]
            .as_str()
            .unwrap()
            .starts_with("Writes were missed while a watch was interrupted: lists found 8 objects")
    );

    let unchanged = recording(&[&Object::widget(json!({}))]).repeat(2);
    assert!(replay(unchanged).report()["notes"][1].as_str().unwrap().contains("found no change"));
}

#[test]
fn an_object_nested_too_deeply_to_parse_spoils_nothing() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let clean = recordings::text("keda-hpa-order");
    let run = replay(clean.replace(r#""minReplicas":1"#, &format!(r#""deep":{deep}"#)));
    assert_eq!((run.findings().len(), &*run.stderr), (1, ""));
}

#[test]
fn a_bad_command_line_gets_one_message_and_exit_code_2() {
    let cases: [(&[&str], &str); 7] = [
        (&["run", "--lisen", ":1"], "'--listen'"),
        (&["run", "--listen", "8080"], "such as 127.0.0.1:8080"),
        (&["run", "-n", "a", "-A"], "cannot be used with"),
        (&["run", "-n", "a/../b"], "give one namespace"),
        (
            &["run", "--listen", "127.0.0.1:0", "--kubeconfig", "/nonexistent"],
            "cannot use the kubeconfig: /nonexistent",
        ),
        (&["replay", "-o", "xml", "-"], "text, json"),
        (&["replay", "/nonexistent"], "cannot read /nonexistent"),
    ];
    for (args, hint) in cases {
        let run = loopwatch(args, b"");
        assert_eq!(run.code, 2, "{args:?}");
        assert!(run.stderr.contains(hint), "{args:?}: {}", run.stderr);
    }
}

#[test]
fn kubectls_own_output_is_read_and_what_it_lacks_is_said() {
    let text = recordings::text("pipecd-hpa-order");
    let events = |strip: &str| {
        let parse = |line| {
            let mut event: Value = serde_json::from_str(line).unwrap();
            event.as_object_mut().unwrap().remove("time");
            event["object"]["metadata"].as_object_mut().unwrap().remove(strip);
            event
        };
        text.lines().map(parse).collect::<Vec<_>>()
    };
    let forms: [fn(&Value) -> String; 3] = [
        |event| format!("{event:#}\n"),
        |event| format!("{:#}\n", event["object"]),
        |event| format!("---\n{}", serde_saphyr::to_string(event).unwrap()),
    ];
    for form in forms {
        let run = replay(events("").iter().map(form).collect::<String>());
        let mut expected = findings_in(&recordings::text("pipecd-hpa-order"));
        expected[0]["start_is_known"] = false.into();
        assert_eq!(run.findings(), expected);
        assert!(run.stderr.contains("events have no times"), "{}", run.stderr);
        let bare = replay(events("managedFields").iter().map(form).collect::<String>());
        assert!(bare.code == 2 && bare.stderr.contains("--show-managed-fields"), "{}", bare.stderr);
    }
}

#[test]
fn it_completes_in_shells_and_works_as_a_kubectl_plugin() {
    assert!(loopwatch(&["completions", "bash"], b"").stdout.contains("--exclude-resources"));
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("kubectl-loopwatch");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_loopwatch"), &link).unwrap();
    for command in ["run", "scan", "replay", "record", "lint", "explain", "hpa", "completions"] {
        let help = std::process::Command::new(&link).args([command, "--help"]).output().unwrap();
        let help = String::from_utf8(help.stdout).unwrap();
        assert!(help.contains(&format!("Usage: kubectl loopwatch {command}")), "{help}");
    }
}
