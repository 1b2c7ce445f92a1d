// SPDX-License-Identifier: GPL-2.0

//! Decides whether a program gets the tracer, and sets its environment accordingly.

use super::{library, program, seccomp};
use anyhow::Result;
use rdma_trace_verbs::SECCOMP_VARIABLE;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

#[derive(Default)]
pub struct Preload {
    /// What to add to the program's environment.
    pub variables: Vec<(OsString, OsString)>,
    /// Why the program itself runs untraced. Those that it starts may still be traced.
    pub problem: Option<String>,
}

fn variables() -> Result<Vec<(OsString, OsString)>> {
    let filters = seccomp::harmless_filters()?;
    // The user's own come first: an allocator or a sanitizer may depend on that.
    let mut preload = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    preload.push(if preload.is_empty() { "" } else { ":" });
    preload.push(library::find()?);
    let mut variables = vec![("LD_PRELOAD".into(), preload)];
    if filters > 0 {
        let name = OsStr::from_bytes(SECCOMP_VARIABLE.to_bytes());
        variables.push((name.into(), filters.to_string().into()));
    }
    Ok(variables)
}

impl Preload {
    pub fn for_program(name: &OsStr) -> Self {
        static VARIABLES: OnceLock<Result<Vec<(OsString, OsString)>>> = OnceLock::new();

        let obstacle = program::obstacle(name);
        let mut preload = Self {
            problem: obstacle.map(|obstacle| obstacle.to_string()),
            ..Self::default()
        };
        if obstacle.is_none_or(program::Obstacle::tolerates_preload) {
            match VARIABLES.get_or_init(variables) {
                Ok(variables) => preload.variables.clone_from(variables),
                Err(error) => preload.problem = Some(format!("{error:#}")),
            }
        }
        preload
    }
}
