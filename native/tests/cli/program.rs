//! Runs the program in a folder of its own.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const DENSE: &str = "mb1ic8oc16ih9kh3ph1ndense*3";
pub const DEPTHWISE: &str = "g16mb1ic16oc16ih9kh3ndepthwise";

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder whose program finds a web bundle of empty pages.
    pub fn with_mock_bundle() -> Self {
        let folder = Self::new();
        folder.write("web/index.html", "index");
        folder.write("web/job.html", "job");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Another process makes the file. One that this process had open for writing could not be run
    /// while other tests fork.
    #[cfg(unix)]
    pub fn write_script(&self, name: &str, script: &str) {
        let mut shell = Command::new("sh");
        let write =
            r##"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""##;
        shell.args(["-c", write, "sh"]).arg(self.path(name)).arg(script);
        assert!(shell.status().unwrap().success());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The program with arguments that are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.set_up(Command::new(env!("CARGO_BIN_EXE_convlab")), arguments)
    }

    /// The same, after a shell has run `script`.
    #[cfg(unix)]
    pub fn command_after(&self, script: &str, arguments: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{script}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_convlab")]);
        self.set_up(shell, arguments)
    }

    fn set_up(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.env("CONVLAB_CACHE", self.path("cache"));
        if self.path("web").exists() {
            command.env("CONVLAB_WEB", self.path("web"));
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ended {
        Ended::run(&mut self.command(arguments))
    }
}

/// A program that is killed if its test fails.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn wait(mut self) -> Ended {
        let stdout = self.0.stdout.take().map_or_default(|it| std::io::read_to_string(it).unwrap());
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Ended { status: self.0.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub fn first_line(stream: impl Read) -> String {
    // A buffer of one byte leaves the next lines in the stream.
    BufReader::with_capacity(1, stream).lines().next().unwrap().unwrap()
}

/// Waits for something that another process does.
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn run(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.ended_with(0, "")
    }

    #[track_caller]
    pub fn ended_with(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "not {status}, {message:?}: {self:#?}"
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The cells of the table's row that starts with `first`.
    pub fn row(&self, first: &str) -> Vec<&str> {
        let line = self.stdout.lines().find(|line| line.starts_with(&format!("{first}  ")));
        line.unwrap().split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
    }
}

/// One field of each of a report's layers.
pub fn each(report: &Value, field: &str) -> Value {
    report["layers"].as_array().unwrap().iter().map(|layer| layer[field].clone()).collect()
}

/// No f32 result is exact on the engine's data, so a smaller error would mean no check.
#[track_caller]
pub fn assert_verified(report: &Value) {
    let errors = each(report, "error");
    let is_sound = |error: &Value| (1e-9..1e-5).contains(&error.as_f64().unwrap());
    assert!(errors.as_array().unwrap().iter().all(is_sound), "{report}");
}
