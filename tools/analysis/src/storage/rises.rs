// SPDX-License-Identifier: GPL-2.0

//! What running totals rose by.

use std::collections::BTreeMap;

/// A key, running totals, and whatever else is known of them.
pub type Row<T> = (String, Vec<u64>, T);

/// Turns running totals into what they rose by.
#[derive(Default)]
pub struct Rises(BTreeMap<String, Vec<u64>>);

impl Rises {
    /// Takes all rows, each with a key. Returns those that rose. A row that is new, or that has
    /// fallen, has started from zero.
    pub fn update<T>(&mut self, rows: Vec<Row<T>>) -> Vec<(Vec<u64>, T)> {
        let (mut before, mut risen) = (std::mem::take(&mut self.0), Vec::new());
        for (key, totals, rest) in rows {
            // A file that is read while it changes may show a row twice.
            if self.0.contains_key(&key) {
                continue;
            }
            let earlier = before.remove(&key).unwrap_or_default();
            let earlier = earlier.into_iter().chain(std::iter::repeat(0));
            let rises = totals
                .iter()
                .zip(earlier)
                .map(|(now, then)| now.checked_sub(then));
            let rises: Vec<_> = rises
                .collect::<Option<_>>()
                .unwrap_or_else(|| totals.clone());
            if rises.iter().any(|&rise| rise > 0) {
                risen.push((rises, rest));
            }
            self.0.insert(key, totals);
        }
        risen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_is_new_or_fell_starts_from_zero() {
        let mut rises = Rises::default();
        let mut update = |rows: &[(&'static str, u64)]| {
            let rows = rows.iter().map(|&(key, n)| (key.into(), vec![n], key));
            let risen = rises.update(rows.collect()).into_iter();
            Vec::from_iter(risen.map(|(by, key)| (key, by[0])))
        };
        assert_eq!(update(&[("a", 5), ("a", 6)]), [("a", 5)]);
        assert_eq!(update(&[("a", 5), ("b", 2)]), [("b", 2)]);
        assert_eq!(update(&[("a", 3), ("b", 9)]), [("a", 3), ("b", 7)]);
    }
}
