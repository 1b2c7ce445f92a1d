// SPDX-License-Identifier: GPL-2.0

//! What must hold for any text that the macro is given.

use crate::{
    c,
    model::{Block, Print},
    rust,
};

/// How many arguments printf would take for this format.
fn conversions(print: &Print) -> usize {
    let format = print.format.replace("%%", "");
    format.matches('%').count() + format.matches("%*").count()
}

/// Returns whether `text` is accepted, and panics if it is accepted or refused wrongly.
pub(crate) fn judge(text: &str) -> bool {
    let block = match syn::parse_str::<Block>(text) {
        Ok(block) => block,
        Err(error) => {
            assert!(!error.to_string().is_empty());
            return false;
        }
    };
    syn::parse2::<syn::File>(rust::expand(&block)).expect("the expansion is Rust");
    let overrides = block.events.iter().filter_map(|event| event.print.as_ref());
    for print in block
        .classes
        .iter()
        .map(|class| &class.print)
        .chain(overrides)
    {
        assert_eq!(
            conversions(print),
            print.args.len(),
            "arguments of {}",
            print.format
        );
        assert!(
            !print.format.contains(['"', '\\', '\n']),
            "{} needs escapes",
            print.format
        );
        assert!(!print.format.replace("%%", "").contains("%n"));
    }
    let code = c::generate(&block).unwrap_or_default();
    assert_eq!(code.matches(c::CONSTANT_MARK).count() % 2, 0);
    assert_eq!(
        code.matches("push_macro").count(),
        code.matches("pop_macro").count()
    );
    true
}
