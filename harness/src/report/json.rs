//! The JSON report and its schema.

use std::path::Path;

use crate::model::Report;
use crate::model::text::escape_active;
use crate::store::files::{self, FileError, Version};

const SIZE_LIMIT: u64 = 256 << 20;

/// The report as JSON that is safe to print. A parser gets a host's text back exactly.
pub(crate) fn render(report: &Report) -> String {
    let json = serde_json::to_string_pretty(report).expect("a report is plain data");
    let escape = |character: char| {
        let mut units = [0; 2];
        let units = character.encode_utf16(&mut units).iter();
        units.map(|unit| format!("\\u{unit:04x}")).collect()
    };
    // Apart from its line ends, whatever needs an escape lies inside a string.
    let lines = json.lines().map(|line| escape_active(line, escape) + "\n");
    lines.collect()
}

/// Reads a report that this release or an older one wrote.
pub(crate) fn read(path: &Path) -> Result<Report, FileError> {
    let text = files::read_text(path, SIZE_LIMIT)?;
    let invalid = |error| FileError::invalid(path, format!("not a JSON report: {error}"));
    let version: Version = serde_json::from_str(&text).map_err(invalid)?;
    version.require(Report::FORMAT, path)?;
    serde_json::from_str(&text).map_err(invalid)
}

/// The JSON Schema of a report, as docs/report.schema.json holds it.
pub(crate) fn schema() -> String {
    let schema = schemars::schema_for!(Report);
    serde_json::to_string_pretty(&schema).expect("a schema is plain data") + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::model::Verdict;
    use crate::report::sample;

    const PUBLISHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");
    const MINIMAL: &str = r#"{"format":1,"seed":"7","cases_run":1840,
        "checks":[{"id":"cuts/call-error/stdio/handshake","verdict":"leak"}]}"#;

    fn read_back(text: &str) -> Result<Report, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read(file.path()).map_err(|error| error.to_string())
    }

    fn parse(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn the_published_schema_is_current() {
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(PUBLISHED, schema()).unwrap();
        }
        let published = std::fs::read_to_string(PUBLISHED).unwrap();
        let is_current = parse(&published) == parse(&schema());
        assert!(is_current, "run `UPDATE_SCHEMA=1 cargo test --lib schema`");
    }

    #[test]
    fn reports_validate_against_the_schema_and_other_json_does_not() {
        let validate = sample::validator(&schema());
        for report in [&render(&sample::hostile()), MINIMAL] {
            validate(&parse(report)).unwrap();
        }
        assert!(validate(&parse(&MINIMAL.replace("leak", "fine"))).is_err());
        assert!(validate(&parse(&MINIMAL.replace("seed", "salt"))).is_err());
    }

    #[test]
    fn a_hosts_text_is_inert_in_the_file_and_whole_once_parsed() {
        let mut report = sample::hostile();
        report.rank_fixes();
        // Its fix holds what a file has of it.
        let findings = report.checks.iter_mut().flat_map(|it| &mut it.findings);
        findings.for_each(|it| it.origin = None);
        report.warnings.push("\u{e0041}\\\u{202e}".into());
        let json = render(&report);
        sample::assert_inert(&json);
        assert_eq!(read_back(&json).unwrap(), report);
    }

    #[test]
    fn the_minimal_report_opens_and_a_newer_one_is_refused() {
        assert_eq!(read_back(MINIMAL).unwrap().checks[0].verdict, Verdict::Leak);
        let error = read_back(r#"{"format":2,"checks":{}}"#).unwrap_err();
        assert!(error.ends_with("upgrade mcpl-conform"), "{error}");
        let error = read_back("{}").unwrap_err();
        assert!(error.contains("not a JSON report: missing field `format`"));
    }
}
