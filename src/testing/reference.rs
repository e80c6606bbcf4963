//! Generates the manual's reference tables from the code. `make docs` writes them.

use std::{collections::BTreeMap, env, fs};

use crate::{
    core::{diagnose::patterns_of, rule},
    model::cause::Code,
};

/// Compares the table under this header, or replaces it if `WRITE_DOCS` is set.
fn keep_table(header: &str, rows: impl Iterator<Item = String>) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    let text = fs::read_to_string(path).unwrap();
    let (before, rest) = text.split_once(&format!("{header}\n")).expect(header);
    let after = rest.find("\n\n").map_or("\n", |end| &rest[end..]);
    let rule = "|---".repeat(header.matches('|').count() - 1);
    let current = format!("{before}{header}\n{rule}|\n{}{after}", Vec::from_iter(rows).join("\n"));
    if env::var_os("WRITE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(text == current, "run `make docs` to update {header} in docs/reference.md");
}

#[test]
fn the_manuals_tables_are_current() {
    let causes = Code::ALL.iter().filter(|code| !code.meaning().is_empty()).map(|code| {
        let patterns = Vec::from_iter(patterns_of(*code).iter().map(|it| it.name())).join(", ");
        format!("| `{}` | {patterns} |{} |", code.name(), code.meaning())
    });
    keep_table("| Code | Pattern | What happens |", causes);

    let mut reasons = BTreeMap::<_, Vec<_>>::new();
    for reason in rule::reasons() {
        let known = reasons.entry(reason.rule).or_default();
        known.extend((!known.contains(&reason.says)).then_some(reason.says));
    }
    let rules = reasons.iter().map(|(rule, says)| format!("| `{rule}` | {} |", says.join("<br>")));
    keep_table("| Rule | The field or the object |", rules);
}
