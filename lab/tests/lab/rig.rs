//! What the tests share: an engine that runs to its end, files, and seeded properties.

use convlab_lab::{Engine, Event, Host, Job, Report, Request, Workload};
use proptest::test_runner::{Config, RngSeed};

pub fn job(descriptors: &str) -> Job {
    Job { seconds: 0.0, ..Job::new(Workload::read("test", descriptors.as_bytes()).unwrap()) }
}

/// The events of a request, which crosses JSON both ways as it does to a browser.
pub fn ask(host: Host, request: Request) -> Vec<Event> {
    fn cross<T: serde::Serialize + serde::de::DeserializeOwned>(message: T) -> T {
        serde_json::from_str(&serde_json::to_string(&message).unwrap()).unwrap()
    }
    let mut engine = Engine::new(host);
    engine.submit(cross(request));
    let events: Vec<Event> = std::iter::from_fn(|| engine.step()).map(cross).collect();
    assert_eq!(events.iter().position(Event::is_last), Some(events.len() - 1));
    events
}

pub fn run(host: Host, job: Job) -> Report {
    let events = ask(host, Request::Run { job });
    let Event::Started { mut report, .. } = events[0].clone() else { panic!("{events:?}") };
    assert!(report.partial);
    events.iter().for_each(|event| report.record(event));
    assert!(!report.partial);
    report
}

/// Made-up figures in the fields that every report of format 1 has.
pub const SAVED_REPORT: &[u8] = include_bytes!("format-1.json");

pub fn saved_report() -> Report {
    Report::read_all(SAVED_REPORT).unwrap().remove(0)
}

#[track_caller]
pub fn read(bytes: impl AsRef<[u8]>) -> Workload {
    Workload::read("file", bytes.as_ref()).unwrap()
}

#[track_caller]
pub fn refusal(bytes: impl AsRef<[u8]>) -> String {
    Workload::read("file", bytes.as_ref()).unwrap_err().to_string()
}

/// A text as UTF-8, and in each encoding that has a byte order mark.
pub fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{text}");
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(to_bytes).collect();
    [text.into(), marked.as_str().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

/// What editors and shells do to any text file changes nothing.
#[track_caller]
pub fn assert_saved_forms_agree(clean: &str) {
    for text in [
        clean.into(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n\n  "),
        clean.trim_end().into(),
        format!("```text\n{clean}```\n"),
    ] {
        for (index, form) in encodings(&text).into_iter().enumerate() {
            assert_eq!(read(form), read(clean), "encoding {index} of {text}");
        }
    }
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
