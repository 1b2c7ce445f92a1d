// SPDX-License-Identifier: GPL-2.0

//! Which names C and tracefs can take.

use syn::{ext::IdentExt, Error, Ident, LitStr, Result};

const C_KEYWORDS: &str = "\
    alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short \
    signed sizeof static static_assert struct switch thread_local true typedef typeof \
    typeof_unqual union unsigned void volatile while";

/// Plain macros that `TRACE_EVENT` expands on some architecture, so the shim cannot hide them, and
/// two names that the preprocessor and the record's header have for themselves.
const RESERVED: &str = "\
    asm_inline cpu_online_mask current defined ent fallthrough large_cpumask_bits my_cpu_offset \
    noinline notrace nr_cpu_ids nr_cpumask_bits rust_trace* small_cpumask_bits";

/// Macros with arguments that `TRACE_EVENT` or the shim expands. They do no harm as a name.
const FUNCTION_MACROS: &str = "\
    arch_raw_cpu_ptr barrier compiletime_assert cpu_online cpumask_bits current_thread_info \
    debug_smp_processor_id do_div fortify_warn_once guard is_signed_type likely \
    likely_notrace memcpy memset offsetof offsetofend per_cpu_offset raw_cpu_ptr raw_cpu_read* \
    raw_smp_processor_id rcu_dereference_raw sizeof_field smp_processor_id static_branch_unlikely \
    static_call static_call_mod static_key_enabled this_cpu_ptr this_cpu_read unlikely \
    unlikely_notrace";

/// An event `x` defines `trace_x`, `perf_trace_x`, `event_x` and a file in its system's directory.
/// For these names the kernel has one already. `*` stands for any ending.
const TAKEN_EVENTS: &str = "\
    add add_event_call array_* buf_alloc buf_submit buf_update buffer_* call_bpf* class_* \
    clear_recursion clock* define_field del destroy dump_stack enable event event_* filter \
    get_context_bit get_event_file get_fields handle_return hardirq* has_any_exclude_flag \
    has_extended_regs has_simd_regs init module_has_bad_taint output_* preempt_off preempt_on \
    print* prio_* put_event_file puts raw_output_* rb_cpu_prepare recursion_* regs \
    remove_event_call run_bpf_submit seq_* set_clr_event set_current_state test_and_set_recursion \
    trigger* vbprintk vprintk warn_on_no_rcu";

fn listed(list: &str, name: &str) -> bool {
    list.split_whitespace()
        .any(|word| match word.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == word,
        })
}

/// Whether the shim may `#undef` this name, in case a header made it a macro.
pub(crate) fn may_hide(name: &str) -> bool {
    !listed(FUNCTION_MACROS, name)
}

fn c_name(ident: &Ident, what: &str) -> Result<String> {
    let name = ident.unraw().to_string();
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    let problem = if name.starts_with('_') || name.contains("__") || !name.chars().all(plain) {
        format!("{what} names are lower snake case, with no leading or doubled `_`")
    } else if name.len() > 64 {
        format!("{what} names have at most 64 characters")
    } else if listed(C_KEYWORDS, &name) {
        format!("`{name}` is a keyword in C")
    } else if listed(RESERVED, &name) || name.ends_with("_ptr_") {
        format!("`{name}` is taken by the kernel's `TRACE_EVENT`")
    } else {
        return Ok(name);
    };
    Err(Error::new(
        ident.span(),
        format!("{problem}: rename this {what}"),
    ))
}

pub(crate) fn field(ident: &Ident) -> Result<String> {
    let name = c_name(ident, "field")?;
    match name.strip_prefix("common_") {
        Some(rest) => Err(Error::new(
            ident.span(),
            format!("`common_` starts the fields that every event has: write `{rest}` instead"),
        )),
        None => Ok(name),
    }
}

pub(crate) fn event(ident: &Ident, system: &str) -> Result<String> {
    let name = c_name(ident, "event")?;
    if listed(TAKEN_EVENTS, &name) {
        let system = c_system(system);
        return Err(Error::new(
            ident.span(),
            format!("the tracing core uses the name `{name}`: write `{system}_{name}` instead"),
        ));
    }
    Ok(name)
}

pub(crate) fn system(name: &LitStr) -> Result<String> {
    let text = name.value();
    let word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
            && !listed(RESERVED, word)
    };
    if text.len() > 64 || !text.split('-').all(word) || listed("enable header_* ftrace", &text) {
        return Err(Error::new(
            name.span(),
            "this cannot name a directory of events: use your module's name, in lower case",
        ));
    }
    Ok(text)
}

pub(crate) fn c_system(system: &str) -> String {
    system.replace('-', "_")
}

/// Text that is printed for a value, and so stands in quotes in the `format` file.
pub(crate) fn label(label: &LitStr) -> Result<String> {
    let text = label.value();
    let printable = |c: char| (' '..='~').contains(&c) && c != '"' && c != '\\';
    if !text.chars().all(printable) || text.contains("REC->") || text.len() > 64 {
        return Err(Error::new(
            label.span(),
            "write up to 64 printable ASCII characters here, without `\"`, `\\` or `REC->`",
        ));
    }
    Ok(text)
}

/// `WcSend` and `WC_SEND` both give `wc_send`.
pub(crate) fn snake_case(ident: &Ident) -> String {
    let mut name = String::new();
    let mut after_lower = false;
    for c in ident.unraw().to_string().chars() {
        if c.is_ascii_uppercase() && after_lower {
            name.push('_');
        }
        after_lower = c.is_ascii_lowercase() || (after_lower && c.is_ascii_digit());
        name.push(if c.is_ascii() {
            c.to_ascii_lowercase()
        } else {
            '_'
        });
    }
    name
}

/// Returns `ident` in upper camel case, with `suffix` after it.
pub(crate) fn type_name(ident: &Ident, suffix: &str) -> Ident {
    let snake = snake_case(ident);
    let words = snake.split('_').filter(|word| !word.is_empty());
    let name: String = words
        .map(|word| word[..1].to_ascii_uppercase() + &word[1..])
        .collect();
    // Only a name that has been refused can lack a letter to start with.
    let start = match name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => "",
        false => "Invalid",
    };
    Ident::new(&format!("{start}{name}{suffix}"), ident.span())
}
