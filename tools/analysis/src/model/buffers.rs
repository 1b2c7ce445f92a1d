// SPDX-License-Identifier: GPL-2.0

//! A request's local buffer that its region does not cover.

#[derive(Clone, Copy, Debug)]
pub(crate) struct BadBuffer {
    pub wr_id: u64,
    pub lkey: u32,
    pub address: u64,
    pub length: u32,
    /// The address, length and access of the region with that key, if there is one.
    pub region: Option<(u64, u64, u32)>,
}

impl BadBuffer {
    /// What is wrong, as the rest of a sentence that starts with "its" or "whose".
    pub fn fault(&self) -> String {
        let Self {
            lkey,
            address,
            length,
            ..
        } = *self;
        let Some((start, size, access)) = self.region else {
            return format!("lkey {lkey:#x} is not the key of any region that was seen registered");
        };
        match address.checked_sub(start).filter(|at| at.saturating_add(length.into()) <= size) {
            Some(_) => format!("region lacks IBV_ACCESS_LOCAL_WRITE (lkey {lkey:#x}, access {access:#x})"),
            None => format!("{length} bytes at {address:#x} are outside their region of {size} bytes at {start:#x}"),
        }
    }
}
