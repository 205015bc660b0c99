use convlab_ui::Storage;
use convlab_ui::eframe::egui::Theme;
use serde_json::Value;

use crate::rig::{LAYERS, Launch, Memory, Rig, report};

#[test]
fn settings_history_and_theme_survive_a_restart() {
    let mut rig = Rig::desktop();
    rig.paste(LAYERS);
    rig.choose("Threads", "1");
    rig.drop_file("kept.json", report("native", &[("a", 0.00125)]).to_string());
    rig.click("Light");
    let mut restarted = rig.another();
    assert_eq!(restarted.command(), rig.command());
    restarted.sees("kept.json");
    restarted.sees("1.25 ms");
    assert_eq!(restarted.harness.ctx.theme(), Theme::Light);
}

/// What the saved setup and the saved link both hold.
pub const SAVED_COMMAND: &str = "convlab bench --threads 1 --batch 2 --time 0 \
    'mb1_ic8oc8_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1n\"small*2\"'";

fn holding(texts: &[(&str, &str)]) -> Rig {
    let mut storage = Memory::default();
    texts.iter().for_each(|(key, text)| storage.set(key, text).unwrap());
    Rig::launch(Launch { storage, ..Launch::default() })
}

fn add_run(rig: &mut Rig, name: &str) {
    rig.drop_file(name, report("native", &[("a", 0.001)]).to_string());
}

/// The names of the runs that a restart would find.
fn kept(rig: &mut Rig) -> Vec<String> {
    let history: Value = rig.saved().get("convlab.history").unwrap().parse().unwrap();
    let runs = history["value"]["runs"].as_array().unwrap();
    runs.iter().map(|run| run["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_setup_and_a_history_of_format_1_are_read() {
    let mut rig = holding(&[
        ("convlab.setup", include_str!("format-1/setup.json")),
        ("convlab.history", include_str!("format-1/history.json")),
    ]);
    assert_eq!(rig.command(), SAVED_COMMAND);
    rig.sees("Where the gap comes from");
    rig.click("History");
    rig.click("Show pasted text #2");
    rig.click("Chart Scaling");
    rig.sees("100% efficient");
    rig.click("Chart Roofline");
    rig.sees("GB/s from memory");
}

#[test]
fn all_that_cannot_be_read_is_told_of_and_set_aside() {
    let newer = r#"{"format": 2, "value": "anything"}"#;
    let mut rig = holding(&[("convlab.history", newer), ("convlab.setup", "{")]);
    rig.sees("The saved history cannot be read: it has format 2");
    rig.sees("The saved setup cannot be read: it is damaged");
    add_run(&mut rig, "new");
    assert_eq!(rig.saved().get("convlab.history.unreadable").unwrap(), newer);
    assert_eq!(rig.saved().get("convlab.setup.unreadable").unwrap(), "{");
}

#[test]
fn what_there_is_no_room_to_set_aside_is_neither_removed_nor_overwritten() {
    let newer = format!(r#"{{"format": 2, "value": "{}"}}"#, "x".repeat(100_000));
    for key in ["convlab.history", "convlab.setup"] {
        let mut storage = Memory::default();
        storage.set(key, &newer).unwrap();
        storage.quota.set(Some(150_000));
        let mut rig = Rig::launch(Launch { storage: storage.clone(), ..Launch::default() });
        rig.sees("No other is saved until it can be set aside: the storage is full.");
        rig.choose("Threads", "1");
        add_run(&mut rig, "new");
        assert!(rig.saved().get(key).as_ref() == Some(&newer), "{key}");

        storage.quota.set(None);
        assert_eq!(kept(&mut rig), ["new"]);
        assert!(storage.get(&format!("{key}.unreadable")).as_ref() == Some(&newer), "{key}");
        assert_eq!(rig.another().command(), "convlab bench --threads 1 resnet50");
    }
}

#[test]
fn what_turns_unreadable_later_is_set_aside_beside_the_earlier_copy() {
    let mut rig = holding(&[("convlab.setup", "first")]);
    rig.saved().set("convlab.setup", "second").unwrap();
    rig.choose("Threads", "1");
    let storage = rig.saved();
    assert_eq!(storage.get("convlab.setup.unreadable").unwrap(), "first");
    assert_eq!(storage.get("convlab.setup.unreadable-2").unwrap(), "second");
}

#[test]
fn an_idle_window_overwrites_nothing() {
    let mut idle = Rig::desktop();
    let mut busy = idle.another();
    busy.choose("Network", "VGG-16");
    busy.click("Light");
    add_run(&mut busy, "new");
    let stored = busy.saved().texts.borrow().clone();
    assert_eq!(stored.len(), 3);
    assert_eq!(*idle.saved().texts.borrow(), stored);
}

#[test]
fn two_windows_keep_each_others_runs_names_and_deletions() {
    let mut one = Rig::desktop();
    ["old", "doomed"].iter().for_each(|name| add_run(&mut one, name));
    let mut other = one.another();
    add_run(&mut one, "one's");
    add_run(&mut other, "other's");
    assert_eq!(kept(&mut one), ["old", "doomed", "one's", "other's"]);

    one.click("History");
    one.enter("Name of run 1", "renamed");
    one.click("Delete doomed");
    add_run(&mut other, "last");
    assert_eq!(kept(&mut other), ["renamed", "one's", "other's", "last"]);
    one.click("Undo");
    add_run(&mut other, "very last");
    assert_eq!(kept(&mut other), ["renamed", "doomed", "one's", "other's", "last", "very last"]);
}

#[test]
fn a_full_storage_is_told_of_once_and_tried_again() {
    let mut rig = Rig::static_page();
    let storage = rig.saved();
    storage.quota.set(Some(0));
    add_run(&mut rig, "new");
    rig.sees("The history was not saved: the storage is full.");
    rig.click("Dismiss");
    rig.saved();
    assert!(!rig.has("was not saved"));
    storage.quota.set(None);
    assert_eq!(kept(&mut rig), ["new"]);
}

#[test]
fn a_run_of_too_many_bytes_says_so_and_pushes_no_other_out() {
    let mut rig = Rig::desktop();
    add_run(&mut rig, "small");
    let mut huge = report("native", &[("a", 0.001)]);
    huge["layers"][0]["tensors"] = vec!["x".repeat(3_000_000)].into();
    rig.drop_file("huge", huge.to_string());
    rig.click("History");
    rig.sees("no room to keep this run");
    assert_eq!(kept(&mut rig), ["small"]);
}
