//! One handle for an engine on a native thread and for one in a browser.

mod relay;

use std::sync::mpsc::{self, Receiver, Sender};
use std::task::Waker;
use std::time::Duration;

use convlab_lab::{Connection, Event, Request};

use crate::browser::Launch;
use crate::engine_thread;
use relay::Relay;

/// An engine that runs elsewhere. Dropping it ends the engine, and a browser that it started.
pub struct Remote {
    // Dropped before the relay, which takes that as its signal to end.
    requests: Sender<Request>,
    events: Receiver<Event>,
    emit: Box<dyn Fn(Event) + Send>,
    relay: Option<Relay>,
}

impl Remote {
    /// Starts a native engine. `waker` is woken after each event that is worth showing.
    pub fn native(waker: Waker) -> Self {
        let (emit, events) = inbox(waker);
        let requests = engine_thread::spawn(emit.clone());
        Self { requests, events, emit: Box::new(emit), relay: None }
    }

    /// Starts an engine in a browser, without waiting for it to load. If the browser dies or goes
    /// silent, an [`Event::Failed`] says so.
    pub fn browser(launch: Launch, waker: Waker) -> anyhow::Result<Self> {
        let (emit, events) = inbox(waker);
        let (requests, relay) = Relay::start(launch, emit.clone())?;
        Ok(Self { requests, events, emit: Box::new(emit), relay: Some(relay) })
    }

    /// The page that a person may have to open, unless the browser is headless.
    pub fn address(&self) -> Option<&str> {
        self.relay.as_ref()?.address.as_deref()
    }

    /// The next event, if it comes in time.
    pub fn wait(&self, timeout: Duration) -> Option<Event> {
        self.events.recv_timeout(timeout).ok()
    }
}

impl Connection for Remote {
    fn send(&mut self, request: Request) {
        if self.requests.send(request).is_err() {
            (self.emit)(Event::Failed { message: "the engine has stopped".to_owned() });
        }
    }

    fn poll(&mut self) -> Option<Event> {
        self.events.try_recv().ok()
    }
}

fn inbox(waker: Waker) -> (impl Fn(Event) + Clone + Send + 'static, Receiver<Event>) {
    let (sender, events) = mpsc::channel();
    let emit = move |event| {
        let is_news = event != Event::Working;
        if sender.send(event).is_ok() && is_news {
            waker.wake_by_ref();
        }
    };
    (emit, events)
}
