// SPDX-License-Identifier: GPL-2.0

//! The module's parameters, each the number of entries in a table, or a rate.

use core::borrow::Borrow;
use kernel::prelude::*;

/// The most entries that a table can be given.
const MAX_ENTRIES: u32 = 1 << 20;

macro_rules! table_sizes {
    ($($name:ident),* $(,)?) => {
        $(
            pub(crate) fn $name() -> u32 {
                // `value` returns a reference in some kernels.
                *Borrow::<u32>::borrow(&crate::module_parameters::$name.value())
            }
        )*

        /// Refuses a size that no table can have.
        pub(crate) fn check() -> Result {
            for (name, value) in [$((stringify!($name), $name())),*] {
                if !(1..=MAX_ENTRIES).contains(&value) {
                    pr_err!("{name}={value} is out of range: give 1 to {MAX_ENTRIES}\n");
                    return Err(EINVAL);
                }
            }
            Ok(())
        }
    };
}

table_sizes! {
    max_rds_operations,
    max_transports,
    max_sums,
    max_requests_open,
    max_requests_rate,
    max_verbs_posting,
    max_verbs_qps,
    max_verbs_sends,
    max_negotiations,
}
