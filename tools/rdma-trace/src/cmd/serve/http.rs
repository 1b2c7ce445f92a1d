// SPDX-License-Identifier: GPL-2.0

//! Just enough HTTP to be scraped: one page, one request on each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const WORKERS: usize = 8;
const MAX_REQUEST: u64 = 16 << 10;
/// How long a client may take over its request.
const PATIENCE: Duration = Duration::from_secs(5);

/// The page that is served.
#[derive(Clone, Default)]
pub struct Page(Arc<Mutex<Arc<str>>>);

impl Page {
    pub fn set(&self, text: String) {
        *self.0.lock().unwrap_or_else(|e| e.into_inner()) = text.into();
    }

    fn get(&self) -> Arc<str> {
        self.0.lock().unwrap_or_else(|e| e.into_inner()).clone()
    }

    /// Serves it until the process ends.
    pub fn serve(&self, listener: &TcpListener) -> io::Result<()> {
        for _ in 0..WORKERS {
            let (listener, page) = (listener.try_clone()?, self.clone());
            std::thread::spawn(move || loop {
                match listener.accept() {
                    // What goes wrong with one client is that client's concern.
                    Ok((client, _)) => drop(page.answer(&client)),
                    Err(_) => std::thread::sleep(Duration::from_millis(100)),
                }
            });
        }
        Ok(())
    }

    fn answer(&self, mut client: &TcpStream) -> io::Result<()> {
        let request = Patient(client, Instant::now() + PATIENCE).take(MAX_REQUEST);
        let mut lines = BufReader::new(request).split(b'\n');
        let first = lines.next().transpose()?.unwrap_or_default();
        while lines
            .next()
            .transpose()?
            .is_some_and(|line| !line.trim_ascii().is_empty())
        {}

        let mut words = first.split(|&byte| byte == b' ' || byte == b'?');
        let method = words.next().unwrap_or_default();
        let (status, body) = match (method, words.next()) {
            (b"GET" | b"HEAD", Some(b"/metrics")) => ("200 OK", self.get()),
            (b"GET" | b"HEAD", _) => ("404 Not Found", "The metrics are at /metrics\n".into()),
            _ => ("405 Method Not Allowed", "Use GET /metrics\n".into()),
        };
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
             Allow: GET, HEAD\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
            body.len(),
            if method == b"HEAD" { "" } else { &body }
        );
        client.set_write_timeout(Some(PATIENCE))?;
        client.write_all(response.as_bytes())
    }
}

/// Reads until a deadline.
struct Patient<'a>(&'a TcpStream, Instant);

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A timeout of zero is an error, which is what is wanted.
        self.0
            .set_read_timeout(Some(self.1.saturating_duration_since(Instant::now())))?;
        self.0.read(buffer)
    }
}
