//! Carries messages to and from an engine in a browser, and watches that browser.
//!
//! On the way it adds what a page cannot know: this machine's caches and the name of its CPU.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use convlab::Caches;
use convlab_lab::{Event, Job, Machine, Request, most_threads};

use crate::browser::{self, Launch, Process, StartUp};
use crate::bundle::Bundle;
use crate::host;
use crate::server::{Api, Server};

/// How often the browser and the requests are looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// An engine is silent during one run of a layer. No browser computes more slowly than this.
const SLOWEST_FLOPS: f64 = 1e9;

/// The relay's thread. Dropping it waits until the browser and the server are gone.
pub(super) struct Relay {
    pub address: Option<String>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    /// Launches the browser. The relay ends when the sender is dropped.
    pub fn start(
        launch: Launch,
        emit: impl Fn(Event) + Send + 'static,
    ) -> Result<(Sender<Request>, Self)> {
        let (sender, requests) = mpsc::channel();
        let (to_page, page_requests) = mpsc::channel();
        let (page_events, from_page) = mpsc::channel();
        let api = Api::Page { requests: page_requests.into(), events: page_events };
        let server = Server::start(Bundle::find()?, 0, api)?;
        // The browser gets as many threads as the native engine, so that the two compare.
        let page = format!("{}&threads={}", server.address("job.html"), most_threads());
        let (process, timeout) = match launch {
            Launch::Headless { browser, timeout } => {
                (Some(Process::start(&browser, &page)?), timeout)
            }
            Launch::UserBrowser => {
                browser::open(&page);
                (None, Launch::TIMEOUT)
            }
            Launch::ByHand => (None, Launch::TIMEOUT),
        };
        let address = process.is_none().then_some(page);
        let mut watch = Watch {
            start_up: process.as_ref().and_then(|process| StartUp::of(process.id())),
            held: Vec::new(),
            process,
            server,
            to_page,
            from_page,
            cpu: host::cpu_name(),
            timeout,
            longest_run: Duration::ZERO,
            open_requests: 0,
            last_heard: Instant::now(),
        };
        let thread = thread::Builder::new().spawn(move || {
            if let Err(error) = watch.relay(&requests, &emit) {
                let failed = Event::Failed { message: error.to_string() };
                std::iter::repeat_n(failed, watch.open_requests.max(1)).for_each(emit);
            }
        });
        Ok((sender, Self { address, thread: Some(thread.map_err(host::no_threads)?) }))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.thread.take().map(JoinHandle::join);
    }
}

struct Watch {
    process: Option<Process>,
    /// While our own browser is starting, requests are held back.
    start_up: Option<StartUp>,
    held: Vec<Request>,
    server: Server,
    to_page: Sender<Request>,
    from_page: Receiver<Event>,
    cpu: Option<String>,
    timeout: Duration,
    longest_run: Duration,
    open_requests: usize,
    last_heard: Instant,
}

impl Watch {
    fn relay(&mut self, requests: &Receiver<Request>, emit: &impl Fn(Event)) -> Result<()> {
        loop {
            match requests.try_recv() {
                Ok(request) => self.send(request)?,
                Err(TryRecvError::Disconnected) => return Ok(()),
                Err(TryRecvError::Empty) => match self.from_page.recv_timeout(WATCH_INTERVAL) {
                    Ok(event) => emit(self.receive(event)?),
                    Err(_) => self.check_browser()?,
                },
            }
        }
    }

    fn send(&mut self, mut request: Request) -> Result<()> {
        if let Request::Run { job } = &mut request {
            job.cpu.clone_from(&self.cpu);
            self.longest_run = self.longest_run.max(longest_run(job));
        }
        if let Request::Run { job: Job { options, .. } } | Request::Describe { options, .. } =
            &mut request
        {
            options.caches = options.caches.or_else(Caches::detect);
            self.open_requests += 1;
        }
        self.held.push(request);
        self.release()
    }

    fn release(&mut self) -> Result<()> {
        if self.start_up.is_some() && self.server.has_been_called() {
            self.start_up.take_if(StartUp::is_over);
            self.last_heard = Instant::now();
        }
        if self.start_up.is_none() {
            for request in self.held.drain(..) {
                self.to_page.send(request)?;
            }
        }
        Ok(())
    }

    fn receive(&mut self, mut event: Event) -> Result<Event> {
        let name_cpu = |machine: &mut Machine| machine.cpu.clone_from(&self.cpu);
        match &mut event {
            Event::Started { report, .. } => name_cpu(&mut report.machine),
            Event::Described { device } => name_cpu(&mut device.machine),
            Event::Failed { message } => bail!("the browser's engine failed: {message}"),
            _ => {}
        }
        self.open_requests = self.open_requests.saturating_sub(event.is_last().into());
        self.last_heard = Instant::now();
        Ok(event)
    }

    fn check_browser(&mut self) -> Result<()> {
        self.release()?;
        let has_page = self.server.has_been_called();
        match &mut self.process {
            Some(process) => process.check()?,
            // A person may take any time to open the page.
            None if !has_page => self.last_heard = Instant::now(),
            None => {}
        }
        let silence = self.last_heard.elapsed();
        if self.open_requests == 0 {
            self.last_heard = Instant::now();
        } else if !has_page && silence > self.timeout {
            bail!("the browser hangs: it did not open the page within {silence:.0?}");
        } else if silence > self.timeout.saturating_add(self.longest_run) {
            bail!("the browser hangs: its page has said nothing for {silence:.0?}");
        }
        Ok(())
    }
}

fn longest_run(job: &Job) -> Duration {
    let heaviest = job.workload.layers.iter().map(|layer| layer.shape.flops()).fold(0.0, f64::max);
    let flops = if job.in_sequence { job.workload.flops() } else { heaviest };
    Duration::try_from_secs_f64(flops / SLOWEST_FLOPS).unwrap_or(Duration::MAX)
}
