// SPDX-License-Identifier: GPL-2.0

//! The C side of a declaration: a trace header, as one would write it by hand.
//!
//! The blocks of a crate are joined into one file. `<trace/define_trace.h>` reads that file again
//! for each stage of each block, so a block hides from all stages but its own.

use crate::{
    constant::{piece, Size},
    model::{Block, Class, Event, Field, Helper, Kind, Print, Struct, Text},
    names,
};

impl Field {
    /// Its member of the structure that the tracepoint is given.
    fn argument(&self) -> String {
        let ty = match &self.kind {
            Kind::Int(int) | Kind::Named { int, .. } => format!("{} ", int.c),
            Kind::Bool | Kind::Invalid => "bool ".into(),
            Kind::Struct(inner) => format!("const struct {} *", inner.c_name),
            Kind::Pointer => "const void *".into(),
            Kind::Task => "struct task_struct *".into(),
            Kind::Array { int, .. } => format!("const {} *", int.c),
            Kind::Text { .. } | Kind::FixedText { .. } => "struct rust_trace_str ".into(),
            Kind::Slice { .. } | Kind::Bitmap { .. } => "struct rust_trace_slice ".into(),
            Kind::Cpumask => "const struct cpumask *".into(),
            Kind::SockAddr => "struct rust_trace_addr ".into(),
        };
        format!("{ty}{};", self.name)
    }

    /// Its line of `TP_STRUCT__entry()`. This is where lengths are clamped.
    fn declaration(&self) -> String {
        let (name, rel) = (&self.name, self.rel());
        let clamped = |max: Size| format!("rust_trace_clamp(args->{name}.len, {max})");
        match &self.kind {
            Kind::Int(int) | Kind::Named { int, .. } => format!("__field({}, {name})", int.c),
            Kind::Bool | Kind::Invalid => format!("__field(bool, {name})"),
            Kind::Struct(inner) => format!("__field_struct(struct {}, {name})", inner.c_name),
            Kind::Pointer => format!("__field(const void *, {name})"),
            Kind::Task => format!("__field(pid_t, {name})"),
            Kind::Array { int, len } => format!("__array({}, {name}, {len})", int.c),
            Kind::FixedText { size, .. } => format!("__array(char, {name}, {size})"),
            Kind::Text { max, .. } => format!(
                "__{rel}string_len({name}, args->{name}.ptr, {})",
                clamped(max.clone())
            ),
            Kind::Slice { int, max } => format!(
                "__{rel}dynamic_array({}, {name}, {})",
                int.c,
                clamped(max + 1)
            ),
            Kind::Bitmap { max } => format!("__{rel}bitmask({name}, {})", clamped(max + 1)),
            Kind::Cpumask => format!("__{rel}cpumask({name})"),
            Kind::SockAddr => {
                format!("__{rel}sockaddr({name}, rust_trace_addr_size(&args->{name}))")
            }
        }
    }

    /// Where its data goes, and how much room was reserved there.
    fn room(&self) -> String {
        let (data, size) = (
            self.getter("dynamic_array"),
            self.getter("dynamic_array_len"),
        );
        format!("{data}, {size}")
    }

    /// Its line of `TP_fast_assign()`. Each fills exactly the room that was reserved.
    fn assignment(&self) -> String {
        let (name, room) = (&self.name, self.room());
        // Only a `&CStr` is known to have no NUL inside.
        let may_have_nul = |text: &Text| *text != Text::CStr;
        match &self.kind {
            Kind::Task => format!("__entry->{name} = args->{name}->pid;"),
            Kind::Struct(inner) => {
                let copy =
                    |member: &Field| format!(" rust_trace_put_member({name}, {});", member.name);
                let members: String = inner.members.iter().map(copy).collect();
                format!("rust_trace_zero_field({name});{members}")
            }
            Kind::Array { .. } => {
                format!("rust_trace_put(__entry->{name}, sizeof(__entry->{name}), args->{name});")
            }
            Kind::FixedText { size, text } => format!(
                "rust_trace_put_fixed(__entry->{name}, {size}, &args->{name}, {});",
                may_have_nul(text)
            ),
            Kind::Text { text, max } => format!(
                "rust_trace_put_str({room}, {max}, &args->{name}, {});",
                may_have_nul(text)
            ),
            Kind::Slice { .. } => format!("rust_trace_put({room}, args->{name}.ptr);"),
            Kind::Bitmap { .. } => {
                format!("rust_trace_put_bits({room}, args->{name}.ptr, args->{name}.len);")
            }
            Kind::Cpumask => {
                format!("rust_trace_put_bits({room}, cpumask_bits(args->{name}), nr_cpu_ids);")
            }
            Kind::SockAddr => format!("rust_trace_put_addr({room}, &args->{name});"),
            _ => format!("__entry->{name} = args->{name};"),
        }
    }

    /// Its member of the record.
    fn member(&self) -> String {
        match (self.kind.is_dynamic(), self.relative) {
            (false, _) => self.name.clone(),
            (true, false) => format!("__data_loc_{}", self.name),
            (true, true) => format!("__rel_loc_{}", self.name),
        }
    }
}

fn indented(depth: usize, lines: impl IntoIterator<Item = String>) -> String {
    lines
        .into_iter()
        .map(|line| "\t".repeat(depth) + &line + "\n")
        .collect()
}

/// Keeps a header's macro from replacing any of `names` in `code`.
fn hiding<'a>(names: impl IntoIterator<Item = &'a str>, code: String) -> String {
    let (mut before, mut after) = (String::new(), String::new());
    for name in names.into_iter().filter(|name| names::may_hide(name)) {
        before += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
        after += &format!("#pragma pop_macro(\"{name}\")\n");
    }
    format!("{before}{code}{after}")
}

/// The names of `fields`, and of the members of those that are structures.
fn field_names(fields: &[Field]) -> Vec<&str> {
    let mut names = Vec::new();
    for field in fields {
        names.push(field.name.as_str());
        if let Kind::Struct(inner) = &field.kind {
            names.extend(field_names(&inner.members));
        }
    }
    names
}

/// Defines `struct tag`, and checks it against the layout that `rustc` chose for the type `rust`.
fn structure(tag: &str, rust: &str, fields: &[Field], member: fn(&Field) -> String) -> String {
    let members = indented(1, fields.iter().map(member));
    let mut code = format!("struct {tag} {{\n{members}}};\n");
    let mut check = |c: String, rust: String| {
        let rust = piece(&format!("Size(::core::mem::{rust})"));
        code += &format!("_Static_assert({c} == {rust}, \"Rust and C disagree\");\n");
    };
    check(
        format!("sizeof(struct {tag})"),
        format!("size_of::<{rust}>()"),
    );
    for Field { name, ident, .. } in fields {
        check(
            format!("__builtin_offsetof(struct {tag}, {name})"),
            format!("offset_of!({rust}, {ident})"),
        );
    }
    hiding(field_names(fields), code)
}

impl Struct {
    fn definition(&self) -> String {
        let member = |Field { name, kind, .. }: &Field| match kind {
            Kind::Array { int, len } => format!("{} {name}[{len}];", int.c),
            kind => format!("{} {name};", kind.int().map_or("", |int| int.c)),
        };
        structure(
            &self.c_name,
            &self.item.ident.to_string(),
            &self.members,
            member,
        )
    }
}

impl Helper {
    /// An integer or a pointer is passed as a `u64`, and any other field as its bytes.
    fn prototype(&self) -> String {
        let parameter = |field: &Field| match field.kind.is_scalar() {
            true => ", u64",
            false => ", const void *, size_t",
        };
        let parameters: String = self.fields.iter().map(parameter).collect();
        format!("const char *{}(char *{parameters});\n", self.symbol)
    }
}

impl Class {
    fn args_tag(&self) -> String {
        format!("{}__args", self.c_name)
    }

    fn args_type(&self) -> String {
        format!("struct {}", self.args_tag())
    }

    /// The tracepoint's parameters, each passed through `pass` with its type, its name and its
    /// field. perf can only take a count or a task from a parameter of its own.
    fn parameters(&self, pass: impl Fn(&str, &str, Option<&Field>) -> String) -> String {
        let mut list = vec![pass(&format!("const {} *", self.args_type()), "args", None)];
        list.extend(
            self.fields
                .iter()
                .filter(|field| field.perf)
                .map(|field| match field.kind {
                    Kind::Task => pass("struct task_struct *", "task", Some(field)),
                    _ => pass("u64 ", "count", Some(field)),
                }),
        );
        list.join(", ")
    }

    fn prototype(&self) -> String {
        self.parameters(|ty, name, _| format!("{ty}{name}"))
    }

    fn signature(&self) -> String {
        format!(
            "TP_PROTO({}), TP_ARGS({})",
            self.prototype(),
            self.parameters(|_, name, _| name.into())
        )
    }

    /// The structure that the tracepoint is given.
    fn arguments(&self) -> String {
        let raw = self.raw_type().to_string();
        structure(&self.args_tag(), &raw, &self.fields, Field::argument)
    }

    fn definition(&self, name: &str, print: &Print) -> String {
        let mut assign = vec!["rust_trace_zero_rounding();".to_string()];
        assign.extend(self.fields.iter().map(Field::assignment));
        let members: Vec<_> = self.fields.iter().map(Field::member).collect();
        assign.extend(
            members
                .windows(2)
                .map(|pair| format!("rust_trace_zero_gap({}, {});", pair[0], pair[1])),
        );
        assign.push(
            match self.fields.iter().rfind(|field| field.kind.is_dynamic()) {
                Some(last) => format!("rust_trace_zero_tail(rust_trace_end({}));", last.room()),
                None => "rust_trace_zero_tail(__entry->__data);".into(),
            },
        );
        let code = format!(
            "DECLARE_EVENT_CLASS({name},\n\tTP_PROTO({}),\n\tTP_ARGS({}),\n\
             \tTP_STRUCT__entry(\n{}\t),\n\tTP_fast_assign(\n{}\t),\n\
             \tTP_printk(\"{}\",\n\t\t{})\n);\n",
            self.prototype(),
            self.parameters(|_, name, field| match field {
                Some(_) => format!("__perf_{name}({name})"),
                None => name.into(),
            }),
            indented(2, self.fields.iter().map(Field::declaration)),
            indented(2, assign),
            print.format,
            print.args.join(",\n\t\t"),
        );
        hiding(field_names(&self.fields).into_iter().chain([name]), code)
    }
}

fn definition(block: &Block, event: &Event) -> String {
    let class = &block.classes[event.class];
    let (name, signature) = (&event.name, class.signature());
    // `DEFINE_EVENT_PRINT()` has no form with callbacks, so another format makes another class.
    let (own_class, template) = match &event.print {
        Some(print) => (class.definition(name, print), name),
        None => (String::new(), &class.c_name),
    };
    let code = if event.bare {
        format!("DECLARE_TRACE({name}, {signature});\n")
    } else if event.has_callbacks() {
        let (reg, unreg) = (event.symbol("reg"), event.symbol("unreg"));
        format!("DEFINE_EVENT_FN({template}, {name}, {signature}, {reg}, {unreg});\n")
    } else {
        format!("DEFINE_EVENT({template}, {name}, {signature});\n")
    };
    own_class + &hiding([name.as_str(), template], code)
}

/// The function that Rust calls to fire the event.
fn emitter(class: &Class, event: &Event) -> String {
    let (emit, tag, tracepoint) = (event.emit_symbol(), class.args_tag(), event.tracepoint());
    let values = class.parameters(|_, name, field| match field {
        Some(field) => format!("args->{}", field.name),
        None => name.into(),
    });
    let for_perf = class.fields.iter().filter(|field| field.perf);
    hiding(
        for_perf.map(|field| field.name.as_str()),
        format!("RUST_TRACE_EMIT({emit}, {tag}, trace_call__{tracepoint}({values}))\n"),
    )
}

// patch: probe
/// The function that adds a probe in Rust, or removes it and waits for its calls. The thunk has
/// the tracepoint's exact type, which kCFI requires.
fn probe_control(class: &Class, event: &Event) -> String {
    let (control, thunk) = (event.symbol("probe"), event.symbol("thunk"));
    let (tracepoint, prototype) = (event.tracepoint(), class.prototype());
    format!(
        "static notrace void {thunk}(void *data, {prototype})\n{{\n\
         \tstruct rust_trace_probe *probe = data;\n\n\
         \tprobe->call(probe->handler, args);\n}}\n\
         int {control}(void *probe, bool add);\n\
         int {control}(void *probe, bool add)\n{{\n\
         \tint ret;\n\n\
         \tif (add)\n\t\treturn register_trace_{tracepoint}({thunk}, probe);\n\
         \tret = unregister_trace_{tracepoint}({thunk}, probe);\n\
         \ttracepoint_synchronize_unregister();\n\
         \treturn ret;\n}}\n"
    )
}

// patch: extern
/// What a module that imports the event links to.
fn exports(class: &Class, event: &Event) -> String {
    let (emit, probe) = (event.symbol("emit"), event.symbol("probe"));
    let (tracepoint, tag, mut code) = (event.tracepoint(), class.args_tag(), String::new());
    if event.is_guarded() {
        let guard = event.symbol("guard");
        code += &format!(
            "void {guard}(const struct {tag} *args);\n\
             RUST_TRACE_EMIT({emit}, {tag}, {guard}(args))\n"
        );
    }
    if event.exported {
        code += &hiding(
            [tracepoint.as_str()],
            format!("EXPORT_TRACEPOINT_SYMBOL_GPL({tracepoint});\n"),
        );
        code += &format!("EXPORT_SYMBOL_GPL({emit});\nEXPORT_SYMBOL_GPL({probe});\n");
    }
    code
}

/// The kernel defines the system's name as a string, which only an event uses. GCC warns of that
/// under `W=1` if the block has nothing but bare tracepoints.
fn without_unused_name(block: &Block, define: String) -> String {
    if block.events.iter().any(|event| !event.bare) {
        return define;
    }
    format!(
        "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-const-variable\"\n\
         {define}#pragma GCC diagnostic pop\n"
    )
}

// patch: watcher
/// If the block has a watcher, gives the classes that `define` makes a `reg` function that tells
/// it, and a `raw_init` that restricts perf. `DECLARE_EVENT_CLASS()` has no argument for either.
fn watched(block: &Block, first: &Event, define: String) -> String {
    if block.events.iter().all(|event| event.watcher.is_none()) {
        return define;
    }
    let (reg, settled) = (first.symbol("class_reg"), first.symbol("settled"));
    format!(
        "#ifdef CREATE_TRACE_POINTS\n#include \"watcher.h\"\nint {settled}(void);\n\
         static int {reg}(struct trace_event_call *call, enum trace_reg type, void *data)\n{{\n\
         \treturn rust_trace_watched_reg(call, type, data, {settled});\n}}\n#endif\n\
         #define trace_event_reg {reg}\n#define trace_event_raw_init rust_trace_watched_init\n\
         {define}#undef trace_event_raw_init\n#undef trace_event_reg\n"
    )
}

/// Generates the C for `block`, with its constants still marked. There is none without events.
pub(crate) fn generate(block: &Block) -> Option<String> {
    // patch: extern
    if block.imported {
        return None;
    }
    let first = block.events.first()?;
    let (system, id) = (&block.system, first.symbol("block"));
    let (mut types, mut events, mut functions) = (String::new(), String::new(), String::new());

    types.extend(block.structs.iter().map(|inner| inner.definition()));
    types.extend(
        block
            .prints()
            .flat_map(|print| &print.helpers)
            .map(Helper::prototype),
    );
    for (index, class) in block.classes.iter().enumerate() {
        let mut users = block
            .events
            .iter()
            .filter(|event| event.class == index)
            .peekable();
        if users.peek().is_some() {
            types += &class.arguments();
        }
        if users.any(|event| !event.bare && event.print.is_none()) {
            events += &class.definition(&class.c_name, &class.print);
        }
    }
    for event in &block.events {
        if event.has_callbacks() {
            types += &format!(
                "int {}(void);\nvoid {}(void);\n",
                event.symbol("reg"),
                event.symbol("unreg")
            );
        }
        events += &definition(block, event);
        let class = &block.classes[event.class];
        functions += &emitter(class, event);
        // patch: probe
        functions += &probe_control(class, event);
        // patch: extern
        functions += &exports(class, event);
    }

    let define =
        format!("#define {id}_reading\n#include <trace/define_trace.h>\n#undef {id}_reading\n");
    // patch: watcher
    let define = watched(block, first, define);
    let define = without_unused_name(block, define);
    let define = hiding(system.split('-'), define);

    Some(format!(
        "\n/* system {system} */\n\
         #ifndef TRACE_HEADER_MULTI_READ\n\
         #include <linux/tracepoint.h>\n\
         #undef TRACE_SYSTEM\n#define TRACE_SYSTEM {system}\n\
         #undef TRACE_SYSTEM_VAR\n#define TRACE_SYSTEM_VAR {id}\n\
         {types}#endif\n\n\
         #if !defined(TRACE_HEADER_MULTI_READ) || defined({id}_reading)\n{events}#endif\n\n\
         #ifndef TRACE_HEADER_MULTI_READ\n{define}#undef TRACE_SYSTEM_VAR\n\
         #ifdef CREATE_TRACE_POINTS\n{functions}#endif\n#endif\n"
    ))
}
