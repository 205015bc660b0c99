//! The app in a harness, with real engines that work only when a test lets them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::future::ready;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use convlab_lab::convlab::tune::Store;
use convlab_lab::{Connection, Engine, Event, Job, Request, Target};
use convlab_ui::eframe::egui::{
    self, DroppedFile, DroppedFileHandle, Key, Modifiers, OutputCommand,
};
use convlab_ui::{App, Connect, Connected, Files, Host, NamedFile, Storage, Task};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use serde_json::{Value, json};

pub const PAGE: &str = "https://example.org/convlab/";
pub const LAYERS: &str = "mb1ic8oc8ih8kh3ph1n\"small*2\"\nmb1ic16oc32ih12kh1n\"wide\"\n";

/// One build's engine.
#[derive(Default)]
pub struct Line {
    engine: Option<Engine>,
    pub arrived: VecDeque<Event>,
    pub starts: usize,
    pub jobs: Vec<Job>,
    /// The requests that have not had their last event.
    pub open: usize,
    pub refuses_to_start: bool,
}

struct Handle(Rc<RefCell<Line>>);

impl Connection for Handle {
    fn send(&mut self, mut request: Request) {
        let mut line = self.0.borrow_mut();
        if let Request::Run { job } = &mut request {
            line.jobs.push(job.clone());
            // A test must be able to act between two layers, whatever the clock says.
            job.watched = false;
        }
        line.open += usize::from(!matches!(request, Request::Cancel));
        line.engine.as_mut().unwrap().submit(request);
    }

    fn poll(&mut self) -> Option<Event> {
        self.0.borrow_mut().arrived.pop_front()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut line = self.0.borrow_mut();
        (line.engine, line.open) = (None, 0);
    }
}

fn connect(line: Rc<RefCell<Line>>, target: Target) -> Connect {
    Box::new(move |_| {
        if line.borrow().refuses_to_start {
            return Err("no web bundle".to_owned());
        }
        let fallback = Some("the page is not isolated".to_owned());
        line.borrow_mut().starts += 1;
        line.borrow_mut().engine = Some(Engine::new(match target {
            Target::Native => convlab_lab::Host { cpu: Some("Big".into()), ..Default::default() },
            Target::Wasm => convlab_lab::Host::browser("Firefox/150.0", 64, fallback),
        }));
        let address = (target == Target::Wasm).then(|| "http://127.0.0.1:1/job.html".to_owned());
        Ok(Connected { connection: Box::new(Handle(line.clone())), address })
    })
}

#[derive(Clone, Default)]
pub struct Disk {
    pub to_pick: Rc<RefCell<Option<NamedFile>>>,
    pub saved: Rc<RefCell<Option<NamedFile>>>,
    /// What is in the address bar.
    pub link: Rc<RefCell<Option<String>>>,
    /// How often work was handed to another thread.
    pub spawned: Rc<Cell<usize>>,
    winners: Rc<RefCell<Store>>,
    storage: Memory,
}

impl Files for Disk {
    fn read_dropped(&self, file: DroppedFileHandle) -> Task<Result<Vec<u8>, String>> {
        Box::pin(ready(file.bytes()))
    }

    fn pick(&self) -> Task<Option<NamedFile>> {
        Box::pin(ready(self.to_pick.take()))
    }

    fn save(&self, name: String, bytes: Vec<u8>) -> Task<std::io::Result<()>> {
        self.saved.replace(Some((name, Ok(bytes))));
        Box::pin(ready(Ok(())))
    }

    fn winners(&self, change: &mut dyn FnMut(&mut Store)) -> Result<Option<String>, String> {
        change(&mut self.winners.borrow_mut());
        Ok(None)
    }

    fn take_link(&self) -> Option<String> {
        self.link.take()
    }

    fn storage(&self, work: &mut dyn FnMut(&mut dyn Storage)) -> Result<Option<String>, String> {
        work(&mut self.storage.clone());
        Ok(None)
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        self.spawned.update(|count| count + 1);
        work();
    }
}

#[derive(Debug)]
struct Dropped(PathBuf, Vec<u8>);

impl DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        Ok(self.1.clone())
    }
}

/// A storage that its clones share, as windows and tabs do.
#[derive(Clone, Default)]
pub struct Memory {
    pub texts: Rc<RefCell<BTreeMap<String, String>>>,
    /// The most bytes that all texts may have together.
    pub quota: Rc<Cell<Option<usize>>>,
}

impl Storage for Memory {
    fn get(&self, key: &str) -> Option<String> {
        Storage::get(&*self.texts.borrow(), key)
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let others: usize =
            self.texts.borrow().iter().filter(|it| it.0 != key).map(|it| it.1.len()).sum();
        if self.quota.get().is_some_and(|quota| others + text.len() > quota) {
            return Err("the storage is full".to_owned());
        }
        self.texts.borrow_mut().set(key, text)
    }

    fn remove(&mut self, key: &str) {
        self.texts.borrow_mut().remove(key);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Desktop,
    /// The page under `convlab serve`.
    ServedPage,
    StaticPage,
}

pub struct Launch {
    pub place: Place,
    pub size: [f32; 2],
    pub link: Option<String>,
    pub storage: Memory,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            place: Place::Desktop,
            size: [1400.0, 1000.0],
            link: None,
            storage: Memory::default(),
        }
    }
}

pub struct Rig {
    pub harness: Harness<'static, Option<App>>,
    pub native: Rc<RefCell<Line>>,
    pub browser: Rc<RefCell<Line>>,
    pub disk: Disk,
    pub clipboard: String,
}

impl Rig {
    pub fn desktop() -> Self {
        Self::launch(Launch::default())
    }

    pub fn static_page() -> Self {
        Self::launch(Launch { place: Place::StaticPage, ..Launch::default() })
    }

    pub fn launch(Launch { place, size, link, storage }: Launch) -> Self {
        let [native, browser]: [Rc<RefCell<Line>>; 2] = Default::default();
        let disk = Disk { link: Rc::new(link.into()), storage, ..Disk::default() };
        let host = Host {
            own: if place == Place::Desktop { Target::Native } else { Target::Wasm },
            native: (place != Place::StaticPage).then(|| connect(native.clone(), Target::Native)),
            browser: Some(connect(browser.clone(), Target::Wasm)),
            files: Box::new(disk.clone()),
            page: (place != Place::Desktop).then(|| PAGE.to_owned()),
        };
        let frame =
            |ui: &mut egui::Ui, app: &mut Option<App>| app.iter_mut().for_each(|app| app.show(ui));
        let mut harness = Harness::builder().with_size(size).build_ui_state(frame, None);
        *harness.state_mut() = Some(App::new(&harness.ctx, host));
        let mut rig = Self { harness, native, browser, disk, clipboard: String::new() };
        rig.finish();
        rig
    }

    /// Runs frames until the app asks for no more, and fails if it never stops.
    pub fn settle(&mut self) {
        for _ in 0..12 {
            self.harness.step();
            for command in &self.harness.output().platform_output.commands {
                if let OutputCommand::CopyText(text) = command {
                    self.clipboard = text.clone();
                }
            }
            if !self.harness.ctx.has_requested_repaint() {
                return;
            }
        }
        panic!("the app keeps repainting: {:?}", self.harness.ctx.repaint_causes());
    }

    /// Lets the engines work until one gives such an event. Returns false if they fall idle first.
    pub fn work_until(&mut self, wanted: impl Fn(&Event) -> bool) -> bool {
        self.settle();
        loop {
            let lines = [&self.native, &self.browser];
            let open: usize = lines.iter().map(|line| line.borrow().open).sum();
            assert!(open <= 1, "two requests are out at once");
            let event = lines.iter().find_map(|line| {
                let mut line = line.borrow_mut();
                let event = line.engine.as_mut()?.step()?;
                line.open -= usize::from(event.is_last());
                line.arrived.push_back(event.clone());
                Some(event)
            });
            self.settle();
            match event {
                Some(event) if !wanted(&event) => {}
                event => return event.is_some(),
            }
        }
    }

    pub fn measure_one(&mut self) {
        assert!(self.work_until(|event| matches!(event, Event::Measured { .. })));
    }

    pub fn finish(&mut self) {
        self.work_until(|_| false);
    }

    pub fn node<'a>(&'a self, label: &'a str) -> Node<'a> {
        // A field's name stands before its control, which has the same label.
        self.harness.get_all_by_label(label).last().unwrap()
    }

    pub fn click(&mut self, label: &str) {
        self.node(label).click();
        self.settle();
    }

    pub fn choose(&mut self, field: &str, entry: &str) {
        self.click(field);
        self.click(entry);
    }

    /// Replaces the text or the number in a field.
    pub fn enter(&mut self, field: &str, text: &str) {
        self.node(field).focus();
        self.settle();
        self.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.harness.event(egui::Event::Text(text.to_owned()));
        self.press(Modifiers::NONE, Key::Enter);
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn paste(&mut self, text: &str) {
        self.harness.event(egui::Event::Paste(text.to_owned()));
        self.settle();
    }

    pub fn drop_file(&mut self, name: &str, bytes: impl Into<Vec<u8>>) {
        let file = Dropped(Path::new("/some/folder").join(name), bytes.into());
        self.harness.input_mut().dropped_files.push(Arc::new(file));
        self.settle();
    }

    pub fn has(&self, text: &str) -> bool {
        self.harness.query_all_by_label_contains(text).next().is_some()
    }

    #[track_caller]
    pub fn sees(&self, text: &str) {
        let nodes = self.harness.root().children_recursive().map(|node| node.accesskit_node());
        let texts: Vec<_> = nodes.filter_map(|node| node.label().or(node.value())).collect();
        assert!(self.has(text), "no {text:?} among {texts:?}");
    }

    pub fn is_disabled(&self, label: &str) -> bool {
        self.node(label).accesskit_node().is_disabled()
    }

    /// The reason why a widget is disabled, or what it does.
    pub fn hover(&mut self, label: &str) {
        self.node(label).hover();
        self.harness.run_steps(6);
    }

    pub fn command(&mut self) -> String {
        self.click("Copy command");
        self.clipboard.clone()
    }

    /// Saves, as the app does when it loses the focus or is closed.
    pub fn saved(&mut self) -> Memory {
        self.harness.state_mut().as_mut().unwrap().keep();
        self.settle();
        self.disk.storage.clone()
    }

    /// Opens another window on the same storage.
    pub fn another(&mut self) -> Self {
        Self::launch(Launch { storage: self.saved(), ..Launch::default() })
    }

    pub fn last_file(&self) -> (String, Vec<u8>) {
        self.disk.saved.take().map(|(name, bytes)| (name, bytes.unwrap())).unwrap()
    }
}

/// A saved report with these layers and times, each with a spread of 2%.
pub fn report(target: &str, layers: &[(&str, f64)]) -> Value {
    let layer = |(index, (name, seconds)): (usize, &(&str, f64))| {
        json!({
            "name": name, "count": 1, "pass": "forward", "problem": format!("mb1ic8oc{}ih8kh1", index + 1),
            "algorithm": "convgemm", "config": format!("config-{index}"), "seconds": seconds,
            "spread": 0.02, "gflops": 0.1 / seconds, "error": 2e-7,
        })
    };
    json!({
        "format": 1,
        "machine": {"target": target, "isa": "portable", "threads": 1},
        "layers": layers.iter().enumerate().map(layer).collect::<Vec<_>>(),
    })
}
