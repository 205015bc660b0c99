//! A contender's process. It is stopped whenever it is not answering, with all its threads and
//! children, so that nothing of it spins while another is timed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::protocol::Request;

pub struct Process {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    /// Holds its log and whatever temporary files it makes.
    folder: TempDir,
}

enum State {
    Running,
    Stopped,
    Killed,
}

impl Process {
    pub fn start(mut command: Command) -> Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let folder = TempDir::new()?;
        let mut child = command
            .env("TMPDIR", folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("log"))?)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let requests = child.stdin.take().context("no pipe to the contender")?;
        let replies = BufReader::new(child.stdout.take().context("no pipe from the contender")?);
        Ok(Self { child, requests, replies, folder })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let mut line = serde_json::to_string(request)? + "\n";
        let exchange = self.enter(State::Running).and_then(|()| {
            self.requests.write_all(line.as_bytes())?;
            line.clear();
            self.replies.read_line(&mut line)?;
            self.enter(State::Stopped)
        });
        if exchange.is_err() || line.is_empty() {
            let log = fs::read(self.folder.path().join("log"))?;
            let log = String::from_utf8_lossy(&log);
            return Err(anyhow!("it died: {}", log.lines().last().unwrap_or("its log is empty")));
        }
        serde_json::from_str::<Result<T, String>>(&line)?.map_err(|reason| anyhow!(reason))
    }

    #[cfg(unix)]
    fn enter(&self, state: State) -> io::Result<()> {
        use rustix::process::{Pid, Signal, kill_process_group};
        let signal = match state {
            State::Running => Signal::CONT,
            State::Stopped => Signal::STOP,
            State::Killed => Signal::KILL,
        };
        Ok(kill_process_group(Pid::from_child(&self.child), signal)?)
    }

    #[cfg(not(unix))]
    fn enter(&self, _: State) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has gone already.
        let _ = self.enter(State::Killed);
        let _ = self.child.wait();
    }
}
