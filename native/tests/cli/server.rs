//! `serve`: its files, its guards, and the native engine behind it.

use convlab_lab::{Job, Request, Workload};
use serde_json::Value;

use crate::http::Page;
use crate::program::{DENSE, Folder, Running, first_line};

fn serve(folder: &Folder) -> (Running, Page) {
    let mut server = Running::start(&mut folder.command("serve --port 0 --no-open"));
    let page = Page::at(&first_line(server.0.stdout.as_mut().unwrap()));
    (server, page)
}

#[test]
fn the_bundle_is_served_isolated_and_nothing_else_is() {
    let folder = Folder::with_mock_bundle();
    for name in ["web/wasm/engine.wasm", "web/page.js", "web/.hidden", "secret"] {
        folder.write(name, name);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret", folder.path("web/link")).unwrap();
    let (_server, page) = serve(&folder);
    let get = |path: &str| page.send(&format!("GET {path}"), &page.headers()[..1], "");
    for (path, body, media_type) in [
        ("/?query", "index", "text/html"),
        ("/page.js", "web/page.js", "javascript"),
        ("/wasm/engine.wasm", "web/wasm/engine.wasm", "application/wasm"),
    ] {
        let answer = get(path);
        assert_eq!((answer.status, answer.body.as_str()), (200, body));
        for header in [media_type, "Opener-Policy: same-origin", "Embedder-Policy: require-corp"] {
            assert!(answer.head.contains(header), "{}", answer.head);
        }
    }
    let absolute = format!("/{}", folder.path("secret").display());
    for path in [
        "/../secret",
        "/wasm/../../secret",
        "/%2e%2e/secret",
        "/..\\secret",
        &absolute,
        "/link",
        "/.hidden",
        "/wasm",
    ] {
        assert_eq!(get(path).status, 404, "{path}");
    }
}

#[test]
fn a_call_needs_the_host_the_origin_and_the_token() {
    let folder = Folder::with_mock_bundle();
    let ((_server, page), (_other_server, other)) = (serve(&folder), serve(&folder));
    for index in 0..3 {
        let mut headers = page.headers().to_vec();
        let shortened = headers[index][..headers[index].len() - 1].to_owned();
        for wrong in [other.headers()[index].clone(), shortened, "Accept: */*".to_owned()] {
            headers[index] = wrong;
            assert_eq!(page.send("POST /api/native/open", &headers, "").status, 403, "{headers:?}");
        }
    }
    assert_eq!(page.send("GET /", &["Host: rebound.test".to_owned()], "").status, 403);
    assert_eq!(page.send("GET /api/native/open", &page.headers(), "").status, 405);
    assert_eq!(page.call("page/events", "[]").status, 404);
    // None of those opened a session.
    assert_eq!(page.call("native/open", "").body, "1");
}

#[test]
fn the_page_runs_a_native_job_until_a_newer_page_takes_over() {
    let folder = Folder::with_mock_bundle();
    let (_server, page) = serve(&folder);
    page.call("native/open", "");
    assert_eq!(page.call("native/1/requests", "[{").status, 400);
    let job = Job { seconds: 0.0, ..Job::new(Workload::read("", DENSE.as_bytes()).unwrap()) };
    let requests = serde_json::to_string(&[Request::Run { job }]).unwrap();
    assert_eq!(page.call("native/1/requests", &requests).status, 204);
    let events = std::iter::repeat_with(|| page.poll("native/1/events")).flatten();
    let news = events.map(|event: Value| event["type"].clone()).filter(|kind| kind != "working");
    assert_eq!(Vec::from_iter(news.take(3)), ["started", "measured", "finished"]);

    assert_eq!(page.call("native/open", "").body, "2");
    assert_eq!(page.call("native/1/requests", &requests).status, 410);
    assert_eq!(page.call("native/1/events", "").status, 410);
}

#[test]
fn without_a_bundle_the_command_to_make_it_is_named() {
    let folder = Folder::new();
    folder.write("web/empty", "");
    for arguments in ["serve --no-open", "compare vgg16 --time 999"] {
        folder.run(arguments).ended_with(2, "cargo xtask build");
    }
}

/// A `cargo` that notes each call, and makes empty pages if `status` is 0.
#[cfg(unix)]
fn first_use(folder: &Folder, status: u8) -> std::process::Command {
    let script = format!(
        "echo \"$@\" >> {}\necho Compiling\nweb=$CARGO_TARGET_DIR/release/web\n\
         mkdir -p $web\necho built > $web/index.html\ntouch $web/job.html\nexit {status}",
        folder.path("calls").display()
    );
    folder.write_script("bin/cargo", &script);
    let mut command = folder.command("serve --port 0 --no-open");
    let path = format!("{}:/usr/bin:/bin", folder.path("bin").display());
    command.env_remove("CONVLAB_WEB").env("PATH", path);
    command
}

#[cfg(unix)]
#[test]
fn a_missing_bundle_is_built_once_and_never_kept_half_made() {
    let folder = Folder::new();
    if std::path::Path::new(env!("CARGO_BIN_EXE_convlab")).with_file_name("web").exists() {
        return eprintln!("skipped: the program has a bundle beside it");
    }
    Running::start(&mut first_use(&folder, 1)).wait().ended_with(1, "could not build");
    for _ in 0..2 {
        let mut server = Running::start(&mut first_use(&folder, 0));
        let page = Page::at(&first_line(server.0.stdout.as_mut().unwrap()));
        assert_eq!(page.send("GET /", &page.headers(), "").body, "built\n");
    }
    assert_eq!(folder.read("calls").matches("xtask -- build --web").count(), 2);
    assert!(!folder.path("cache/build").exists());
}
