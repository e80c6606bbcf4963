//! The reports for a pull request.

use super::*;

#[test]
fn an_odd_name_stays_text_in_an_annotation_and_the_sarif_passes_its_schema() {
    let odd = object(
        "batch/v1",
        "Job",
        "a\n::stop-commands::x %0A {0} [a](b)",
        json!({"spec": {"ttlSecondsAfterFinished": 1}}),
    );
    let folder = folder(&[("a b,c:d%.yaml", yaml(&[odd, web(2), hpa("web", json!({}))]))]);
    let lint = |flags: &[&str]| {
        loopwatch(&[&["lint", "-f", folder.path().to_str().unwrap()], flags].concat(), b"")
    };

    let github = lint(&["-o", "github"]);
    let commands =
        Vec::from_iter(github.stdout.lines().map(|line| line.split([' ', ':']).nth(2).unwrap()));
    assert_eq!((github.code, commands), (1, vec!["error", "error", "notice"]));
    assert!(
        github.stdout.contains("/a b%2Cc%3Ad%25.yaml,line=9,") && github.stdout.contains("x %250A"),
        "{}",
        github.stdout
    );
    let lenient = lint(&["-o", "github", "--fail-on", "critical"]);
    assert!(lenient.code == 0 && lenient.stdout.starts_with("::warning "));

    let (sarif, file) = (lint(&["-o", "sarif"]).stdout, folder.path().join("report.sarif"));
    let place = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0]["results"][0]["locations"]
        [0]["physicalLocation"];
    assert!(place["artifactLocation"]["uri"].as_str().unwrap().ends_with("/a%20b%2Cc%3Ad%25.yaml"));
    let passes = |text: &str| {
        fs::write(&file, text).unwrap();
        let mut check = Command::new(provide("python") + "/check-jsonschema");
        // One of the schema's patterns has a stray bracket, which a Unicode pattern may not.
        check
            .args(["--regex-variant=nonunicode", "--schemafile"])
            .arg(provide("sarif-schema") + "/schema.json")
            .arg(&file)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(passes(&sarif) && !passes(&sarif.replace("\"startLine\"", "\"line\"")));
}
