// SPDX-License-Identifier: GPL-2.0

//! Lock-free linked lists over one fixed pool of nodes.
//!
//! These are Harris's lists, with Michael's version counts in place of a garbage collector. A node
//! is removed in two steps: one thread marks it as taken, which freezes its link, and then any
//! thread that passes unlinks it. Nodes are reused at once, so what is read from one counts only if
//! a link that was read before is unchanged afterwards. A thread may stop at any instruction
//! without holding up another.

use crate::conditions::limits::Reservation;
use crate::util::memory::{zeroed, Zeroable};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// A node's index plus one.
pub type Id = u32;

/// No node. As a place in a list, its head.
const NONE: Id = 0;

/// From the low bits up: the next node, the note that it was taken with, flags and a version.
#[derive(Clone, Copy, PartialEq)]
pub struct Link(u64);

const NEXT: u64 = (1 << 20) - 1;
const NOTE_SHIFT: u32 = 20;
/// The thread that reserved the node has not released it.
const HELD: u64 = 1 << 28;
/// The node has not been unlinked. It is free once it is neither this nor held.
const LISTED: u64 = 1 << 29;
/// The node has reached its list, so a walk may start from it.
const LINKED: u64 = 1 << 30;
const TAKEN: u64 = 1 << 31;
const VERSION: u64 = 1 << 32;

impl Link {
    fn of(word: &AtomicU64) -> Self {
        Self(word.load(SeqCst))
    }

    fn next(self) -> Id {
        (self.0 & NEXT) as Id
    }

    fn with_next(self, next: Id) -> Self {
        Self((self.0 & !NEXT | u64::from(next)).wrapping_add(VERSION))
    }

    fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    fn in_list(self) -> bool {
        self.0 & (LINKED | TAKEN) == LINKED
    }

    fn note(self) -> Option<u8> {
        self.has(TAKEN).then_some((self.0 >> NOTE_SHIFT) as u8)
    }

    /// Stores `new` in `word`, and returns true, if that still holds this link.
    fn replace(self, word: &AtomicU64, new: Self) -> bool {
        word.compare_exchange(self.0, new.0, SeqCst, SeqCst).is_ok()
    }
}

struct Node<T> {
    link: AtomicU64,
    list: AtomicU32,
    /// Probably the node before this one.
    previous: AtomicU32,
    value: T,
}

// SAFETY: Each field is an atomic integer or is `Zeroable`.
unsafe impl<T: Zeroable> Zeroable for Node<T> {}

struct List {
    head: AtomicU64,
    /// Probably the last node.
    tail: AtomicU32,
}

// SAFETY: Each field is an atomic integer.
unsafe impl Zeroable for List {}

/// A node as it was at one moment. What is read from `value` holds if [`Lists::take`] succeeds.
pub struct Seen<'a, T> {
    id: Id,
    link: Link,
    pub value: &'a T,
}

impl<T> Seen<'_, T> {
    /// Whether the thread that reserved the node had yet to release it.
    pub fn held(&self) -> bool {
        self.link.has(HELD)
    }
}

/// What a walk does after it has seen a node.
pub enum Visit {
    Next,
    Remove,
    Stop,
}

/// The steps that one operation may still take. It gives up when they run out.
pub struct Budget(usize);

/// An operation ran out of its [`Budget`], because other threads kept changing the list.
#[derive(Debug, PartialEq)]
pub struct Contended;

#[cfg(test)]
thread_local! {
    /// The steps that this thread has taken.
    pub static STEPS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

impl Budget {
    pub fn spend(&mut self) -> Result<(), Contended> {
        #[cfg(test)]
        STEPS.set(STEPS.get() + 1);
        self.0 = self.0.checked_sub(1).ok_or(Contended)?;
        Ok(())
    }
}

/// A list's head or a node that is not taken, with its link as it was.
#[derive(Clone, Copy)]
struct Place<'a> {
    id: Id,
    word: &'a AtomicU64,
    link: Link,
}

/// The fields of `T` must be stored with `Release` and loaded with `Acquire`, so that a thread that
/// reads a reused node's value also sees that its link has changed.
pub struct Lists<T> {
    lists: Box<[List]>,
    nodes: Box<[Node<T>]>,
    _reserved: Reservation,
}

impl<T: Zeroable> Lists<T> {
    /// Returns `None` if there is no memory, or a link could not name that many nodes.
    pub fn new(lists: usize, nodes: usize) -> Option<Self> {
        (nodes < NEXT as usize).then_some(())?;
        Some(Self {
            _reserved: Reservation::new(lists * size_of::<List>() + nodes * size_of::<Node<T>>())?,
            lists: zeroed(lists)?,
            nodes: zeroed(nodes)?,
        })
    }

    pub fn capacity(&self) -> usize {
        self.nodes.len()
    }

    /// Enough to remove every node, and to start again thousands of times.
    pub fn budget(&self) -> Budget {
        Budget(4 * self.nodes.len() + 4096)
    }

    fn node(&self, id: Id) -> Option<&Node<T>> {
        self.nodes.get((id as usize).wrapping_sub(1))
    }

    /// Reserves the node at `index` if it is free, or is released and `expired`. The caller fills
    /// in the value, and calls [`Self::append`].
    #[inline]
    pub fn reserve(&self, index: usize, expired: impl Fn(&T) -> bool) -> Option<(Id, &T)> {
        let (id, node) = (index as Id + 1, self.nodes.get(index)?);
        let (mut link, value) = (Link::of(&node.link), &node.value);
        if link.has(LISTED) && !link.has(HELD) {
            if link.has(TAKEN) {
                self.unlink(id);
            } else if expired(value) {
                self.take(&Seen { id, link, value }, 0);
            }
            link = Link::of(&node.link);
        }
        let reserved = Link((link.0 & !(VERSION - 1)).wrapping_add(VERSION) | HELD | LISTED);
        (!link.has(HELD | LISTED) && link.replace(&node.link, reserved)).then_some((id, value))
    }

    /// Puts a reserved node at the end of a list. It stays held until [`Self::release`] or
    /// [`Self::withdraw`]. On failure it is free again.
    #[inline]
    pub fn append(&self, number: u32, id: Id) -> Result<(), Contended> {
        let (list, node) = (self.lists.get(number as usize).zip(self.node(id))).ok_or(Contended)?;
        node.list.store(number, Release);
        let mut budget = self.budget();
        let start = || self.place(list.tail.load(Relaxed), number);
        while let Ok(last) = self.walk_from(list, start, &mut budget, |_| Visit::Next) {
            node.previous.store(last.id, Relaxed);
            if last.link.replace(last.word, last.link.with_next(id)) {
                node.link.fetch_or(LINKED, SeqCst);
                list.tail.store(id, Relaxed);
                return Ok(());
            }
        }
        node.link.fetch_and(!(HELD | LISTED), SeqCst);
        Err(Contended)
    }

    /// Lets go of a held node. If it was taken meanwhile, returns the note and the value.
    #[inline]
    pub fn release(&self, id: Id) -> Option<(u8, &T)> {
        let node = self.node(id)?;
        let note = Link(node.link.fetch_and(!HELD, SeqCst)).note()?;
        Some((note, &node.value))
    }

    /// Removes a held node. If it was taken meanwhile, returns the note and the value.
    pub fn withdraw(&self, id: Id) -> Option<(u8, &T)> {
        let node = self.node(id)?;
        let note = Link(node.link.fetch_or(TAKEN, SeqCst)).note();
        self.unlink(id);
        self.release(id);
        Some((note?, &node.value))
    }

    /// Removes a node, and returns true, if it is still as it was seen. A thread that holds it
    /// gets the `note`.
    #[inline]
    pub fn take(&self, seen: &Seen<T>, note: u8) -> bool {
        let taken = self.mark(seen.id, seen.link, note);
        if taken {
            self.unlink(seen.id);
        }
        taken
    }

    /// Shows `visit` the nodes of a list from the first on, some perhaps more than once.
    #[inline]
    pub fn walk<'a>(
        &'a self,
        number: u32,
        budget: &mut Budget,
        visit: impl FnMut(Seen<'a, T>) -> Visit,
    ) -> Result<(), Contended> {
        let list = self.lists.get(number as usize).ok_or(Contended)?;
        self.walk_from(list, || None, budget, visit).map(drop)
    }

    fn mark(&self, id: Id, link: Link, note: u8) -> bool {
        let taken = Link(link.0 | TAKEN | (u64::from(note) << NOTE_SHIFT));
        self.node(id).is_some_and(|n| link.replace(&n.link, taken))
    }

    /// The node `id` as a place to start from, if it is in the list `number`.
    #[inline]
    fn place(&self, id: Id, number: u32) -> Option<Place<'_>> {
        let node = self.node(id)?;
        let (word, link) = (&node.link, Link::of(&node.link));
        (link.in_list() && node.list.load(Acquire) == number).then_some(Place { id, word, link })
    }

    /// Unlinks a taken node. If this gives up, the next thread to want the node tries again.
    #[inline]
    fn unlink(&self, id: Id) {
        let Some(node) = self.node(id) else { return };
        let number = node.list.load(Acquire);
        let Some(list) = self.lists.get(number as usize) else {
            return;
        };
        let waiting = || Link::of(&node.link).0 & (TAKEN | LISTED) == TAKEN | LISTED;
        let start = || {
            let previous = self.place(node.previous.load(Relaxed), number);
            previous.filter(|place| place.link.next() == id)
        };
        let visit = |_| if waiting() { Visit::Next } else { Visit::Stop };
        let _ = self.walk_from(list, start, &mut self.budget(), visit);
    }

    /// Walks from `start`, or else the head, and unlinks the taken nodes that it meets. Returns the
    /// last place that it passed.
    #[inline]
    fn walk_from<'a>(
        &'a self,
        list: &'a List,
        start: impl Fn() -> Option<Place<'a>>,
        budget: &mut Budget,
        mut visit: impl FnMut(Seen<'a, T>) -> Visit,
    ) -> Result<Place<'a>, Contended> {
        let head = || Place {
            id: NONE,
            word: &list.head,
            link: Link::of(&list.head),
        };
        let start = || start().unwrap_or_else(head);
        let mut at = start();
        loop {
            budget.spend()?;
            let id = at.link.next();
            let Some(node) = self.node(id) else {
                return Ok(at);
            };
            let (word, link, value) = (&node.link, Link::of(&node.link), &node.value);
            if Link::of(at.word) != at.link {
                at = start();
            } else if link.has(TAKEN) {
                let past = at.link.with_next(link.next());
                if !at.link.replace(at.word, past) {
                    at = start();
                    continue;
                }
                at.link = past;
                let hint = self.node(link.next()).map_or(&list.tail, |n| &n.previous);
                hint.store(at.id, Relaxed);
                word.fetch_and(!LISTED, SeqCst);
            } else {
                match visit(Seen { id, link, value }) {
                    Visit::Next => at = Place { id, word, link },
                    Visit::Remove => drop(self.mark(id, link, 0)),
                    Visit::Stop => return Ok(at),
                }
            }
        }
    }
}
