// SPDX-License-Identifier: GPL-2.0

//! The grammar of a declaration.
//!
//! A mistake that leaves the syntax intact is reported to the block, and parsing goes on. Wrong
//! syntax is returned as an error, and costs only the item that it is in.

use crate::{
    field,
    format::{self, Argument},
    limits,
    model::{Block, Class, Entry, Event, Field, Int, Item, Kind, Print, Struct, Table},
    names,
    options::Options,
};
use proc_macro2::TokenTree;
use std::rc::Rc;
use syn::{
    braced,
    ext::IdentExt,
    parse::{discouraged::Speculative, Parse, ParseStream},
    token, Error, Ident, LitStr, Path, Result, Token, Type, Visibility,
};

const KEYWORDS: [&str; 7] = [
    "event",
    "class",
    "enum",
    "flags",
    "struct",
    "tracepoint",
    "use",
];

/// Parses `{ item, item }`.
fn list(input: ParseStream<'_>, mut item: impl FnMut(ParseStream<'_>) -> Result<()>) -> Result<()> {
    let content;
    braced!(content in input);
    while !content.is_empty() {
        item(&content)?;
        if !content.is_empty() {
            content.parse::<Token![,]>()?;
        }
    }
    Ok(())
}

fn fail<T>(ident: &Ident, problem: impl std::fmt::Display) -> Result<T> {
    Err(Error::new(ident.span(), problem))
}

/// Parses what precedes an item's name: its attributes, its visibility and its keyword.
fn item_start(input: ParseStream<'_>) -> Result<(Options, Visibility, String)> {
    const EXPECTED: &str =
        "write `event`, `class`, `enum`, `flags`, `struct`, `tracepoint` or `use` here";

    let (options, vis) = (Options::parse(input)?, input.parse()?);
    let keyword = Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
    match keyword.to_string() {
        word if KEYWORDS.contains(&word.as_str()) => Ok((options, vis, word)),
        _ => fail(&keyword, EXPECTED),
    }
}

/// Moves past the item that `input` is at, to the start of the next one.
fn skip_item(input: ParseStream<'_>) -> Result<()> {
    let at_item = || {
        let ahead = input.fork();
        item_start(&ahead).is_ok() && ahead.peek(Ident::peek_any) && !ahead.peek(Token![if])
    };
    if at_item() {
        item_start(input)?;
    }
    loop {
        input.parse::<TokenTree>()?;
        if input.is_empty() || at_item() {
            return Ok(());
        }
    }
}

/// Parses the `: u8` that follows the name of a table.
fn storage(input: ParseStream<'_>, ident: &Ident) -> Result<Int> {
    let ty = input.parse::<Token![:]>();
    let Ok(ty) = ty.and_then(|_| input.parse::<Type>()) else {
        return fail(ident, format!("say how it is stored: write `{ident}: u32`"));
    };
    field::int(&ty)
        .ok_or_else(|| Error::new_spanned(ty, "write an integer type here, such as `u32`"))
}

impl Block {
    fn complain(&self, ident: &Ident, problem: impl std::fmt::Display) {
        self.report::<()>(fail(ident, problem));
    }

    /// `system name;`
    fn header(&mut self, input: ParseStream<'_>) -> Result<()> {
        let options = Options::parse(input)?;
        // patch: extern
        self.imported = input.parse::<Option<Token![extern]>>()?.is_some();
        // patch: watcher
        let options = self.watcher(options)?;
        self.report(options.finish("this `system`"));

        let span = input.span();
        if !input.parse::<Ident>().is_ok_and(|word| word == "system") {
            return Err(Error::new(
                span,
                "start with the events' directory: write `system NAME;`",
            ));
        }
        let name = match input.parse::<Option<LitStr>>()? {
            Some(name) => name,
            None => {
                let name = Ident::parse_any(input)?;
                LitStr::new(&name.unraw().to_string(), name.span())
            }
        };
        input.parse::<Token![;]>()?;
        self.system = self.report(names::system(&name)).unwrap_or_default();
        Ok(())
    }

    // patch: watcher
    /// Takes `#[watcher(Type)]` out of the options of the `system`.
    fn watcher(&mut self, mut options: Options) -> Result<Options> {
        // patch: extern
        if self.imported {
            return Ok(options);
        }
        self.watcher = options.argument("watcher")?;
        Ok(options)
    }

    fn label(&self, input: ParseStream<'_>) -> Result<String> {
        let label = names::label(&input.parse()?);
        Ok(self.report(label).unwrap_or_default())
    }

    /// `Name = value => "text"`
    fn entry(&self, input: ParseStream<'_>, is_flag: bool) -> Result<Entry> {
        let mut options = Options::parse(input)?;
        let conditions = options.conditions();
        let attrs = options.finish("a named value");
        let ident: Ident = input.parse()?;
        let value = if input.peek(Token![=]) && !input.peek(Token![=>]) {
            input.parse::<Token![=]>()?;
            Some(input.parse()?)
        } else if is_flag {
            let problem = format!("a flag needs its bits: write `{ident} = 1 << N`");
            self.complain(&ident, problem);
            Some(syn::parse_quote!(0))
        } else {
            None
        };
        let text = match input.parse::<Option<Token![=>]>>()? {
            Some(_) => self.label(input)?,
            None => names::snake_case(&ident),
        };
        Ok(Entry {
            attrs: self.report(attrs).unwrap_or_default(),
            conditions,
            ident,
            value,
            text,
        })
    }

    /// `: u8 { .. }`, after the name of an `enum` or of `flags`.
    fn own_table(
        &self,
        input: ParseStream<'_>,
        item: Item,
        separator: Option<String>,
    ) -> Result<Table> {
        let int = match storage(input, &item.ident) {
            Err(error) if !input.peek(token::Brace) => return Err(error),
            int => self.report(int).unwrap_or(Int::I64),
        };
        let (mut entries, mut fallback) = (Vec::new(), None);
        list(input, |input| {
            let Some(wildcard) = input.parse::<Option<Token![_]>>()? else {
                entries.push(self.entry(input, separator.is_some())?);
                return Ok(());
            };
            input.parse::<Token![=>]>()?;
            if fallback.replace(self.label(input)?).is_some() || separator.is_some() {
                let problem = "only an `enum` has a label for other values, and one: remove this";
                self.report::<()>(Err(Error::new(wildcard.span, problem)));
            }
            Ok(())
        })?;
        if entries.is_empty() {
            return fail(&item.ident, "this names no value: add one");
        }
        Ok(Table {
            item,
            int,
            separator,
            entries,
            fallback,
            path: None,
        })
    }

    /// `enum path::Name: u8` or `flags path::Name: u8`, after `use`.
    fn used_table(input: ParseStream<'_>, options: Options, vis: Visibility) -> Result<Table> {
        let keyword = Ident::parse_any(input)?;
        if keyword != "enum" && keyword != "flags" {
            let fix = "write `use enum path::Name: u8;` or `use flags path::Name: u8;`";
            return fail(
                &keyword,
                format!("say what the other block declares: {fix}"),
            );
        }
        let path = Path::parse_mod_style(input)?;
        let ident = path.segments[path.segments.len() - 1].ident.clone();
        Ok(Table {
            int: storage(input, &ident)?,
            item: Item {
                attrs: options.finish("a `use`")?,
                vis,
                ident,
            },
            separator: (keyword == "flags").then(String::new),
            entries: Vec::new(),
            fallback: None,
            path: Some(path),
        })
    }

    fn add_table(&mut self, table: Table) {
        let ident = &table.item.ident;
        match self.table(&ident.to_string()) {
            Some(_) => self.complain(ident, format!("`{ident}` is declared twice: rename one")),
            None => self.tables.push(table),
        }
    }

    /// `{ name: Type, .. }`
    fn fields(&self, input: ParseStream<'_>, owner: &Ident) -> Result<Vec<Field>> {
        let mut fields: Vec<Field> = Vec::new();
        list(input, |input| {
            let field = field::parse(self, input)?;
            if fields.iter().any(|other| other.name == field.name) {
                let problem = format!("`{}` is a field already: rename one", field.name);
                self.complain(&field.ident, problem);
                return Ok(());
            }
            let is_task = |field: &Field| matches!(field.kind, Kind::Task);
            let rival = |other: &&Field| other.perf && is_task(other) == is_task(&field);
            if let Some(other) = fields.iter().find(rival).filter(|_| field.perf) {
                let problem = format!("perf uses `{}` already: mark only one", other.name);
                self.complain(&field.ident, problem);
            }
            fields.push(field);
            Ok(())
        })?;
        self.report(limits::check_record(&self.constants, owner.span(), &fields));
        Ok(fields)
    }

    /// The C name of a class or a structure, which `suffix` keeps apart from any event's.
    fn c_name(&self, ident: &Ident, suffix: &str) -> String {
        let system = names::c_system(&self.system);
        format!("{system}_{}_{suffix}", names::snake_case(ident))
    }

    /// `{ name: Type, .. }`, after the name of a `struct`.
    fn structure(&mut self, input: ParseStream<'_>, item: Item) -> Result<()> {
        let mut members = self.fields(input, &item.ident)?;
        for member in &mut members {
            let plain = matches!(
                member.kind,
                Kind::Int(_) | Kind::Array { .. } | Kind::Invalid
            );
            if !plain || member.perf || matches!(field::unwrap(&member.ty), Type::Reference(_)) {
                let problem =
                    "a `struct` holds integers and arrays: make this a field of the event";
                self.complain(&member.ident, problem);
                member.kind = Kind::Invalid;
            }
        }
        if members.is_empty() {
            self.complain(&item.ident, "this holds nothing: add a member");
        }
        self.structs.push(Rc::new(Struct {
            c_name: self.c_name(&item.ident, "struct"),
            item,
            members,
        }));
        Ok(())
    }

    /// `=> "format", name = expression`, for the class or event whose C name is `owner`.
    fn print(
        &self,
        input: ParseStream<'_>,
        owner: &str,
        fields: &[Field],
    ) -> Result<Option<Print>> {
        if input.parse::<Option<Token![=>]>>()?.is_none() {
            return Ok(None);
        }
        let text: LitStr = input.parse()?;
        let (mut arguments, mut positional) = (Vec::new(), false);
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.peek(Token![;]) {
            let mut options = Options::parse(input)?;
            if !input.peek2(Token![=]) || input.peek2(Token![==]) {
                input.parse::<syn::Expr>()?;
                positional = true;
                continue;
            }
            let (name, _, value) = (input.parse()?, input.parse::<Token![=]>()?, input.parse()?);
            let max = match value {
                syn::Expr::Macro(_) => self.report(field::max_text(self, &mut options)),
                _ => None,
            };
            self.report(options.finish("this value: a `text!` takes `#[max = N]`"));
            arguments.push(Argument {
                name,
                value,
                max: max.unwrap_or_default(),
            });
        }
        let print = match positional {
            true => Err(Error::new(
                text.span(),
                "write fields inside the braces, as `{len}`, or name a value: `kib = len / 1024`",
            )),
            false => format::translate(self, owner, fields, &text, &arguments),
        };
        Ok(Some(self.report(print).unwrap_or_default()))
    }

    /// Adds a class, whose fields have been read, and returns its index.
    fn class(
        &mut self,
        input: ParseStream<'_>,
        item: Item,
        c_name: String,
        fields: Vec<Field>,
    ) -> Result<usize> {
        let pairs = || self.report(format::pairs(self, item.ident.span(), &fields));
        let print = self.print(input, &c_name, &fields)?.or_else(pairs);
        if self.class_named(&item.ident).is_some() {
            let problem = format!("the class `{}` is declared twice: rename one", item.ident);
            return fail(&item.ident, problem);
        }
        self.classes.push(Class {
            item,
            c_name,
            fields,
            print: print.unwrap_or_default(),
        });
        Ok(self.classes.len() - 1)
    }

    fn class_named(&self, name: &Ident) -> Option<usize> {
        let mut classes = self.classes.iter();
        classes.position(|class| class.item.ident == *name)
    }

    /// `: Class { fields } if condition => "format"`, after the name of an event.
    fn event(&mut self, input: ParseStream<'_>, mut event: Event) -> Result<()> {
        let ident = event.item.ident.clone();
        if self.events.iter().any(|other| other.name == event.name) {
            return fail(
                &ident,
                format!("the event `{ident}` is declared twice: rename one"),
            );
        }
        let named: Option<Ident> = match input.parse::<Option<Token![:]>>()? {
            Some(_) => Some(input.parse()?),
            None => None,
        };
        let fields = input
            .peek(token::Brace)
            .then(|| self.fields(input, &ident))
            .transpose()?;
        if input.parse::<Option<Token![if]>>()?.is_some() {
            event.condition = Some(input.parse()?);
        }
        if event.bare && input.peek(Token![=>]) {
            let problem = "a bare tracepoint prints nothing: write `event`, or drop the format";
            self.report::<()>(Err(input.error(problem)));
        }

        match (named, fields) {
            (named, Some(fields)) => {
                let doc = format!(" The fields of [`{ident}()`].");
                let item = Item {
                    attrs: vec![syn::parse_quote!(#[doc = #doc])],
                    vis: event.item.vis.clone(),
                    ident: named.unwrap_or_else(|| names::type_name(&ident, "")),
                };
                event.class = self.class(input, item, event.tracepoint(), fields)?;
            }
            (Some(named), None) => {
                let Some(class) = self.class_named(&named) else {
                    let fix = format!("write `class {named} {{ .. }}` above, in this block");
                    return fail(&named, format!("no class `{named}`: {fix}"));
                };
                event.class = class;
                event.print = self.print(input, &event.name, &self.classes[class].fields)?;
            }
            (None, None) => {
                return fail(
                    &ident,
                    format!("give it fields: write `{ident} {{ name: u32 }}` or `{ident}: Class`"),
                );
            }
        }
        // patch: extern
        self.share(&mut event);
        self.events.push(event);
        self.report(input.parse::<Token![;]>());
        Ok(())
    }

    // patch: extern
    /// Gives an event that is exported or imported the hash of its fields.
    fn share(&self, event: &mut Event) {
        if !event.exported && !self.imported {
            return;
        }
        event.exported = !self.imported;
        let fields = &self.classes[event.class].fields;
        if let Some(field) = fields.iter().find(|field| field.kind.signature().is_none()) {
            let problem = "modules must agree on the lengths in an exported event: write a number";
            self.complain(&field.ident, problem);
        }
        if self.imported && event.has_callbacks() {
            let problem = "only the module that defines an event has callbacks: remove them here";
            self.complain(&event.item.ident, problem);
        }
        // FNV-1a, which unlike the standard library's hasher is the same in every Rust release.
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for byte in crate::model::signature(fields).unwrap_or_default().bytes() {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        event.hash = format!("_{hash:016x}");
    }

    fn item(&mut self, input: ParseStream<'_>) -> Result<()> {
        let (mut options, vis, keyword) = item_start(input)?;
        if keyword == "use" {
            self.add_table(Self::used_table(input, options, vis)?);
            return input.parse::<Token![;]>().map(drop);
        }
        let ident: Ident = input.parse()?;
        let item = |block: &Self, options: Options, place: &str| Item {
            attrs: block.report(options.finish(place)).unwrap_or_default(),
            vis,
            ident: ident.clone(),
        };

        match keyword.as_str() {
            "enum" => {
                let table = self.own_table(input, item(self, options, "an `enum`"), None)?;
                self.add_table(table);
            }
            "flags" => {
                let separator = match options.value("separator")? {
                    Some(text) => self.report(names::label(&syn::parse2(quote::quote!(#text))?)),
                    None => None,
                };
                let item = item(self, options, "these `flags`");
                let table = self.own_table(input, item, separator.or(Some("|".into())))?;
                self.add_table(table);
            }
            "struct" => self.structure(input, item(self, options, "a `struct`"))?,
            "class" => {
                let (c_name, fields) = (self.c_name(&ident, "class"), self.fields(input, &ident)?);
                self.class(input, item(self, options, "a `class`"), c_name, fields)?;
            }
            _ => {
                let bare = keyword == "tracepoint";
                let mut callback = |name| match bare {
                    true => Ok(None),
                    false => options.argument(name),
                };
                let (on_enable, on_disable) = (callback("on_enable")?, callback("on_disable")?);
                self.report(names::event(&ident, &self.system));
                let event = Event {
                    name: ident.unraw().to_string(),
                    class: 0,
                    bare,
                    // patch: extern
                    exported: options.flag("export")?,
                    condition: None,
                    print: None,
                    on_enable,
                    on_disable,
                    // patch: watcher
                    watcher: self.watcher.clone().filter(|_| !bare),
                    // patch: extern
                    hash: String::new(),
                    item: item(self, options, &format!("this `{keyword}`")),
                };
                self.event(input, event)?;
            }
        }
        input.parse::<Option<Token![;]>>().map(drop)
    }

    /// Parses as much as can be parsed, and leaves the mistakes in [`Block::errors`].
    pub(crate) fn parse_with_errors(input: ParseStream<'_>) -> Result<Self> {
        let mut block = Block::default();
        let ahead = input.fork();
        let header = block.header(&ahead);
        if block.report(header).is_some() {
            input.advance_to(&ahead);
        } else if !input.is_empty() && item_start(&input.fork()).is_err() {
            skip_item(input)?;
        }
        while !input.is_empty() {
            let ahead = input.fork();
            let item = block.item(&ahead);
            match block.report(item) {
                Some(()) => input.advance_to(&ahead),
                None => skip_item(input)?,
            }
        }
        Ok(block)
    }
}

impl Parse for Block {
    /// Fails with the first mistake, if there is any.
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let block = Self::parse_with_errors(input)?;
        let first = block.errors.take().into_iter().next();
        first.map_or(Ok(block), Err)
    }
}
