// SPDX-License-Identifier: GPL-2.0

//! Sentences on what was not seen. Each user has room for a few, so none can hide another's.

use std::collections::{BTreeMap, BTreeSet};

const MAX_SENTENCES: usize = 4;

#[derive(Default)]
struct OfUser {
    sentences: BTreeSet<String>,
    /// The sentences that there was no room for.
    more: u64,
    /// The programs that were not read, by the reason.
    unread: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Caveats {
    general: BTreeSet<String>,
    users: BTreeMap<u32, OfUser>,
}

impl Caveats {
    /// Adds a sentence whose words no program has chosen.
    pub fn add(&mut self, sentence: String) {
        self.general.insert(sentence);
    }

    /// Adds a sentence on one of this user's programs.
    pub fn add_for(&mut self, user: u32, sentence: String) {
        let own = self.users.entry(user).or_default();
        if own.sentences.len() < MAX_SENTENCES {
            own.sentences.insert(sentence);
        } else if !own.sentences.contains(&sentence) {
            own.more += 1;
        }
    }

    pub fn count_unread(&mut self, user: u32, reason: &str) {
        let own = self.users.entry(user).or_default();
        *own.unread.entry(reason.into()).or_default() += 1;
    }

    pub fn take(&mut self) -> BTreeSet<String> {
        let mut all = std::mem::take(&mut self.general);
        for (user, own) in std::mem::take(&mut self.users) {
            let programs = |count| match count {
                1 => format!("1 program of user {user}"),
                _ => format!("{count} programs of user {user}"),
            };
            let unread = |(reason, count)| {
                format!("The verbs of {} may be missing: {reason}.", programs(count))
            };
            all.extend(own.unread.into_iter().map(unread));
            all.extend(own.sentences);
            if own.more > 0 {
                let others = programs(own.more);
                all.insert(format!("Events of another {others} may be missing too."));
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_user_s_sentences_are_counted_and_hide_no_other_s() {
        let mut caveats = Caveats::default();
        (0..100).for_each(|n| caveats.add_for(1, format!("Number {n}.")));
        caveats.add_for(2, "Other.".into());
        let all = caveats.take();
        assert_eq!(all.len(), MAX_SENTENCES + 2);
        assert!(all.contains("Other."));
        assert!(all.contains("Events of another 96 programs of user 1 may be missing too."));
    }
}
