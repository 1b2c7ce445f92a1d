// SPDX-License-Identifier: GPL-2.0

//! Replaces names, and the names and addresses within other text.

use super::key::Key;
use super::network;
use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::LazyLock;

/// The longest name that the kernel keeps of a process or an interface.
const MAX_NAME: usize = 15;
/// What the kernel makes the names of devices, interfaces, disks, modules and threads of.
const STEMS: &str = "bnxt bond cifs cm core cxgb dev dm efa eno enp ens erdma eth hfi hns ib iblnd \
    ibo ibp ibs idle ionic ipoib irdma iser isert ko ksmbd ksoftirqd kworker lo mana mlx nfsd np \
    nvme nvmet qedr qib rdma rdmap rds re roce roceo rocep roces rpcrdma rxe siw smc srp srpt swapper";
/// More digits could be an address or a serial number.
const MAX_DIGITS: usize = 6;
/// The beginnings of names that tell the analysis what they are names of.
const PREFIXES: [&str; 3] = ["kworker/", "hfi1_", "job_"];
/// What lies between the words of a sentence.
const BREAKS: &[char] = &[' ', '\n', ',', ';', '(', ')', '"', '\'', '{', '}'];
const STOPS: &[char] = &['.', ':'];

/// The words of this program's own messages, which build.rs collects.
static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let all = include_str!(concat!(env!("OUT_DIR"), "/words.txt")).split(BREAKS);
    let words = all.map(|word| word.trim_end_matches(STOPS));
    // An event's system and name are also written apart.
    let all = words.flat_map(|word| word.split(':').chain([word]));
    all.chain(["rdma_trace.ko"]).collect()
});

/// What a string is.
#[derive(Clone, Copy, PartialEq)]
pub enum Text {
    /// A word of the kernel's or a protocol's, such as a state or an operation. It is kept.
    Term,
    /// The name of a device, an interface, a disk or an NVMe subsystem.
    Name,
    /// The name of a process or a module, with or without `[PID]`.
    Process,
    /// A kernel's release, whose suffix a site may have chosen.
    Release,
    Path,
    /// An address, a host's name or a socket's path, with or without a port.
    Endpoint,
    /// One of this program's own, which may have names in it.
    Sentence,
}

impl Text {
    pub fn replace(self, key: &Key, text: &str) -> String {
        match self {
            Self::Term => text.into(),
            Self::Name => name(key, "name-", text),
            Self::Process => process(key, text),
            Self::Release => {
                let end = text.find(|c: char| !c.is_ascii_digit() && !".-".contains(c));
                let (number, suffix) = text.split_at(end.unwrap_or(text.len()));
                format!(
                    "{number}{}",
                    if suffix.is_empty() {
                        String::new()
                    } else {
                        name(key, "build-", suffix)
                    }
                )
            }
            Self::Path => path(key, text),
            Self::Endpoint => endpoint(key, text),
            Self::Sentence => sentence(key, text),
        }
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<u32>().is_ok()
}

/// Whether it is a name such as `mlx5_0`, `enp1s0f0np0` or `nvme_rdma`, which no site chose.
fn is_generic(name: &str) -> bool {
    let is_between = |c: char| c.is_ascii_digit() || "_/:".contains(c);
    let is_stem = |word: &str| STEMS.split_whitespace().any(|stem| stem == word);
    let mut words = name.split(is_between);
    words.next().is_some_and(is_stem)
        && words.all(|word| word.len() <= 1 || is_stem(word))
        && name.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS
}

fn pseudonym(key: &Key, prefix: &str, name: &[u8]) -> String {
    let mut new = format!("{prefix}{:016x}", key.hash(prefix, name));
    new.truncate(MAX_NAME);
    new
}

fn name(key: &Key, prefix: &str, name: &str) -> String {
    if name.is_empty() || is_generic(name) {
        return name.into();
    }
    let own = PREFIXES.into_iter().find(|own| name.starts_with(own));
    pseudonym(key, own.unwrap_or(prefix), name.as_bytes())
}

pub fn host(key: &Key, name: &str) -> String {
    match name {
        "" | "localhost" => name.into(),
        _ => pseudonym(key, "host-", name.as_bytes()),
    }
}

fn without_pid(text: &str) -> Option<&str> {
    let (name, pid) = text.strip_suffix(']')?.rsplit_once('[')?;
    is_number(pid).then_some(name)
}

fn process(key: &Key, text: &str) -> String {
    let whole = without_pid(text).unwrap_or(text);
    // A program's file and its process are to get one name.
    let comm = String::from_utf8_lossy(&whole.as_bytes()[..whole.len().min(MAX_NAME)]);
    name(key, "proc-", &comm) + &text[whole.len()..]
}

fn path(key: &Key, path: &str) -> String {
    Vec::from_iter(path.split('/').map(|part| name(key, "name-", part))).join("/")
}

/// An IP address, which may have `%ZONE` after it and brackets around it.
fn bare_address(key: &Key, text: &str) -> Option<String> {
    if let Some(inner) = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        return Some(format!(
            "[{}]",
            bare_address(key, inner.trim_matches(['[', ']']))?
        ));
    }
    let (address, zone) = text.split_once('%').unwrap_or((text, ""));
    let address = network::ip(key, address.parse::<IpAddr>().ok()?);
    Some(match zone {
        "" => address.to_string(),
        _ if is_number(zone) => format!("{address}%{zone}"),
        _ => format!("{address}%{}", Text::Name.replace(key, zone)),
    })
}

/// The same, with or without a port in either of the kernel's spellings.
fn address(key: &Key, text: &str) -> Option<String> {
    let with_port = |separator| {
        let (address, port) = text.rsplit_once(separator)?;
        let address = bare_address(key, address).filter(|_| is_number(port))?;
        Some(format!("{address}{separator}{port}"))
    };
    let either = with_port(", port=").or_else(|| bare_address(key, text));
    either.or_else(|| with_port(":"))
}

fn endpoint(key: &Key, text: &str) -> String {
    address(key, text).unwrap_or_else(|| match text.rsplit_once(':') {
        _ if text.contains('/') => path(key, text),
        Some((name, port)) if port.parse::<u16>().is_ok() && !name.contains(':') => {
            format!("{}:{port}", host(key, name))
        }
        _ => host(key, text),
    })
}

fn word(key: &Key, word: &str) -> String {
    let is_amount = word.len() <= 12 && word.parse::<f64>().is_ok();
    match word {
        _ if is_amount || WORDS.contains(word) => word.into(),
        _ if without_pid(word).is_some() => process(key, word),
        _ => address(key, word).unwrap_or_else(|| path(key, word)),
    }
}

/// Replaces each word that is neither a number nor one of this program's own.
fn sentence(key: &Key, text: &str) -> String {
    let replace = |part: &str| {
        let bare = part.trim_end_matches(BREAKS).trim_end_matches(STOPS);
        word(key, bare) + &part[bare.len()..]
    };
    text.split_inclusive(BREAKS).map(replace).collect()
}

#[cfg(test)]
mod tests {
    use super::super::key::tests::KEY;
    use super::*;

    #[test]
    fn only_names_that_no_site_chose_are_kept() {
        let is_kept = |name: &str| Text::Name.replace(&KEY, name) == name;
        let generic = "mlx5_bond_0 hfi1_0 rocep94s0f1 enp1s0f0np0 ib0 nvme0c1n1 kworker/u8:0";
        assert!(generic.split(' ').all(is_kept));
        let chosen =
            "enx0002c9a1b2c3 rocex0002c90300a1b2c3 ib_acme eth0.acme hfi1_acme x1 ib0002030405";
        assert_eq!(chosen.split(' ').find(|name| is_kept(name)), None);
        assert!(Text::Name.replace(&KEY, "hfi1_acme").starts_with("hfi1_"));
    }

    #[test]
    fn an_address_is_the_same_in_every_spelling() {
        let new = |text: &str| Text::Endpoint.replace(&KEY, text);
        for (old, forms) in [
            ("10.1.2.3", "@:700|@, port=700|::ffff:@|[::ffff:@]:1"),
            ("fe80::1:2", "[@]:20049|[@]|@%eth0|[@%2]:1|@, port=7"),
            ("filer.example.com", "@:2049"),
        ] {
            assert_ne!(new(old), old);
            for form in forms.split('|') {
                assert_eq!(new(&form.replace('@', old)), form.replace('@', &new(old)));
            }
        }
    }

    #[test]
    fn a_sentence_loses_its_names_and_nothing_else() {
        let secrets = [
            ("payroll[77]", Text::Process),
            ("acme0", Text::Name),
            ("/srv/acme/db", Text::Path),
            ("10.1.2.3:4420", Text::Endpoint),
            ("2001:db8::1", Text::Endpoint),
            ("00:02:c9:a1:b2:c3", Text::Name),
        ];
        let form =
            "The first verbs of @ were not seen: it does not share /dev/shm with rdma-trace \
            (@), 12 or @. Permission denied (os error 13).";
        for (secret, kind) in secrets {
            let new = kind.replace(&KEY, secret);
            assert_ne!(new, secret);
            assert_eq!(
                sentence(&KEY, &form.replace('@', secret)),
                form.replace('@', &new)
            );
        }
    }
}
