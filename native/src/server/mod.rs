//! The loopback server: the web bundle for any local browser, and an API for our own page alone.
//!
//! Three checks keep other pages out. `Host` must name this server, which defeats DNS rebinding.
//! `Origin` must be this server's. And a call must carry the token, which the page was given in
//! the fragment of its address.

mod api;

use std::io::Cursor;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Result, anyhow};
use tiny_http::{Header, Method, Request};

use crate::bundle::Bundle;
pub use api::Api;

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

const HEADERS: [(&str, &str); 6] = [
    // These two isolate the page, which gives it threads and a finer clock.
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Embedder-Policy", "require-corp"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
];

/// A running server. Dropping it stops it.
pub struct Server {
    listener: Arc<tiny_http::Server>,
    site: Arc<Site>,
}

struct Site {
    port: u16,
    token: String,
    bundle: Bundle,
    api: Api,
    called: AtomicBool,
}

impl Server {
    /// Listens on a port of 127.0.0.1, or on any free one if `port` is 0.
    pub fn start(bundle: Bundle, port: u16, api: Api) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| {
            convlab::Error::Invalid(format!("cannot listen on port {port}: {cause}"))
        })?;
        let port = socket.local_addr()?.port();
        let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        let listener =
            tiny_http::Server::from_listener(socket, None).map_err(|error| anyhow!(error))?;
        let listener = Arc::new(listener);
        let site = Arc::new(Site { port, token, bundle, api, called: false.into() });
        let server = Self { listener: listener.clone(), site: site.clone() };
        thread::spawn(move || {
            for request in listener.incoming_requests() {
                // A long poll must not hold up the other requests.
                let site = site.clone();
                thread::spawn(move || site.answer(request));
            }
        });
        Ok(server)
    }

    /// The address of a page, with the token that lets it call the API.
    pub fn address(&self, page: &str) -> String {
        format!("http://127.0.0.1:{}/{page}#token={}", self.site.port, self.site.token)
    }

    /// Whether our page has made a call.
    pub fn has_been_called(&self) -> bool {
        self.site.called.load(Ordering::Relaxed)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}

impl Site {
    fn answer(&self, mut request: Request) {
        let response = self.route(&mut request).unwrap_or_else(|refusal| refusal);
        let response = HEADERS.into_iter().fold(response, with_header);
        // A page that has gone needs no answer.
        request.respond(response).ok();
    }

    fn route(&self, request: &mut Request) -> Result<Response, Response> {
        let header = |name| {
            let header = request.headers().iter().find(|header| header.field.equiv(name));
            header.map(|header| header.value.as_str())
        };
        let hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let host = hosts.iter().find(|&host| header("Host") == Some(host));
        let origin = format!("http://{}", host.ok_or_else(|| plain(403, "wrong Host"))?);
        let path = request.url().split('?').next().unwrap_or_default().to_owned();
        let call = path.strip_prefix("/api/");
        // Browsers name the origin of every POST, but not of every GET.
        if header("Origin").map_or(call.is_some(), |given| given != origin) {
            return Err(plain(403, "wrong Origin"));
        }
        match (call, request.method()) {
            (Some(call), Method::Post) => {
                let token = header("Authorization").and_then(|value| value.strip_prefix("Bearer "));
                if !token.is_some_and(|token| self.is_token(token)) {
                    return Err(plain(403, "wrong token"));
                }
                self.called.store(true, Ordering::Relaxed);
                self.api.call(call, request)
            }
            (None, Method::Get | Method::Head) => {
                let (bytes, media_type) = self.bundle.read(&path).ok_or_else(not_found)?;
                Ok(with_header(Response::from_data(bytes), ("Content-Type", media_type)))
            }
            _ => Err(plain(405, "wrong method")),
        }
    }

    /// Takes the same time wherever the first difference is.
    fn is_token(&self, token: &str) -> bool {
        let differences =
            token.bytes().zip(self.token.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
        token.len() == self.token.len() && differences == 0
    }
}

fn plain(status: u16, message: &str) -> Response {
    Response::from_string(message).with_status_code(status)
}

fn not_found() -> Response {
    plain(404, "not found")
}

fn with_header(response: Response, (name, value): (&str, &str)) -> Response {
    response.with_header(Header::from_bytes(name, value).expect("our headers are ASCII"))
}
