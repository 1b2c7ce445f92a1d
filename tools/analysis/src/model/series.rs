// SPDX-License-Identifier: GPL-2.0

//! Amounts over time, in a fixed amount of memory.

use std::collections::VecDeque;

/// A start and an end.
pub type Stretch = (u64, u64);

const MAX_COLUMNS: u64 = 64;
/// A column is at first about a second wide.
const FIRST_SHIFT: u32 = 30;

/// `N` amounts for each column of time. The columns double in width when they run out.
#[derive(Clone, Debug)]
pub(crate) struct Series<const N: usize> {
    /// The column with the number `n` begins at the time `n << shift`.
    shift: u32,
    first: u64,
    columns: VecDeque<[f32; N]>,
    /// All that was ever added.
    pub total: [f64; N],
}

impl<const N: usize> Default for Series<N> {
    fn default() -> Self {
        Self {
            shift: FIRST_SHIFT,
            first: 0,
            columns: VecDeque::new(),
            total: [0.0; N],
        }
    }
}

impl<const N: usize> Series<N> {
    pub fn width(&self) -> u64 {
        1 << self.shift
    }

    /// The numbers of the columns that a stretch touches, each with the nanoseconds that it has there.
    fn parts(&self, (start, end): Stretch) -> impl Iterator<Item = (u64, f64)> {
        let (shift, width) = (self.shift, self.width());
        let past = self.first + self.columns.len() as u64;
        let numbers = (start >> shift).max(self.first)..end.div_ceil(width).min(past);
        numbers.map(move |number| {
            let left = number << shift;
            let length = end
                .min(left.saturating_add(width))
                .saturating_sub(start.max(left));
            (number, length as f64)
        })
    }

    fn widen(&mut self) {
        let mut columns = VecDeque::<[f32; N]>::new();
        for (number, column) in (self.first..).zip(&self.columns) {
            match columns.back_mut().filter(|_| number % 2 == 1) {
                Some(left) => *left = std::array::from_fn(|at| left[at] + column[at]),
                None => columns.push_back(*column),
            }
        }
        (self.shift, self.first, self.columns) = (self.shift + 1, self.first / 2, columns);
    }

    /// Spreads amounts evenly over a stretch. What lies before the first column is only in the total.
    pub fn add(&mut self, (start, end): Stretch, amounts: [f64; N]) {
        let start = start.min(end.saturating_sub(1));
        if self.columns.is_empty() {
            self.first = start >> self.shift;
        }
        while (end >> self.shift).saturating_sub(self.first) >= MAX_COLUMNS {
            self.widen();
        }
        let count = ((end >> self.shift) + 1).saturating_sub(self.first) as usize;
        self.columns.resize(count.max(self.columns.len()), [0.0; N]);
        self.total = std::array::from_fn(|at| self.total[at] + amounts[at]);
        for (number, length) in self.parts((start, end)) {
            let column = &mut self.columns[(number - self.first) as usize];
            let share = length / (end - start).max(1) as f64;
            *column = std::array::from_fn(|at| column[at] + (share * amounts[at]) as f32);
        }
    }

    /// The amounts in a stretch, if each column's are spread evenly over it.
    pub fn sum(&self, stretch: Stretch) -> [f64; N] {
        self.parts(stretch).fold([0.0; N], |sum, (number, length)| {
            let column = self.columns[(number - self.first) as usize];
            let share = length / self.width() as f64;
            std::array::from_fn(|at| sum[at] + share * f64::from(column[at]))
        })
    }

    pub fn drop_before(&mut self, time: u64) {
        let old = (time >> self.shift).saturating_sub(self.first);
        self.columns.drain(..self.columns.len().min(old as usize));
        self.first += old;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_keeps_each_amount_near_its_time() {
        let (mut series, at) = (Series::<1>::default(), |column: u64| column << FIRST_SHIFT);
        for column in 3..1000 {
            let amount = if column < 512 { 2.0 } else { 1.0 };
            series.add((at(column), at(column + 1)), [amount]);
        }
        assert!(series.columns.len() <= 64);
        let sums = [(0, 512), (512, 520), (0, 2000)].map(|(a, b)| series.sum((at(a), at(b)))[0]);
        assert_eq!((sums, series.total), ([1018.0, 8.0, 1506.0], [1506.0]));
        series.drop_before(at(512));
        assert_eq!(series.sum((0, u64::MAX)), [488.0]);
    }
}
