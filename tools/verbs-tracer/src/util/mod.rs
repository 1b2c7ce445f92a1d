// SPDX-License-Identifier: GPL-2.0

//! Safe interfaces over libc and over shared memory. Nothing here knows of RDMA.

pub mod list;
pub mod lock;
pub mod memory;
pub mod os;
pub mod procfs;
pub mod shared;
pub mod table;
