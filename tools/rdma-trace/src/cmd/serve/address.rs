// SPDX-License-Identifier: GPL-2.0

//! The value of `--listen`, in the forms that Prometheus's exporters take.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;

#[derive(Clone)]
pub struct Address {
    pub text: String,
    /// The first of these that can be bound is used.
    choices: Vec<SocketAddr>,
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) = text.rsplit_once(':').unwrap_or(("localhost", text));
        let advice = "give a port, or an address and a port, such as 0.0.0.0:9749 or :9749";
        let port = port.parse().map_err(|_| advice)?;
        let choices = match host {
            "localhost" => vec![(Ipv4Addr::LOCALHOST, port).into()],
            // The first takes IPv4 too. The second is for a host without IPv6.
            "" | "*" => vec![
                (Ipv6Addr::UNSPECIFIED, port).into(),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ],
            _ => {
                let resolved = text.to_socket_addrs();
                Vec::from_iter(resolved.map_err(|error| format!("{error}; {advice}"))?)
            }
        };
        let text = text.into();
        Ok(Self { text, choices })
    }
}

impl Address {
    pub fn bind(&self) -> io::Result<TcpListener> {
        TcpListener::bind(&self.choices[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_alone_is_on_loopback_and_an_empty_host_is_every_address() {
        let choices = |text: &str| {
            text.parse()
                .map(|own: Address| format!("{:?}", own.choices))
        };
        for (text, expected) in [
            ("9749", "[127.0.0.1:9749]"),
            ("localhost:9749", "[127.0.0.1:9749]"),
            (":9749", "[[::]:9749, 0.0.0.0:9749]"),
            ("*:9749", "[[::]:9749, 0.0.0.0:9749]"),
            ("0.0.0.0:1", "[0.0.0.0:1]"),
            ("[::1]:1", "[[::1]:1]"),
        ] {
            assert_eq!(choices(text).unwrap(), expected);
        }
        for text in ["", ":", "127.0.0.1", ":65536", "[::1]"] {
            assert!(choices(text).unwrap_err().contains("give a port"), "{text}");
        }
    }
}
