// SPDX-License-Identifier: GPL-2.0

//! Builds this crate as the shared library that gets preloaded.
//!
//! Cargo can neither give a `cdylib` symbol versions nor hand one to another crate to embed, and
//! `cargo install` installs only programs. So the library is built here.
//!
//! A traced program's children inherit `LD_PRELOAD`, and may use musl or an older glibc. So that they
//! start, the library needs only `libc.so.6`, asks for no version, and imports every symbol weakly.

use object::elf::{FileHeader64, Sym64, SHT_DYNSYM, STB_GLOBAL, STB_WEAK};
use object::read::elf::{FileHeader, Sym};
use object::Endianness;
use std::path::{Path, PathBuf};
use std::process::{exit, Command};
use std::{env, fs};

const LIBRARY: &str = "librdma_trace_verbs.so";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// The program that the environment names in `name`, or else `default`.
fn tool(name: &str, default: &str) -> Command {
    println!("cargo::rerun-if-env-changed={name}");
    Command::new(env::var_os(name).unwrap_or_else(|| default.into()))
}

fn run(command: &mut Command, advice: &str) {
    let problem = match command.status() {
        Ok(status) if status.success() => return,
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    let program = Path::new(command.get_program()).display();
    eprintln!("error: {program}: {problem}\n{advice}");
    exit(1);
}

/// Makes a symbol that the C library lacks null, where it would stop the program from starting.
fn weaken_imports(library: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut image = fs::read(library)?;
    let Ok(header) = FileHeader64::<Endianness>::parse(&*image) else {
        // A 32-bit build keeps its imports as they are.
        return Ok(());
    };
    let endian = header.endian()?;
    let sections = header.sections(endian, &*image)?;
    let table = sections.symbols(endian, &*image, SHT_DYNSYM)?;
    let imports = table
        .iter()
        .filter(|symbol| symbol.is_undefined(endian) && symbol.st_bind() == STB_GLOBAL);
    let place = |symbol: &Sym64<_>| &raw const symbol.st_info as usize - image.as_ptr() as usize;
    let imports: Vec<_> = imports
        .map(|symbol| (place(symbol), symbol.st_type()))
        .collect();
    for (place, kind) in imports {
        image[place] = (STB_WEAK << 4) | kind;
    }
    Ok(fs::write(library, image)?)
}

fn build_library(out: &Path) -> PathBuf {
    let (archive, library) = (out.join("preload.a"), out.join(LIBRARY));
    run(
        Command::new(variable("RUSTC"))
            .args(["src/lib.rs", "--crate-name=rdma_trace_verbs"])
            .args(["--crate-type=staticlib", "--edition=2021", "--cfg=preload"])
            .args(["-Copt-level=3", "-Clto=fat", "-Ccodegen-units=1"])
            // A cancelled thread unwinds through the wrappers.
            .args(["-Cpanic=abort", "-Cforce-unwind-tables=yes"])
            .args(["--target", &variable("TARGET"), "-o"])
            .arg(&archive),
        "The verbs tracer did not compile.",
    );
    let advice = "The verbs tracer did not link. It needs a C compiler and glibc 2.28 or later.";
    // An empty library of that name makes libc a dependency, and gives no symbol a version.
    let empty_libc = out.join("empty-libc.so");
    run(
        tool("RUSTC_LINKER", "cc")
            .args(["-shared", "-nostdlib", "-Wl,-soname,libc.so.6"])
            .args(["-xc", "/dev/null", "-o"])
            .arg(&empty_libc),
        advice,
    );
    run(
        tool("RUSTC_LINKER", "cc")
            .args([
                "-shared",
                "-nodefaultlibs",
                "-Wl,--version-script=exports.map",
            ])
            .args(["-Wl,--undefined=ibv_open_device,--gc-sections,--no-as-needed"])
            .args(["-Wl,-Bsymbolic,-z,now,-z,relro,-z,nodelete"])
            .args(["-Wl,--strip-debug", "-o"])
            .args([&library, &archive, &empty_libc])
            .args(["-l:libc_nonshared.a", "-lgcc"]),
        advice,
    );
    if let Err(error) = weaken_imports(&library) {
        eprintln!("error: {}: {error}", library.display());
        exit(1);
    }
    library
}

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    for input in ["exports.map", "src"] {
        println!("cargo::rerun-if-changed={input}");
    }
    println!("cargo::rustc-check-cfg=cfg(preload)");
    let library = build_library(&out);
    println!("cargo::rustc-env=VERBS_LIBRARY={}", library.display());
}
