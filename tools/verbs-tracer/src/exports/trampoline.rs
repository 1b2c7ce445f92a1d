// SPDX-License-Identifier: GPL-2.0

//! Exports that leave no frame, for functions that look at their caller or that change the stack.

#[cfg(all(preload, target_arch = "x86_64"))]
macro_rules! jump {
    () => {
        "endbr64
         .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
         push \\register; .cfi_adjust_cfa_offset 8
         .endr
         call {target}
         mov r11, rax
         .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
         pop \\register; .cfi_adjust_cfa_offset -8
         .endr
         jmp r11"
    };
}

#[cfg(all(preload, target_arch = "aarch64"))]
macro_rules! jump {
    () => {
        "hint #34
         stp x0, x1, [sp, #-64]!; .cfi_adjust_cfa_offset 64
         stp x2, x3, [sp, #16]
         stp x4, x5, [sp, #32]
         stp x6, x30, [sp, #48]; .cfi_rel_offset x30, 56
         bl {target}
         mov x16, x0
         ldp x6, x30, [sp, #48]; .cfi_restore x30
         ldp x4, x5, [sp, #32]
         ldp x2, x3, [sp, #16]
         ldp x0, x1, [sp], #64; .cfi_adjust_cfa_offset -64
         br x16"
    };
}

/// Exports `$name` as a few instructions that call `$target` with the first arguments, and then jump
/// to the address that it returns, with all arguments as they were.
macro_rules! trampoline {
    ($name:expr, $target:ident) => {
        #[cfg(all(preload, any(target_arch = "x86_64", target_arch = "aarch64")))]
        std::arch::global_asm!(
            ".pushsection .text; .balign 16",
            concat!(".globl ", $name, "; .type ", $name, ", %function"),
            concat!($name, ": .cfi_startproc"),
            $crate::exports::trampoline::jump!(),
            concat!(".cfi_endproc; .size ", $name, ", . - ", $name),
            ".popsection",
            target = sym $target,
        );
    };
}

#[cfg(all(preload, any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use jump;
pub(crate) use trampoline;
