// SPDX-License-Identifier: GPL-2.0

//! Makes an event field by field.

use super::{Field, Format, Storage};

/// The id, the flags, the count of preemption and the thread.
const COMMON_BYTES: usize = 8;
/// An event's offsets have 16 bits.
const MAX_BYTES: usize = 1 << 16;

impl Format {
    /// An event with the common fields of `like`, and all others zero.
    pub fn blank(&self, like: &[u8]) -> Vec<u8> {
        let ends = self.fields.iter().map(|field| field.offset + field.size);
        let mut event = vec![0; ends.max().unwrap_or(0).clamp(COMMON_BYTES, MAX_BYTES)];
        let common = like.len().min(COMMON_BYTES);
        event[..common].copy_from_slice(&like[..common]);
        event
    }
}

impl Field {
    /// Sets this field of a [`Format::blank`] event to as much of `bytes` as fits. A number is
    /// little-endian, and a string is given its NUL.
    pub fn put(&self, event: &mut Vec<u8>, bytes: &[u8]) {
        let nul = usize::from(self.text && !self.is_number());
        let base = match self.storage {
            Storage::Scalar | Storage::Array => {
                let length = bytes.len().min(self.size - nul);
                if let Some(room) = event.get_mut(self.offset..self.offset + length) {
                    room.copy_from_slice(&bytes[..length]);
                }
                return;
            }
            Storage::Tail => None,
            Storage::DataLoc => Some(0),
            Storage::RelLoc => Some(self.offset + self.size),
        };
        let place = base.map(|base| ((bytes.len() + nul) << 16) | event.len().saturating_sub(base));
        if let Some((place, room)) = place.zip(event.get_mut(self.offset..self.offset + 4)) {
            room.copy_from_slice(&(place as u32).to_le_bytes());
        }
        event.extend(bytes);
        event.resize(event.len() + nul, 0);
    }
}
