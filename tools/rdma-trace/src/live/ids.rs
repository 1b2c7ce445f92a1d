// SPDX-License-Identifier: GPL-2.0

//! Event ids that keep their meaning.
//!
//! The kernel gives the ids of an unloaded module's events to whatever is loaded next, but a
//! recording has one table of formats, and so has each reader of a session. So a session numbers
//! its formats itself, as the kernel does where it can, and rewrites the pages where it cannot.

use std::cell::RefCell;
use std::rc::Rc;
use trace_dat::{Format, Formats, Layout};

/// The session's id at the index of the kernel's. Beyond its end they are the same.
#[derive(Clone, Default)]
pub struct Ids(Rc<RefCell<Vec<u16>>>);

/// The id of the format that differs from this one in nothing else.
pub fn find(formats: &Formats, format: &Format) -> Option<u16> {
    let is_same = |known: &&Format| {
        (&known.system, &known.name) == (&format.system, &format.name)
            && known.source == format.with_id(known.id).source
    };
    formats.iter().find(is_same).map(|known| known.id)
}

impl Ids {
    /// Gives a format of the kernel its id, and adds it to `formats` unless it is there. Call this
    /// before its events are read. The kernel clears the buffer when it unloads a module, so no
    /// event of the id's former owner can follow.
    pub fn adopt(&self, formats: &mut Formats, format: &Format) {
        let id = find(formats, format).unwrap_or_else(|| {
            let is_free = |id: &u16| formats.iter().all(|known| known.id != *id);
            let id = (format.id..u16::MAX).find(is_free).unwrap_or(u16::MAX);
            formats.add(format.with_id(id));
            id
        });
        let mut table = self.0.borrow_mut();
        if id != format.id && table.len() <= format.id.into() {
            let next = table.len() as u16;
            table.extend(next..=format.id);
        }
        if let Some(entry) = table.get_mut(usize::from(format.id)) {
            *entry = id;
        }
    }

    pub fn renumber(&self, layout: Layout, page: &mut [u8]) {
        let table = self.0.borrow();
        if !table.is_empty() {
            layout.renumber(page, &table);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_keeps_its_meaning_when_the_kernel_reuses_it() {
        let (ids, mut formats) = (Ids::default(), Formats::default());
        let mut adopt = |name: &str, id: u16, rest: &str| {
            let format = Format::parse("system", &format!("name: {name}\nID: {id}\n{rest}"));
            ids.adopt(&mut formats, &format.unwrap());
        };
        adopt("post", 20, "");
        adopt("poll", 21, "");
        assert!(ids.0.borrow().is_empty());
        adopt("late", 20, "");
        adopt("post", 21, "");
        adopt("poll", 22, "another field");
        assert_eq!(ids.0.borrow()[19..], [19, 22, 20, 23]);
        let reread = formats
            .iter()
            .map(|f| Format::parse("", &f.source).unwrap());
        let listed: Vec<_> = reread.map(|f| format!("{} {}", f.name, f.id)).collect();
        assert_eq!(listed, ["post 20", "poll 21", "late 22", "poll 23"]);
    }
}
