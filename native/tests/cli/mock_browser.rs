//! Browsers that misbehave. A shell script is the process, and the test plays the page.

use std::fs;
use std::path::Path;
use std::process::Command;

use convlab_lab::{Engine, Event, Host};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::http::Page;
use crate::program::{DENSE, DEPTHWISE, Ended, Folder, Running, each, eventually, first_line};

/// Starts a child, notes both process numbers, its profile and its arguments, and does `then`.
fn install(folder: &Folder, name: &str, then: &str) {
    let note = r#"printf '%s\n' "$$,$!" "$TMPDIR" "$*" >draft; mv draft launch"#;
    folder.write_script(name, &format!("trap '' TERM\nsleep 600 &\n{note}\n{then}"));
}

fn start(then: &str, options: &str) -> (Folder, Running) {
    let folder = Folder::with_mock_bundle();
    install(&folder, "mock", then);
    let arguments =
        format!("compare {DENSE} {DEPTHWISE} --time 0 --format json --browser=./mock {options}");
    let program = Running::start(&mut folder.command(arguments.trim()));
    (folder, program)
}

fn launch(folder: &Folder) -> Vec<String> {
    let launch = eventually(|| fs::read_to_string(folder.path("launch")).ok());
    launch.lines().map(String::from).collect()
}

/// Fetches the job, runs it, and posts the first `count` events as `change` leaves them.
fn play(page: &Page, count: usize, change: fn(&mut Event)) {
    let mut engine = Engine::new(Host::browser("Mock", 2, None));
    let request = eventually(|| page.poll("page/requests").pop());
    engine.submit(serde_json::from_value(request).unwrap());
    let events = std::iter::from_fn(|| engine.step()).filter(|it| *it != Event::Working);
    let mut events = Vec::from_iter(events.take(count));
    events.iter_mut().for_each(change);
    page.call("page/events", &json!(events).to_string());
}

fn page(folder: &Folder) -> Page {
    Page::at(&launch(folder)[2])
}

fn signal(program: &Running, signal: Signal) {
    kill_process(Pid::from_child(&program.0), signal).unwrap();
}

fn assert_nothing_is_left(folder: &Folder) {
    let launch = launch(folder);
    eventually(|| {
        let states =
            Command::new("ps").args(["-o", "stat=", "-p", &launch[0]]).output().unwrap().stdout;
        let are_dead =
            String::from_utf8(states).unwrap().lines().all(|state| state.trim().starts_with('Z'));
        (are_dead && !Path::new(&launch[1]).exists()).then_some(())
    });
}

fn assert_native_results_are_kept(ended: &Ended) {
    let native = &ended.json()["reports"][0];
    assert_eq!(
        (each(native, "name"), &native["partial"]),
        (json!(["dense", "depthwise"]), &json!(false))
    );
}

#[test]
fn a_browser_that_dies_is_quoted() {
    let (folder, program) = start("echo no display >&2; exit 7", "");
    let ended =
        program.wait().ended_with(1, "the browser died (exit status: 7), saying: no display");
    assert_native_results_are_kept(&ended);
    assert_nothing_is_left(&folder);
}

#[test]
fn a_browser_that_never_opens_the_page_is_killed() {
    let (folder, program) = start("wait", "--timeout 2");
    assert_native_results_are_kept(&program.wait().ended_with(1, "did not open the page"));
    assert_nothing_is_left(&folder);
}

#[test]
fn a_page_that_goes_silent_keeps_its_finished_layers() {
    let (folder, program) = start("wait", "--timeout 5");
    play(&page(&folder), 2, |_| {});
    let ended = program.wait().ended_with(1, "its page has said nothing");
    assert_native_results_are_kept(&ended);
    let browser = &ended.json()["reports"][1];
    assert_eq!((each(browser, "name"), &browser["partial"]), (json!(["dense"]), &json!(true)));
    assert_nothing_is_left(&folder);
}

#[test]
fn a_page_that_fails_is_quoted() {
    let (folder, program) = start("wait", "");
    page(&folder).call("page/events", r#"[{"type": "failed", "message": "no wasm"}]"#);
    assert_native_results_are_kept(&program.wait().ended_with(1, "engine failed: no wasm"));
    assert_nothing_is_left(&folder);
}

#[test]
fn a_wrong_result_in_the_browser_fails_the_run() {
    let (folder, program) = start("wait", "");
    play(&page(&folder), usize::MAX, |event| {
        if let Event::Measured { layer } = event {
            layer.error = Some(f64::MAX);
        }
    });
    program.wait().ended_with(1, "browser: 2 layers failed verification");
}

#[test]
fn ctrl_c_writes_what_is_finished_and_closes_the_browser() {
    let (folder, program) = start("wait", "-o saved");
    page(&folder);
    signal(&program, Signal::INT);
    assert_eq!(program.wait().ended_with(130, "interrupted").row("total")[1], "4");
    assert!(folder.read("saved").contains("depthwise"));
    assert_nothing_is_left(&folder);
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let folder = Folder::with_mock_bundle();
    install(&folder, "mock", "wait");
    let arguments = format!("bench {DENSE} --time 0 --browser=./mock");
    let program = Running::start(&mut folder.command_after("trap '' HUP", &arguments));
    let page = page(&folder);
    signal(&program, Signal::HUP);
    play(&page, usize::MAX, |_| {});
    program.wait().succeeded();
}

#[test]
fn after_the_run_a_signal_ends_the_program() {
    let folder = Folder::new();
    // More than a pipe holds, so the program is still writing.
    folder.write("layers", format!("{DENSE}{}", " ic1oc1id2kd1".repeat(20_000)));
    let mut program = Running::start(&mut folder.command("bench layers --time 0"));
    first_line(program.0.stdout.as_mut().unwrap());
    signal(&program, Signal::TERM);
    assert_eq!(program.wait().status, None);
}

#[test]
fn an_option_of_neither_build_leaves_the_earlier_file() {
    let (folder, program) = start("wait", "--tile 99x99 -o old");
    folder.write("old", "earlier");
    play(&page(&folder), usize::MAX, |_| {});
    assert_native_results_are_kept(&program.wait().ended_with(2, "fits neither build"));
    assert_eq!(folder.read("old"), "earlier");
}

#[test]
fn not_even_a_kill_leaves_the_browser_behind() {
    let (folder, program) = start("wait", "");
    // Once the job is on offer, the launch is complete.
    eventually(|| page(&folder).poll("page/requests").pop());
    signal(&program, Signal::KILL);
    assert_nothing_is_left(&folder);
}

#[test]
fn firefox_gets_its_own_options() {
    let folder = Folder::with_mock_bundle();
    install(&folder, "firefox-nightly", "exit 1");
    folder.run("devices --browser=./firefox-nightly --threads 3").ended_with(1, "died");
    let [_, profile, arguments] = &launch(&folder)[..] else { panic!() };
    assert!(arguments.starts_with(&format!("--headless --no-remote --profile {profile} http://")));
    assert!(arguments.ends_with("&threads=3"));
}

/// Browsers on macOS are found without the PATH.
#[cfg(target_os = "linux")]
#[test]
fn without_a_browser_an_address_is_shown_and_waited_for() {
    let folder = Folder::with_mock_bundle();
    let mut command = folder.command(&format!("compare {DENSE} --time 0 --format json"));
    let mut program = Running::start(command.env("PATH", folder.path("web")));
    let page = Page::at(&first_line(program.0.stderr.as_mut().unwrap()));
    let stranger = Page { host: page.host.clone(), token: "0".repeat(32) };
    assert_eq!(stranger.call("page/events", r#"[{"type": "finished"}]"#).status, 403);
    play(&page, usize::MAX, |_| {});
    let reports = program.wait().succeeded().json()["reports"].take();
    assert_eq!(reports[1]["machine"]["browser"], "Mock");
    assert_eq!(reports[1]["machine"]["cpu"], reports[0]["machine"]["cpu"]);
}
